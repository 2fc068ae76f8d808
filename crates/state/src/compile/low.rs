//! Low chunks: one flat dict for each call of a state function.

use std::rc::Rc;

use brine_runtime::View;
use brine_value::{Dict, Entries, List, Str, Value};
use indexmap::IndexMap;

use super::findings::{Findings, Spot};
use super::first_entry;
use super::high::{Bodies, Declaration, Home, is_hidden};

/// One state to run.
pub struct Chunk {
    /// Salt's low data: `state`, `fun`, `name`, `__id__` and every argument.
    pub low: Dict,
    pub module: Str,
    pub function: Str,
    pub id: Str,
    pub name: Str,
    /// `module_|-id_|-name_|-function`, its key in the results.
    pub tag: Str,
    /// Its position in `names`, from 1; otherwise 0.
    pub(super) name_number: usize,
    pub(super) home: Rc<Home>,
    declaration: Rc<Declaration>,
}

impl Chunk {
    /// Wraps low data that was written in no file.
    pub fn from_low(low: Dict) -> Self {
        let text = |key: &str| low.get(key).map(|value| value.to_str());
        let included_from = low
            .get("__sls_included_from__")
            .iter()
            .flat_map(Value::one_or_many)
            .map(|it| it.to_str())
            .collect();
        let home = Home { sls: text("__sls__"), saltenv: text("__env__"), included_from };
        let declaration = Declaration::new(text("state").unwrap_or_default(), Vec::new(), Spot::default());
        Self::new(low, Rc::new(home), Rc::new(declaration), 0)
    }

    /// The same state, in the same place, with other low data.
    pub fn with_low(&self, low: Dict) -> Self {
        Self::new(low, self.home.clone(), self.declaration.clone(), 0)
    }

    fn new(low: Dict, home: Rc<Home>, declaration: Rc<Declaration>, name_number: usize) -> Self {
        let [module, id, name, function] =
            ["state", "__id__", "name", "fun"].map(|key| low.get(key).unwrap_or_default().to_str());
        let tag = [&*module, &id, &name, &function].join("_|-").into();
        Self { low, module, function, id, name, tag, name_number, home, declaration }
    }

    pub fn sls_name(&self) -> &str {
        self.home.sls_name()
    }

    /// Where its function is named.
    pub fn spot(&self) -> Spot {
        self.declaration.spot
    }

    /// Where one of its arguments is given.
    pub fn spot_of(&self, keyword: &str) -> Spot {
        let item = self.declaration.items.iter().rev().find(|item| item.value.get(keyword).is_some());
        item.map_or(self.spot(), |item| item.spot)
    }

    /// For a module with no `mod_watch`, watching is only requiring.
    pub(super) fn demote_idle_watches(&self, view: &View) {
        for (watch, require) in [("watch", "require"), ("watch_any", "require_any")] {
            let Some(watched) = self.low.get(watch) else { continue };
            if view.registry().states.get(view, &format!("{}.mod_watch", self.module)).is_none() {
                self.low.remove(watch);
                let lists = self.low.get(require).into_iter().chain([watched]).filter(Value::is_true);
                self.low.insert(require, lists.flat_map(|list| list.one_or_many()).collect::<List>());
            }
        }
    }
}

/// The keys that every chunk has, made once.
struct Keys {
    state: Value,
    name: Value,
    id: Value,
    function: Value,
}

pub(super) fn chunks(bodies: Bodies, findings: &mut Findings) -> Vec<Chunk> {
    let keys =
        Keys { state: "state".into(), name: "name".into(), id: "__id__".into(), function: "fun".into() };
    let mut chunks = Vec::with_capacity(bodies.len());
    let mut described: Option<(Rc<Home>, Dict)> = None;
    for (id, body) in bodies.into_iter().filter(|(id, _)| !is_hidden(id)) {
        described.take_if(|(home, _)| !Rc::ptr_eq(home, &body.home));
        let (home, description) = described.get_or_insert_with(|| {
            let description = Dict::new();
            body.home.describe_in(&description);
            (body.home, description)
        });
        for declaration in body.declarations.into_iter().map(Rc::new) {
            let Some(function) = declaration.items.iter().find(|item| item.value.as_str().is_some()) else {
                continue;
            };
            let (low, names) = flatten(&keys, &id, description, &declaration, findings);
            let mut add = |mut low: Entries, name_number| {
                low.insert(keys.function.clone(), function.value.clone());
                chunks.push(Chunk::new(low.into(), home.clone(), declaration.clone(), name_number));
            };
            if names.is_empty() {
                add(low, 0);
                continue;
            }
            for (number, (name, overrides)) in names.into_values().enumerate() {
                let mut low = low.clone();
                low.insert(keys.name.clone(), name);
                low.extend(overrides);
                add(low, number + 1);
            }
        }
    }
    chunks
}

/// Each name of `names` with the arguments that are its alone.
type Names = IndexMap<Str, (Value, Vec<(Value, Value)>), foldhash::fast::RandomState>;

fn flatten(
    keys: &Keys,
    id: &Value,
    description: &Dict,
    declaration: &Declaration,
    findings: &mut Findings,
) -> (Entries, Names) {
    let mut low = Entries::with_capacity_and_hasher(declaration.items.len() + 6, Default::default());
    low.insert(keys.state.clone(), (&declaration.module).into());
    low.insert(keys.name.clone(), id.clone());
    low.extend(description.entries().iter().map(|(key, value)| (key.clone(), value.clone())));
    low.insert(keys.id.clone(), id.clone());
    let mut names = Names::default();
    for item in &declaration.items {
        let Some(arguments) = item.value.as_dict() else { continue };
        for (key, value) in arguments.entries().iter() {
            match key.as_str() {
                Some("names") => read_names(id, value, item.spot, &mut names, findings),
                Some("state") => {}
                Some("name") if value.as_str().is_none() => {
                    if !value.is_none() {
                        let sentence = format!("The name of '{id}' is not text, so the ID is used; quote it");
                        findings.warn(item.spot, sentence);
                    }
                    low.insert(key.clone(), id.clone());
                }
                _ => drop(low.insert(key.clone(), value.clone())),
            }
        }
    }
    (low, names)
}

fn read_names(id: &Value, entries: &Value, spot: Spot, names: &mut Names, findings: &mut Findings) {
    for entry in entries.one_or_many() {
        let (name, arguments) = first_entry(&entry).unwrap_or_else(|| (entry.clone(), List::new().into()));
        let dicts = arguments.to_vec().and_then(|items| {
            items.iter().map(|item| item.as_dict().map(Dict::pairs)).collect::<Option<Vec<_>>>()
        });
        match dicts {
            Some(dicts) => drop(names.insert(name.to_str(), (name, dicts.concat()))),
            None => findings.mistake(
                findings.sources.first_known(Spot::within(&entry).into_iter().chain([spot])),
                format!("The arguments of name '{name}' in state '{id}' need to be formed as a list"),
                "start each with '- ', or quote a name that holds ': '",
            ),
        }
    }
}
