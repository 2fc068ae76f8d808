//! The conformance suite on SQLite, and what is particular to a file.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use brine_master::Store;
use brine_master::store::{Bookmarks, Cursor, Happening, Receipt, TargetStatus, Via};
use brine_protocol::{JobReturn, MinionId};
use brine_store::SqliteStore;
use tempfile::{TempDir, tempdir};

use crate::conformance::{events_after, job, suite};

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
    rusqlite::Connection::open(&newer).unwrap().pragma_update(None, "user_version", 99).unwrap();
    fs::write(&other, "notes ".repeat(100)).unwrap();
    for (path, cause) in [(newer, "its schema is version 99"), (other, "not a database")] {
        let before = fs::read(&path).unwrap();
        let error = SqliteStore::open(&path).err().unwrap();
        assert!(error.message().contains(cause), "{error}");
        assert_eq!(fs::read(&path).unwrap(), before);
    }
}

/// The dump is of a store that version 1 wrote, for `a` with one job returned and another running.
#[tokio::test]
async fn a_version_one_store_opens_whole() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("store");
    rusqlite::Connection::open(&path).unwrap().execute_batch(include_str!("version-1.sql")).unwrap();
    let store = SqliteStore::open(&path).unwrap();

    let jobs = store.jobs(None, 10).await.unwrap();
    let [echo, sleep] = [0, 1].map(|index| jobs[index].order.clone());
    assert_eq!([&*echo.call.function, &*sleep.call.function], ["test.echo", "test.sleep"]);
    let echoed = store.targets(echo.jid, None, 1).await.unwrap().remove(0);
    assert_eq!((echoed.status, echoed.result.unwrap().value), (TargetStatus::Returned, "hello".into()));
    assert_eq!(store.minions().await.unwrap()[0].pillar.get("tier"), Some(&"gold".into()));

    assert_eq!(store.open_jobs().await.unwrap(), jobs[1..]);
    let late = store.record_return(sleep.jid, MinionId::new("a").unwrap(), JobReturn::failure("late"));
    assert_eq!(late.await.unwrap(), Receipt::Stored);
}

/// The dump is of a store that version 2 wrote: a job returned, a runner's return, and a job queued for `a`.
#[tokio::test]
async fn a_version_two_store_opens_whole() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("store");
    rusqlite::Connection::open(&path).unwrap().execute_batch(include_str!("version-2.sql")).unwrap();
    let store = SqliteStore::open(&path).unwrap();

    let (jobs, events) = (store.jobs(None, 10).await.unwrap(), events_after(&store, Cursor::default()).await);
    assert_eq!(
        jobs.iter().map(|job| &*job.order.call.function).collect::<Vec<_>>(),
        ["test.echo", "runner.test.arg", "test.ping"]
    );
    assert_eq!((events.len(), events[0].stamp), (5, jobs[0].created * 1_000_000));
    assert!(
        matches!(&events[1].happening, Happening::Returned { result, .. } if result.value == "hello".into())
    );
    assert_eq!(store.newest_event().await.unwrap(), events[4].cursor);

    let (a, via) = (MinionId::new("a").unwrap(), Via { connection: 1, spool: None });
    assert_eq!(store.sightings().await.unwrap()[0].0, a);
    assert_eq!(store.claim_queued(a, via, jobs[2].created, 10).await.unwrap(), [jobs[2].order.clone()]);
}

/// The store of version 2, taken to version 3, with a fired event and a bookmark as that version wrote them.
#[tokio::test]
async fn a_version_three_store_opens_whole() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("store");
    let steps = [
        include_str!("version-2.sql"),
        include_str!("../../src/schema/3.sql"),
        "INSERT INTO events (kind, stamp, tag, total, content) VALUES ('fired', 7, 'x', 157,
            X'82A56576656E7482A3746167A178A46461746101A76C696E65616765C0');
         UPDATE leases SET bookmarks = X'81A17204'; PRAGMA user_version = 3",
    ];
    rusqlite::Connection::open(&path).unwrap().execute_batch(&steps.concat()).unwrap();
    let store = SqliteStore::open(&path).unwrap();

    let events = events_after(&store, Cursor::default()).await;
    assert_eq!((store.jobs(None, 10).await.unwrap().len(), events.len()), (3, 6));
    assert!(matches!(&events[5].happening, Happening::Fired(fired) if &*fired.event.tag == "x"));
    let lease = store.acquire_lease("prune".into(), "m".into(), 0..0).await.unwrap().unwrap();
    assert_eq!(store.bookmarks(lease).await.unwrap(), Bookmarks::from([("r".into(), Cursor(4))]));
    assert!(store.session([0; 32]).await.unwrap().is_none());
}
