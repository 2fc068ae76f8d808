//! Keeps a master's schedule, whose functions are runners.

use std::collections::HashMap;
use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use brine_master::{Master, Operator};
use brine_minion::returners;
use brine_protocol::{Call, Handling, JobOrder, JobReturn};
use brine_runtime::JOB_STACK_BYTES;
use brine_value::{Result, Str};
use tokio::time::{Instant, sleep};

use crate::book::{Book, Problem};
use crate::clock::{Clock, rest};
use crate::entry::{Entry, Surroundings};
use crate::minion::stamped;
use crate::timetable::{Run, Timetable};
use crate::user;

/// A run that is left to another master is asked for again for so long, in case that master has just died.
const TAKEOVER: Duration = Duration::from_secs(15);
const TAKEOVER_CHECK: Duration = Duration::from_secs(1);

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
        for Run { entry, call, due, next } in timetable.take_due(&clock.now(), running) {
            let name =
                names.entry(entry.name.clone()).or_insert_with(|| Arc::new(entry.name.clone())).clone();
            let (due, next) = (due.as_second(), next.map(|next| next.as_second()));
            let term = due..next.unwrap_or(due + TAKEOVER.as_secs() as i64).max(due + 1);
            tokio::spawn(Turn { name, call, handling: entry.handling.clone(), term }.take(master.clone()));
        }
        rest(timetable.pause(&clock.now())).await;
    }
}

fn warn_of_handling(entry: &Entry) {
    if entry.handling.is_unreported {
        log::warn!(
            "In the scheduled job '{}', return_job has no effect on a master, which stores each run",
            entry.key
        );
    }
}

struct Turn {
    name: Arc<Str>,
    call: Call,
    handling: Handling,
    /// From its time until the next, in seconds since 1970.
    term: Range<i64>,
}

impl Turn {
    /// An entry stays with one master for as long as that is up. Another can then have only the times that it had not
    /// come to.
    async fn claim(&self, master: &Master) -> Result<bool> {
        let (lease, holder) = (Str::from(format!("schedule/{}", self.name)), &master.node().id);
        let length = Duration::from_secs(self.term.end.abs_diff(self.term.start));
        let deadline = Instant::now() + TAKEOVER.min(length);
        loop {
            let taken = master.store().acquire_lease(lease.clone(), holder.clone(), self.term.clone()).await;
            let is_over = !master.is_in_cluster() || Instant::now() + TAKEOVER_CHECK >= deadline;
            if is_over || matches!(taken, Ok(Some(_))) {
                return taken.map(|lease| lease.is_some());
            }
            sleep(TAKEOVER_CHECK).await;
        }
    }

    async fn take(self, master: Arc<Master>) {
        let claimed = self.claim(&master).await;
        let (Self { name, call, handling, .. }, user) = (self, user(&master.node().config));
        match claimed {
            Ok(true) => log::info!("Running scheduled job: {name}"),
            Ok(false) => return log::info!("The scheduled job '{name}' is left to another master"),
            Err(error) => return log::error!("The scheduled job '{name}' did not run: {error}"),
        }
        let run = match master.begin_runner(Operator::master(), call.clone(), user.clone()).await {
            Ok(run) => run,
            Err(error) => return log::error!("The scheduled job '{name}' did not run: {error}"),
        };
        let handling = Handling { metadata: stamped(&handling.metadata), ..handling };
        let order = JobOrder { jid: run.jid().clone(), call, user, handling };
        let result = run.finish().await;
        if result.retcode != 0 {
            log::error!(
                "The scheduled job '{name}' failed: {}",
                result.value.to_string().lines().next().unwrap_or("")
            );
        }
        pass_on(&master, order, result);
    }
}

/// On a thread of its own, so that a returner that hangs holds up nothing.
fn pass_on(master: &Arc<Master>, order: JobOrder, result: JobReturn) {
    let node = master.node_for(Operator::master());
    let names = returners::wanted(&node.config, &order.handling.returners);
    if names.is_empty() {
        return;
    }
    let thread = std::thread::Builder::new().name("returner".into()).stack_size(JOB_STACK_BYTES);
    if let Err(cause) = thread.spawn(move || returners::pass_on_return(node, &names, &order, &result)) {
        log::error!("Cannot start a thread for a returner: {cause}");
    }
}
