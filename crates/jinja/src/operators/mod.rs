//! Python's operators.

mod comparison;
mod numbers;

use brine_text::{format, html, size};
use brine_value::{Result, Value, args, bail};
pub use comparison::Comparison;
pub use numbers::{floor_divide, signed, to_big, to_float};

use crate::access::text_like;
use crate::iteration::check_count;
use crate::markup::{self, is_markup};
use crate::undefined::refuse_undefined;
use crate::{methods, require};

#[derive(Clone, Copy, PartialEq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
}

impl Arithmetic {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::FloorDivide => "//",
            Self::Modulo => "%",
            Self::Power => "**",
        }
    }

    pub fn apply(self, left: &Value, right: &Value) -> Result<Value> {
        if is_number(left) && is_number(right) {
            return numbers::apply(self, left, right);
        }
        if let (Self::Modulo, Some(template)) = (self, left.as_str()) {
            return interpolate(left, template, right);
        }
        let (left, right) = (refuse_undefined(left)?, refuse_undefined(right)?);
        let result = match self {
            Self::Add => concatenate(left, right)?,
            Self::Multiply if is_sequence(left) => Some(repeat(left, right)?),
            Self::Multiply if is_sequence(right) => Some(repeat(right, left)?),
            Self::Subtract if is_set_difference(left, right) => {
                Some(methods::call(&Value::Set(methods::set_of(left)?), "difference", args![right])?)
            }
            _ => None,
        };
        let Some(result) = result else {
            let symbol = if self == Self::Power { "** or pow()" } else { self.symbol() };
            let (left, right) = (left.type_name(), right.type_name());
            bail!(Type, "unsupported operand type(s) for {symbol}: '{left}' and '{right}'")
        };
        Ok(result)
    }
}

pub fn is_number(value: &Value) -> bool {
    matches!(value, Value::Bool(_) | Value::Int(_) | Value::BigInt(_) | Value::Float(_))
}

pub fn is_sequence(value: &Value) -> bool {
    matches!(value, Value::Str(_) | Value::Markup(_) | Value::Bytes(_) | Value::List(_) | Value::Tuple(_))
}

/// The keys or the items of a dict, which behave as a set.
fn is_set_view(value: &Value) -> bool {
    matches!(value.type_name(), "dict_keys" | "dict_items")
}

fn is_set_difference(left: &Value, right: &Value) -> bool {
    matches!((left, right), (Value::Set(_), Value::Set(_))) || is_set_view(left) || is_set_view(right)
}

fn interpolate(model: &Value, template: &str, values: &Value) -> Result<Value> {
    let formatted = format::percent_with(template, require(values)?, &|value, text| {
        require(value)?;
        Ok(if is_markup(model) && !is_markup(value) { html::escape(&text) } else { text })
    });
    formatted.map(|text| text_like(model, text))
}

fn concatenate(left: &Value, right: &Value) -> Result<Option<Value>> {
    let chain = |left: &[Value], right: &[Value]| {
        check_count(left.len() + right.len()).map(|()| [left, right].concat())
    };
    Ok(Some(match (left, right) {
        (Value::Str(left), Value::Str(right)) => {
            size::check(left.len() + right.len())?;
            [&**left, right].concat().into()
        }
        (Value::Str(_) | Value::Markup(_), Value::Str(_) | Value::Markup(_)) => {
            markup::join(&[left.clone(), right.clone()], &"".into(), true)?
        }
        (Value::Bytes(left), Value::Bytes(right)) => {
            size::check(left.len() + right.len())?;
            Value::bytes([&**left, right].concat())
        }
        (Value::List(left), Value::List(right)) => chain(&left.items(), &right.items())?.into(),
        (Value::Tuple(left), Value::Tuple(right)) => Value::tuple(chain(left, right)?),
        (Value::Str(_) | Value::List(_) | Value::Tuple(_), _) => {
            let (own, other) = (left.type_name(), right.type_name());
            bail!(Type, "can only concatenate {own} (not \"{other}\") to {own}")
        }
        _ => return Ok(None),
    }))
}

fn repeat(sequence: &Value, times: &Value) -> Result<Value> {
    if !matches!(times, Value::Bool(_) | Value::Int(_) | Value::BigInt(_)) {
        bail!(Type, "can't multiply sequence by non-int of type '{}'", times.type_name());
    }
    let times = usize::try_from(methods::integer(times)?).unwrap_or(0);
    if let Some(bytes) = sequence.as_bytes() {
        size::check(bytes.len().saturating_mul(times))?;
        return Ok(match sequence.as_str() {
            Some(text) => text_like(sequence, text.repeat(times)),
            None => Value::bytes(bytes.repeat(times)),
        });
    }
    let items = sequence.to_vec().unwrap_or_default();
    let count = items.len().saturating_mul(times);
    check_count(count)?;
    let repeated = items.iter().cycle().take(count).cloned();
    Ok(if sequence.as_list().is_some() { Value::List(repeated.collect()) } else { Value::tuple(repeated) })
}
