//! What on a host would defeat a bootstrap, found before anything is changed.

use std::path::Path;

use brine_config::{Config, read_mapping};
use brine_link::trust::MasterKey;
use brine_text::glob;
use brine_value::{Dict, Error, ErrorKind, Result};

use super::service::Manager;
use super::setup::{BINARY, CONFIG_FOLDER, MINION, SETTINGS, main_settings};

/// The settings that decide whether the minion reaches this master, and as whom.
const DECISIVE: [&str; 4] = ["id", "master", "master_finger", "master_port"];

pub(super) fn refuse(message: impl Into<String>, hint: impl Into<String>) -> Result<()> {
    Err(Error::new(ErrorKind::Execution, message).with_hint(hint))
}

pub(super) fn check_machine() -> Result<()> {
    if !rustix::process::geteuid().is_root() {
        return refuse("Only root can install a minion", "log in as root, or pass --sudo");
    }
    let is_foreign =
        |path: &&str| Path::new(path).exists() && !std::fs::read_link(path).is_ok_and(|it| it == *BINARY);
    if let Some(other) = ["/usr/bin/salt-minion", MINION].into_iter().find(is_foreign) {
        let hint = "upgrade it in that way, or remove it first; its key and settings can stay";
        return refuse(format!("{other} was installed in another way"), hint);
    }
    Manager::of_this_machine().check()
}

/// No file that is read after bootstrap's own may contradict it.
pub(super) fn check_later_files(settings: &Dict) -> Result<()> {
    let mut files = glob::expand(Path::new(SETTINGS).with_file_name("*.conf"));
    files.retain(|file| file.as_os_str() > Path::new(SETTINGS).as_os_str());
    if let Some(include) = main_settings()?.get("include").filter(|include| include.is_true()) {
        for pattern in
            include.to_vec().filter(|_| include.as_str().is_none()).unwrap_or_else(|| vec![include])
        {
            files.extend(glob::expand(Path::new(CONFIG_FOLDER).join(&*pattern.to_str())));
        }
    }
    for file in files {
        let later = read_mapping(&file)?;
        let differs = |name: &&str| {
            later
                .get(*name)
                .zip(settings.get(*name))
                .is_some_and(|(theirs, ours)| theirs.to_str() != ours.to_str())
        };
        if let Some(name) = DECISIVE.into_iter().find(differs) {
            let message =
                format!("{} sets another '{name}', which would outweigh {SETTINGS}", file.display());
            return refuse(message, "remove that setting from it");
        }
    }
    Ok(())
}

/// `config` has the new settings.
pub(super) fn check_master_key(config: &Config) -> Result<()> {
    let trust = MasterKey(config);
    if !trust.may_change() && trust.pinned()?.is_some_and(|pinned| trust.check_finger(&pinned).is_err()) {
        let message = format!("{} holds the key of another master", trust.path().display());
        return refuse(message, "if the host is to obey this master, remove that file");
    }
    Ok(())
}
