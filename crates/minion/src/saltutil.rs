//! The `saltutil` functions, which act on the minion itself.

use std::sync::Arc;

use brine_runtime::prelude::*;

use crate::jobs::{Jobs, RunningJob};

pub static MODULE: Module = Module::new("saltutil", &[&FIND_JOB, &KILL_JOB, &REFRESH_PILLAR, &RUNNING]);

fn other_jobs(view: &View) -> Vec<Arc<RunningJob>> {
    let mut jobs = view.node().attachments.get::<Arc<Jobs>>().map(|jobs| jobs.running()).unwrap_or_default();
    jobs.retain(|job| *job.order.jid != *view.job().jid);
    jobs
}

fn job_by_id(view: &View, jid: &Value) -> Option<Arc<RunningJob>> {
    let jid = jid.to_str();
    other_jobs(view).into_iter().find(|job| *job.order.jid == *jid)
}

fn describe(job: &RunningJob) -> Dict {
    let order = &job.order;
    dict! {
        "pid" => i64::from(job.pid()),
        "fun" => &order.call.function,
        "arg" => &order.call.flat_arguments(),
        "jid" => order.jid.to_str(),
        "user" => &order.user,
    }
}

/// Lists the other jobs that the minion's daemon is running.
///
///     salt '*' saltutil.running
#[function]
pub fn running(view: &View) -> Result<List> {
    Ok(other_jobs(view).iter().map(|job| Value::from(describe(job))).collect())
}

/// Describes a job that is still running. Any other gives an empty dict.
///
///     salt '*' saltutil.find_job 20260101120000000000
#[function]
pub fn find_job(view: &View, jid: Value) -> Result<Dict> {
    Ok(job_by_id(view, &jid).map(|job| describe(&job)).unwrap_or_default())
}

/// Ends a running job, with the command that it is waiting for. The job returns an error.
///
///     salt '*' saltutil.kill_job 20260101120000000000
#[function]
pub fn kill_job(context: &Context, jid: Value) -> Result<String> {
    let Some(job) = job_by_id(context, &jid) else { return Ok(String::new()) };
    let message = format!("Signal 9 sent to job {jid} at pid {}", job.pid());
    job.kill();
    Ok(message)
}

/// Renews the minion's copy of its pillar, which `pillar.get` reads and pillar targets match.
/// It always waits for the new copy, whatever `wait` says. `clean_cache` also empties the master's
/// `pillar_cache` for this minion.
///
///     salt '*' saltutil.refresh_pillar
#[function]
pub fn refresh_pillar(
    context: &Context,
    #[default(false)] _wait: Value,
    #[default(30)] _timeout: Value,
    #[default(true)] clean_cache: bool,
) -> Result<bool> {
    let pillar = &context.node().pillar;
    if clean_cache { pillar.refresh_uncached(context) } else { pillar.refresh(context) }.map(|()| true)
}
