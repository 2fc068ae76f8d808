//! Python's `int` and `float`.

use brine_value::{BigInt, Result, Value, bail};

use crate::lines::is_space;

/// Python refuses longer numbers too, as reading them takes quadratic time.
const MAX_DIGITS: usize = 4300;

/// Python's `int(text, base)`. A base of 0 is taken from the prefix, as in a literal.
pub fn parse_int(text: &str, base: u32) -> Option<Value> {
    let text = text.trim_matches(is_space);
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let prefix_base = match unsigned.as_bytes() {
        [b'0', b'b' | b'B', ..] => Some(2),
        [b'0', b'o' | b'O', ..] => Some(8),
        [b'0', b'x' | b'X', ..] => Some(16),
        _ => None,
    };
    let (digits, radix) = match prefix_base.filter(|&named| base == 0 || base == named) {
        Some(named) => (unsigned[2..].strip_prefix('_').unwrap_or(&unsigned[2..]), named),
        None if base != 0 => (unsigned, base),
        None if unsigned.starts_with('0') && unsigned.contains(|c| !matches!(c, '0' | '_')) => return None,
        None => (unsigned, 10),
    };
    let is_run = |run: &str| !run.is_empty() && run.chars().all(|c| c.is_digit(radix));
    let is_too_long = digits.len() > MAX_DIGITS && !radix.is_power_of_two();
    if !(2..=36).contains(&radix) || is_too_long || !digits.split('_').all(is_run) {
        return None;
    }
    let magnitude = BigInt::parse_bytes(digits.as_bytes(), radix)?;
    Some(if text.starts_with('-') { -magnitude } else { magnitude }.into())
}

/// Python's `float(text)`.
pub fn parse_float(text: &str) -> Option<f64> {
    let text = text.trim_matches(is_space);
    let is_digit = |c: char| c.is_ascii_digit();
    let joins_digits =
        |(index, _)| text[..index].ends_with(is_digit) && text[index + 1..].starts_with(is_digit);
    text.match_indices('_').all(joins_digits).then(|| text.replace('_', "").parse().ok())?
}

/// Python's `int(float)`.
pub fn truncate(float: f64) -> Result<BigInt> {
    match format!("{:.0}", float.trunc()).parse() {
        Ok(whole) => Ok(whole),
        Err(_) if float.is_nan() => bail!(Value, "cannot convert float NaN to integer"),
        Err(_) => bail!(Overflow, "cannot convert float infinity to integer"),
    }
}

/// Salt's `to_num`: an integer or a float if the text spells one, and otherwise the text.
pub fn parse_or_keep(text: &str) -> Value {
    parse_int(text, 10).or_else(|| parse_float(text).map(Value::from)).unwrap_or_else(|| text.into())
}
