//! Python's string formatting: `%`, `str.format` and format specifications.

mod braces;
mod number;
mod percent;
mod spec;

pub use braces::{Fields, format, format_with};
use brine_value::Value;
pub use percent::{percent, percent_with};
pub use spec::format_value;

/// Python's `ascii`.
pub fn ascii(value: &Value) -> String {
    value.repr().chars().map(|c| if c.is_ascii() { c.into() } else { escape_code(c) }).collect()
}

/// A character by its number, as in a Python literal: `\xe9`, `\u20ac`.
pub fn escape_code(c: char) -> String {
    match u32::from(c) {
        code @ 0..0x100 => format!("\\x{code:02x}"),
        code @ 0x100..0x10000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    }
}

/// Reads a width or a precision from the start of `text`.
fn take_count(text: &mut &str) -> brine_value::Result<Option<usize>> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    *text = rest;
    if digits.is_empty() {
        return Ok(None);
    }
    let count = digits.parse().unwrap_or(usize::MAX);
    crate::size::check(count)?;
    Ok(Some(count))
}

/// Reads one character from the start of `text`, if it is among `choices`.
fn take_one_of(text: &mut &str, choices: &str) -> Option<char> {
    let c = text.chars().next().filter(|&c| choices.contains(c))?;
    *text = &text[c.len_utf8()..];
    Some(c)
}
