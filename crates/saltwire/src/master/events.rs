//! `_minion_event`.

use std::sync::Arc;

use brine_master::now;
use brine_protocol::event::MAX_EVENTS;
use brine_protocol::{Event, Request};
use brine_value::{Data, Result};

use super::Service;
use super::load::Load;
use super::session::Session;

pub(super) const NO_SALT_SYNDIC: &str =
    "Brine's master cannot command Salt's syndic; run Brine's salt-master and salt-syndic on that machine";
const LEGACY_START_TAG: &str = "minion_start";
const MAX_GREETINGS: usize = 8;
const SECONDS_TO_HOLD: i64 = 45;

/// A minion announces its start before it has answered the probe. The announcement is held until then, so that a
/// reaction to it finds the minion connected.
#[derive(Default)]
pub(super) struct Greetings {
    events: Vec<Event>,
    since: i64,
}

impl Service {
    pub(super) async fn take_events(self: &Arc<Self>, session: &Arc<Session>, load: &Load) -> Result<()> {
        if load.get("events").is_some() {
            let events: Vec<_> =
                load.list("events").iter().flat_map(|event| listed(event, load.text("pretag"))).collect();
            for some in events.chunks(MAX_EVENTS) {
                self.tell(session, Request::Events { events: some.to_vec() }).await?;
            }
            return Ok(());
        }
        let (id, tag) = (session.id(), load.need("tag", Load::text)?);
        if tag == format!("salt/syndic/{id}/start") {
            brine_value::bail!(Invocation, "{NO_SALT_SYNDIC}");
        }
        let mut event = Event::wrapped(id, tag, load.get("data").cloned().unwrap_or_default());
        for (name, value) in ["pretag", "grains"].into_iter().filter_map(|name| Some((name, load.get(name)?)))
        {
            event = event.with(name, value.clone());
        }
        let is_greeting = tag == LEGACY_START_TAG || tag == format!("salt/minion/{id}/start");
        match if is_greeting { hold(session, event) } else { Some(event) } {
            Some(event) => self.tell(session, Request::Events { events: vec![event] }).await,
            None => Ok(()),
        }
    }

    /// Fires what is held, if the minion is connected or has had its time.
    pub(super) fn release_greetings(self: &Arc<Self>, session: &Arc<Session>, is_connected: bool) {
        let mut held = session.greetings.lock();
        if held.events.is_empty() || !(is_connected || now() > held.since + SECONDS_TO_HOLD) {
            return;
        }
        let (service, session, events) = (self.clone(), session.clone(), std::mem::take(&mut held.events));
        tokio::spawn(async move {
            let fired = service.tell(&session, Request::Events { events }).await;
            fired.unwrap_or_else(|error| {
                log::warn!("The start of {} was not announced: {error}", session.id())
            });
        });
    }
}

/// Gives the event back if it need not wait.
fn hold(session: &Session, event: Event) -> Option<Event> {
    let mut held = session.greetings.lock();
    if session.route().is_some() || held.events.len() >= MAX_GREETINGS {
        return Some(event);
    }
    held.events.push(event);
    held.since = now();
    None
}

/// An event of a list has no envelope, and is fired once more beneath the list's `pretag`.
fn listed(event: &Data, pretag: Option<&str>) -> Vec<Event> {
    let tag = event.get("tag").and_then(Data::as_str).unwrap_or_default();
    let tags = [tag.to_owned()].into_iter().chain(pretag.map(|pretag| format!("{pretag}/{tag}")));
    tags.map(|tag| Event::new(tag, event.get("data").unwrap_or(event).clone())).collect()
}
