//! This machine's accounts. PAM's modules run in a child process, where they can neither crash nor stall the master.

mod library;

use std::io::Read;
use std::time::Duration;

use brine_config::Config;
use brine_host::{Command, Host};
use brine_text::codec::Codec;
use brine_value::{Error, Result, bail};

use crate::Account;

const TIME_LIMIT: Duration = Duration::from_secs(30);
const ACCEPTED: &str = "brine: accepted";
/// Comes before the name, if a module has changed it.
const RENAMED: &str = "brine: accepted as ";
/// The account may be used. It says nothing of a password.
const USABLE: &str = "brine: usable";
const DENIED: &str = "brine: denied";

pub(crate) fn check_built_in() -> Result<()> {
    if cfg!(target_feature = "crt-static") {
        bail!(
            Config,
            "The eauth system \"pam\" is not available in a static build, which cannot load this machine's libpam"
        );
    }
    Ok(())
}

pub(crate) fn check(config: &Config, user: &str, password: &str) -> Result<Option<Account>> {
    Ok(match ask(config, &[user, password])?.as_str() {
        ACCEPTED => Some(account(user)),
        other => other.strip_prefix(RENAMED).map(account),
    })
}

/// Whether the service's `account` rules still admit the user, as `sshd` asks for a login by key. It blocks.
pub fn is_usable(config: &Config, user: &str) -> Result<bool> {
    Ok(ask(config, &[user])? == USABLE)
}

/// Gives the child's verdict.
fn ask(config: &Config, login: &[&str]) -> Result<String> {
    let setting = |name, usual: &str| config.text(name).unwrap_or_else(|| usual.into());
    let question = format!("{}\0{}", setting("auth.pam.service", "login"), login.join("\0"));
    let codec = Codec::from_name(&setting("auth.pam.encoding", "utf-8"))?;
    // The error would quote a character of the password.
    let Ok(question) = codec.encode(&question, "strict") else { return Ok(DENIED.into()) };
    let output = Host::default()
        .probe(&Command::new("/proc/self/exe").arg("pam").stdin(question).timeout(TIME_LIMIT))?;
    match output.stdout_text().lines().last() {
        Some(line) if output.succeeded() && (line == USABLE || line.starts_with(ACCEPTED)) => Ok(line.into()),
        Some(DENIED) => Ok(DENIED.into()),
        _ => {
            bail!(Execution, "PAM failed, or took over {} s: {}", TIME_LIMIT.as_secs(), output.stderr_text())
        }
    }
}

/// SSSD and winbind find an account under several spellings, and answer with its own.
fn account(name: &str) -> Account {
    let host = Host::default();
    let accounts = host.accounts();
    let Some(user) = accounts.user_by_name(name) else {
        return Account { name: name.into(), groups: Vec::new() };
    };
    let groups = accounts.group_ids_of(&user).into_iter().filter_map(|id| accounts.group_by_id(id));
    Account {
        name: user.name.as_str().into(),
        groups: groups.map(|group| group.name.as_str().into()).collect(),
    }
}

/// The child's side: reads a service, a name and perhaps a password, and gives what to print.
pub fn answer(mut input: impl Read) -> Result<String> {
    check_built_in()?;
    let mut question = Vec::new();
    input.read_to_end(&mut question).map_err(|cause| Error::io("read the login", cause))?;
    let parts: Vec<_> = question.split(|&byte| byte == 0).flat_map(std::ffi::CString::new).collect();
    let (service, user, password) = match &parts[..] {
        [service, user] => (service, user, None),
        [service, user, password] => (service, user, Some(password.as_c_str())),
        _ => bail!(Value, "The login is malformed; see auth.pam.encoding"),
    };
    // A module may have printed part of a line.
    Ok(match library::accepted_name(service, user, password)? {
        Some(_) if password.is_none() => format!("\n{USABLE}"),
        Some(name) if name == *user => format!("\n{ACCEPTED}"),
        Some(name) => format!("\n{RENAMED}{}", name.to_string_lossy()),
        None => format!("\n{DENIED}"),
    })
}
