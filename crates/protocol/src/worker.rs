//! Between a minion and its worker, over the worker's standard input and output: greetings, one
//! [`Assignment`], then the worker's requests to the master, until it returns. Over SSH, `salt-ssh` is both
//! minion and master to the worker, and opens with a [`Visit`].

use std::path::PathBuf;

use brine_value::{Data, Str};
use serde::{Deserialize, Serialize};

use crate::{Activity, JobOrder, JobReturn, MinionId, Reply, Request};

/// A job, with all that the minion knows as it starts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub order: JobOrder,
    pub id: MinionId,
    /// The master that sent the job, to which the worker turns if the minion stops.
    pub master: Str,
    /// The spool in which the job is entered, if it is.
    pub spool: Option<PathBuf>,
    pub settings: Data,
    pub config_dir: Option<PathBuf>,
    pub grains: Data,
    /// The minion's copy, if it has one.
    pub pillar: Option<Data>,
    /// All that the minion has met.
    pub secrets: Data,
    /// The least severe level worth sending, as in [`FromWorker::Log`].
    pub log_level: String,
}

/// A job for a machine that runs no minion.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Visit {
    pub order: JobOrder,
    pub id: MinionId,
    pub settings: Data,
    /// The environments that hold custom modules, which are synced before the job.
    pub python_environments: Vec<Str>,
    pub log_level: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ToWorker {
    Reply {
        number: u64,
        reply: Reply,
    },
    Cancel {},
    /// A pillar that is being rendered reads this grain, or all of them.
    GrainsWanted {
        name: Option<Str>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "most messages are requests")]
pub enum FromWorker {
    /// Requests may be answered in any order. The reply repeats the number.
    Request {
        number: u64,
        request: Request,
    },
    /// The level is `ERROR`, `WARN`, `INFO`, `DEBUG` or `TRACE`.
    Log {
        level: String,
        target: String,
        message: String,
    },
    /// Only over SSH, and only for a job that asks for it.
    Activity {
        activity: Activity,
    },
    /// The job has changed the grains, so the minion should work its own out afresh.
    GrainsChanged {},
    /// Answers [`ToWorker::GrainsWanted`], with a map that lacks a grain if the machine does.
    Grains {
        grains: Data,
    },
    Return {
        result: JobReturn,
    },
}
