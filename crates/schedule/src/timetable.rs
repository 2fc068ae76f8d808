//! Decides what runs when. It is told the time, and reads no clock.
//!
//! Intervals go by the steady clock, and all else by the wall clock. An entry has one next time, which is worked
//! out afresh from the present when it comes, so that lost time never causes a burst.

use std::collections::HashMap;
use std::time::Duration;

use brine_protocol::Call;
use brine_value::Str;
use fastrand::Rng;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::entry::{Entry, Timing};
use crate::limits::Skip;

/// How long a change of the wall clock may go unnoticed.
const LONGEST_CALENDAR_SLEEP: Duration = Duration::from_secs(60);
/// A time that was named is given up once it is this long past. A clock that is put right may pass many.
const GRACE: SignedDuration = SignedDuration::from_mins(5);
/// A clock that is set back by more than this was wrong, and the times that it showed count for nothing.
const CORRECTION: SignedDuration = SignedDuration::from_hours(3);
const SMALLEST_JUMP: SignedDuration = SignedDuration::from_secs(1);

#[derive(Clone, Debug)]
pub struct Now {
    pub wall: Timestamp,
    /// Since any fixed moment, on a clock that cannot be set.
    pub steady: Duration,
    pub zone: TimeZone,
}

pub struct Timetable {
    slots: Vec<Slot>,
    rng: Rng,
    last_look: Option<Now>,
}

/// A job to start.
pub struct Run<'a> {
    pub entry: &'a Entry,
    /// The entry's call, or that of its `skip_function`.
    pub call: Call,
    /// The time that has come, and the next. They have no splay, so that all who keep the entry agree on them.
    pub due: Timestamp,
    pub next: Option<Timestamp>,
}

/// What has become of an entry so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Record {
    pub last_run: Option<Timestamp>,
    /// If its last time passed without a run: when and why.
    pub skipped: Option<(Timestamp, &'static str)>,
}

struct Slot {
    entry: Entry,
    next: Option<Due>,
    is_starting: bool,
    /// From `run_after_skip_range`.
    made_up: Option<Timestamp>,
    /// The latest that the wall clock has shown.
    seen: Timestamp,
    last_due: Option<Timestamp>,
    record: Record,
}

#[derive(Clone, Copy)]
struct Due {
    unsplayed: Timestamp,
    wall: Timestamp,
    /// For an interval, whose times on the wall clock are only for show.
    steady: Option<Duration>,
}

impl Timetable {
    pub fn new(rng: Rng) -> Self {
        Self { slots: Vec::new(), rng, last_look: None }
    }

    /// Replaces the entries. One whose times are as they were keeps its place.
    pub fn set(&mut self, entries: Vec<Entry>, now: &Now) {
        self.follow_clock(now);
        let mut old: HashMap<Str, Slot> =
            self.slots.drain(..).map(|slot| (slot.entry.key.clone(), slot)).collect();
        for entry in entries {
            let kept = old.remove(&entry.key);
            let kept =
                kept.filter(|slot| slot.entry.timing == entry.timing && slot.entry.splay == entry.splay);
            self.slots.push(match kept {
                Some(slot) => Slot { entry, ..slot },
                None => Slot::new(entry, now, &mut self.rng),
            });
        }
    }

    /// Gives what is to start now. `running` counts the jobs at work under an entry's name.
    pub fn take_due(&mut self, now: &Now, running: impl Fn(&str) -> usize) -> Vec<Run<'_>> {
        self.follow_clock(now);
        let mut runs = Vec::new();
        for slot in &mut self.slots {
            if let Some(call) = slot.take_due(now, &mut self.rng, &running) {
                let (due, next) = (slot.last_due.unwrap_or(now.wall), slot.next.map(|due| due.unsplayed));
                runs.push(Run { entry: &slot.entry, call, due, next });
            }
        }
        runs
    }

    /// How long nothing will be due for. `None` is for ever.
    pub fn pause(&self, now: &Now) -> Option<Duration> {
        self.slots.iter().filter_map(|slot| slot.pause(now)).min()
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.slot(key).map(|slot| &slot.entry)
    }

    pub fn next_time(&self, key: &str) -> Option<Timestamp> {
        self.slot(key)?.next.map(|due| due.wall)
    }

    pub fn record(&self, key: &str) -> Record {
        self.slot(key).map(|slot| slot.record).unwrap_or_default()
    }

    fn slot(&self, key: &str) -> Option<&Slot> {
        self.slots.iter().find(|slot| *slot.entry.key == *key)
    }

    fn follow_clock(&mut self, now: &Now) {
        let Some(last) = self.last_look.replace(now.clone()) else { return };
        let jump = now.wall.duration_since(later(last.wall, now.steady.saturating_sub(last.steady)));
        for slot in &mut self.slots {
            let is_corrected = slot.seen.duration_since(now.wall) > CORRECTION;
            if is_corrected {
                (slot.seen, slot.made_up) = (now.wall, None);
            }
            match slot.next {
                Some(Due { steady: Some(steady), .. }) if jump.abs() >= SMALLEST_JUMP => {
                    slot.next = Some(Due::after(steady.saturating_sub(now.steady), Duration::ZERO, now));
                }
                Some(Due { steady: Some(_), .. }) => {}
                _ if is_corrected || now.zone != last.zone => slot.plan(now, &mut self.rng),
                _ => {}
            }
        }
    }
}

