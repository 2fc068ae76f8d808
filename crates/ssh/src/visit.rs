//! One connection to a host, over which jobs run and their requests are answered as a master would.

use std::sync::Arc;
use std::time::Duration;

use brine_host::Cancel;
use brine_protocol::worker::{FromWorker, ToWorker};
use brine_protocol::{JobOrder, JobReturn, PillarQuery, Protocol, Reply, Request, worker};
use brine_runtime::Node;
use brine_value::{Data, Dict, ErrorKind, Result, Value, bail, merge};
use parking_lot::Mutex;

use crate::client::Client;
use crate::destination::Destination;
use crate::failure::Failure;
use crate::grains::HostGrains;
use crate::line::Line;
use crate::mine;
use crate::openssh::Remote;
use crate::shell::Shell;

/// Beyond those that a master decides for any minion. In Salt they apply because `salt-ssh` renders the states.
const INHERITED_SETTINGS: [&str; 7] = [
    "hash_type",
    "hide_secrets",
    "pillar_mask_output",
    "pillarenv",
    "pillarenv_from_saltenv",
    "saltenv",
    "test",
];
/// How long the host has to tidy up and hang up.
const FAREWELL: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// What the operator asked for.
    Job,
    /// Gathering this host's mine for another.
    Mine,
}

pub(crate) struct Visit<'a> {
    client: &'a Client,
    destination: &'a Destination<'a>,
    purpose: Purpose,
    shell: Shell<'a>,
    line: Arc<Mutex<Line>>,
    /// What the host has published, on a visit for its mine.
    pub mine: Data,
}

impl<'a> Visit<'a> {
    /// Connects, does `work`, and hangs up.
    pub fn pay<T>(
        client: &'a Client,
        destination: &'a Destination<'a>,
        purpose: Purpose,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T, Failure> {
        if destination.flag("tty") {
            log::warn!("The tty of {} has an effect only in raw mode", destination.id);
        }
        let shell = Shell::new(destination, client.binaries()?);
        let line = Arc::new(Mutex::new(Line::new(client.connect(destination, &Remote::SHELL)?)));
        let mut visit = Self { client, destination, purpose, shell, line, mine: Data::None };
        let outcome = work(&mut visit);

        let connection = &mut visit.line.lock().connection;
        let is_stuck = outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Timeout);
        connection.set_patience(Some(if is_stuck { Duration::ZERO } else { FAREWELL }));
        let mut remains = connection.finish().unwrap_or_else(|_| connection.remains());
        remains.stderr = visit.shell.without_marks(&remains.stderr);
        remains.stderr.lines().for_each(|line| log::debug!("{}: {line}", destination.id));
        outcome.map_err(|error| Failure { error, remains })
    }

    pub fn run(&mut self, order: JobOrder) -> Result<JobReturn> {
        let opening = worker::Visit {
            order,
            id: self.destination.id.clone(),
            settings: Value::from(self.settings()?).freeze()?,
            python_environments: self.client.python_environments()?.to_vec(),
            log_level: log::max_level().to_string(),
        };
        {
            let line = &mut *self.line.lock();
            self.shell.start_worker(&mut line.connection)?;
            line.send(&Protocol::AGENTLESS.greeting())?;
            line.send(&opening)?;
            Protocol::AGENTLESS.check(&line.read()?)?;
        }
        loop {
            let message = self.line.lock().next_message()?;
            match message {
                FromWorker::Request { number, request } => {
                    let reply = self.answer(request).unwrap_or_else(|error| Reply::failed(&error));
                    self.line.lock().send(&ToWorker::Reply { number, reply })?;
                }
                FromWorker::Log { level, target, message } => {
                    let level = level.parse().unwrap_or(log::Level::Warn);
                    log::log!(target: &target, level, "{}: {message}", self.destination.id);
                }
                FromWorker::Activity { activity } => {
                    (self.client.watcher)(&self.destination.id, activity.bounded())
                }
                FromWorker::Return { result } => return Ok(result),
                _ => {}
            }
        }
    }

    /// From here on Ctrl-C cancels no job, and the host undoes what is unconfirmed when the line goes.
    pub fn see_bootstrap_through(&mut self) {
        self.line.lock().connection.cancel = Cancel::default();
        self.shell.restores = true;
    }

    fn settings(&self) -> Result<Dict> {
        let master = self.destination.settings;
        let settings = brine_master::state_settings(master).thaw_dict();
        // Salt masks pillar values for `salt`, and shows them to `salt-ssh`.
        settings.insert("pillar_mask_output", false);
        for name in INHERITED_SETTINGS {
            master.given(name).inspect(|value| settings.insert(name, *value));
        }
        let mine_functions = master.get("mine_functions").unwrap_or_default().thaw_dict();
        mine_functions.update(&self.destination.map("mine_functions")?.thaw_dict());
        settings.insert("mine_functions", mine_functions);
        settings.update(&self.destination.job_settings()?);
        settings.insert("roster", master.text("roster").unwrap_or_else(|| "flat".into()));
        Ok(settings)
    }

    fn answer(&mut self, request: Request) -> Result<Reply> {
        match (request, self.purpose) {
            (Request::Files { edition, question }, _) => self.client.files.answer_here(edition, question),
            (Request::Pillar(query), _) => self.render_pillar(query),
            (Request::ReadMine { target, functions }, Purpose::Job) => {
                let reader = self.node(&Data::None)?;
                Ok(Reply::Mine {
                    entries: mine::read(self.client, reader, &target, &functions)?,
                    secrets: Data::None,
                })
            }
            (Request::ReadMine { .. }, Purpose::Mine) => {
                bail!(Execution, "Over SSH, a mine function cannot itself read the mine")
            }
            (Request::ChangeMine { set, .. }, Purpose::Mine) => {
                self.mine = set;
                Ok(Reply::Done {})
            }
            _ => Ok(Reply::Refused { message: "This needs a master, and salt-ssh runs without one".into() }),
        }
    }

    /// The roster's `pillar` lies over what the files give, and under the job's own.
    fn render_pillar(&self, query: PillarQuery) -> Result<Reply> {
        let overrides = self.destination.options()?.get("pillar").map(Data::thaw_dict).unwrap_or_default();
        merge::update(&overrides, &self.destination.map("pillar")?.thaw_dict(), false);
        merge::update(&overrides, &query.overrides.clone().unwrap_or_default().thaw_dict(), false);
        let (node, overrides) = (self.node(&query.grains)?, Some(Value::from(overrides).freeze()?));
        let query = PillarQuery { overrides, ..query };
        let (pillar, secrets) = brine_master::compile_with_secrets(node, query, self.client.cancel.clone())?;
        Ok(Reply::Pillar { pillar, secrets })
    }

    /// The host, on this side. Its id is the roster's, whatever it claims, since that decides who gets a secret.
    fn node(&self, claimed_grains: &Data) -> Result<Node> {
        let (id, known) = (self.destination.id.to_str(), claimed_grains.thaw_dict());
        known.update(&self.destination.grains()?);
        known.insert("id", &id);
        let grains = Arc::new(HostGrains::new(self.line.clone(), Value::from(known).freeze()?));
        Ok(Node { id, grains, ..self.client.node.clone() })
    }
}
