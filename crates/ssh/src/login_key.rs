//! The key with which `salt-ssh` logs in, and putting it on a host.

use std::path::{Path, PathBuf};

use brine_config::Config;
use brine_host::{Command, Host, Writer, private, read_regular};
use brine_text::shell::quote;
use brine_toolkit::tool::complaint;
use brine_value::{Result, bail};

/// The key for hosts that name none, made on first use. Where it cannot be, `ssh` tries its own keys.
pub(crate) fn usual(settings: &Config) -> Option<PathBuf> {
    let at_home = std::env::home_dir().map(|home| home.join(".ssh/id_rsa"));
    if let Some(key) = at_home.filter(|key| settings.flag("ssh_use_home_key") && key.is_file()) {
        return Some(key);
    }
    let key = settings.path("pki_dir").join("ssh/salt-ssh.rsa");
    let made = if key.is_file() { Ok(()) } else { generate(settings, &key) };
    made.inspect_err(|error| log::info!("There is no {}: {error}", key.display())).ok().map(|()| key)
}

fn generate(settings: &Config, key: &Path) -> Result<()> {
    private::create_directory(&settings.path("pki_dir"))?;
    private::create_directory(key.parent().unwrap_or(key))?;
    let command = Command::new("ssh-keygen").args(["-q", "-t", "rsa", "-P", "", "-f"]).arg(key);
    let output = Writer::new(&Host::default()).run(&command)?;
    if !output.succeeded() {
        bail!(Execution, "{}", complaint(&output));
    }
    Ok(())
}

/// A script that adds the public half of `key` to the account's `authorized_keys`, unless it is there.
pub(crate) fn deployment(key: Option<&Path>) -> Result<String> {
    let Some(key) = key else { bail!(Config, "There is no key to deploy; name one with --priv") };
    let path = key.with_added_extension("pub");
    let text = String::from_utf8_lossy(&read_regular(&path)?).into_owned();
    let line = text.trim_start_matches('\u{feff}').lines().next().unwrap_or_default();
    let Some(body) = line.split_whitespace().nth(1) else {
        bail!(Config, "{} does not hold a public key", path.display())
    };
    Ok(format!("line={} body={}\n{}", quote(line), quote(body), include_str!("deploy_key.sh")))
}
