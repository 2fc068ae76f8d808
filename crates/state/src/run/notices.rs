//! Warnings about arguments that have no effect: misspelt ones, and those that Brine lacks.

use brine_runtime::{Body, View};
use brine_text::suggest;
use brine_value::{Str, Value};
use foldhash::HashMap;

use crate::compile::{Chunk, Sources};
use crate::keywords;

/// What has been found about each argument of each function, so that each is looked into once.
#[derive(Default)]
pub struct Notices(HashMap<(Str, Str), HashMap<Value, Option<String>>>);

impl Notices {
    pub fn about(&mut self, view: &View, chunk: &Chunk, sources: &Sources) -> Vec<String> {
        // The arguments of `module.run` are those of the function that it names.
        let function = if &*chunk.module == "module" { &chunk.name } else { &chunk.function };
        let known = self.0.entry((chunk.module.clone(), function.clone())).or_default();
        let mut warnings = Vec::new();
        for (key, value) in chunk.low.entries().iter() {
            let notice = match known.get(key) {
                Some(None) => continue,
                _ => known.entry(key.clone()).or_insert_with(|| examine(view, chunk, &key.to_str())),
            };
            let is_off =
                || matches!(value, Value::None | Value::Bool(false)) && keywords::is_global(&key.to_str());
            if let Some(notice) = notice.as_ref().filter(|_| !is_off()) {
                let place = sources.place(chunk.spot_of(&key.to_str()));
                warnings.push(place.map_or_else(|| notice.clone(), |place| format!("{place}: {notice}")));
            }
        }
        warnings
    }
}

fn examine(view: &View, chunk: &Chunk, key: &str) -> Option<String> {
    let name = format!("{}.{}", chunk.module, chunk.function);
    let function = view.registry().states.get(view, &name)?;
    if function.takes(key) {
        return None;
    }
    let lacking = |reason: &str| Some(format!("'{key}' is ignored: {reason}"));
    match key {
        "aggregate" if &*chunk.module != "pkg" && !matches!(function.body, Body::Extension) => {
            return lacking("of the built-in states, Brine aggregates only pkg");
        }
        "beacon_data" if chunk.low.contains("beacon") => return None,
        "provider" if matches!(&*chunk.module, "pkg" | "service") => return None,
        "provider" => return lacking("only pkg and service states have a choice of providers"),
        "name" | "test" => return None,
        _ if keywords::is_global(key) => return None,
        // Every other key is an argument of the function that they call, which refuses those that it does not know.
        _ if matches!(&*name, "salt.runner" | "salt.wheel") => return None,
        // Every other key is an option of the tool, which refuses those that it does not know.
        _ if &*chunk.module == "iptables" => return None,
        // These take many keys that they do not declare, and themselves report those that they have no use for.
        _ if matches!(&*chunk.module, "nftables" | "x509") => return None,
        _ => {}
    }
    // Without `**kwargs`, the state fails and says so itself.
    if !function.takes_any() {
        return None;
    }
    let own = function.params().iter().filter(|param| param.is_named()).map(|param| param.name);
    let meant = suggest::closest(key, own.chain(keywords::suggestions()))?;
    (!is_passed_on(view, chunk, key))
        .then(|| format!("'{key}' is not an argument of {name}; did you mean '{meant}'?"))
}

/// Whether `**kwargs` may lead to a function that takes `key`: the module's `mod_watch`, an execution
/// function of the same module, the query that `http` repeats, or what `module.run` names.
pub(super) fn is_passed_on(view: &View, chunk: &Chunk, key: &str) -> bool {
    let registry = view.registry();
    let modules = registry.functions.modules().iter().filter(|module| module.name == &*chunk.module);
    (modules.flat_map(|module| module.entries().map(|(_, function)| function)))
        .chain(registry.states.get(view, &format!("{}.mod_watch", chunk.module)))
        .chain(registry.states.get(view, "http.query").filter(|_| &*chunk.module == "http"))
        .chain(registry.functions.get(view, &chunk.name).filter(|_| &*chunk.module == "module"))
        .any(|function| function.takes(key))
}
