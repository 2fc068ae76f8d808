//! Commands sent straight to a fleet's master, for tests that look at each target's progress.

use std::collections::BTreeMap;
use std::path::Path;

use brine_config::{Config, Role};
use brine_link::local::Client;
use brine_protocol::client::{Answer, Command, Progress, Submission};
use brine_protocol::{Call, Jid, JobReturn, TargetSpec};
use brine_value::Result;

use super::rig::{Fleet, MASTER, until};

/// A job that nobody waits for. `line` is a function and its arguments, as `salt` takes them.
pub fn job(fleet: &Fleet, target: &str, line: &str) -> Submission {
    let words = brine_text::shell::split(&fleet.expand(line)).unwrap();
    Submission {
        handling: Default::default(),
        target: TargetSpec { kind: "glob".into(), expression: target.into(), delimiter: ":".into() },
        call: Call::new(&words[0], &brine_yaml::argument::parse_all(&words[1..])).unwrap(),
        user: "root".into(),
        patience: None,
        queue_seconds: None,
        batch: None,
    }
}

pub fn ask(fleet: &Fleet, command: &Command) -> Result<Vec<Answer>> {
    ask_at(&fleet.path(MASTER), command)
}

/// Asks the master whose settings are in this folder.
pub fn ask_at(folder: &Path, command: &Command) -> Result<Vec<Answer>> {
    let mut client = Client::send(&Config::load(Role::Master, folder)?, command)?;
    std::iter::from_fn(|| client.next_answer().transpose()).collect()
}

/// It leaves as soon as the job has its id.
pub fn submit(fleet: &Fleet, job: Submission) -> Result<Jid> {
    let config = Config::load(Role::Master, &fleet.path(MASTER))?;
    match Client::send(&config, &Command::Submit { job })?.next_answer()? {
        Some(Answer::Published { jid, .. }) => Ok(jid),
        other => panic!("{other:?}"),
    }
}

pub fn targets(fleet: &Fleet, jid: &Jid) -> BTreeMap<String, (Progress, Option<JobReturn>)> {
    let target = |answer| match answer {
        Answer::Target { id, progress, result } => Some((id.to_string(), (progress, result))),
        _ => None,
    };
    ask(fleet, &Command::DescribeJob { jid: jid.clone() }).unwrap().into_iter().filter_map(target).collect()
}

/// Waits until the job's targets, in order of id, stand so.
pub fn await_progress(fleet: &Fleet, jid: &Jid, wanted: &[Progress]) {
    until(&format!("the targets are {wanted:?}"), || targets(fleet, jid).values().map(|it| &it.0).eq(wanted));
}
