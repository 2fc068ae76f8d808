//! The running minion: it stays connected, runs the jobs that it is sent, and delivers their returns.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use brine_config::Config;
use brine_protocol::worker::Assignment;
use brine_protocol::{Jid, JobOrder, JobReturn, MinionId, PillarQuery, Reply, Request};
use brine_runtime::{Context, JOB_STACK_BYTES, Job, Node};
use brine_value::{Data, Error, ErrorKind, Result, Value, args};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use crate::cache::Cache;
use crate::jobs::{Jobs, RunningJob};
use crate::line::{Backoff, BlockingLine, Line};
use crate::pillar::{PillarCopy, environment};
use crate::worker::{self, Launcher};
use crate::{Dialer, IfPending, execute, governed, lock, served_node};

/// A job that is done sooner than this sends only its return.
const QUICK_JOB: Duration = Duration::from_millis(250);
const SHORTEST_MINE_INTERVAL: Duration = Duration::from_secs(1);
const CACHE_PRUNING: Duration = Duration::from_secs(24 * 3600);
/// How long cancelled jobs get to return when the minion stops.
const TIME_TO_STOP: Duration = Duration::from_secs(3);

pub struct Minion {
    id: MinionId,
    node: Node,
    /// The node's settings, under those that the master decides.
    config: Mutex<Arc<Config>>,
    launcher: Option<Launcher>,
    line: Arc<Line>,
    pillar: Arc<PillarCopy>,
    jobs: Arc<Jobs>,
}

