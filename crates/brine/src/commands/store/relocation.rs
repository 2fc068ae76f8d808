//! `brine store move`.

use brine_config::Config;
use brine_link::{Identity, PkiDir};
use brine_master::{KeyStatus, KeyStore};
use brine_store::Snapshot;
use brine_store_postgres::Import;
use brine_value::{Error, ErrorKind, Result, bail};

use super::places::{self, STORE, Standstill};
use crate::cli::say;

pub fn run(config: &Config) -> Result<()> {
    let Some(url) = config.text("store_url") else {
        let hint = "stop the master, set store_url in its settings, and run this before you start it again";
        return Err(Error::new(ErrorKind::Config, "There is no store_url to move to").with_hint(hint));
    };
    let _standstill = Standstill::require(config)?;
    let (folder, source) = (places::copy_of_store(config)?, places::store_file(config));
    let snapshot = Snapshot::open(&folder.path().join(STORE), &source)?;
    let import = Import::begin(&url)?;
    let mut counts = move_keys(config, &import)?;
    for table in snapshot.tables()? {
        let stored = snapshot.read(&table, |rows| import.table(&table.name, &table.columns, rows))?;
        counts.push((table.name, table.rows, stored));
    }
    if let Some((name, found, stored)) = counts.iter().find(|(_, found, stored)| found != stored) {
        bail!(Execution, "Nothing was moved: the database took {stored} of {found} {name}");
    }
    import.commit(snapshot.newest_cursor()?)?;
    let mark = places::moved_mark(config);
    std::fs::write(&mark, "").map_err(|cause| Error::io(format_args!("write {}", mark.display()), cause))?;

    say("Moved, and counted in the database:");
    counts.iter().for_each(|(name, _, stored)| say(format_args!("{stored:>10} {name}")));
    say(format_args!(
        "\nNext:\n  1. Start this master. Its minions come back with the keys that they have.\n  \
         2. Copy master.pem, master.pub, secrets.key and any signing keys from {}\n     \
         to each further master, give it the same settings and roots, and start it.\n  \
         3. List the masters in the minions' `master`, or put them behind a load balancer.\n\n\
         {} and the minions' key files are as they were, and are no longer used.",
        config.path("pki_dir").display(),
        source.display(),
    ));
    Ok(())
}

/// For each kind, its name, how many there were, and how many the database has.
fn move_keys(config: &Config, import: &Import) -> Result<Vec<(String, i64, i64)>> {
    let (files, mut keys, mut pins) = (PkiDir::new(config), Vec::new(), Vec::new());
    for (status, _) in PkiDir::FOLDERS {
        for id in files.list(status)? {
            let Some(key) = files.get(status, &id)? else { continue };
            if status == KeyStatus::Accepted && files.is_pinned(&id, &key)? {
                pins.push((id.clone(), key.clone()));
            }
            keys.push((id, status, key));
        }
    }
    let mut agreements = vec![("master.pub", Identity::of(config)?.public_key().der().to_vec())];
    // A master that has sealed nothing has no such key until it joins.
    if config.path("pki_dir").join("secrets.key").exists() {
        agreements.push(("secrets.key", brine_master::secrets_proof(config)?));
    }
    import.agreements(&agreements)?;
    Ok(vec![
        ("keys".into(), keys.len() as i64, import.keys(&keys)?),
        ("pins".into(), pins.len() as i64, import.pins(&pins)?),
    ])
}
