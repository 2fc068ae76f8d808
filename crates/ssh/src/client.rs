//! Runs one task on many hosts, a thread for each that is under way.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{OnceLock, mpsc};
use std::thread;

use brine_config::Config;
use brine_host::Cancel;
use brine_master::Files;
use brine_protocol::{Activity, JobOrder, JobReturn, TargetSpec};
use brine_runtime::{Context, JOB_STACK_BYTES, Job, Kind, Node};
use brine_value::{Error, ErrorKind, Result, Str};

use crate::binaries::{self, Binary};
use crate::bootstrap::Bootstrap;
use crate::connection::{Connection, Remains};
use crate::destination::{AGENT, Destination};
use crate::failure::Failure;
use crate::mine::Mines;
use crate::openssh::{self, Remote};
use crate::roster::{Entry, Roster};
use crate::visit::{Purpose, Visit};
use crate::{login_key, script};

const USUAL_MAX_AT_ONCE: i64 = 25;

#[expect(clippy::large_enum_variant, reason = "a run has one")]
pub enum Task {
    Job(JobOrder),
    /// A command for the login shell. Nothing is sent.
    Raw(String),
    Bootstrap(Bootstrap),
}

pub struct Finished {
    pub result: JobReturn,
    /// The host was reached, and took neither key nor password.
    pub is_denied: bool,
}

type Watcher = Box<dyn Fn(&str, Activity) + Send + Sync>;

pub struct Client {
    /// The master's node, on which rosters and pillars are rendered.
    pub(crate) node: Node,
    /// The master's settings with the command's flags, which no template sees, since they may hold a password.
    pub(crate) settings: Config,
    pub(crate) cancel: Cancel,
    pub(crate) files: Files,
    pub(crate) mines: Mines,
    pub(crate) watcher: Watcher,
    binaries: OnceLock<Result<Vec<Binary>>>,
    python_environments: OnceLock<Result<Vec<Str>>>,
    usual_key: OnceLock<Option<PathBuf>>,
}

impl Client {
    pub fn new(node: Node, settings: Config, cancel: Cancel) -> Self {
        Self {
            files: Files::new(&node),
            node,
            settings,
            cancel,
            mines: Mines::default(),
            watcher: Box::new(|_, _| ()),
            binaries: OnceLock::new(),
            python_environments: OnceLock::new(),
            usual_key: OnceLock::new(),
        }
    }

    /// `watcher` hears what each host reports, for a job that asks for reports.
    pub fn watched_by(self, watcher: impl Fn(&str, Activity) + Send + Sync + 'static) -> Self {
        Self { watcher: Box::new(watcher), ..self }
    }

    /// The hosts of the roster that match. It renders the roster, so it needs a job's stack.
    pub fn select(&self, target: &TargetSpec) -> Result<Vec<Entry>> {
        self.with_roster(|roster| roster.select(target))
    }

    /// As [`Self::select`], for a target that the operator typed, which may be the name of any host.
    pub fn select_or_resolve(&self, target: &TargetSpec) -> Result<Vec<Entry>> {
        self.with_roster(|roster| roster.select_or_resolve(target))
    }

    /// Calls `report` on this thread, as each host finishes.
    pub fn run(
        &self,
        hosts: &[Entry],
        task: &Task,
        report: impl FnMut(&Entry, Finished) -> Result<()>,
    ) -> Result<()> {
        let failed =
            |failure: Failure| Finished { is_denied: failure.is_denied(), result: failure.into_return() };
        self.for_each(hosts, |host| self.run_on(host, task).unwrap_or_else(failed), report)
    }

    fn with_roster<T>(&self, read: impl FnOnce(Roster) -> T) -> T {
        let job = Job { cancel: self.cancel.clone(), ..Job::default() };
        read(Roster { context: &Context::within(self.node.clone(), job, 1), settings: &self.settings })
    }

    pub(crate) fn for_each<T: Send>(
        &self,
        hosts: &[Entry],
        work: impl Fn(&Entry) -> T + Sync,
        mut report: impl FnMut(&Entry, T) -> Result<()>,
    ) -> Result<()> {
        let at_once = self.settings.int("ssh_max_procs").unwrap_or(USUAL_MAX_AT_ONCE).max(1) as usize;
        let (next, work) = (&AtomicUsize::new(0), &work);
        thread::scope(|scope| {
            let (sender, finished) = mpsc::channel();
            for _ in 0..at_once.min(hosts.len()) {
                let sender = sender.clone();
                let mut turns = std::iter::from_fn(|| hosts.get(next.fetch_add(1, Ordering::Relaxed)));
                let take_turns = move || turns.all(|host| sender.send((host, work(host))).is_ok());
                let started =
                    thread::Builder::new().stack_size(JOB_STACK_BYTES).spawn_scoped(scope, take_turns);
                started.map_err(|cause| Error::io("start a thread", cause).with_hint("lower --max-procs"))?;
            }
            drop(sender);
            finished.into_iter().try_for_each(|(host, outcome)| report(host, outcome))
        })
    }

