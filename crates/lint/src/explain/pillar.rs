//! Which file and line set a pillar value, and what it overrode.
//!
//! The real compiler answers, so that every merging strategy and kind of include is right. It runs over files
//! whose values have been replaced by tags, which shows the winners; then again without those, and so on.

use std::collections::HashSet;
use std::sync::Arc;

use brine_runtime::{Context, Node, Origins, Rendered, Renderer, Template};
use brine_secrets::{Finder, MASK};
use brine_text::suggest;
use brine_value::limits::MAX_DEPTH;
use brine_value::{Dict, List, Place, Result, Str, Value, traverse};
use indexmap::IndexSet;
use parking_lot::{Mutex, MutexGuard};

use crate::bench::{Bench, compile_pillar};
use crate::report::{located, printable};

/// Each takes a compilation of the pillar.
const MAX_LAYERS: usize = 50;
/// No text in a pillar begins so.
const TAG: &str = "\0tag ";

/// A value as it is shown, and its file and line. A file that is included twice gives the same again.
type Origin = (String, Option<(Str, u32)>);

#[derive(Default)]
struct Ledger {
    origins: IndexSet<(Origin, Vec<String>)>,
    /// The tags that have won, and are now left out.
    peeled: HashSet<usize>,
}

struct Tagger {
    inner: Arc<dyn Renderer>,
    ledger: Mutex<Ledger>,
}

impl Tagger {
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock()
    }
}

impl Renderer for Tagger {
    fn data(&self, context: &Context, template: &Template, pipeline: Option<&str>) -> Result<Rendered> {
        let Rendered { data, origins } = self.inner.data(context, template, pipeline)?;
        // Top files have no name, and what a template renders for itself has a pipeline.
        let Some(own) = data.as_dict().filter(|_| template.sls.is_some() && pipeline.is_none()) else {
            return Ok(Rendered { data, origins });
        };
        let whole = Place::new(template.name, 0);
        let tagged = self.ledger().tag_dict(own, &(&*origins, &whole), &mut Vec::new());
        own.get("include").into_iter().for_each(|includes| tagged.insert("include", includes));
        Ok(Rendered { data: tagged.into(), origins })
    }

    fn text(&self, context: &Context, template: &Template, engine: &str) -> Result<String> {
        self.inner.text(context, template, engine)
    }
}

/// The lines of a file's data, and the file itself, for data that has none.
type File<'a> = (&'a dyn Origins, &'a Place);

impl Ledger {
    fn tag_dict(&mut self, dict: &Dict, file: &File, path: &mut Vec<String>) -> Dict {
        let tagged = Dict::new();
        for (index, (key, value)) in dict.pairs().into_iter().enumerate() {
            path.push(key.to_string());
            let mut tag = |value: &Value, id, index| {
                self.tag(value, file.0.place(id, index).as_ref().unwrap_or(file.1), path)
            };
            let value = match &value {
                // Item by item, as lists can be merged.
                Value::List(list) if !list.is_empty() => {
                    let items = list
                        .to_vec()
                        .into_iter()
                        .enumerate()
                        .filter_map(|(at, item)| tag(&item, list.id(), at));
                    Some(Value::from(items.collect::<Vec<_>>())).filter(Value::is_true)
                }
                Value::Dict(inner) if !inner.is_empty() && path.len() < MAX_DEPTH => {
                    Some(Value::from(self.tag_dict(inner, file, path))).filter(Value::is_true)
                }
                // To merge an empty dict changes nothing.
                Value::Dict(_) => Some(Dict::new().into()),
                _ => self.tag(&value, file.0.place(dict.id(), index).as_ref().unwrap_or(file.1), path),
            };
            path.pop();
            value.into_iter().for_each(|value| tagged.insert(&key, value));
        }
        tagged
    }

    fn tag(&mut self, value: &Value, place: &Place, path: &[String]) -> Option<Value> {
        let (number, _) =
            self.origins.insert_full(((value.repr(), Some((place.file.clone(), place.line))), path.to_vec()));
        (!self.peeled.contains(&number)).then(|| format!("{TAG}{number}").into())
    }

    /// What stands for a value in a compiled pillar. Its tags are left out from now on.
    fn peel(&mut self, value: &Value) -> Vec<Origin> {
        let number = value.as_str().and_then(|text| text.strip_prefix(TAG)?.parse::<usize>().ok());
        match (number.and_then(|number| self.origins.get_index(number)), value) {
            (Some((origin, _)), _) => {
                let origin = origin.clone();
                self.peeled.extend(number);
                vec![origin]
            }
            (None, Value::Dict(dict)) => dict.values().iter().flat_map(|value| self.peel(value)).collect(),
            (None, Value::List(list)) => list.to_vec().iter().flat_map(|item| self.peel(item)).collect(),
            (None, _) => vec![(value.repr(), None)],
        }
    }
}

/// The keys that lead to each value under `path` that is no dict.
fn leaves(value: &Value, path: Vec<Value>, found: &mut Vec<(Vec<Value>, Value)>) {
    match value.as_dict().filter(|dict| !dict.is_empty()) {
        Some(dict) => dict
            .pairs()
            .into_iter()
            .for_each(|(key, value)| leaves(&value, [path.clone(), vec![key]].concat(), found)),
        None => found.push((path, value.clone())),
    }
}

