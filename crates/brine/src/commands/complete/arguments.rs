//! Built-in functions, and their arguments.

use brine_runtime::{Function, Literal, Namespace, ParamKind};
use brine_value::Result;

use super::line::Line;
use super::{Offers, after, in_list, names, plain};
use crate::wiring;

/// What state runs most often take through `**kwargs`.
const RUN_OPTIONS: [&str; 8] =
    ["concurrent", "exclude", "mock", "pillar", "pillarenv", "queue", "saltenv", "test"];
const SWITCHES: [&str; 5] = ["concurrent", "mock", "queue", "test", "unmask"];

/// `given` is the function, if it has been typed, and its arguments so far.
pub fn of_call(line: &Line, given: &[&str], last: &str) -> Result<Offers> {
    let registry = wiring::registry();
    let namespace = if line.command == "run" { &registry.runners } else { &registry.functions };
    let Some((name, given)) = given.split_first() else {
        return Ok(in_list(last, functions(namespace, last.rsplit(',').next().unwrap_or(last))));
    };
    let Some(function) = find(namespace, name) else { return Ok(Offers::new()) };
    let values = |param: &str, typed: &str| -> Result<Offers> {
        let kind = function.params().iter().find(|it| it.name == param).map(|it| it.kind);
        Ok(match (*name, param) {
            (_, "mods") | ("state.test", "args") if name.starts_with("state.") => {
                let saltenv = given.iter().find_map(|word| word.strip_prefix("saltenv="));
                in_list(typed, names::sls(line, saltenv)?)
            }
            (_, "saltenv") => names::environments(line)?,
            (_, "minion" | "tgt") if line.command == "run" => names::keys(line, "accepted")?,
            ("state.single", "fun") => functions(&registry.states, typed),
            ("sys.doc", "args") => functions(namespace, typed),
            ("sys.state_doc", "args") => functions(&registry.states, typed),
            _ if SWITCHES.contains(&param) || matches!(kind, Some(ParamKind::Optional(Literal::Bool(_)))) => {
                plain(["False", "True"])
            }
            _ => Offers::new(),
        })
    };
    if let Some((param, typed)) = last.split_once('=') {
        return Ok(after(&format!("{param}="), values(param, typed)?));
    }

    let (named, positional): (Vec<&str>, Vec<&str>) = given.iter().partition(|word| word.contains('='));
    let is_open = |param: &&str| !named.iter().any(|word| word.split('=').next() == Some(param));
    let takes_place = |kind| matches!(kind, ParamKind::Required | ParamKind::Optional(_));
    let filled = function.params().iter().take_while(|it| takes_place(it.kind)).count().min(positional.len());
    let params = &function.params()[filled..];
    let next = params.first().map(|param| param.name).filter(|it| is_open(it) && !SWITCHES.contains(it));
    let mut offers = next.and_then(|param| values(param, last).ok()).unwrap_or_default();
    if last.is_empty() && !offers.is_empty() {
        return Ok(offers);
    }

    let state =
        positional.first().filter(|_| *name == "state.single").and_then(|it| find(&registry.states, it));
    let own = params.iter().chain(state.map_or(&[][..], Function::params)).filter(|param| param.is_named());
    let takes_options = name.starts_with("state.") && params.iter().any(|it| it.kind == ParamKind::Keywords);
    let keywords = own.map(|param| param.name).chain(RUN_OPTIONS.into_iter().filter(|_| takes_options));
    offers.extend(plain(keywords.filter(is_open).map(|keyword| format!("{keyword}="))));
    Ok(offers)
}

fn all(namespace: &Namespace) -> impl Iterator<Item = (String, &'static Function)> {
    namespace.modules().iter().flat_map(|module| module.full_names())
}

fn find(namespace: &Namespace, name: &str) -> Option<&'static Function> {
    all(namespace).find(|(known, _)| known == name).map(|(_, function)| function)
}

/// Modules, until one has been chosen.
fn functions(namespace: &Namespace, typed: &str) -> Offers {
    match typed.contains('.') {
        true => all(namespace).map(|(name, function)| (name, function.doc.into())).collect(),
        false => plain(namespace.modules().iter().map(|module| format!("{}.", module.name))),
    }
}
