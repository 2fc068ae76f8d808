//! Acts on what any master, or `salt-key`, has changed. A change names what to read again, so acting twice does no harm.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use brine_protocol::{Jid, MinionId};
use brine_value::{Error, ErrorKind, Result};
use tokio::time::{sleep, timeout};

use super::membership::SILENCE_LIMIT;
use crate::store::{Commit, Sealed, SharedStore, Topic};
use crate::{Master, now};

/// For a wake-up that was missed.
const POLL: Duration = Duration::from_secs(1);
const BARRIER_CHECK: Duration = Duration::from_millis(25);
/// Minions read from the store at a time.
const PAGE: usize = 1000;

/// A page of commits, by topic.
#[derive(Default)]
struct Agenda {
    keys: BTreeSet<MinionId>,
    pins: BTreeSet<MinionId>,
    records: BTreeSet<MinionId>,
    presence: BTreeSet<MinionId>,
    pillars: BTreeSet<MinionId>,
    has_vacancy: bool,
    asides: Vec<(Jid, MinionId, Sealed)>,
    withdrawn: Vec<(Jid, Vec<MinionId>)>,
    queued: Vec<(Jid, Vec<MinionId>)>,
    confirmed: Vec<(Jid, Vec<MinionId>)>,
    targets: Vec<(Jid, Vec<MinionId>)>,
}

impl Master {
    /// Reads all that there is, and then what has changed after `position`.
    pub(super) async fn follow_changes(
        self: &Arc<Self>,
        shared: &dyn SharedStore,
        mut position: i64,
    ) -> Infallible {
        while let Err(error) = self.read_everything(shared).await {
            shared.note_following(Some(&error));
            self.rest_after(Err(error)).await;
        }
        loop {
            self.cluster.position.send_replace(Some(position));
            let taken = self.take_page(shared, position).await;
            shared.note_following(taken.as_ref().err());
            match taken {
                Ok(Some(end)) => position = end,
                Ok(None) => tokio::select! {
                    _ = shared.woken() => {}
                    () = self.cluster.look_now.notified() => {}
                    () = sleep(POLL) => {}
                },
                Err(error) => self.rest_after(Err(error)).await,
            }
        }
    }

    async fn read_everything(self: &Arc<Self>, shared: &dyn SharedStore) -> Result<()> {
        self.read_keys(shared, None).await?;
        self.review_syndics(true).await?;
        self.roster.restore_sightings(self.store.sightings().await?);
        self.recheck_all();
        let all = BTreeSet::from_iter(self.roster.ids());
        let (records, presence) = (all.clone(), all.clone());
        self.act_on(shared, Agenda { records, presence, pillars: all, ..Agenda::default() }).await?;
        self.cluster.vacancies.send_replace(());
        self.take_over(shared).await
    }

    /// Gives the end of the page, if there was one.
    async fn take_page(self: &Arc<Self>, shared: &dyn SharedStore, after: i64) -> Result<Option<i64>> {
        let commits = shared.changes(after).await?;
        self.bus.wake();
        let end = commits.last().map(|commit| commit.position);
        let agenda = self.agenda(commits);
        let is_awaited = !agenda.keys.is_empty();
        self.act_on(shared, agenda).await?;
        self.recheck(shared).await?;
        if is_awaited {
            self.report_once_arrived();
        }
        Ok(end)
    }

    fn agenda(&self, commits: Vec<Commit>) -> Agenda {
        let (mut agenda, own) = (Agenda::default(), self.instance());
        for Commit { author, changes, .. } in commits {
            for (topic, ids) in changes {
                if let Topic::Confirmed(jid) | Topic::Targets(jid) | Topic::Withdrawn(jid) = &topic {
                    self.note_news_of(jid);
                }
                match topic {
                    Topic::Keys => agenda.keys.extend(ids),
                    Topic::Pins => agenda.pins.extend(ids),
                    Topic::Records if author == own => {
                        let contested = self.cluster.contested.lock();
                        agenda.records.extend(ids.into_iter().filter(|id| contested.contains(id)));
                    }
                    Topic::Records => agenda.records.extend(ids),
                    Topic::Presence => agenda.presence.extend(ids),
                    Topic::Pillars if author == own => {}
                    Topic::Pillars => agenda.pillars.extend(ids),
                    Topic::Masters => agenda.has_vacancy = true,
                    Topic::Withdrawn(jid) => agenda.withdrawn.push((jid, ids)),
                    Topic::Aside(jid, sealed) => {
                        agenda.asides.extend(ids.into_iter().map(|id| (jid.clone(), id, sealed.clone())));
                    }
                    Topic::Queued(jid) => agenda.queued.push((jid, ids)),
                    Topic::Confirmed(jid) => agenda.confirmed.push((jid, ids)),
                    Topic::Targets(jid) => agenda.targets.push((jid, ids)),
                }
            }
        }
        agenda
    }

