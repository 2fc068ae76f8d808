//! Python's replacement templates: `\1`, `\g<name>`, `\n`.

use brine_value::{Result, bail, str_repr};

use super::cursor::{Cursor, control_character};
use super::{Match, Regex};
use crate::size;

/// A template, checked against the groups of one regular expression.
#[derive(Clone, Debug)]
pub struct Replacement(Vec<Part>);

#[derive(Clone, Debug)]
enum Part {
    Text(String),
    Group(usize),
}

impl Replacement {
    pub fn new(template: &str, regex: &Regex) -> Result<Self> {
        let mut cursor = Cursor::new(template);
        let mut parts = Vec::new();
        while let Some((text, _)) = cursor.rest().split_once('\\') {
            parts.push(Part::Text(text.into()));
            cursor.position += text.len() + 1;
            parts.push(escape(&mut cursor, regex)?);
        }
        parts.push(Part::Text(cursor.rest().into()));
        Ok(Self(parts))
    }

    /// The text of a template that refers to no group, with its escapes resolved.
    pub fn as_literal(&self) -> Option<String> {
        self.0
            .iter()
            .map(|part| if let Part::Text(text) = part { Some(text.as_str()) } else { None })
            .collect()
    }

    /// Appends what replaces `found`. A group that took no part in the match is empty.
    pub fn expand(&self, found: &Match, out: &mut String) -> Result<()> {
        for part in &self.0 {
            let text = match part {
                Part::Text(text) => text,
                Part::Group(number) => found.group(*number).unwrap_or_default(),
            };
            size::check(out.len() + text.len())?;
            out.push_str(text);
        }
        Ok(())
    }
}

fn escape(cursor: &mut Cursor, regex: &Regex) -> Result<Part> {
    let start = cursor.position - 1;
    let (number, position) = match cursor.escaped(start)? {
        'g' if cursor.eat('<') => (named_group(cursor, regex)?, start + 3),
        'g' => return Err(cursor.error(cursor.position, "missing <")),
        '0'..='7' if cursor.is_octal_escape(start) => {
            return Ok(Part::Text(cursor.octal_escape(start)?.into()));
        }
        '1'..='9' => (cursor.group_number(start), start + 1),
        '\\' => return Ok(Part::Text('\\'.into())),
        letter if letter.is_ascii_alphabetic() => {
            return control_character(letter)
                .map(|c| Part::Text(c.into()))
                .ok_or_else(|| cursor.bad_escape(start));
        }
        _ => return Ok(Part::Text(cursor.since(start).into())),
    };
    if number > regex.group_count() {
        return Err(cursor.error(position, &format!("invalid group reference {number}")));
    }
    Ok(Part::Group(number))
}

fn named_group(cursor: &mut Cursor, regex: &Regex) -> Result<usize> {
    let position = cursor.position;
    let name = cursor.group_name('>')?;
    if let Some(number) = name.parse().ok().or_else(|| regex.group_number(name)) {
        return Ok(number);
    }
    cursor.check_identifier(name, position)?;
    bail!(Index, "unknown group name {}", str_repr(name))
}
