//! The running minion: a session for each master that it serves, over one spool and one table of jobs.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use brine_protocol::{Event, MinionId, Reply};
use brine_runtime::Node;
use brine_value::Result;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::bus::{Bus, Desk};
use crate::cache::Cache;
use crate::duty::{Duties, Duty, Post};
use crate::job_thread::on_job_thread;
use crate::jobs::Jobs;
use crate::masters::Masters;
use crate::originals::Originals;
use crate::session::Session;
use crate::spool::{Entry, Leftover, Outbox, Spool};
use crate::worker::Launcher;
use crate::{Dialer, uses_master};

const CACHE_PRUNING: Duration = Duration::from_secs(24 * 3600);
/// How long cancelled jobs get to return when the minion stops.
const TIME_TO_STOP: Duration = Duration::from_secs(3);

pub struct Minion {
    shared: Arc<Shared>,
    sessions: Vec<Arc<Session>>,
    leftovers: Vec<(Entry, Leftover)>,
    duties: Vec<Duty>,
}

/// What a minion's sessions have in common.
pub(crate) struct Shared {
    pub id: MinionId,
    pub node: Node,
    pub launcher: Option<Launcher>,
    pub spool: Spool,
    pub jobs: Arc<Jobs>,
    /// One for each session.
    pub outboxes: Vec<Outbox>,
    pub originals: Originals,
    pub bus: Bus,
    pub duties: Duties,
    pub has_master: bool,
    pub has_connected: watch::Sender<bool>,
}

impl Shared {
    pub fn send(&self, events: Vec<Event>) -> Result<()> {
        let events: Vec<_> = events.into_iter().map(|event| self.hidden(event)).collect();
        events.iter().try_for_each(|event| event.check_from(&self.id))?;
        if !self.has_master {
            events.into_iter().for_each(|event| self.bus.fire(event));
            return Ok(());
        }
        let limit = self.node.config.int("max_event_size").and_then(|size| size.try_into().ok());
        let ready = |event: Event| Event {
            number: Some(fastrand::i64(..)),
            ..event.trimmed(limit.unwrap_or(usize::MAX))
        };
        let events: Vec<_> =
            events.into_iter().map(ready).map(|event| self.originals.set_aside(event)).collect();
        // One master that stays away must not keep events from the others.
        self.outboxes.iter().map(|outbox| outbox.add(&events)).fold(Ok(()), Result::and)
    }

    pub fn hidden(&self, event: Event) -> Event {
        event.hidden(&self.node.secrets().finder(), &self.id)
    }

    /// Answers a job's request to send events, which does not wait for a master.
    pub fn take_events(&self, events: Vec<Event>) -> Reply {
        self.send(events).map_or_else(|error| Reply::failed(&error), |()| Reply::Done {})
    }
}

impl Minion {
    /// With a master, the node's own files and pillar go unused. Without a launcher, state runs stay in this process.
    pub fn new(
        node: Node,
        masters: Vec<Arc<dyn Dialer>>,
        spool: Spool,
        launcher: Option<Launcher>,
    ) -> Result<Self> {
        let (groups, leftovers) = (Masters::groups(masters, &node.config)?, spool.recover()?);
        let jobs = Arc::new(Jobs::new(&node));
        let shared = Arc::new(Shared {
            id: MinionId::new(&node.id)?,
            outboxes: (0..groups.len()).map(|place| spool.outbox(place)).collect::<Result<_>>()?,
            originals: Originals::default(),
            bus: Bus::default(),
            duties: Duties::default(),
            has_master: uses_master(&node.config),
            has_connected: watch::Sender::default(),
            node,
            launcher,
            spool,
            jobs,
        });
        let session = |(place, masters)| Session::new(shared.clone(), place, masters);
        let sessions = groups.into_iter().enumerate().map(session).collect();
        Ok(Self { shared, sessions, leftovers, duties: Vec::new() })
    }

    pub fn with_duties(mut self, duties: &[Duty]) -> Self {
        self.duties.extend(duties);
        self
    }

    pub fn desk(&self) -> Desk {
        Desk(self.shared.clone())
    }

    /// Serves the masters until `stop` is ready. Then it cancels the jobs on its threads, and leaves its
    /// workers to finish: a state run may be what is restarting the minion.
    pub async fn run(self, stop: impl Future<Output = ()>) {
        let Self { shared, sessions, leftovers, duties } = self;
        for (entry, leftover) in leftovers {
            // A master that is not in the settings may only have been renamed.
            let owner = sessions.iter().find(|session| session.masters.includes(&entry.master));
            if let Some(session) = owner.or(sessions.first()) {
                session.resume(entry, leftover);
            }
        }
        let posts = sessions
            .first()
            .into_iter()
            .flat_map(|first| duties.iter().map(|duty| (duty, Post(first.clone()))));
        let _on_duty: JoinSet<_> =
            posts.map(|(duty, post)| (duty.run)(post, shared.duties.open(duty.name))).collect();
        let _serving: JoinSet<_> = sessions.into_iter().map(Session::stay_connected).collect();
        let stopped = async {
            stop.await;
            drop(timeout(TIME_TO_STOP, shared.jobs.stop_threads()).await);
        };
        tokio::select! {
            () = stopped => {}
            never = prune_cache(&shared.node) => match never {},
        }
    }
}

async fn prune_cache(node: &Node) -> Infallible {
    loop {
        sleep(CACHE_PRUNING).await;
        let cache = Cache::new(&node.config);
        on_job_thread(move || cache.prune()).await.flatten().unwrap_or_else(|error| log::warn!("{error}"));
    }
}
