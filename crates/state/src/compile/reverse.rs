//! Turns the `_in` requisites, `use` and `use_in` into extensions of the states that they affect.

use std::cell::OnceCell;
use std::rc::Rc;

use brine_value::{Dict, List, Str, Value, dict};
use foldhash::HashMap;
use indexmap::IndexMap;

use super::exclude::excluded_files;
use super::extend::{self, Finder};
use super::findings::{Findings, Spot};
use super::first_entry;
use super::graph::{MAX_NEEDS, refuse_pairs};
use super::high::{Bodies, Body, Declaration, High, Home, Item};
use crate::keywords;

/// Salt names a list's earlier targets again for each later one. That shows in the low data and changes
/// nothing else, so it is matched only until a run has so many pairs of a state and its target.
const MAX_PAIRS_REPEATED: usize = 50_000;

/// What `use` never copies, besides the `_in` requisites.
const NOT_INHERITED: [&str; 10] =
    ["name", "names", "use", "use_in", "require", "watch", "prereq", "onfail", "onfail_stop", "onchanges"];

type Extensions = IndexMap<Value, Body, foldhash::fast::RandomState>;

pub fn apply(high: &mut High, disabled: &[Str]) {
    let excluded = excluded_files(&high.exclusions);
    let mut collector = Collector {
        bodies: &high.bodies,
        findings: &mut high.findings,
        finder: Finder::default(),
        by_name: OnceCell::new(),
        by_file: OnceCell::new(),
        extensions: Extensions::default(),
        pairs: 0,
    };
    for (id, body) in &high.bodies {
        if body.home.sls.as_ref().is_some_and(|sls| excluded.contains(sls)) {
            continue;
        }
        for declaration in &body.declarations {
            for (keyword, targets, item) in declaration.arguments() {
                let Some(keyword) = keyword.as_str().filter(|keyword| is_handled_here(keyword)) else {
                    continue;
                };
                if disabled.iter().any(|name| &**name == keyword) {
                    log::warn!("The {keyword} requisite has been disabled, Ignoring.");
                    continue;
                }
                let (home, spot, reference) = (&body.home, item.spot, dict! { &declaration.module => id });
                collector.add(&Statement { id, home, declaration, keyword, spot, reference }, &targets);
                if collector.pairs > MAX_NEEDS {
                    return refuse_pairs(collector.findings, spot);
                }
            }
        }
    }
    let Collector { extensions, mut finder, .. } = collector;
    extensions.into_iter().for_each(|(name, extension)| extend_target(high, &mut finder, &name, extension));
}

fn is_handled_here(keyword: &str) -> bool {
    matches!(keyword, "use" | "use_in") || keywords::reversed(keyword).is_some()
}

/// The first module that a name was used with decides which state it means.
fn extend_target(high: &mut High, finder: &mut Finder, name: &Value, extension: Body) {
    let Some(first) = extension.declarations.first() else { return };
    let by_id = position_of(&high.bodies, &first.module, name);
    let Some(target) = by_id.or_else(|| finder.only(&high.bodies, &first.module, name)) else {
        return extend::cannot_extend(high, ("_in", first.module.clone()), name, &extension.home, first.spot);
    };
    for Declaration { module, items, spot, .. } in extension.declarations {
        match high.bodies[target].declarations.iter_mut().find(|existing| existing.module == module) {
            Some(existing) => {
                extend::merge(existing, items);
                existing.check_size(name, &mut high.findings);
            }
            None => high.findings.warn(
                spot,
                format!("The requisite on '{module}: {name}' has no effect; name its target by its ID"),
            ),
        }
    }
}

fn position_of(bodies: &Bodies, module: &str, id: &Value) -> Option<usize> {
    bodies.get_index_of(id).filter(|&position| bodies[position].declaration(module).is_some())
}

/// One `_in` or `use` argument.
struct Statement<'a> {
    id: &'a Value,
    home: &'a Rc<Home>,
    declaration: &'a Declaration,
    keyword: &'a str,
    spot: Spot,
    /// How a requisite names this state. All its targets share the one dict, as there may be millions.
    reference: Dict,
}

#[derive(Clone)]
struct Target {
    module: Str,
    name: Value,
    spot: Spot,
}

struct Collector<'a> {
    bodies: &'a Bodies,
    findings: &'a mut Findings,
    finder: Finder,
    by_name: OnceCell<HashMap<Str, (Str, Value)>>,
    by_file: OnceCell<HashMap<Str, Vec<(Str, Value)>>>,
    extensions: Extensions,
    pairs: usize,
}

