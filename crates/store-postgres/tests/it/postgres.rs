//! The conformance suite on PostgreSQL, and what is particular to a server.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex};

use brine_master::Store;
use brine_master::store::SharedStore;
use brine_store_postgres::PostgresStore;
use tokio::task::JoinSet;

use crate::conformance::{job, suite};
use crate::server::Server;

pub static SERVER: LazyLock<Server> = LazyLock::new(started);

fn started() -> Server {
    let server = Server::create(5432, "");
    server.start();
    server
}

/// Gives its name.
pub fn empty_database() -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let name = format!("test{}", COUNT.fetch_add(1, SeqCst));
    SERVER.sql("postgres", &format!("CREATE DATABASE {name} TEMPLATE template0"));
    name
}

async fn empty_store() -> (Arc<dyn Store>, ()) {
    (Arc::new(PostgresStore::open(&SERVER.url(&empty_database())).await.unwrap()), ())
}

suite!(empty_store().await);

#[tokio::test]
async fn one_of_many_that_start_together_migrates_and_a_newer_schema_is_refused_untouched() {
    let name = empty_database();
    let open = |url: String| async move { PostgresStore::open(&url).await.map(drop) };
    let outcomes = (0..6).map(|_| open(SERVER.url(&name))).collect::<JoinSet<_>>().join_all().await;
    outcomes.into_iter().for_each(Result::unwrap);
    assert_eq!(SERVER.sql(&name, "SELECT version FROM brine.cluster"), "1");

    SERVER.sql(&name, "UPDATE brine.cluster SET version = 99");
    let state = || SERVER.sql(&name, "SELECT xmin, *, (SELECT count(*) FROM pg_class) FROM brine.cluster");
    let (before, error) = (state(), open(SERVER.url(&name)).await.unwrap_err());
    assert!(error.message().contains("its schema is version 99"), "{error}");
    assert_eq!(state(), before);
}

#[tokio::test]
async fn connections_that_died_while_idle_cost_nothing() {
    let server = started();
    let store = PostgresStore::open(&server.url("postgres")).await.unwrap();
    assert!(store.create_job(job(1), Vec::new()).await.unwrap());
    assert_eq!(store.jobs(None, 9).await.unwrap().len(), 1);
    server.stop();
    server.start();
    assert!(store.create_job(job(2), Vec::new()).await.unwrap());
    assert_eq!(store.jobs(None, 9).await.unwrap().len(), 2);
}

/// If it is set, the next `COMMIT` ends its connection: with `true`, just after the server has it.
type Trap = Arc<Mutex<Option<bool>>>;

fn relay(listener: UnixListener, trap: Trap) {
    for mut client in listener.incoming().flatten() {
        let mut server = UnixStream::connect(SERVER.folder.join(".s.PGSQL.5432")).unwrap();
        let (mut from, mut to, trap) =
            (server.try_clone().unwrap(), client.try_clone().unwrap(), trap.clone());
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = client.read(&mut bytes) {
                let sprung = trap.lock().unwrap().take_if(|_| bytes[..count].ends_with(b"\x0bCOMMIT\0"));
                sprung.iter().for_each(|_| client.shutdown(Shutdown::Both).unwrap());
                if sprung != Some(false) {
                    server.write_all(&bytes[..count]).unwrap();
                }
            }
            server.shutdown(Shutdown::Write)
        });
    }
}

#[tokio::test]
async fn a_commit_whose_answer_is_lost_is_reported_as_it_turned_out() {
    let (folder, trap) = (tempfile::tempdir().unwrap(), Trap::default());
    let (listener, set) = (UnixListener::bind(folder.path().join(".s.PGSQL.5432")).unwrap(), trap.clone());
    std::thread::spawn(move || relay(listener, set));
    let url = format!("host={} user=brine dbname={}", folder.path().display(), empty_database());
    let store = PostgresStore::open(&url).await.unwrap();
    store.join("one".into()).await.unwrap();
    for (number, has_arrived) in [(1, true), (2, false), (3, true)] {
        *trap.lock().unwrap() = Some(has_arrived);
        assert_eq!(store.create_job(job(number), Vec::new()).await.ok(), has_arrived.then_some(true));
        assert_eq!(*trap.lock().unwrap(), None);
    }
    assert_eq!(store.jobs(None, 9).await.unwrap(), [job(1), job(3)]);
}
