//! The conformance suite on SQLite, and what is particular to a file.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use brine_master::Store;
use brine_store::SqliteStore;
use tempfile::{TempDir, tempdir};

use crate::conformance::{job, suite};

fn empty_store() -> (Arc<dyn Store>, TempDir) {
    let folder = tempdir().unwrap();
    (Arc::new(SqliteStore::open(&folder.path().join("store")).unwrap()), folder)
}

suite!(empty_store());

#[tokio::test]
async fn jobs_outlast_the_process_in_private_files() {
    let (store, folder) = empty_store();
    store.create_job(job(1), Vec::new()).await.unwrap();
    for entry in fs::read_dir(folder.path()).unwrap() {
        assert_eq!(entry.unwrap().metadata().unwrap().mode() & 0o777, 0o600);
    }
    let again = SqliteStore::open(&folder.path().join("store")).unwrap();
    assert_eq!(again.jobs(None, 10).await.unwrap(), [job(1)]);
}

#[test]
fn a_newer_schema_or_another_file_is_refused_untouched() {
    let folder = tempdir().unwrap();
    let (newer, other) = (folder.path().join("newer"), folder.path().join("other"));
    rusqlite::Connection::open(&newer).unwrap().pragma_update(None, "user_version", 2).unwrap();
    fs::write(&other, "notes ".repeat(100)).unwrap();
    for (path, cause) in [(newer, "its schema is version 2"), (other, "not a database")] {
        let before = fs::read(&path).unwrap();
        let error = SqliteStore::open(&path).err().unwrap();
        assert!(error.message().contains(cause), "{error}");
        assert_eq!(fs::read(&path).unwrap(), before);
    }
}
