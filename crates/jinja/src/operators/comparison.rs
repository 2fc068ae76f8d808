//! Equality, order and membership.

use std::cmp::Ordering;

use brine_value::{Result, Value, bail};

use super::is_set_view;
use crate::objects::{Group, Range};
use crate::undefined::refuse_undefined;
use crate::{Dynamic, Runtime, is_undefined, iterate, methods, require};

#[derive(Clone, Copy)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}

impl Comparison {
    pub const SINGLE_TOKEN: [Self; 7] = [
        Self::Equal,
        Self::NotEqual,
        Self::Less,
        Self::LessOrEqual,
        Self::Greater,
        Self::GreaterOrEqual,
        Self::In,
    ];

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::In => "in",
            Self::NotIn => "not in",
        }
    }

    pub fn holds(self, runtime: &Runtime, left: &Value, right: &Value) -> Result<bool> {
        let ordered = |holds: fn(Ordering) -> bool| {
            let (left, right) = (comparable(refuse_undefined(left)?)?, comparable(refuse_undefined(right)?)?);
            Ok(left.compare(&right, self.symbol())?.is_some_and(holds))
        };
        match self {
            Self::Equal => equal(left, right),
            Self::NotEqual => equal(left, right).map(|equal| !equal),
            Self::Less => ordered(Ordering::is_lt),
            Self::LessOrEqual => ordered(Ordering::is_le),
            Self::Greater => ordered(Ordering::is_gt),
            Self::GreaterOrEqual => ordered(Ordering::is_ge),
            Self::In => contains(runtime, right, left),
            Self::NotIn => contains(runtime, right, left).map(|found| !found),
        }
    }
}

/// The plain value that an object compares as.
fn comparable(value: &Value) -> Result<Value> {
    Ok(match <dyn Dynamic>::downcast::<Group>(value) {
        Some(group) => group.to_tuple(),
        None if is_set_view(value) => Value::Set(methods::set_of(value)?),
        None => value.clone(),
    })
}

fn equal(left: &Value, right: &Value) -> Result<bool> {
    if !matches!(left, Value::Object(_)) && !matches!(right, Value::Object(_)) {
        return Ok(left == right);
    }
    let (left, right) = (require(left)?, require(right)?);
    if [left, right].iter().all(|side| <dyn Dynamic>::downcast::<Range>(side).is_some()) {
        return Ok(left.to_vec() == right.to_vec());
    }
    Ok((is_undefined(left) && is_undefined(right)) || comparable(left)? == comparable(right)?)
}

fn contains(runtime: &Runtime, container: &Value, wanted: &Value) -> Result<bool> {
    match (container, wanted) {
        (Value::Str(text) | Value::Markup(text), _) => match require(wanted)?.as_str() {
            Some(part) => Ok(text.contains(part)),
            None => bail!(Type, "'in <string>' requires string as left operand, not {}", wanted.type_name()),
        },
        (Value::Bytes(bytes), Value::Bytes(part)) => Ok(memchr::memmem::find(bytes, part).is_some()),
        (Value::Bytes(_), Value::Str(_)) => bail!(Type, "a bytes-like object is required, not 'str'"),
        (Value::Dict(dict) | Value::Set(dict), _) => Ok(dict.contains(&methods::hashable(wanted.clone())?)),
        _ => match <dyn Dynamic>::of(container).and_then(|object| object.contains(runtime, wanted)) {
            Some(found) => require(wanted).map(|_| found),
            None => search(container, wanted),
        },
    }
}

fn search(container: &Value, wanted: &Value) -> Result<bool> {
    let Ok(items) = iterate(require(container)?) else {
        bail!(Type, "argument of type '{}' is not iterable", container.type_name())
    };
    for item in items {
        if equal(&item?, wanted)? {
            return Ok(true);
        }
    }
    Ok(false)
}
