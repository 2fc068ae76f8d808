//! Reading a pattern or a replacement, with errors worded as Python's are.

use brine_value::{Error, ErrorKind, Result, str_repr};

pub(super) struct Cursor<'a> {
    source: &'a str,
    pub position: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, position: 0 }
    }

    pub fn rest(&self) -> &'a str {
        &self.source[self.position..]
    }

    pub fn since(&self, start: usize) -> &'a str {
        &self.source[start..self.position]
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub fn next(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.position += c.len_utf8())
    }

    pub fn eat(&mut self, wanted: char) -> bool {
        self.peek() == Some(wanted) && self.next().is_some()
    }

    /// Up to `limit` digits.
    pub fn digits(&mut self, radix: u32, limit: usize) -> &'a str {
        let start = self.position;
        self.position += self.rest().chars().take(limit).take_while(|c| c.is_digit(radix)).count();
        self.since(start)
    }

    /// A group's name or number, and the `terminator` after it.
    pub fn group_name(&mut self, terminator: char) -> Result<&'a str> {
        let start = self.position;
        match self.rest().split_once(terminator) {
            Some((name, _)) if !name.is_empty() => {
                self.position += name.len() + 1;
                Ok(name)
            }
            None if !self.rest().is_empty() => {
                Err(self.error(start, &format!("missing {terminator}, unterminated name")))
            }
            _ => Err(self.error(start, "missing group name")),
        }
    }

    pub fn check_identifier(&self, name: &str, start: usize) -> Result<()> {
        if name.starts_with(char::is_numeric) || !name.chars().all(|c| c.is_alphanumeric() || c == '_') {
            return Err(self.error(start, &format!("bad character in group name {}", str_repr(name))));
        }
        Ok(())
    }

    /// The character after the backslash at `start`.
    pub fn escaped(&mut self, start: usize) -> Result<char> {
        self.next().ok_or_else(|| self.error(start, "bad escape (end of pattern)"))
    }

    /// Whether the digits after the backslash at `start` are an octal escape and not a group's number.
    pub fn is_octal_escape(&self, start: usize) -> bool {
        matches!(
            self.source.as_bytes()[start + 1..],
            [b'0', ..] | [b'0'..=b'7', b'0'..=b'7', b'0'..=b'7', ..]
        )
    }

    pub fn octal_escape(&mut self, start: usize) -> Result<char> {
        self.position = start + 1;
        let digits = self.digits(8, 3);
        let outside =
            |_| self.error(start, &format!("octal escape value \\{digits} outside of range 0-0o377"));
        u8::from_str_radix(digits, 8).map(char::from).map_err(outside)
    }

    /// The one or two digits after the backslash at `start`.
    pub fn group_number(&mut self, start: usize) -> usize {
        self.position = start + 1;
        self.digits(10, 2).parse().unwrap_or_default()
    }

    pub fn bad_escape(&self, start: usize) -> Error {
        self.error(start, &format!("bad escape {}", self.since(start)))
    }

    pub fn error(&self, position: usize, message: &str) -> Error {
        let before = &self.source[..position];
        let mut message = format!("{message} at position {}", before.chars().count());
        if self.source.contains('\n') {
            let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
            message += &format!(" (line {}, column {column})", before.matches('\n').count() + 1);
        }
        Error::new(ErrorKind::Value, message)
    }
}

/// The character that an escape such as `\n` stands for.
pub(super) fn control_character(letter: char) -> Option<char> {
    Some(match letter {
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        _ => return None,
    })
}
