//! Opens the store that a master's settings name.

use std::sync::Arc;

use brine_config::Config;
use brine_link::{PkiDir, pem};
use brine_master::store::SharedStore;
use brine_master::{KeyStatus, KeyStore, Store};
use brine_protocol::PublicKey;
use brine_store::SqliteStore;
use brine_store_postgres::PostgresStore;
use brine_value::{Error, ErrorKind, Result};

/// `own_key` is the master's, which every master of a cluster must have.
pub async fn open(config: &Config, own_key: &PublicKey) -> Result<Arc<dyn Store>> {
    let Some(url) = config.text("store_url") else {
        return Ok(Arc::new(SqliteStore::open(&config.path("cachedir").join("brine.sqlite3"))?));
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
            "The accepted keys in pki_dir are not used: with store_url, keys are kept in the database"
        );
    }
    Ok(Arc::new(store))
}
