//! Python's idea of lines and white space.

use std::sync::OnceLock;

use brine_value::{Place, Str};

/// A text whose lines messages quote. Its lines are found once, and only when one is asked for.
#[derive(Debug)]
pub struct Quotable {
    text: Str,
    starts: OnceLock<Vec<usize>>,
}

impl Quotable {
    pub fn new(text: Str) -> Self {
        Self { text, starts: OnceLock::new() }
    }

    /// As [`Place::quoting`].
    pub fn place(&self, file: Str, line: u32) -> Place {
        let after_breaks = self.text.match_indices('\n').map(|(offset, _)| offset + 1);
        let starts = self.starts.get_or_init(|| [0].into_iter().chain(after_breaks).collect());
        let start = starts.get((line as usize).saturating_sub(1));
        let source = start.and_then(|&start| self.text[start..].lines().next());
        Place { file, line, source: source.map(Str::from) }
    }
}

/// Python's `str.splitlines`.
pub fn split(text: &str, keep_ends: bool) -> Vec<&str> {
    split_at(
        text,
        keep_ends,
        |c| matches!(c, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}'),
    )
}

/// Python's `bytes.splitlines`, which breaks at LF, CR and CRLF alone.
pub fn split_ascii(text: &str, keep_ends: bool) -> Vec<&str> {
    split_at(text, keep_ends, |c| matches!(c, '\n' | '\r'))
}

fn split_at(mut text: &str, keep_ends: bool, is_break: impl Fn(char) -> bool) -> Vec<&str> {
    let mut lines = Vec::new();
    while let Some((start, mark)) = text.char_indices().find(|&(_, c)| is_break(c)) {
        let end = start + if text[start..].starts_with("\r\n") { 2 } else { mark.len_utf8() };
        lines.push(&text[..if keep_ends { end } else { start }]);
        text = &text[end..];
    }
    lines.extend((!text.is_empty()).then_some(text));
    lines
}

/// Python's `str.isspace`, for one character.
pub fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\x1c'..='\x1f')
}
