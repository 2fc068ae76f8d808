//! Tells a syndic what changes on the lower master. Returns and events go at once, and the rest at each tick.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use brine_protocol::client::Answer;
use brine_protocol::event::is_masters_own;
use brine_protocol::syndic::{
    Announcement, Facts, Forwarded, MAX_FACT_BYTES, Mark, Opening, Presence, Report, Stage, Standing, Told,
};
use brine_protocol::{Event, Jid, JobReturn, MinionId, frame};
use brine_value::{Data, Result, bail};
use tokio::time::{Instant, timeout_at};

use super::Relay;
use super::pages::Pages;
use crate::commands::Answers;
use crate::roster::Candidate;
use crate::store::{Cursor, TargetRecord, TargetStatus};
use crate::vault::without_seals;
use crate::{Master, Occurrence, now};

const TICK: Duration = Duration::from_millis(500);
const BETWEEN_MARKS: Duration = Duration::from_secs(30);
/// Covers the time that a job or a list of jobs takes to arrive and be stored.
const MARGIN_SECONDS: i64 = 60;
/// Targets read from the store at a time.
const PAGE: usize = 100;
/// An event that tells of a job is not trimmed when it is stored.
const MAX_EVENT_BYTES: usize = 16 << 20;

struct Feed<'a> {
    master: &'a Master,
    relay: Arc<Relay>,
    answers: &'a Answers,
    forwards_all_events: bool,
    announced: HashMap<MinionId, Announced>,
}

struct Announced {
    presence: Presence,
    grains: Data,
    pillar: Data,
}

impl Master {
    /// It ends only with the session.
    pub(super) async fn feed_syndic(
        &self,
        relay: Arc<Relay>,
        opening: Opening,
        answers: &Answers,
    ) -> Result<()> {
        let Opening { channel, forwards_all_events, .. } = opening;
        let start = match self.last_forwarded(&channel).await? {
            Some(cursor) => cursor,
            None => self.newest_event().await?,
        };
        let tracking = relay.clone();
        let is_tracked = move |jid: Jid| tracking.notes.lock().jobs.contains_key(&jid);
        let mut follower = self.follow(start, move |tag| {
            forwards_all_events || !is_masters_own(tag) || job_of(tag).is_some_and(|(jid, _)| is_tracked(jid))
        });
        let mut feed = Feed { master: self, relay, answers, forwards_all_events, announced: HashMap::new() };
        answers.give(Answer::Listening {}).await?;
        feed.mark(start).await?;
        feed.tick().await?;
        answers.give(Answer::Syndic(Told::Report(Report::Complete {}))).await?;
        let mut next_mark = Instant::now() + BETWEEN_MARKS;
        loop {
            let next_tick = Instant::now() + TICK;
            while Instant::now() < next_tick
                && let Ok(page) = timeout_at(next_tick, follower.next()).await
            {
                feed.pass_on(page).await?;
            }
            feed.tick().await?;
            if Instant::now() >= next_mark {
                feed.mark(follower.position()).await?;
                next_mark = Instant::now() + BETWEEN_MARKS;
            }
        }
    }
}

