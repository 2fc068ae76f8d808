//! The minion and its worker. A [`Minion`] is a plain value, so one process can host many.
//!
//! It knows no wire format: a [`Dialer`] gives it channels of typed messages.

mod attendant;
mod bus;
mod cache;
mod caller;
mod daemon;
mod duty;
mod event;
mod execute;
mod files;
mod job_thread;
mod jobs;
mod key;
mod line;
mod masterless;
mod masters;
mod mine;
mod offers;
mod originals;
mod pillar;
mod progress;
mod publish;
mod push;
pub mod returners;
mod saltutil;
mod service;
mod session;
mod spool;
pub mod worker;

use std::pin::Pin;
use std::sync::Arc;

use brine_config::Config;
use brine_protocol::link::{FromMinion, ToMinion};
use brine_protocol::{Reply, Request};
use brine_runtime::{Node, Registry, View};
use brine_value::{Data, Error, ErrorKind, Result, Str};
use tokio::sync::mpsc;

pub use attendant::Attendant;
pub use bus::Desk;
pub use caller::{report, through_master};
pub use daemon::Minion;
pub use duty::{Duty, Errand, Inbox, Post, ask_duty};
pub use job_thread::fit_for_jobs;
pub use line::{Backoff, Line};
pub use masterless::uses_master;
pub use pillar::PILLAR_DUTY;
pub use spool::Spool;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[
        &event::MODULE,
        &key::MODULE,
        &publish::MODULE,
        &push::MODULE,
        &saltutil::MODULE,
    ]);
    registry.states.add(&[&event::STATES]);
}

/// The way to a master, which a transport provides.
pub trait Dialer: Send + Sync {
    /// The address of the master, which tells it from any other.
    fn master(&self) -> Str;

    /// Gives a connection on which the master has accepted this minion's key.
    fn dial(&self, if_pending: IfPending) -> Dialing<'_>;
}

pub type Dialing<'a> = Pin<Box<dyn Future<Output = Result<Uplink>> + Send + 'a>>;

/// What to do while the operator has not yet accepted the key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfPending {
    Wait,
    Fail,
}

/// One connection. Both channels close when it breaks, and dropping them ends it.
pub struct Uplink {
    pub to_master: mpsc::Sender<FromMinion>,
    pub from_master: mpsc::Receiver<ToMinion>,
    /// The version of the link that both sides speak.
    pub version: u32,
}

/// The master as a job sees it, from a thread that may block.
trait Upstream: Send + Sync {
    fn ask(&self, request: Request) -> Result<Reply>;
}

/// The master of the minion that runs this job.
fn upstream(view: &View) -> Result<&dyn Upstream> {
    let master = view.node().attachments.get::<Arc<dyn Upstream>>();
    master.map(|master| &**master).ok_or_else(|| Error::new(ErrorKind::Execution, "This needs a master"))
}

/// The states that the master assigns besides those in the top files, as lists by environment.
pub fn master_tops(view: &View) -> Result<Data> {
    match upstream(view).ok().map(|master| master.ask(Request::Tops {})).transpose()? {
        Some(Reply::Tops { matches }) => Ok(matches),
        None | Some(Reply::Refused { .. }) => Ok(Data::None),
        Some(other) => other.unexpected(),
    }
}

/// `node` for one job, with its files, pillar and mine coming from the master.
fn served_node(node: Node, master: Arc<dyn Upstream>, copy: Arc<pillar::PillarCopy>) -> Node {
    let files = Arc::new(files::MasterFiles::new(master.clone(), cache::Cache::new(&node.config)));
    let mine = Some(Arc::new(mine::MasterMine(master.clone())) as _);
    let attachments = node.attachments.with(master.clone());
    Node { files, mine, attachments, pillar: Arc::new(pillar::MasterPillar { master, copy }), ..node }
}

/// `config` under the settings that the master decides.
fn governed(config: &Config, settings: &Data) -> Arc<Config> {
    let mut config = config.clone();
    for (name, value) in settings.as_map().unwrap_or_default() {
        config.set(&name.to_string(), value.clone());
    }
    Arc::new(config)
}
