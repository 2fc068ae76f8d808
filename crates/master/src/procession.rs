//! Keeps jobs that are submitted side by side in order, while they still share the store's commits.

use std::future::poll_fn;
use std::task::Poll;

use brine_value::Result;
use tokio::sync::oneshot;

use crate::Eventually;

/// Jobs are stored, and then sent, in the order in which they joined.
#[derive(Default)]
pub struct Procession {
    last_to_store: Option<Ahead>,
    last_to_send: Option<Ahead>,
}

/// Dropping it lets the next go on. The default waits for nobody.
#[derive(Default)]
pub struct Place {
    to_store: Turn,
    to_send: Turn,
}

/// One that leaves before its turn says whom it was waiting for.
struct Ahead(oneshot::Receiver<Option<Ahead>>);

#[derive(Default)]
struct Turn {
    ahead: Option<Ahead>,
    behind: Option<oneshot::Sender<Option<Ahead>>>,
}

impl Procession {
    pub fn join(&mut self) -> Place {
        Place { to_store: Turn::after(&mut self.last_to_store), to_send: Turn::after(&mut self.last_to_send) }
    }
}

impl Place {
    /// Waits until those ahead have gone to the store.
    pub async fn reach_store(&mut self) {
        self.to_store.wait().await;
    }

    /// Makes the write in turn, and ends once it is this job's turn to be sent.
    pub(crate) async fn store<T>(&mut self, mut write: Eventually<'_, T>) -> Result<T> {
        self.reach_store().await;
        // The first poll puts it in the store's queue. The next job need not wait for the disk.
        let first = poll_fn(|waker| Poll::Ready(write.as_mut().poll(waker))).await;
        self.to_store = Turn::default();
        let outcome = if let Poll::Ready(outcome) = first { outcome } else { write.await };
        self.to_send.wait().await;
        outcome
    }
}

impl Turn {
    fn after(last: &mut Option<Ahead>) -> Self {
        let (behind, next) = oneshot::channel();
        Self { ahead: last.replace(Ahead(next)), behind: Some(behind) }
    }

    async fn wait(&mut self) {
        while let Some(Ahead(ahead)) = &mut self.ahead {
            self.ahead = ahead.await.ok().flatten();
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if let Some(behind) = self.behind.take() {
            drop(behind.send(self.ahead.take()));
        }
    }
}
