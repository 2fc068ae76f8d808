//! Jinja's own filters, tests and global functions.

mod attributes;
mod functions;
pub(crate) mod html;
mod links;
mod numbers;
mod ordering;
mod selection;
mod sequences;
mod tests;
mod text;

use brine_value::{Args, Result, Value};
pub use functions::new_dict;

use crate::{Library, bind, methods, truth};

pub static LIBRARIES: &[&Library] = &[
    &text::LIBRARY,
    &sequences::LIBRARY,
    &selection::LIBRARY,
    &ordering::LIBRARY,
    &numbers::LIBRARY,
    &html::LIBRARY,
    &tests::LIBRARY,
    &functions::LIBRARY,
];

fn no_arguments(name: &str, args: Args) -> Result<()> {
    bind(name, args, [], []).map(drop)
}

/// An optional argument that is false unless it is given.
fn flag(argument: Option<Value>) -> Result<bool> {
    truth(&argument.unwrap_or_default())
}

/// An optional argument for which `None` means the same as leaving it out.
fn given(argument: Option<Value>) -> Option<Value> {
    argument.filter(|value| !value.is_none())
}

fn integer_or(argument: Option<Value>, default: i64) -> Result<i64> {
    given(argument).map_or(Ok(default), |value| methods::integer(&value))
}

/// A string, or Markup if it is that already.
fn soft_text(value: Value) -> Result<Value> {
    if value.as_str().is_some() { Ok(value) } else { crate::text(&value).map(Value::Str) }
}
