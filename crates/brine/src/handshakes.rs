//! Has the many minions of one process take turns to sign in.

use std::collections::HashMap;
use std::sync::Arc;

use brine_minion::{Dialer, Dialing, IfPending};
use brine_value::Str;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

/// Few threads do every minion's RSA. With more under way, each would be too slow for the master's patience.
const AT_ONCE: usize = 32;

/// A queue for each master, so that one that is silent holds up no other.
#[derive(Default)]
pub struct Handshakes(Mutex<HashMap<Str, Arc<Semaphore>>>);

impl Handshakes {
    pub fn in_turn(&self, dialer: Arc<dyn Dialer>) -> Arc<dyn Dialer> {
        let mut queues = self.0.lock();
        let turns = queues.entry(dialer.master()).or_insert_with(|| Arc::new(Semaphore::new(AT_ONCE)));
        Arc::new(InTurn { turns: turns.clone(), dialer })
    }
}

struct InTurn {
    dialer: Arc<dyn Dialer>,
    turns: Arc<Semaphore>,
}

impl Dialer for InTurn {
    fn master(&self) -> Str {
        self.dialer.master()
    }

    /// A minion whose key is pending tries again later, and keeps nobody waiting.
    fn dial(&self, _: IfPending) -> Dialing<'_> {
        Box::pin(async {
            let _turn = self.turns.acquire().await;
            self.dialer.dial(IfPending::Fail).await
        })
    }
}
