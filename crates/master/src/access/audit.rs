//! The audit log: a line of JSON for each thing that someone ran, and for each refusal.

use std::fs::{DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use brine_config::Config;
use brine_protocol::client::Command;
use brine_protocol::login::{Credentials, Rebuff, Refusal, Visitor};
use brine_protocol::{Call, JobOrigin, JobRecord, TargetSpec};
use brine_value::{Data, Error, ErrorKind, Result, json};
use parking_lot::Mutex;

use super::user::Origin;
use super::{Errand, Operator, Standing, has_users};
use crate::Master;
use crate::pool::off_thread;
use crate::runners::family;

const VERSION: i64 = 1;
const USUAL_FILE: &str = "/var/log/salt/audit";
/// Strangers can cause refusals, and must not fill the disk with them.
const REFUSALS_A_MINUTE: u32 = 1000;
const MAX_CHARACTERS: usize = 1000;
const MAX_ITEMS: usize = 20;
const HIDDEN: &str = "(hidden)";
const ARGUMENTS: [&str; 2] = ["arg", "kwarg"];
/// A keyword or a function with one of these in its name may be given a secret.
const SECRET_WORDS: [&str; 13] = [
    "auth", "content", "cred", "crypt", "data", "key", "pass", "pillar", "pw", "secret", "stdin", "token",
    "val",
];

pub(super) struct Log {
    file: Option<PathBuf>,
    refusals: Mutex<Refusals>,
}

struct Refusals {
    minute: Instant,
    written: u32,
    left_out: i64,
}

/// A line's fields.
pub(super) struct Entry(Vec<(&'static str, Data)>);

impl Log {
    pub fn new(config: &Config) -> Self {
        let file = match config.given("audit_log_file") {
            Some(_) => config.text("audit_log_file"),
            None => has_users(config).then(|| USUAL_FILE.into()),
        };
        let refusals = Refusals { minute: Instant::now(), written: 0, left_out: 0 };
        Self { file: file.map(|file| config.under_root(&file).into()), refusals: refusals.into() }
    }

    /// The master's own work is not noted: the history has it.
    pub async fn note(&self, operator: &Operator, describe: impl FnOnce(Entry) -> Entry) {
        if self.file.is_some() && !matches!(operator.standing, Standing::Master) {
            self.write(describe(Entry::of(operator).with("outcome", "allowed"))).await;
        }
    }

    async fn write(&self, entry: Entry) {
        let Some(file) = self.file.clone() else { return };
        let head = [("version", VERSION.into()), ("time", jiff::Timestamp::now().to_string().into())];
        let line = Data::map(head.into_iter().chain(entry.0));
        let written =
            off_thread(move || append(&file, &(json::dump(&line.thaw(), &json::Style::default())? + "\n")))
                .await;
        written.unwrap_or_else(|error| log::error!("A line is missing from the audit log: {error}"));
    }
}

/// The file is opened for each line, so that rotation needs no signal.
fn append(path: &Path, line: &str) -> Result<()> {
    let open = || File::options().append(true).create(true).mode(0o600).open(path);
    let make = |folder| DirBuilder::new().recursive(true).mode(0o755).create(folder);
    let file = open().or_else(|_| path.parent().map_or(Ok(()), make).and_then(|()| open()));
    file.and_then(|mut file| file.write_all(line.as_bytes()))
        .map_err(|cause| Error::io(format_args!("write {}", path.display()), cause))
}

impl Refusals {
    /// `None` if this one is to be left out, else how many were before it.
    fn admit(&mut self) -> Option<i64> {
        if self.minute.elapsed() > Duration::from_secs(60) {
            (self.minute, self.written) = (Instant::now(), 0);
        }
        if self.written == REFUSALS_A_MINUTE {
            self.left_out += 1;
            return None;
        }
        self.written += 1;
        Some(std::mem::take(&mut self.left_out))
    }
}

impl Master {
    pub(super) async fn audit_refusal(&self, mut entry: Entry, refusal: Refusal, error: &Error) {
        let Some(left_out) = self.gate.audit.refusals.lock().admit() else { return };
        let reason = error.hint().unwrap_or(error.message());
        log::warn!("A command was refused: {reason}");
        let outcome = match refusal {
            Refusal::Unauthenticated => "unauthenticated",
            Refusal::Forbidden => "forbidden",
            Refusal::Throttled { .. } => "throttled",
        };
        // A stranger must not be able to start a search of every minion's secrets.
        entry.0.retain(|(name, _)| refusal == Refusal::Forbidden || !ARGUMENTS.contains(name));
        let entry = self.without_secrets(entry).with("outcome", outcome).with("reason", reason);
        self.gate.audit.write(entry.with_some("refusals_left_out", (left_out > 0).then_some(left_out))).await;
    }

    /// For a call that is not stored. One that is has its masks already.
    pub(super) fn without_secrets(&self, mut entry: Entry) -> Entry {
        for (_, value) in entry.0.iter_mut().filter(|(name, it)| ARGUMENTS.contains(name) && it.is_true()) {
            *value = self.finder_for_own(value, &Data::None).data(value);
        }
        entry
    }

    pub(crate) async fn audit_rebuff(&self, operator: &Operator, rebuff: Rebuff) {
        let Rebuff { refusal, reason, user, address } = rebuff;
        let entry = Entry(Vec::new())
            .with_some("user", user)
            .coming_from(Origin { address, ..Origin::of(operator, None) });
        let error = Error::new(ErrorKind::Execution, reason);
        self.audit_refusal(entry.with("action", "request"), refusal, &error).await;
    }

    /// For a job that is stored and has not started, or a runner that `salt-run` has run by itself.
    pub(crate) async fn audit_job(&self, operator: &Operator, job: &JobRecord) {
        let describe = |entry: Entry| {
            let entry = entry.with("user", job.order.user.clone()).with("jid", job.order.jid.to_str());
            match job.origin {
                JobOrigin::Runner => entry.with("action", "run"),
                _ => entry.with("action", "job").aimed_at(&job.target),
            }
            .calling(&job.order.call)
        };
        self.gate.audit.note(operator, describe).await;
    }
}

/// Reading is not noted, and a job is noted once it has its jid.
pub(super) fn is_noted_when_judged(command: &Command) -> bool {
    use Command::{ApproveSsh, ClearCache, ClearPillarCache, Fire, LogIn, LogOut, StopJob};
    match command {
        Fire { events } => events.iter().any(|event| !event.tag.starts_with("salt/run/")),
        other => matches!(
            other,
            ApproveSsh { .. }
                | ClearCache { .. }
                | ClearPillarCache { .. }
                | LogIn { .. }
                | LogOut {}
                | StopJob { .. }
        ),
    }
}

impl Entry {
    pub fn of(operator: &Operator) -> Self {
        let entry = Self(Vec::new());
        match (&operator.standing, &operator.errand) {
            (Standing::User(user) | Standing::ReadingFor(user), _) | (_, Some(Errand { user, .. })) => entry
                .with("user", user.session.user.clone())
                .with("eauth", user.session.eauth.clone())
                .coming_from(user.origin),
            (Standing::Master | Standing::Account(_), None) => entry.coming_from(Origin::of(operator, None)),
        }
    }

    /// With what a visitor gave, who may not have been let in.
    pub fn claiming(self, caller: &Operator, visitor: Option<&Visitor>) -> Self {
        let entry = self.coming_from(Origin::of(caller, visitor));
        match visitor.map(|it| &it.credentials) {
            Some(Credentials::Password { eauth, username, .. }) => {
                entry.with("user", username.clone()).with("eauth", eauth.clone())
            }
            _ => entry,
        }
    }

    pub fn asking(self, command: &Command) -> Self {
        let named = |kind: &str, call: &Call| Call {
            function: format!("{kind}.{}", call.function).into(),
            ..call.clone()
        };
        let action = |name: &str| self.with("action", name);
        match command {
            Command::Submit { job } => {
                action("job").with("user", job.user.clone()).aimed_at(&job.target).calling(&job.call)
            }
            Command::StartRunner { call, .. } => action("run").calling(&named("runner", call)),
            Command::Invoke { library, call, .. } => {
                action("run").calling(&named(family(*library).name(), call))
            }
            Command::ApproveSsh { hosts, call } => {
                action("ssh").with("tgt", Data::list(hosts.iter().cloned())).calling(call)
            }
            Command::Fire { events } => {
                let keys = events.iter().filter(|it| &*it.tag == "salt/key").map(|it| it.data.clone());
                let keys = Some(Data::list(keys)).filter(Data::is_true);
                action("fire")
                    .with("tags", Data::list(events.iter().map(|it| it.tag.clone())))
                    .with_some("keys", keys)
            }
            Command::StopJob { jid } => action("stop").with("jid", jid.to_str()),
            Command::ClearCache { target, .. } | Command::ClearPillarCache { target } => {
                action("clear_cache").aimed_at(target)
            }
            Command::LogIn { .. } => action("login"),
            Command::LogOut {} => action("logout"),
            _ => action("other"),
        }
    }

    fn coming_from(self, Origin { uid, address }: Origin) -> Self {
        self.with_some("uid", uid.map(i64::from)).with_some("address", address.map(|it| it.to_string()))
    }

    fn aimed_at(self, target: &TargetSpec) -> Self {
        self.with("tgt", target.expression.clone()).with("tgt_type", target.kind.clone())
    }

    /// Nothing says what a later argument is, nor what a list or a dict holds, so those are hidden too.
    fn calling(self, call: &Call) -> Self {
        let shown = |name: &str, value: &Data| match value {
            Data::List(_) | Data::Map(_) | Data::Bytes(_) => HIDDEN.into(),
            Data::Str(text) if text.split_once('=').is_some_and(|(name, _)| is_secret(name)) => HIDDEN.into(),
            _ if is_secret(name) => HIDDEN.into(),
            _ => value.clone(),
        };
        let function = call.function.rsplit('.').next().unwrap_or_default();
        let positional = call
            .positional
            .iter()
            .enumerate()
            .map(|(index, it)| if index == 0 { shown(function, it) } else { HIDDEN.into() });
        let named = call.named.iter().map(|(name, value)| (name.clone(), shown(name, value)));
        self.with("fun", call.function.clone())
            .with("arg", Data::list(positional))
            .with("kwarg", Data::map(named))
    }

    /// A field keeps its first value, so a proven name outweighs a claimed one.
    fn with(mut self, name: &'static str, value: impl Into<Data>) -> Self {
        if self.0.iter().all(|(known, _)| *known != name) {
            self.0.push((name, cut_short(&value.into(), 2)));
        }
        self
    }

    fn with_some(self, name: &'static str, value: Option<impl Into<Data>>) -> Self {
        value.into_iter().fold(self, |entry, value| entry.with(name, value))
    }
}

fn is_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    name == "env" || SECRET_WORDS.iter().any(|word| name.contains(word))
}

fn cut_short(value: &Data, levels: u8) -> Data {
    let more =
        |count: usize| (count > MAX_ITEMS).then(|| Data::from(format!("({} more)", count - MAX_ITEMS)));
    match value {
        Data::None | Data::Bool(_) | Data::Int(_) => value.clone(),
        Data::List(items) if levels > 0 => Data::list(
            items.iter().take(MAX_ITEMS).map(|it| cut_short(it, levels - 1)).chain(more(items.len())),
        ),
        Data::Map(entries) if levels > 0 => {
            let kept =
                entries.iter().take(MAX_ITEMS).map(|(name, it)| (cut_short(name, 0), cut_short(it, 0)));
            Data::map(kept.chain(more(entries.len()).map(|note| (note, Data::None))))
        }
        other => other.to_string().chars().take(MAX_CHARACTERS).collect::<String>().into(),
    }
}
