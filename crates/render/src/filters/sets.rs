//! Lists treated as sets, and comparisons of two collections.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use brine_jinja::{Runtime, bind, collect, methods, require};
use brine_value::{Args, Dict, List, Result, Value, args, bail, dict};

use super::{given, mapping, no_arguments};

/// Whether the type can be hashed, whatever the value holds. For such types, Salt answers with a set.
pub(super) fn is_hashable_type(value: &Value) -> bool {
    !matches!(value.type_name(), "list" | "dict" | "set" | "dict_keys" | "dict_items")
}

/// A set that can also hold lists and dicts, provided that they do not change meanwhile.
#[derive(Default)]
struct Members {
    hasher: RandomState,
    buckets: HashMap<u64, Vec<Value>>,
}

impl Members {
    /// How far into a container the hash looks.
    const LEVELS: u32 = 2;

    fn of(items: &[Value]) -> Self {
        let mut members = Self::default();
        items.iter().for_each(|item| _ = members.insert(item));
        members
    }

    fn hash(&self, value: &Value, levels: u32) -> u64 {
        let keyed = |key: u64, item| self.hasher.hash_one((key, self.hash(item, levels - 1)));
        match value {
            Value::List(list) if levels > 0 => list.items().iter().fold(0, keyed),
            Value::Dict(dict) if levels > 0 => dict
                .entries()
                .iter()
                .map(|(key, item)| keyed(self.hasher.hash_one(key), item))
                .fold(0, u64::wrapping_add),
            _ => self.hasher.hash_one(value),
        }
    }

    fn contains(&self, value: &Value) -> bool {
        self.buckets.get(&self.hash(value, Self::LEVELS)).is_some_and(|bucket| bucket.contains(value))
    }

    /// Whether the value is new.
    fn insert(&mut self, value: &Value) -> bool {
        let bucket = self.buckets.entry(self.hash(value, Self::LEVELS)).or_default();
        let is_new = !bucket.contains(value);
        bucket.extend(is_new.then(|| value.clone()));
        is_new
    }
}

fn distinct(mut items: Vec<Value>) -> Value {
    let mut seen = Members::default();
    items.retain(|item| seen.insert(item));
    items.into()
}

/// The items that are, or are not, among `others`.
fn keep(items: &[Value], others: &[Value], is_among: bool) -> Vec<Value> {
    let others = Members::of(others);
    items.iter().filter(|item| others.contains(item) == is_among).cloned().collect()
}

pub(super) fn unique(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("unique", args)?;
    if is_hashable_type(&value) {
        methods::set_of(&value).map(Value::Set)
    } else {
        collect(&value).map(distinct)
    }
}

/// Applies the set `method`, or else `on_lists`, which keeps the order.
fn combine(
    method: &str,
    first: Value,
    args: Args,
    on_lists: fn(&[Value], &[Value]) -> Vec<Value>,
) -> Result<Value> {
    let ([second], []) = bind(method, args, ["lst2"], [])?;
    if is_hashable_type(&first) && is_hashable_type(&second) {
        return methods::call(&Value::Set(methods::set_of(&first)?), method, args![second]);
    }
    let first = collect(&first)?;
    // In Salt, being "in" a text means being a part of it.
    let second = match require(&second)?.as_str() {
        Some(_) if matches!(method, "union" | "symmetric_difference") => {
            bail!(Type, "can only concatenate list (not \"str\") to list")
        }
        Some(text) => first
            .iter()
            .filter(|item| item.as_str().is_some_and(|part| text.contains(part)))
            .cloned()
            .collect(),
        None => collect(&second)?,
    };
    Ok(distinct(on_lists(&first, &second)))
}

pub(super) fn union(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    combine("union", value, args, |a, b| [a, b].concat())
}

pub(super) fn intersect(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    combine("intersection", value, args, |a, b| keep(a, b, true))
}

pub(super) fn difference(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    combine("difference", value, args, |a, b| keep(a, b, false))
}

pub(super) fn symmetric_difference(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    combine("symmetric_difference", value, args, |a, b| [keep(a, b, false), keep(b, a, false)].concat())
}

pub(super) fn compare_lists(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([new], []) = bind("compare_lists", args, ["new"], [])?;
    let (old, new) = (collect(&value)?, collect(&new)?);
    let sides = [("new", keep(&new, &old, false)), ("old", keep(&old, &new, false))];
    Ok(Value::Dict(
        sides
            .into_iter()
            .filter(|(_, only)| !only.is_empty())
            .map(|(side, only)| (side, List::from(only)))
            .collect(),
    ))
}

pub(super) fn compare_dicts(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [new]) = bind("compare_dicts", args, [], ["new"])?;
    let side =
        |side: Option<Value>| given(side).map_or_else(|| Ok(Dict::new()), |side| mapping(&side).cloned());
    let (old, new) = (side(Some(value))?, side(new)?);
    let changes = Dict::new();
    for key in new.keys().into_iter().chain(old.keys()) {
        match (old.get(&key), new.get(&key)) {
            (before, after) if before == after => {}
            (Some(before), None) => changes.insert(key, dict! { "new" => "", "old" => before }),
            (before, after) => {
                changes.insert(key, dict! { "old" => before.unwrap_or_else(|| "".into()), "new" => after })
            }
        }
    }
    Ok(changes.into())
}
