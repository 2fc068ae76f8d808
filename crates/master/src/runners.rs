//! Runs runners inside the master, where their commands need no socket. Each is a job of the master's own.

mod questions;

use std::sync::Arc;

use brine_protocol::client::{Answer, Command, Library};
use brine_protocol::{Call, Event, Jid, JobOrder, JobOrigin, JobRecord, JobReturn, MinionId};
use brine_runners::{Answers, Family, MasterChannel, account};
use brine_runtime::{Context, JOB_STACK_BYTES, Job, Node};
use brine_value::{Data, Result, Str, bail};
use tokio::runtime::Handle;
use tokio::sync::mpsc;

use crate::cluster::Tenure;
use crate::jobs::own_job;
use crate::pool::Pool;
use crate::store::TargetStatus;
use crate::{Master, Operator, Place, commands};

/// Runners at work at once. The rest wait their turn.
const MAX_RUNNING: usize = 64;
/// Answers on their way to one runner.
const QUEUE: usize = 64;
const INTERRUPTED: &str = "Interrupted: the master stopped while this was running. It may have done some of its \
                           work, and it is not run again.";

pub(crate) fn pool() -> Pool {
    Pool::new("runner", MAX_RUNNING, JOB_STACK_BYTES)
}

pub(crate) fn family(library: Library) -> Family {
    match library {
        Library::Runner => Family::Runner,
        Library::Wheel => Family::Wheel,
    }
}

struct InProcess {
    master: Arc<Master>,
    operator: Operator,
    runtime: Handle,
}

impl MasterChannel for InProcess {
    fn send(&self, command: Command, job: &Job) -> Result<Answers> {
        job.cancel.check()?;
        let (sender, mut answers) = mpsc::channel(QUEUE);
        let (master, operator) = (self.master.clone(), self.operator.clone());
        self.runtime.spawn(async move { master.execute(&operator, command, sender).await });
        Ok(brine_runners::answers(move || answers.blocking_recv()))
    }
}

/// A call that is stored as running, and has not been made yet.
pub struct Run {
    master: Arc<Master>,
    operator: Operator,
    order: JobOrder,
    family: Family,
    call: Call,
    /// A list of those in the call.
    secrets: Data,
    tenure: Tenure,
    is_stored: bool,
}

impl Master {
    /// The master's own node, on which runners have the operator's rights.
    pub fn node_for(self: &Arc<Self>, operator: Operator) -> Node {
        let channel = InProcess { master: self.clone(), operator, runtime: Handle::current() };
        brine_runners::attach(self.node.clone(), channel)
    }

    /// Runs a runner to its end. Its failure is a return too.
    pub(crate) async fn run_runner(self: &Arc<Self>, operator: Operator, call: Call, user: Str) -> JobReturn {
        match self.begin_runner(operator, call, user).await {
            Ok(run) => run.finish().await,
            Err(error) => JobReturn::failure(error.to_string()),
        }
    }

    pub(crate) async fn invoke(
        self: &Arc<Self>,
        operator: &Operator,
        library: Library,
        call: Call,
        user: Str,
        is_awaited: bool,
        answers: &commands::Answers,
    ) -> Result<()> {
        if library == Library::Wheel && !is_awaited && matches!(&*call.function, "key.gen" | "key.gen_accept")
        {
            bail!(
                Invocation,
                "'{}' gives its private key only to a caller that waits: use the client 'wheel'",
                call.function
            );
        }
        let run = match is_awaited && library == Library::Runner && self.only_reads(&call).await? {
            true => self.begin_unstored(operator.clone(), call, user).await?,
            false => self.begin(operator.clone(), family(library), call, user).await?,
        };
        let told = answers.give(Answer::Published { jid: run.order.jid.clone(), targets: 1 }).await;
        let result = run.finish().await;
        if is_awaited { answers.give(Answer::Return { id: self.own_id()?, result }).await } else { told }
    }

    pub async fn begin_runner(self: &Arc<Self>, operator: Operator, call: Call, user: Str) -> Result<Run> {
        self.begin(operator, Family::Runner, call, user).await
    }

    async fn begin(
        self: &Arc<Self>,
        operator: Operator,
        family: Family,
        call: Call,
        user: Str,
    ) -> Result<Run> {
        loop {
            let order = JobOrder::new(self.jids.next()?, call.clone(), user.clone());
            if let Some(run) = self.begin_once(operator.clone(), family, order, Place::default()).await? {
                return Ok(run);
            }
        }
    }

