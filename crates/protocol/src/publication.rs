//! A minion's own job or runner call, under the master's `peer` and `peer_run` rules.
//!
//! Asking only yields a ticket, and the work starts at the ticket's first `Collect`. So any of these can be
//! repeated on a new connection, and nothing runs twice.

use serde::{Deserialize, Serialize};

use crate::{Call, TargetSpec};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Publication {
    /// Answered by a ticket that lasts for `seconds`, or refused.
    Job {
        target: TargetSpec,
        call: Call,
        seconds: u64,
    },
    Runner {
        call: Call,
        seconds: u64,
    },
    /// Answered at once, by the returns that follow the `received` ones.
    Collect {
        ticket: u64,
        received: usize,
    },
    /// The minion wants no more returns.
    Close {
        ticket: u64,
    },
}
