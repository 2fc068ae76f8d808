//! Takes a job from an operator: finds its targets, stores it, and has it sent to them alone.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use brine_protocol::client::{Absence, Answer, Submission};
use brine_protocol::{
    Call, Handling, Jid, JobOrder, JobRecord, JobReturn, MinionId, Reply, TargetSpec, frame,
};
use brine_target::{Subject, Target};
use brine_value::{Dict, Error, ErrorKind, Result, Str, bail};
use jiff::Timestamp;

use crate::commands::Answers;
use crate::pool::off_thread;
use crate::roster::Candidate;
use crate::store::{MinionRecord, Placement, Via};
use crate::{Master, now};

/// Longer than anyone waits, and short enough to add to the clock.
pub(crate) const MAX_WAIT_SECONDS: u64 = 365 * 24 * 3600;
/// For how long a job that a broken connection swallowed is sent again. It covers finding the break.
const RESENDING_SECONDS: u64 = 60;
/// How far ahead of the master's clock a minion may date a job of its own.
const CLOCK_TOLERANCE_SECONDS: i64 = 3600;

/// Makes Salt's job ids, the time to the microsecond, each later than the last.
#[derive(Default)]
pub struct JidClock(AtomicI64);

impl JidClock {
    pub fn next(&self) -> Result<Jid> {
        self.0.fetch_max(Timestamp::now().as_microsecond(), Ordering::Relaxed);
        jid_at(self.0.fetch_add(1, Ordering::Relaxed))
    }
}

fn jid_at(microsecond: i64) -> Result<Jid> {
    let time = Timestamp::from_microsecond(microsecond)
        .map_err(|cause| Error::new(ErrorKind::Value, format!("The clock is wrong: {cause}")))?;
    Jid::new(&format!("{}{:06}", time.strftime("%Y%m%d%H%M%S"), time.subsec_microsecond()))
}

impl Master {
    /// The accepted minions that match, going by their stored grains and pillar.
    pub(crate) async fn find_targets(&self, spec: TargetSpec) -> Result<Vec<Candidate>> {
        let (candidates, config) = (self.roster.candidates(), self.node.config.clone());
        off_thread(move || {
            let nodegroups = config.get("nodegroups").unwrap_or_default();
            let target = Target::parse(&spec.kind, &spec.expression, &spec.delimiter, &nodegroups)?;
            let chosen = candidates.into_iter().map(|it| Ok(matches(&target, &it.record)?.then_some(it)));
            chosen.filter_map(Result::transpose).collect()
        })
        .await
    }

    /// Carries the job through whether or not anyone stays for the answers.
    pub(crate) async fn submit(&self, job: Submission, answers: &Answers) -> Result<()> {
        check(&job)?;
        let targets = self.find_targets(job.target.clone()).await?;
        if targets.is_empty() {
            return answers.give(Answer::NoMatch {}).await;
        }
        let placements = targets.iter().map(|it| (it.record.id.clone(), placement(&job, it))).collect();
        let Submission { target, call, user, patience, queue_seconds, batch, handling } = job;
        let order = JobOrder { jid: self.jids.next()?, call, user, handling };
        let record = self.store_job(JobRecord { order, target, created: now(), batch }, placements).await?;
        let order = &record.order;
        self.metrics.jobs_published.add(1);
        log::info!("User {} Published command {} with jid {}", order.user, order.call.function, order.jid);

        let published = Answer::Published { jid: order.jid.clone(), targets: targets.len() };
        let (feed, news) = crate::news::channel(targets.len());
        let is_awaited = patience.is_some();
        let patience = patience.map_or_else(|| self.duration("timeout"), seconds);
        let work = async {
            if record.batch.is_some() {
                return self.start_batch(&record, targets, patience, feed).await;
            }
            let watch = self.watchers.watch(&order.jid, feed.clone());
            watch.expect(targets.iter().map(|it| it.record.id.clone()), self.time_to_confirm(patience));
            let if_away = if queue_seconds.is_some() { Absence::Queued } else { Absence::NotConnected };
            self.dispatch(order, targets, if_away).await;
            tokio::select! {
                () = self.time_out_silent_targets(&watch, patience) => {}
                () = feed.unwanted() => {}
            }
        };
        let telling = async {
            answers.give(published).await?;
            if is_awaited { self.tell(&order.jid, news, answers).await } else { Ok(()) }
        };
        tokio::join!(work, telling).1
    }

