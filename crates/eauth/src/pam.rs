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
    let setting = |name, usual: &str| config.text(name).unwrap_or_else(|| usual.into());
    let question = [&setting("auth.pam.service", "login"), user, password].join("\0");
    let codec = Codec::from_name(&setting("auth.pam.encoding", "utf-8"))?;
    // The error would quote a character of the password.
    let Ok(question) = codec.encode(&question, "strict") else { return Ok(None) };
    let host = Host::default();
    let output =
        host.probe(&Command::new("/proc/self/exe").arg("pam").stdin(question).timeout(TIME_LIMIT))?;
    match output.stdout_text().lines().last() {
        Some(ACCEPTED) if output.succeeded() => Ok(Some(account(&host, user))),
        Some(line) if output.succeeded() && line.starts_with(RENAMED) => {
            Ok(Some(account(&host, &line[RENAMED.len()..])))
        }
        Some(DENIED) => Ok(None),
        _ => {
            bail!(Execution, "PAM failed, or took over {} s: {}", TIME_LIMIT.as_secs(), output.stderr_text())
        }
    }
}

/// SSSD and winbind find an account under several spellings, and answer with its own.
fn account(host: &Host, name: &str) -> Account {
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

/// The child's side: reads a service, a name and a password, and gives what to print.
pub fn answer(mut input: impl Read) -> Result<String> {
    check_built_in()?;
    let mut question = Vec::new();
    input.read_to_end(&mut question).map_err(|cause| Error::io("read the login", cause))?;
    let parts: Vec<_> = question.split(|&byte| byte == 0).flat_map(std::ffi::CString::new).collect();
    let [service, user, password] = &parts[..] else {
        bail!(Value, "The login is malformed; see auth.pam.encoding")
    };
    // A module may have printed part of a line.
    Ok(match library::accepted_name(service, user, password)? {
        Some(name) if name == *user => format!("\n{ACCEPTED}"),
        Some(name) => format!("\n{RENAMED}{}", name.to_string_lossy()),
        None => format!("\n{DENIED}"),
    })
}
