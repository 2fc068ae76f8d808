//! Finding and counting. Positions count characters.

use brine_value::{Args, Result, Str, Value, bail};

use super::{Kind, Side, Text};
use crate::bind;
use crate::methods::slice_bound;

/// The part of the text between two bounds, and where it starts. `None` if they cross.
fn window(this: &Text, [start, end]: [Option<Value>; 2]) -> Result<Option<(usize, &str)>> {
    if start.is_none() && end.is_none() {
        return Ok(Some((0, &this.text)));
    }
    let length = this.text.chars().count();
    let (start, end) = (slice_bound(start, length, 0)?, slice_bound(end, length, length)?.min(length));
    let offset =
        |position| this.text.char_indices().nth(position).map_or(this.text.len(), |(offset, _)| offset);
    Ok((start <= end).then(|| (start, &this.text[offset(start)..offset(end)])))
}

/// In bytes, one can also look for a number.
fn needle(this: &Text, value: &Value) -> Result<Str> {
    match value.as_int().filter(|_| this.kind == Kind::Bytes).map(u8::try_from) {
        Some(Ok(byte)) => Ok(char::from(byte).to_string().into()),
        Some(Err(_)) => bail!(Value, "byte must be in range(0, 256)"),
        None => this.operand(value),
    }
}

pub(super) fn find(method: &str, this: &Value, args: Args, side: Side) -> Result<Value> {
    let ([wanted], bounds) = bind(method, args, ["sub"], ["start", "end"])?;
    let this = Text::of(this);
    let wanted = needle(&this, &wanted)?;
    let position = window(&this, bounds)?.and_then(|(start, text)| {
        let offset = if side == Side::Left { text.find(&*wanted) } else { text.rfind(&*wanted) }?;
        Some(start + text[..offset].chars().count())
    });
    Ok(position.map_or(Value::Int(-1), Value::from))
}

pub(super) fn index(method: &str, this: &Value, args: Args, side: Side) -> Result<Value> {
    match find(method, this, args, side)? {
        Value::Int(-1) => bail!(Value, "substring not found"),
        position => Ok(position),
    }
}

pub(super) fn count(this: &Value, args: Args) -> Result<Value> {
    let ([wanted], bounds) = bind("count", args, ["sub"], ["start", "end"])?;
    let this = Text::of(this);
    let wanted = needle(&this, &wanted)?;
    Ok(window(&this, bounds)?.map_or(0, |(_, text)| text.matches(&*wanted).count()).into())
}

pub(super) fn has_affix(method: &str, this: &Value, args: Args, side: Side) -> Result<Value> {
    let ([affix], bounds) = bind(method, args, ["affix"], ["start", "end"])?;
    let this = Text::of(this);
    let choices = match &affix {
        Value::Tuple(choices) => choices,
        _ if crate::require(&affix)?.as_bytes().is_some() => std::slice::from_ref(&affix),
        _ => bail!(Type, "{method} first arg must be str or a tuple of str, not {}", affix.type_name()),
    };
    let Some((_, text)) = window(&this, bounds)? else { return Ok(false.into()) };
    for choice in choices {
        let choice = this.operand(choice)?;
        if if side == Side::Left { text.starts_with(&*choice) } else { text.ends_with(&*choice) } {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}
