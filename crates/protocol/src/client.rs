//! Between a command and a daemon on the same machine: greetings, one [`Command`], then answers
//! until [`Answer::Done`], [`Answer::Failed`] or [`Answer::Refused`].

use std::time::Duration;

use brine_value::{Data, Str};
use serde::{Deserialize, Serialize};

use crate::login::{Rebuff, Refusal, Secret, Session, Visitor};
use crate::survey::Survey;
use crate::{
    Activity, Batch, Call, Event, Handling, Jid, JobOrder, JobRecord, JobReturn, MinionId, TargetSpec,
};

/// While no event comes, `Listening` is repeated this often, so that a listener can look at its clock.
pub const LISTENING_INTERVAL: Duration = Duration::from_millis(200);

/// A minion takes only `Fire`, `Listen` and `AskDuty`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Command {
    /// Answered by `Published` or `NoMatch`; then, if it waits, by `Return` or `Missing` for each target, and
    /// by `Started` for each step of a batch.
    Submit {
        job: Submission,
    },
    /// A `Submit` with no queueing and no batch.
    Publish {
        target: TargetSpec,
        call: Call,
        user: Str,
        patience: Option<u64>,
    },
    /// Answered by a `Job`, then a `Target` for each of its targets. An unknown jid has no answers.
    DescribeJob {
        jid: Jid,
    },
    /// Answered by a `Job` for each that still awaits a target.
    ActiveJobs {},
    /// Takes a job back from the targets that have not been sent it. It kills nothing.
    StopJob {
        jid: Jid,
    },
    /// Answered by a `Cached` for each matching minion that has the part.
    ReadCache {
        target: TargetSpec,
        part: Cached,
    },
    ClearCache {
        target: TargetSpec,
        parts: Vec<Cached>,
    },
    /// Answered by `Published`. The runner then runs inside the master, and its return is stored.
    StartRunner {
        call: Call,
        user: Str,
    },
    /// For a runner that has run outside the master.
    KeepRun {
        order: JobOrder,
        result: JobReturn,
    },
    Fire {
        events: Vec<Event>,
    },
    /// Answered by `Listening`, then without end by an `Event` for each whose tag matches a glob. A master
    /// begins at `since`, in microseconds since 1970.
    Listen {
        patterns: Vec<Str>,
        since: Option<i64>,
    },
    /// As a `Listen` for every tag, with only the first `Listening`. It costs little, however many there are.
    FollowAll {},
    /// For a part of the daemon that works by itself, such as `reactor` or `schedule`. Answered by `Data`.
    AskDuty {
        name: Str,
        request: Data,
    },
    /// Done once the master has acted on the keys as they are.
    RefreshKeys {},
    /// Sent ahead of deleting keys: what is known of these minions is kept for the same keys' return.
    PreserveMinions {
        ids: Vec<MinionId>,
    },
    /// Answered by a `Job` for each stored job, oldest first.
    ListJobs {},
    /// Answered by `Return` or `Missing` for each target.
    LookUpJob {
        jid: Jid,
    },
    /// Empties the `pillar_cache` of each matching minion.
    ClearPillarCache {
        target: TargetSpec,
    },
    /// Answered by a `Return` for each matching minion that has a pillar there.
    ShowPillarCache {
        target: TargetSpec,
        pillarenv: Option<crate::Environment>,
    },
    /// Answered by a `Presence` for each matching minion.
    Presence {
        target: TargetSpec,
    },
    /// Each kind says what answers it.
    Survey {
        survey: Survey,
    },
    /// From the master's own `salt-syndic`.
    Syndic(crate::syndic::Errand),
    /// Carries out a command with the rights of a login, in place of those of the socket's user. What the login
    /// may not see is left out of the answers. Of events, it may fire only those under `salt/netapi/hook`.
    /// Its `Listen` ends with `Refused` soon after its token stops working.
    As {
        visitor: Visitor,
        command: Box<Command>,
    },
    /// Within an `As` with a password. Answered by a `Session` with a new token.
    LogIn {
        /// See the setting `token_expire_user_override`.
        seconds: Option<u64>,
    },
    /// Within an `As`. Answered by a `Session`.
    DescribeSession {},
    /// Within an `As` with a token, which then stops working.
    LogOut {},
    /// Runs a function inside the master. Answered by `Published`; then, if it is awaited, by one `Return`.
    Invoke {
        library: Library,
        call: Call,
        /// As in a [`Submission`].
        user: Str,
        is_awaited: bool,
    },
    /// Asks whether the user may make this call on these hosts of a roster, by their ids, and notes it in the audit
    /// log. It runs nothing. A raw shell command is asked for as `cmd.run`. Answered by a `Session`.
    ApproveSsh {
        hosts: Vec<Str>,
        call: Call,
    },
    /// Is refused if the command would be. It runs nothing.
    Rehearse {
        command: Box<Command>,
    },
    /// For the audit log.
    NoteRebuff {
        rebuff: Rebuff,
    },
    /// Answered by a `Session` for each token that has not expired.
    ListSessions {},
    /// Answered by the `Session` that it ended, if there was one.
    EndSession {
        token: Secret,
    },
    /// Ends a user's tokens, under one eauth or all. Answered by a `Session` for each.
    EndSessionsOf {
        user: Str,
        eauth: Option<Str>,
    },
}

