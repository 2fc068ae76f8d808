//! Events from minions, which speak only for themselves.

use std::collections::HashMap;

use brine_protocol::event::MAX_EVENTS;
use brine_protocol::{Event, Jid, MinionId, Reply};
use brine_value::{Data, Result, bail};

use crate::Master;
use crate::store::Fired;

const WEBHOOK_TAGS: &str = "salt/engines/hook";

impl Master {
    /// An event that the minion may not send is left out, so that it holds up no other.
    pub(crate) async fn take_events(&self, id: &MinionId, events: Vec<Event>) -> Result<Reply> {
        if events.len() > MAX_EVENTS {
            return Ok(Reply::Refused { message: format!("A request may hold {MAX_EVENTS} events at most") });
        }
        let (mut admitted, mut refusal) = (Vec::new(), None);
        for (event, named) in events.into_iter().map(Event::opened) {
            match self.check_event(id, &event) {
                Ok(()) => admitted.push(self.seal_event(Some(id), event, &named)?),
                Err(error) => refusal = Some(error),
            }
        }
        refusal.iter().for_each(|error| log::warn!("An event from {id} was dropped: {error}"));
        self.store_events(id, admitted).await.map(|()| Reply::Done {})
    }

    /// Stores checked events, each with the lineage of the job that caused it.
    pub(crate) async fn store_events(&self, origin: &MinionId, events: Vec<Event>) -> Result<()> {
        let (mut lineages, mut fired) = (HashMap::new(), Vec::new());
        for event in events {
            let cause = cause_of(&event);
            if let Some(jid) = cause.as_ref().filter(|jid| !lineages.contains_key(*jid)) {
                lineages.insert(jid.clone(), self.recent_job(jid).await?.and_then(|job| job.lineage.clone()));
            }
            let lineage = cause.and_then(|jid| lineages[&jid].clone());
            fired.push(Fired { event, lineage });
        }
        self.bus.writer.append(Some(origin.clone()), fired).await
    }

    pub(super) fn check_event(&self, id: &MinionId, event: &Event) -> Result<()> {
        if event.tag.starts_with(WEBHOOK_TAGS) && self.node.config.engines().iter().any(is_webhook) {
            bail!(Invocation, "The tags under {WEBHOOK_TAGS} belong to the master's own webhook");
        }
        event.check_from(id)
    }
}

/// An entry's `engine_module` outweighs its name.
fn is_webhook((name, options): &(String, Data)) -> bool {
    options.get("engine_module").and_then(Data::as_str).unwrap_or(name) == "webhook"
}

/// A Salt minion names the job only among the arguments of `event.send`.
fn cause_of(event: &Event) -> Option<Jid> {
    event.cause.clone().or_else(|| Jid::new(event.data.get("data")?.get("__pub_jid")?.as_str()?).ok())
}
