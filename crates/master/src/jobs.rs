//! Publishes a job: finds its targets, stores it, sends it to them alone, and follows their returns.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use brine_protocol::client::{Absence, Answer};
use brine_protocol::{Call, Jid, JobOrder, JobRecord, MinionId, TargetSpec, frame};
use brine_target::{Subject, Target};
use brine_value::{Dict, Error, ErrorKind, Result, Str};
use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio::time::{Instant, interval_at};

use crate::Master;
use crate::commands::Answers;
use crate::pool::off_thread;
use crate::roster::Candidate;
use crate::store::{MinionRecord, TargetStatus};

const PRESENCE_CHECK: Duration = Duration::from_millis(250);
/// Longer than anyone waits, and short enough to add to the clock.
const MAX_WAIT_SECONDS: u64 = 365 * 24 * 3600;

/// Makes Salt's job ids, the time to the microsecond, each later than the last.
#[derive(Default)]
pub(crate) struct JidClock(AtomicI64);

impl JidClock {
    fn next(&self) -> Result<Jid> {
        self.0.fetch_max(Timestamp::now().as_microsecond(), Ordering::Relaxed);
        let time = Timestamp::from_microsecond(self.0.fetch_add(1, Ordering::Relaxed))
            .map_err(|cause| Error::new(ErrorKind::Value, format!("The clock is wrong: {cause}")))?;
        Jid::new(&format!("{}{:06}", time.strftime("%Y%m%d%H%M%S"), time.subsec_microsecond()))
    }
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

    pub(crate) async fn publish(
        &self,
        (target, call, user): (TargetSpec, Call, Str),
        patience: Option<u64>,
        answers: &Answers,
    ) -> Result<()> {
        frame::check_size(&call)?;
        let targets = self.find_targets(target.clone()).await?;
        if targets.is_empty() {
            return answers.give(Answer::NoMatch {}).await;
        }
        let order = JobOrder { jid: self.jids.next()?, call, user };
        let order = self.store_job(order, target, &targets).await?;
        log::info!("User {} Published command {} with jid {}", order.user, order.call.function, order.jid);
        let published = Answer::Published { jid: order.jid.clone() };
        let Some(patience) = patience.map(|seconds| Duration::from_secs(seconds.min(MAX_WAIT_SECONDS)))
        else {
            self.deliver(&order, targets).await;
            return answers.give(published).await;
        };
        let ids = targets.iter().map(|target| target.record.id.clone()).collect();
        let returns =
            self.watchers.watch(&order.jid, ids, Instant::now() + patience + self.time_to_confirm());
        self.deliver(&order, targets).await;
        let followed = async {
            answers.give(published).await?;
            self.follow(&order.jid, returns, patience, answers).await
        };
        let outcome = followed.await;
        self.watchers.stop_watching(&order.jid);
        outcome
    }

    /// A job is on disk before any minion has it, so its returns always have a place.
    async fn store_job(
        &self,
        order: JobOrder,
        target: TargetSpec,
        targets: &[Candidate],
    ) -> Result<JobOrder> {
        let status = |target: &Candidate| {
            let status = if target.route.is_some() { TargetStatus::Sent } else { TargetStatus::Undelivered };
            (target.record.id.clone(), status)
        };
        let mut record = JobRecord { order, target, created: Timestamp::now().as_second() };
        while !self.store.create_job(record.clone(), targets.iter().map(status).collect()).await? {
            record.order.jid = self.jids.next()?;
        }
        Ok(record.order)
    }

    async fn deliver(&self, order: &JobOrder, targets: Vec<Candidate>) {
        let mut just_left = Vec::new();
        for Candidate { record, route } in targets {
            if !route.as_ref().is_some_and(|route| route.send(order.clone())) {
                self.report_missing(&order.jid, &record.id, Absence::NotConnected);
                just_left.extend(route.map(|_| record.id));
            }
        }
        for id in just_left {
            if let Err(error) = self.store.set_status(order.jid.clone(), id, TargetStatus::Undelivered).await
            {
                log::error!("{error}");
            }
        }
    }

    /// Waits for as long as the targets are connected and running the job.
    async fn follow(
        &self,
        jid: &Jid,
        mut returns: mpsc::Receiver<Answer>,
        patience: Duration,
        answers: &Answers,
    ) -> Result<()> {
        let mut check = interval_at(Instant::now() + PRESENCE_CHECK, PRESENCE_CHECK);
        loop {
            tokio::select! {
                answer = returns.recv() => match answer {
                    Some(answer) => answers.give(answer).await?,
                    None => return Ok(()),
                },
                _ = check.tick() => {
                    let is_away = |id: &MinionId| !self.roster.is_connected(id);
                    for id in self.watchers.overdue(jid, is_away, Instant::now() + patience) {
                        self.report_missing(jid, &id, Absence::NoResponse);
                    }
                }
                () = answers.unwanted() => return Ok(()),
            }
        }
    }

    fn report_missing(&self, jid: &Jid, id: &MinionId, absence: Absence) {
        self.watchers.settle(jid, id, Answer::Missing { id: id.clone(), absence });
    }

    /// How much longer than the operator's timeout a target has to say that it is running the job.
    fn time_to_confirm(&self) -> Duration {
        let seconds = self.node.config.int("gather_job_timeout").unwrap_or_default();
        Duration::from_secs(seconds.clamp(0, MAX_WAIT_SECONDS as i64) as u64)
    }
}

fn matches(target: &Target, minion: &MinionRecord) -> Result<bool> {
    let grains = if target.needs_only_id() { Dict::new() } else { minion.grains.thaw_dict() };
    target.matches(&Subject { id: &minion.id, grains: &grains, pillar: &|| Ok(minion.pillar.thaw_dict()) })
}
