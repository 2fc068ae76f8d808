//! Arithmetic on integers of any size, and on floats.

use brine_value::{BigInt, Result, Value, bail};
use num_traits::{Signed, ToPrimitive, Zero};

use super::Arithmetic;
use crate::limits::MAX_INTEGER_BITS;
use crate::undefined::refuse_undefined;

pub fn apply(operator: Arithmetic, left: &Value, right: &Value) -> Result<Value> {
    if let Some(small) =
        left.as_int().zip(right.as_int()).and_then(|(left, right)| small(operator, left, right))
    {
        return Ok(Value::Int(small));
    }
    match to_big(left).zip(to_big(right)) {
        Some((left, right)) => integers(operator, left, right),
        None => floats(operator, to_float(left)?, to_float(right)?).map(Value::Float),
    }
}

/// `-value` or `+value`.
pub fn signed(is_negative: bool, value: &Value) -> Result<Value> {
    Ok(match (refuse_undefined(value)?, to_big(value)) {
        (Value::Float(float), _) => Value::Float(if is_negative { -float } else { *float }),
        (_, Some(integer)) => Value::from(if is_negative { -integer } else { integer }),
        _ => {
            let symbol = if is_negative { '-' } else { '+' };
            bail!(Type, "bad operand type for unary {symbol}: '{}'", value.type_name())
        }
    })
}

pub fn to_big(value: &Value) -> Option<BigInt> {
    if let Value::BigInt(big) = value { Some((**big).clone()) } else { value.as_int().map(BigInt::from) }
}

pub fn to_float(number: &Value) -> Result<f64> {
    match number.as_float() {
        Some(float) if float.is_finite() || matches!(number, Value::Float(_)) => Ok(float),
        Some(_) => bail!(Overflow, "int too large to convert to float"),
        None => bail!(Type, "must be real number, not {}", number.type_name()),
    }
}

/// The common cases, which need no allocation.
fn small(operator: Arithmetic, left: i64, right: i64) -> Option<i64> {
    match operator {
        Arithmetic::Add => left.checked_add(right),
        Arithmetic::Subtract => left.checked_sub(right),
        Arithmetic::Multiply => left.checked_mul(right),
        Arithmetic::FloorDivide if right > 0 => Some(left.div_euclid(right)),
        Arithmetic::Modulo if right > 0 => Some(left.rem_euclid(right)),
        _ => None,
    }
}

fn integers(operator: Arithmetic, left: BigInt, right: BigInt) -> Result<Value> {
    let result = match operator {
        Arithmetic::Add => left + right,
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        Arithmetic::Divide if right.is_zero() => bail!(ZeroDivision, "division by zero"),
        Arithmetic::FloorDivide if right.is_zero() => {
            bail!(ZeroDivision, "integer division or modulo by zero")
        }
        Arithmetic::Modulo if right.is_zero() => bail!(ZeroDivision, "integer modulo by zero"),
        Arithmetic::FloorDivide => floor_divide(&left, &right).0,
        Arithmetic::Modulo => floor_divide(&left, &right).1,
        Arithmetic::Power if !right.is_negative() => power(left, &right)?,
        Arithmetic::Divide | Arithmetic::Power => {
            return floats(operator, to_float(&left.into())?, to_float(&right.into())?).map(Value::Float);
        }
    };
    check_bits(result.bits())?;
    Ok(result.into())
}

/// Python's `divmod`. The divisor is not zero.
pub fn floor_divide(dividend: &BigInt, divisor: &BigInt) -> (BigInt, BigInt) {
    let (quotient, remainder) = (dividend / divisor, dividend % divisor);
    match !remainder.is_zero() && remainder.is_negative() != divisor.is_negative() {
        true => (quotient - 1, remainder + divisor),
        false => (quotient, remainder),
    }
}

fn power(base: BigInt, exponent: &BigInt) -> Result<BigInt> {
    // The powers of 0, 1 and -1 depend only on whether the exponent is odd.
    let exponent = exponent.to_u32().unwrap_or(u32::MAX - u32::from(!exponent.bit(0)));
    check_bits(base.bits().saturating_sub(1) * u64::from(exponent))?;
    Ok(base.pow(exponent))
}

fn check_bits(bits: u64) -> Result<()> {
    if bits > MAX_INTEGER_BITS {
        bail!(Limit, "An integer would have more than {MAX_INTEGER_BITS} bits");
    }
    Ok(())
}

fn floats(operator: Arithmetic, left: f64, right: f64) -> Result<f64> {
    Ok(match operator {
        Arithmetic::Add => left + right,
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        Arithmetic::Divide if right == 0.0 => bail!(ZeroDivision, "float division by zero"),
        Arithmetic::FloorDivide if right == 0.0 => bail!(ZeroDivision, "float floor division by zero"),
        Arithmetic::Modulo if right == 0.0 => bail!(ZeroDivision, "float modulo"),
        Arithmetic::Divide => left / right,
        Arithmetic::FloorDivide => {
            ((left - float_modulo(left, right)) / right).round().abs().copysign(left / right)
        }
        Arithmetic::Modulo => float_modulo(left, right),
        Arithmetic::Power if left == 0.0 && right < 0.0 => {
            bail!(ZeroDivision, "0.0 cannot be raised to a negative power")
        }
        Arithmetic::Power => match left.powf(right) {
            power if power.is_finite() || !left.is_finite() || !right.is_finite() => power,
            power if power.is_nan() => bail!(Value, "a negative number has no real fractional power"),
            _ => bail!(Overflow, "(34, 'Numerical result out of range')"),
        },
    })
}

/// The remainder, with the sign of the divisor.
fn float_modulo(dividend: f64, divisor: f64) -> f64 {
    match dividend % divisor {
        0.0 => 0.0_f64.copysign(divisor),
        remainder if (remainder < 0.0) != (divisor < 0.0) => remainder + divisor,
        remainder => remainder,
    }
}
