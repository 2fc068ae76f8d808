//! One beacon's thread: when it checks, and what becomes of its events.

use std::collections::HashSet;
use std::io::PipeReader;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_host::Cancel;
use brine_minion::Post;
use brine_protocol::Event;
use brine_runtime::{Context, Job};
use brine_value::{Data, Dict, Error, Result, Str, Value, args};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use tokio::sync::watch;

use crate::beacon::Beacon;
use crate::kinds;
use crate::settings::Settings;

/// The tag under which a minion's own bus carries its beacons' events.
const LOCAL_TAG: &str = "__beacons_return";
/// So many events are sent without waiting for the end of an `interval`.
const MAX_HELD: usize = 10_000;
const BATCH: usize = 1000;
const MAX_TAG_END_BYTES: usize = 2048;
const SHORTEST_PERIOD: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub struct Assignment {
    pub post: Post,
    pub name: Str,
    pub configuration: Data,
    /// Becomes readable when the beacon is to stop.
    pub leash: Arc<PipeReader>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    Waiting,
    Checking,
    /// It has had its `run_once`.
    Spent,
}

pub fn run(assignment: &Assignment, cancel: Cancel, activity: &watch::Sender<Activity>) {
    let Assignment { post, name, configuration, .. } = assignment;
    let settings = Settings::new(name, configuration.thaw());
    // It lasts as long as the beacon, and with it any interpreter and its `__context__`.
    let home = Context::new(post.node(), Job { function: "beacons".into(), cancel, ..Job::default() });
    let read = || Ok::<_, Error>((kinds::read(&home, &settings)?, settings.interval()?));
    let (beacon, interval) = match checking(activity, read) {
        Ok(parts) => parts,
        Err(error) => return log::error!("Beacon {name} configuration invalid, not running.\n{error}"),
    };
    let usual = post.config().seconds("loop_interval").unwrap_or_default();
    let period = interval.unwrap_or(usual).max(SHORTEST_PERIOD);
    let gap = if interval.is_some() || beacon.coalesces() { period } else { Duration::ZERO };
    let (held, seen, failure) = Default::default();
    let mut watcher =
        Watcher { assignment, activity, settings, home, beacon, period, gap, held, seen, failure };
    let is_spent = watcher.watch();
    watcher.flush();
    if let Err(error) = checking(activity, || watcher.beacon.close(&watcher.home)) {
        log::warn!("Beacon {name} did not close: {error}");
    }
    log::info!("Beacon {name} has stopped");
    if is_spent {
        activity.send_replace(Activity::Spent);
    }
}

fn checking<T>(activity: &watch::Sender<Activity>, work: impl FnOnce() -> T) -> T {
    activity.send_replace(Activity::Checking);
    let outcome = work();
    activity.send_replace(Activity::Waiting);
    outcome
}

struct Watcher<'a> {
    assignment: &'a Assignment,
    activity: &'a watch::Sender<Activity>,
    settings: Settings,
    home: Context,
    beacon: Box<dyn Beacon>,
    /// Between the checks of a polled beacon, and before another try after a failure.
    period: Duration,
    /// The least time between the reports of a prompted beacon.
    gap: Duration,
    held: Vec<Event>,
    /// What is held, for a beacon that coalesces.
    seen: HashSet<String>,
    /// Why the last check failed, so that a lasting fault is reported once.
    failure: Option<String>,
}

enum Waking {
    Prompted,
    Due,
    Dismissed,
}

