//! Between a syndic and its two masters. It asks the higher one on the link, and the lower one on its socket.

use brine_value::{Data, Str};
use serde::{Deserialize, Serialize};

use crate::{Event, Jid, JobOrder, JobReturn, MinionId};

/// The first version of the link that carries a syndic.
pub const SINCE: u32 = 4;
/// The most entries in one [`Report`].
pub const MAX_REPORTED: usize = 1024;
/// The most that one minion's grains and pillar may take together.
pub const MAX_FACT_BYTES: usize = 16 << 20;

/// What a syndic asks of the higher master. After any failure it begins again, on a new connection.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Ask {
    /// Answered by `Identity`.
    Identify {},
    /// Ends the syndic's earlier session. `spool` is the lower master's identity. Answered by `Awaited`.
    /// `started` is in microseconds by the syndic's clock, and tells a cluster which session is the newest.
    Begin { started: i64, spool: i64 },
    /// Answered by `Work`, once there is some.
    Collect {},
    /// Answered by `Taken`, once it is stored.
    Report(Report),
}

/// What a syndic asks of the lower master.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Errand {
    /// Answered by `Identity`.
    Identify {},
    /// Answered without end by `Report` and `Mark`, with `Listening` first and between them.
    Open(Opening),
    Work {
        channel: Str,
        session: i64,
        work: Work,
    },
    /// All that came before this mark is stored above.
    Acknowledge {
        channel: Str,
        mark: Mark,
    },
}

/// What either master tells a syndic.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Told {
    /// It names the master's store, so the members of a cluster give the same.
    Identity {
        number: i64,
    },
    Awaited {
        jobs: Vec<Awaited>,
    },
    Work(Work),
    /// With the reason for each entry that was not.
    Taken {
        refusals: Vec<String>,
    },
    Report(Report),
    Mark(Mark),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Opening {
    pub syndic: MinionId,
    /// It stands for one syndic and one higher master, and has one session at a time.
    pub channel: Str,
    pub session: i64,
    /// As given in `Begin`.
    pub spool: i64,
    pub awaited: Vec<Awaited>,
    pub forwards_all_events: bool,
}

/// A job that was sent down for these minions, and whose end the higher master has not heard of.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Awaited {
    pub jid: Jid,
    /// In seconds, so that the two masters' clocks need not agree.
    pub age: i64,
    pub ids: Vec<MinionId>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Work {
    pub waves: Vec<Wave>,
    /// Minions to announce again, since their ids have become free.
    pub recalled: Vec<MinionId>,
}

/// A job for some of its targets. One that is batched or queued comes in several.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wave {
    pub order: JobOrder,
    pub ids: Vec<MinionId>,
}

/// How far the lower master has reported.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Mark {
    /// No job from before this time, in seconds since 1970, is still to be reported on.
    pub since: i64,
    /// The cursor of the last event.
    pub event: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Report {
    Minions(Vec<Announcement>),
    /// The session has announced every minion that there is.
    Complete {},
    /// Their keys were deleted.
    Gone(Vec<MinionId>),
    Standings(Vec<Standing>),
    Events(Vec<Forwarded>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Announcement {
    pub id: MinionId,
    pub presence: Presence,
    pub facts: Facts,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Presence {
    Connected {
        is_native: bool,
    },
    Away {
        /// In seconds since 1970.
        last_seen: Option<i64>,
        /// A syndic further down, whose absence is the cause.
        syndic: Option<MinionId>,
    },
}

/// What targets are matched against.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Facts {
    Given { grains: Data, pillar: Data },
    Unchanged {},
    TooLarge {},
}

/// Where one target of a job stands below.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Standing {
    pub jid: Jid,
    pub id: MinionId,
    pub stage: Stage,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Stage {
    Delivered {},
    Running {},
    Returned(JobReturn),
    Lost {},
    /// By the lower master's store it has not run, and will not unless it is sent again.
    Unstarted {},
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forwarded {
    /// `None` for an event of the lower master's own.
    pub minion: Option<MinionId>,
    pub event: Event,
}

impl Report {
    pub fn entries(&self) -> usize {
        match self {
            Self::Minions(entries) => entries.len(),
            Self::Complete {} => 0,
            Self::Gone(entries) => entries.len(),
            Self::Standings(entries) => entries.len(),
            Self::Events(entries) => entries.len(),
        }
    }
}
