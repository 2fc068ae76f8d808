//! `brine store backup`.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use brine_config::Config;
use brine_host::{Access, Host, Links, Writer, metadata, read_regular};
use brine_link::PkiDir;
use brine_master::KeyStore;
use brine_value::{Data, Error, ErrorKind, Result, bail};

use super::archive::{self, KeyFile};
use super::places::{self, OWN_PREFIX, STORE};
use crate::cli::{complain, say};

/// Readings of `pki_dir`, while keys keep moving in it.
const ATTEMPTS: usize = 5;
/// Links are followed, and may lead in a circle.
const MAX_DEPTH: usize = 16;

pub fn run(config: &Config, file: &Path, replaces: bool) -> Result<()> {
    check_destination(config, file)?;
    if !replaces && metadata(file, Links::Keep)?.is_some() {
        let message = format!("{} exists", file.display());
        return Err(Error::new(ErrorKind::Invocation, message).with_hint("pass --force to replace it"));
    }
    let (host, user) = (Host::default(), Some(rustix::process::geteuid().as_raw()));
    let mut draft = Writer::new(&host).draft(file, Access { user, ..Access::PRIVATE_FILE }, Links::Keep)?;
    // The keys come second, so they include any that the store's secrets were sealed with.
    let (copy, keys) = (places::copy_of_store(config)?, read_keys(config)?);
    archive::write(&mut draft, &copy.path().join(STORE), &keys)
        .map_err(|cause| Error::io(format_args!("write {}", file.display()), cause))?;
    draft.commit()?;
    if config.given("cluster_pki_dir").is_some_and(Data::is_true) {
        complain("warning: secrets.key is in cluster_pki_dir, which is not in the backup");
    }
    say(format_args!(
        "Wrote {}. It holds the master's private keys: keep it as safe as the master.",
        file.display()
    ));
    Ok(())
}

/// FILE is easily taken for what to back up.
fn check_destination(config: &Config, file: &Path) -> Result<()> {
    let real = |path: &Path| fs::canonicalize(Path::new(".").join(path)).ok();
    let Some(folder) = file.parent().and_then(real) else { return Ok(()) };
    let is_store = file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(STORE))
        && real(&config.path("cachedir")).as_ref() == Some(&folder);
    if is_store || real(&config.path("pki_dir")).is_some_and(|keys| folder.starts_with(keys)) {
        let message = format!("{} is among the master's own files", file.display());
        return Err(Error::new(ErrorKind::Invocation, message).with_hint("FILE is where to write the backup"));
    }
    Ok(())
}

/// A key that is accepted during a reading could be missed in both of its folders.
fn read_keys(config: &Config) -> Result<Vec<KeyFile>> {
    let (store, mut files) = (PkiDir::new(config), Vec::new());
    for _ in 0..ATTEMPTS {
        let before = store.revision();
        files.clear();
        let outcome = read_tree(&config.path("pki_dir"), PathBuf::new(), &mut files);
        if store.revision() == before {
            return outcome.map(|()| files);
        }
    }
    files.clear();
    complain("warning: minions' keys kept changing, so one that was accepted just now may be missing");
    read_tree(&config.path("pki_dir"), PathBuf::new(), &mut files).map(|()| files)
}

fn read_tree(place: &Path, path: PathBuf, files: &mut Vec<KeyFile>) -> Result<()> {
    let Some(found) = metadata(place, Links::Follow)?.filter(|it| it.is_file() || it.is_dir()) else {
        complain(format_args!(
            "warning: {} is neither a file nor a folder, and is left out",
            place.display()
        ));
        return Ok(());
    };
    let content = found.is_file().then(|| read_regular(place)).transpose()?;
    let (mode, modified) = (found.mode() & 0o777, found.mtime().try_into().unwrap_or_default());
    files.push(KeyFile { path: path.clone(), mode, modified, content });
    if found.is_file() {
        return Ok(());
    }
    if path.components().count() >= MAX_DEPTH {
        bail!(Value, "{} is {MAX_DEPTH} folders deep: a link may lead in a circle", place.display());
    }
    let unreadable = |cause| Error::io(format_args!("read {}", place.display()), cause);
    for entry in fs::read_dir(place).map_err(unreadable)? {
        let name = entry.map_err(unreadable)?.file_name();
        if !name.to_string_lossy().starts_with(OWN_PREFIX) {
            read_tree(&place.join(&name), path.join(&name), files)?;
        }
    }
    Ok(())
}