impl Slot {
    fn new(entry: Entry, now: &Now, rng: &mut Rng) -> Self {
        let is_starting = entry.run_on_start.unwrap_or(matches!(entry.timing, Timing::Every(_)));
        let record = Record::default();
        let mut slot =
            Self { entry, next: None, is_starting, made_up: None, seen: now.wall, last_due: None, record };
        slot.plan(now, rng);
        slot
    }

    fn plan(&mut self, now: &Now, rng: &mut Rng) {
        let (timing, splay) = (&self.entry.timing, Duration::from_secs(rng.u64(self.entry.splay.clone())));
        self.next = match timing {
            Timing::Every(interval) => Some(Due::after(*interval, splay, now)),
            _ => match timing.next_after(now.wall, &now.zone) {
                Some(time) if Some(time) == self.last_due => timing.next_after(time, &now.zone),
                next => next,
            }
            .map(|time| Due::at(time, splay)),
        };
    }

    /// The first run beside the regular ones that has not had its turn.
    fn extra(&self, zone: &TimeZone) -> Option<Timestamp> {
        let named = self.entry.extra_runs.iter().filter_map(|moment| moment.next_after(self.seen, zone));
        named.filter(|time| Some(*time) != self.last_due).chain(self.made_up).min()
    }

    fn pause(&self, now: &Now) -> Option<Duration> {
        let extra = self.extra(&now.zone).map(|time| Due::at(time, Duration::ZERO));
        let pauses = self.next.into_iter().chain(extra).map(|due| match due.steady {
            Some(_) => due.remaining(now),
            None => due.remaining(now).min(LONGEST_CALENDAR_SLEEP),
        });
        pauses.chain(self.is_starting.then_some(Duration::ZERO)).min()
    }

    fn take_due(&mut self, now: &Now, rng: &mut Rng, running: impl Fn(&str) -> usize) -> Option<Call> {
        let is_starting = std::mem::take(&mut self.is_starting);
        let due = self.advance(now, rng).or(is_starting.then(|| Due::at(now.wall, Duration::ZERO)))?;
        let entry = &self.entry;
        let skip = match entry.limits.judge(&[due.unsplayed, due.wall], now) {
            _ if !entry.is_enabled => Some(Skip::because("disabled")),
            _ if is_starting && entry.run_on_start == Some(true) => None,
            Ok(skip) => skip,
            Err(error) => {
                log::error!("The scheduled job '{}' did not run: {error}", entry.key);
                return None;
            }
        };
        let stand_in = entry.skip_function.clone().filter(|_| skip.is_some_and(|skip| skip.has_stand_in));
        self.made_up = self.made_up.or(skip.and_then(|skip| skip.made_up));
        let skip = skip.filter(|_| stand_in.is_none());
        if let Some(skip) = skip.or_else(|| entry.is_full(running).then(|| Skip::because("maxrunning"))) {
            log::info!("The scheduled job '{}' is skipped: {}", entry.key, skip.reason);
            self.record.skipped = Some((now.wall, skip.reason));
            // A daily interval that came round outside its range would otherwise do so for ever.
            if let (Some(due @ Due { steady: Some(_), .. }), Some(reopens)) = (self.next, skip.reopens) {
                let pause = Due::at(reopens, Duration::ZERO).remaining(now).min(due.remaining(now));
                self.next = Some(Due::after(pause, Duration::ZERO, now));
            }
            return None;
        }
        self.record = Record { last_run: Some(now.wall), skipped: None };
        let call = entry.call.clone();
        Some(Call { function: stand_in.unwrap_or(call.function), ..call })
    }

    /// Moves past whatever time has come, and gives it unless it is too long ago.
    fn advance(&mut self, now: &Now, rng: &mut Rng) -> Option<Due> {
        let extra = self.extra(&now.zone).filter(|time| *time <= now.wall);
        self.made_up.take_if(|time| *time <= now.wall);
        self.seen = self.seen.max(now.wall);
        let regular = self.next.filter(|due| due.remaining(now).is_zero());
        let due = extra.map(|time| Due::at(time, Duration::ZERO)).or(regular)?;
        self.last_due = Some(due.unsplayed);
        if regular.is_some() {
            self.plan(now, rng);
        }
        let keeps = regular.is_some() && !matches!(self.entry.timing, Timing::At(_));
        if !keeps && now.wall.duration_since(due.wall) > GRACE {
            log::warn!(
                "The scheduled job '{}' missed its time, {}",
                self.entry.key,
                now.zone.to_datetime(due.wall)
            );
            self.record.skipped = Some((now.wall, "missed"));
            return None;
        }
        Some(due)
    }
}

impl Entry {
    /// Whether as many of its jobs are at work as `maxrunning` allows.
    pub(crate) fn is_full(&self, running: impl Fn(&str) -> usize) -> bool {
        self.max_running.is_some_and(|most| running(&self.name) as u64 >= most)
    }
}

impl Due {
    fn at(time: Timestamp, splay: Duration) -> Self {
        Self { unsplayed: time, wall: later(time, splay), steady: None }
    }

    fn after(interval: Duration, splay: Duration, now: &Now) -> Self {
        Self { steady: Some(now.steady + interval + splay), ..Self::at(later(now.wall, interval), splay) }
    }

    fn remaining(&self, now: &Now) -> Duration {
        match self.steady {
            Some(steady) => steady.saturating_sub(now.steady),
            None => self.wall.duration_since(now.wall).try_into().unwrap_or_default(),
        }
    }
}

fn later(time: Timestamp, by: Duration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}
