//! What keeps an entry from running when its time comes.

use brine_value::{Data, Error, ErrorKind, Result, bail};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::entry::{Fields, is_on, moments, phrase};
use crate::times::Phrase;
use crate::timetable::Now;

const BACKWARD_RANGE: &str = "Invalid range, end must be larger than start";

#[derive(Clone, Debug)]
pub(crate) struct Limits {
    range: Option<Window>,
    is_inverted: bool,
    skip_during: Option<Window>,
    runs_after_skipping: bool,
    skipped_moments: Vec<Phrase>,
    after: Option<Phrase>,
    until: Option<Phrase>,
}

#[derive(Clone, Copy, Debug)]
struct Window {
    start: Phrase,
    end: Phrase,
}

/// Why a run does not take place.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Skip {
    /// Salt's `_skip_reason`.
    pub reason: &'static str,
    /// Whether `skip_function` runs in its place.
    pub has_stand_in: bool,
    /// When the range lets an interval go on.
    pub reopens: Option<Timestamp>,
    /// When to make up for it.
    pub made_up: Option<Timestamp>,
}

impl Skip {
    pub fn because(reason: &'static str) -> Self {
        Self { reason, has_stand_in: false, reopens: None, made_up: None }
    }

    fn with_stand_in(reason: &'static str) -> Self {
        Self { has_stand_in: true, ..Self::because(reason) }
    }
}

impl Limits {
    pub fn parse(fields: &Fields) -> Result<Self> {
        let window =
            |name| fields.get(name).filter(|it| it.is_true()).map(|it| Window::parse(name, it)).transpose();
        let bound = |name| fields.get(name).map(|text| phrase(name, text)).transpose();
        Ok(Self {
            range: window("range")?,
            is_inverted: fields.get("range").and_then(|range| range.get("invert")).is_some_and(is_on),
            skip_during: window("skip_during_range")?,
            runs_after_skipping: fields.get("run_after_skip_range").is_some_and(is_on),
            skipped_moments: moments(fields, "skip_explicit")?,
            after: bound("after")?,
            until: bound("until")?,
        })
    }

    /// `planned` is the run's time without and with its splay, either of which `skip_job` may have named.
    pub fn judge(&self, planned: &[Timestamp], now: &Now) -> Result<Option<Skip>> {
        let read = |phrase: &Phrase| phrase.as_of(now.wall, &now.zone);
        let next = |phrase: &Phrase| phrase.next_after(now.wall, &now.zone);
        if self.until.as_ref().and_then(read).is_some_and(|until| until <= now.wall) {
            return Ok(Some(Skip::because("until_passed")));
        }
        if self.after.as_ref().and_then(read).is_some_and(|after| after > now.wall) {
            return Ok(Some(Skip::because("after_not_passed")));
        }
        if let Some(range) = &self.range
            && range.holds(now)? == self.is_inverted
        {
            return Ok(Some(match self.is_inverted {
                true => Skip { reopens: next(&range.end), ..Skip::because("in_skip_range") },
                false => Skip { reopens: next(&range.start), ..Skip::with_stand_in("not_in_range") },
            }));
        }
        if let Some(window) = &self.skip_during
            && window.holds(now)?
        {
            let made_up = next(&window.end).filter(|_| self.runs_after_skipping);
            return Ok(Some(Skip { made_up, ..Skip::with_stand_in("in_skip_range") }));
        }
        let is_planned =
            |moment: Timestamp| planned.iter().any(|time| time.as_second() == moment.as_second());
        let is_named = self.skipped_moments.iter().filter_map(read).any(is_planned);
        Ok(is_named.then(|| Skip::with_stand_in("skip_explicit")))
    }
}

impl Window {
    fn parse(name: &str, window: &Data) -> Result<Self> {
        let (Some(start), Some(end)) = (window.get("start"), window.get("end")) else {
            bail!(Value, "Invalid, {name} must be specified as a dictionary with start and end");
        };
        let window = Self { start: phrase(name, start)?, end: phrase(name, end)? };
        // One from Saturday to Sunday is backward only when it is read on a Sunday, and one that mixes a date
        // with a time of day only on one side of that date.
        let days = (0..7).chain([365 * 130]).filter_map(|day| Timestamp::from_second(day * 86_400).ok());
        if days
            .into_iter()
            .all(|day| window.bounds(day, &TimeZone::UTC).is_some_and(|(start, end)| end <= start))
        {
            let hint = "a range cannot pass midnight; give the rest of the day with `invert: True`";
            return Err(Error::new(ErrorKind::Value, BACKWARD_RANGE).with_hint(hint));
        }
        Ok(window)
    }

    fn bounds(&self, now: Timestamp, zone: &TimeZone) -> Option<(Timestamp, Timestamp)> {
        self.start.as_of(now, zone).zip(self.end.as_of(now, zone))
    }

    fn holds(&self, now: &Now) -> Result<bool> {
        match self.bounds(now.wall, &now.zone) {
            Some((start, end)) if end < start => bail!(Value, "{BACKWARD_RANGE}"),
            bounds => Ok(bounds.is_some_and(|(start, end)| (start..end).contains(&now.wall))),
        }
    }
}
