//! Runs a job on a few targets at a time. All that it needs is in the store, so a restart only pauses it.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use brine_protocol::client::Absence;
use brine_protocol::{Batch, BatchSize, JobOrder, JobRecord, MinionId};
use brine_value::{Result, bail};
use tokio::time::{Instant, sleep_until};

use crate::cluster::TIME_TO_FAIL_OVER;
use crate::jobs::MAX_WAIT_SECONDS;
use crate::news::{self, Feed, News};
use crate::roster::Candidate;
use crate::store::{Placement, TargetStatus};
use crate::watchers::{PRESENCE_CHECK, Watch};
use crate::{Master, now};

/// After a restart, this is how long minions have to find the master again.
const TIME_TO_RECONNECT: Duration = Duration::from_secs(60);
/// Targets read from the store at a time.
const PAGE: usize = 100;

pub(crate) fn check(batch: &Batch) -> Result<()> {
    let is_size = match batch.size {
        BatchSize::Count(count) => count > 0,
        BatchSize::Percent(percent) => percent > 0.0,
    };
    if !is_size {
        bail!(Invocation, "A batch's size must be above 0");
    }
    if !(0.0..=MAX_WAIT_SECONDS as f64).contains(&batch.wait_seconds) {
        bail!(Invocation, "The wait between batches must be from 0 seconds to a year");
    }
    if batch.max_failures == Some(0) {
        bail!(Invocation, "The number of failures that stops a batch must be above 0");
    }
    Ok(())
}

/// How far a batch has come.
#[derive(Default)]
struct Progress {
    held: VecDeque<MinionId>,
    at_work: Vec<MinionId>,
    failures: u64,
    /// All that take part, of which the batch may be a percentage.
    count: usize,
}

struct Run<'a> {
    master: &'a Master,
    order: &'a JobOrder,
    batch: &'a Batch,
    patience: Duration,
    watch: Watch<'a>,
    feed: Feed,
    held: VecDeque<MinionId>,
    size: usize,
    at_work: usize,
    failures: u64,
    /// When each place that has been freed may be used again.
    resting: VecDeque<Instant>,
    /// When to give up on the held targets, while all of them are away.
    last_call: Option<Instant>,
    /// Targets that have been given up, and that a cluster could still send the job.
    to_take_back: Vec<MinionId>,
}

impl Master {
    pub(crate) async fn start_batch(
        &self,
        job: &JobRecord,
        targets: Vec<Candidate>,
        patience: Duration,
        feed: Feed,
    ) -> Result<()> {
        let mut held = VecDeque::new();
        for Candidate { record, route, .. } in targets {
            match route {
                Some(_) => held.push_back(record.id),
                None => feed.push(News::Missing(record.id, Absence::NotConnected)),
            }
        }
        self.run_batch(job, Progress { count: held.len(), held, ..Progress::default() }, patience, feed).await
    }

    /// Carries on with the batches that were under way when the master stopped.
    pub(crate) async fn resume_batches(self: &Arc<Self>) -> Result<()> {
        for job in self.store.open_jobs().await?.into_iter().filter(|job| job.batch.is_some()) {
            self.resume_batch(job).await?;
        }
        Ok(())
    }

    pub(crate) async fn resume_batch(self: &Arc<Self>, job: JobRecord) -> Result<()> {
        let (progress, master) = (self.stored_progress(&job.order).await?, self.clone());
        log::info!("The batch {} goes on, with {} targets to start", job.order.jid, progress.held.len());
        tokio::spawn(
            async move { master.run_batch(&job, progress, TIME_TO_RECONNECT, news::channel(0).0).await },
        );
        Ok(())
    }

    async fn stored_progress(&self, order: &JobOrder) -> Result<Progress> {
        let missed = match self.store.shared() {
            Some(shared) => shared.missed(order.jid.clone()).await?,
            None => 0,
        };
        let mut progress = Progress { failures: missed, count: missed as usize, ..Progress::default() };
        let mut after = None;
        loop {
            let page = self.store.targets(order.jid.clone(), after, PAGE).await?;
            let Some(last) = page.last() else { return Ok(progress) };
            after = Some(last.id.clone());
            for target in page {
                match target.status {
                    TargetStatus::Undelivered => continue,
                    TargetStatus::Held => progress.held.push_back(target.id),
                    TargetStatus::Returned | TargetStatus::Lost => {
                        progress.failures += u64::from(target.result.is_none_or(|it| it.retcode != 0));
                    }
                    _ => progress.at_work.push(target.id),
                }
                progress.count += 1;
            }
        }
    }

    async fn run_batch(
        &self,
        job: &JobRecord,
        progress: Progress,
        patience: Duration,
        feed: Feed,
    ) -> Result<()> {
        let tenure = self.tenure();
        tokio::select! {
            biased;
            () = tenure.ended() => bail!(Execution, "Another master has taken over the batch {}", job.order.jid),
            () = self.work_through(job, progress, patience, feed) => Ok(()),
        }
    }

