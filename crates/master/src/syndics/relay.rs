//! The lower master's part: it runs the jobs that its syndic brings, and reports on them from its store.
//!
//! The higher master lists what it awaits as each session begins, so nothing else need outlive a session.

mod feed;
mod pages;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use brine_protocol::client::{Absence, Answer};
use brine_protocol::syndic::{Awaited, Errand, Opening, Stage, Standing, Told, Wave, Work};
use brine_protocol::{Jid, JobOrigin, JobRecord, JobReturn, MinionId, TargetSpec, frame};
use brine_value::{Data, Result, Str, bail};
use parking_lot::Mutex;
use tokio::sync::RwLock;

use crate::commands::Answers;
use crate::roster::Candidate;
use crate::store::{Placement, TargetStatus};
use crate::{Master, now};

/// For the member of a cluster that holds the minion.
const SECONDS_TO_CLAIM: i64 = 15;

/// Each channel's session. Read while work is stored, so that a new session finds all that the last one did.
pub(super) type Relays = RwLock<HashMap<Str, Arc<Relay>>>;

pub(super) struct Relay {
    session: i64,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    jobs: HashMap<Jid, Tracked>,
    /// Of jobs that this master would not take.
    failures: Vec<Standing>,
    recalled: Vec<MinionId>,
    is_replaced: bool,
}

/// A job whose end the higher master has not been told for every target.
struct Tracked {
    /// It was not stored here before this time.
    since: i64,
    /// Each with the status that it was last reported in.
    targets: HashMap<MinionId, TargetStatus>,
}

impl Notes {
    fn track(&mut self, jid: Jid, since: i64, ids: Vec<MinionId>) {
        let job = self.jobs.entry(jid).or_insert_with(|| Tracked { since, targets: HashMap::new() });
        job.targets.extend(ids.into_iter().map(|id| (id, TargetStatus::Sent)));
    }

    fn fail(&mut self, jid: &Jid, ids: Vec<MinionId>, why: &str) {
        let failure = |id| Standing { jid: jid.clone(), id, stage: Stage::Returned(JobReturn::failure(why)) };
        self.failures.extend(ids.into_iter().map(failure));
    }

    /// Whether this status is news. A target is no longer tracked once it is over.
    fn advance(&mut self, jid: &Jid, id: &MinionId, status: TargetStatus) -> bool {
        let Some(job) = self.jobs.get_mut(jid) else { return false };
        if matches!(status, TargetStatus::Returned | TargetStatus::Lost | TargetStatus::Undelivered) {
            return job.targets.remove(id).is_some();
        }
        job.targets.get_mut(id).is_some_and(|told| std::mem::replace(told, status) != status)
    }
}

impl Master {
    pub(crate) async fn run_errand(&self, errand: Errand, answers: &Answers) -> Result<()> {
        match errand {
            Errand::Identify {} => {
                answers.give(Answer::Syndic(Told::Identity { number: self.store_number().await? })).await
            }
            Errand::Open(opening) => {
                let relay = self.open_relay(&opening).await?;
                self.feed_syndic(relay, opening, answers).await
            }
            Errand::Work { channel, session, work } => self.take_work(&channel, session, work).await,
            Errand::Acknowledge { channel, mark } => {
                let saved = self.save_mark(&channel, mark).await;
                saved.unwrap_or_else(|error| log::warn!("Jobs are not kept longer for the syndic: {error}"));
                Ok(())
            }
        }
    }

    async fn open_relay(&self, opening: &Opening) -> Result<Arc<Relay>> {
        if opening.spool != self.store_number().await? {
            bail!(Cancelled, "The master's store was replaced while its syndic connected");
        }
        // A minion of the syndic's id that is not here gets its jobs from the higher master itself.
        let is_here = |id: &&MinionId| **id != opening.syndic || self.roster.key(id).is_some();
        let mut notes = Notes::default();
        for Awaited { jid, age, ids } in &opening.awaited {
            notes.track(
                jid.clone(),
                now().saturating_sub(*age),
                ids.iter().filter(is_here).cloned().collect(),
            );
        }
        let relay = Arc::new(Relay { session: opening.session, notes: Mutex::new(notes) });
        if let Some(former) = self.syndics.relays.write().await.insert(opening.channel.clone(), relay.clone())
        {
            former.notes.lock().is_replaced = true;
        }
        Ok(relay)
    }

    async fn take_work(&self, channel: &str, session: i64, Work { waves, recalled }: Work) -> Result<()> {
        let relays = self.syndics.relays.read().await;
        let Some(relay) = relays.get(channel).filter(|relay| relay.session == session) else {
            bail!(Cancelled, "The syndic's session has ended");
        };
        relay.notes.lock().recalled.extend(recalled);
        for wave in waves {
            self.run_wave(relay, wave).await?;
        }
        Ok(())
    }

    /// A target expires at once, so that only the higher master decides whether it is sent the job again.
    async fn run_wave(&self, relay: &Relay, Wave { order, ids }: Wave) -> Result<()> {
        let jid = order.jid.clone();
        if let Err(error) = self.check_blacklist(None, &order.call) {
            relay.notes.lock().fail(&jid, ids, &error.to_string());
            return Ok(());
        }
        let connected = ids.iter().filter_map(|id| self.roster.candidate(id)).filter(|it| it.route.is_some());
        let mut targets: Vec<Candidate> = connected.collect();
        let ways: HashMap<_, _> =
            targets.iter().filter_map(|it| Some((&it.record.id, it.route.as_ref()?.via))).collect();
        let expires = if self.is_in_cluster() { now() + SECONDS_TO_CLAIM } else { 0 };
        let place = |id| ways.get(id).map_or(Placement::UNDELIVERED, |via| Placement::sent(*via, expires));
        let placements = self.placed(ids.iter().map(|id| (id.clone(), place(id))).collect());
        let expression = Data::list(ids.iter().map(MinionId::to_str));
        let mut record = JobRecord {
            order: self.seal(order.clone(), &targets)?,
            target: TargetSpec { kind: "list".into(), expression, delimiter: ":".into() },
            created: now(),
            batch: None,
            origin: JobOrigin::Published,
            lineage: None,
            owner: None,
        };
        if self.store.create_job(record.clone(), placements.clone()).await? {
            self.bus.wake();
            self.metrics.jobs_published.add(1);
            log::info!("The syndic relayed command {} with jid {jid}", order.call.function);
        } else {
            // Packed, so that a NaN equals itself.
            let is_same = |job: &JobRecord| {
                frame::pack(&self.unseal(job.order.clone(), []).call).ok() == frame::pack(&order.call).ok()
            };
            let Some(job) = self.store.job(jid.clone()).await?.filter(is_same) else {
                relay.notes.lock().fail(&jid, ids, "The syndic's master has another job of this id");
                return Ok(());
            };
            let added: HashSet<_> =
                self.store.add_targets(jid.clone(), placements).await?.into_iter().collect();
            targets.retain(|it| added.contains(&it.record.id));
            record.created = job.created;
        }
        relay.notes.lock().track(jid, record.created, ids);
        self.dispatch(&record.order, targets, Absence::NotConnected).await;
        Ok(())
    }
}