impl Collector<'_> {
    fn add(&mut self, statement: &Statement, targets: &Value) {
        let spot = statement.spot;
        let list = match targets {
            Value::List(list) => list,
            Value::None => return,
            Value::Dict(pairs) => {
                for (module, name) in pairs.pairs() {
                    let target = self.target(statement, &module, name, spot);
                    target.iter().for_each(|target| self.affect(statement, target));
                }
                return;
            }
            _ => {
                return self
                    .findings
                    .warn(spot, format!("'{}' is ignored: it is not a list", statement.keyword));
            }
        };
        let mut named: Vec<Target> = Vec::new();
        for (index, entry) in list.to_vec().into_iter().enumerate() {
            let spot = Spot::item(list, index);
            let Some((module, name)) = self.pair_for(statement, &entry, spot) else { continue };
            if module == "sls" {
                named = self.states_of(&name.to_str(), spot);
            } else {
                if self.pairs >= MAX_PAIRS_REPEATED {
                    named.clear();
                }
                named.extend(self.target(statement, &module, name, spot));
            }
            named.iter().for_each(|target| self.affect(statement, target));
            if self.pairs > MAX_NEEDS {
                return;
            }
        }
    }

    /// The module and name that an entry stands for. A bare word is an ID, or else a `name`.
    fn pair_for(&self, statement: &Statement, entry: &Value, spot: Spot) -> Option<(Value, Value)> {
        if entry.as_dict().is_some() || entry.is_none() {
            return first_entry(entry);
        }
        let by_id = || {
            Some((
                self.bodies.get(&Value::Str(entry.to_str()))?.declarations.first()?.module.clone(),
                entry.clone(),
            ))
        };
        let found = by_id().or_else(|| self.by_name().get(&entry.to_str()).cloned());
        if found.is_none() {
            let keyword = statement.keyword;
            self.findings.warn(spot, format!("'{keyword}' ignores '{entry}': no state has that ID or name"));
        }
        found.map(|(module, id)| (module.into(), id))
    }

    fn target(&mut self, statement: &Statement, module: &Value, name: Value, spot: Spot) -> Option<Target> {
        let (module, sls) = (module.to_str(), statement.home.sls_name());
        let sentence = if let Some((stem, _)) = module.split_once('.') {
            let kind = statement.keyword.trim_end_matches("_in");
            format!(
                "Invalid requisite in {kind}: {module} for {name}, in SLS '{sls}'. Requisites must not \
                 contain dots, did you mean '{stem}'?"
            )
        } else if !name.is_hashable() {
            format!("Illegal requisite \"{name}\" in SLS \"{sls}\", please check your syntax.\n")
        } else {
            let first_module = || Some(self.bodies.get(&name)?.declarations.first()?.module.clone());
            let module = if &*module == "id" { first_module().unwrap_or(module) } else { module };
            return Some(Target { module, name, spot });
        };
        self.findings.mistake(spot, sentence, "write each requisite as '- module: ID', such as '- pkg: vim'");
        None
    }

    fn affect(&mut self, statement: &Statement, target: &Target) {
        self.pairs += 1;
        let Some(requisite) = keywords::reversed(statement.keyword) else {
            return self.share_arguments(statement, target);
        };
        let items = self.extension_of(&target.name, &target.module, statement.home, target.spot);
        let reference = statement.reference.clone();
        match items.iter().find_map(|item| item.value.get(requisite)) {
            Some(Value::List(references)) => references.push(reference),
            _ => items.push(Item::new(dict! { requisite => List::from_iter([reference]) }, target.spot)),
        }
    }

    /// `use` takes the arguments that a state lacks from its target, and `use_in` gives them.
    fn share_arguments(&mut self, statement: &Statement, target: &Target) {
        let (bodies, Target { module, name, spot }) = (self.bodies, target);
        let positions = match position_of(bodies, module, name) {
            Some(position) => vec![position],
            None => self.finder.all(bodies, module, name),
        };
        if positions.is_empty() {
            let keyword = statement.keyword;
            self.findings
                .warn(*spot, format!("'{keyword}' ignores '{module}: {name}': there is no such state"));
        }
        for (other_id, body) in positions.into_iter().filter_map(|position| bodies.get_index(position)) {
            let Some(other) = body.declaration(module) else { continue };
            let (giver, taker, taker_id) = match statement.keyword {
                "use" => (other, statement.declaration, statement.id),
                _ => (statement.declaration, other, other_id),
            };
            let is_inherited = |key: &Value| {
                let is_kept_back = |key| NOT_INHERITED.contains(&key) || keywords::reversed(key).is_some();
                !key.as_str().is_some_and(is_kept_back) && !taker.arguments().any(|(own, ..)| own == *key)
            };
            let given = giver
                .items
                .iter()
                .filter(|item| item.only_entry().is_some_and(|(key, _)| is_inherited(&key)));
            let given: Vec<_> = given.map(|item| Item::new(&item.value, item.spot)).collect();
            self.extension_of(taker_id, &taker.module, statement.home, *spot).extend(given);
        }
    }

    fn extension_of(&mut self, name: &Value, module: &Str, home: &Rc<Home>, spot: Spot) -> &mut Vec<Item> {
        let empty = || Body { home: home.clone(), declarations: Vec::new(), spot };
        let Body { declarations, home: last_home, .. } =
            self.extensions.entry(name.clone()).or_insert_with(empty);
        *last_home = home.clone();
        let position = declarations.iter().position(|it| it.module == *module).unwrap_or_else(|| {
            declarations.push(Declaration::new(module.clone(), Vec::new(), spot));
            declarations.len() - 1
        });
        &mut declarations[position].items
    }

    fn declarations(&self) -> impl Iterator<Item = (&Value, &Body, &Declaration)> {
        self.bodies.iter().flat_map(|(id, body)| body.declarations.iter().map(move |each| (id, body, each)))
    }

    /// The module and ID of the first state with each `name`.
    fn by_name(&self) -> &HashMap<Str, (Str, Value)> {
        self.by_name.get_or_init(|| {
            let mut index = HashMap::default();
            for (id, _, declaration) in self.declarations() {
                for name in declaration.items.iter().filter_map(|item| item.value.get("name")) {
                    index.entry(name.to_str()).or_insert_with(|| (declaration.module.clone(), id.clone()));
                }
            }
            index
        })
    }

    fn states_of(&self, sls: &Str, spot: Spot) -> Vec<Target> {
        let index = self.by_file.get_or_init(|| {
            let mut index = HashMap::<Str, Vec<_>>::default();
            for (id, body, declaration) in self.declarations() {
                index
                    .entry(body.home.sls_name().into())
                    .or_default()
                    .push((declaration.module.clone(), id.clone()));
            }
            index
        });
        let states = index.get(sls).into_iter().flatten().cloned();
        states.map(|(module, name)| Target { module, name, spot }).collect()
    }
}
