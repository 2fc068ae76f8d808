//! The methods of integers and floats.

use brine_text::size;
use brine_value::{Args, BigInt, Result, Value, bail};
use num_bigint::Sign;
use num_traits::float::FloatCore;

use super::{Method, integer, no_arguments};
use crate::{bind, truth};

pub(super) fn lookup_int(name: &str) -> Option<Method> {
    Some(match name {
        "bit_length" => |this, args| no_arguments("bit_length", args).map(|()| big(this).bits().into()),
        "bit_count" => {
            |this, args| no_arguments("bit_count", args).map(|()| big(this).magnitude().count_ones().into())
        }
        "conjugate" => |this, args| no_arguments("conjugate", args).map(|()| big(this).into()),
        "as_integer_ratio" => |this, args| {
            no_arguments("as_integer_ratio", args).map(|()| Value::tuple([big(this).into(), 1.into()]))
        },
        "to_bytes" => to_bytes,
        "from_bytes" => from_bytes,
        _ => return None,
    })
}

pub(super) fn lookup_float(name: &str) -> Option<Method> {
    Some(match name {
        "is_integer" => {
            |this, args| no_arguments("is_integer", args).map(|()| (float(this).fract() == 0.0).into())
        }
        "conjugate" => |this, args| no_arguments("conjugate", args).map(|()| this.clone()),
        "as_integer_ratio" => {
            |this, args| no_arguments("as_integer_ratio", args).and_then(|()| ratio(float(this)))
        }
        "hex" => |this, args| no_arguments("hex", args).map(|()| hexadecimal(float(this)).into()),
        _ => return None,
    })
}

fn big(this: &Value) -> BigInt {
    if let Value::BigInt(big) = this { (**big).clone() } else { this.as_int().unwrap_or_default().into() }
}

fn float(this: &Value) -> f64 {
    this.as_float().unwrap_or_default()
}

/// Turns big-endian bytes into the order asked for, or back.
fn reorder(mut bytes: Vec<u8>, order: Option<Value>) -> Result<Vec<u8>> {
    match order.as_ref().map_or(Some("big"), Value::as_str) {
        Some("big") => {}
        Some("little") => bytes.reverse(),
        _ => bail!(Value, "byteorder must be either 'little' or 'big'"),
    }
    Ok(bytes)
}

fn to_bytes(this: &Value, args: Args) -> Result<Value> {
    let ([], [length, order, signed]) = bind("to_bytes", args, [], ["length", "byteorder", "signed"])?;
    let Ok(length) = usize::try_from(length.as_ref().map_or(Ok(1), integer)?) else {
        bail!(Value, "length argument must be non-negative")
    };
    size::check(length)?;
    let number = big(this);
    let (filler, digits) = match (number.sign(), truth(&signed.unwrap_or_default())?) {
        (Sign::NoSign, _) => (0, Vec::new()),
        (Sign::Plus, false) => (0, number.to_bytes_be().1),
        (Sign::Plus, true) => (0, number.to_signed_bytes_be()),
        (Sign::Minus, true) => (0xff, number.to_signed_bytes_be()),
        (Sign::Minus, false) => bail!(Overflow, "can't convert negative int to unsigned"),
    };
    let Some(spare) = length.checked_sub(digits.len()) else { bail!(Overflow, "int too big to convert") };
    reorder([vec![filler; spare], digits].concat(), order).map(Value::bytes)
}

fn from_bytes(_: &Value, args: Args) -> Result<Value> {
    let ([bytes], [order, signed]) = bind("from_bytes", args, ["bytes"], ["byteorder", "signed"])?;
    let Value::Bytes(bytes) = &bytes else {
        bail!(Type, "cannot convert '{}' object to bytes", bytes.type_name())
    };
    let bytes = reorder(bytes.to_vec(), order)?;
    let is_signed = truth(&signed.unwrap_or_default())?;
    Ok(if is_signed {
        BigInt::from_signed_bytes_be(&bytes)
    } else {
        BigInt::from_bytes_be(Sign::Plus, &bytes)
    }
    .into())
}

fn ratio(float: f64) -> Result<Value> {
    if !float.is_finite() {
        bail!(Value, "cannot convert {} to integer ratio", if float.is_nan() { "NaN" } else { "Infinity" });
    }
    let (mantissa, exponent, sign) = float.integer_decode();
    let zeros = mantissa.trailing_zeros();
    let exponent = if mantissa == 0 { 0 } else { i32::from(exponent) + zeros as i32 };
    let numerator = (BigInt::from(mantissa) >> zeros << exponent.max(0)) * sign;
    Ok(Value::tuple([numerator.into(), (BigInt::from(1) << (-exponent).max(0)).into()]))
}

fn hexadecimal(float: f64) -> String {
    const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
    let sign = if float.is_sign_negative() { "-" } else { "" };
    let bits = float.abs().to_bits();
    let fraction = bits & ((1 << FRACTION_BITS) - 1);
    match bits >> FRACTION_BITS {
        _ if !float.is_finite() => Value::from(float).repr(),
        0 if fraction == 0 => format!("{sign}0x0.0p+0"),
        0 => format!("{sign}0x0.{fraction:013x}p-1022"),
        biased => format!("{sign}0x1.{fraction:013x}p{:+}", biased as i64 - 1023),
    }
}