impl Watcher<'_> {
    /// Returns when the beacon is dismissed or cancelled, or with `true` after its `run_once`.
    fn watch(&mut self) -> bool {
        let (mut next_report, mut is_announced) = (Instant::now(), false);
        let Assignment { name, leash, .. } = self.assignment;
        while self.home.job().cancel.check().is_ok() {
            let source = match checking(self.activity, || self.beacon.prompt(&self.home)) {
                Ok(source) => source,
                Err(error) => {
                    self.fail(&error);
                    match wait(leash, None, Some(self.period)) {
                        Waking::Dismissed => break,
                        _ => continue,
                    }
                }
            };
            if !std::mem::replace(&mut is_announced, true) {
                log::info!("Beacon {name} is running");
            }
            let is_polled = source.is_none();
            let until_report =
                (!self.held.is_empty()).then(|| next_report.saturating_duration_since(Instant::now()));
            let has_checked =
                match wait(leash, source, if is_polled { Some(self.period) } else { until_report }) {
                    Waking::Dismissed => break,
                    Waking::Due if !is_polled => false,
                    _ => self.check(is_polled).inspect_err(|error| self.fail(error)).unwrap_or(false),
                };
            if has_checked && self.settings.flag("run_once") && (is_polled || !self.held.is_empty()) {
                return true;
            }
            let is_due = is_polled || Instant::now() >= next_report || self.held.len() >= MAX_HELD;
            if is_due && !self.held.is_empty() {
                self.flush();
                next_report = Instant::now() + self.gap;
            }
        }
        false
    }

    /// Whether it did. During a state run, a prompted beacon is still read, so that it forgets what the run did.
    fn check(&mut self, is_polled: bool) -> Result<bool> {
        let post = &self.assignment.post;
        let context = self.home.on(post.node());
        // The minion knows of its own jobs, and `state.running` of `salt-call`.
        let is_muted = self.settings.flag("disable_during_state_run")
            && (post.is_running_states() || context.call("state.running", args![])?.is_true());
        if is_muted && is_polled {
            return checking(self.activity, || self.beacon.close(&context)).map(|()| false);
        }
        let found = checking(self.activity, || self.beacon.check(&context))?;
        if self.failure.take().is_some() {
            log::info!("Beacon {} works again", self.assignment.name);
        }
        if !is_muted {
            found.into_iter().try_for_each(|data| self.hold(&data))?;
        }
        Ok(!is_muted)
    }

    fn tag(&self, end: &str) -> String {
        // A path may hold what a tag may not, and be longer.
        let end = end[..end.floor_char_boundary(MAX_TAG_END_BYTES)].replace(char::is_control, "?");
        format!("salt/beacon/{}/{}/{end}", self.home.node().id, self.assignment.name)
    }

    fn hold(&mut self, data: &Dict) -> Result<()> {
        if self.beacon.coalesces() && !self.seen.insert(format!("{data:?}")) {
            return Ok(());
        }
        let data = data.copy();
        let tag = self.tag(&data.remove("tag").map(|end| end.to_str()).unwrap_or_default());
        if !data.contains("id") {
            data.insert("id", &self.home.node().id);
        }
        self.held.push(Event::new(tag, Value::from(data).freeze()?));
        Ok(())
    }

    /// A failure is an event with no data, as in Salt.
    fn fail(&mut self, error: &Error) {
        if self.failure.as_deref() != Some(error.message()) {
            log::error!("Unable to start {} beacon, {error}", self.assignment.name);
            self.failure = Some(error.message().into());
            self.held.push(Event::new(self.tag(""), Data::Map([].into())));
            self.flush();
        }
    }

    fn flush(&mut self) {
        let (held, post) = (std::mem::take(&mut self.held), &self.assignment.post);
        self.seen.clear();
        let module = Data::from(self.settings.module());
        let entry = |event: &Event| {
            let tag = event.tag.clone().into();
            Data::map([("tag", tag), ("data", event.data.clone()), ("beacon_name", module.clone())])
        };
        for events in held.chunks(BATCH) {
            post.fire(Event::new(LOCAL_TAG, Data::map([("beacons", Data::list(events.iter().map(entry)))])));
            if let Err(error) = post.send(events.into()) {
                return log::error!("The events of beacon {} were not sent: {error}", self.assignment.name);
            }
        }
    }
}

fn wait(leash: &PipeReader, source: Option<BorrowedFd>, patience: Option<Duration>) -> Waking {
    let mut watched = vec![PollFd::new(leash, PollFlags::IN)];
    watched.extend(source.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN)));
    let patience = patience.and_then(|patience| Timespec::try_from(patience).ok());
    match retry_on_intr(|| poll(&mut watched, patience.as_ref())) {
        Ok(0) | Err(_) => Waking::Due,
        Ok(_) if watched[0].revents().is_empty() => Waking::Prompted,
        Ok(_) => Waking::Dismissed,
    }
}