impl Minion {
    /// The node's own files and pillar go unused. Without a launcher, state runs stay in this process.
    pub fn new(node: Node, launcher: Option<Launcher>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            id: MinionId::new(&node.id)?,
            config: Mutex::new(node.config.clone()),
            node,
            launcher,
            line: Arc::default(),
            pillar: Arc::default(),
            jobs: Arc::default(),
        }))
    }

    /// Serves the master until `stop` is ready. Then it cancels the jobs on its threads, and leaves its
    /// workers to finish: a state run may be what is restarting the minion.
    pub async fn run(self: &Arc<Self>, dialer: &dyn Dialer, stop: impl Future<Output = ()>) {
        let stopped = async {
            stop.await;
            drop(timeout(TIME_TO_STOP, self.jobs.stop_threads()).await);
        };
        tokio::select! {
            () = stopped => {}
            never = self.stay_connected(dialer) => match never {},
            never = self.prune_cache() => match never {},
        }
    }

    async fn stay_connected(self: &Arc<Self>, dialer: &dyn Dialer) -> Infallible {
        let mut backoff = Backoff::new();
        loop {
            backoff.after(self.serve_one_connection(dialer).await.err()).await;
        }
    }

    async fn serve_one_connection(self: &Arc<Self>, dialer: &dyn Dialer) -> Result<()> {
        let uplink = dialer.dial(IfPending::Wait).await?;
        tokio::select! {
            () = self.line.carry(uplink, |order| self.start(order)) => Ok(()),
            error = async {
                match self.get_ready().await {
                    Ok(()) => match self.keep_mine_fresh().await {},
                    Err(error) => error,
                }
            } => Err(error),
        }
    }

    /// The pillar comes first, so that the minion can be targeted by it from its first job.
    async fn get_ready(&self) -> Result<()> {
        let config = match self.line.ask(Request::Settings {}).await? {
            Reply::Settings { settings } => governed(&self.node.config, &settings),
            other => return other.unexpected(),
        };
        *lock(&self.config) = config.clone();
        let grains = self.in_context(|context| Value::from(context.grains()).freeze()).await?;
        let (saltenv, pillarenv) =
            (environment(config.text("saltenv"))?, environment(config.text("pillarenv"))?);
        let query = PillarQuery { grains: grains.clone(), saltenv, pillarenv, overrides: None, keep: true };
        // A minion without a pillar can still be sent the jobs that mend it.
        if let Reply::Failed { message } = self.relay(Request::Pillar(query)).await {
            log::error!("Pillar failed to render: {message}");
            self.pillar
                .set(self.pillar.get().unwrap_or_else(|| Data::map([("_errors", Data::list([message]))])));
        }
        match self.line.ask(Request::Ready { grains, running: self.jobs.jids() }).await? {
            Reply::Done {} => log::info!("Minion is ready to receive requests!"),
            other => return other.unexpected(),
        }
        Ok(())
    }

    /// Asks the master, and keeps any pillar that is meant as the minion's copy.
    pub(crate) async fn relay(&self, request: Request) -> Reply {
        let keep = matches!(request, Request::Pillar(PillarQuery { keep: true, .. }));
        let reply = self.line.ask(request).await.unwrap_or_else(|error| Reply::failed(&error));
        if let (true, Reply::Pillar { pillar }) = (keep, &reply) {
            self.pillar.set(pillar.clone());
        }
        reply
    }

    pub(crate) fn refresh_grains(&self) {
        self.node.grains.refresh();
    }

    /// Runs `mine_functions` on each connection, and then every `mine_interval` minutes.
    async fn keep_mine_fresh(&self) -> Infallible {
        let config = &self.node.config;
        let interval = config.seconds("mine_interval").unwrap_or_default().saturating_mul(60);
        while config.flag("mine_enabled") {
            let updated = self.in_context(|context| context.call("mine.update", args![]).map(drop)).await;
            updated.unwrap_or_else(|error| log::error!("The mine was not updated: {error}"));
            sleep(interval.max(SHORTEST_MINE_INTERVAL)).await;
        }
        std::future::pending().await
    }

    fn job_node(&self) -> Node {
        let master = Arc::new(BlockingLine { line: self.line.clone(), runtime: Handle::current() });
        let config = lock(&self.config).clone();
        let attachments = self.node.attachments.clone().with(self.jobs.clone());
        served_node(Node { config, attachments, ..self.node.clone() }, master, self.pillar.clone())
    }

    /// For work of the minion's own, which is no job.
    async fn in_context<T: Send + 'static>(&self, work: fn(&Context) -> Result<T>) -> Result<T> {
        let node = self.job_node();
        on_job_thread(move || work(&Context::within(node, Job::default(), 1))).await?
    }

    /// Without those from the tree's `_grains`, which each job adds for itself.
    async fn grains(&self) -> Result<Data> {
        let source = self.node.grains.clone();
        on_job_thread(move || Value::Dict(source.grains()).freeze()).await?
    }

    fn start(self: &Arc<Self>, order: JobOrder) {
        log::info!("User {} Executing command {} with jid {}", order.user, order.call.function, order.jid);
        let launcher = self.launcher.clone().filter(|_| order.call.function.starts_with("state."));
        let Some(job) = self.jobs.add(order, launcher.is_some()) else { return };
        let minion = self.clone();
        tokio::spawn(async move {
            let jid = &job.order.jid;
            let result = tokio::select! {
                result = minion.execute(&job, launcher) => result,
                never = minion.report_running(jid) => match never {},
            };
            job.finish();
            let result = result.unwrap_or_else(|error| JobReturn::failure(format!("ERROR: {error}")));
            minion.deliver(jid, result).await;
            minion.jobs.remove(jid);
        });
    }

    async fn execute(&self, job: &RunningJob, launcher: Option<Launcher>) -> Result<JobReturn> {
        let _place = self.jobs.place()?;
        let (order, config) = (job.order.clone(), lock(&self.config).clone());
        let Some(launcher) = launcher else {
            let (node, cancel) = (self.job_node(), job.cancel.clone());
            return on_job_thread(move || execute::run(node, &order, cancel)).await;
        };
        let assignment = Assignment {
            order,
            id: self.id.clone(),
            settings: config.all_given(),
            config_dir: config.directory().map(Into::into),
            grains: self.grains().await?,
            pillar: self.pillar.get(),
            log_level: log::max_level().to_string(),
        };
        worker::supervise(&launcher, assignment, job, self).await
    }

    async fn report_running(&self, jid: &Jid) -> Infallible {
        sleep(QUICK_JOB).await;
        // If this is lost, the next connection lists the job anyway.
        drop(self.line.ask(Request::Running { jid: jid.clone() }).await);
        std::future::pending().await
    }

    /// Keeps trying until the master has stored the return, or says that it never will.
    async fn deliver(&self, jid: &Jid, result: JobReturn) {
        let mut backoff = Backoff::new();
        loop {
            let problem = match self.relay(Request::Return { jid: jid.clone(), result: result.clone() }).await
            {
                Reply::Refused { message } => return log::warn!("The master refused a return: {message}"),
                Reply::Failed { message } => {
                    format!("The return of job {jid} is not delivered yet: {message}")
                }
                _ => return,
            };
            backoff.after(Some(Error::new(ErrorKind::Os, problem))).await;
        }
    }

    async fn prune_cache(&self) -> Infallible {
        loop {
            sleep(CACHE_PRUNING).await;
            let cache = Cache::new(&self.node.config);
            on_job_thread(move || cache.prune())
                .await
                .flatten()
                .unwrap_or_else(|error| log::warn!("{error}"));
        }
    }
}

async fn on_job_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (sender, result) = oneshot::channel();
    let builder = thread::Builder::new().name("job".into()).stack_size(JOB_STACK_BYTES);
    builder.spawn(move || drop(sender.send(work()))).map_err(|cause| Error::io("start a thread", cause))?;
    result
        .await
        .map_err(|_| Error::new(ErrorKind::Execution, "The job crashed; see the minion's standard error"))
}
