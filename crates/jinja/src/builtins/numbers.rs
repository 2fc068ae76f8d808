//! Filters on numbers.

use brine_text::number::{parse_float, parse_int};
use brine_value::{Args, BigInt, Result, Value, bail};
use num_traits::FromPrimitive;

use super::{flag, integer_or, no_arguments};
use crate::operators::{self, Arithmetic, floor_divide, is_number, to_big, to_float};
use crate::undefined::refuse_undefined;
use crate::{Library, Runtime, bind, require};

pub static LIBRARY: Library = Library {
    filters: &[
        ("int", integer),
        ("float", float),
        ("abs", absolute),
        ("round", round),
        ("filesizeformat", file_size),
    ],
    ..Library::EMPTY
};

/// No float has a digit this far from the point.
const MAX_PRECISION: i64 = 400;

/// Python's `float`, or `None` where that fails.
fn as_float(value: &Value) -> Result<Option<f64>> {
    match refuse_undefined(value)?.as_bytes() {
        Some(bytes) => Ok(str::from_utf8(bytes).ok().and_then(parse_float)),
        None => is_number(value).then(|| to_float(value)).transpose(),
    }
}

fn integer(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [default, base]) = bind("int", args, [], ["default", "base"])?;
    let exact = match (&value, value.as_str()) {
        (Value::Int(_), _) => return Ok(value),
        (_, Some(text)) => u32::try_from(integer_or(base, 10)?).ok().and_then(|base| parse_int(text, base)),
        _ => to_big(&value).map(Value::from),
    };
    match exact {
        Some(exact) => Ok(exact),
        None => Ok(as_float(&value)?
            .and_then(BigInt::from_f64)
            .map(Value::from)
            .or(default)
            .unwrap_or(Value::Int(0))),
    }
}

fn float(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [default]) = bind("float", args, [], ["default"])?;
    Ok(as_float(&value)?.map(Value::Float).or(default).unwrap_or(Value::Float(0.0)))
}

fn absolute(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("abs", args)?;
    match require(&value)?.as_float() {
        Some(float) => operators::signed(float.is_sign_negative(), &value),
        None => bail!(Type, "bad operand type for abs(): '{}'", value.type_name()),
    }
}

fn round(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [precision, method]) = bind("round", args, [], ["precision", "method"])?;
    let precision = integer_or(precision, 0)?.clamp(-MAX_PRECISION, MAX_PRECISION);
    let towards = match method.as_ref().map_or(Some("common"), Value::as_str) {
        Some("common") => return round_to_even(require(&value)?, precision),
        Some("ceil") => f64::ceil,
        Some("floor") => f64::floor,
        _ => bail!(Syntax, "method must be common, ceil or floor"),
    };
    let scale = Arithmetic::Power.apply(&Value::Int(10), &precision.into())?;
    let scaled = to_float(&Arithmetic::Multiply.apply(&value, &scale)?)?;
    // Python rounds to an integer here, and an integer has no negative zero.
    Arithmetic::Divide.apply(&Value::Float(towards(scaled) + 0.0), &scale)
}

fn round_to_even(value: &Value, precision: i64) -> Result<Value> {
    let digits = precision.unsigned_abs() as u32;
    Ok(match (value, to_big(value)) {
        (_, Some(integer)) if precision >= 0 => integer.into(),
        (_, Some(integer)) => {
            let unit = BigInt::from(10).pow(digits);
            let (quotient, remainder) = floor_divide(&integer, &unit);
            let rounds_up = (remainder * 2, quotient.bit(0)) > (unit.clone(), false);
            ((quotient + u8::from(rounds_up)) * unit).into()
        }
        (Value::Float(float), _) if precision >= 0 => {
            Value::Float(format!("{float:.*}", digits as usize).parse().unwrap_or(*float))
        }
        (Value::Float(float), _) => {
            let unit = 10_f64.powi(digits as i32).min(f64::MAX);
            Value::Float((float / unit).round_ties_even() * unit)
        }
        _ => bail!(Type, "type {} doesn't define __round__ method", value.type_name()),
    })
}

fn file_size(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [binary]) = bind("filesizeformat", args, [], ["binary"])?;
    let bytes = match as_float(&value)? {
        Some(bytes) => bytes,
        None if value.as_bytes().is_some() => bail!(Value, "could not convert string to float: {value:?}"),
        None => {
            bail!(Type, "float() argument must be a string or a real number, not '{}'", value.type_name())
        }
    };
    let (base, units) = match flag(binary)? {
        true => (1024_f64, ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB", "ZiB", "YiB"]),
        false => (1000_f64, ["kB", "MB", "GB", "TB", "PB", "EB", "ZB", "YB"]),
    };
    let unit = (1..).zip(units).take_while(|(power, _)| bytes >= base.powi(*power)).last();
    Ok(Value::from(match unit {
        Some((power, unit)) => format!("{:.1} {unit}", base * bytes / base.powi(power + 1)),
        None if bytes == 1.0 => "1 Byte".into(),
        None => format!("{} Bytes", bytes as i64),
    }))
}