    async fn work_through(&self, job: &JobRecord, progress: Progress, patience: Duration, feed: Feed) {
        let Some(batch) = &job.batch else { return };
        let (own_feed, mut news) = news::channel(progress.count);
        let mut run = Run {
            master: self,
            order: &job.order,
            batch,
            patience,
            watch: self.watchers.watch(&job.order, own_feed),
            feed,
            held: progress.held,
            size: batch.size.of(progress.count),
            at_work: progress.at_work.len(),
            failures: progress.failures,
            resting: VecDeque::new(),
            last_call: None,
            to_take_back: Vec::new(),
        };
        run.watch.expect(progress.at_work.clone(), self.time_to_confirm(patience));
        self.recheck_later(&job.order.jid, progress.at_work);
        let mut next_check = Instant::now() + PRESENCE_CHECK;
        loop {
            // While the store is failing nothing more starts, and each check tries again.
            run.advance()
                .await
                .unwrap_or_else(|error| log::error!("The batch {} waits: {error}", job.order.jid));
            if run.at_work == 0 && run.held.is_empty() && run.to_take_back.is_empty() {
                return;
            }
            tokio::select! {
                Some(item) = news.recv() => run.note(item),
                () = sleep_until(next_check) => {
                    match self.check_cluster() {
                        Ok(()) => self.give_up_on_overdue(&run.watch, patience, |id| self.may_be_stranded(id)),
                        // No target can be heard from, through no fault of its own.
                        Err(_) => run.watch.postpone(self.time_to_confirm(patience)),
                    }
                    next_check = Instant::now() + PRESENCE_CHECK;
                }
            }
            // Every failure that is known counts before anything more starts.
            while let Ok(item) = news.try_recv() {
                run.note(item);
            }
        }
    }
}

impl Run<'_> {
    fn note(&mut self, mut item: News) {
        if let News::Activity(..) = item {
            return self.feed.push(item);
        }
        self.at_work -= 1;
        match &mut item {
            News::Missing(_, absence @ Absence::NotConnected) => *absence = self.out_of_reach(),
            News::Missing(id, Absence::NoResponse) if self.master.is_in_cluster() => {
                self.to_take_back.push(id.clone());
            }
            _ => {}
        }
        let (has_run, failed) = match item {
            News::Returned { failed, .. } => (true, failed),
            News::Missing(_, Absence::NoResponse | Absence::Lost) => (true, true),
            _ => (false, false),
        };
        self.failures += u64::from(failed);
        if has_run {
            self.resting.push_back(Instant::now() + Duration::from_secs_f64(self.batch.wait_seconds));
        }
        self.feed.push(item);
    }

    /// What to say of a target that the job never got to. In a cluster the fault may be a master's, and a batch must
    /// not roll past all of that master's minions as if nothing were wrong.
    fn out_of_reach(&self) -> Absence {
        if self.master.is_in_cluster() { Absence::NoResponse } else { Absence::NotConnected }
    }

    async fn advance(&mut self) -> Result<()> {
        if self.master.check_cluster().is_err() {
            self.last_call = None;
            return Ok(());
        }
        if let Some(shared) = self.master.store.shared().filter(|_| !self.to_take_back.is_empty()) {
            shared.take_back(self.order.jid.clone(), self.to_take_back.clone()).await?;
            self.to_take_back.clear();
        }
        if self.held.is_empty() {
            return Ok(());
        }
        if self.watch.is_withdrawn() {
            return self.drop_held(Absence::Skipped).await;
        }
        if self.batch.max_failures.is_some_and(|most| self.failures >= most) {
            log::warn!("The batch {} is stopped, after {} failures", self.order.jid, self.failures);
            return self.drop_held(Absence::Skipped).await;
        }
        self.resting.retain(|until| *until > Instant::now());
        let free = self.size.saturating_sub(self.at_work + self.resting.len());
        let connected = self.held.iter().filter_map(|id| self.master.roster.candidate(id));
        let next: Vec<_> = connected.filter(|it| it.route.is_some()).take(free).collect();
        if !next.is_empty() {
            self.last_call = None;
            return self.release(next).await;
        }
        if free > 0
            && *self.last_call.get_or_insert(Instant::now() + self.patience) <= Instant::now()
            && !self
                .held
                .iter()
                .any(|id| self.master.may_be_stranded(id) || self.master.roster.is_connected(id))
        {
            return self.drop_held(self.out_of_reach()).await;
        }
        Ok(())
    }

    async fn release(&mut self, mut next: Vec<Candidate>) -> Result<()> {
        // Once a target is given up its place goes to another, so it must not be sent the job later. In a
        // cluster even the first sending takes time, so there the job lasts until it is taken back.
        let lifetime = match self.master.is_in_cluster() {
            true => self.master.time_to_confirm(self.patience) + TIME_TO_FAIL_OVER + Duration::from_secs(1),
            false => self.patience,
        };
        let expires = now() + lifetime.as_secs() as i64;
        let place =
            |it: &Candidate| Some((it.record.id.clone(), Placement::sent(it.route.as_ref()?.via, expires)));
        let placements = self.master.placed(next.iter().filter_map(place).collect());
        let released = self.master.store.release(self.order.jid.clone(), placements).await?;
        let started: HashSet<_> = released.iter().collect();
        for id in next.iter().map(|it| &it.record.id) {
            // Only those that are away come before it, so the search is short.
            if let Some(position) = self.held.iter().position(|held| held == id) {
                self.held.remove(position);
            }
            if !started.contains(id) {
                self.feed.push(News::Missing(id.clone(), Absence::Skipped));
            }
        }
        next.retain(|it| started.contains(&it.record.id));
        if next.is_empty() {
            return Ok(());
        }
        self.at_work += next.len();
        self.watch.expect(released.iter().cloned(), self.master.time_to_confirm(self.patience));
        self.feed.push(News::Started(released));
        self.master.dispatch(self.order, next, Absence::NotConnected).await;
        Ok(())
    }

    async fn drop_held(&mut self, why: Absence) -> Result<()> {
        self.master.withdraw(&self.order.jid).await?;
        self.held.drain(..).for_each(|id| self.feed.push(News::Missing(id, why)));
        Ok(())
    }
}