pub fn explain(bench: &Bench, key: &str, finder: &Finder) -> Result<(String, bool)> {
    let pillar = Value::from(bench.context.pillar()?);
    let Some(value) = traverse::get(&pillar, key, ":") else {
        return Ok((absence(bench, &pillar, key), false));
    };
    let mut found = Vec::new();
    leaves(&value, Vec::new(), &mut found);
    let layers = match within_list(&pillar, key) {
        // A list's items move up as they are peeled, so it is traced as a whole.
        Some((outer, list, rest)) => {
            let whole = trace(bench, outer, &[(Vec::new(), Value::None)])?.concat();
            vec![of_item(&whole, &list, rest, value.as_dict().is_none()); found.len()]
        }
        None => trace(bench, key, &found)?,
    };
    let lines = found
        .iter()
        .zip(&layers)
        .flat_map(|((path, value), layers)| describe(key, path, value, layers, finder));
    Ok((lines.map(|line| printable(&line)).collect::<Vec<_>>().join("\n"), true))
}

/// The key of the first list that `key` leads into, that list, and the rest of `key`.
fn within_list<'k>(pillar: &Value, key: &'k str) -> Option<(&'k str, List, &'k str)> {
    key.match_indices(':').find_map(|(at, _)| {
        let list = traverse::get(pillar, &key[..at], ":")?.as_list()?.clone();
        Some((&key[..at], list, &key[at + 1..]))
    })
}

/// From the layers of a list, those of what `rest` names in it.
fn of_item(layers: &[Vec<Origin>], list: &List, rest: &str, is_leaf: bool) -> Vec<Vec<Origin>> {
    let step = rest.split(':').next().unwrap_or(rest);
    let index = step.parse::<isize>().ok();
    let position = |length: usize| match index {
        Some(index) => usize::try_from(index).ok().or_else(|| length.checked_add_signed(index)),
        None => list.to_vec().iter().position(|item| item.get(step).is_some()),
    };
    // Only whole items can be compared with those of an overridden list.
    let depth = if is_leaf && index.is_some() && step == rest { layers.len() } else { 1 };
    let item = |layer: &Vec<Origin>| Some(vec![layer.get(position(layer.len())?)?.clone()]);
    layers.iter().take(depth).map_while(item).collect()
}

/// For each leaf under `key`, the layers from the winner down.
fn trace(bench: &Bench, key: &str, found: &[(Vec<Value>, Value)]) -> Result<Vec<Vec<Vec<Origin>>>> {
    let outer = &bench.pillar_context;
    let tagger = Arc::new(Tagger { inner: outer.node().renderer.clone(), ledger: Mutex::default() });
    let context = outer.on(Node { renderer: tagger.clone(), ..outer.node().clone() });
    let mut layers: Vec<Vec<Vec<Origin>>> = vec![Vec::new(); found.len()];
    for round in 0..MAX_LAYERS {
        let tagged = traverse::get(&compile_pillar(bench.site, &context, round == 0)?.0.into(), key, ":");
        let before = tagger.ledger().peeled.len();
        for ((path, _), layers) in found.iter().zip(&mut layers) {
            let there =
                tagged.clone().and_then(|value| path.iter().try_fold(value, |value, key| value.get(key)));
            let layer = there.map(|value| tagger.ledger().peel(&value)).unwrap_or_default();
            layers.extend(Some(layer).filter(|layer| !layer.is_empty() && !layers.contains(layer)));
        }
        if round > 0 && tagger.ledger().peeled.len() == before {
            break;
        }
    }
    Ok(layers)
}

fn describe(
    key: &str,
    path: &[Value],
    value: &Value,
    layers: &[Vec<Origin>],
    finder: &Finder,
) -> Vec<String> {
    let is_secret = finder.text(value.repr()) != value.repr();
    let full = path.iter().fold(key.to_owned(), |full, part| format!("{full}:{part}"));
    let mut lines = vec![format!("{full} = {}", value.repr())];
    let source = |place: &Option<(Str, u32)>| match place {
        Some((file, line)) => format!("at {}", located(&Place::new(file.clone(), *line))),
        None => "by --pillar, an external pillar or a setting".into(),
    };
    for (depth, layer) in layers.iter().enumerate() {
        lines.extend(layer.iter().map(|(shown, place)| match (depth, layer.len()) {
            (0, 1) => format!("  set {}", source(place)),
            (0, _) => format!("  has {shown}, set {}", source(place)),
            // What a secret replaces is usually the former one.
            _ if is_secret => format!("  overrides '{MASK}', set {}", source(place)),
            _ => format!("  overrides {shown}, set {}", source(place)),
        }));
    }
    lines
}

fn absence(bench: &Bench, pillar: &Value, key: &str) -> String {
    let (mut reached, mut missing) = (pillar.clone(), key);
    for part in key.split(':') {
        missing = part;
        let Some(inner) = traverse::get(&reached, part, ":") else { break };
        reached = inner;
    }
    let keys: Vec<_> =
        reached.as_dict().map(Dict::keys).unwrap_or_default().iter().map(Value::to_str).collect();
    let hint =
        suggest::closest(missing, keys).map(|meant| format!(" Did you mean '{meant}' for '{missing}'?"));
    printable(&format!(
        "The pillar of '{}' has no '{key}'.{}",
        bench.context.node().id,
        hint.unwrap_or_default()
    ))
}
