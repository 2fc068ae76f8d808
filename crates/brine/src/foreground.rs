//! The one job of a command such as `salt-call`, which Ctrl-C cancels.

use brine_host::Cancel;
use brine_runtime::{Context, JOB_STACK_BYTES, Job, Node};
use brine_value::{Error, Result};

/// Gives `work` the job's context, on a thread with the stack that jobs need.
pub fn run_job<T: Send>(
    node: Node,
    function: &str,
    work: impl FnOnce(Context) -> Result<T> + Send,
) -> Result<T> {
    let jid = jiff::Timestamp::now().strftime("%Y%m%d%H%M%S%6f").to_string();
    let job = Job { jid: jid.into(), function: function.into(), cancel: Cancel::on_interrupt() };
    on_job_thread(|| work(Context::new(node, job)))
}

pub fn on_job_thread<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(JOB_STACK_BYTES);
        let running = thread.spawn_scoped(scope, work);
        let finished = running.map_err(|cause| Error::io("start the job", cause))?.join();
        finished.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
