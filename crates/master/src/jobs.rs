//! Takes a job from an operator: finds its targets, stores it, and has it sent to them alone.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use brine_protocol::client::{Absence, Answer, Submission};
use brine_protocol::{
    Call, Handling, Jid, JobOrder, JobOrigin, JobRecord, JobReturn, MinionId, Reply, TargetSpec, frame,
};
use brine_secrets::MASK;
use brine_target::{Subject, Target};
use brine_text::glob;
use brine_value::{Dict, Error, ErrorKind, Result, Str, bail};
use jiff::Timestamp;
use tokio::sync::mpsc;

use crate::commands::Answers;
use crate::pool::off_thread;
use crate::roster::Candidate;
use crate::store::{MinionRecord, Placement, Via};
use crate::vault::Vault;
use crate::watchers::PRESENCE_CHECK;
use crate::{Master, Operator, Place, now};

/// Longer than anyone waits, and short enough to add to the clock.
pub(crate) const MAX_WAIT_SECONDS: u64 = 365 * 24 * 3600;
/// For how long a job that a broken connection swallowed is sent again. It covers finding the break.
const RESENDING_SECONDS: u64 = 60;
/// How far ahead of the master's clock a minion may date a job of its own.
const CLOCK_TOLERANCE_SECONDS: i64 = 3600;
/// Longer than a minion's pause between attempts to connect.
const TIME_TO_RETURN: Duration = Duration::from_secs(15);
/// What each accepted minion adds to that, since a large fleet takes longer to sign in.
const TIME_TO_SIGN_IN: Duration = Duration::from_millis(5);

/// However many minions run a job, together they report on their progress no more often than this.
const MILLISECONDS_A_REPORT: u64 = 2;

/// Makes Salt's job ids, the time to the microsecond, each later than the last.
#[derive(Default)]
pub struct JidClock(AtomicI64);

impl JidClock {
    pub fn next(&self) -> Result<Jid> {
        self.0.fetch_max(Timestamp::now().as_microsecond(), Ordering::Relaxed);
        jid_at(self.0.fetch_add(1, Ordering::Relaxed))
    }
}

pub fn jid_at(microsecond: i64) -> Result<Jid> {
    let time = Timestamp::from_microsecond(microsecond)
        .map_err(|cause| Error::new(ErrorKind::Value, format!("The clock is wrong: {cause}")))?;
    Jid::new(&format!("{}{:06}", time.strftime("%Y%m%d%H%M%S"), time.subsec_microsecond()))
}

impl Master {
    /// The accepted minions that match, going by their stored grains and pillar.
    pub(crate) async fn find_targets(&self, spec: TargetSpec) -> Result<Vec<Candidate>> {
        self.find_targets_knowing(spec, |_| true).await
    }

    /// A minion that is not known is matched as if it had no grains and no pillar.
    pub(crate) async fn find_targets_knowing(
        &self,
        spec: TargetSpec,
        is_known: impl Fn(&MinionId) -> bool + Send + 'static,
    ) -> Result<Vec<Candidate>> {
        if spec.expression.to_string().contains(MASK) {
            bail!(
                Invocation,
                "The target holds {MASK}, the mask of a secret, which as a glob would match any minion"
            );
        }
        if let Some(name) =
            spec.expression.as_str().filter(|name| &*spec.kind == "glob" && !glob::is_pattern(name))
        {
            return Ok(MinionId::new(name)
                .ok()
                .and_then(|id| self.roster.candidate(&id))
                .filter(|it| self.syndics.is_minion(it))
                .into_iter()
                .collect());
        }
        let vault = self.vault.clone();
        let (mut candidates, config) = (self.roster.candidates(), self.node.config.clone());
        candidates.retain(|it| self.syndics.is_minion(it));
        off_thread(move || {
            let nodegroups = config.get("nodegroups").unwrap_or_default();
            let target = Target::parse(&spec.kind, &spec.expression, &spec.delimiter, &nodegroups)?;
            let is_chosen = |minion: &MinionRecord| match is_known(&minion.id) {
                true => matches(&target, minion, &vault),
                false => matches_id(&target, &minion.id),
            };
            let chosen = candidates.into_iter().map(|it| Ok(is_chosen(&it.record)?.then_some(it)));
            chosen.filter_map(Result::transpose).collect()
        })
        .await
    }

    /// Carries the job through whether or not anyone stays for the answers.
    pub(crate) async fn submit(&self, operator: &Operator, job: Submission, answers: &Answers) -> Result<()> {
        check(&job)?;
        self.check_cluster()?;
        let targets = match operator.judged_targets() {
            Some(ids) => ids.iter().filter_map(|id| self.roster.candidate(id)).collect(),
            None => self.find_targets(job.target.clone()).await?,
        };
        if targets.is_empty() {
            return answers.give(Answer::NoMatch {}).await;
        }
        let (record, placements) = published(self, operator, self.jids.next()?, &job, &targets)?;
        let record = self.store_job(record, self.placed(placements)).await?;
        self.audit_job(operator, &record).await;
        self.send_out(&job, record, targets, Place::default(), answers).await
    }

