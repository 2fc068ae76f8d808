//! The `jobs` runner: the master's record of jobs.

mod history;
mod progress;
mod results;
mod stored;

use brine_protocol::JobRecord;
use brine_runtime::prelude::*;
use jiff::civil::DateTime;

pub static MODULE: Module = Module::new(
    "jobs",
    &[
        &history::LAST_RUN,
        &history::LIST_JOBS,
        &history::LIST_JOBS_FILTER,
        &progress::ACTIVE,
        &progress::STATUS,
        &progress::STOP,
        &results::EXIT_SUCCESS,
        &results::LIST_JOB,
        &results::LOOKUP_JID,
        &results::PRINT_JOB,
    ],
);

/// How Salt writes when a job started.
const START_TIME: &str = "%Y, %b %d %H:%M:%S";

/// Salt can read jobs from a returner. Brine has only the master's store.
#[derive(Params)]
pub struct Source {
    ext_source: Option<Str>,
}

impl Source {
    fn check(&self) -> Result<()> {
        match self.ext_source.as_deref() {
            None | Some("" | "local_cache") => Ok(()),
            Some(other) => {
                bail!(Invocation, "Brine does not support ext_source={other}: jobs are on the master")
            }
        }
    }
}

fn describe(JobRecord { order, target, .. }: &JobRecord) -> Dict {
    let description = dict! {
        "Function" => &order.call.shown_function(),
        "Arguments" => &order.call.flat_arguments(),
        "Target" => &target.expression,
        "Target-type" => &target.kind,
        "User" => &order.user,
        "StartTime" => start_time(&order.jid),
    };
    if let Some((_, metadata)) = order.call.named.iter().find(|(name, _)| &**name == "metadata") {
        description.insert("Metadata", metadata);
    }
    description
}

/// A jid is the time, in UTC.
fn started(jid: &str) -> Option<DateTime> {
    let (seconds, fraction) = jid.split('_').next()?.split_at_checked(14)?;
    DateTime::strptime("%Y%m%d%H%M%S%.f", format!("{seconds}.{fraction}")).ok()
}

fn start_time(jid: &str) -> String {
    started(jid)
        .map(|time| format!("{}.{:06}", time.strftime(START_TIME), time.subsec_nanosecond() / 1000))
        .unwrap_or_default()
}

/// Salt's way for a runner to choose its outputter.
fn shown_as(outputter: Option<Str>, data: impl Into<Value>) -> Value {
    match outputter {
        Some(outputter) => dict! { "outputter" => outputter, "data" => data }.into(),
        None => data.into(),
    }
}
