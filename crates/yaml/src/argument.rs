//! Arguments as typed on Salt's command line: `80` is a number, `[a, b]` a list and `name=value` a keyword.

use brine_value::{Args, Value};

/// The value of one argument. Whatever is not clearly meant as YAML stays text.
pub fn parse(text: &str) -> Value {
    let trimmed = text.trim();
    let is_grouped_digits =
        text.contains('_') && trimmed.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'_'));
    if matches!(trimmed, "" | "---" | "...")
        || text == "|"
        || text == "!"
        || is_grouped_digits
        || text.contains(['\t', '\r', '\n'])
    {
        return text.into();
    }
    if text == "None" {
        return Value::None;
    }
    let Ok(value) = crate::load(text) else { return text.into() };
    let is_meant = match value {
        Value::Dict(_) => text.starts_with('{'),
        Value::List(_) => text.starts_with('['),
        // YAML would drop what follows the `#` as a comment.
        Value::None | Value::Str(_) => !text.contains('#'),
        Value::Bytes(_) | Value::Set(_) => false,
        _ => true,
    };
    if is_meant { value } else { text.into() }
}

/// Sorts the words of a command line into positional and keyword arguments, and parses each.
pub fn parse_all(words: &[String]) -> Args {
    parse_all_except(words, &[])
}

/// [`parse_all`], leaving as text the keyword arguments named in `unparsed` (Salt's `--no-parse`).
pub fn parse_all_except(words: &[String], unparsed: &[String]) -> Args {
    let mut args = Args::default();
    for word in words {
        match split_keyword(word) {
            Some((name, text)) if unparsed.iter().any(|unparsed| unparsed == name) => args.set(name, text),
            Some((name, text)) => args.set(name, parse(text)),
            None => args.positional.push(parse(word)),
        }
    }
    args
}

/// The name and the text of `name=text`. A comparison such as `a==b`, or several lines, is no keyword.
pub fn split_keyword(word: &str) -> Option<(&str, &str)> {
    let (name, text) = word.split_once('=')?;
    let text = text.strip_suffix('\n').unwrap_or(text);
    let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.' | '-'));
    (is_name && !text.starts_with('=') && !text.contains('\n')).then_some((name, text))
}
