//! The `pillar` runner: minions' pillars, as the master renders and caches them.

use std::sync::Arc;

use brine_pillar::LocalPillar;
use brine_protocol::Environment;
use brine_protocol::client::{Answer, Command};
use brine_runtime::prelude::*;
use brine_runtime::{Node, PillarRequest};

use crate::{ask, carry_out, target};

pub static MODULE: Module =
    Module::new("pillar", &[&CLEAR_PILLAR_CACHE, &SHOW_PILLAR, &SHOW_PILLAR_CACHE, &SHOW_TOP]);

/// The id and the stored grains of a minion, or else of the first that has any. An unknown minion has none.
fn stored_minion(context: &Context, minion: Option<Value>) -> Result<(Str, Dict)> {
    let id = minion.map(|id| id.to_str());
    let target = id.as_ref().map_or_else(|| args!["*"], |id| args![vec![id], "list"]);
    let stored = match context.call_in(&context.registry().runners, "cache.grains", target) {
        Err(error) if error.kind() == ErrorKind::Unavailable => {
            log::warn!("The stored grains cannot be read: {error}");
            Value::None
        }
        stored => stored?,
    };
    let mut stored = stored.as_dict().map(Dict::pairs).unwrap_or_default().into_iter();
    Ok(match stored.find(|(_, grains)| grains.is_true()) {
        Some((id, Value::Dict(grains))) => (id.to_str(), grains),
        _ => (id.unwrap_or_else(|| context.node().id.clone()), Dict::new()),
    })
}

fn as_minion(context: &Context, id: Str, grains: Dict) -> Result<Context> {
    Ok(context.on(Node { id, grains: Arc::new(Value::from(grains).freeze()?), ..context.node().clone() }))
}

/// Gives the pillar's top files, merged, as they render with a minion's stored grains.
///
///     salt-run pillar.show_top web1
#[function]
fn show_top(context: &Context, minion: Option<Value>, #[default("base")] saltenv: Str) -> Result<Value> {
    let (id, grains) = stored_minion(context, minion)?;
    let request = PillarRequest { saltenv: Some(saltenv), ..PillarRequest::default() };
    LocalPillar::new(context.config()).show_top(&as_minion(context, id, grains)?, &request)
}

/// Renders a minion's pillar with its stored grains. Besides `saltenv` and `pillarenv`, each keyword sets a grain.
/// Secrets are hidden unless `unmask=True`.
///
///     salt-run pillar.show_pillar web1 pillarenv=dev os=Debian
#[function]
fn show_pillar(context: &Context, #[default("*")] minion: Value, kwargs: Keywords) -> Result<Dict> {
    let (id, grains) = stored_minion(context, Some(minion))?;
    if grains.is_empty() {
        grains.insert("fqdn", &id);
    }
    let saltenv = environment(&kwargs, "saltenv").or_else(|| Some("base".into()));
    let request = PillarRequest { saltenv, pillarenv: environment(&kwargs, "pillarenv"), overrides: None };
    grains.insert("id", &id);
    kwargs.0.remove("unmask");
    grains.update(&kwargs.0);
    as_minion(context, id, grains)?.compile_pillar(&request)
}

/// Drops every pillar that the `pillar_cache` holds for these minions, whatever its environment.
///
///     salt-run pillar.clear_pillar_cache 'web*'
#[function]
fn clear_pillar_cache(context: &Context, #[default("*")] minion: Value, _kwargs: Keywords) -> Result<bool> {
    let target = target(&minion.to_str().into(), "glob")?;
    carry_out(context, Command::ClearPillarCache { target }).map(|()| true)
}

/// Gives what the `pillar_cache` holds for these minions, for no `pillarenv` or for the one given.
///
///     salt-run pillar.show_pillar_cache 'web*' pillarenv=dev
#[function]
fn show_pillar_cache(view: &View, #[default("*")] minion: Value, kwargs: Keywords) -> Result<Dict> {
    let pillarenv = environment(&kwargs, "pillarenv").as_deref().map(Environment::new).transpose()?;
    let (target, pillars) = (target(&minion.to_str().into(), "glob")?, Dict::new());
    for answer in ask(view, Command::ShowPillarCache { target, pillarenv })? {
        if let Answer::Return { id, result, .. } = answer? {
            pillars.insert(id.to_str(), result.value.thaw());
        }
    }
    Ok(pillars)
}

/// Takes an environment's name out of the keywords.
fn environment(kwargs: &Keywords, name: &str) -> Option<Str> {
    kwargs.0.remove(name).filter(Value::is_true).map(|name| name.to_str())
}
