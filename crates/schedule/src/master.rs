//! Keeps a master's schedule, whose functions are runners.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;

use brine_master::{Master, Operator};
use brine_protocol::{Call, Handling};
use brine_value::Str;
use jiff::Timestamp;

use crate::book::{Book, Problem};
use crate::clock::{Clock, rest};
use crate::entry::{Entry, Surroundings};
use crate::timetable::{Run, Timetable};
use crate::user;

/// How far an entry's lease reaches past its next time, for masters whose clocks differ.
const LEASE_MARGIN_SECONDS: i64 = 60;

/// Runs the schedule in the master's settings.
pub async fn keep(master: Arc<Master>) -> Infallible {
    let config = &master.node().config;
    let returners = config.get("schedule_returner").unwrap_or_default();
    let (entries, problems) =
        Book::configured(config).entries(Surroundings { returners, ..Surroundings::default() });
    problems.iter().for_each(Problem::log);
    entries.iter().for_each(warn_of_handling);
    let (clock, mut timetable) = (Clock::start(), Timetable::new(fastrand::Rng::new()));
    timetable.set(entries, &clock.now());
    // Each run holds a copy of its entry's name, so the copies count them.
    let mut names = HashMap::<Str, Arc<Str>>::new();
    loop {
        let running = |name: &str| names.get(name).map_or(0, |name| Arc::strong_count(name) - 1);
        for Run { entry, call, next } in timetable.take_due(&clock.now(), running) {
            let name =
                names.entry(entry.name.clone()).or_insert_with(|| Arc::new(entry.name.clone())).clone();
            tokio::spawn(Turn { name, call, next }.take(master.clone()));
        }
        rest(timetable.pause(&clock.now())).await;
    }
}

fn warn_of_handling(entry: &Entry) {
    if !(Handling { schedule: None, ..entry.handling.clone() }).is_plain() {
        log::warn!(
            "In the scheduled job '{}', returner, metadata and return_job have no effect on a master, which stores \
             each run as a runner's job",
            entry.key
        );
    }
}

struct Turn {
    name: Arc<Str>,
    call: Call,
    next: Option<Timestamp>,
}

impl Turn {
    /// The lease lasts through the next run, so an entry stays with one master for as long as that is up.
    async fn take(self, master: Arc<Master>) {
        let Self { name, call, next } = self;
        let (holder, user) = (master.node().id.clone(), user(&master.node().config));
        let now = Timestamp::now();
        let term = now.as_second()..next.unwrap_or(now).as_second() + LEASE_MARGIN_SECONDS;
        match master.store().acquire_lease(format!("schedule/{name}").into(), holder, term).await {
            Ok(Some(_)) => log::info!("Running scheduled job: {name}"),
            Ok(None) => return log::info!("The scheduled job '{name}' is left to another master"),
            Err(error) => return log::error!("The scheduled job '{name}' did not run: {error}"),
        }
        let result = master.run_runner(Operator::master(), call, user).await;
        if result.retcode != 0 {
            log::error!(
                "The scheduled job '{name}' failed: {}",
                result.value.to_string().lines().next().unwrap_or("")
            );
        }
    }
}