    /// Jobs come last, so that whatever was changed before a job or a return is known by the time that it is.
    async fn act_on(self: &Arc<Self>, shared: &dyn SharedStore, agenda: Agenda) -> Result<()> {
        let has_keys = !agenda.keys.is_empty();
        for ids in pages(agenda.keys) {
            self.read_keys(shared, Some(ids)).await?;
        }
        if has_keys {
            self.review_syndics(false).await?;
        }
        agenda.pins.iter().for_each(|id| self.roster.close_foreign_links(id));
        for ids in pages(agenda.records) {
            self.read_records(shared, ids).await?;
        }
        // First, so that no minion of a master that has ended is found away without being known to be moving.
        if agenda.has_vacancy {
            self.cluster.last_vacancy.store(now(), Ordering::Relaxed);
            self.cluster.vacancy_read.store(i64::MAX, Ordering::Relaxed);
        }
        for ids in pages(agenda.presence) {
            self.read_presence(shared, ids).await?;
        }
        for id in agenda.pillars.iter().filter(|_| self.pillar_cache.is_on()) {
            self.pillar_cache.clear(id).await.unwrap_or_else(|error| log::error!("{error}"));
        }
        if agenda.has_vacancy {
            self.cluster.vacancy_read.store(now(), Ordering::Relaxed);
            self.cluster.vacancies.send_replace(());
            self.take_over(shared).await?;
        }
        agenda.asides.iter().for_each(|(jid, id, sealed)| self.hear_aside(jid, id, sealed));
        agenda.withdrawn.into_iter().for_each(|(jid, ids)| self.note_withdrawal(&jid, ids));
        for (jid, ids) in agenda.confirmed {
            ids.iter().for_each(|id| self.watchers.confirm(&jid, id));
        }
        self.claim_and_send(shared, agenda.queued).await?;
        for (jid, ids) in agenda.targets {
            self.learn(&jid, ids).await?;
        }
        Ok(())
    }

    /// Lets `salt-key` go on, once the minions that were waiting here for their keys are ready.
    fn report_once_arrived(self: &Arc<Self>) {
        self.cluster.holds.fetch_add(1, Ordering::SeqCst);
        let (master, mut position) = (self.clone(), self.cluster.position.subscribe());
        tokio::spawn(async move {
            drop(tokio::join!(position.changed(), master.await_arrivals()));
            master.cluster.holds.fetch_sub(1, Ordering::SeqCst);
            master.cluster.beat_now.notify_one();
        });
    }

    /// Waits until every master has acted on all changes so far. It fails, naming them, if some are too long about it.
    pub(crate) async fn await_everyone(&self, shared: &dyn SharedStore) -> Result<()> {
        let (cluster, newest) = (&self.cluster, shared.newest_change().await?);
        let everyone = async {
            self.await_position(newest).await;
            while cluster.holds.load(Ordering::SeqCst) > 0
                || cluster.colleagues.borrow().iter().any(|it| it.position < newest)
            {
                cluster.beat_now.notify_one();
                sleep(BARRIER_CHECK).await;
            }
            // For the minions that have arrived meanwhile.
            self.await_position(shared.newest_change().await?).await;
            Ok(())
        };
        timeout(SILENCE_LIMIT, everyone).await.unwrap_or_else(|_| self.check_all_reached(newest))
    }

    fn check_all_reached(&self, position: i64) -> Result<()> {
        let behind = self.colleagues().into_iter().filter(|it| it.position < position);
        let mut names: Vec<_> = behind.map(|it| it.name.to_string()).collect();
        if *self.cluster.position.borrow() < Some(position) {
            names.push(self.node.id.to_string());
        }
        if names.is_empty() {
            return Ok(());
        }
        let message =
            format!("The change is stored, but these masters have yet to act on it: {}", names.join(", "));
        let hint =
            "see their logs; until they act, their minions stay connected and can fetch files and pillar";
        Err(Error::new(ErrorKind::Timeout, message).with_hint(hint))
    }

    async fn await_position(&self, wanted: i64) {
        self.cluster.look_now.notify_one();
        drop(self.cluster.position.subscribe().wait_for(|position| *position >= Some(wanted)).await);
    }
}

fn pages(ids: BTreeSet<MinionId>) -> Vec<Vec<MinionId>> {
    Vec::from_iter(ids).chunks(PAGE).map(<[_]>::to_vec).collect()
}
