//! Opens the store that a master's settings name, and `brine store`.

mod archive;
mod backup;
mod places;
mod relocation;
mod restore;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use brine_config::{Config, Role};
use brine_link::{PkiDir, pem};
use brine_master::store::SharedStore;
use brine_master::{KeyStatus, KeyStore, Store};
use brine_protocol::PublicKey;
use brine_store::SqliteStore;
use brine_store_postgres::PostgresStore;
use brine_value::{Error, ErrorKind, Result, bail};
use clap::{Parser, ValueEnum};

use crate::cli::{ConfigFlags, Invocation};

/// Backs up or restores a single master's store and keys, or moves them into a cluster's database.
#[derive(Parser)]
struct Flags {
    /// What to do
    action: Action,
    /// The backup to write or read
    file: Option<PathBuf>,
    /// Replace an existing backup, or the master's present store and keys
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    config: ConfigFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Action {
    /// Write the store and pki_dir to FILE; the master may be running
    Backup,
    /// Put back what FILE holds; the master must be stopped
    Restore,
    /// Copy the store and the minions' keys into the empty database that store_url names
    Move,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let Flags { action, file, force, config } = invocation.parse()?;
    if let Some(folder) = config.config_dir.as_ref().filter(|folder| !folder.is_dir()) {
        // The defaults would name another master's files.
        bail!(Config, "There is no folder of settings at {}", folder.display());
    }
    if file.as_ref().is_some_and(|file| file.as_os_str() == "-") {
        invocation.refuse("FILE must be a file; a backup does not go through a pipe");
    }
    let config = || config.load(Role::Master);
    match (action, file) {
        (Action::Backup, Some(file)) => backup::run(&single(config()?)?, &file, force)?,
        (Action::Restore, Some(file)) => restore::run(&single(config()?)?, &file, force)?,
        (Action::Move, None) if !force => relocation::run(&config()?)?,
        (Action::Move, _) => {
            invocation.refuse("move takes no FILE and no --force; store_url names the database")
        }
        (_, None) => invocation.refuse("name the backup's FILE"),
    }
    Ok(ExitCode::SUCCESS)
}

fn single(config: Config) -> Result<Config> {
    if config.text("store_url").is_none() {
        return Ok(config);
    }
    Err(Error::new(ErrorKind::Config, "This master has store_url, so its store is its cluster's database").with_hint(
        "use PostgreSQL's own tools, such as pg_dump and pg_restore, and keep a copy of master.pem, master.pub and \
         secrets.key from pki_dir",
    ))
}

/// `own_key` is the master's, which every master of a cluster must have.
pub async fn open(config: &Config, own_key: &PublicKey) -> Result<Arc<dyn Store>> {
    let Some(url) = config.text("store_url") else {
        places::require_unmoved(config)?;
        return Ok(Arc::new(SqliteStore::open(&places::store_file(config))?));
    };
    let store = PostgresStore::open(&url).await?;
    let agreed = PublicKey::from_der(&store.agree("master.pub", own_key.der().to_vec()).await?);
    if agreed != *own_key {
        let message = format!(
            "This master's key is not its cluster's, which is {}",
            pem::fingerprint(&agreed, config)?
        );
        let folder = config.path("pki_dir");
        let hint = format!(
            "copy master.pem, master.pub and secrets.key from another master to {}",
            folder.display()
        );
        return Err(Error::new(ErrorKind::Config, message).with_hint(hint));
    }
    let has_own_keys = || PkiDir::new(config).list(KeyStatus::Accepted).is_ok_and(|ids| !ids.is_empty());
    if has_own_keys() && store.keys(None).await?.is_empty() {
        log::warn!(
            "The accepted keys in pki_dir are not used: with store_url, keys are kept in the database; \
             `brine store move` brings them there"
        );
    }
    Ok(Arc::new(store))
}
