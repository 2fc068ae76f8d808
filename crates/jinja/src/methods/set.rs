//! The methods of sets.

use brine_value::{Args, Dict, Error, ErrorKind, Result, Value, bail};

use super::{Method, hashable, no_arguments, one_argument};
use crate::iterate;

pub(super) fn lookup(name: &str) -> Option<Method> {
    Some(match name {
        "union" => |this, args| combine(this, args, union).map(Value::Set),
        "intersection" => |this, args| combine(this, args, intersection).map(Value::Set),
        "difference" => |this, args| combine(this, args, difference).map(Value::Set),
        "symmetric_difference" => |this, args| combine(this, args, symmetric_difference).map(Value::Set),
        "update" => |this, args| update(this, args, union),
        "intersection_update" => |this, args| update(this, args, intersection),
        "difference_update" => |this, args| update(this, args, difference),
        "symmetric_difference_update" => |this, args| update(this, args, symmetric_difference),
        "issubset" => {
            |this, args| Ok(difference(&members(this), &other("issubset", args)?).is_empty().into())
        }
        "issuperset" => {
            |this, args| Ok(difference(&other("issuperset", args)?, &members(this)).is_empty().into())
        }
        "isdisjoint" => {
            |this, args| Ok(intersection(&members(this), &other("isdisjoint", args)?).is_empty().into())
        }
        "add" => {
            |this, args| member("add", args).map(|added| members(this).insert(added, ())).map(Value::from)
        }
        "discard" => |this, args| Ok(members(this).remove(&member("discard", args)?).map(drop).into()),
        "remove" => remove,
        "pop" => pop,
        "clear" => |this, args| {
            no_arguments("clear", args).map(|()| members(this).entries_mut().clear()).map(Value::from)
        },
        "copy" => |this, args| no_arguments("copy", args).map(|()| Value::Set(members(this).copy())),
        _ => return None,
    })
}

/// The members of Python's `set(iterable)`.
pub fn set_of(iterable: &Value) -> Result<Dict> {
    iterate(iterable)?.map(|member| Ok((hashable(member?)?, ()))).collect()
}

fn members(this: &Value) -> Dict {
    if let Value::Set(members) = this { members.clone() } else { Dict::new() }
}

fn member(method: &str, args: Args) -> Result<Value> {
    hashable(one_argument(method, args)?)
}

fn other(method: &str, args: Args) -> Result<Dict> {
    set_of(&one_argument(method, args)?)
}

type Operation = fn(&Dict, &Dict) -> Dict;

fn union(a: &Dict, b: &Dict) -> Dict {
    a.pairs().into_iter().chain(b.pairs()).collect()
}

fn intersection(a: &Dict, b: &Dict) -> Dict {
    a.pairs().into_iter().filter(|(member, _)| b.contains(member)).collect()
}

fn difference(a: &Dict, b: &Dict) -> Dict {
    a.pairs().into_iter().filter(|(member, _)| !b.contains(member)).collect()
}

fn symmetric_difference(a: &Dict, b: &Dict) -> Dict {
    union(&difference(a, b), &difference(b, a))
}

fn combine(this: &Value, args: Args, operation: Operation) -> Result<Dict> {
    if !args.named.is_empty() {
        bail!(Type, "set methods take no keyword arguments");
    }
    args.positional.iter().try_fold(members(this).copy(), |all, other| Ok(operation(&all, &set_of(other)?)))
}

fn update(this: &Value, args: Args, operation: Operation) -> Result<Value> {
    let combined = combine(this, args, operation)?;
    std::mem::swap(&mut *members(this).entries_mut(), &mut *combined.entries_mut());
    Ok(Value::None)
}

fn remove(this: &Value, args: Args) -> Result<Value> {
    let unwanted = member("remove", args)?;
    members(this)
        .remove(&unwanted)
        .map(|_| Value::None)
        .ok_or_else(|| Error::new(ErrorKind::Key, unwanted.repr()))
}

fn pop(this: &Value, args: Args) -> Result<Value> {
    no_arguments("pop", args)?;
    match members(this).entries_mut().shift_remove_index(0) {
        Some((member, _)) => Ok(member),
        None => bail!(Key, "'pop from an empty set'"),
    }
}
