//! Single characters and sets of them, from Python's syntax into fancy-regex's.

use brine_value::Result;

use super::cursor::{Cursor, control_character};

pub(super) enum Member {
    Character(char),
    /// A class such as `\d`, in brackets.
    Category(&'static str),
}

/// A character, written so that it is special nowhere.
pub(super) fn literal(c: char) -> String {
    if c.is_ascii_alphanumeric() { c.into() } else { format!(r"\x{{{:x}}}", u32::from(c)) }
}

pub(super) fn category(letter: char, is_ascii: bool) -> Option<&'static str> {
    let (ascii, unicode) = match letter {
        'd' => ("[0-9]", r"[\p{Nd}]"),
        'D' => ("[^0-9]", r"[^\p{Nd}]"),
        's' => (r"[\x09-\x0d\x20]", r"[\s\x1c-\x1f]"),
        'S' => (r"[^\x09-\x0d\x20]", r"[^\s\x1c-\x1f]"),
        'w' => ("[0-9A-Za-z_]", r"[\p{L}\p{N}_]"),
        'W' => ("[^0-9A-Za-z_]", r"[^\p{L}\p{N}_]"),
        _ => return None,
    };
    Some(if is_ascii { ascii } else { unicode })
}

/// What `\d`, `\s` and `\w` stand for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Alphabet {
    Unicode,
    /// The pattern asks for ASCII.
    Ascii,
    /// Unicode, on text known to be ASCII. The huge classes, which are slow to compile, can shrink.
    UnicodeOnAscii,
}

/// The escape whose backslash is at `start` and whose `letter` has been read.
pub(super) fn escape(cursor: &mut Cursor, start: usize, letter: char, alphabet: Alphabet) -> Result<Member> {
    let is_ascii = match alphabet {
        Alphabet::UnicodeOnAscii => !matches!(letter, 's' | 'S'),
        _ => alphabet == Alphabet::Ascii,
    };
    if let Some(class) = category(letter, is_ascii) {
        return Ok(Member::Category(class));
    }
    Ok(Member::Character(match letter {
        'x' => hexadecimal(cursor, start, 2)?,
        'u' => hexadecimal(cursor, start, 4)?,
        'U' => hexadecimal(cursor, start, 8)?,
        '0'..='7' => cursor.octal_escape(start)?,
        'N' => {
            let error = cursor.error(start, r"named characters (\N{...}) are not supported");
            return Err(error.with_hint(r"write the character itself, or its number as \uXXXX"));
        }
        _ if letter.is_ascii_alphanumeric() => {
            control_character(letter).ok_or_else(|| cursor.bad_escape(start))?
        }
        _ => letter,
    }))
}

fn hexadecimal(cursor: &mut Cursor, start: usize, length: usize) -> Result<char> {
    let digits = cursor.digits(16, length);
    if digits.len() < length {
        return Err(cursor.error(start, &format!("incomplete escape {}", cursor.since(start))));
    }
    match u32::from_str_radix(digits, 16) {
        // Text holds no surrogates. The nearest character keeps a range that names one valid.
        Ok(0xd800..=0xdfff) => Ok('\u{d7ff}'),
        number => number.ok().and_then(char::from_u32).ok_or_else(|| cursor.bad_escape(start)),
    }
}

/// The set whose opening bracket, at `start`, has been read.
pub(super) fn set(cursor: &mut Cursor, start: usize, alphabet: Alphabet) -> Result<String> {
    let mut out = String::from(if cursor.eat('^') { "[^" } else { "[" });
    loop {
        let range_start = cursor.position;
        let low = member(cursor, start, alphabet)?;
        if !cursor.rest().starts_with("-]") && cursor.eat('-') {
            match (low, member(cursor, start, alphabet)?) {
                (Member::Character(low), Member::Character(high)) if low <= high => {
                    out += &format!("{}-{}", literal(low), literal(high));
                }
                _ => {
                    let message = format!("bad character range {}", cursor.since(range_start));
                    return Err(cursor.error(range_start, &message));
                }
            }
        } else {
            match low {
                Member::Character(c) => out += &literal(c),
                Member::Category(class) => out += class,
            }
        }
        if cursor.eat(']') {
            return Ok(out + "]");
        }
    }
}

fn member(cursor: &mut Cursor, set_start: usize, alphabet: Alphabet) -> Result<Member> {
    let start = cursor.position;
    match cursor.next() {
        None => Err(cursor.error(set_start, "unterminated character set")),
        Some('\\') => {
            let letter = cursor.escaped(start)?;
            escape(cursor, start, letter, alphabet)
        }
        Some(c) => Ok(Member::Character(c)),
    }
}
