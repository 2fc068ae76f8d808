//! Rows as nested dicts: the first columns are keys, and the rest are values.

use std::collections::HashSet;

use brine_runtime::prelude::*;
use brine_value::limits::MAX_DEPTH;
use brine_value::{json, merge};

use crate::query::Table;

pub struct Shape {
    /// How many columns are keys. 0 means all but the last.
    pub depth: usize,
    /// Values with the same keys are collected, rather than the last one winning.
    pub as_list: bool,
    /// A query of one column gives dicts to merge.
    pub as_json: bool,
    pub ignore_null: bool,
    /// The columns, counted from 1, whose entries end up as lists.
    pub with_lists: Vec<usize>,
}

pub fn fill(target: &Dict, table: &Table, shape: &Shape) -> Result<()> {
    let width = table.columns.len();
    if width == 1 && shape.as_json {
        return table.rows.iter().flatten().try_for_each(|cell| merge_json(target, cell, shape.as_list));
    }
    if table.rows.is_empty() {
        return Ok(());
    }
    let depth = if (1..width).contains(&shape.depth) { shape.depth } else { width.saturating_sub(1).max(1) };
    if depth > MAX_DEPTH {
        bail!(Limit, "a query has more than {MAX_DEPTH} columns of keys");
    }
    let mut nest = Nest { shape, depth, columns: &table.columns, listed: Vec::new(), seen: HashSet::new() };
    table.rows.iter().try_for_each(|row| nest.add(target, row))?;
    nest.make_lists();
    Ok(())
}

fn merge_json(target: &Dict, cell: &Value, merge_lists: bool) -> Result<()> {
    let text = cell.as_bytes().map(String::from_utf8_lossy);
    match text.map_or_else(|| Ok(cell.clone()), |text| json::load(&text))? {
        Value::Dict(entries) => merge::update(target, &entries, merge_lists),
        other => bail!(Type, "as_json rows must decode to a dict, got {}", other.type_name()),
    }
    Ok(())
}

struct Nest<'a> {
    shape: &'a Shape,
    depth: usize,
    columns: &'a [String],
    /// The entries that `with_lists` names, each after those that enclose it.
    listed: Vec<(Dict, Value)>,
    seen: HashSet<(usize, Value)>,
}

impl Nest<'_> {
    fn add(&mut self, top: &Dict, row: &[Value]) -> Result<()> {
        let (keys, values) = row.split_at(self.depth.min(row.len()));
        if let Some(key) = keys.iter().find(|key| !key.is_hashable()) {
            bail!(Type, "a column of keys holds a {}; give the query a 'depth'", key.type_name());
        }
        let Some((last_key, outer_keys)) = keys.split_last() else { return Ok(()) };
        let parent =
            (1..).zip(outer_keys).fold(top.clone(), |parent, (at, key)| self.enter(&parent, at, key));
        if values.len() > 1 {
            let record = self.enter(&parent, self.depth, last_key);
            for (at, (name, value)) in (1..).zip(self.columns.iter().zip(row)).skip(self.depth) {
                self.note(&record, at, &name.into());
                self.store(&record, name.into(), value);
            }
            return Ok(());
        }
        // A lone column is its own key.
        let value = values.first().unwrap_or(last_key);
        match self.shape.with_lists.contains(&self.depth) {
            true => list_at(&parent, last_key).push(value),
            false => self.store(&parent, last_key.clone(), value),
        }
        Ok(())
    }

    /// The dict under `key`, in place of a plain value that an earlier query left there.
    fn enter(&mut self, parent: &Dict, column: usize, key: &Value) -> Dict {
        self.note(parent, column, key);
        let child = Dict::new();
        match parent.get(key) {
            Some(Value::Dict(existing)) => return existing,
            Some(other) if self.shape.as_list || other.as_list().is_some() => {
                list_at(parent, key).push(&child)
            }
            _ => parent.insert(key, &child),
        }
        child
    }

    fn store(&self, parent: &Dict, key: Value, value: &Value) {
        if self.shape.as_list && parent.contains(&key) {
            list_at(parent, &key).push(value);
        } else if !(self.shape.ignore_null && value.is_none()) {
            parent.insert(key, value);
        }
    }

    fn note(&mut self, parent: &Dict, column: usize, key: &Value) {
        if self.shape.with_lists.contains(&column) && self.seen.insert((parent.id(), key.clone())) {
            self.listed.push((parent.clone(), key.clone()));
        }
    }

    fn make_lists(&self) {
        for (parent, key) in self.listed.iter().rev() {
            match parent.get(key) {
                Some(Value::Dict(entries)) => parent.insert(key, entries.values()),
                Some(Value::List(items)) => parent.insert(key, list![items]),
                _ => {}
            }
        }
    }
}

/// The list under `key`, which starts with any other value that was there.
fn list_at(parent: &Dict, key: &Value) -> List {
    let list = match parent.get(key) {
        Some(Value::List(list)) => list,
        other => other.into_iter().collect(),
    };
    parent.insert(key, &list);
    list
}
