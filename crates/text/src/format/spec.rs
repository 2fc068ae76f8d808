//! Format specifications: what follows the colon in `{:>8.2f}`.

use std::iter::repeat_n;

use brine_value::{BigInt, Error, ErrorKind, Result, Value, bail};

use super::number::{as_integer, character, float_digits, integer_digits};
use super::{take_count, take_one_of};

/// Python's `format(value, spec)`.
pub fn format_value(value: &Value, spec: &str) -> Result<String> {
    if spec.is_empty() {
        return Ok(value.to_string());
    }
    let type_name = value.type_name();
    if let Some(text) = value.as_str() {
        Spec::parse(spec, type_name, Some('s'))?.checked_text(text)
    } else if let Some(integer) = as_integer(value) {
        let spec = Spec::parse(spec, type_name, Some('d'))?;
        match (spec.kind, value.as_float()) {
            (Some('b' | 'c' | 'd' | 'n' | 'o' | 'x' | 'X'), _) | (_, None) => spec.checked_integer(&integer),
            (_, Some(float)) => spec.checked_float(float, type_name),
        }
    } else if let Value::Float(float) = value {
        Spec::parse(spec, type_name, None)?.checked_float(*float, type_name)
    } else {
        bail!(Type, "unsupported format string passed to {type_name}.__format__")
    }
}

#[derive(Default)]
pub(super) struct Spec {
    pub fill: Option<char>,
    pub align: Option<char>,
    pub sign: Option<char>,
    /// `z`: a negative zero loses its sign.
    pub unsigned_zero: bool,
    /// `#`.
    pub alternate: bool,
    pub width: usize,
    pub grouping: Option<char>,
    pub precision: Option<usize>,
    pub kind: Option<char>,
}

impl Spec {
    fn parse(source: &str, type_name: &str, default_kind: Option<char>) -> Result<Self> {
        let mut spec = Self::default();
        let mut chars = source.chars();
        let first = chars.next();
        let has_fill = chars.as_str().starts_with(['<', '>', '=', '^']);
        let text = &mut if has_fill { chars.as_str() } else { source };
        spec.fill = first.filter(|_| has_fill);
        spec.align = take_one_of(text, "<>=^");
        spec.sign = take_one_of(text, "+- ");
        spec.unsigned_zero = take_one_of(text, "z").is_some();
        spec.alternate = take_one_of(text, "#").is_some();
        if !has_fill && take_one_of(text, "0").is_some() {
            spec.fill = Some('0');
            spec.align = spec.align.or((default_kind != Some('s')).then_some('='));
        }
        spec.width = take_count(text)?.unwrap_or(0);
        spec.grouping = take_one_of(text, ",_");
        if spec.grouping.is_some_and(|first| text.starts_with(if first == ',' { '_' } else { ',' })) {
            bail!(Value, "Cannot specify both ',' and '_'.");
        }
        if take_one_of(text, ".").is_some() {
            let missing = || Error::new(ErrorKind::Value, "Format specifier missing precision");
            spec.precision = Some(take_count(text)?.ok_or_else(missing)?);
        }
        if text.chars().count() > 1 {
            bail!(Value, "Invalid format specifier '{source}' for object of type '{type_name}'");
        }
        spec.kind = text.chars().next().or(default_kind);
        if let (Some(grouping), Some(kind)) = (spec.grouping, spec.kind)
            && !("deEfFgG%".contains(kind) || (grouping == '_' && "boxX".contains(kind)))
        {
            bail!(Value, "Cannot specify '{grouping}' with '{}'.", show(kind));
        }
        Ok(spec)
    }

    fn check_kind(&self, allowed: &str, type_name: &str) -> Result<()> {
        match self.kind.filter(|&kind| !allowed.contains(kind)) {
            Some(kind) => {
                bail!(Value, "Unknown format code '{}' for object of type '{type_name}'", show(kind))
            }
            None => Ok(()),
        }
    }

    fn checked_text(&self, text: &str) -> Result<String> {
        self.check_kind("s", "str")?;
        let refused = match self {
            Self { sign: Some(' '), .. } => "Space",
            Self { sign: Some(_), .. } => "Sign",
            Self { unsigned_zero: true, .. } => "Negative zero coercion (z)",
            Self { alternate: true, .. } => "Alternate form (#)",
            Self { align: Some('='), .. } => "'=' alignment",
            _ => return Ok(self.text(text)),
        };
        bail!(Value, "{refused} not allowed in string format specifier")
    }

