//! The queries of one `ext_pillar` entry, and running them in turn.

use brine_runtime::prelude::*;
use brine_value::FromValue;

use crate::nesting::{self, Shape};

/// What a query gave. Each row has a value for each column.
#[derive(Default)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

/// Queries in a list merge at the top of the pillar, and named ones go under their names.
#[derive(Params)]
pub struct Queries {
    args: Rest,
    kwargs: Keywords,
}

impl Queries {
    pub fn run(self, mut select: impl FnMut(&str) -> Result<Table>) -> Result<Dict> {
        let mut named = self.kwargs.0.pairs();
        named.sort_by_key(|(name, _)| name.to_str());
        let listed = self.args.0.into_iter().map(|written| (Value::None, written));
        let pillar = Dict::new();
        for (name, written) in listed.chain(named).filter(|(_, written)| written.is_true()) {
            let (statement, shape) = parse(written)?;
            let target = if name.is_true() { Dict::new() } else { pillar.clone() };
            nesting::fill(&target, &select(&statement)?, &shape)?;
            if name.is_true() {
                pillar.insert(name, target);
            }
        }
        Ok(pillar)
    }
}

/// A query is a statement, a list of a statement and a depth, or a dict of options.
fn parse(written: Value) -> Result<(String, Shape)> {
    let options = match written {
        Value::Dict(options) => options.copy(),
        other => ["query", "depth"].into_iter().zip(Vec::<Value>::from_value(other)?).collect(),
    };
    let take = |name| options.remove(name).unwrap_or_default();
    let Some(statement) = Option::from_value(take("query"))? else {
        bail!(Config, "an entry has no 'query'")
    };
    let with_lists = match take("with_lists") {
        empty if !empty.is_true() => Value::tuple([]),
        Value::Str(levels) => Value::tuple(levels.split(',').map(Value::from)),
        levels => levels,
    };
    let shape = Shape {
        depth: Option::from_value(take("depth"))?.unwrap_or(0),
        as_list: take("as_list").is_true(),
        as_json: take("as_json").is_true(),
        ignore_null: take("ignore_null").is_true(),
        with_lists: Vec::from_value(with_lists)?,
    };
    for name in options.keys() {
        log::warn!("A pillar query has no use for the option '{name}'");
    }
    Ok((statement, shape))
}

/// A statement written for Python's drivers, with `marker` for each `%s` and `%` for each `%%`, and the
/// number of markers.
pub fn with_markers(statement: &str, marker: &str) -> Result<(String, usize)> {
    let statement = statement.trim_end().trim_end_matches(';');
    let count = statement.split("%%").map(|part| part.matches("%s").count()).sum();
    if count == 0 {
        return Err(no_marker("%s"));
    }
    let parts: Vec<_> = statement.split("%%").map(|part| part.replace("%s", marker)).collect();
    Ok((parts.join("%"), count))
}

/// Such a query fails in Salt too. Running it would give every minion every row.
pub fn no_marker(marker: &str) -> Error {
    Error::new(ErrorKind::Config, format!("a query has no {marker} for the minion's id"))
        .with_hint("write it without quotes around it")
}
