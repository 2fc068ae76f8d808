//! Minions' keys in the master's `pki_dir`: a folder for each status, and a file for each id.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind::NotFound;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brine_config::Config;
use brine_host::{Host, Links, Writer, metadata, private, read_regular};
use brine_master::{KeyStatus, KeyStore, Stamp};
use brine_protocol::{MinionId, PublicKey};
use brine_store_postgres::PostgresKeys;
use brine_text::hash::Algorithm;
use brine_value::{Error, Result};

use crate::identity::write_public;
use crate::pem;

/// A file for each minion that has used the native link: the format's version, and the SHA-256 of its key.
const PINS: &str = "minions_native";
const PIN_VERSION: &str = "1 ";

/// The minions' keys of the master with these settings: in its cluster's database, or else in its `pki_dir`.
pub fn key_store(config: &Config) -> Arc<dyn KeyStore> {
    match config.text("store_url") {
        Some(url) => Arc::new(PostgresKeys::new(url, config.flag("preserve_minion_cache"))),
        None => Arc::new(PkiDir::new(config)),
    }
}

pub struct PkiDir(PathBuf);

impl PkiDir {
    /// Each status with its folder, which is also its name in Salt's output.
    pub const FOLDERS: [(KeyStatus, &str); 4] = [
        (KeyStatus::Pending, "minions_pre"),
        (KeyStatus::Rejected, "minions_rejected"),
        (KeyStatus::Accepted, "minions"),
        (KeyStatus::Denied, "minions_denied"),
    ];

    pub fn new(config: &Config) -> Self {
        Self(config.path("pki_dir"))
    }

    /// Makes the folders, into which an operator may copy keys.
    pub fn create(&self) -> Result<()> {
        private::create_directory(&self.0)?;
        let mut names = Self::FOLDERS.iter().map(|(_, name)| *name).chain(["minions_autosign"]);
        names.try_for_each(|name| private::create_directory(&self.0.join(name)))
    }

    fn path(&self, status: KeyStatus, id: &MinionId) -> PathBuf {
        self.folder(status).join(&**id)
    }

    fn pin_path(&self, id: &MinionId) -> PathBuf {
        self.0.join(PINS).join(&**id)
    }

    fn folder(&self, status: KeyStatus) -> PathBuf {
        let name = Self::FOLDERS.iter().find(|(listed, _)| *listed == status).map_or("", |(_, name)| name);
        self.0.join(name)
    }
}

impl KeyStore for PkiDir {
    fn list(&self, status: KeyStatus) -> Result<Vec<MinionId>> {
        let folder = self.folder(status);
        let unreadable = |cause| Error::io(format_args!("read {}", folder.display()), cause);
        let entries = match fs::read_dir(&folder) {
            Err(cause) if cause.kind() == NotFound => return Ok(Vec::new()),
            entries => entries.map_err(unreadable)?,
        };
        let mut ids = Vec::new();
        for entry in entries {
            ids.extend(
                entry.map_err(unreadable)?.file_name().to_str().and_then(|name| MinionId::new(name).ok()),
            );
        }
        Ok(ids)
    }

    fn get(&self, status: KeyStatus, id: &MinionId) -> Result<Option<PublicKey>> {
        let path = self.path(status, id);
        let Some(found) = metadata(&path, Links::Follow)? else { return Ok(None) };
        let key = if found.is_file() { pem::decode_public(&read_regular(&path)?) } else { None };
        Ok(Some(key.unwrap_or_default()))
    }

    fn put(&self, status: KeyStatus, id: &MinionId, key: &PublicKey) -> Result<()> {
        private::create_directory(&self.0)?;
        private::create_directory(&self.folder(status))?;
        write_public(&self.path(status, id), key)
    }

    fn rename(&self, id: &MinionId, from: KeyStatus, to: KeyStatus) -> Result<bool> {
        private::create_directory(&self.folder(to))?;
        Writer::new(&Host::default()).try_rename(&self.path(from, id), &self.path(to, id))
    }

    fn stamp(&self, status: KeyStatus, id: &MinionId) -> Option<Stamp> {
        Stamp::of(&fs::metadata(self.path(status, id)).ok()?)
    }

    fn remove(&self, status: KeyStatus, id: &MinionId) -> Result<()> {
        remove_file(&self.path(status, id))?;
        if status == KeyStatus::Accepted { self.unpin(id) } else { Ok(()) }
    }

    /// It waits for no disk, since a whole fleet may arrive at once, and a pin that is lost is made again.
    fn pin(&self, id: &MinionId, key: &PublicKey) -> Result<()> {
        if self.is_pinned(id, key)? {
            return Ok(());
        }
        private::create_directory(&self.0.join(PINS))?;
        let path = self.pin_path(id);
        let file = fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(&path);
        let written = file.and_then(|mut file| file.write_all(pin_text(key).as_bytes()));
        written.map_err(|cause| Error::io(format_args!("write {}", path.display()), cause))
    }

    /// Only a whole record for another key is no pin: one that is damaged or of a later format holds.
    fn is_pinned(&self, id: &MinionId, key: &PublicKey) -> Result<bool> {
        if metadata(self.pin_path(id), Links::Follow)?.is_none() {
            return Ok(false);
        }
        let (found, own) = (read_regular(self.pin_path(id))?, pin_text(key));
        let is_whole = found.starts_with(PIN_VERSION.as_bytes()) && found.len() == own.len();
        Ok(!is_whole || found == own.as_bytes())
    }

    fn unpin(&self, id: &MinionId) -> Result<()> {
        remove_file(&self.pin_path(id))
    }

    fn revision(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for (_, name) in Self::FOLDERS {
            fs::metadata(self.0.join(name)).and_then(|folder| folder.modified()).ok().hash(&mut hasher);
        }
        hasher.finish()
    }
}

fn pin_text(key: &PublicKey) -> String {
    format!("{PIN_VERSION}{}\n", Algorithm::Sha256.hex(key.der()))
}

fn remove_file(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != NotFound => {
            Err(Error::io(format_args!("remove {}", path.display()), cause))
        }
        _ => Ok(()),
    }
}
