//! Changing case, and classes of characters.

use super::{Kind, Text};

pub(super) fn lower(this: &Text) -> String {
    if this.kind == Kind::Bytes { this.text.to_ascii_lowercase() } else { this.text.to_lowercase() }
}

pub(super) fn upper(this: &Text) -> String {
    if this.kind == Kind::Bytes { this.text.to_ascii_uppercase() } else { this.text.to_uppercase() }
}

pub(super) fn fold(this: &Text) -> String {
    this.text.to_uppercase().chars().flat_map(char::to_lowercase).collect()
}

pub(super) fn swap(this: &Text) -> String {
    let mut out = String::new();
    for c in this.text.chars() {
        match c {
            _ if !this.has_case(c) => out.push(c),
            _ if c.is_lowercase() => out.extend(c.to_uppercase()),
            _ => out.extend(c.to_lowercase()),
        }
    }
    out
}

pub(super) fn title(this: &Text) -> String {
    with_capitals(this, |previous| !previous.is_some_and(|c| this.has_case(c)))
}

pub(super) fn capitalize(this: &Text) -> String {
    with_capitals(this, |previous| previous.is_none())
}

/// Lowers every letter but those that `starts_word`, given the character before, picks.
fn with_capitals(this: &Text, starts_word: impl Fn(Option<char>) -> bool) -> String {
    let (mut out, mut previous) = (String::new(), None);
    for c in this.text.chars() {
        if !this.knows(c) {
            out.push(c);
        } else if starts_word(previous) {
            // A ligature's capital is several letters, of which only the first stays so.
            let mut capitals = c.to_uppercase();
            out.extend(capitals.next());
            out.extend(capitals.flat_map(char::to_lowercase));
        } else {
            out.extend(c.to_lowercase());
        }
        previous = Some(c);
    }
    out
}

pub(super) fn is_title(this: &Text) -> bool {
    this.all_cased(|_| true) && title(this) == *this.text
}

pub(super) fn is_identifier(this: &Text) -> bool {
    !this.text.starts_with(char::is_numeric) && this.all(|c| c.is_alphanumeric() || c == '_')
}

/// ASCII, Arabic, Indic, Thai and full-width digits.
pub(super) fn is_decimal(c: char) -> bool {
    let is_indic = matches!(c, '\u{966}'..='\u{def}') && matches!(u32::from(c) % 0x80, 0x66..=0x6f);
    is_indic || matches!(c, '0'..='9' | '٠'..='٩' | '۰'..='۹' | '๐'..='๙' | '０'..='９')
}

pub(super) fn is_digit(c: char) -> bool {
    is_decimal(c) || matches!(c, '¹' | '²' | '³' | '⁰' | '⁴'..='⁹' | '₀'..='₉' | '①'..='⑨')
}
