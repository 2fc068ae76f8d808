//! The `event` execution and state modules.

use brine_config::Role;
use brine_protocol::{Event, Jid, Reply, Request};
use brine_runners::events;
use brine_runtime::prelude::*;

use crate::upstream;

pub static MODULE: Module = Module::new("event", &[&FIRE, &FIRE_MASTER, &SEND]);
pub static STATES: Module = Module::new("event", &[&SEND_STATE, &WAIT])
    .aliases(&[("fire_master", &SEND_STATE), ("mod_watch", &SEND_STATE)]);

/// Fires an event on the minion's own bus. It gives `False` if no minion is running.
///
///     salt '*' event.fire '{"step": 2}' myco/deploy
#[function]
fn fire(context: &Context, data: Value, tag: &str) -> Result<bool> {
    let cause = Jid::new(&context.job().jid).ok();
    match events::fire(context, Event { cause, ..Event::new(tag, data.freeze()?) }) {
        Err(error) if error.kind() == ErrorKind::Unavailable => {
            log::warn!("The event {tag} was not fired: {error}");
            Ok(false)
        }
        fired => fired.map(|()| true),
    }
}

/// Sends an event to the master, which files `data` under that name beside the minion's `id`. `preload` adds
/// entries beside them. While the master is away, a running minion keeps the event for it.
///
///     salt '*' event.fire_master '{"step": 2}' myco/deploy
#[function]
fn fire_master(context: &Context, data: Value, tag: &str, preload: Option<Dict>) -> Result<bool> {
    if context.config().role() == Role::Master {
        return fire(context, data, tag);
    }
    let Ok(master) = upstream(context) else {
        log::warn!("Local mode detected. Event with tag {tag} will NOT be sent.");
        return Ok(false);
    };
    let (id, cause) = (&context.node().id, Jid::new(&context.job().jid).ok());
    let mut event =
        Event { cause, number: Some(fastrand::i64(..)), ..Event::wrapped(id, tag, data.freeze()?) };
    for (name, value) in preload.unwrap_or_default().pairs() {
        event = event.with(&name.to_str(), value.freeze()?);
    }
    let event = event.hidden(&context.finder(), id);
    event.check_from(id)?;
    match master.ask(Request::Events { events: vec![event] })? {
        Reply::Done {} => Ok(true),
        other => other.unexpected(),
    }
}

/// What goes along with an event. Each is `True` for all of it, or a list of names.
#[derive(Params)]
struct Extras {
    preload: Option<Dict>,
    #[default(false)]
    with_env: Value,
    #[default(false)]
    with_grains: Value,
    #[default(false)]
    with_pillar: Value,
}

/// Sends an event to the master, or without one fires it on the minion's own bus. Its data is the dict `data`
/// and any further keywords. `with_env`, `with_grains` and `with_pillar` add all of those, or the listed names.
///
///     salt-call event.send myco/deploy/done version=4 with_grains='[os]'
#[function]
fn send(
    context: &Context,
    tag: &str,
    data: Option<Value>,
    #[group] extras: Extras,
    #[default(false)] with_env_opts: bool,
    kwargs: Keywords,
) -> Result<bool> {
    let all = Dict::new();
    let add = |name: &str, wanted: &Value, source: &dyn Fn() -> Result<Value>| {
        if wanted.is_true() {
            let is_wanted =
                |(name, _): &(Value, Value)| wanted.to_vec().is_none_or(|names| names.contains(name));
            let entries = source()?.as_dict().map(Dict::pairs).unwrap_or_default();
            all.insert(name, entries.into_iter().filter(is_wanted).collect::<Dict>());
        }
        Ok::<_, Error>(())
    };
    add("environ", &extras.with_env, &|| context.call("environ.items", args![]))?;
    add("grains", &extras.with_grains, &|| Ok(context.grains().into()))?;
    add("pillar", &extras.with_pillar, &|| context.pillar().map(Value::from))?;
    if with_env_opts {
        ["saltenv", "pillarenv"].into_iter().for_each(|name| all.insert(name, context.opts().get(name)));
    }
    all.update(&kwargs.0);
    if &*context.job().function == "event.send" {
        all.update(&dict! { "__pub_fun" => "event.send", "__pub_jid" => &context.job().jid });
    }
    match data.as_ref().map(|data| (data, data.as_dict())) {
        Some((_, Some(data))) => all.update(data),
        Some((other, None)) => log::warn!(
            "The data of the event {tag} is left out, as it is a {} and no dict",
            other.type_name()
        ),
        None => {}
    }
    match upstream(context) {
        Ok(_) => fire_master(context, all.into(), tag, extras.preload),
        Err(_) => fire(context, all.into(), tag),
    }
}

/// Sends an event whose tag is `name`, each time that the state runs.
///
///     myco/deploy/done:
///       event.send:
///         - data: {version: 4}
#[state(name = "send")]
fn send_state(
    _view: &View,
    name: Str,
    data: Option<Value>,
    #[group] extras: Extras,
    #[default(true)] show_changed: bool,
    kwargs: Keywords,
) -> Result<Plan> {
    let changes = if show_changed {
        dict! { "tag" => &name, "data" => data.clone() }
    } else {
        Dict::new()
    };
    let preview = Outcome::pending("Event would have been fired").with_changes(changes.clone());
    Ok(Plan::change(preview, move |context| {
        let is_sent = send(context, &name, data, extras, false, kwargs)?;
        Ok(Outcome::new(Some(is_sent), "Event fired").with_changes(changes))
    }))
}

/// Sends the event only when a watched state has changed.
///
///     myco/app/reconfigured:
///       event.wait:
///         - watch: [file: /etc/app.conf]
#[state]
fn wait(_view: &View, _name: &str, _sfun: Option<&str>, _data: Option<Value>) -> Result<Plan> {
    Ok(Plan::satisfied(""))
}
