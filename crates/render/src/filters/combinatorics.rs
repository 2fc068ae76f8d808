//! Python's `zip` and `itertools`.

use std::ops::Range;

use brine_jinja::{Runtime, bind, collect, generator, truth};
use brine_value::limits::MAX_ITEMS;
use brine_value::{Args, Result, Value, bail};

use super::serializers::unless_undefined;
use super::{count, flag, given};

/// The items of the filtered value and of each positional argument, and the one keyword `option`.
fn columns(
    filter: &str,
    first: &Value,
    mut args: Args,
    option: &str,
) -> Result<(Vec<Vec<Value>>, Option<Value>)> {
    let others = std::mem::take(&mut args.positional);
    let ([], [option]) = bind(filter, args, [], [option])?;
    Ok(([first].into_iter().chain(&others).map(collect).collect::<Result<_>>()?, option))
}

fn rows(type_name: &'static str, columns: &[Vec<Value>], length: usize, filler: &Value) -> Value {
    let row = |index| {
        Ok(Value::tuple(
            columns.iter().map(|column: &Vec<Value>| column.get(index).unwrap_or(filler).clone()),
        ))
    };
    generator(type_name, (0..length).map(row))
}

pub(super) fn zip(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    unless_undefined(&value, || {
        let (columns, strict) = columns("zip", &value, args, "strict")?;
        let shortest = columns.iter().map(Vec::len).min().unwrap_or(0);
        if flag(strict)? && columns.iter().any(|column| column.len() > shortest) {
            bail!(Value, "zip() arguments differ in length");
        }
        Ok(rows("zip", &columns, shortest, &Value::None))
    })
}

pub(super) fn zip_longest(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    unless_undefined(&value, || {
        let (columns, filler) = columns("zip_longest", &value, args, "fillvalue")?;
        let longest = columns.iter().map(Vec::len).max().unwrap_or(0);
        Ok(rows("itertools.zip_longest", &columns, longest, &filler.unwrap_or_default()))
    })
}

pub(super) fn compress(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([selectors], []) = bind("compress", args, ["selectors"], [])?;
    unless_undefined(&value, || {
        let pairs = collect(&value)?.into_iter().zip(collect(&selectors)?);
        let chosen = pairs
            .filter_map(|(item, selector)| truth(&selector).map(|keep| keep.then_some(item)).transpose());
        Ok(generator("itertools.compress", chosen))
    })
}

pub(super) fn product(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    unless_undefined(&value, || {
        let (pools, repeat) = columns("product", &value, args, "repeat")?;
        let length = repeat.as_ref().map_or(Ok(1), count)?.saturating_mul(pools.len());
        let is_empty = pools.iter().any(Vec::is_empty);
        let candidates =
            |chosen: &[usize]| 0..if is_empty { 0 } else { pools[chosen.len() % pools.len()].len() };
        selections("itertools.product", &pools, length, false, &candidates)
    })
}

pub(super) fn permutations(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [length]) = bind("permutations", args, [], ["r"])?;
    unless_undefined(&value, || {
        let pool = collect(&value)?;
        let length = given(length).as_ref().map_or(Ok(pool.len()), count)?;
        let size = if length > pool.len() { 0 } else { pool.len() };
        selections("itertools.permutations", &[pool], length, true, &|_| 0..size)
    })
}

pub(super) fn combinations(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([length], []) = bind("combinations", args, ["r"], [])?;
    unless_undefined(&value, || {
        let (pool, length) = (collect(&value)?, count(&length)?);
        let size = pool.len();
        // Each choice leaves room for those still to come.
        let candidates = |chosen: &[usize]| {
            chosen.last().map_or(0, |last| last + 1)..(size + 1 + chosen.len()).saturating_sub(length)
        };
        selections("itertools.combinations", &[pool], length, false, &candidates)
    })
}

pub(super) fn combinations_with_replacement(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([length], []) = bind("combinations_with_replacement", args, ["r"], [])?;
    unless_undefined(&value, || {
        let pool = collect(&value)?;
        let size = pool.len();
        let candidates = |chosen: &[usize]| chosen.last().copied().unwrap_or(0)..size;
        selections("itertools.combinations_with_replacement", &[pool], count(&length)?, false, &candidates)
    })
}

/// Every way to choose `length` items, from each pool in turn. `candidates` gives the positions that
/// may follow those chosen; with `is_distinct`, none is chosen twice.
fn selections(
    type_name: &'static str,
    pools: &[Vec<Value>],
    length: usize,
    is_distinct: bool,
    candidates: &dyn Fn(&[usize]) -> Range<usize>,
) -> Result<Value> {
    if length == 0 {
        return Ok(generator(type_name, [Ok(Value::tuple([]))]));
    }
    let (mut found, mut chosen) = (Vec::new(), Vec::new());
    let mut is_taken = vec![false; pools.iter().map(Vec::len).max().unwrap_or(0)];
    let mut open = vec![candidates(&[])];
    while let Some(remaining) = open.last_mut() {
        match remaining.find(|&position| !is_taken[position]) {
            Some(_) if (found.len() + 1).saturating_mul(length) > MAX_ITEMS => {
                bail!(Limit, "{type_name} would give more than {MAX_ITEMS} items")
            }
            Some(position) if chosen.len() + 1 == length => {
                let positions = chosen.iter().chain([&position]);
                found.push(Value::tuple(
                    positions.zip(pools.iter().cycle()).map(|(&at, pool)| pool[at].clone()),
                ));
            }
            Some(position) => {
                is_taken[position] = is_distinct;
                chosen.push(position);
                open.push(candidates(&chosen));
            }
            None => {
                open.pop();
                chosen.pop().into_iter().for_each(|position| is_taken[position] = false);
            }
        }
    }
    Ok(generator(type_name, found.into_iter().map(Ok)))
}
