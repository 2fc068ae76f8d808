//! Events as the store keeps them.

use std::collections::BTreeMap;
use std::sync::Arc;

use brine_protocol::event::Lineage;
use brine_protocol::{Event, JobRecord, JobReturn, MinionId};
use serde::{Deserialize, Serialize};

/// A place in the order of events. The default is before the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cursor(pub i64);

/// How far each of several readers has come, by its name.
pub type Bookmarks = BTreeMap<String, Cursor>;

pub type TagFilter = Arc<dyn Fn(&str) -> bool + Send + Sync>;

pub struct EventPage {
    pub events: Vec<StoredEvent>,
    /// The last event that was looked at, wanted or not.
    pub end: Cursor,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredEvent {
    pub cursor: Cursor,
    /// In microseconds since 1970.
    pub stamp: i64,
    pub happening: Happening,
}

/// All but the last are written together with the change that they tell of.
#[derive(Clone, Debug, PartialEq)]
pub enum Happening {
    JobCreated { job: Arc<JobRecord>, targets: Vec<MinionId> },
    Returned { job: Arc<JobRecord>, id: MinionId, result: JobReturn },
    Lost { job: Arc<JobRecord>, id: MinionId },
    Fired(Fired),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fired {
    pub event: Event,
    pub lineage: Option<Lineage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobNews {
    New,
    Return,
    Lost,
}

impl JobNews {
    /// As a store writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::New => "job",
            Self::Return => "return",
            Self::Lost => "lost",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        [Self::New, Self::Return, Self::Lost].into_iter().find(|news| news.name() == name)
    }

    pub fn tag(self, jid: &str, minion: &str) -> String {
        match self {
            Self::New => format!("salt/job/{jid}/new"),
            Self::Return => format!("salt/job/{jid}/ret/{minion}"),
            Self::Lost => format!("salt/job/{jid}/lost/{minion}"),
        }
    }
}
