//! The harmless jobs by which the master learns what Salt's protocol does not tell it. None is stored.

use std::sync::Arc;

use brine_master::Parcel;
use brine_protocol::{Call, Jid, JobOrder};
use brine_value::{Data, Result};

const MARK: &str = "brine";

/// Each is written into its job's jid, which the return repeats.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Probe<'a> {
    /// Goes down one connection, and whoever returns it owns that connection. It also lists the running jobs.
    Who { secret: &'a str, attempt: i64 },
    /// Makes a minion report its grains and its `pillarenv`, by asking for its pillar.
    Grains { time: i64 },
    /// Makes it fill its mine.
    Mine { time: i64 },
    /// Asks whether a job is running.
    Find { jid: &'a str, time: i64 },
}

impl<'a> Probe<'a> {
    pub fn parse(jid: &'a str) -> Option<Self> {
        let mut parts = jid.strip_prefix(MARK)?.strip_prefix('-')?.splitn(3, '-');
        let (kind, number, subject) = (parts.next()?, parts.next()?.parse().ok()?, parts.next()?);
        match kind {
            "who" => Some(Self::Who { secret: subject, attempt: number }),
            "grains" => Some(Self::Grains { time: number }),
            "mine" => Some(Self::Mine { time: number }),
            "find" => Some(Self::Find { jid: subject, time: number }),
            _ => None,
        }
    }

    /// The number keeps the jids apart, since a minion ignores one that it has seen.
    pub fn parcel(&self) -> Result<Arc<Parcel>> {
        let (kind, number, subject, function) = match *self {
            Self::Who { secret, attempt } => ("who", attempt, secret, "saltutil.running"),
            Self::Grains { time } => ("grains", time, "", "pillar.ls"),
            Self::Mine { time } => ("mine", time, "", "mine.update"),
            Self::Find { jid, time } => ("find", time, jid, "saltutil.find_job"),
        };
        let positional = matches!(self, Self::Find { .. }).then(|| Data::from(subject)).into_iter().collect();
        let call = Call { function: function.into(), positional, named: Vec::new() };
        Ok(Parcel::new(JobOrder::new(
            Jid::new(&format!("{MARK}-{kind}-{number}-{subject}"))?,
            call,
            MARK.into(),
        )))
    }
}
