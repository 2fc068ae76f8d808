//! Stripping, padding and replacing.

use std::iter::repeat_n;

use brine_text::size;
use brine_value::{Args, Result, Value, bail};

use super::Text;
use crate::bind;
use crate::methods::{integer, one_argument};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Left,
    Right,
    Both,
}

pub(super) fn strip(method: &str, this: &Value, args: Args, side: Side) -> Result<Value> {
    let ([], [characters]) = bind(method, args, [], ["chars"])?;
    let this = Text::of(this);
    let characters =
        characters.filter(|given| !given.is_none()).map(|given| this.operand(&given)).transpose()?;
    let is_unwanted =
        |c| characters.as_ref().map_or_else(|| this.is_space(c), |unwanted| unwanted.contains(c));
    Ok(this.wrap(match side {
        Side::Left => this.text.trim_start_matches(is_unwanted),
        Side::Right => this.text.trim_end_matches(is_unwanted),
        Side::Both => this.text.trim_matches(is_unwanted),
    }))
}

pub(super) fn remove_affix(method: &str, this: &Value, args: Args, side: Side) -> Result<Value> {
    let this = Text::of(this);
    let affix = this.operand(&one_argument(method, args)?)?;
    let rest =
        if side == Side::Left { this.text.strip_prefix(&*affix) } else { this.text.strip_suffix(&*affix) };
    Ok(this.wrap(rest.unwrap_or(&this.text)))
}

/// How many of `fill` bring the text to `width`.
fn shortfall(this: &Text, width: &Value, fill: char) -> Result<usize> {
    let spare = usize::try_from(integer(width)?).unwrap_or(0).saturating_sub(this.text.chars().count());
    size::check(spare.saturating_mul(fill.len_utf8()).saturating_add(this.text.len()))?;
    Ok(spare)
}

pub(super) fn pad(method: &str, this: &Value, args: Args, side: Side) -> Result<Value> {
    let ([width], [fill]) = bind(method, args, ["width"], ["fillchar"])?;
    let this = Text::of(this);
    let Ok(fill) = fill.map_or(Ok(" ".into()), |fill| this.insertion(&fill))?.parse::<char>() else {
        bail!(Type, "The fill character must be exactly one character long")
    };
    let spare = shortfall(&this, &width, fill)?;
    let before = match side {
        Side::Left => spare,
        Side::Right => 0,
        // Python puts an odd character first only if the width is odd.
        Side::Both => spare / 2 + (spare & integer(&width)? as usize & 1),
    };
    let padded = repeat_n(fill, before).chain(this.text.chars()).chain(repeat_n(fill, spare - before));
    Ok(this.wrap(&padded.collect::<String>()))
}

pub(super) fn zero_fill(this: &Value, args: Args) -> Result<Value> {
    let this = Text::of(this);
    let zeros = "0".repeat(shortfall(&this, &one_argument("zfill", args)?, '0')?);
    let (sign, digits) = this.text.split_at(this.text.starts_with(['+', '-']).into());
    Ok(this.wrap(&[sign, &zeros, digits].concat()))
}

pub(super) fn replace(this: &Value, args: Args) -> Result<Value> {
    let ([old, new], [count]) = bind("replace", args, ["old", "new"], ["count"])?;
    let this = Text::of(this);
    let (old, new) = (this.operand(&old)?, this.insertion(&new)?);
    let count = usize::try_from(count.as_ref().map_or(Ok(-1), integer)?).unwrap_or(usize::MAX);
    let growth = new.len().saturating_sub(old.len());
    if growth > 0 {
        size::check(this.text.len() + this.text.matches(&*old).take(count).count().saturating_mul(growth))?;
    }
    Ok(this.wrap(&this.text.replacen(&*old, &new, count)))
}

pub(super) fn expand_tabs(this: &Value, args: Args) -> Result<Value> {
    let ([], [tab_size]) = bind("expandtabs", args, [], ["tabsize"])?;
    let tab_size = usize::try_from(tab_size.as_ref().map_or(Ok(8), integer)?).unwrap_or(0);
    let this = Text::of(this);
    let (mut out, mut column) = (String::new(), 0_usize);
    for c in this.text.chars() {
        if c == '\t' {
            let spaces = column.checked_rem(tab_size).map_or(0, |used| tab_size - used);
            size::check(out.len() + spaces)?;
            out.extend(repeat_n(' ', spaces));
            column += spaces;
        } else {
            out.push(c);
            column = if matches!(c, '\n' | '\r') { 0 } else { column + 1 };
        }
    }
    Ok(this.wrap(&out))
}
