//! `salt-run`: functions that run on the master. These read its stored jobs and who is connected.

use std::process::ExitCode;

use brine_config::{Config, Role};
use brine_link::local::Client;
use brine_protocol::client::{Answer, Command};
use brine_protocol::{Jid, JobRecord, TargetSpec};
use brine_value::{Args, Dict, Error, ErrorKind, Result, Str, Value, bail, dict};
use clap::Parser;
use jiff::civil::DateTime;

use super::exec::presence;
use crate::cli::{ConfigFlags, Invocation, LogFlags, OutputFlags, Printer};

const LACKING: &[&str] = &[
    "--async",
    "--auth -a --eauth --external-auth",
    "--doc -d --documentation",
    "--enable-profiling",
    "--jid",
    "--make-token -T",
    "--password",
    "--profiling-path",
    "--quiet",
    "--timeout -t",
    "--username",
];

/// A runner's answer, and the outputter that suits it.
type Outcome = (Value, Option<Str>);

struct Runner {
    name: &'static str,
    parameters: &'static [&'static str],
    run: fn(&Config, &Dict) -> Result<Outcome>,
}

const RUNNERS: &[Runner] = &[
    Runner { name: "jobs.list_jobs", parameters: &[], run: list_jobs },
    Runner { name: "jobs.lookup_jid", parameters: &["jid", "*", "missing"], run: lookup_jid },
    Runner {
        name: "manage.down",
        parameters: &["*", "tgt", "tgt_type"],
        run: |config, given| part("down", config, given),
    },
    Runner { name: "manage.status", parameters: &["*", "tgt", "tgt_type"], run: status },
    Runner {
        name: "manage.up",
        parameters: &["tgt", "tgt_type"],
        run: |config, given| part("up", config, given),
    },
];

/// Runs a function on the master: jobs.list_jobs, jobs.lookup_jid, manage.up, manage.down or manage.status.
#[derive(Parser)]
struct Flags {
    /// The function, as module.function
    function: String,
    /// Its arguments: YAML values, or name=value
    arguments: Vec<String>,
    #[command(flatten)]
    config: ConfigFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    log: LogFlags,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse_refusing(LACKING)?;
    let Some(runner) = RUNNERS.iter().find(|runner| runner.name == flags.function) else {
        let names: Vec<_> = RUNNERS.iter().map(|runner| runner.name).collect();
        let error = Error::new(ErrorKind::Unavailable, format!("'{}' is not available.", flags.function));
        return Err(error.with_hint(format!("Brine has {}", names.join(", "))));
    };
    let config = flags.config.load(Role::Master)?;
    flags.log.start_quietly(&config);
    let printer = Printer::new(&flags.output, &config)?;
    let given = runner.bind(brine_yaml::argument::parse_all(&flags.arguments))?;
    let (value, outputter) = (runner.run)(&config, &given)?;
    printer.print(&value, outputter.as_deref())?;
    Ok(ExitCode::SUCCESS)
}

impl Runner {
    /// The arguments by name. As in Python, those after `*` can only be named.
    fn bind(&self, args: Args) -> Result<Dict> {
        let by_position = self.parameters.iter().take_while(|&&name| name != "*");
        let most = by_position.clone().count();
        if args.positional.len() > most {
            bail!(Signature, "Passed invalid arguments: {} takes at most {most} without a name", self.name);
        }
        let given: Dict = by_position.copied().zip(args.positional).collect();
        for (name, value) in args.named {
            if !self.parameters.contains(&&*name) {
                bail!(Signature, "Passed invalid arguments: {} does not support '{name}'", self.name);
            }
            given.insert(name, value);
        }
        Ok(given)
    }
}

fn list_jobs(config: &Config, _: &Dict) -> Result<Outcome> {
    let (mut client, jobs) = (Client::send(config, &Command::ListJobs {})?, Dict::new());
    while let Some(Answer::Job { record }) = client.next_answer()? {
        jobs.insert(record.order.jid.to_str(), describe(&record));
    }
    Ok((jobs.into(), None))
}

fn describe(JobRecord { order, target, .. }: &JobRecord) -> Dict {
    let started = order.jid.split_at_checked(14).and_then(|(seconds, fraction)| {
        let time = DateTime::strptime("%Y%m%d%H%M%S", seconds).ok()?;
        Some(format!("{}.{fraction}", time.strftime("%Y, %b %d %H:%M:%S")))
    });
    dict! {
        "Function" => &order.call.function,
        "Arguments" => &order.call.flat_arguments(),
        "Target" => &target.expression,
        "Target-type" => &target.kind,
        "User" => &order.user,
        "StartTime" => started.unwrap_or_default(),
    }
}

fn lookup_jid(config: &Config, given: &Dict) -> Result<Outcome> {
    let Some(jid) = given.get("jid") else {
        bail!(Signature, "Passed invalid arguments: jobs.lookup_jid needs a jid")
    };
    let with_missing = given.get("missing").is_some_and(|missing| missing.is_true());
    let mut client = Client::send(config, &Command::LookUpJob { jid: Jid::new(&jid.to_str())? })?;
    let (returns, mut outputter) = (Dict::new(), None);
    while let Some(answer) = client.next_answer()? {
        match answer {
            Answer::Return { id, result } => {
                returns.insert(id.to_str(), &result.value);
                outputter = outputter.or(result.outputter);
            }
            Answer::Missing { id, .. } if with_missing => {
                returns.insert(id.to_str(), "Minion did not return")
            }
            _ => {}
        }
    }
    Ok((returns.into(), outputter))
}

/// The master knows who is connected, so no minion is asked.
fn status(config: &Config, given: &Dict) -> Result<Outcome> {
    let target = TargetSpec {
        kind: given.get("tgt_type").map_or("glob".into(), |kind| kind.to_str()),
        expression: given.get("tgt").map_or(Ok("*".into()), |target| target.freeze())?,
        delimiter: ":".into(),
    };
    let minions = presence(config, target)?;
    let ids = |up| {
        minions
            .iter()
            .filter(|(_, connected)| *connected == up)
            .map(|(id, _)| id.to_str())
            .collect::<Vec<_>>()
    };
    Ok((dict! { "up" => ids(true), "down" => ids(false) }.into(), None))
}

fn part(name: &str, config: &Config, given: &Dict) -> Result<Outcome> {
    status(config, given).map(|(status, _)| (status.get(name).unwrap_or(Value::None), None))
}
