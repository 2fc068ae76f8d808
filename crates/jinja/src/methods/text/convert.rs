//! Formatting, encoding and translating.

use brine_text::codec::Codec;
use brine_text::format::{self, Fields};
use brine_text::{hash, html, size};
use brine_value::{Args, Dict, Error, ErrorKind, Result, Str, Value, bail};

use super::{Kind, Text};
use crate::methods::one_argument;
use crate::{bind, require, text};

/// Jinja's sandbox looks fields up as a template does, so `{0.name}` finds a key too.
impl Fields for Text {
    fn attribute(&self, value: &Value, name: &str) -> Result<Value> {
        let missing = || format!("'{} object' has no attribute '{name}'", value.type_name());
        require(value)?.get(name).ok_or_else(|| Error::new(ErrorKind::Undefined, missing()))
    }

    fn convert(&self, value: &Value, conversion: char) -> Result<Value> {
        ().convert(require(value)?, conversion)
    }

    fn print(&self, value: &Value, spec: &str) -> Result<String> {
        let printed = format::format_value(require(value)?, spec)?;
        let is_unsafe = self.kind == Kind::Markup && !matches!(value, Value::Markup(_));
        Ok(if is_unsafe { html::escape(&printed) } else { printed })
    }
}

pub(super) fn format(this: &Value, args: Args) -> Result<Value> {
    let this = Text::of(this);
    format::format_with(&this.text, &args, &this).map(|text| this.wrap(&text))
}

pub(super) fn format_map(this: &Value, args: Args) -> Result<Value> {
    format(this, Args::from_dict(&mapping(&one_argument("format_map", args)?)?))
}

fn mapping(value: &Value) -> Result<Dict> {
    match require(value)? {
        Value::Dict(dict) => Ok(dict.clone()),
        _ => bail!(Type, "'{}' object is not a mapping", value.type_name()),
    }
}

/// The codec and the name of the error handler.
fn encoding(method: &str, args: Args) -> Result<(Codec, Str)> {
    let ([], [name, errors]) = bind(method, args, [], ["encoding", "errors"])?;
    let codec = name.map_or(Ok(Codec::Utf8), |name| Codec::from_name(&text(&name)?))?;
    Ok((codec, errors.as_ref().map_or(Ok("strict".into()), text)?))
}

pub(super) fn encode(this: &Value, args: Args) -> Result<Value> {
    let (codec, errors) = encoding("encode", args)?;
    codec.encode(&this.to_str(), &errors).map(Value::bytes)
}

pub(super) fn decode(this: &Value, args: Args) -> Result<Value> {
    let (codec, errors) = encoding("decode", args)?;
    codec.decode(this.as_bytes().unwrap_or_default(), &errors).map(Value::from)
}

pub(super) fn hexadecimal(this: &Value, args: Args) -> Result<Value> {
    let ([], [separator]) = bind("hex", args, [], ["sep"])?;
    let bytes = this.as_bytes().unwrap_or_default();
    size::check(2 * bytes.len())?;
    Ok(match separator.as_ref().map(text).transpose()? {
        None => hash::to_hex(bytes).into(),
        Some(mark) if mark.len() == 1 => {
            bytes.chunks(1).map(hash::to_hex).collect::<Vec<_>>().join(&mark).into()
        }
        Some(_) => bail!(Value, "sep must be length 1."),
    })
}

pub(super) fn from_hexadecimal(_: &Value, args: Args) -> Result<Value> {
    let digits: String = text(&one_argument("fromhex", args)?)?.split_ascii_whitespace().collect();
    let invalid = || Error::new(ErrorKind::Value, "non-hexadecimal number found in fromhex() arg");
    hash::from_hex(&digits).map(Value::bytes).ok_or_else(invalid)
}

fn code(c: char) -> Value {
    u32::from(c).into()
}

pub(super) fn translate(this: &Value, args: Args) -> Result<Value> {
    let table = mapping(&one_argument("translate", args)?)?;
    let this = Text::of(this);
    let mut out = String::new();
    for c in this.text.chars() {
        match table.get(&code(c)) {
            None => out.push(c),
            Some(Value::None) => {}
            Some(Value::Str(text) | Value::Markup(text)) => out += &text,
            Some(other) => match other.as_int().and_then(|code| char::from_u32(code.try_into().ok()?)) {
                Some(replacement) => out.push(replacement),
                None => bail!(Type, "character mapping must return integer, None or str"),
            },
        }
        size::check(out.len())?;
    }
    Ok(this.wrap(&out))
}

pub(super) fn make_translation(this: &Value, args: Args) -> Result<Value> {
    let ([from], [to, removed]) = bind("maketrans", args, ["x"], ["y", "z"])?;
    let Some(to) = to else {
        let entry = |(key, value): (Value, Value)| match key.as_str().map(str::parse) {
            Some(Ok(c)) => Ok((code(c), value)),
            Some(Err(_)) => bail!(Value, "string keys in translate table must be of length 1"),
            None => Ok((key, value)),
        };
        return mapping(&from)?.pairs().into_iter().map(entry).collect::<Result<Dict>>().map(Value::from);
    };
    let this = Text::of(this);
    let (from, to) = (this.operand(&from)?, this.operand(&to)?);
    if from.chars().count() != to.chars().count() {
        bail!(Value, "the first two maketrans arguments must have equal length");
    }
    let removed = this.operand(&removed.unwrap_or_else(|| "".into()))?;
    let replaced = from.chars().map(code).zip(to.chars().map(code));
    Ok(Value::Dict(replaced.chain(removed.chars().map(|c| (code(c), Value::None))).collect()))
}
