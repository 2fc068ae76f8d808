//! The `proxy` pillar of a Junos device.

use std::env;
use std::time::Duration;

use brine_host::expand_home;
use brine_netconf::{Login, Spacing};
use brine_value::{Data, Dict, Error, ErrorKind, FromValue, Result, bail};

use crate::options::Switch;

const NETCONF_PORT: u16 = 830;
const SSH_PORT: u16 = 22;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// Each would change which machine is reached, or how.
const UNSUPPORTED: [(&str, &str); 4] = [
    ("ssh_config", "give host, port, username and ssh_private_key_file"),
    ("mode", "consoles cannot be reached, only NETCONF over SSH"),
    ("baud", "consoles cannot be reached, only NETCONF over SSH"),
    ("attempts", "consoles cannot be reached, only NETCONF over SSH"),
];

/// Brine always does what the last three ask for.
const SETTLED: [&str; 4] = ["proxytype", "auto_probe", "gather_facts", "huge_tree"];

pub struct Settings {
    pub login: Login,
    pub scp_port: u16,
    pub timeout: Duration,
    pub spacing: Spacing,
}

impl Settings {
    pub fn read(id: &str, proxy: &Data) -> Result<Self> {
        let given = proxy.thaw_dict();
        for (name, instead) in UNSUPPORTED {
            if given.remove(name).is_some_and(|value| value.is_true()) {
                bail!(Config, "The junos proxy setting '{name}' is not supported: {instead}");
            }
        }
        let Some(host) = take::<String>(&given, "host")?.filter(|host| !host.is_empty()) else {
            bail!(Config, "The junos proxy needs a 'host'");
        };
        let user = take(&given, "username")?.or(take(&given, "user")?).or_else(|| env::var("USER").ok());
        let Some(user) = user else { bail!(Config, "The junos proxy needs a 'username'") };
        let password: Option<String> = take(&given, "password")?.or(take(&given, "passwd")?);
        let key_files = match take::<String>(&given, "ssh_private_key_file")? {
            Some(path) => vec![expand_home(&path)],
            None if password.is_some() => Vec::new(),
            None => (["~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519"].map(expand_home).into_iter())
                .filter(|path| path.exists())
                .collect(),
        };
        let known_hosts: Option<String> = take(&given, "known_hosts_file")?;
        let verifies = take(&given, "hostkey_verify")?.map_or(known_hosts.is_some(), |Switch(is_on)| is_on);
        let known_hosts =
            verifies.then(|| expand_home(known_hosts.as_deref().unwrap_or("~/.ssh/known_hosts")));
        let port = take(&given, "port")?.unwrap_or(NETCONF_PORT);
        let scp_port =
            take(&given, "scp_port")?.unwrap_or(if port == NETCONF_PORT { SSH_PORT } else { port });
        let timeout = match take::<f64>(&given, "timeout")?.filter(|&seconds| seconds != 0.0) {
            Some(seconds) => Duration::try_from_secs_f64(seconds).map_err(|_| invalid("timeout"))?,
            None => DEFAULT_TIMEOUT,
        };
        let normalizes = take(&given, "normalize")?.is_some_and(|Switch(is_on)| is_on);
        let spacing = if normalizes { Spacing::Normalized } else { Spacing::Kept };

        for name in given.keys().iter().filter(|name| !SETTLED.contains(&&*name.to_str())) {
            log::warn!("{id}: the junos proxy has no use for the setting '{name}'");
        }
        let host = host.trim_matches(['[', ']']).to_owned();
        let login = Login { host, port, user, password, key_files, known_hosts };
        Ok(Self { login, scp_port, timeout, spacing })
    }
}

/// The error leaves the value out, as it may be a password.
fn take<T: FromValue>(given: &Dict, name: &str) -> Result<Option<T>> {
    Option::from_value(given.remove(name).unwrap_or_default()).map_err(|_| invalid(name))
}

fn invalid(name: &str) -> Error {
    Error::new(ErrorKind::Config, format!("The junos proxy setting '{name}' is not valid"))
}
