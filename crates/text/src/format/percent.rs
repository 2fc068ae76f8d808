//! Python's `text % values`.

use std::slice;

use brine_value::{Error, ErrorKind, Result, Value, bail};

use super::number::{as_integer, character};
use super::spec::Spec;
use super::{ascii, take_count, take_one_of};
use crate::number::truncate;
use crate::size;

/// `values` is a tuple of arguments, a dict for `%(name)s`, or one argument.
pub fn percent(template: &str, values: &Value) -> Result<String> {
    percent_with(template, values, &|_, text| Ok(text))
}

/// As [`percent`], passing each value of `%s`, `%r` and `%a` and its text through `finish`,
/// which may escape the text or refuse the value.
pub fn percent_with(
    template: &str,
    values: &Value,
    finish: &dyn Fn(&Value, String) -> Result<String>,
) -> Result<String> {
    let unused = if let Value::Tuple(items) = values { items.iter() } else { slice::from_ref(values).iter() };
    let mut formatter = Formatter { template, rest: template, values, unused, finish };
    let mut out = String::new();
    while let Some((text, rest)) = formatter.rest.split_once('%') {
        formatter.rest = rest;
        out += text;
        out += &formatter.field()?;
        size::check(out.len())?;
    }
    if formatter.unused.len() > 0 && !is_subscriptable(values) {
        bail!(Type, "not all arguments converted during string formatting");
    }
    Ok(out + formatter.rest)
}

/// Python takes all of these for mappings, which need not be used.
fn is_subscriptable(values: &Value) -> bool {
    matches!(values, Value::Dict(_) | Value::List(_) | Value::Bytes(_))
}

struct Formatter<'a> {
    template: &'a str,
    rest: &'a str,
    values: &'a Value,
    unused: slice::Iter<'a, Value>,
    finish: &'a dyn Fn(&Value, String) -> Result<String>,
}

impl Formatter<'_> {
    fn field(&mut self) -> Result<String> {
        if take_one_of(&mut self.rest, "%").is_some() {
            return Ok("%".into());
        }
        let named = take_one_of(&mut self.rest, "(").map(|_| self.named_value()).transpose()?;
        let mut spec = self.spec()?;
        let Some(kind) = self.rest.chars().next() else { bail!(Value, "incomplete format") };
        let value = named.map_or_else(|| self.next_value(), Ok)?;
        let text = match kind {
            's' => (self.finish)(&value, value.to_string())?,
            'r' => (self.finish)(&value, value.repr())?,
            'a' => (self.finish)(&value, ascii(&value))?,
            'c' => {
                spec.precision = None;
                single_character(&value)?
            }
            'd' | 'i' | 'u' | 'o' | 'x' | 'X' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' => {
                self.rest = &self.rest[1..];
                return number(&value, kind, spec);
            }
            _ => {
                let index = self.template.chars().count() - self.rest.chars().count();
                let shown = if matches!(kind, '\x1f'..='~') { kind } else { '?' };
                bail!(
                    Value,
                    "unsupported format character '{shown}' ({:#x}) at index {index}",
                    u32::from(kind)
                )
            }
        };
        self.rest = &self.rest[1..];
        spec.fill = None;
        spec.align = spec.align.filter(|&align| align == '<').or(Some('>'));
        Ok(spec.text(&text))
    }

    fn next_value(&mut self) -> Result<Value> {
        let missing = || Error::new(ErrorKind::Type, "not enough arguments for format string");
        self.unused.next().cloned().ok_or_else(missing)
    }

    fn named_value(&mut self) -> Result<Value> {
        let Value::Dict(mapping) = self.values else { bail!(Type, "format requires a mapping") };
        let mut depth = 1;
        let closes = |c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        };
        let Some((key, rest)) = self.rest.split_once(closes) else { bail!(Value, "incomplete format key") };
        self.rest = rest;
        self.unused = [].iter();
        mapping.get(key).ok_or_else(|| Error::new(ErrorKind::Key, Value::from(key).repr()))
    }

    fn spec(&mut self) -> Result<Spec> {
        let flags: String = std::iter::from_fn(|| take_one_of(&mut self.rest, "-+ #0")).collect();
        let width = self.count()?;
        let precision = take_one_of(&mut self.rest, ".").map(|_| self.count()).transpose()?;
        take_one_of(&mut self.rest, "hlL");
        let is_left = flags.contains('-') || width < 0;
        let pads_with_zeros = flags.contains('0') && !is_left;
        Ok(Spec {
            fill: pads_with_zeros.then_some('0'),
            align: is_left.then_some('<').or(pads_with_zeros.then_some('=')),
            sign: ['+', ' '].into_iter().find(|&sign| flags.contains(sign)),
            alternate: flags.contains('#'),
            width: width.unsigned_abs() as usize,
            precision: precision.map(|count| count.max(0) as usize),
            ..Spec::default()
        })
    }

    /// Digits, or `*` for the next value.
    fn count(&mut self) -> Result<i64> {
        if take_one_of(&mut self.rest, "*").is_none() {
            return Ok(take_count(&mut self.rest)?.unwrap_or(0) as i64);
        }
        let Some(count) = self.next_value()?.as_int() else { bail!(Type, "* wants int") };
        size::check(count.unsigned_abs() as usize)?;
        Ok(count)
    }
}

fn single_character(value: &Value) -> Result<String> {
    match (as_integer(value), value.as_str()) {
        (Some(code), _) => character(&code).map(String::from),
        (_, Some(text)) if text.chars().count() == 1 => Ok(text.into()),
        _ => bail!(Type, "%c requires int or char"),
    }
}

fn number(value: &Value, kind: char, spec: Spec) -> Result<String> {
    let spec = Spec { kind: Some(kind), ..spec };
    let type_name = value.type_name();
    Ok(match (kind, as_integer(value), value.as_float()) {
        ('d' | 'i' | 'u' | 'o' | 'x' | 'X', Some(integer), _) => spec.integer(&integer),
        ('o' | 'x' | 'X', ..) => bail!(Type, "%{kind} format: an integer is required, not {type_name}"),
        ('d' | 'i' | 'u', _, Some(float)) => spec.integer(&truncate(float)?),
        ('d' | 'i' | 'u', ..) => bail!(Type, "%{kind} format: a real number is required, not {type_name}"),
        (.., Some(float)) => spec.float(float),
        _ => bail!(Type, "must be real number, not {type_name}"),
    })
}
