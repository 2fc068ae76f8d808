//! The methods of Python's built-in types.

mod dict;
mod list;
mod number;
mod set;
mod text;

use brine_value::{Args, Result, Value, bail};
pub use set::set_of;

use crate::require;

pub type Method = fn(&Value, Args) -> Result<Value>;

/// The method `name` of the receiver's type. Call it with that same receiver.
pub fn lookup(receiver: &Value, name: &str) -> Option<Method> {
    match receiver {
        Value::Str(_) => text::lookup_str(name),
        Value::Markup(_) => text::lookup_markup(name),
        Value::Bytes(_) => text::lookup_bytes(name),
        Value::List(_) => list::lookup_list(name),
        Value::Tuple(_) => list::lookup_tuple(name),
        Value::Dict(_) => dict::lookup(name),
        Value::Set(_) => set::lookup(name),
        Value::Bool(_) | Value::Int(_) | Value::BigInt(_) => number::lookup_int(name),
        Value::Float(_) => number::lookup_float(name),
        Value::None | Value::Object(_) => None,
    }
}

/// Calls a method by name, as `receiver.name(args)` does.
pub fn call(receiver: &Value, name: &str, args: Args) -> Result<Value> {
    match lookup(require(receiver)?, name) {
        Some(method) => method(receiver, args),
        None => bail!(Attribute, "'{}' object has no attribute '{name}'", receiver.type_name()),
    }
}

fn no_arguments(method: &str, args: Args) -> Result<()> {
    crate::bind(method, args, [], []).map(drop)
}

fn one_argument(method: &str, args: Args) -> Result<Value> {
    crate::bind(method, args, ["value"], []).map(|([value], [])| value)
}

/// A count or a position. One too large to be either is clamped.
pub(crate) fn integer(value: &Value) -> Result<i64> {
    match (require(value)?, value.as_int()) {
        (_, Some(int)) => Ok(int),
        (Value::BigInt(_), _) => Ok(value.as_float().unwrap_or_default() as i64),
        _ => bail!(Type, "'{}' object cannot be interpreted as an integer", value.type_name()),
    }
}

/// A bound of a slice, counted from the end if it is negative. It may lie past the end.
fn slice_bound(bound: Option<Value>, length: usize, default: usize) -> Result<usize> {
    let Some(bound) = bound.filter(|bound| !bound.is_none()) else { return Ok(default) };
    let bound = integer(&bound)?;
    Ok(usize::try_from(bound).unwrap_or_else(|_| length.saturating_sub(bound.unsigned_abs() as usize)))
}

/// Fails unless the value can be the key of a dict or a member of a set.
pub fn hashable(value: Value) -> Result<Value> {
    if !require(&value)?.is_hashable() {
        bail!(Type, "unhashable type: '{}'", value.type_name());
    }
    Ok(value)
}
