//! A minion's standing connection to one master, or to one of several that stand in for each other.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_protocol::{Event, PillarQuery, Reply, Request};
use brine_runners::MinionChannel;
use brine_runtime::{Context, Job, Node};
use brine_value::{Data, Error, ErrorKind, Result, Str, Value, args};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::time::sleep;

use crate::bus::{Desk, InProcess};
use crate::daemon::Shared;
use crate::job_thread::on_job_thread;
use crate::line::{Backoff, BlockingLine, Line};
use crate::masterless::own_node;
use crate::masters::Masters;
use crate::pillar::{PillarCopy, environment, mark_secrets};
use crate::spool::Entry;
use crate::{IfPending, Uplink, Upstream, attendant, governed, served_node};

const SHORTEST_MINE_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) struct Session {
    pub minion: Arc<Shared>,
    /// Among the minion's sessions.
    place: usize,
    pub masters: Masters,
    pub line: Arc<Line>,
    pub pillar: Arc<PillarCopy>,
    /// The node's settings, under those that the master decides.
    pub config: Mutex<Arc<Config>>,
    /// Jobs that died with an earlier minion, until their master has been told.
    pub lost: Mutex<Vec<Entry>>,
}

impl Session {
    pub fn new(minion: Arc<Shared>, place: usize, masters: Masters) -> Arc<Self> {
        let config = Mutex::new(minion.node.config.clone());
        Arc::new(Self {
            minion,
            place,
            masters,
            line: Arc::default(),
            pillar: Arc::default(),
            config,
            lost: Mutex::default(),
        })
    }

