//! Work that a minion does by itself, such as its schedule and its beacons.

use std::pin::Pin;
use std::sync::Arc;

use brine_config::Config;
use brine_protocol::client::{Answer, Command};
use brine_protocol::{Event, JobOrder, MinionId};
use brine_runtime::{Context, Node, View};
use brine_value::{Data, Error, ErrorKind, Result, Str, bail};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot, watch};

use crate::session::Session;

/// Errands on their way to one duty. When it is full, the caller waits.
const QUEUE: usize = 16;

#[derive(Clone, Copy)]
pub struct Duty {
    pub name: &'static str,
    /// It lasts as long as the minion, unless it has nothing to do.
    pub run: fn(Post, Inbox) -> Performance,
}

type Performance = Pin<Box<dyn Future<Output = ()> + Send>>;

/// Boxed, since an idle channel keeps room for dozens.
pub type Inbox = mpsc::Receiver<Box<Errand>>;
type Letterbox = mpsc::Sender<Box<Errand>>;

/// What a function asks of a duty, by [`ask_duty`].
pub struct Errand {
    pub request: Data,
    asker: oneshot::Sender<Result<Data>>,
}

impl Errand {
    pub fn answer(self, outcome: Result<Data>) {
        drop(self.asker.send(outcome));
    }
}

/// Works from a job, a worker or `salt-call`. The error is of the kind `Unavailable` if no minion is running.
pub fn ask_duty(view: &View, name: &str, request: Data) -> Result<Data> {
    match brine_runners::ask_minion(view, Command::AskDuty { name: name.into(), request })?
        .next()
        .transpose()?
    {
        Some(Answer::Data { data }) => Ok(data),
        _ => bail!(Execution, "The minion's answer does not fit the request"),
    }
}

#[derive(Default)]
pub(crate) struct Duties(Mutex<Vec<(&'static str, Letterbox)>>);

impl Duties {
    pub fn open(&self, name: &'static str) -> Inbox {
        let (sender, inbox) = mpsc::channel(QUEUE);
        self.0.lock().push((name, sender));
        inbox
    }

    pub async fn ask(&self, name: &str, request: Data) -> Result<Data> {
        let absent = || Error::new(ErrorKind::Unavailable, format!("This minion is not running its {name}"));
        let inbox = self.0.lock().iter().find(|(known, _)| *known == name).map(|(_, inbox)| inbox.clone());
        let (asker, answer) = oneshot::channel();
        inbox.ok_or_else(absent)?.send(Box::new(Errand { request, asker })).await.map_err(|_| absent())?;
        answer.await.map_err(|_| absent())?
    }
}

/// The minion as a duty sees it. Of several masters, the first supplies files and pillar.
#[derive(Clone)]
pub struct Post(pub(crate) Arc<Session>);

impl Post {
    pub fn id(&self) -> &MinionId {
        &self.0.minion.id
    }

    pub fn config(&self) -> &Arc<Config> {
        &self.0.minion.node.config
    }

    pub fn has_master(&self) -> bool {
        self.0.minion.has_master
    }

    /// As [`Self::in_context`] has it, for a thread of the duty's own that has entered the runtime.
    pub fn node(&self) -> Node {
        self.0.job_node()
    }

    /// Does blocking work, with files and pillar from the master.
    pub async fn in_context<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Context) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.0.in_context(work).await
    }

    /// The minion's copy, which changes at each refresh.
    pub fn pillar(&self) -> watch::Receiver<Option<Data>> {
        self.0.pillar.watch()
    }

    /// Waits until a master has had the minion ready, once, or with no master until the pillar is rendered.
    pub async fn connected(&self) {
        drop(self.0.minion.has_connected.subscribe().wait_for(|has| *has).await);
    }

    /// On the minion's own bus.
    pub fn fire(&self, event: Event) {
        self.0.minion.bus.fire(self.0.minion.hidden(event));
    }

    /// The events on that bus whose tags match a glob. The channel closes if its reader falls far behind.
    pub fn listen(&self, patterns: Vec<Str>) -> mpsc::Receiver<Event> {
        self.0.minion.bus.subscribe(patterns)
    }

    /// To each master, through the spool. It fails for a tag that is not the minion's, and while the spool is full.
    /// With no master, they go on the minion's own bus.
    pub fn send(&self, events: Vec<Event>) -> Result<()> {
        self.0.minion.send(events)
    }

    /// Starts a job of the minion's own, whose id must bear its [mark](brine_protocol::Jid::marked).
    pub fn start_job(&self, order: JobOrder) {
        self.0.start_own(order);
    }

    /// How many jobs are at work for this entry of the schedule.
    pub fn scheduled_jobs(&self, entry: &str) -> usize {
        let running = self.0.minion.jobs.running();
        running.iter().filter(|job| job.order.handling.schedule.as_deref() == Some(entry)).count()
    }

    /// Waits until a job arrives, or its return has been delivered.
    pub async fn jobs_changed(&self) {
        self.0.minion.jobs.changed().await;
    }

    pub fn is_running_states(&self) -> bool {
        self.0.minion.jobs.running().iter().any(|job| job.order.call.runs_states())
    }
}
