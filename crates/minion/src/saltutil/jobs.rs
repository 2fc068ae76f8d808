//! Looking at the minion's other jobs, and ending them.

use std::sync::Arc;

use brine_runtime::prelude::*;
use brine_text::glob;

use crate::jobs::{Jobs, RunningJob};

const TERMINATE: i64 = 15;
const KILL: i64 = 9;
/// The signals that end a process: HUP, INT, QUIT, KILL and TERM.
const ENDING_SIGNALS: [i64; 5] = [1, 2, 3, KILL, TERMINATE];

fn other_jobs(view: &View) -> Vec<Arc<RunningJob>> {
    let mut jobs = view.node().attachments.get::<Arc<Jobs>>().map(|jobs| jobs.running()).unwrap_or_default();
    jobs.retain(|job| *job.order.jid != *view.job().jid);
    jobs
}

fn job_by_id(view: &View, jid: &Value) -> Option<Arc<RunningJob>> {
    let jid = jid.to_str();
    other_jobs(view).into_iter().find(|job| *job.order.jid == *jid)
}

/// A minion is not told who else got a job, so the target is itself.
fn describe(view: &View, job: &RunningJob) -> Dict {
    let order = &job.order;
    let described = dict! {
        "pid" => i64::from(job.pid()),
        "fun" => &order.call.shown_function(),
        "arg" => &order.call.flat_arguments(),
        "tgt" => &view.node().id,
        "jid" => order.jid.to_str(),
        "ret" => "",
        "tgt_type" => "glob",
        "user" => &order.user,
    };
    if let Some(entry) = &order.handling.schedule {
        described.insert("schedule", entry);
    }
    described
}

fn end(job: &RunningJob, signal: i64) -> String {
    let message = format!("Signal {signal} sent to job {} at pid {}", job.order.jid, job.pid());
    job.kill();
    message
}

/// Lists the other jobs that the minion's daemon is running.
///
///     salt '*' saltutil.running
#[function]
pub fn running(view: &View) -> Result<List> {
    is_running(view, "*")
}

/// Lists the running jobs whose function matches a glob.
///
///     salt '*' saltutil.is_running 'state.*'
#[function]
pub fn is_running(view: &View, fun: &str) -> Result<List> {
    let calls_it =
        |job: &&Arc<RunningJob>| job.order.call.functions().any(|function| glob::matches(fun, function));
    Ok(other_jobs(view).iter().filter(calls_it).map(|job| describe(view, job)).collect())
}

/// Describes a job that is still running. Any other gives an empty dict.
///
///     salt '*' saltutil.find_job 20260101120000000000
#[function]
pub fn find_job(view: &View, jid: Value) -> Result<Dict> {
    Ok(job_by_id(view, &jid).map(|job| describe(view, &job)).unwrap_or_default())
}

/// As `saltutil.kill_job`. A job may share the minion's process, so `sig` must be one that would end it:
/// 1, 2, 3, 9 or 15.
///
///     salt '*' saltutil.signal_job 20260101120000000000 15
#[function]
pub fn signal_job(context: &Context, jid: Value, sig: i64) -> Result<String> {
    if !ENDING_SIGNALS.contains(&sig) {
        bail!(
            Invocation,
            "Brine cannot send signal {sig} to a job; the signals that end one are {ENDING_SIGNALS:?}"
        );
    }
    Ok(job_by_id(context, &jid).map(|job| end(&job, sig)).unwrap_or_default())
}

/// Ends a running job, with the command that it is waiting for. The job returns an error.
///
///     salt '*' saltutil.kill_job 20260101120000000000
#[function]
pub fn kill_job(context: &Context, jid: Value) -> Result<String> {
    signal_job(context, jid, KILL)
}

/// The same as `saltutil.kill_job`.
///
///     salt '*' saltutil.term_job 20260101120000000000
#[function]
pub fn term_job(context: &Context, jid: Value) -> Result<String> {
    signal_job(context, jid, TERMINATE)
}

/// Ends every other job that the minion's daemon is running.
///
///     salt '*' saltutil.kill_all_jobs
#[function]
pub fn kill_all_jobs(context: &Context) -> Result<List> {
    Ok(other_jobs(context).iter().map(|job| end(job, KILL)).collect())
}

/// The same as `saltutil.kill_all_jobs`.
///
///     salt '*' saltutil.term_all_jobs
#[function]
pub fn term_all_jobs(context: &Context) -> Result<List> {
    Ok(other_jobs(context).iter().map(|job| end(job, TERMINATE)).collect())
}
