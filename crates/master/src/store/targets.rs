//! Where each target of a job stands, and what a minion's word on reconnecting makes of that.

use std::collections::HashSet;

use brine_protocol::{Jid, JobReturn, MinionId};

/// The first five are open: the job's history is kept while any target is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetStatus {
    /// Its batch has not come to it yet.
    Held,
    /// It will be sent when the minion connects, unless it expires first.
    Queued,
    /// It went into a connection, and the minion has not spoken of it.
    Sent,
    /// The minion has it.
    Delivered,
    Running,
    Returned,
    /// It may have run in whole, in part or not at all.
    Lost,
    /// It never ran, and never will.
    Undelivered,
}

impl TargetStatus {
    /// As a store writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Queued => "queued",
            Self::Sent => "sent",
            Self::Delivered => "delivered",
            Self::Running => "running",
            Self::Returned => "returned",
            Self::Lost => "lost",
            Self::Undelivered => "undelivered",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        use TargetStatus::{Delivered, Held, Lost, Queued, Returned, Running, Sent, Undelivered};
        let all = [Held, Queued, Sent, Delivered, Running, Returned, Lost, Undelivered];
        all.into_iter().find(|status| status.name() == name)
    }
}

/// The way that a job went to a minion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Via {
    pub connection: i64,
    /// See [`Inventory::spool`].
    pub spool: Option<i64>,
}

/// How a target starts out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    pub status: TargetStatus,
    /// Until when the job may be sent or sent again, in seconds since 1970.
    pub expires: i64,
    /// Only a target that has been sent its job may return.
    pub via: Option<Via>,
}

impl Placement {
    pub const HELD: Self = Self { status: TargetStatus::Held, expires: 0, via: None };
    pub const UNDELIVERED: Self = Self { status: TargetStatus::Undelivered, expires: 0, via: None };

    pub fn queued(expires: i64) -> Self {
        Self { status: TargetStatus::Queued, expires, via: None }
    }

    pub fn sent(via: Via, expires: i64) -> Self {
        Self { status: TargetStatus::Sent, expires, via: Some(via) }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct TargetRecord {
    pub id: MinionId,
    pub status: TargetStatus,
    pub result: Option<JobReturn>,
}

/// One minion's part in a job that is not over.
pub struct OpenTarget {
    pub jid: Jid,
    pub status: TargetStatus,
    pub expires: i64,
    /// The spool that it was last sent to.
    pub spool: Option<i64>,
}

/// What a minion says of its jobs as it connects.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// The jobs that it will return.
    pub kept: HashSet<Jid>,
    /// The jobs that it started and will not return.
    pub lost: HashSet<Jid>,
    /// While this number stays the same, the minion remembers every job that it has started.
    pub spool: Option<i64>,
    /// From a minion that has dropped every other connection: when it did, by its own clock.
    pub sole_since: Option<i64>,
    pub now: i64,
    /// The minion's key is gone, so nothing more may be sent to its id.
    pub is_final: bool,
    /// It speaks of the lost and the unstarted jobs alone.
    pub is_partial: bool,
    /// Jobs that it says it has not started.
    pub unstarted: HashSet<Jid>,
}

impl Inventory {
    /// A job is sent again only if it certainly has not started.
    pub fn judge(&self, target: &OpenTarget) -> TargetStatus {
        use TargetStatus::{Delivered, Held, Lost, Queued, Running, Sent, Undelivered};
        let never_started =
            self.spool.is_some() && self.spool == target.spool && !self.lost.contains(&target.jid);
        let is_named = self.lost.contains(&target.jid) || self.unstarted.contains(&target.jid);
        match target.status {
            status if self.is_partial && !is_named => status,
            Held | Queued if self.is_final => Undelivered,
            Queued | Sent if self.kept.contains(&target.jid) => Delivered,
            status if self.kept.contains(&target.jid) => status,
            Sent | Delivered if never_started && target.expires > self.now => Queued,
            Sent | Delivered if never_started => Undelivered,
            Sent | Delivered | Running => Lost,
            status => status,
        }
    }
}
