//! Jinja's tests: what follows `is`.

use brine_value::{Args, Result, Value, args};

use super::no_arguments;
use crate::markup::is_markup;
use crate::objects::{Group, Range};
use crate::operators::{self, Arithmetic, Comparison};
use crate::{Dynamic, Library, Runtime, bind, is_undefined, iterate, methods, require, text};

/// A test without arguments.
macro_rules! plain {
    ($name:literal, |$value:ident| $holds:expr) => {
        ($name, |_, $value, args| {
            no_arguments($name, args)?;
            Ok($holds)
        })
    };
}

macro_rules! comparing {
    ($name:literal, $comparison:ident) => {
        ($name, |runtime, value, args| {
            let ([other], []) = bind($name, args, [if $name == "in" { "seq" } else { "other" }], [])?;
            Comparison::$comparison.holds(runtime, &value, &other)
        })
    };
}

pub static LIBRARY: Library = Library {
    tests: &[
        plain!("defined", |value| !is_undefined(&value)),
        plain!("undefined", |value| is_undefined(&value)),
        plain!("none", |value| value.is_none()),
        plain!("string", |value| value.as_str().is_some()),
        plain!("mapping", |value| value.as_dict().is_some()),
        plain!("iterable", |value| iterate(require(&value)?).is_ok()),
        plain!("sequence", |value| is_sequence(&value)),
        plain!("number", |value| operators::is_number(&value)),
        plain!("integer", |value| matches!(value, Value::Int(_) | Value::BigInt(_))),
        plain!("float", |value| matches!(value, Value::Float(_))),
        plain!("boolean", |value| value.as_bool().is_some()),
        plain!("true", |value| value.as_bool() == Some(true)),
        plain!("false", |value| value.as_bool() == Some(false)),
        plain!("callable", |value| is_undefined(&value)
            || <dyn Dynamic>::of(&value).is_some_and(Dynamic::is_callable)),
        plain!("escaped", |value| is_markup(&value)),
        plain!("lower", |value| methods::call(&text(&value)?.into(), "islower", args![])?.is_true()),
        plain!("upper", |value| methods::call(&text(&value)?.into(), "isupper", args![])?.is_true()),
        plain!("odd", |value| leaves(&value, &Value::Int(2), 1)?),
        plain!("even", |value| leaves(&value, &Value::Int(2), 0)?),
        ("divisibleby", |_, value, args| leaves(&value, &bind("divisibleby", args, ["num"], [])?.0[0], 0)),
        ("sameas", is_same),
        ("filter", |runtime, value, args| {
            no_arguments("filter", args)
                .and(text(&value))
                .map(|name| runtime.settings.libraries.filter(&name).is_ok())
        }),
        ("test", |runtime, value, args| {
            no_arguments("test", args)
                .and(text(&value))
                .map(|name| runtime.settings.libraries.test(&name).is_ok())
        }),
        comparing!("in", In),
        comparing!("==", Equal),
        comparing!("eq", Equal),
        comparing!("equalto", Equal),
        comparing!("!=", NotEqual),
        comparing!("ne", NotEqual),
        comparing!(">", Greater),
        comparing!("gt", Greater),
        comparing!("greaterthan", Greater),
        comparing!(">=", GreaterOrEqual),
        comparing!("ge", GreaterOrEqual),
        comparing!("<", Less),
        comparing!("lt", Less),
        comparing!("lessthan", Less),
        comparing!("<=", LessOrEqual),
        comparing!("le", LessOrEqual),
    ],
    ..Library::EMPTY
};

/// Whether it has a length and takes an index, as a dict does too.
fn is_sequence(value: &Value) -> bool {
    operators::is_sequence(value)
        || value.as_dict().is_some()
        || <dyn Dynamic>::downcast::<Range>(value).is_some()
        || <dyn Dynamic>::downcast::<Group>(value).is_some()
        || (is_undefined(value) && require(value).is_ok())
}

fn leaves(dividend: &Value, divisor: &Value, remainder: i64) -> Result<bool> {
    Ok(Arithmetic::Modulo.apply(dividend, divisor)? == Value::Int(remainder))
}

/// Containers by identity. Equal numbers or strings of one type count as the same object.
fn is_same(_: &Runtime, value: Value, args: Args) -> Result<bool> {
    let ([other], []) = bind("sameas", args, ["other"], [])?;
    Ok(match (&value, &other) {
        (Value::List(left), Value::List(right)) => left.id() == right.id(),
        (Value::Tuple(left), Value::Tuple(right)) => left.id() == right.id(),
        (Value::Dict(left), Value::Dict(right)) | (Value::Set(left), Value::Set(right)) => {
            left.id() == right.id()
        }
        _ => value.type_name() == other.type_name() && value == other,
    })
}
