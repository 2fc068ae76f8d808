//! Which type an unquoted scalar has in YAML 1.1, and the value that Salt makes of it.

use brine_text::base64;
use brine_value::limits::MAX_DIGITS;
use brine_value::{BigInt, Error, ErrorKind, Result, Str, Value, bail, str_repr};

use crate::event::STANDARD_TAGS;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Salt,
    Standard,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Null,
    Bool,
    Int,
    Float,
    Text,
    Binary,
    Timestamp,
    /// The key `<<`.
    Merge,
    /// The key `=`.
    Default,
}

impl Kind {
    pub fn from_tag(tag: &str) -> Option<Self> {
        Some(match tag.strip_prefix(STANDARD_TAGS)? {
            "null" => Self::Null,
            "bool" => Self::Bool,
            "int" => Self::Int,
            "float" => Self::Float,
            "str" | "python/unicode" => Self::Text,
            "binary" => Self::Binary,
            "timestamp" => Self::Timestamp,
            "merge" => Self::Merge,
            "value" => Self::Default,
            _ => return None,
        })
    }

    /// The type of `text` when it has neither quotes nor a tag.
    pub fn of_plain(text: &str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Self::Bool,
            "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Self::Bool,
            "<<" => Self::Merge,
            "=" => Self::Default,
            _ if !text.starts_with(|c| matches!(c, '0'..='9' | '+' | '-' | '.')) => Self::Text,
            _ if is_int(split_sign(text).1) => Self::Int,
            _ if is_float(text) => Self::Float,
            _ if skip_timestamp(text) == Some("") => Self::Timestamp,
            _ => Self::Text,
        }
    }

    pub fn construct(self, text: Str, dialect: Dialect) -> Result<Value> {
        match self {
            Self::Null => Ok(Value::None),
            Self::Bool => boolean(&text),
            Self::Int => integer(&text, dialect),
            Self::Float => float(&text),
            Self::Text | Self::Timestamp => Ok(Value::Str(text)),
            Self::Binary => binary(&text),
            Self::Merge => Err(unknown_tag(&format!("{STANDARD_TAGS}merge")).with_hint("put << in quotes")),
            Self::Default => Err(unknown_tag(&format!("{STANDARD_TAGS}value")).with_hint("put = in quotes")),
        }
    }
}

pub(crate) fn unknown_tag(tag: &str) -> Error {
    Error::new(ErrorKind::Value, format!("could not determine a constructor for the tag {}", str_repr(tag)))
}

/// Whether the number is negative, and the rest of it.
fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

fn all_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|c| c == '_' || c.is_digit(radix))
}

