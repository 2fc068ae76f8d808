//! Python's idea of lines and white space.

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
