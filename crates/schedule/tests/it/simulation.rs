//! Drives a timetable as a daemon does, on clocks that the test sets.

use std::time::Duration;

use brine_schedule::{Entry, Now, Surroundings, Timetable};
use brine_value::{Data, Result};
use fastrand::Rng;
use jiff::SignedDuration;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

/// In 2030 its clocks skip 2:00 to 3:00 on March 10, and repeat 1:00 to 2:00 on November 3.
pub fn new_york() -> TimeZone {
    TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").unwrap()
}

pub fn data(yaml: &str) -> Data {
    brine_yaml::load(&format!("{{{yaml}}}")).unwrap().freeze().unwrap()
}

pub fn entry(options: &str) -> Result<Entry> {
    let surroundings = Surroundings { whens: vec![data("teatime: 4pm")], ..Surroundings::default() };
    Entry::parse("job", &data(&format!("function: test.ping, {options}")), &surroundings)
}

pub struct Simulation {
    pub timetable: Timetable,
    pub now: Now,
    pub wakings: usize,
}

impl Simulation {
    pub fn new(start: &str, options: &str) -> Self {
        let wall = new_york().to_timestamp(start.parse::<DateTime>().unwrap()).unwrap();
        let now = Now { wall, steady: Duration::ZERO, zone: new_york() };
        let mut simulation = Self { timetable: Timetable::new(Rng::with_seed(1)), now, wakings: 0 };
        simulation.set(options);
        simulation
    }

    pub fn set(&mut self, options: &str) {
        self.timetable.set(vec![entry(options).unwrap()], &self.now);
    }

    /// As when the clock is set, or the machine is suspended.
    pub fn jump(&mut self, minutes: i64) {
        self.now.wall += SignedDuration::from_mins(minutes);
    }

    /// The time and function of each run in so many minutes.
    pub fn runs(&mut self, minutes: u64) -> Vec<(Now, String)> {
        let (end, mut runs) = (self.now.steady + Duration::from_secs(minutes * 60), Vec::new());
        loop {
            let due = self.timetable.take_due(&self.now, |_| 0);
            runs.extend(due.into_iter().map(|run| (self.now.clone(), run.call.function.to_string())));
            if self.now.steady == end {
                return runs;
            }
            let pause = self.timetable.pause(&self.now).unwrap_or(Duration::MAX).min(end - self.now.steady);
            assert!(!pause.is_zero(), "the timetable would spin");
            self.now.steady += pause;
            self.now.wall += pause;
            self.wakings += 1;
        }
    }

    /// The day of the month and the time of each run, with any function that stood in.
    pub fn during(&mut self, hours: u64) -> String {
        let show = |(now, function): (Now, String)| {
            format!(
                "{}{}",
                now.zone.to_datetime(now.wall).strftime("%d/%H:%M"),
                function.replace("test.ping", "")
            )
        };
        self.runs(hours * 60).into_iter().map(show).collect::<Vec<_>>().join(" ")
    }
}
