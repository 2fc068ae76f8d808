//! `event_return`: the master's events, handed to returners. Each reads the store by a bookmark of its own,
//! which moves only past what it has taken, so a restart or an outage drops nothing.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use brine_master::{Master, Operator, Reader, Readers};
use brine_protocol::Event;
use brine_protocol::event::is_wanted;
use brine_runtime::{Context, JOB_STACK_BYTES, Job, Node};
use brine_value::{Error, Result, Str, Value, args, bail, dict};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout_at};

/// Events held in memory for one returner, whatever `event_return_queue` says.
const MAX_QUEUE: usize = 10_000;
const MAX_WAIT: Duration = Duration::from_secs(24 * 3600);
const LEASE: &str = "event_return";
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// The configured returners, each with its place among the events.
pub struct EventReturn {
    master: Arc<Master>,
    names: Vec<Str>,
    /// `None` while another master of the cluster feeds them.
    feeding: Option<(Readers, Vec<Feed>)>,
}

type Handover = (Arc<[Event]>, oneshot::Sender<Result<()>>);

struct Feed {
    name: Str,
    reader: Reader,
    returner: mpsc::Sender<Handover>,
    /// `event_return_queue`.
    least: usize,
    /// `event_return_queue_max_seconds`.
    patience: Option<Duration>,
}

impl EventReturn {
    /// A returner that is new to this master gets the events from here on.
    pub async fn open(master: &Arc<Master>) -> Result<Self> {
        let mut names = master.node().config.texts("event_return");
        names.retain(|name| !name.is_empty());
        names.sort();
        names.dedup();
        let mut own = Self { master: master.clone(), names, feeding: None };
        if !own.names.is_empty()
            && let Some(readers) = master.readers_if_free(LEASE).await?
        {
            own.feeding = Some(Self::feeds(master, &own.names, readers).await?);
        }
        Ok(own)
    }

    async fn feeds(master: &Arc<Master>, names: &[Str], readers: Readers) -> Result<(Readers, Vec<Feed>)> {
        let (config, mut feeds) = (&master.node().config, Vec::new());
        let least = config.int("event_return_queue").unwrap_or_default().clamp(1, MAX_QUEUE as i64) as usize;
        let patience = config.seconds("event_return_queue_max_seconds").filter(|wait| !wait.is_zero());
        for name in names.iter().cloned() {
            let [allowed, barred] =
                ["event_return_whitelist", "event_return_blacklist"].map(|list| config.texts(list));
            let wanted =
                move |tag: &str| (allowed.is_empty() || is_wanted(&allowed, tag)) && !is_wanted(&barred, tag);
            let returner = start_returner(master.node_for(Operator::master()), &name)?;
            feeds.push(Feed { reader: readers.open(&name, wanted).await?, name, returner, least, patience });
        }
        readers.save().await?;
        Ok((readers, feeds))
    }

    pub async fn serve(self) -> Infallible {
        let Self { master, names, mut feeding } = self;
        if names.is_empty() {
            return std::future::pending().await;
        }
        loop {
            if let Some((readers, feeds)) = feeding {
                let _running: JoinSet<_> = feeds.into_iter().map(Feed::run).collect();
                readers.keep_saved().await;
                log::warn!("Another master has taken over event_return");
            }
            sleep(FIRST_PAUSE).await;
            let taken = async { Self::feeds(&master, &names, master.readers(LEASE).await?).await };
            feeding = taken.await.inspect_err(|error| log::error!("event_return cannot start: {error}")).ok();
        }
    }
}

impl Feed {
    async fn run(mut self) {
        let (mut queue, mut due, mut end) = (Vec::new(), None, None);
        loop {
            let page = match due {
                Some(due) => timeout_at(due, self.reader.next()).await.ok(),
                None => Some(self.reader.next().await),
            };
            if let Some((occurrences, cursor)) = page {
                queue.extend(occurrences.into_iter().map(|occurrence| occurrence.event));
                end = Some(cursor);
            }
            if queue.len() >= self.least || due.is_some_and(|due| due <= Instant::now()) {
                self.hand_over(std::mem::take(&mut queue).into()).await;
            }
            if queue.is_empty() {
                due = None;
                end.into_iter().for_each(|cursor| self.reader.mark(cursor));
            } else {
                due = due.or_else(|| Some(Instant::now() + self.patience?.min(MAX_WAIT)));
            }
        }
    }

    /// Keeps trying until the returner has taken the events.
    async fn hand_over(&self, events: Arc<[Event]>) {
        let mut pause = FIRST_PAUSE;
        while let Err(error) = self.offer(events.clone()).await {
            log::error!("Could not store events - returner '{}' will be tried again: {error}", self.name);
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn offer(&self, events: Arc<[Event]>) -> Result<()> {
        let (sender, answer) = oneshot::channel();
        drop(self.returner.send((events, sender)).await);
        answer.await.unwrap_or_else(|_| bail!(Execution, "It has crashed; restart the master"))
    }
}

/// A returner has a thread of its own, on which a Python one keeps its interpreter.
fn start_returner(node: Node, name: &str) -> Result<mpsc::Sender<Handover>> {
    let (sender, mut handovers) = mpsc::channel::<Handover>(1);
    let job = Job { function: format!("{name}.event_return").into(), ..Job::default() };
    let work = move || {
        let fresh = || Context::new(node.clone(), job.clone()).with_pillar(dict! {});
        let mut context = fresh();
        while let Some((events, answer)) = handovers.blocking_recv() {
            let record = |event: &Event| Value::from(dict! { "tag" => &event.tag, "data" => &event.data });
            let events = Vec::from_iter(events.iter().map(record));
            let outcome = context.call_in(&context.registry().returners, &job.function, args![events]);
            if outcome.is_err() {
                // Its file may be mended and synced before the next try.
                context = fresh();
            }
            drop(answer.send(outcome.map(drop)));
        }
    };
    let thread = std::thread::Builder::new().name("returner".into()).stack_size(JOB_STACK_BYTES);
    thread.spawn(work).map(|_| sender).map_err(|cause| Error::io("start a thread for a returner", cause))
}