    fn checked_integer(&self, integer: &BigInt) -> Result<String> {
        let refusal = match self {
            Self { precision: Some(_), .. } => "Precision not allowed in integer format specifier",
            Self { unsigned_zero: true, .. } => {
                "Negative zero coercion (z) not allowed in integer format specifier"
            }
            Self { kind: Some('c'), sign: Some(_), .. } => {
                "Sign not allowed with integer format specifier 'c'"
            }
            Self { kind: Some('c'), alternate: true, .. } => {
                "Alternate form (#) not allowed with integer format specifier 'c'"
            }
            Self { kind: Some('c'), .. } => return Ok(self.pad("", &character(integer)?.to_string(), '>')),
            _ => return Ok(self.integer(integer)),
        };
        bail!(Value, "{refusal}")
    }

    fn checked_float(&self, float: f64, type_name: &str) -> Result<String> {
        self.check_kind("eEfFgGn%", type_name)?;
        Ok(self.float(float))
    }

    pub fn text(&self, text: &str) -> String {
        let end = self.precision.and_then(|count| text.char_indices().nth(count));
        self.pad("", &text[..end.map_or(text.len(), |(index, _)| index)], '<')
    }

    /// The precision, which only `%` allows, is the least number of digits.
    pub fn integer(&self, integer: &BigInt) -> String {
        let (prefix, digits) = integer_digits(integer, self.kind.unwrap_or('d'));
        let digits = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len())) + &digits;
        let head = self.sign(*integer < BigInt::ZERO) + if self.alternate { prefix } else { "" };
        self.number(&head, &digits, "", if prefix.is_empty() { 3 } else { 4 })
    }

    pub fn float(&self, float: f64) -> String {
        let text = float_digits(float, self.kind, self.precision, self.alternate);
        let shows_zero = float.is_finite() && !text.contains(|c| matches!(c, '1'..='9'));
        let is_negative = float.is_sign_negative() && !float.is_nan() && !(self.unsigned_zero && shows_zero);
        let (digits, tail) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        self.number(&self.sign(is_negative), digits, tail, 3)
    }

    fn sign(&self, is_negative: bool) -> String {
        if is_negative { "-".into() } else { self.sign.filter(|&sign| sign != '-').into_iter().collect() }
    }

    fn number(&self, head: &str, digits: &str, tail: &str, group_size: usize) -> String {
        let Some(separator) = self.grouping.filter(|_| !digits.is_empty()) else {
            return self.pad(head, &format!("{digits}{tail}"), '>');
        };
        // Zeros that pad a number are grouped with its digits.
        let pads_with_zeros = self.fill == Some('0') && self.align == Some('=');
        let least = if pads_with_zeros { self.width.saturating_sub(head.len() + tail.len()) } else { 0 };
        let mut reversed = Vec::new();
        for (index, digit) in digits.chars().rev().chain(std::iter::repeat('0')).enumerate() {
            if index >= digits.len() && reversed.len() >= least {
                break;
            }
            reversed.extend((index > 0 && index % group_size == 0).then_some(separator));
            reversed.push(digit);
        }
        self.pad(head, &(reversed.into_iter().rev().collect::<String>() + tail), '>')
    }

    fn pad(&self, head: &str, body: &str, default_align: char) -> String {
        let spare = self.width.saturating_sub(head.len() + body.chars().count());
        let (before, between) = match self.align.unwrap_or(default_align) {
            '<' => (0, 0),
            '^' => (spare / 2, 0),
            '=' => (0, spare),
            _ => (spare, 0),
        };
        let fill = |count| repeat_n(self.fill.unwrap_or(' '), count);
        let mut out: String = fill(before).chain(head.chars()).chain(fill(between)).collect();
        out += body;
        out.extend(fill(spare - before - between));
        out
    }
}

fn show(kind: char) -> String {
    if matches!(kind, '!'..='\x7f') { kind.into() } else { format!("\\x{:x}", u32::from(kind)) }
}