    /// Keeps a job that a minion ran for itself: from its schedule, or with `salt-call`.
    pub(crate) async fn take_report(
        &self,
        id: &MinionId,
        jid: Option<Jid>,
        call: Call,
        user: Str,
        handling: Handling,
        result: JobReturn,
    ) -> Result<Reply> {
        // The history is in order of id, so one from the future would stay the last job until then.
        let horizon = jid_at((now() + CLOCK_TOLERANCE_SECONDS) * 1_000_000)?;
        let Some(jid) = jid.filter(|jid| jid.is_marked_by(id) && *jid < horizon) else {
            let order = JobOrder { jid: self.jids.next()?, call, user, handling };
            return self.keep_finished(id, order, result).await;
        };
        let (record, targets) = unsent(id, JobOrder { jid: jid.clone(), call, user, handling });
        // If the id is taken, it is by an earlier copy of this report.
        self.store.create_job(record, targets).await?;
        self.take_return(id, jid, result).await
    }

    /// Stores a job that was never sent, with its one return.
    pub(crate) async fn keep_finished(
        &self,
        id: &MinionId,
        order: JobOrder,
        result: JobReturn,
    ) -> Result<Reply> {
        let (record, targets) = unsent(id, order);
        let record = self.store_job(record, targets).await?;
        self.take_return(id, record.order.jid, result).await
    }

    /// A job is on disk before any minion has it, so its returns always have a place.
    async fn store_job(
        &self,
        mut record: JobRecord,
        targets: Vec<(MinionId, Placement)>,
    ) -> Result<JobRecord> {
        while !self.store.create_job(record.clone(), targets.clone()).await? {
            record.order.jid = self.jids.next()?;
        }
        Ok(record)
    }

    /// How long a target has to say that it has the job.
    pub(crate) fn time_to_confirm(&self, patience: Duration) -> Duration {
        patience + self.duration("gather_job_timeout")
    }

    fn duration(&self, setting: &str) -> Duration {
        self.node.config.seconds(setting).unwrap_or_default().min(seconds(MAX_WAIT_SECONDS))
    }
}

/// The record of a job that ran without being sent.
fn unsent(id: &MinionId, order: JobOrder) -> (JobRecord, Vec<(MinionId, Placement)>) {
    let target = TargetSpec { kind: "glob".into(), expression: id.to_str().into(), delimiter: ":".into() };
    let placement = Placement::sent(Via { connection: 0, spool: None }, 0);
    (JobRecord { order, target, created: now(), batch: None }, vec![(id.clone(), placement)])
}

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count.min(MAX_WAIT_SECONDS))
}

fn check(job: &Submission) -> Result<()> {
    if job.batch.is_some() && job.queue_seconds.is_some() {
        bail!(Invocation, "A batch cannot be queued for offline minions, which would not come back in turn");
    }
    if job.queue_seconds.is_some_and(|seconds| seconds > MAX_WAIT_SECONDS) {
        bail!(Limit, "A job can be queued for a year at most");
    }
    job.batch.as_ref().map_or(Ok(()), crate::batch::check)?;
    frame::check_size(&job.call)
}

fn placement(job: &Submission, target: &Candidate) -> Placement {
    let expires = now() + job.queue_seconds.unwrap_or(RESENDING_SECONDS) as i64;
    match &target.route {
        Some(_) if job.batch.is_some() => Placement::HELD,
        Some(route) => Placement::sent(route.via, expires),
        None if job.queue_seconds.is_some() => Placement::queued(expires),
        None => Placement::UNDELIVERED,
    }
}

fn matches(target: &Target, minion: &MinionRecord) -> Result<bool> {
    let grains = if target.needs_only_id() { Dict::new() } else { minion.grains.thaw_dict() };
    target.matches(&Subject { id: &minion.id, grains: &grains, pillar: &|| Ok(minion.pillar.thaw_dict()) })
}
