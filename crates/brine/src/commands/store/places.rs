//! A single master's files, and how to work on them while it does not.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use brine_config::Config;
use brine_link::local::{Address, Server};
use brine_store::Snapshot;
use brine_value::{Error, ErrorKind, Result};
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

pub const STORE: &str = "brine.sqlite3";
/// The start of the names of the folders that these commands make. No backup holds one.
pub const OWN_PREFIX: &str = ".brine-";

pub fn store_file(config: &Config) -> PathBuf {
    config.path("cachedir").join(STORE)
}

/// It is there once the store has been moved to a cluster.
pub fn moved_mark(config: &Config) -> PathBuf {
    config.path("cachedir").join("brine.moved")
}

pub fn require_unmoved(config: &Config) -> Result<()> {
    if !moved_mark(config).exists() {
        return Ok(());
    }
    let message =
        "This master's store was moved to a cluster, and its old files would send queued jobs again";
    let hint = "set store_url, or go back with `brine store backup` and then `brine store restore --force`";
    Err(Error::new(ErrorKind::Config, message).with_hint(hint))
}

/// A private folder on the file system of `place`, which need not exist yet.
pub fn scratch_folder(place: &Path, purpose: &str) -> Result<TempDir> {
    let parent = place.ancestors().find(|folder| folder.is_dir()).unwrap_or(place);
    let made = tempfile::Builder::new()
        .prefix(&format!("{OWN_PREFIX}{purpose}-"))
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(parent);
    made.map_err(|cause| Error::io(format_args!("make a folder in {}", parent.display()), cause))
}

/// A folder that holds a copy of the store, as [`STORE`].
pub fn copy_of_store(config: &Config) -> Result<TempDir> {
    for needed in [store_file(config), config.path("pki_dir").join("master.pem")] {
        if let Err(cause) = needed.metadata() {
            let hint = "run this as root or as the master's user, with the settings of a master that has run";
            return Err(Error::io(format_args!("read {}", needed.display()), cause).with_hint(hint));
        }
    }
    let folder = scratch_folder(&config.path("cachedir"), "copy")?;
    Snapshot::take(&store_file(config), &folder.path().join(STORE))?;
    Ok(folder)
}

/// It holds the master's socket, so the master cannot start meanwhile.
pub struct Standstill {
    _socket: Option<Server>,
    _runtime: Runtime,
}

impl Standstill {
    pub fn require(config: &Config) -> Result<Self> {
        let address = Address::of_master(config);
        if UnixStream::connect(address.path()).is_ok() {
            let message = format!("The master is running: it answers on {}", address.path().display());
            return Err(Error::new(ErrorKind::Execution, message)
                .with_hint("stop it first; nothing has been changed"));
        }
        let runtime = Builder::new_current_thread().enable_io().build();
        let runtime = runtime.map_err(|cause| Error::io("start the runtime", cause))?;
        let entered = runtime.enter();
        // A missing folder is left for the master to make, since it may have to be another account's.
        let socket = config.path("sock_dir").is_dir().then(|| Server::bind(address)).transpose()?;
        drop(entered);
        Ok(Self { _socket: socket, _runtime: runtime })
    }
}
