//! One job's life on the minion, from its arrival until the master has stored its return.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use brine_protocol::worker::Assignment;
use brine_protocol::{Jid, JobOrder, JobReturn, Reply, Request};
use brine_runtime::{Context, Job, Node};
use brine_value::{Error, ErrorKind, Result, Str, Value};
use tokio::time::{sleep, timeout};

use crate::job_thread::on_job_thread;
use crate::jobs::RunningJob;
use crate::line::Backoff;
use crate::session::Session;
use crate::spool::{Entry, Leftover};
use crate::worker::{self, Launcher};
use crate::{attendant, execute, returners};

/// A job that is done sooner than this sends only its return, and a return that is stored sooner than
/// this is not worth a wait for the minion's own disk.
const MOMENT: Duration = Duration::from_millis(250);

impl Session {
    pub fn start(self: &Arc<Self>, master: &Str, order: JobOrder) {
        let (jobs, session) = (&self.minion.jobs, self.clone());
        if jobs.has(&order.jid) {
            return;
        }
        if let Err(full) = jobs.check_room() {
            log::error!("{full}");
            let refusal = Request::ReturnWithOrder { order, result: failure(full) };
            return drop(tokio::spawn(async move { session.relay(refusal).await }));
        }
        log::info!("User {} Executing command {} with jid {}", order.user, order.call.function, order.jid);
        self.launch(master, order);
    }

    /// Starts a job that no master sent. Its id must bear the minion's mark.
    pub fn start_own(self: &Arc<Self>, mut order: JobOrder) {
        // A minion that has lost its master goes on keeping itself in order.
        if !order.handling.is_unreported && self.minion.jobs.check_room().is_err() {
            log::error!("The return of job {} will not be kept: the minion's spool is full", order.jid);
            order.handling.is_unreported = true;
        }
        self.launch(&self.masters.preferred(), order);
    }

    fn launch(self: &Arc<Self>, master: &Str, order: JobOrder) {
        let (jobs, session) = (&self.minion.jobs, self.clone());
        order.mark_secrets(&self.minion.node.secrets());
        let launcher = self.minion.launcher.clone().filter(|_| order.call.runs_states());
        let entry = self.minion.spool.entry(&order.jid, master.clone());
        let job = jobs.add(order, entry, launcher.is_some());
        tokio::spawn(async move {
            let outcome = session.run_in_turn(&job, launcher).await;
            session.conclude(&job, outcome).await;
        });
    }

    /// Takes over what an earlier minion left in the spool.
    pub fn resume(self: &Arc<Self>, entry: Entry, leftover: Leftover) {
        let (jobs, session) = (&self.minion.jobs, self.clone());
        match leftover {
            Leftover::Lost => {
                log::warn!("Job {} was cut short when the minion stopped", entry.jid);
                self.lost.lock().push(entry);
            }
            Leftover::Finished { order, result } => {
                let job = jobs.add(order, entry, false);
                tokio::spawn(async move { session.settle(&job, Ok(result)).await });
            }
            Leftover::InWorker { order, pid } => {
                let job = jobs.add(order, entry, true);
                job.set_pid(pid);
                tokio::spawn(async move { session.conclude(&job, worker::adopt(&job).await).await });
            }
        }
    }

    async fn run_in_turn(&self, job: &RunningJob, launcher: Option<Launcher>) -> Result<JobReturn> {
        let jid = &job.order.jid;
        let _place = tokio::select! {
            biased;
            place = self.minion.jobs.place(&self.minion.node, job) => place?,
            never = self.confirm(jid, true) => match never {},
        };
        tokio::select! {
            biased;
            outcome = self.execute(job, launcher) => outcome,
            never = self.confirm(jid, false) => match never {},
        }
    }

    async fn execute(&self, job: &RunningJob, launcher: Option<Launcher>) -> Result<JobReturn> {
        let order = job.order.clone();
        let Some(launcher) = launcher else {
            let (minion, entry) = (self.minion.clone(), job.entry.clone());
            let (node, cancel) = (self.node_for(&order), job.cancel.clone());
            let pillar = self.pillar.clone();
            let run = move || {
                let secrets = minion.node.secrets();
                minion.spool.enter(&entry, &order.hidden(&secrets.finder()), None);
                let result = match attendant::for_call(&minion.node, &order.call) {
                    None => execute::run(node, &order, cancel),
                    Some(attendant) => {
                        let function = order.call.function.clone();
                        let job = Job { jid: order.jid.to_str(), function, cancel: cancel.clone() };
                        let context = Context::within(node.clone(), job, 1);
                        attendant.attend(
                            &context,
                            pillar.get(),
                            Box::new(|| execute::run(node, &order, cancel)),
                        )
                    }
                };
                let hidden = execute::hidden(&result, &secrets);
                entry.keep(&hidden);
                if order.shows_secrets() { result.naming(&secrets.finder()) } else { hidden }
            };
            return on_job_thread(run).await;
        };
        // Without those from the tree's `_grains`, which each job adds for itself.
        let (source, config) = (self.minion.node.grains.clone(), self.config.lock().clone());
        let assignment = Assignment {
            order,
            id: self.minion.id.clone(),
            master: job.entry.master.clone(),
            spool: None,
            settings: config.all_given(),
            config_dir: config.directory().map(Into::into),
            grains: on_job_thread(move || Value::Dict(source.grains()).freeze()).await??,
            pillar: self.pillar.get(),
            secrets: self.minion.node.secrets().all(),
            log_level: log::max_level().to_string(),
        };
        // Boxed, so that the far commoner jobs on threads do not carry its size.
        Box::pin(worker::supervise(&launcher, assignment, job, self)).await
    }

