//! A minion's standing connection to one master, or to one of several that stand in for each other.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use brine_config::Config;
use brine_protocol::{PillarQuery, Reply, Request};
use brine_runtime::{Context, Job, Node};
use brine_value::{Data, Error, Result, Str, Value, args};
use tokio::runtime::Handle;
use tokio::time::sleep;

use crate::daemon::Shared;
use crate::job_thread::on_job_thread;
use crate::line::{Backoff, BlockingLine, Line};
use crate::masters::Masters;
use crate::pillar::{PillarCopy, environment};
use crate::spool::Entry;
use crate::{IfPending, Uplink, governed, lock, served_node};

const SHORTEST_MINE_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) struct Session {
    pub minion: Arc<Shared>,
    pub masters: Masters,
    pub line: Arc<Line>,
    pub pillar: Arc<PillarCopy>,
    /// The node's settings, under those that the master decides.
    pub config: Mutex<Arc<Config>>,
    /// Jobs that died with an earlier minion, until their master has been told.
    pub lost: Mutex<Vec<Entry>>,
}

impl Session {
    pub fn new(minion: Arc<Shared>, masters: Masters) -> Arc<Self> {
        let config = Mutex::new(minion.node.config.clone());
        Arc::new(Self {
            minion,
            masters,
            line: Arc::default(),
            pillar: Arc::default(),
            config,
            lost: Mutex::default(),
        })
    }

    pub async fn stay_connected(self: Arc<Self>) -> Infallible {
        let mut backoff = Backoff::new();
        loop {
            backoff.after(self.connect_and_serve().await.err()).await;
        }
    }

    async fn connect_and_serve(self: &Arc<Self>) -> Result<()> {
        let (mut master, mut uplink) = self.masters.dial(IfPending::Wait).await?;
        loop {
            (master, uplink) = tokio::select! {
                ended = self.serve(&master, uplink) => return ended,
                preferred = self.masters.fail_back(&master) => preferred,
            };
        }
    }

    async fn serve(self: &Arc<Self>, master: &Str, uplink: Uplink) -> Result<()> {
        let set_up = async {
            self.get_ready(master).await?;
            Ok::<_, Error>(self.keep_mine_fresh().await)
        };
        tokio::select! {
            biased;
            () = self.line.carry(master.clone(), uplink, |order| self.start(master, order)) => Ok(()),
            Err(error) = set_up => Err(error),
        }
    }

    /// The pillar comes first, so that the minion can be targeted by it from its first job.
    async fn get_ready(&self, master: &str) -> Result<()> {
        let config = match self.line.ask(Request::Settings {}).await? {
            Reply::Settings { settings } => governed(&self.minion.node.config, &settings),
            other => return other.unexpected(),
        };
        *lock(&self.config) = config.clone();
        let grains = self.in_context(|context| Value::from(context.grains()).freeze()).await?;
        let (saltenv, pillarenv) =
            (environment(config.text("saltenv"))?, environment(config.text("pillarenv"))?);
        let query = PillarQuery {
            grains: grains.clone(),
            saltenv,
            pillarenv,
            overrides: None,
            keep: true,
            spares_cache: true,
        };
        // A minion without a pillar can still be sent the jobs that mend it.
        if let Reply::Failed { message } = self.relay(Request::Pillar(query)).await {
            log::error!("Pillar failed to render: {message}");
            self.pillar
                .set(self.pillar.get().unwrap_or_else(|| Data::map([("_errors", Data::list([message]))])));
        }
        let lost = lock(&self.lost).iter().map(|entry| entry.jid.clone()).collect();
        let (running, spool) = (self.minion.jobs.jids(), Some(self.minion.spool.number()));
        match self.line.ask(Request::Ready { grains, running, lost, spool }).await? {
            Reply::Done {} => log::info!("Minion is ready to receive requests! Its master is {master}"),
            other => return other.unexpected(),
        }
        let is_told = |entry: &mut Entry| *entry.master == *master || !self.masters.includes(&entry.master);
        lock(&self.lost).extract_if(.., is_told).for_each(|entry| entry.remove());
        Ok(())
    }

    /// Asks the master, and keeps any pillar that is meant as the minion's copy.
    pub async fn relay(&self, request: Request) -> Reply {
        let keep = matches!(request, Request::Pillar(PillarQuery { keep: true, .. }));
        let reply = self.line.ask(request).await.unwrap_or_else(|error| Reply::failed(&error));
        if let (true, Reply::Pillar { pillar }) = (keep, &reply) {
            self.pillar.set(pillar.clone());
        }
        reply
    }

    /// Runs `mine_functions` on each connection, and then every `mine_interval` minutes.
    async fn keep_mine_fresh(&self) -> Infallible {
        let config = &self.minion.node.config;
        let interval = config.seconds("mine_interval").unwrap_or_default().saturating_mul(60);
        while config.flag("mine_enabled") {
            let updated = self.in_context(|context| context.call("mine.update", args![]).map(drop)).await;
            updated.unwrap_or_else(|error| log::error!("The mine was not updated: {error}"));
            sleep(interval.max(SHORTEST_MINE_INTERVAL)).await;
        }
        std::future::pending().await
    }

    pub fn job_node(&self) -> Node {
        let master = Arc::new(BlockingLine { line: self.line.clone(), runtime: Handle::current() });
        let (node, config) = (self.minion.node.clone(), lock(&self.config).clone());
        let attachments = node.attachments.with(self.minion.jobs.clone());
        served_node(Node { config, attachments, ..node }, master, self.pillar.clone())
    }

    /// For work of the minion's own, which is no job.
    async fn in_context<T: Send + 'static>(&self, work: fn(&Context) -> Result<T>) -> Result<T> {
        let node = self.job_node();
        on_job_thread(move || work(&Context::within(node, Job::default(), 1))).await?
    }
}