    /// As a `Submit`, under a given jid. If a job has had that jid, nothing is done and there are no answers.
    /// Just after a restart or an outage, it first gives its targets time to find the master again.
    pub async fn submit_once(
        &self,
        operator: &Operator,
        jid: Jid,
        job: Submission,
        mut place: Place,
        answers: mpsc::Sender<Answer>,
    ) -> Result<()> {
        check(&job)?;
        self.check_blacklist(None, &job.call)?;
        self.check_cluster()?;
        let (answers, mut targets) = (Answers(answers), self.find_targets(job.target.clone()).await?);
        let is_expected = |it: &Candidate| it.route.is_none() && it.last_seen.is_some();
        let time_to_return = TIME_TO_RETURN + TIME_TO_SIGN_IN * self.roster.count() as u32;
        while (self.time_in_service() < time_to_return && targets.iter().any(is_expected))
            || targets.iter().any(|it| self.is_moving(it))
        {
            tokio::time::sleep(PRESENCE_CHECK).await;
            targets = targets.iter().filter_map(|it| self.roster.candidate(&it.record.id)).collect();
        }
        if targets.is_empty() {
            return answers.give(Answer::NoMatch {}).await;
        }
        let (record, placements) = published(self, operator, jid, &job, &targets)?;
        match place.store(self.store.create_job(record.clone(), self.placed(placements))).await? {
            true => self.send_out(&job, record, targets, place, &answers).await,
            false => Ok(()),
        }
    }

    async fn send_out(
        &self,
        job: &Submission,
        record: JobRecord,
        targets: Vec<Candidate>,
        place: Place,
        answers: &Answers,
    ) -> Result<()> {
        let Submission { patience, queue_seconds, .. } = *job;
        self.bus.wake();
        self.recent_jobs.add(record.clone().into());
        let order = &record.order;
        self.metrics.jobs_published.add(1);
        log::info!("User {} Published command {} with jid {}", order.user, order.call.function, order.jid);

        let published = Answer::Published { jid: order.jid.clone(), targets: targets.len() };
        let (feed, news) = crate::news::channel(targets.len());
        let is_awaited = patience.is_some();
        let patience = patience.map_or_else(|| self.duration("timeout"), seconds);
        let work = async {
            if record.batch.is_some() {
                drop(place);
                return self.start_batch(&record, targets, patience, feed).await;
            }
            let watch = self.watchers.watch(order, feed.clone());
            watch.expect(targets.iter().map(|it| it.record.id.clone()), self.time_to_confirm(patience));
            let if_away = if queue_seconds.is_some() { Absence::Queued } else { Absence::NotConnected };
            self.dispatch(order, targets, if_away).await;
            drop(place);
            tokio::select! {
                () = self.time_out_silent_targets(&watch, patience) => {}
                () = feed.unwanted() => {}
            }
            Ok(())
        };
        let telling = async {
            answers.give(published).await?;
            if is_awaited { self.tell(&order.jid, news, answers).await } else { Ok(()) }
        };
        let (worked, told) = tokio::join!(work, telling);
        worked.and(told)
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
        let own = jid.filter(|jid| jid.is_marked_by(id) && *jid < horizon);
        let order = JobOrder { jid: own.clone().map_or_else(|| self.jids.next(), Ok)?, call, user, handling };
        let (record, targets) = own_job(id, self.hide_in_report(id, order), JobOrigin::Reported);
        if let Some(jid) = own {
            // If the id is taken, it is by an earlier copy of this report.
            self.store.create_job(record, targets).await?;
            return self.take_return(id, jid, result).await;
        }
        let record = self.store_job(record, targets).await?;
        self.take_return(id, record.order.jid, result).await
    }

    /// A job is on disk before any minion has it, so its returns always have a place.
    async fn store_job(&self, mut record: JobRecord, targets: Placements) -> Result<JobRecord> {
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

type Placements = Vec<(MinionId, Placement)>;

fn published(
    master: &Master,
    operator: &Operator,
    jid: Jid,
    job: &Submission,
    targets: &[Candidate],
) -> Result<(JobRecord, Placements)> {
    let Submission { target, call, user, batch, mut handling, .. } = job.clone();
    let at_once =
        batch.as_ref().map_or(targets.len(), |batch| batch.size.of(targets.len()).min(targets.len()));
    handling.progress = handling.progress.map(|asked| asked.max(at_once as u64 * MILLISECONDS_A_REPORT));
    let (order, lineage) =
        (master.seal(JobOrder { jid, call, user, handling }, targets)?, operator.lineage().cloned());
    let (origin, owner) = (JobOrigin::Published, operator.owner());
    let record = JobRecord { order, target, created: now(), batch, origin, lineage, owner };
    Ok((record, targets.iter().map(|it| (it.record.id.clone(), placement(job, it))).collect()))
}

/// A job that is never sent, since `id` runs it for itself.
pub(crate) fn own_job(id: &MinionId, order: JobOrder, origin: JobOrigin) -> (JobRecord, Placements) {
    let target = TargetSpec { kind: "glob".into(), expression: id.to_str().into(), delimiter: ":".into() };
    let record = JobRecord { order, target, created: now(), batch: None, origin, lineage: None, owner: None };
    (record, vec![(id.clone(), Placement::sent(Via { connection: 0, spool: None }, 0))])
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

pub(crate) fn matches_id(target: &Target, id: &str) -> Result<bool> {
    target.matches(&Subject { id, grains: &Dict::new(), pillar: &|| Ok(Dict::new()) })
}

fn matches(target: &Target, minion: &MinionRecord, vault: &Vault) -> Result<bool> {
    let grains = if target.needs_only_id() { Dict::new() } else { minion.grains.thaw_dict() };
    let pillar = || Ok(vault.open_pillar(&minion.pillar)?.thaw_dict());
    target.matches(&Subject { id: &minion.id, grains: &grains, pillar: &pillar })
}
