//! Blocking work, kept off the threads that own sockets.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;

use brine_value::{Error, ErrorKind, Result};
use tokio::sync::{Semaphore, oneshot};

/// Runs so many tasks at once. The rest wait their turn; each connection bounds how many it has waiting.
pub(crate) struct Pool {
    name: &'static str,
    stack_size: usize,
    places: Arc<Semaphore>,
}

impl Pool {
    pub fn new(name: &'static str, size: usize, stack_size: usize) -> Self {
        Self { name, stack_size, places: Arc::new(Semaphore::new(size)) }
    }

    /// Each task has a new thread, so an idle master holds no stacks and a panic ends one task only.
    pub async fn run<T: Send + 'static>(
        &self,
        task: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let place = self.places.clone().acquire_owned().await.map_err(|_| crashed())?;
        let (sender, result) = oneshot::channel();
        let builder = thread::Builder::new().name(self.name.into()).stack_size(self.stack_size);
        let work = move || {
            drop(sender.send(task()));
            drop(place);
        };
        builder.spawn(work).map_err(|cause| Error::io("start a thread", cause))?;
        result.await.map_err(|_| crashed())?
    }
}

/// For short work that is bounded by its caller.
pub async fn off_thread<T: Send + 'static>(task: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(task).await.map_err(|_| crashed())?
}

/// As [`off_thread`], for a task that has nothing else to do meanwhile. It wakes half as many threads, and for a
/// small file that is most of the cost.
pub(crate) fn in_place<T>(task: impl FnOnce() -> Result<T>) -> Result<T> {
    tokio::task::block_in_place(|| catch_unwind(AssertUnwindSafe(task))).map_err(|_| crashed())?
}

fn crashed() -> Error {
    Error::new(ErrorKind::Execution, "The master met an internal error; see its log")
}
