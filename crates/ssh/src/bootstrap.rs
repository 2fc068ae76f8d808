//! From a bare host to a minion of this master, or from one build to the next, over one connection.

mod admission;
mod obstacles;
mod service;
mod setup;

use std::time::{Duration, Instant};

use brine_config::Config;
use brine_link::local::Client as MasterSocket;
use brine_link::{Identity, pem};
use brine_protocol::client::{Answer, Command, Submission};
use brine_protocol::{Call, JobReturn, MinionId, TargetSpec, fingerprint};
use brine_value::{Args, Data, Error, ErrorKind, Result, Str, Value, args, dict};

use self::admission::Admission;
pub use self::admission::Allowed;
pub use self::setup::{MODULE, put_back};
use crate::client::Client;
use crate::destination::Destination;
use crate::job;
use crate::visit::Visit;

const USUAL_PORT: i64 = 4506;
const PAUSE: Duration = Duration::from_millis(200);

pub struct Bootstrap {
    /// What every minion is told of the master.
    settings: Data,
    patience: Duration,
    allowed: Allowed,
}

impl Bootstrap {
    /// `address` is the master's, as its minions reach it. Each has `patience` to connect.
    pub fn new(master: &Config, address: &str, patience: Duration, allowed: Allowed) -> Result<Self> {
        ask_master(master, &Command::RefreshKeys {})
            .map_err(|error| error.with_hint("run this on the master, while salt-master is running"))?;
        let key = pem::encode_public(Identity::of(master)?.public_key());
        let settings =
            dict! { "master" => address, "master_finger" => fingerprint(key.as_bytes(), "sha256")? };
        if let Some(port) = master.int("ret_port").filter(|&port| port != USUAL_PORT) {
            settings.insert("master_port", port);
        }
        Ok(Self { settings: Value::from(settings).freeze()?, patience, allowed })
    }

    pub(crate) fn run(&self, client: &Client, host: &Destination, visit: &mut Visit) -> Result<JobReturn> {
        let settings = self.settings.thaw_dict();
        settings.update(&host.minion_settings()?);
        let identity = call(visit, "bootstrap.identity", args![&settings])?;
        client.cancel.check()?;
        visit.see_bootstrap_through();
        let admission = Admission::grant(&client.settings, &host.id, &identity, self.allowed)?;

        let mut install = || {
            let changes = call(visit, "bootstrap.install", args![&settings, admission.is_new])?;
            self.await_minion(client, &host.id)?;
            call(visit, "bootstrap.confirm", args![]).map(|_| changes.thaw_dict())
        };
        let changes = install().map_err(|error| undo(error, &admission, visit))?;
        admission.confirm()?;
        changes.insert("key", if admission.is_new { "accepted" } else { "unchanged" });
        Ok(JobReturn {
            value: Value::from(changes).freeze()?,
            retcode: 0,
            outputter: None,
            ..JobReturn::default()
        })
    }

    fn await_minion(&self, client: &Client, id: &MinionId) -> Result<()> {
        let start = Instant::now();
        while !answers_ping(&client.settings, id)? {
            if start.elapsed() > self.patience {
                let message =
                    format!("The minion did not connect within {} seconds", self.patience.as_secs());
                let hint = "can the host reach the master at that address? see /var/log/salt/minion there";
                return Err(Error::new(ErrorKind::Execution, message).with_hint(hint));
            }
            client.cancel.sleep(PAUSE)?;
        }
        Ok(())
    }
}

fn call(visit: &mut Visit, function: &str, args: Args) -> Result<Data> {
    job::expect_success(visit.run(job::order(function, &args)?)?)
}

/// Adds to `error` what became of both ends. The keys go first, for the previous minion to get in.
fn undo(error: Error, admission: &Admission, visit: &mut Visit) -> Error {
    let keys = match admission.revoke() {
        Ok(true) => "\nThe master's keys are as they were".into(),
        Ok(false) => String::new(),
        Err(failure) => format!("\nThe master's keys could not be put back: {failure}"),
    };
    let host = match call(visit, "bootstrap.restore", args![]) {
        Ok(restored) if restored.is_true() => "\nThe previous binary and settings are back in place".into(),
        Ok(_) => String::new(),
        Err(failure) if failure.kind() == ErrorKind::Unavailable => {
            "\nThe host puts back any previous minion once it finds the connection gone".into()
        }
        Err(failure) => format!("\nPutting the previous minion back failed too: {failure}"),
    };
    error.reword(ErrorKind::Execution, |cause| format!("{cause}{host}{keys}"))
}

/// Being connected is no proof, as the master may not have seen the previous minion go.
fn answers_ping(master: &Config, id: &MinionId) -> Result<bool> {
    let target =
        TargetSpec { kind: "list".into(), expression: Data::list([id.to_str()]), delimiter: ":".into() };
    let presence = ask_master(master, &Command::Presence { target: target.clone() })?;
    if !presence.iter().any(|answer| matches!(answer, Answer::Presence { connected: true, .. })) {
        return Ok(false);
    }
    let job = Submission::new(target, Call::new("test.ping", &args![])?, Str::from("bootstrap"), Some(1));
    Ok(ask_master(master, &Command::Submit { job })?
        .iter()
        .any(|answer| matches!(answer, Answer::Return { .. })))
}

fn ask_master(master: &Config, command: &Command) -> Result<Vec<Answer>> {
    let mut socket = MasterSocket::send(master, command)?;
    std::iter::from_fn(|| socket.next_answer().transpose()).collect()
}
