//! This machine's accounts. PAM's modules run in a child process, where they can neither crash nor stall the master.

mod library;

use std::io::Read;
use std::time::Duration;

use brine_config::Config;
use brine_host::{Command, Host};
use brine_text::codec::Codec;
use brine_value::{Error, Result, Str, bail};

const TIME_LIMIT: Duration = Duration::from_secs(30);
const ACCEPTED: &str = "brine: accepted";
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

pub(crate) fn check(config: &Config, user: &str, password: &str) -> Result<Option<Vec<Str>>> {
    let setting = |name, usual: &str| config.text(name).unwrap_or_else(|| usual.into());
    let question = [&setting("auth.pam.service", "login"), user, password].join("\0");
    let codec = Codec::from_name(&setting("auth.pam.encoding", "utf-8"))?;
    // The error would quote a character of the password.
    let Ok(question) = codec.encode(&question, "strict") else { return Ok(None) };
    let host = Host::default();
    let output =
        host.probe(&Command::new("/proc/self/exe").arg("pam").stdin(question).timeout(TIME_LIMIT))?;
    match output.stdout_text().lines().last() {
        Some(ACCEPTED) if output.succeeded() => Ok(Some(groups(&host, user))),
        Some(DENIED) => Ok(None),
        _ => {
            bail!(Execution, "PAM failed, or took over {} s: {}", TIME_LIMIT.as_secs(), output.stderr_text())
        }
    }
}

fn groups(host: &Host, user: &str) -> Vec<Str> {
    let accounts = host.accounts();
    let ids = accounts.user_by_name(user).map(|user| accounts.group_ids_of(&user)).unwrap_or_default();
    ids.into_iter()
        .filter_map(|id| accounts.group_by_id(id))
        .map(|group| group.name.as_str().into())
        .collect()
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
    Ok(format!("\n{}", if library::accepts(service, user, password)? { ACCEPTED } else { DENIED }))
}
