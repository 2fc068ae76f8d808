//! Blocking work, on a thread with a job's stack.

use std::thread;

use brine_runtime::JOB_STACK_BYTES;
use brine_value::{Error, ErrorKind, Result};
use tokio::sync::oneshot;

pub(crate) async fn on_job_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (sender, result) = oneshot::channel();
    let builder = thread::Builder::new().name("job".into()).stack_size(JOB_STACK_BYTES);
    builder.spawn(move || drop(sender.send(work()))).map_err(|cause| Error::io("start a thread", cause))?;
    result
        .await
        .map_err(|_| Error::new(ErrorKind::Execution, "The job crashed; see the minion's standard error"))
}
