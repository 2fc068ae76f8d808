//! The `reactor` runner.

use brine_protocol::client::{Answer, Command};
use brine_protocol::frame::{pack, unpack};
use brine_protocol::{Event, TargetSpec};
use brine_render::OnlyLooking;
use brine_runtime::Node;
use brine_runtime::prelude::*;
use brine_value::Data;
use serde::{Deserialize, Serialize};

use crate::master::NAME;
use crate::reaction::{Action, Reaction};
use crate::{render, rules};

pub static MODULE: Module =
    Module::new("reactor", &[&ADD, &DELETE, &IS_LEADER, &LIST, &PREVIEW, &SET_LEADER]);

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    List {},
    Add { tag: Str, files: Vec<Str> },
    Delete { tag: Str },
    Leader { set: Option<bool> },
}

fn ask(view: &View, request: &Request) -> Result<Data> {
    let command = Command::AskDuty { name: NAME.into(), request: unpack(&pack(request)?)? };
    match brine_runners::ask(view, command)?.next().transpose()? {
        Some(Answer::Data { data }) => Ok(data),
        _ => bail!(Execution, "Reactor system is not running."),
    }
}

/// Lists the running master's tags, each with the files that react to it.
///
///     salt-run reactor.list
#[function]
fn list(view: &View, #[default("base")] _saltenv: &str, _test: Option<Value>) -> Result<Value> {
    Ok(ask(view, &Request::List {})?.thaw())
}

/// Has a file, or a list of them, react to a tag until the master restarts.
///
///     salt-run reactor.add 'myco/deploy/*' salt://reactor/deploy.sls
#[function]
fn add(
    context: &Context,
    event: Str,
    reactors: Value,
    #[default("base")] _saltenv: &str,
    _test: Option<Value>,
) -> Result<Value> {
    let rules = rules::of_entry(&Data::map([(event.clone(), reactors.freeze()?)]))?;
    Ok(ask(
        context,
        &Request::Add { tag: event, files: rules.into_iter().map(|rule| rule.source).collect() },
    )?
    .thaw())
}

/// Stops the reactions to a tag until the master restarts. What happens meanwhile is never reacted to.
///
///     salt-run reactor.delete 'myco/deploy/*'
#[function]
fn delete(
    context: &Context,
    event: Str,
    #[default("base")] _saltenv: &str,
    _test: Option<Value>,
) -> Result<Value> {
    Ok(ask(context, &Request::Delete { tag: event })?.thaw())
}

/// Says whether this master's reactor is reacting.
///
///     salt-run reactor.is_leader
#[function]
fn is_leader(view: &View) -> Result<bool> {
    Ok(ask(view, &Request::Leader { set: None })?.is_true())
}

/// With `False`, has this master's reactor pass over events, as where another master reacts to them.
///
///     salt-run reactor.set_leader False
#[function]
fn set_leader(context: &Context, #[default(true)] value: bool) -> Result<bool> {
    Ok(ask(context, &Request::Leader { set: Some(value) })?.is_true())
}

/// Shows, for each file that reacts to `tag`, the reactions that it renders to or its error. It starts
/// nothing, and a template may call only functions that change nothing. `data` is the event's data as
/// `state.event` prints it; with `minion`, it is what that minion gives to `event.send`. While a master is
/// running, each job also lists the minions that it would go to.
///
///     salt-run reactor.preview myco/deploy/done '{"version": 4}' minion=web1
#[function]
fn preview(context: &Context, tag: &str, data: Option<Dict>, minion: Option<&str>) -> Result<Dict> {
    let data = Value::from(data.unwrap_or_default()).freeze()?;
    let event =
        minion.map_or_else(|| Event::new(tag, data.clone()), |id| Event::wrapped(id, tag, data.clone()));
    minion.map_or_else(|| event.check(), |id| event.check_from(id))?;
    let event = event.stamped(brine_master::microseconds());
    let entries = match ask(context, &Request::List {}) {
        Err(error) if error.kind() == ErrorKind::Unavailable => rules::entries(context.config())?,
        running => running?.as_list().unwrap_or_default().to_vec(),
    };
    let node = context.node().clone();
    let looking = render::context(
        Node { attachments: node.attachments.clone().with(OnlyLooking), ..node },
        context.job().clone(),
    );
    let outcome = |rule: rules::Rule| {
        let shown: Value = match render::reactions(&looking, &rule, &event) {
            Ok(reactions) => {
                reactions.iter().map(|reaction| describe(context, reaction)).collect::<List>().into()
            }
            Err(error) => {
                context.set_retcode(1);
                format!("ERROR: {error}").into()
            }
        };
        (rule.source, shown)
    };
    Ok(rules::rules(&entries).into_iter().filter(|rule| rule.matches(tag)).map(outcome).collect())
}

fn describe(view: &View, reaction: &Reaction) -> Dict {
    let description = reaction.describe();
    if let Action::Job(job) = &reaction.action {
        match targets(view, job.target.clone()) {
            Err(error) if error.kind() == ErrorKind::Unavailable => {}
            found => description.insert(
                "minions",
                found.map_or_else(|error| Value::from(format!("ERROR: {error}")), Value::from),
            ),
        }
    }
    description
}

fn targets(view: &View, target: TargetSpec) -> Result<List> {
    let ids = List::new();
    for answer in brine_runners::ask(view, Command::Presence { target })? {
        if let Answer::Presence { id, .. } = answer? {
            ids.push(id.to_str());
        }
    }
    Ok(ids)
}
