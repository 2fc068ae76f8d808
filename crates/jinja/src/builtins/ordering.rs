//! Filters that compare items.

use std::cmp::Ordering;

use brine_value::{Args, Dict, List, Result, Value, args, bail};

use super::attributes::Path;
use super::flag;
use crate::objects::Group;
use crate::{Library, Runtime, bind, collect, dynamic, generator, iterate, methods};

pub static LIBRARY: Library = Library {
    filters: &[
        ("dictsort", sort_entries),
        ("groupby", group_by),
        ("max", |runtime, value, args| extreme("max", Ordering::Greater, runtime, &value, args)),
        ("min", |runtime, value, args| extreme("min", Ordering::Less, runtime, &value, args)),
        ("sort", sort),
        ("unique", unique),
    ],
    ..Library::EMPTY
};

/// Each item after its key, in the order of the keys. Equal items keep their order, even in reverse.
fn sorted(
    items: &Value,
    reverse: bool,
    key: impl Fn(&Value) -> Result<Value>,
) -> Result<Vec<(Value, Value)>> {
    let keyed: Vec<_> =
        collect(items)?.into_iter().map(|item| Ok((key(&item)?, item))).collect::<Result<_>>()?;
    let oriented = |items: Vec<_>| if reverse { items.into_iter().rev().collect() } else { items };
    Value::sort_by_key(oriented(keyed), |(key, _)| key).map(oriented)
}

fn without_keys(keyed: Vec<(Value, Value)>) -> Value {
    Value::List(keyed.into_iter().map(|(_, item)| item).collect())
}

fn sort(runtime: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [reverse, case_sensitive, attribute]) =
        bind("sort", args, [], ["reverse", "case_sensitive", "attribute"])?;
    let paths: Vec<_> = match attribute {
        Some(Value::Str(paths)) => paths.split(',').map(|path| Path::new(Some(path.into()), None)).collect(),
        other => vec![Path::new(other, None)],
    };
    let case_sensitive = flag(case_sensitive)?;
    let keys = |item: &Value| {
        paths.iter().map(|path| path.key(runtime, item, case_sensitive)).collect::<Result<List>>()
    };
    sorted(&value, flag(reverse)?, |item| keys(item).map(Value::List)).map(without_keys)
}

fn sort_entries(runtime: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [case_sensitive, by, reverse]) =
        bind("dictsort", args, [], ["case_sensitive", "by", "reverse"])?;
    let position = match by.as_ref().map_or(Some("key"), Value::as_str) {
        Some("key") => 0,
        Some("value") => 1,
        _ => bail!(Syntax, "You can only sort by either \"key\" or \"value\""),
    };
    let (path, case_sensitive) = (Path::new(Some(position.into()), None), flag(case_sensitive)?);
    let entries = methods::call(&value, "items", args![])?;
    sorted(&entries, flag(reverse)?, |entry| path.key(runtime, entry, case_sensitive)).map(without_keys)
}

fn group_by(runtime: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([attribute], [default, case_sensitive]) =
        bind("groupby", args, ["attribute"], ["default", "case_sensitive"])?;
    let (path, case_sensitive) = (Path::new(Some(attribute), default), flag(case_sensitive)?);
    let keyed = sorted(&value, false, |item| path.key(runtime, item, case_sensitive))?;
    let groups = keyed.chunk_by(|(left, _), (right, _)| left == right).map(|members| {
        let list: List = members.iter().map(|(_, item)| item).collect();
        Ok(dynamic(Group { grouper: path.follow(runtime, &list.get(0).unwrap_or_default())?, list }))
    });
    groups.collect::<Result<List>>().map(Value::List)
}

fn path_and_case(name: &str, args: Args) -> Result<(Path, bool)> {
    let ([], [case_sensitive, attribute]) = bind(name, args, [], ["case_sensitive", "attribute"])?;
    Ok((Path::new(attribute, None), flag(case_sensitive)?))
}

fn unique(runtime: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ((path, case_sensitive), seen) = (path_and_case("unique", args)?, Dict::new());
    let if_new = |item: Result<Value>| {
        let item = item?;
        let key = methods::hashable(path.key(runtime, &item, case_sensitive)?)?;
        Ok(seen.entries_mut().insert(key, Value::None).is_none().then_some(item))
    };
    Ok(generator("generator", iterate(&value)?.map(if_new).filter_map(Result::transpose)))
}

fn extreme(name: &str, wanted: Ordering, runtime: &Runtime, value: &Value, args: Args) -> Result<Value> {
    let (path, case_sensitive) = path_and_case(name, args)?;
    let operator = if wanted.is_lt() { "<" } else { ">" };
    let mut best: Option<(Value, Value)> = None;
    for item in collect(value)? {
        let key = path.key(runtime, &item, case_sensitive)?;
        if best.as_ref().map_or(Ok(Some(wanted)), |(best, _)| key.compare(best, operator))? == Some(wanted) {
            best = Some((key, item));
        }
    }
    Ok(best.map_or_else(|| runtime.undefined("No aggregated item, sequence was empty."), |(_, item)| item))
}
