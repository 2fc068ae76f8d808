//! A heartbeat has a connection to itself, so it can go on while all else fails. Here it learns that it must not.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::database::Database;
use crate::failure::{Attempt, Failure};

/// Longer than a heartbeat takes to find that the server has gone altogether.
const TIME_TO_RECOVER: Duration = Duration::from_secs(4);
/// Long enough for the master to send its minions away and be expelled, even if the cause is not in connecting.
const LEAST_SILENCE: Duration = Duration::from_secs(13);

#[derive(Clone, Copy)]
pub(crate) enum Work {
    Following,
    Writing,
}

#[derive(Default)]
pub(crate) struct Trouble {
    /// For each kind of work, when the first of its present run of failures came.
    failing_since: Mutex<[Option<Instant>; 2]>,
    /// Since when heartbeats are withheld, and why.
    silence: Mutex<Option<(Instant, Failure)>>,
}

impl Trouble {
    pub fn note(&self, work: Work, failure: Option<Failure>) {
        let mut all = self.failing_since.lock();
        let since = &mut all[work as usize];
        match failure {
            None => *since = None,
            Some(failure) if since.get_or_insert_with(Instant::now).elapsed() >= TIME_TO_RECOVER => {
                self.silence.lock().get_or_insert((Instant::now(), failure));
            }
            Some(_) => {}
        }
    }

    /// What fails in an outage says nothing of this master.
    pub fn excuse(&self) {
        *self.failing_since.lock() = [None; 2];
    }

    /// Fails while heartbeats are to be withheld.
    pub async fn check(&self, database: &Database) -> Attempt<()> {
        let Some((since, failure)) = self.silence.lock().clone() else { return Ok(()) };
        if since.elapsed() < LEAST_SILENCE {
            return Err(failure);
        }
        let _reader_and_writer = (database.connect().await?, database.connect().await?);
        *self.silence.lock() = None;
        Ok(())
    }
}
