//! Blocking work, on a thread with a job's stack. Such a thread costs more to start than a ping does to
//! run, so jobs share the runtime's pool of them.

use std::time::Duration;

use brine_runtime::JOB_STACK_BYTES;
use brine_value::{Error, ErrorKind, Result};
use tokio::runtime::Builder;

/// Above what one minion runs at once, so that a job never waits for a thread.
const MAX_THREADS: usize = 4096;
/// An idle minion should hold no stacks.
const IDLE_LIFE: Duration = Duration::from_secs(1);

/// Any runtime that hosts a minion must be built with this.
pub fn fit_for_jobs(mut builder: Builder) -> Builder {
    builder.thread_stack_size(JOB_STACK_BYTES).max_blocking_threads(MAX_THREADS).thread_keep_alive(IDLE_LIFE);
    builder
}

pub(crate) async fn on_job_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let crashed = |_| Error::new(ErrorKind::Execution, "The job crashed; see the minion's standard error");
    tokio::task::spawn_blocking(work).await.map_err(crashed)
}