    pub async fn stay_connected(self: Arc<Self>) -> Infallible {
        if !self.minion.has_master {
            return self.stand_alone().await;
        }
        let mut backoff = Backoff::default();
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
            self.minion.has_connected.send_replace(true);
            Ok::<_, Error>(tokio::join!(self.keep_mine_fresh(), self.send_events()).0)
        };
        tokio::select! {
            biased;
            () = self.line.carry(master.clone(), uplink, |order, target| self.take(master, order, target)) => Ok(()),
            Err(error) = set_up => Err(error),
        }
    }

    /// The pillar comes first, so that the minion can be targeted by it from its first job.
    async fn get_ready(&self, master: &str) -> Result<()> {
        let config = match self.line.ask(Request::Settings {}).await? {
            Reply::Settings { settings } => governed(&self.minion.node.config, &settings),
            other => return other.unexpected(),
        };
        *self.config.lock() = config.clone();
        let mut grains = self.fetch_pillar(&config).await?;
        if let Some(attendant) = attendant::of(&self.minion.node) {
            attendant.prepared().await;
            if self.grains().await? != grains {
                grains = self.fetch_pillar(&config).await?;
            }
        }
        let lost = self.lost.lock().iter().map(|entry| entry.jid.clone()).collect();
        let (running, spool) = (self.minion.jobs.jids(), Some(self.minion.spool.number()));
        let sole_since = (self.minion.outboxes.len() == 1).then(|| jiff::Timestamp::now().as_microsecond());
        match self.line.ask(Request::Ready { grains, running, lost, spool, sole_since }).await? {
            Reply::Done {} => log::info!("Minion is ready to receive requests! Its master is {master}"),
            other => return other.unexpected(),
        }
        let is_told = |entry: &mut Entry| *entry.master == *master || !self.masters.includes(&entry.master);
        self.lost.lock().extract_if(.., is_told).for_each(|entry| entry.remove());
        Ok(())
    }

    async fn grains(&self) -> Result<Data> {
        self.in_context(|context| Value::from(context.grains()).freeze()).await
    }

    /// Gives the grains that it was rendered with.
    async fn fetch_pillar(&self, config: &Config) -> Result<Data> {
        let grains = self.grains().await?;
        let (saltenv, pillarenv) =
            (environment(config.text("saltenv"))?, environment(config.text("pillarenv"))?);
        let query = PillarQuery {
            grains: grains.clone(),
            saltenv,
            pillarenv,
            overrides: None,
            keep: true,
            spares_cache: true,
            cause: None,
        };
        // A minion without a pillar can still be sent the jobs that mend it.
        if let Reply::Failed { message } = self.relay(Request::Pillar(query)).await {
            log::error!("Pillar failed to render: {message}");
            self.pillar
                .set(self.pillar.get().unwrap_or_else(|| Data::map([("_errors", Data::list([message]))])));
        }
        Ok(grains)
    }

    /// Only a minion that is ready sends events, so that it can be sent the reactions to them.
    async fn send_events(&self) -> Infallible {
        // Boxed, so that an idle minion does not carry its size.
        Box::pin(self.announce_start())
            .await
            .unwrap_or_else(|error| log::warn!("The start event was not sent: {error}"));
        let (outbox, mut backoff) = (&self.minion.outboxes[self.place], Backoff::default());
        loop {
            let events: Vec<_> =
                outbox.next().await.into_iter().map(|event| self.minion.originals.restore(event)).collect();
            let count = events.len();
            match Box::pin(self.line.ask(Request::Events { events })).await {
                Ok(Reply::Failed { message }) => {
                    backoff
                        .after(Some(Error::new(
                            ErrorKind::Os,
                            format!("Events are not delivered yet: {message}"),
                        )))
                        .await;
                }
                Err(error) => backoff.after(Some(error)).await,
                Ok(reply) => {
                    if let Reply::Refused { message } = reply {
                        log::warn!("The master refused {count} events: {message}");
                    }
                    outbox.settle(count);
                }
            }
        }
    }

    /// It is news only now, so it does not wait in the spool.
    async fn announce_start(&self) -> Result<()> {
        let (id, config) = (&self.minion.id, &self.minion.node.config);
        let text =
            format!("Minion {id} started at {}", jiff::ZonedDateTime::now().strftime("%a %b %e %H:%M:%S %Y"));
        let legacy = config.flag("enable_legacy_startup_events").then(|| "minion_start".to_owned());
        let tags = legacy.into_iter().chain([format!("salt/minion/{id}/start")]);
        let mut events: Vec<_> = tags.map(|tag| Event::wrapped(id, &tag, text.as_str().into())).collect();
        let names = config.texts("start_event_grains");
        if !names.is_empty() {
            let chosen = move |context: &Context| {
                let grains = names.iter().filter_map(|name| Some((name, context.grains().get(&**name)?)));
                Value::Dict(grains.collect()).freeze()
            };
            let grains = self.in_context(chosen).await?;
            events = events.into_iter().map(|event| event.with("grains", grains.clone())).collect();
        }
        self.line.ask(Request::Events { events }).await.map(drop)
    }

    /// Asks the master, and keeps any pillar that is meant as the minion's copy. Events go to the spool.
    pub async fn relay(&self, request: Request) -> Reply {
        if let Request::Events { events } = request {
            return self.minion.take_events(events);
        }
        if !self.minion.has_master {
            return Box::pin(self.renew_own_pillar()).await;
        }
        let keep = matches!(request, Request::Pillar(PillarQuery { keep: true, .. }));
        let reply = self.line.ask(request).await.unwrap_or_else(|error| Reply::failed(&error));
        if let Reply::Pillar { pillar, secrets } = &reply {
            mark_secrets(&self.minion.node, pillar, secrets);
            if keep {
                self.pillar.set(pillar.clone());
            }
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
        self.node_with(self.pillar.clone())
    }

    /// A job that the minion starts before it has reached a master does not wait for the pillar.
    pub fn own_job_node(&self) -> Node {
        if self.pillar.get().is_some() {
            return self.job_node();
        }
        let empty = Arc::<PillarCopy>::default();
        empty.set(Data::Map(Arc::default()));
        self.node_with(empty)
    }

    fn node_with(&self, pillar: Arc<PillarCopy>) -> Node {
        let line = BlockingLine { line: self.line.clone(), runtime: Handle::current() };
        let daemon = InProcess { desk: Desk(self.minion.clone()), runtime: Handle::current() };
        let master = Arc::new(FromThread { line, minion: self.minion.clone() });
        let (node, config) = (self.minion.node.clone(), self.config.lock().clone());
        let attachments =
            node.attachments.with(self.minion.jobs.clone()).with(MinionChannel(Box::new(daemon)));
        let node = Node { config, attachments, ..node };
        if self.minion.has_master { served_node(node, master, pillar) } else { own_node(node, pillar, None) }
    }

    /// For work of the minion's own, which is no job.
    pub async fn in_context<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Context) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let node = self.job_node();
        on_job_thread(move || work(&Context::within(node, Job::default(), 1))).await?
    }
}

/// The master, for a job on one of the minion's own threads.
struct FromThread {
    line: BlockingLine,
    minion: Arc<Shared>,
}

impl Upstream for FromThread {
    fn ask(&self, request: Request) -> Result<Reply> {
        match request {
            Request::Events { events } => Ok(self.minion.take_events(events)),
            request => self.line.ask(request),
        }
    }
}
