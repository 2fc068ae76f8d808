//! How `git` reaches a remote. Secrets travel in its environment, and never in its arguments or on disk.

use std::path::Path;

use brine_host::{self as host, Command, Host, Writer};
use brine_text::hash::from_hex;
use brine_value::{Error, ErrorKind, Result, Str, bail};

use super::settings::Settings;

const CREDENTIAL_HELPER: &str = r#"!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$BRINE_GIT_USER" "$BRINE_GIT_PASSWORD"; }; f"#;
const SSH: &str = r#"ssh -o ConnectTimeout=30 -o IdentitiesOnly=yes -o PreferredAuthentications=publickey -i "$BRINE_GIT_KEY""#;
/// It answers nothing else, such as whether to trust a new host.
const PASSPHRASE_PROMPTER: &str =
    "#!/bin/sh\ncase $1 in *passphrase*) printf '%s\\n' \"$BRINE_GIT_PASSPHRASE\" ;; *) exit 1 ;; esac\n";

pub(super) struct Access {
    /// Without the user name and password of an HTTP address.
    pub url: String,
    login: Option<(Str, Str)>,
    key: Option<Str>,
    passphrase: Option<Str>,
    proxy: Option<Str>,
    verifies_tls: bool,
}

impl Access {
    pub fn new(written: &str, settings: &Settings) -> Result<Self> {
        let (url, embedded) = split_login(written);
        if url.is_empty() || url.starts_with('-') || url.contains(char::is_control) {
            bail!(Config, "it is not a URL");
        }
        let given = match (settings.text("user"), settings.text("password")) {
            _ if origin(&url).is_none() => None,
            (None, None) => None,
            (Some(_), Some(_)) if url.starts_with("http://") && !settings.flag("insecure_auth") => {
                let error = Error::new(ErrorKind::Config, "its password would be sent without encryption");
                return Err(error.with_hint("use https://, or set insecure_auth"));
            }
            (Some(user), Some(password)) => Some((user, password)),
            _ => bail!(Config, "'user' and 'password' must be given together"),
        };
        Ok(Self {
            url,
            login: embedded.or(given),
            key: settings.text("privkey"),
            passphrase: settings.text("passphrase"),
            proxy: settings.text("proxy"),
            verifies_tls: settings.flag("ssl_verify"),
        })
    }

    /// Adds to a `git` command that has no subcommand yet. `folder` is private.
    pub fn grant(&self, mut git: Command, folder: &Path) -> Result<Command> {
        git = git.env("GIT_TERMINAL_PROMPT", "0").args([
            "-c",
            "http.lowSpeedLimit=1",
            "-c",
            "http.lowSpeedTime=60",
        ]);
        if let (Some((user, password)), Some(origin)) = (&self.login, origin(&self.url)) {
            // No other helper gets to store the password, and no host that this one redirects to gets to see it.
            let helper = format!("credential.{origin}.helper={CREDENTIAL_HELPER}");
            git = git.args(["-c", "credential.helper=", "-c", &helper]);
            git = git.env("BRINE_GIT_USER", &**user).env("BRINE_GIT_PASSWORD", &**password);
        }
        if let Some(key) = &self.key {
            git = git.env("GIT_SSH_COMMAND", SSH).env("BRINE_GIT_KEY", &**key);
        }
        if let Some(passphrase) = &self.passphrase {
            let prompter = folder.join("passphrase.sh");
            Writer::new(&Host::default()).replace_file(
                &prompter,
                PASSPHRASE_PROMPTER,
                host::Access::mode(0o700),
            )?;
            git = git.env("SSH_ASKPASS", prompter).env("SSH_ASKPASS_REQUIRE", "force");
            git = git.env("BRINE_GIT_PASSPHRASE", &**passphrase);
        }
        if let Some(proxy) = &self.proxy {
            git = git.env("http_proxy", &**proxy).env("https_proxy", &**proxy);
        }
        Ok(if self.verifies_tls { git } else { git.env("GIT_SSL_NO_VERIFY", "true") })
    }
}

/// The scheme and host of an HTTP address.
fn origin(url: &str) -> Option<&str> {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"))?;
    Some(&url[..url.len() - rest.len() + rest.find('/').unwrap_or(rest.len())])
}

/// A URL without the user name and password that it may hold, and those. A token stands alone as the name.
pub(super) fn split_login(url: &str) -> (String, Option<(Str, Str)>) {
    let parts = origin(url).and_then(|origin| origin.rsplit_once('@')?.0.split_once("://"));
    let Some((scheme, login)) = parts else { return (url.into(), None) };
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let rest = &url[scheme.len() + "://".len() + login.len() + "@".len()..];
    (format!("{scheme}://{rest}"), Some((percent_decoded(user), percent_decoded(password))))
}

fn percent_decoded(text: &str) -> Str {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part.get(..2).and_then(from_hex) {
            Some(byte) => bytes.extend(byte.into_iter().chain(part[2..].bytes())),
            None => bytes.extend("%".bytes().chain(part.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into()
}
