//! Between a command and the master on the same machine: greetings, one [`Command`], then answers
//! until [`Answer::Done`] or [`Answer::Failed`].

use brine_value::Str;
use serde::{Deserialize, Serialize};

use crate::{Call, Jid, JobRecord, JobReturn, MinionId, TargetSpec};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Command {
    /// Answered by `Published` or `NoMatch`; then, if it waits, by `Return` or `Missing` for each target.
    Publish {
        target: TargetSpec,
        call: Call,
        /// The name for the job's history. Authorisation goes by the socket's credentials.
        user: Str,
        /// How many seconds a target may stay disconnected mid-job. `None` waits for no return.
        patience: Option<u64>,
    },
    /// Done once the master has acted on the keys as they are.
    RefreshKeys {},
    /// Answered by a `Job` for each stored job, oldest first.
    ListJobs {},
    /// Answered by `Return` or `Missing` for each target.
    LookUpJob { jid: Jid },
    /// Answered by a `Presence` for each matching minion.
    Presence { target: TargetSpec },
}

impl Command {
    /// The first version of the protocol that has it.
    pub fn since(&self) -> u32 {
        let is_in_first = matches!(
            self,
            Self::Publish { .. }
                | Self::RefreshKeys {}
                | Self::ListJobs {}
                | Self::LookUpJob { .. }
                | Self::Presence { .. }
        );
        if is_in_first { 1 } else { 2 }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Answer {
    Published { jid: Jid },
    NoMatch {},
    Return { id: MinionId, result: JobReturn },
    Missing { id: MinionId, absence: Absence },
    Job { record: JobRecord },
    Presence { id: MinionId, connected: bool },
    Done {},
    Failed { message: String },
}

/// Why a target has no return.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Absence {
    /// The job never reached it.
    NotConnected,
    /// It may still return.
    NoResponse,
    /// It came back without the job, or its key was removed.
    Lost,
}
