//! Merging one layer into a stack. The key `__`, in a dict or in a list's first item, says how.

use std::collections::HashSet;

use brine_value::{Dict, Result, Value, bail};

const MARKER: &str = "__";

#[derive(PartialEq)]
enum Strategy {
    MergeLast,
    MergeFirst,
    Overwrite,
    Remove,
}

impl Strategy {
    fn named(name: Option<Value>) -> Result<Self> {
        Ok(match name.map(|name| name.to_str()).as_deref() {
            None | Some("merge-last") => Self::MergeLast,
            Some("merge-first") => Self::MergeFirst,
            Some("overwrite") => Self::Overwrite,
            Some("remove") => Self::Remove,
            Some(other) => bail!(
                Value,
                "Unknown strategy \"{other}\", should be one of \
                 ('overwrite', 'merge-first', 'merge-last', 'remove')"
            ),
        })
    }
}

pub(super) fn merge(stack: &Dict, layer: &Dict) -> Result<()> {
    let strategy = Strategy::named(layer.get(MARKER))?;
    if strategy == Strategy::Overwrite {
        stack.entries_mut().clear();
    }
    for (key, new) in layer.pairs().into_iter().filter(|(key, _)| *key != MARKER) {
        match (stack.get(&key), &strategy) {
            (_, Strategy::Remove) => _ = stack.remove(&key),
            (Some(old), Strategy::MergeFirst) => stack.insert(key, over(unmarked(&new), &old)?),
            (Some(old), _) => stack.insert(key, over(old, &new)?),
            (None, _) => stack.insert(key, unmarked(&new)),
        }
    }
    Ok(())
}

fn over(under: Value, top: &Value) -> Result<Value> {
    match (&under, top) {
        (Value::Dict(stack), Value::Dict(layer)) => merge(stack, layer).map(|()| under.clone()),
        (Value::List(old), Value::List(new)) => {
            let (old, (name, new)) = (old.to_vec(), split_marker(new.to_vec()));
            Ok(Value::from(match Strategy::named(name)? {
                Strategy::MergeLast => [old, new].concat(),
                Strategy::MergeFirst => [new, old].concat(),
                Strategy::Overwrite => new,
                Strategy::Remove => without(old, new),
            }))
        }
        _ => Ok(unmarked(top)),
    }
}

fn without(mut items: Vec<Value>, unwanted: Vec<Value>) -> Vec<Value> {
    let (scalars, containers): (Vec<_>, Vec<_>) = unwanted.into_iter().partition(Value::is_hashable);
    let scalars: HashSet<_> = scalars.into_iter().collect();
    items
        .retain(|item| if item.is_hashable() { !scalars.contains(item) } else { !containers.contains(item) });
    items
}

fn split_marker(mut items: Vec<Value>) -> (Option<Value>, Vec<Value>) {
    let name = items.first().and_then(|first| first.get(MARKER));
    if name.is_some() {
        items.remove(0);
    }
    (name, items)
}

/// A copy without the markers, which mean nothing where there is nothing to merge with.
fn unmarked(value: &Value) -> Value {
    match value {
        Value::Dict(entries) => {
            let entries = entries.pairs().into_iter().filter(|(key, _)| *key != MARKER);
            Value::Dict(entries.map(|(key, value)| (key, unmarked(&value))).collect())
        }
        Value::List(items) => split_marker(items.to_vec()).1.into(),
        other => other.clone(),
    }
}
