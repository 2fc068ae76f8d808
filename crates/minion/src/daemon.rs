//! The running minion: a session for each master that it serves, over one spool and one table of jobs.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use brine_protocol::MinionId;
use brine_runtime::Node;
use brine_value::Result;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::Dialer;
use crate::cache::Cache;
use crate::job_thread::on_job_thread;
use crate::jobs::Jobs;
use crate::masters::Masters;
use crate::session::Session;
use crate::spool::{Entry, Leftover, Spool};
use crate::worker::Launcher;

const CACHE_PRUNING: Duration = Duration::from_secs(24 * 3600);
/// How long cancelled jobs get to return when the minion stops.
const TIME_TO_STOP: Duration = Duration::from_secs(3);

pub struct Minion {
    shared: Arc<Shared>,
    sessions: Vec<Arc<Session>>,
    leftovers: Vec<(Entry, Leftover)>,
}

/// What a minion's sessions have in common.
pub(crate) struct Shared {
    pub id: MinionId,
    pub node: Node,
    pub launcher: Option<Launcher>,
    pub spool: Spool,
    pub jobs: Arc<Jobs>,
}

impl Minion {
    /// The node's own files and pillar go unused. Without a launcher, state runs stay in this process.
    pub fn new(
        node: Node,
        masters: Vec<Arc<dyn Dialer>>,
        spool: Spool,
        launcher: Option<Launcher>,
    ) -> Result<Self> {
        let (groups, leftovers) = (Masters::groups(masters, &node.config)?, spool.recover()?);
        let jobs = Arc::new(Jobs::new(&node.config));
        let shared = Arc::new(Shared { id: MinionId::new(&node.id)?, node, launcher, spool, jobs });
        let sessions = groups.into_iter().map(|masters| Session::new(shared.clone(), masters)).collect();
        Ok(Self { shared, sessions, leftovers })
    }

    /// Serves the masters until `stop` is ready. Then it cancels the jobs on its threads, and leaves its
    /// workers to finish: a state run may be what is restarting the minion.
    pub async fn run(self, stop: impl Future<Output = ()>) {
        let Self { shared, sessions, leftovers } = self;
        for (entry, leftover) in leftovers {
            // A master that is not in the settings may only have been renamed.
            let owner = sessions.iter().find(|session| session.masters.includes(&entry.master));
            if let Some(session) = owner.or(sessions.first()) {
                session.resume(entry, leftover);
            }
        }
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
