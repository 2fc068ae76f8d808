//! Holding or ending a run between two states, at the word of `state.pause` and `state.soft_kill`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use brine_runtime::{Context, View};
use brine_value::{Dict, Result, bail};

use crate::store;

/// The entry that holds for every state.
pub const EVERY_STATE: &str = "__all__";

/// A run of quick states reads its orders no more often than this.
const REREAD_AFTER: Duration = Duration::from_millis(1);

/// How long a wait goes without looking at the world.
pub const NAP: Duration = Duration::from_millis(50);

pub fn directory(view: &View) -> PathBuf {
    view.config().path("cachedir").join("state_pause")
}

/// The file with one job's orders: for each state ID, a dict that may hold `duration` and `kill`.
pub fn path(view: &View, jid: &str) -> Result<PathBuf> {
    if jid.is_empty() || !jid.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-')
    {
        bail!(Invocation, "'{jid}' is not a job id");
    }
    Ok(directory(view).join(jid))
}

pub struct PauseWatch {
    context: Context,
    path: Option<PathBuf>,
    orders: Option<Dict>,
    read_at: Option<Instant>,
}

impl PauseWatch {
    pub fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            path: path(context, &context.job().jid).ok(),
            orders: None,
            read_at: None,
        }
    }

    /// Waits while the state with this ID is paused, and says whether the run may go on.
    pub fn allows(&mut self, id: &str) -> bool {
        let started = Instant::now();
        loop {
            if self.read_at.is_none_or(|read_at| read_at.elapsed() >= REREAD_AFTER) {
                self.read();
            }
            let order =
                self.orders.as_ref().and_then(|orders| orders.get(id).or_else(|| orders.get(EVERY_STATE)));
            let Some(order) = order else { return true };
            if order.get("kill").is_some() {
                return false;
            }
            let limit = order.get("duration").and_then(|seconds| seconds.as_float());
            // A cancelled job goes on to its next state, which fails and says why.
            if limit.is_some_and(|limit| started.elapsed().as_secs_f64() > limit)
                || self.context.job().cancel.sleep(NAP).is_err()
            {
                return true;
            }
        }
    }

    fn read(&mut self) {
        self.read_at = Some(Instant::now());
        self.orders = match self.path.as_deref().map(store::read) {
            Some(Ok(orders)) => orders,
            Some(Err(error)) => {
                log::error!("This run cannot be paused: {error}");
                self.path = None;
                None
            }
            None => None,
        };
    }
}

impl Drop for PauseWatch {
    fn drop(&mut self) {
        if let Some(path) = self.path.as_ref().filter(|_| self.orders.is_some())
            && let Err(error) = self.context.writer().remove(path)
        {
            log::warn!("{error}");
        }
    }
}
