//! Python's `shlex`.

use std::str::Chars;

use brine_value::{Error, ErrorKind, Result, bail};

/// Splits a command line into words as a POSIX shell does, expanding nothing.
pub fn split(line: &str) -> Result<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut chars = line.chars();
    while let Some(c) = chars.next() {
        match c {
            ' ' | '\t' | '\r' | '\n' => words.extend(word.take()),
            '\'' | '"' => read_quoted(&mut chars, c, word.get_or_insert_default())?,
            '\\' => word.get_or_insert_default().push(read_escaped(&mut chars)?),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    Ok(words)
}

fn read_quoted(chars: &mut Chars, mark: char, word: &mut String) -> Result<()> {
    loop {
        match chars.next() {
            None => bail!(Value, "No closing quotation"),
            Some(c) if c == mark => return Ok(()),
            Some('\\') if mark == '"' => match read_escaped(chars)? {
                special @ ('"' | '\\') => word.push(special),
                other => word.extend(['\\', other]),
            },
            Some(c) => word.push(c),
        }
    }
}

fn read_escaped(chars: &mut Chars) -> Result<char> {
    chars.next().ok_or_else(|| Error::new(ErrorKind::Value, "No escaped character"))
}

/// Quotes a word so that a shell reads it back unchanged.
pub fn quote(word: &str) -> String {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c);
    if !word.is_empty() && word.chars().all(is_safe) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r#"'"'"'"#))
}

/// The command line whose words these are.
pub fn join<T: AsRef<str>>(words: impl IntoIterator<Item = T>) -> String {
    words.into_iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}
