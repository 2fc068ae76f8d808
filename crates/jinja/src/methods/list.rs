//! The methods of lists and tuples.

use brine_value::{Args, List, Result, Value, bail};

use super::{Method, integer, no_arguments, one_argument, slice_bound};
use crate::iteration::check_count;
use crate::{bind, collect, truth};

pub(super) fn lookup_list(name: &str) -> Option<Method> {
    Some(match name {
        "append" => |this, args| splice(this, None, vec![one_argument("append", args)?]),
        "extend" => |this, args| splice(this, None, collect(&one_argument("extend", args)?)?),
        "insert" => insert,
        "pop" => pop,
        "remove" => remove,
        "sort" => sort,
        "reverse" => |this, args| {
            no_arguments("reverse", args).map(|()| list(this).items_mut().reverse()).map(Value::from)
        },
        "clear" => {
            |this, args| no_arguments("clear", args).map(|()| list(this).items_mut().clear()).map(Value::from)
        }
        "copy" => |this, args| no_arguments("copy", args).map(|()| list(this).to_vec().into()),
        _ => return lookup_tuple(name),
    })
}

pub(super) fn lookup_tuple(name: &str) -> Option<Method> {
    Some(match name {
        "count" => count,
        "index" => index,
        _ => return None,
    })
}

fn list(this: &Value) -> List {
    this.as_list().cloned().unwrap_or_default()
}

fn with_items<T>(this: &Value, read: impl FnOnce(&[Value]) -> T) -> T {
    if let Value::Tuple(items) = this { read(items) } else { read(&list(this).items()) }
}

/// Adds items before `position`, or at the end.
fn splice(this: &Value, position: Option<Value>, added: Vec<Value>) -> Result<Value> {
    let list = list(this);
    let length = list.len();
    check_count(length + added.len())?;
    let position = slice_bound(position, length, length)?.min(length);
    list.items_mut().splice(position..position, added);
    Ok(Value::None)
}

fn insert(this: &Value, args: Args) -> Result<Value> {
    let ([position, item], []) = bind("insert", args, ["index", "object"], [])?;
    splice(this, Some(integer(&position)?.into()), vec![item])
}

fn pop(this: &Value, args: Args) -> Result<Value> {
    let ([], [position]) = bind("pop", args, [], ["index"])?;
    let position = position.as_ref().map_or(Ok(-1), integer)?;
    let list = list(this);
    let length = list.len() as i64;
    if length == 0 {
        bail!(Index, "pop from empty list");
    }
    if !(-length..length).contains(&position) {
        bail!(Index, "pop index out of range");
    }
    Ok(list.items_mut().remove(position.rem_euclid(length) as usize))
}

fn remove(this: &Value, args: Args) -> Result<Value> {
    let unwanted = one_argument("remove", args)?;
    let Some(position) = with_items(this, |items| items.iter().position(|item| *item == unwanted)) else {
        bail!(Value, "list.remove(x): x not in list")
    };
    list(this).items_mut().remove(position);
    Ok(Value::None)
}

fn sort(this: &Value, args: Args) -> Result<Value> {
    if !args.positional.is_empty() {
        bail!(Type, "sort() takes no positional arguments");
    }
    let ([], [key, reverse]) = bind("sort", args, [], ["key", "reverse"])?;
    if key.is_some_and(|key| !key.is_none()) {
        bail!(Type, "list.sort() takes no key in a template; use the sort filter with attribute=");
    }
    // Reversing before and after keeps equal items in their order.
    let is_reversed = truth(&reverse.unwrap_or_default())?;
    let oriented = |items: Vec<Value>| if is_reversed { items.into_iter().rev().collect() } else { items };
    let list = list(this);
    let sorted = oriented(Value::sort_by_key(oriented(list.to_vec()), |item| item)?);
    *list.items_mut() = sorted;
    Ok(Value::None)
}

fn count(this: &Value, args: Args) -> Result<Value> {
    let wanted = one_argument("count", args)?;
    Ok(with_items(this, |items| items.iter().filter(|item| **item == wanted).count()).into())
}

fn index(this: &Value, args: Args) -> Result<Value> {
    let ([wanted], [start, stop]) = bind("index", args, ["value"], ["start", "stop"])?;
    with_items(this, |items| {
        let (start, stop) =
            (slice_bound(start, items.len(), 0)?, slice_bound(stop, items.len(), items.len())?);
        match items.iter().take(stop).skip(start).position(|item| *item == wanted) {
            Some(offset) => Ok((start + offset).into()),
            None if this.as_list().is_some() => bail!(Value, "{wanted:?} is not in list"),
            None => bail!(Value, "tuple.index(x): x not in tuple"),
        }
    })
}