/// Where a function that runs on the master is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Library {
    Runner,
    Wheel,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Submission {
    pub target: TargetSpec,
    pub call: Call,
    /// The name for the job's history. Authorisation goes by the socket's credentials.
    pub user: Str,
    /// How many seconds a target may stay disconnected mid-job. `None` waits for no return.
    pub patience: Option<u64>,
    /// How long to hold the job for targets that are offline.
    pub queue_seconds: Option<u64>,
    pub batch: Option<Batch>,
    #[serde(default)]
    pub handling: Handling,
}

impl Submission {
    /// For the targets that are connected, all at once.
    pub fn new(target: TargetSpec, call: Call, user: Str, patience: Option<u64>) -> Self {
        Self { target, call, user, patience, queue_seconds: None, batch: None, handling: Handling::default() }
    }
}

impl Command {
    /// The first version of the protocol that has it.
    pub fn since(&self) -> u32 {
        match self {
            Self::Publish { .. }
            | Self::RefreshKeys {}
            | Self::ListJobs {}
            | Self::LookUpJob { .. }
            | Self::Presence { .. } => 1,
            Self::Submit { job } if job.handling.is_plain() => 2,
            Self::DescribeJob { .. }
            | Self::ActiveJobs {}
            | Self::StopJob { .. }
            | Self::ReadCache { .. }
            | Self::ClearCache { .. }
            | Self::StartRunner { .. }
            | Self::PreserveMinions { .. }
            | Self::ClearPillarCache { .. }
            | Self::ShowPillarCache { .. } => 2,
            Self::As { .. }
            | Self::FollowAll {}
            | Self::Survey { .. }
            | Self::LogIn { .. }
            | Self::DescribeSession {}
            | Self::LogOut {}
            | Self::Invoke { .. }
            | Self::Rehearse { .. }
            | Self::NoteRebuff { .. }
            | Self::ListSessions {}
            | Self::EndSession { .. }
            | Self::EndSessionsOf { .. }
            | Self::ApproveSsh { .. }
            | Self::Syndic(_) => 4,
            _ => 3,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Answer {
    Published {
        jid: Jid,
        #[serde(default)]
        targets: usize,
    },
    Started {
        ids: Vec<MinionId>,
    },
    /// Only for a job whose `handling` asks for it.
    Activity {
        id: MinionId,
        activity: Activity,
    },
    NoMatch {},
    Return {
        id: MinionId,
        result: JobReturn,
    },
    /// `last_seen` is in seconds since 1970.
    Missing {
        id: MinionId,
        absence: Absence,
        #[serde(default)]
        last_seen: Option<i64>,
        /// The syndic that the minion is behind, if that is not connected.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        syndic: Option<MinionId>,
    },
    Job {
        record: Box<JobRecord>,
    },
    Target {
        id: MinionId,
        progress: Progress,
        result: Option<JobReturn>,
    },
    Presence {
        id: MinionId,
        connected: bool,
        /// It is connected, but not on the native link.
        #[serde(default)]
        is_foreign: bool,
        #[serde(default)]
        last_seen: Option<i64>,
    },
    Cached {
        id: MinionId,
        data: Data,
        /// A list of the secrets that it may show.
        #[serde(default, skip_serializing_if = "crate::job::is_nothing")]
        secrets: Data,
    },
    Listening {},
    Syndic(crate::syndic::Told),
    Event {
        event: Event,
    },
    Data {
        data: Data,
    },
    Session {
        session: Session,
    },
    Done {},
    Failed {
        message: String,
    },
    /// In place of `Failed`, for a command that was not allowed and so did nothing.
    Refused {
        refusal: Refusal,
        message: String,
    },
}

/// A part of what the master keeps of a minion.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Cached {
    Grains,
    Pillar,
    Mine,
    /// By its function.
    MineEntry(Str),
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
    /// It is offline, and the job is held for it.
    Queued,
    /// The job was stopped before it was sent.
    Skipped,
}

/// Where a target stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Progress {
    /// The minion has not said that it has the job.
    Queued,
    Delivered,
    Running,
    Returned,
    /// It may have run in whole, in part or not at all.
    Lost,
    /// It never ran, and never will.
    Undelivered,
}

impl Progress {
    /// As the runners and the console show it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Delivered => "delivered",
            Self::Running => "running",
            Self::Returned => "returned",
            Self::Lost => "lost",
            Self::Undelivered => "undelivered",
        }
    }
}
