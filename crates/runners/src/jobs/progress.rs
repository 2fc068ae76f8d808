//! Jobs that are under way.

use brine_protocol::Jid;
use brine_protocol::client::{Answer, Command, Progress};
use brine_runtime::prelude::*;

use super::describe;
use super::stored::StoredJob;
use crate::ask;

/// Describes the jobs that some minion is running, with the minions that are and those that have returned.
/// The master knows this without asking them, so it shows no process ids: `saltutil.running` has those.
///
///     salt-run jobs.active
#[function]
pub fn active(view: &View, #[default(false)] _display_progress: bool) -> Result<Dict> {
    let jobs = Dict::new();
    for answer in ask(view, Command::ActiveJobs {})?.collect::<Result<Vec<_>>>()? {
        let Answer::Job { record } = answer else { continue };
        let (running, returned) = (List::new(), List::new());
        for target in StoredJob::read(view, &record.order.jid)?.targets {
            match target.progress {
                Progress::Delivered | Progress::Running => running.push(dict! { target.id => Value::None }),
                Progress::Returned => returned.push(target.id),
                _ => {}
            }
        }
        if !running.is_empty() {
            let description = describe(&record);
            description.update(&dict! { "Running" => running, "Returned" => returned });
            jobs.insert(record.order.jid.to_str(), description);
        }
    }
    Ok(jobs)
}

/// Says how far a job has got on each of its targets: `queued`, `delivered`, `running`, `returned`, `lost` or
/// `undelivered`.
///
///     salt-run jobs.status 20301225180000000000
#[function]
pub fn status(view: &View, jid: &str) -> Result<Dict> {
    let job = StoredJob::read(view, jid)?;
    if job.record.is_none() {
        bail!(Invocation, "There is no job {jid}");
    }
    Ok(job.targets.into_iter().map(|target| (target.id, target.progress.word())).collect())
}

/// Withdraws a job from the minions that are still waiting for it, in a batch or offline, and answers as
/// `jobs.status`. Those that have it carry on, unless `saltutil.kill_job` ends it there.
///
///     salt-run jobs.stop 20301225180000000000
#[function]
pub fn stop(context: &Context, jid: &str) -> Result<Dict> {
    crate::carry_out(context, Command::StopJob { jid: Jid::new(jid)? })?;
    status(context, jid)
}