    /// `None` if a job of that jid has been begun before.
    pub async fn begin_once(
        self: &Arc<Self>,
        operator: Operator,
        family: Family,
        order: JobOrder,
        mut place: Place,
    ) -> Result<Option<Run>> {
        let (finder, call) = (self.finder_for_run(&order, &Data::None), order.call.clone());
        let secrets = finder.found_in(&call.flat_arguments());
        let (id, order) = (self.own_id()?, family.named(order.hidden(&finder)));
        let (record, targets) = own_job(&id, order.clone(), JobOrigin::Runner);
        let record = JobRecord { lineage: operator.lineage().cloned(), owner: operator.owner(), ..record };
        let tenure = self.tenure();
        if !place.store(self.store.create_job(record.clone(), targets)).await? {
            return Ok(None);
        }
        drop(place);
        self.audit_job(&operator, &record).await;
        tokio::try_join!(
            self.insist(|| self.store.confirm(order.jid.clone(), id.clone(), TargetStatus::Running)),
            self.insist(|| self.fire(&operator, vec![account::begun(&order)]))
        )?;
        Ok(Some(Run {
            master: self.clone(),
            operator,
            order,
            family,
            call,
            secrets,
            tenure,
            is_stored: true,
        }))
    }

    /// Keeps a runner that `salt-run` ran by itself.
    pub(crate) async fn keep_run(
        &self,
        operator: &Operator,
        order: JobOrder,
        result: JobReturn,
    ) -> Result<()> {
        let order = order.hidden(&self.finder_for_run(&order, &Data::None));
        let (record, targets) = own_job(&self.own_id()?, order.clone(), JobOrigin::Runner);
        self.audit_job(operator, &record).await;
        if self.node.config.flag("runner_returns") {
            self.store.create_job(record, targets).await?;
        }
        self.end_run(operator, &order, &result).await
    }

    async fn end_run(&self, operator: &Operator, order: &JobOrder, result: &JobReturn) -> Result<()> {
        self.end_run_of(&self.own_id()?, operator, order, result).await
    }

    /// The return is stored as Salt does: as that of the master with this id, with the call.
    async fn end_run_of(
        &self,
        id: &MinionId,
        operator: &Operator,
        order: &JobOrder,
        result: &JobReturn,
    ) -> Result<()> {
        let event = account::ended(order, &result.hidden(&self.finder_for_run(order, &result.value)));
        let event = Event { data: account::without_private_keys(&event.data), ..event };
        let stored = JobReturn {
            value: event.data.clone(),
            retcode: result.retcode,
            outputter: None,
            ..JobReturn::default()
        };
        self.insist(|| self.store.record_return(order.jid.clone(), id.clone(), stored.clone())).await?;
        self.insist(|| self.fire(operator, vec![event.clone()])).await
    }

    pub(crate) async fn report_interrupted_runners(&self) -> Result<()> {
        for job in self.store.open_jobs().await?.into_iter().filter(|job| job.origin == JobOrigin::Runner) {
            self.report_interrupted(&job, "").await?;
        }
        Ok(())
    }

    pub(crate) async fn report_interrupted(&self, job: &JobRecord, details: &str) -> Result<()> {
        let JobRecord { order, target, lineage, .. } = job;
        log::warn!("Job {} ({}) was interrupted when the master stopped", order.jid, order.call.function);
        let (id, operator) =
            (MinionId::new(&target.expression.to_string())?, Operator::master().reacting(lineage.clone()));
        self.end_run_of(&id, &operator, order, &JobReturn::failure(format!("{INTERRUPTED}{details}"))).await
    }

    pub(crate) fn own_id(&self) -> Result<MinionId> {
        MinionId::new(&self.node.id)
    }
}

impl Run {
    pub fn jid(&self) -> &Jid {
        &self.order.jid
    }

    pub async fn finish(self) -> JobReturn {
        let master = self.master.clone();
        self.finish_in(&master.runner_pool).await
    }

    /// It waits for no other runner, so the caller must bound how many it has going.
    pub async fn finish_apart(self) -> JobReturn {
        self.finish_in(&pool()).await
    }

    async fn finish_in(self, pool: &Pool) -> JobReturn {
        let Self { master, operator, order, family, call, secrets, tenure, is_stored } = self;
        let job = Job { jid: order.jid.to_str(), function: call.function.clone(), ..Job::default() };
        let (node, cancel) =
            (master.node_for(operator.within(&order.call.function, &call)), job.cancel.clone());
        let is_consumed = order.shows_secrets();
        let run = move || {
            // What one runner meets is masked in no other job.
            let node = node.with_own_secrets();
            node.secrets().mark(&secrets);
            let context = if is_consumed { Context::within(node, job, 1) } else { Context::new(node, job) };
            let result = account::judge(&context, family.call(&context, call.args()));
            result.map(|result| if is_consumed { result } else { result.hidden(&context.finder()) })
        };
        let result = tokio::select! {
            biased;
            // Another master reports it.
            () = tenure.ended() => {
                cancel.cancel();
                return JobReturn::failure(INTERRUPTED);
            }
            result = pool.run(run) => result.unwrap_or_else(|error| JobReturn::failure(error.to_string())),
        };
        let told = if is_stored { result.clone() } else { questions::in_brief(&result) };
        let kept = master.end_run(&operator, &order, &told).await;
        kept.unwrap_or_else(|error| log::error!("The return of job {} was not stored: {error}", order.jid));
        result
    }
}