    fn node_for(&self, order: &JobOrder) -> Node {
        if order.jid.is_marked_by(&self.minion.id) { self.own_job_node() } else { self.job_node() }
    }

    async fn confirm(&self, jid: &Jid, is_waiting: bool) -> Infallible {
        sleep(MOMENT).await;
        // If the connection is lost, the next one lists the job anyway.
        let mut backoff = Backoff::default();
        while !jid.is_marked_by(&self.minion.id)
            && let Ok(Reply::Failed { .. }) =
                self.line.ask(Request::Running { jid: jid.clone(), is_waiting }).await
        {
            backoff.after(None).await;
        }
        std::future::pending().await
    }

    /// Returners run beside the delivery to the master, so none can delay it.
    async fn conclude(&self, job: &RunningJob, outcome: Result<JobReturn>) {
        let names = returners::wanted(&self.config.lock(), &job.order.handling.returners);
        if !names.is_empty() {
            let (node, order, result) =
                (self.node_for(&job.order), job.order.clone(), outcome.clone().unwrap_or_else(failure));
            tokio::spawn(on_job_thread(move || returners::pass_on_return(node, &names, &order, &result)));
        }
        self.settle(job, outcome).await;
    }

    /// A job that came to a return has spooled it already.
    async fn settle(&self, job: &RunningJob, outcome: Result<JobReturn>) {
        let result = outcome.unwrap_or_else(|error| {
            let result = failure(error);
            job.entry.keep(&result);
            result
        });
        self.minion.jobs.finish(job, &result);
        let mut delivery = pin!(self.deliver(job, &result));
        if timeout(MOMENT, &mut delivery).await.is_err() {
            if let Some(entry) = job.entry.is_on_disk().then(|| job.entry.clone()) {
                tokio::task::spawn_blocking(move || entry.sync());
            }
            delivery.await;
        }
        self.minion.jobs.remove(job);
    }

    /// Masters that stand in for each other may share a store, so any of them is offered the return. Only
    /// the one that sent the job can turn it down for good.
    async fn deliver(&self, job: &RunningJob, result: &JobReturn) {
        let RunningJob { order, entry, .. } = job;
        if order.handling.is_unreported || !self.minion.has_master {
            return;
        }
        let mut refusal = self.offer(order, result).await;
        if refusal.is_some()
            && !order.jid.is_marked_by(&self.minion.id)
            && self.masters.includes(&entry.master)
        {
            self.line.reaches(&entry.master).await;
            refusal = self.offer(order, result).await;
        }
        if let Some(message) = refusal {
            log::warn!("The master refused a return: {message}");
        }
    }

    /// Keeps trying until a master has stored the return, or gives its reason for refusing.
    async fn offer(&self, order: &JobOrder, result: &JobReturn) -> Option<String> {
        let (jid, mut backoff) = (&order.jid, Backoff::default());
        loop {
            let problem = match self.relay(self.returning(order, result.clone())).await {
                Reply::Refused { message } => return Some(message),
                Reply::Failed { message } => {
                    format!("The return of job {jid} is not delivered yet: {message}")
                }
                _ => return None,
            };
            backoff.after(Some(Error::new(ErrorKind::Os, problem))).await;
        }
    }

    /// The master first hears of a job of the minion's own with its return.
    fn returning(&self, order: &JobOrder, result: JobReturn) -> Request {
        let order = order.hidden(&self.minion.node.secrets().finder());
        if !order.jid.is_marked_by(&self.minion.id) {
            return Request::ReturnWithOrder { order, result };
        }
        let JobOrder { jid, call, user, handling, .. } = order;
        Request::Report { call, user, result, jid: Some(jid), handling }
    }
}

fn failure(error: Error) -> JobReturn {
    JobReturn::failure(format!("ERROR: {error}"))
}