/// Decimal digits, then any number of base 60 places such as `:30`.
fn is_whole_part(text: &str) -> bool {
    let mut places = text.split(':');
    text.starts_with(|c: char| c.is_ascii_digit())
        && places.next().is_some_and(|first| all_digits(first, 10))
        && places.all(|place| matches!(place.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
}

fn is_int(unsigned: &str) -> bool {
    match unsigned.as_bytes() {
        [b'0', b'b', _, ..] => all_digits(&unsigned[2..], 2),
        [b'0', b'x', _, ..] => all_digits(&unsigned[2..], 16),
        [b'0', ..] => all_digits(unsigned, 8),
        _ => is_whole_part(unsigned),
    }
}

fn is_float(text: &str) -> bool {
    let unsigned = split_sign(text).1;
    if matches!(unsigned, ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN") {
        return true;
    }
    let Some((whole, mut fraction)) = unsigned.split_once('.') else { return false };
    if let Some((before, exponent)) = fraction.split_once(['e', 'E']) {
        let digits = exponent.strip_prefix(['-', '+']);
        if whole.contains(':') || digits.and_then(|digits| skip_digits(digits, 1, usize::MAX)) != Some("") {
            return false;
        }
        fraction = before;
    }
    let starts_with_point = text.starts_with('.') && fraction.starts_with(|c: char| c.is_ascii_digit());
    all_digits(fraction, 10) && (starts_with_point || is_whole_part(whole))
}

fn skip_digits(text: &str, least: usize, most: usize) -> Option<&str> {
    let count = text.bytes().take(most).take_while(u8::is_ascii_digit).count();
    (count >= least).then(|| &text[count..])
}

/// What follows the date, or the date and time, that `text` starts with.
fn skip_timestamp(text: &str) -> Option<&str> {
    const BLANKS: [char; 2] = [' ', '\t'];
    let field = |text, separator: char, least| skip_digits(str::strip_prefix(text, separator)?, least, 2);
    let after_date = field(field(skip_digits(text, 4, 4)?, '-', 1)?, '-', 1)?;
    if text.len() == "2000-01-01".len() {
        return Some(after_date);
    }
    let time = match after_date.strip_prefix(['T', 't']) {
        Some(time) => time,
        None => after_date.strip_prefix(BLANKS)?.trim_start_matches(BLANKS),
    };
    let mut rest = field(field(skip_digits(time, 1, 2)?, ':', 2)?, ':', 2)?;
    if let Some(fraction) = rest.strip_prefix('.') {
        rest = skip_digits(fraction, 0, usize::MAX)?;
    }
    let zone = rest.trim_start_matches(BLANKS);
    match zone.strip_prefix(['-', '+']) {
        Some(offset) => skip_digits(offset, 1, 2).map(|rest| field(rest, ':', 2).unwrap_or(rest)),
        None => zone.strip_prefix('Z').or(Some(rest)),
    }
}

fn boolean(text: &str) -> Result<Value> {
    let is_any = |words: [&str; 3]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let is_true = is_any(["yes", "true", "on"]);
    if !is_true && !is_any(["no", "false", "off"]) {
        bail!(Value, "{} is neither true nor false", str_repr(text));
    }
    Ok(is_true.into())
}

fn integer(text: &str, dialect: Dialect) -> Result<Value> {
    if text.len() > MAX_DIGITS {
        bail!(Limit, "A number has more than {MAX_DIGITS} digits");
    }
    // Salt drops leading zeros, so that a file mode keeps its digits. After a sign they still mean octal.
    let is_padded = text.starts_with('0') && !text.starts_with("0b") && !text.starts_with("0x");
    let unpadded = match text.trim_start_matches('0') {
        _ if !is_padded || dialect == Dialect::Standard => text,
        rest if rest.bytes().all(|byte| byte == b'_') => "0",
        rest => rest,
    };
    if let (false, Ok(int)) = (split_sign(unpadded).1.starts_with('0'), unpadded.parse::<i64>()) {
        return Ok(int.into());
    }
    let compact = unpadded.replace('_', "");
    let (is_negative, unsigned) = split_sign(&compact);
    let (digits, radix) = match unsigned.as_bytes() {
        [b'0', b'b', ..] => (&unsigned[2..], 2),
        [b'0', b'x', ..] => (&unsigned[2..], 16),
        [b'0', ..] => (unsigned, 8),
        _ => (unsigned, 10),
    };
    let mut total = BigInt::ZERO;
    for place in digits.split(':') {
        let Some(place) = BigInt::parse_bytes(place.trim().as_bytes(), radix) else {
            bail!(Value, "invalid literal for int() with base {radix}: {}", str_repr(digits));
        };
        total = total * 60 + place;
    }
    Ok(if is_negative { -total } else { total }.into())
}

fn float(text: &str) -> Result<Value> {
    let compact = text.replace('_', "").to_ascii_lowercase();
    let (is_negative, unsigned) = split_sign(&compact);
    let unsigned = if matches!(unsigned, ".inf" | ".nan") { &unsigned[1..] } else { unsigned };
    let (mut total, mut weight) = (0.0, 1.0);
    for place in unsigned.rsplit(':') {
        let Ok(place) = place.trim().parse::<f64>() else {
            bail!(Value, "could not convert string to float: {}", str_repr(place));
        };
        total += place * weight;
        weight *= 60.0;
    }
    Ok(if is_negative { -total } else { total }.into())
}

fn binary(text: &str) -> Result<Value> {
    // Salt supplies padding that was left out.
    let bytes = base64::decode(format!("{text}=="));
    let explain = |cause: &str| format!("failed to decode base64 data: {cause}");
    bytes.map(Value::bytes).map_err(|error| error.reword(ErrorKind::Value, explain))
}
