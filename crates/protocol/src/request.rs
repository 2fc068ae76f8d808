//! What a minion can ask of its master. No request names a minion: the connection says who is asking.

use brine_value::{Data, Error, ErrorKind, Result, Str};
use serde::{Deserialize, Serialize};

use crate::files::{Delivery, FileQuestion, Upload};
use crate::publication::Publication;
use crate::{
    Activity, Bytes, Call, ContentHash, Environment, Event, Handling, Jid, JobOrder, JobReturn, MinionId,
    ServedPath, TargetSpec,
};

/// The most bytes of a file in one reply.
pub const CHUNK_SIZE: usize = 1 << 20;

/// Each can be repeated safely, so a minion asks again when a connection breaks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    /// Asks for jobs on this connection. It says which earlier jobs the minion will still return.
    Ready {
        grains: Data,
        running: Vec<Jid>,
        /// Those that it started and will not return.
        #[serde(default)]
        lost: Vec<Jid>,
        /// While this number stays the same, the minion remembers every job that it has started.
        #[serde(default)]
        spool: Option<i64>,
        /// From a minion that keeps one connection at a time, and so has dropped every other: its clock, in
        /// microseconds. By it, masters that share a store tell the newest connection.
        #[serde(default)]
        sole_since: Option<i64>,
    },
    /// The master's settings that govern state runs.
    Settings {},
    Pillar(PillarQuery),
    Environments {},
    Listing {
        saltenv: Environment,
        prefix: ServedPath,
    },
    File {
        saltenv: Environment,
        path: ServedPath,
    },
    Chunk {
        saltenv: Environment,
        path: ServedPath,
        offset: u64,
    },
    /// A job passes the edition of its first reply with each later question, and so sees one state of a git remote.
    Files {
        edition: Option<u64>,
        question: FileQuestion,
    },
    Upload(Upload),
    ChangeMine {
        set: Data,
        remove: Vec<Str>,
        clear: bool,
    },
    ReadMine {
        target: TargetSpec,
        functions: Vec<Str>,
    },
    /// Deletes the minion's own key.
    RevokeKey {},
    Publish(Publication),
    Running {
        jid: Jid,
        /// The job is waiting for others to finish.
        #[serde(default)]
        is_waiting: bool,
    },
    /// Only for a job that asks for it. It is refused once nobody is watching.
    Progress {
        jid: Jid,
        activity: Activity,
    },
    /// A job that the minion ran for itself, for the history.
    Report {
        call: Call,
        user: Str,
        result: JobReturn,
        /// With an id that bears the minion's [mark](Jid::marked), a repeated report is stored once.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        jid: Option<Jid>,
        #[serde(default, skip_serializing_if = "Handling::is_plain")]
        handling: Handling,
    },
    /// It is answered once they are stored. The master sets `id` in each one's data.
    Events {
        events: Vec<Event>,
    },
    /// It is answered only once the return is safely stored.
    Return {
        jid: Jid,
        result: JobReturn,
    },
    /// What the minion asks for each return. Any but a translated link carries a plain `Return` in its place.
    ReturnWithOrder {
        #[serde(skip_serializing)]
        order: JobOrder,
        result: JobReturn,
    },
    /// The states that the master assigns besides those in the top files.
    Tops {},
    /// The one request that names minions, each of which must be the syndic's own.
    Syndic(crate::syndic::Ask),
}

impl Request {
    /// The first version of the link that has it.
    pub fn since(&self) -> u32 {
        match self {
            Self::Ready { .. }
            | Self::Settings {}
            | Self::Pillar(_)
            | Self::Environments {}
            | Self::Listing { .. }
            | Self::File { .. }
            | Self::Chunk { .. }
            | Self::ChangeMine { .. }
            | Self::ReadMine { .. }
            | Self::Running { .. }
            | Self::Return { .. } => 1,
            Self::Files { .. }
            | Self::Upload(_)
            | Self::RevokeKey {}
            | Self::Publish(_)
            | Self::Report { .. } => 2,
            Self::ReturnWithOrder { .. } | Self::Tops {} => crate::TRANSLATED,
            Self::Progress { .. } => 4,
            Self::Syndic(_) => crate::syndic::SINCE,
            _ => 3,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PillarQuery {
    pub grains: Data,
    pub saltenv: Option<Environment>,
    pub pillarenv: Option<Environment>,
    pub overrides: Option<Data>,
    /// Whether the answer becomes the minion's own copy.
    pub keep: bool,
    /// Whether even such a copy may come from the master's `pillar_cache`, which it otherwise clears.
    #[serde(default)]
    pub spares_cache: bool,
    /// The job that asks, by which a reaction loop is traced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Jid>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reply {
    Done {},
    Settings {
        settings: Data,
    },
    Pillar {
        pillar: Data,
        /// A list of the secrets in it. An older master sends none, and an older minion does not look.
        #[serde(default)]
        secrets: Data,
    },
    /// Lists of SLS names, by environment.
    Tops {
        matches: Data,
    },
    Environments {
        names: Vec<String>,
    },
    Listing {
        files: Vec<String>,
        directories: Vec<String>,
        empty_directories: Vec<String>,
        symlinks: Vec<(String, String)>,
    },
    File {
        info: Option<FileInfo>,
    },
    /// No bytes means the end of the file.
    Chunk {
        bytes: Bytes,
    },
    Files {
        edition: Option<u64>,
        reply: Box<Reply>,
    },
    /// For the first file and a leading part of the others. The roots are the master's `file_roots`.
    Bundle {
        files: Vec<Delivery>,
        roots: Vec<String>,
    },
    /// By function, then by minion.
    Mine {
        entries: Data,
        /// A list of the secrets among them.
        #[serde(default, skip_serializing_if = "crate::job::is_nothing")]
        secrets: Data,
    },
    Ticket {
        ticket: u64,
    },
    /// Of a publication. Once it is complete, no more will come.
    Returns {
        returns: Vec<(MinionId, JobReturn)>,
        is_complete: bool,
    },
    Syndic(crate::syndic::Told),
    /// The master's rules do not allow the publication.
    NotPermitted {
        message: String,
    },
    /// The master will never grant the request.
    Refused {
        message: String,
    },
    /// The master could not do it this time.
    Failed {
        message: String,
    },
}

impl Reply {
    pub fn failed(error: &Error) -> Self {
        Self::Failed { message: error.to_string() }
    }

    /// The error for a reply that is not the one that was asked for.
    pub fn unexpected<T>(self) -> Result<T> {
        let message = match self {
            Self::Refused { message } | Self::Failed { message } => message,
            _ => "The master's reply does not fit the request".into(),
        };
        Err(Error::new(ErrorKind::Execution, message))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileInfo {
    pub hash: ContentHash,
    pub size: u64,
    /// The permission bits.
    pub mode: u32,
}

impl FileInfo {
    /// From a master that does not say. The first short chunk is then the last.
    pub const UNKNOWN_SIZE: u64 = u64::MAX;
}
