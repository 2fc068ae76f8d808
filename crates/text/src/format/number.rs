//! The digits of numbers, without sign or padding.

use brine_value::{BigInt, Result, Value, bail, float_repr};

/// No float has more digits than this after its point; the rest are zeros.
const MAX_EXACT_DIGITS: usize = 1100;

pub(super) fn as_integer(value: &Value) -> Option<BigInt> {
    if let Value::BigInt(big) = value { Some((**big).clone()) } else { value.as_int().map(BigInt::from) }
}

/// The prefix that `#` asks for, and the digits.
pub(super) fn integer_digits(integer: &BigInt, kind: char) -> (&'static str, String) {
    let (prefix, radix) = match kind {
        'b' => ("0b", 2),
        'o' => ("0o", 8),
        'x' => ("0x", 16),
        'X' => ("0X", 16),
        _ => ("", 10),
    };
    let digits = integer.magnitude().to_str_radix(radix);
    (prefix, if kind == 'X' { digits.to_uppercase() } else { digits })
}

pub(super) fn character(code: &BigInt) -> Result<char> {
    match u32::try_from(code).ok().and_then(char::from_u32) {
        Some(c) => Ok(c),
        None => bail!(Overflow, "%c arg not in range(0x110000)"),
    }
}

/// `kind` is one of `eEfFgGn%`, or `None` for what `format` does without one.
/// With `keep_point`, Python's `#`, the point and trailing zeros stay.
pub(super) fn float_digits(
    float: f64,
    kind: Option<char>,
    precision: Option<usize>,
    keep_point: bool,
) -> String {
    let float = if kind == Some('%') { float.abs() * 100.0 } else { float.abs() };
    let mut text = match (kind, precision) {
        _ if !float.is_finite() => float_repr(float),
        (None, None) => float_repr(float),
        (Some('e' | 'E'), _) => scientific(float, precision.unwrap_or(6)),
        (Some('f' | 'F' | '%'), _) => fixed(float, precision.unwrap_or(6)),
        _ => general(float, precision.unwrap_or(6).max(1), keep_point, kind.is_none()),
    };
    if keep_point && float.is_finite() && !text.contains('.') {
        text.insert(text.find('e').unwrap_or(text.len()), '.');
    }
    match kind {
        Some('%') => text + "%",
        Some('E' | 'F' | 'G') => text.to_uppercase(),
        _ => text,
    }
}

fn fixed(float: f64, precision: usize) -> String {
    let exact = precision.min(MAX_EXACT_DIGITS);
    format!("{float:.exact$}") + &"0".repeat(precision - exact)
}

fn mantissa_and_exponent(float: f64, precision: usize) -> (String, i64) {
    let exact = precision.min(MAX_EXACT_DIGITS);
    let text = format!("{float:.exact$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.to_owned() + &"0".repeat(precision - exact), exponent.parse().unwrap_or_default())
}

fn scientific(float: f64, precision: usize) -> String {
    let (mantissa, exponent) = mantissa_and_exponent(float, precision);
    format!("{mantissa}e{exponent:+03}")
}

fn general(float: f64, digits: usize, keep_zeros: bool, needs_fraction: bool) -> String {
    let trim = |text: String| match keep_zeros || !text.contains('.') {
        true => text,
        false => text.trim_end_matches('0').trim_end_matches('.').into(),
    };
    let (mantissa, exponent) = mantissa_and_exponent(float, digits - 1);
    if exponent < -4 || exponent >= digits as i64 - i64::from(needs_fraction) {
        return format!("{}e{exponent:+03}", trim(mantissa));
    }
    let text = trim(fixed(float, (digits as i64 - 1 - exponent) as usize));
    if needs_fraction && !text.contains('.') { text + ".0" } else { text }
}
