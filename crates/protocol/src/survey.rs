//! Questions about a whole fleet or a long history, whose answers stay small.

use brine_value::Str;
use serde::{Deserialize, Serialize};

use crate::{Jid, MinionId, TargetSpec};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Survey {
    /// Answered by a `Cached` for each matching minion, with a list of these grains. A colon leads into a grain.
    Grains { target: TargetSpec, names: Vec<Str> },
    /// Answered by a `Cached` with the summary of each matching minion's last highstate, or last dry run of one.
    Highstates { target: TargetSpec, is_dry: bool },
    /// Answered by a `Job` for each of the jobs before this one, newest first. If it stops short of the oldest, a
    /// last `Data` says before what to go on.
    Jobs { before: Option<Jid> },
    /// Answered by a `Data` with the numbers of a job's targets, for a user who sees them all.
    Tally { jid: Jid },
    /// Answered by one `Target`, if the job has it.
    Target { jid: Jid, id: MinionId },
    /// Answered by a `Data` for each key, with its id, status and fingerprint.
    Keys { only_pending: bool },
}
