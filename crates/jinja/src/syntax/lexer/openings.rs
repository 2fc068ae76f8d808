//! Finds where tags begin and end within text.

use brine_text::lines::is_space;

use crate::Syntax;

#[derive(Clone, Copy, PartialEq)]
pub enum Tag {
    Variable,
    Block,
    Comment,
    Raw,
    LineStatement,
    LineComment,
}

/// A tag's opening delimiter, or the whole of a `raw` or `endraw` tag.
pub struct Opening {
    pub tag: Tag,
    pub start: usize,
    pub end: usize,
    /// The `-` or `+` that controls the whitespace before it.
    pub sign: Option<char>,
}

impl Opening {
    /// `after` is the rest of the source behind the delimiter.
    fn new(tag: Tag, source: &str, start: usize, after: &str) -> Self {
        let sign = after.chars().next().filter(|c| matches!(c, '-' | '+'));
        Self { tag, start, end: source.len() - after.len() + usize::from(sign.is_some()), sign }
    }
}

pub fn is_line_start(source: &str, offset: usize) -> bool {
    offset == 0 || source[..offset].ends_with('\n')
}

/// The first opening at or after `from`.
pub fn next(source: &str, from: usize, syntax: &Syntax) -> Option<Opening> {
    let rest = source.as_bytes().get(from..)?;
    let opening_at = |found: usize| at(source, from + found, syntax);
    if syntax.line_statement_prefix.is_some() || syntax.line_comment_prefix.is_some() {
        return (0..rest.len()).find_map(opening_at);
    }
    let [block, variable, comment] =
        [&syntax.block_start_string, &syntax.variable_start_string, &syntax.comment_start_string]
            .map(|delimiter| delimiter.bytes().next().unwrap_or_default());
    memchr::memchr3_iter(block, variable, comment, rest).find_map(opening_at)
}

/// The opening that starts exactly here. Of two that do, the longer delimiter wins.
fn at(source: &str, start: usize, syntax: &Syntax) -> Option<Opening> {
    let (before, rest) = source.split_at_checked(start)?;
    let unindented = |allowed: bool| allowed.then(|| rest.trim_start_matches(|c| c != '\n' && is_space(c)));
    let (statement, comment) = (&syntax.line_statement_prefix, &syntax.line_comment_prefix);
    let starts_line = is_line_start(source, start);
    let candidates = [
        (Tag::Block, Some(&*syntax.block_start_string), Some(rest)),
        (Tag::Comment, Some(&*syntax.comment_start_string), Some(rest)),
        (Tag::LineComment, comment.as_deref(), unindented(starts_line || !before.ends_with(is_space))),
        (Tag::LineStatement, statement.as_deref(), unindented(starts_line)),
        (Tag::Variable, Some(&*syntax.variable_start_string), Some(rest)),
    ];
    let (tag, _, after) = (candidates.into_iter())
        .filter_map(|(tag, delimiter, text)| Some((tag, delimiter?.len(), text?.strip_prefix(delimiter?)?)))
        .max_by_key(|(_, length, _)| *length)?;
    let opening = Opening::new(tag, source, start, after);
    let raw = (tag == Tag::Block).then(|| whole_tag(source, &opening, "raw", false, syntax));
    Some(raw.flatten().unwrap_or(opening))
}

pub fn end_of_raw(source: &str, from: usize, syntax: &Syntax) -> Option<Opening> {
    let delimiter = &*syntax.block_start_string;
    source[from..].match_indices(delimiter).find_map(|(found, _)| {
        let start = from + found;
        let opening = Opening::new(Tag::Block, source, start, &source[start + delimiter.len()..]);
        whole_tag(source, &opening, "endraw", syntax.trim_blocks, syntax)
    })
}

/// Extends an opening over its tag, if that holds `word` alone.
fn whole_tag(source: &str, opening: &Opening, word: &str, trim: bool, syntax: &Syntax) -> Option<Opening> {
    let rest = source[opening.end..].trim_start_matches(is_space).strip_prefix(word)?;
    // Jinja takes `+%}` on any tag but the one that opens raw text.
    let rest =
        Some(rest.trim_start_matches(is_space)).filter(|rest| word != "raw" || !rest.starts_with('+'))?;
    let after = after_end(rest, &syntax.block_end_string, trim)?;
    Some(Opening { tag: Tag::Raw, end: source.len() - after.len(), ..*opening })
}

/// If `text` starts with the closing delimiter, what follows that and the whitespace that it removes.
pub fn after_end<'a>(text: &'a str, delimiter: &str, trim_newline: bool) -> Option<&'a str> {
    let signed = |sign| text.strip_prefix(sign)?.strip_prefix(delimiter);
    signed('+').or_else(|| Some(signed('-')?.trim_start_matches(is_space))).or_else(|| {
        let after = text.strip_prefix(delimiter)?;
        Some(after.strip_prefix('\n').filter(|_| trim_newline).unwrap_or(after))
    })
}
