//! From a bare host to a minion of this master, or from one build to the next, over one connection.

mod service;
mod setup;

use std::time::{Duration, Instant};

use brine_config::Config;
use brine_link::keyring::Keyring;
use brine_link::local::Client as MasterSocket;
use brine_link::{Identity, PkiDir, pem};
use brine_master::{KeyStatus, KeyStore};
use brine_protocol::client::{Answer, Command, Submission};
use brine_protocol::{Call, JobReturn, MinionId, TargetSpec, fingerprint};
use brine_value::{Args, Data, Dict, Error, ErrorKind, Result, Str, Value, args, bail, dict};

pub use self::setup::MODULE;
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
    replaces_keys: bool,
}

impl Bootstrap {
    /// `address` is the master's, as its minions reach it. Each has `patience` to connect.
    pub fn new(master: &Config, address: &str, patience: Duration, replaces_keys: bool) -> Result<Self> {
        ask_master(master, &Command::RefreshKeys {})
            .map_err(|error| error.with_hint("run this on the master, while salt-master is running"))?;
        let key = pem::encode_public(Identity::of(master)?.public_key());
        let settings =
            dict! { "master" => address, "master_finger" => fingerprint(key.as_bytes(), "sha256")? };
        if let Some(port) = master.int("ret_port").filter(|&port| port != USUAL_PORT) {
            settings.insert("master_port", port);
        }
        Ok(Self { settings: Value::from(settings).freeze()?, patience, replaces_keys })
    }

    pub(crate) fn run(&self, client: &Client, host: &Destination, visit: &mut Visit) -> Result<JobReturn> {
        let settings = self.settings.thaw_dict();
        settings.update(&host.minion_settings()?);
        let mut call = |function, args: Args| job::expect_success(visit.run(job::order(function, &args)?)?);

        let key = call("bootstrap.key", args![&settings])?;
        let is_new_key = self.accept(&client.settings, &host.id, key.as_str().unwrap_or_default())?;
        let installed = call("bootstrap.install", args![&settings, is_new_key])
            .and_then(|changes| self.await_minion(client, &host.id).map(|()| changes.thaw_dict()));
        let changes: Dict = match installed {
            Ok(changes) => changes,
            Err(error) if call("bootstrap.restore", args![])?.is_true() => {
                return Err(error.reword(ErrorKind::Execution, |cause| {
                    format!("{cause}\nThe previous binary and settings are back in place")
                }));
            }
            Err(error) => return Err(error),
        };
        call("bootstrap.confirm", args![])?;
        changes.insert("key", if is_new_key { "accepted" } else { "unchanged" });
        Ok(JobReturn { value: Value::from(changes).freeze()?, retcode: 0, outputter: None })
    }

    /// Says whether the master did not have this key yet.
    fn accept(&self, master: &Config, id: &MinionId, key: &str) -> Result<bool> {
        let Some(key) = pem::decode_public(key.as_bytes()) else {
            bail!(Value, "The host sent no usable key")
        };
        let keys = PkiDir::new(master);
        let obstacle = match (keys.get(KeyStatus::Accepted, id)?, keys.get(KeyStatus::Rejected, id)?) {
            (Some(accepted), _) if accepted == key => return Ok(false),
            (Some(_), _) => Some("accepted another key"),
            (_, Some(_)) => Some("rejected a key"),
            _ => None,
        };
        if let Some(obstacle) = obstacle.filter(|_| !self.replaces_keys) {
            let error = Error::new(ErrorKind::Execution, format!("The master has {obstacle} for {id}"));
            return Err(error.with_hint("if this host is to take over that id, pass --replace-key"));
        }
        Keyring::new(master).seed(id, &key).map(|()| true)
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
