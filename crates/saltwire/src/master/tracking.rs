//! Finds out what became of the jobs that have not returned, since a Salt minion acknowledges nothing.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use brine_master::{Connection, Parcel, now};
use brine_protocol::{Jid, Request};
use brine_value::{Data, Result};
use tokio::time::sleep;

use super::Service;
use super::probe::Probe;
use super::session::Session;

const ROUND: Duration = Duration::from_secs(1);
/// Each question costs the minion a process, so they thin out as a job goes on.
const SECONDS_BETWEEN_QUESTIONS: (i64, i64) = (10, 60);
/// A job is not found just before it starts, nor while its return is on the way.
const SECONDS_TO_BE_SURE: i64 = 5;
/// ZeroMQ answers heartbeats even for a minion that hangs.
const SECONDS_TO_ANSWER: i64 = 120;
/// Further jobs are not asked after until the minion next connects.
const MAX_OPEN_JOBS: usize = 4096;

/// One minion's. All times are seconds since 1970.
#[derive(Default)]
pub(super) struct OpenJobs {
    jobs: HashMap<Jid, OpenJob>,
    unanswered_since: Option<i64>,
}

struct OpenJob {
    since: i64,
    /// Of the next question. The first comes when the settings say.
    due: Option<i64>,
    missing_since: Option<i64>,
}

impl OpenJobs {
    pub fn watch(&mut self, jid: Jid) {
        if self.jobs.len() < MAX_OPEN_JOBS {
            self.jobs.entry(jid).or_insert(OpenJob { since: now(), due: None, missing_since: None });
        }
    }

    pub fn forget(&mut self, jid: &Jid) {
        self.jobs.remove(jid);
        self.unanswered_since = None;
    }

    /// For when some may just have ended without a word.
    pub fn hasten(&mut self) {
        self.jobs.values_mut().for_each(|job| job.due = Some(now()));
        self.unanswered_since = None;
    }

    pub fn jids(&self) -> Vec<Jid> {
        self.jobs.keys().cloned().collect()
    }

    fn take_due(&mut self, now: i64, first_after: i64) -> Vec<Jid> {
        let (shortest, longest) = SECONDS_BETWEEN_QUESTIONS;
        let mut due = Vec::new();
        for (jid, job) in
            self.jobs.iter_mut().filter(|(_, job)| job.due.unwrap_or(job.since + first_after) <= now)
        {
            job.due = Some(now + ((now - job.since) / 4).clamp(shortest, longest));
            self.unanswered_since.get_or_insert(now);
            due.push(jid.clone());
        }
        due
    }

    /// Notes the answer to a question put at `asked`, and says whether the job is lost.
    fn note(&mut self, jid: &Jid, asked: i64, is_found: bool) -> bool {
        let Some(job) = self.jobs.get_mut(jid) else { return false };
        match job.missing_since {
            _ if is_found => job.missing_since = None,
            Some(since) if asked >= since + SECONDS_TO_BE_SURE => return self.jobs.remove(jid).is_some(),
            Some(_) => {}
            None => (job.missing_since, job.due) = (Some(now()), Some(now() + SECONDS_TO_BE_SURE)),
        }
        false
    }
}

impl Service {
    pub(super) async fn keep_track(self: &Arc<Self>) -> Infallible {
        loop {
            sleep(ROUND).await;
            // Minions that are asked after the same job share one message, and so one signature.
            let (mut questions, now) = (HashMap::new(), now());
            for session in self.sessions.all() {
                session.publications.lock().forget_expired();
                self.release_greetings(&session, false);
                self.ask_after_jobs(&session, now, &mut questions);
            }
        }
    }

    fn ask_after_jobs(
        &self,
        session: &Session,
        time: i64,
        questions: &mut HashMap<Jid, Result<Arc<Parcel>>>,
    ) {
        let Some(route) = session.route() else { return };
        let mut jobs = session.jobs.lock();
        if jobs.unanswered_since.take_if(|since| time - *since > SECONDS_TO_ANSWER).is_some() {
            log::warn!("Minion {} has not answered for {SECONDS_TO_ANSWER} seconds", session.id());
            return route.close();
        }
        // The answer has to be in before the master stops waiting for a silent target.
        for jid in jobs.take_due(time, (self.settings.gather_job_timeout / 2).clamp(1, 5)) {
            if let Ok(parcel) =
                questions.entry(jid).or_insert_with_key(|jid| Probe::Find { jid, time }.parcel())
            {
                route.enqueue(parcel);
            }
        }
    }

    /// Takes the return of `saltutil.find_job`. Anything but a dict, as in a blackout, says nothing of the job.
    pub(super) async fn take_finding(
        &self,
        session: &Session,
        jid: Jid,
        asked: i64,
        found: &Data,
    ) -> Result<()> {
        session.jobs.lock().unanswered_since = None;
        let Some(is_found) = found.as_map().map(|entries| !entries.is_empty()) else { return Ok(()) };
        if session.jobs.lock().note(&jid, asked, is_found) {
            self.master.note_lost(&session.peer, jid).await
        } else if is_found {
            let is_waiting = found.get("queued").is_some_and(Data::is_true);
            self.tell(session, Request::Running { jid, is_waiting }).await
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_is_lost_only_when_it_is_missed_twice_some_time_apart() {
        let (mut jobs, jid, later) = (OpenJobs::default(), Jid::new("1").unwrap(), now() + 60);
        jobs.watch(jid.clone());
        let answers = [(0, false), (0, false), (later, true), (later, false), (later, false)];
        let verdicts = answers.map(|(asked, is_found)| jobs.note(&jid, asked, is_found));
        assert_eq!(verdicts, [false, false, false, false, true]);
    }
}
