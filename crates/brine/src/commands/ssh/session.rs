//! Runs a task on the hosts that a command line names, and prints their returns as they come.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::sync::Arc;

use brine_config::{Config, Role};
use brine_protocol::{JobReturn, TargetSpec};
use brine_runtime::Node;
use brine_ssh::roster::{self, Entry};
use brine_ssh::{Client, Task};
use brine_value::{Data, Dict, Error, Result, Str, dict};

use super::flags::HostFlags;
use crate::cli::{self, Groups, Overview, Printer, secrets};
use crate::{daemon, foreground, wiring};

/// Salt's exit status when any host has failed.
const SOME_FAILED: u8 = 20;
/// As `salt` exits when its target matches nothing.
const NO_HOSTS: u8 = 2;

pub struct Session<'a> {
    flags: &'a HostFlags,
    node: Node,
    pub settings: Config,
    printer: Printer,
    overview: Overview,
}

impl<'a> Session<'a> {
    pub fn open(flags: &'a HostFlags) -> Result<Self> {
        flags.hide_secrets();
        let config = flags.config.load(Role::Master)?;
        let settings = flags.settings(&config)?;
        flags.log.start_in(&settings, "ssh_log_file");
        let printer = Printer::new(&flags.output, &config)?;
        daemon::raise_file_limit();
        let overview = Overview::new(flags.overview);
        Ok(Self { flags, node: wiring::local_node(Arc::new(config))?, settings, printer, overview })
    }

    pub fn list_hosts(self) -> Result<ExitCode> {
        let file = roster::file(&self.settings);
        self.with_client(move |client, printer| {
            let everything =
                TargetSpec { kind: "glob".into(), expression: "*".into(), delimiter: ":".into() };
            let hosts = Dict::new();
            for Entry { id, fields } in client.select(&everything)? {
                hosts.insert(&id, fields?.get("host").map_or_else(|| id.clone().into(), Data::thaw));
            }
            printer.print(&dict! { file => hosts }.into(), None).map(|()| ExitCode::SUCCESS)
        })
    }

    pub fn run(self, target: &str, task: &Task) -> Result<ExitCode> {
        let (target, held) = (self.flags.target(target), self.flags.all_at_once.then(BTreeMap::new));
        let (overview, groups) = (self.overview.clone(), self.flags.grouping.groups());
        self.with_client(|client, printer| {
            let hosts = client.select_or_resolve(&target)?;
            if hosts.is_empty() {
                cli::complain("No matching targets found in roster.");
                return Ok(NO_HOSTS.into());
            }
            let (live, mut denied) = (overview.show(hosts.len()), Vec::new());
            let mut report = Report { printer, held, groups, overview, has_failed: false };
            client.run(&hosts, task, |host, finished| {
                if !finished.is_denied || !io::stdin().is_terminal() {
                    return report.add(host, finished.result);
                }
                denied.push((host.clone(), finished.result));
                Ok(())
            })?;
            drop(live);
            for (host, denial) in denied {
                match offer_key(&host)? {
                    Some(host) => {
                        client.run(&[host], task, |host, finished| report.add(host, finished.result))?
                    }
                    None => report.add(&host, denial)?,
                }
            }
            report.finish()
        })
    }

    fn with_client(
        self,
        work: impl FnOnce(&Client, &Printer) -> Result<ExitCode> + Send,
    ) -> Result<ExitCode> {
        let Self { node, settings, printer, overview, .. } = self;
        foreground::run_job(node, "", move |context| {
            let client = Client::new(context.node().clone(), settings, context.job().cancel.clone());
            work(&client.watched_by(move |id, activity| overview.note(id, activity)), &printer)
        })
    }
}

/// The host again, with a password and the order to deploy the key, if the operator wants that.
fn offer_key(host: &Entry) -> Result<Option<Entry>> {
    let (id, mut answer) = (&host.id, String::new());
    eprint!(
        "Permission denied for host {id}, do you want to deploy the salt-ssh key? (password required):\n[Y/n] "
    );
    io::stdin().read_line(&mut answer).map_err(|cause| Error::io("read the answer", cause))?;
    if answer.is_empty() || answer.starts_with(['n', 'N']) {
        return Ok(None);
    }
    let password = secrets::ask(&format!("Password for {id}: "))?;
    Ok(Some(host.with_field("passwd", password).with_field("key_deploy", true)))
}

struct Report<'a> {
    printer: &'a Printer,
    /// With `--static`, what is printed at the end.
    held: Option<BTreeMap<Str, JobReturn>>,
    groups: Option<Groups>,
    overview: Overview,
    has_failed: bool,
}

impl Report<'_> {
    fn add(&mut self, host: &Entry, result: JobReturn) -> Result<()> {
        self.has_failed |= result.retcode != 0;
        self.overview.note_end(&host.id, &result.value, result.retcode != 0);
        let Some(groups) = &mut self.groups else { return self.show(host.id.clone(), result) };
        groups.add(host.id.clone(), &result);
        Ok(())
    }

    fn show(&mut self, id: Str, result: JobReturn) -> Result<()> {
        let Some(held) = &mut self.held else {
            return self.printer.print(&dict! { id => &result.value }.into(), result.outputter.as_deref());
        };
        held.insert(id, result);
        Ok(())
    }

    fn finish(mut self) -> Result<ExitCode> {
        for (ids, result) in self.groups.take().map(Groups::into_returns).unwrap_or_default() {
            self.show(ids, result)?;
        }
        if let Some(held) = &self.held {
            let first = held.values().next().and_then(|result| result.outputter.as_deref());
            let shared = first.filter(|_| held.values().all(|result| result.outputter.as_deref() == first));
            let returns: Dict = held.iter().map(|(id, result)| (id, &result.value)).collect();
            self.printer.print(&returns.into(), shared)?;
        }
        self.overview.list_slowest();
        Ok(if self.has_failed { SOME_FAILED.into() } else { ExitCode::SUCCESS })
    }
}
