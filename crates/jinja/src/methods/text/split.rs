//! Splitting and joining.

use brine_text::{lines, size};
use brine_value::limits::MAX_ITEMS;
use brine_value::{Args, Result, Str, Value, bail};

use super::{Kind, Side, Text};
use crate::iteration::check_count;
use crate::methods::{integer, one_argument};
use crate::{bind, iterate};

pub(super) fn split(method: &str, this: &Value, args: Args, from: Side) -> Result<Value> {
    let ([], [mark, max_splits]) = bind(method, args, [], ["sep", "maxsplit"])?;
    let this = Text::of(this);
    let max_splits = usize::try_from(max_splits.as_ref().map_or(Ok(-1), integer)?).unwrap_or(usize::MAX);
    let max_parts = max_splits.min(MAX_ITEMS) + 1;
    let mut parts =
        match mark.filter(|mark| !mark.is_none()).map(|mark| separator(&this, &mark)).transpose()? {
            Some(mark) if from == Side::Left => this.text.splitn(max_parts, &*mark).collect(),
            Some(mark) => this.text.rsplitn(max_parts, &*mark).collect(),
            None => words(&this, max_parts, from),
        };
    if from == Side::Right {
        parts.reverse();
    }
    wrap_all(&this, &parts)
}

fn separator(this: &Text, value: &Value) -> Result<Str> {
    let separator = this.operand(value)?;
    if separator.is_empty() {
        bail!(Value, "empty separator");
    }
    Ok(separator)
}

/// The words in the order found. The last one allowed takes all that is left.
fn words(this: &Text, max_parts: usize, from: Side) -> Vec<&str> {
    let is_space = |c| this.is_space(c);
    let (mut words, mut rest) = (Vec::new(), &*this.text);
    loop {
        rest = if from == Side::Left {
            rest.trim_start_matches(is_space)
        } else {
            rest.trim_end_matches(is_space)
        };
        let next = match from {
            Side::Left => rest.split_once(is_space),
            _ => rest.rsplit_once(is_space).map(|(rest, word)| (word, rest)),
        };
        let Some((word, after)) = next.filter(|_| words.len() + 1 < max_parts) else {
            words.extend((!rest.is_empty()).then_some(rest));
            return words;
        };
        words.push(word);
        rest = after;
    }
}

fn wrap_all(this: &Text, parts: &[&str]) -> Result<Value> {
    check_count(parts.len())?;
    Ok(Value::List(parts.iter().map(|part| this.wrap(part)).collect()))
}

pub(super) fn split_lines(this: &Value, args: Args) -> Result<Value> {
    let ([], [keep_ends]) = bind("splitlines", args, [], ["keepends"])?;
    let this = Text::of(this);
    let split = if this.kind == Kind::Bytes { lines::split_ascii } else { lines::split };
    wrap_all(&this, &split(&this.text, keep_ends.as_ref().map_or(Ok(0), integer)? != 0))
}

pub(super) fn partition(method: &str, this: &Value, args: Args, from: Side) -> Result<Value> {
    let this = Text::of(this);
    let mark = &*separator(&this, &one_argument(method, args)?)?;
    let around = |(before, after)| [before, mark, after];
    let parts = match from {
        Side::Left => this.text.split_once(mark).map_or([&this.text, "", ""], around),
        _ => this.text.rsplit_once(mark).map_or(["", "", &this.text], around),
    };
    Ok(Value::tuple(parts.map(|part| this.wrap(part))))
}

pub(super) fn join(this: &Value, args: Args) -> Result<Value> {
    let this = Text::of(this);
    let items = one_argument("join", args)?;
    let Ok(items) = iterate(crate::require(&items)?) else { bail!(Type, "can only join an iterable") };
    let mut out = String::new();
    for (index, item) in items.enumerate() {
        let item = item?;
        let Ok(text) = this.insertion(crate::require(&item)?) else {
            let wanted = if this.kind == Kind::Bytes { "a bytes-like object" } else { "str instance" };
            bail!(Type, "sequence item {index}: expected {wanted}, {} found", item.type_name())
        };
        let separator = if index == 0 { "" } else { &*this.text };
        size::check(out.len() + separator.len() + text.len())?;
        out.extend([separator, &text]);
    }
    Ok(this.wrap(&out))
}