impl Feed<'_> {
    /// A minion is told to be away before its jobs are, or they would be sent again at once. It is told to be
    /// gone only after its last returns.
    async fn tick(&mut self) -> Result<()> {
        if self.relay.notes.lock().is_replaced {
            bail!(Cancelled, "Another syndic of the same id is using this master");
        }
        self.answers.give(Answer::Listening {}).await?;
        let present = self.announce().await?;
        self.report_jobs().await?;
        let gone = self.announced.extract_if(|id, _| !present.contains(id)).map(|(id, _)| id).collect();
        Pages::new(self.answers, Report::Gone).finish(gone).await
    }

    async fn mark(&self, event: Cursor) -> Result<()> {
        let oldest = self.relay.notes.lock().jobs.values().map(|job| job.since).fold(now(), i64::min);
        let mark = Mark { since: oldest - MARGIN_SECONDS, event: event.0 };
        self.answers.give(Answer::Syndic(Told::Mark(mark))).await
    }

    /// Gives the ids of all the minions that there are.
    async fn announce(&mut self) -> Result<HashSet<MinionId>> {
        let recalled: HashSet<_> =
            std::mem::take(&mut self.relay.notes.lock().recalled).into_iter().collect();
        let (mut pages, mut present) = (Pages::new(self.answers, Report::Minions), HashSet::new());
        let mut minions = self.master.roster.candidates();
        minions.retain(|it| self.master.syndics.is_minion(it));
        for Candidate { record, route, last_seen } in minions {
            let (id, grains, pillar) = (record.id, record.grains, record.pillar);
            let presence = match route {
                Some(route) => Presence::Connected { is_native: route.connection.is_native() },
                None => Presence::Away { last_seen, syndic: self.master.absent_syndic(&id) },
            };
            let current =
                Announced { presence: presence.clone(), grains: grains.clone(), pillar: pillar.clone() };
            let former = self.announced.insert(id.clone(), current).filter(|_| !recalled.contains(&id));
            present.insert(id.clone());
            let facts = match former.filter(|it| is_same(&it.grains, &grains) && is_same(&it.pillar, &pillar))
            {
                Some(former) if former.presence == presence => continue,
                Some(_) => Facts::Unchanged {},
                None if frame::packed_size(&(&grains, &pillar))? > MAX_FACT_BYTES => Facts::TooLarge {},
                None => Facts::Given { grains, pillar: without_seals(&pillar) },
            };
            pages.add(Announcement { id, presence, facts }).await?;
        }
        pages.finish(Vec::new()).await.map(|()| present)
    }

    async fn report_jobs(&self) -> Result<()> {
        let (jobs, failures) = {
            let mut notes = self.relay.notes.lock();
            notes.jobs.retain(|_, job| !job.targets.is_empty());
            let jobs = notes
                .jobs
                .iter()
                .map(|(jid, job)| (jid.clone(), job.since, job.targets.keys().cloned().collect()));
            let jobs: Vec<(Jid, i64, Vec<MinionId>)> = jobs.collect();
            (jobs, std::mem::take(&mut notes.failures))
        };
        let mut pages = Pages::new(self.answers, Report::Standings);
        for (jid, since, ids) in jobs {
            for some in ids.chunks(PAGE) {
                for TargetRecord { id, status, result } in self.read_targets(&jid, since, some).await? {
                    let stage = match (result, status) {
                        (Some(result), _) => Stage::Returned(result),
                        (None, TargetStatus::Delivered) => Stage::Delivered {},
                        (None, TargetStatus::Running) => Stage::Running {},
                        (None, TargetStatus::Lost) => Stage::Lost {},
                        (None, TargetStatus::Undelivered) => Stage::Unstarted {},
                        (None, _) => continue,
                    };
                    let is_news = self.relay.notes.lock().advance(&jid, &id, status);
                    if is_news {
                        pages.add(Standing { jid: jid.clone(), id, stage }).await?;
                    }
                }
            }
        }
        pages.finish(failures).await
    }

    /// A target that the store lacks never came, unless it is old enough to have been pruned.
    async fn read_targets(&self, jid: &Jid, since: i64, ids: &[MinionId]) -> Result<Vec<TargetRecord>> {
        let mut targets = self.master.store.named_targets(jid.clone(), ids.to_vec()).await?;
        let keep = self.master.node.config.int("keep_jobs_seconds").filter(|&seconds| seconds > 0);
        let may_be_pruned = keep.is_some_and(|keep| now() - since + MARGIN_SECONDS >= keep);
        let status = if may_be_pruned { TargetStatus::Lost } else { TargetStatus::Undelivered };
        let stored: HashSet<_> = targets.iter().map(|it| it.id.clone()).collect();
        let absent = ids.iter().filter(|id| !stored.contains(*id));
        targets.extend(absent.map(|id| TargetRecord { id: id.clone(), status, result: None }));
        Ok(targets)
    }

    async fn pass_on(&mut self, page: Vec<Occurrence>) -> Result<()> {
        let (mut returns, mut events) = (Vec::new(), Vec::new());
        for Occurrence { cursor, stamp, event, .. } in page {
            if let Some((jid, id, result)) = return_in(&event)
                && self.relay.notes.lock().advance(&jid, &id, TargetStatus::Returned)
            {
                returns.push(Standing { jid, id, stage: Stage::Returned(result) });
                continue;
            }
            let minion = sender_of(&event).filter(|id| self.master.roster.key(id).is_some());
            if minion.is_some() || self.forwards_all_events {
                let number = Some(number_of(cursor, stamp));
                events.push(Forwarded { minion, event: Event { number, ..event.trimmed(MAX_EVENT_BYTES) } });
            }
        }
        // A reaction to a minion's start must find it connected.
        let is_new = |id: &MinionId| {
            !self.announced.get(id).is_some_and(|it| matches!(it.presence, Presence::Connected { .. }))
        };
        if events.iter().filter_map(|it| it.minion.as_ref()).any(is_new) {
            self.announce().await?;
        }
        Pages::new(self.answers, Report::Events).finish(events).await?;
        Pages::new(self.answers, Report::Standings).finish(returns).await
    }
}

/// By its number, an event that is forwarded again is stored once. A store that was rolled back uses its cursors
/// again, and many events share a stamp, so the number takes both. The factor spreads the cursors over all numbers.
fn number_of(cursor: Cursor, stamp: i64) -> i64 {
    cursor.0.wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(stamp)
}

/// Mostly they are one allocation, which spares the comparison.
fn is_same(former: &Data, current: &Data) -> bool {
    former.as_map().zip(current.as_map()).is_some_and(|(one, other)| std::ptr::eq(one, other))
        || former == current
}

/// The job that a tag is about, and the rest of the tag.
fn job_of(tag: &str) -> Option<(Jid, &str)> {
    let (jid, rest) = tag.strip_prefix("salt/job/")?.split_once('/')?;
    Some((Jid::new(jid).ok()?, rest))
}

fn return_in(Event { tag, data, .. }: &Event) -> Option<(Jid, MinionId, JobReturn)> {
    let (jid, rest) = job_of(tag)?;
    let result = JobReturn {
        value: data.get("return")?.clone(),
        retcode: data.get("retcode")?.as_int()?.try_into().ok()?,
        outputter: data.get("out").and_then(Data::as_str).map(Into::into),
        secrets: Data::None,
    };
    Some((jid, MinionId::new(rest.strip_prefix("ret/")?).ok()?, result))
}

/// An event with a `retcode` tells of a failed state, which the higher master makes from the return itself.
fn sender_of(event: &Event) -> Option<MinionId> {
    let id = MinionId::new(event.data.get("id")?.as_str()?).ok()?;
    (event.data.get("retcode").is_none() && event.check_from(&id).is_ok()).then_some(id)
}