    fn run_on(&self, host: &Entry, task: &Task) -> Result<Finished, Failure> {
        let destination = &Destination::new(host, &self.settings)?;
        if destination.flag("key_deploy") && destination.text("passwd").is_some() {
            let script = login_key::deployment(self.key_for(destination).as_deref())?;
            self.prepare(destination, &Remote::SHELL, &script, "The key could not be deployed")?;
        }
        if let Some(hook) = destination.text("ssh_pre_hook") {
            let remote = Remote { command: &hook, has_terminal: false };
            self.prepare(destination, &remote, "", "The ssh_pre_hook failed")?;
        }
        let result = match task {
            Task::Job(order) => {
                Visit::pay(self, destination, Purpose::Job, |visit| visit.run(order.clone()))?
            }
            Task::Bootstrap(bootstrap) => {
                Visit::pay(self, destination, Purpose::Job, |visit| bootstrap.run(self, destination, visit))?
            }
            Task::Raw(command) => {
                if destination.text("ssh_pre_flight").is_some() {
                    let script = script::pre_flight_alone(destination)?;
                    self.prepare(destination, &Remote::SHELL, &script, "The ssh_pre_flight script failed")?;
                }
                let remains = self.shell_out(
                    destination,
                    &Remote { command, has_terminal: destination.flag("tty") },
                    "",
                )?;
                let is_denied = remains.is_denied();
                return Ok(Finished {
                    result: remains.login_failure().unwrap_or_else(|| remains.into_return()),
                    is_denied,
                });
            }
        };
        Ok(Finished { result, is_denied: false })
    }

    /// A command that has to succeed before the task.
    fn prepare(
        &self,
        destination: &Destination,
        remote: &Remote,
        input: &str,
        problem: &str,
    ) -> Result<(), Failure> {
        match self.shell_out(destination, remote, input)? {
            Remains { status: 0, .. } => Ok(()),
            remains => Err(Failure { error: Error::new(ErrorKind::Execution, problem), remains }),
        }
    }

    fn shell_out(&self, destination: &Destination, remote: &Remote, input: &str) -> Result<Remains> {
        let mut connection = self.connect(destination, remote)?;
        connection.send(input.as_bytes())?;
        connection.finish()
    }

    pub(crate) fn connect(&self, destination: &Destination, remote: &Remote) -> Result<Connection> {
        openssh::connect(destination, self.key_for(destination).as_deref(), remote, &self.cancel)
    }

    fn key_for(&self, destination: &Destination) -> Option<PathBuf> {
        match destination.text("priv") {
            Some(key) => (&*key != AGENT).then(|| brine_host::expand_home(&key)),
            None if destination.own("ssh_config").is_some() => None,
            None => self.usual_key.get_or_init(|| login_key::usual(&self.settings)).clone(),
        }
    }

    pub(crate) fn binaries(&self) -> Result<&[Binary]> {
        self.binaries.get_or_init(|| binaries::available(&self.settings)).as_deref().map_err(Error::clone)
    }

    /// Those that hold custom modules. No master need be running, so this first fetches any git remotes.
    pub(crate) fn python_environments(&self) -> Result<&[Str]> {
        let find = || {
            brine_fileserver::update_all(brine_fileserver::served_remotes(&self.settings)?.iter());
            let is_python =
                |file: &String| Kind::ALL.iter().any(|kind| file.starts_with(&format!("_{}/", kind.folder)));
            let mut found = Vec::new();
            for environment in self.synced_environments() {
                if self.node.files.list(&environment, "_")?.files.iter().any(is_python) {
                    found.push(environment);
                }
            }
            Ok(found)
        };
        self.python_environments.get_or_init(find).as_deref().map_err(Error::clone)
    }

    /// Not every branch of a git remote, whose modules would otherwise replace those of `base`.
    fn synced_environments(&self) -> Vec<Str> {
        if let Some(only) = self.settings.text("saltenv") {
            return vec![only];
        }
        let named = self.settings.file_roots().into_iter().map(|(environment, _)| environment);
        named.filter(|name| !["base", "__env__"].contains(&&**name)).chain(["base".into()]).collect()
    }
}
