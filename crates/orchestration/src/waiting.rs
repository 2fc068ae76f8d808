//! `salt.wait_for_event`.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use brine_config::Role;
use brine_protocol::Event;
use brine_runners::events::Listener;
use brine_runtime::prelude::*;
use brine_value::{Data, float_repr};

use crate::progress::{Progress, Sighting};
use crate::targets::with_advice;

struct Wait {
    event_id: Str,
    awaited: HashSet<Str>,
    seen: Vec<Value>,
    /// What earlier waits have counted, and then what this one has.
    spent: HashSet<Sighting>,
}

/// Waits until an event whose tag matches the glob `name` has come for each of `id_list`, or for `timeout`
/// seconds. `event_id` is the key of the event's data that holds the id.
///
/// Events count from the start of the orchestration, so none is missed while an earlier step runs. One
/// that has ended an earlier wait does not count again.
///
///     back up:
///       salt.wait_for_event:
///         - name: salt/minion/*/start
///         - id_list: [web1, web2]
#[state]
pub fn wait_for_event(
    _view: &View,
    name: Str,
    id_list: Vec<Value>,
    #[default("id")] event_id: Str,
    #[default(300)] timeout: f64,
    #[default("master")] node: Str,
) -> Result<Plan> {
    let Ok(timeout) = Duration::try_from_secs_f64(timeout) else {
        bail!(Invocation, "'timeout' must be a number of seconds, not {timeout}");
    };
    Ok(Plan::change(
        Outcome::pending(format!("Orchestration would wait for event '{name}'")),
        move |context| {
            let (started, progress) = (Instant::now(), Progress::of(context));
            let (daemon, mut listener) =
                listen(context, &node, &name).map_err(|error| with_advice(context, error))?;
            let spent = progress.map(|progress| progress.spent().clone()).unwrap_or_default();
            let mut wait = Wait {
                event_id,
                awaited: id_list.iter().map(Value::to_str).collect(),
                seen: Vec::new(),
                spent,
            };
            while !wait.awaited.is_empty()
                && let Some(event) =
                    listener.next(daemon.as_ref().unwrap_or(context), started.checked_add(timeout))?
            {
                wait.note(&event);
            }
            let changes = if wait.seen.is_empty() {
                Dict::new()
            } else {
                dict! { "minions_seen" => wait.seen }
            };
            if !wait.awaited.is_empty() {
                return Ok(Outcome::failed("Timeout value reached.").with_changes(changes));
            }
            if let Some(progress) = progress {
                progress.spent().extend(wait.spent);
            }
            let seconds = float_repr(started.elapsed().as_secs_f64());
            Ok(Outcome::succeeded(format!("All events seen in {seconds} seconds.")).with_changes(changes))
        },
    ))
}

/// Only a master keeps its events, so only it can go back to the orchestration's start.
fn listen(context: &Context, node: &str, pattern: &str) -> Result<(Option<Context>, Listener)> {
    match (node, context.config().role()) {
        ("master", _) => {
            let since = Progress::of(context).map(|progress| progress.started);
            let master = brine_runners::on_master(context)?;
            Listener::open(&master, pattern, since).map(|listener| (Some(master), listener))
        }
        ("minion", Role::Minion) => Ok((None, Listener::open(context, pattern, None)?)),
        _ => bail!(Invocation, "'node' must be master, or on a minion may be minion; it is '{node}'"),
    }
}

impl Wait {
    fn note(&mut self, Event { tag, data, .. }: &Event) {
        let outer = data.get(&self.event_id).filter(|id| **id != Data::None);
        let Some(named) = outer.or_else(|| data.get("data")?.get(&self.event_id)) else { return };
        let stamp = Str::from(data.get("_stamp").map(Data::to_string).unwrap_or_default());
        for id in named.one_or_many().iter().map(Data::thaw) {
            let name = id.to_str();
            if self.awaited.contains(&name) && self.spent.insert([tag.clone(), stamp.clone(), name.clone()]) {
                self.awaited.remove(&name);
                self.seen.push(id);
            }
        }
    }
}
