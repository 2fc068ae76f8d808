//! Between a minion and its master: greetings, a [`Hello`], its [`Admission`], then messages both ways.

use serde::{Deserialize, Serialize};

use crate::{JobOrder, MinionId, Reply, Request, TargetSpec};

/// The id that the minion claims for the key that it has proved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hello {
    pub id: MinionId,
    /// The grains that the minion's `autosign_grains` names, each as text.
    #[serde(default)]
    pub autosign_grains: Vec<(String, String)>,
}

impl Hello {
    pub fn new(id: MinionId) -> Self {
        Self { id, autosign_grains: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Admission {
    Accepted,
    /// The minion may stay connected. It hears this again as a heartbeat, until the operator decides.
    Pending,
    Rejected,
    /// The id belongs to another key.
    Denied,
    /// The master takes no more keys.
    Full,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "nearly every message is a request")]
pub enum FromMinion {
    /// Requests may be answered in any order. The reply repeats the number.
    Request {
        number: u64,
        request: Request,
    },
    Heartbeat {},
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ToMinion {
    Reply {
        number: u64,
        reply: Reply,
    },
    Job(JobOrder),
    /// A job for whichever minions match. Only a translated link has it.
    #[serde(skip)]
    Offer {
        target: TargetSpec,
        order: JobOrder,
    },
    Heartbeat {},
}
