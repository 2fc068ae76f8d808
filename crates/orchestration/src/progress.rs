//! What the steps of one orchestration share, on whichever thread they run.

use std::collections::HashSet;

use brine_config::Role;
use brine_protocol::Event;
use brine_runners::events;
use brine_runtime::Node;
use brine_runtime::prelude::*;
use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};

/// An event's tag, its `_stamp`, and the id in it that a wait has counted.
pub type Sighting = [Str; 3];

pub struct Progress {
    /// In microseconds since 1970.
    pub started: i64,
    spent: Mutex<HashSet<Sighting>>,
}

impl Progress {
    /// The context of a new orchestration.
    pub fn begin(context: &Context) -> Context {
        let progress = Self { started: Timestamp::now().as_microsecond(), spent: Mutex::default() };
        let node = context.node().clone();
        context.on(Node { attachments: node.attachments.clone().with(progress), ..node })
    }

    /// `None` in an ordinary state run.
    pub fn of(view: &View) -> Option<&Self> {
        view.node().attachments.get()
    }

    /// What has ended a wait, and so cannot end a later one.
    pub fn spent(&self) -> MutexGuard<'_, HashSet<Sighting>> {
        self.spent.lock()
    }
}

/// Fires `salt/run/JID/STAGE` on a master. An orchestration goes on where no master is running to hear it.
pub fn announce(view: &View, stage: &str, data: Dict) {
    if view.config().role() != Role::Master {
        return;
    }
    let tag = format!("salt/run/{}/{stage}", view.job().jid);
    let data = Value::from(data).freeze().inspect(|data| view.node().secrets().mark_given(data));
    let fired = data.and_then(|data| events::fire(view, Event::new(&*tag, data)));
    fired.unwrap_or_else(|error| log::debug!("The event {tag} was not fired: {error}"));
}
