//! The thread that owns the database. Operations that arrive together share one commit, and so one
//! wait for the disk. None is answered before its commit.

use std::thread;

use brine_value::{Error, ErrorKind, Result};
use rusqlite::Connection;
use tokio::sync::{mpsc, oneshot};

use crate::failure::{Attempt, Failure};

/// When this many are queued, callers wait. It is also the most in one commit.
const QUEUE: usize = 4096;

/// Runs within the transaction, and gives what to do once the fate of the transaction is known.
type Operation = Box<dyn FnOnce(Attempt<&Connection>) -> Completion + Send>;
type Completion = Box<dyn FnOnce(Attempt<()>)>;

pub(crate) struct Committer(mpsc::Sender<Operation>);

impl Committer {
    pub fn start(connection: Connection) -> Result<Self> {
        let (sender, mut queue) = mpsc::channel(QUEUE);
        let work = move || {
            let mut group = Vec::new();
            while queue.blocking_recv_many(&mut group, QUEUE) > 0 {
                commit_group(&connection, group.drain(..));
            }
        };
        thread::Builder::new()
            .name("store".into())
            .spawn(work)
            .map_err(|cause| Error::io("start a thread", cause))?;
        Ok(Self(sender))
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Attempt<T> + Send + 'static,
    ) -> Attempt<T> {
        let (sender, answer) = oneshot::channel();
        let operation: Operation = Box::new(move |connection| {
            let outcome = connection.and_then(|connection| atomically(connection, work));
            Box::new(move |commit| drop(sender.send(outcome.and_then(|value| commit.map(|()| value)))))
        });
        self.0.send(operation).await.map_err(|_| stopped())?;
        answer.await.map_err(|_| stopped())?
    }
}

fn commit_group(connection: &Connection, group: impl Iterator<Item = Operation>) {
    let begun = execute(connection, "BEGIN");
    // On a full disk SQLite may end the transaction itself. The rest must not run outside one.
    let usable = || {
        begun
            .clone()
            .and_then(|()| if connection.is_autocommit() { Err(abandoned()) } else { Ok(connection) })
    };
    let completions: Vec<Completion> = group.map(|operation| operation(usable())).collect();
    let commit = usable().and_then(|connection| execute(connection, "COMMIT"));
    if !connection.is_autocommit() && execute(connection, "ROLLBACK").is_err() {
        log::error!("The master's store could not undo a failed commit");
    }
    completions.into_iter().for_each(|complete| complete(commit.clone()));
}

/// An operation that fails leaves no trace, and spoils no other in its group.
fn atomically<T>(connection: &Connection, work: impl FnOnce(&Connection) -> Attempt<T>) -> Attempt<T> {
    execute(connection, "SAVEPOINT operation")?;
    let outcome = work(connection);
    if !connection.is_autocommit() {
        if outcome.is_err() {
            execute(connection, "ROLLBACK TO operation")?;
        }
        execute(connection, "RELEASE operation")?;
    }
    outcome
}

fn execute(connection: &Connection, statement: &str) -> Attempt<()> {
    connection.prepare_cached(statement)?.execute([])?;
    Ok(())
}

fn stopped() -> Failure {
    Error::new(ErrorKind::Os, "its thread has stopped").into()
}

fn abandoned() -> Failure {
    Error::new(ErrorKind::Os, "a write in the same commit failed").into()
}
