//! What `changes['diff']` says.

use std::borrow::Cow;

use brine_runtime::prelude::*;
use brine_text::{diff, latin1, lines};

use crate::content::Content;

pub const HIDDEN: &str = "<show_changes=False>";
pub const OBFUSCATED: &str = "<Obfuscated Template>";
pub const CONTEXT_LINES: usize = 3;

/// Text beyond this is replaced without being read into memory.
const MAX_COMPARED: usize = 16 << 20;

/// A unified diff, or a sentence where there can be none. `names` head it.
pub fn describe(old: &Content, new: &Content, names: [&str; 2]) -> Result<String> {
    let sentence = match (old.is_binary()?, new.is_binary()?) {
        (true, true) => "Replace binary file",
        (true, false) => "Replace binary file with text file",
        (false, true) => "Replace text file with binary file",
        (false, false) => {
            let (old, new) = (old.head(MAX_COMPARED + 1)?, new.head(MAX_COMPARED + 1)?);
            if old.len().max(new.len()) <= MAX_COMPARED {
                return Ok(diff::unified(
                    &readable(&old),
                    &readable(&new),
                    names[0],
                    names[1],
                    CONTEXT_LINES,
                ));
            }
            "Replace large text file"
        }
    };
    Ok(sentence.into())
}

/// The diff of an edit.
pub fn of_edit(old: &[u8], new: &[u8]) -> String {
    let (old, new) = (readable(old), readable(new));
    diff::unified_lines(
        &lines::split_ascii(&old, true),
        &lines::split_ascii(&new, true),
        "",
        "",
        CONTEXT_LINES,
    )
}

/// As Salt does in diffs, shows a line that is not UTF-8 as Latin-1.
pub fn readable(bytes: &[u8]) -> Cow<'_, str> {
    let line = |line| str::from_utf8(line).map_or_else(|_| latin1::decode(line).into(), Cow::Borrowed);
    match str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => bytes.split_inclusive(|&byte| byte == b'\n').map(line).collect::<String>().into(),
    }
}

/// Changes that are made, but that do not set off the states which watch the file.
#[derive(Params)]
pub struct Tolerance {
    #[default(false)]
    ignore_ordering: bool,
    #[default(false)]
    ignore_whitespace: bool,
    ignore_comment_characters: Option<Vec<Str>>,
}

impl Tolerance {
    pub const NONE: Self =
        Self { ignore_ordering: false, ignore_whitespace: false, ignore_comment_characters: None };

    pub fn is_asked_for(&self) -> bool {
        self.ignore_ordering || self.ignore_whitespace || self.comment_marks().next().is_some()
    }

    /// Whether a unified diff removes the same lines that it adds, but for what is ignored.
    pub fn covers(&self, diff: &str) -> bool {
        diff.starts_with("--- ") && self.significant(diff, '+') == self.significant(diff, '-')
    }

    fn comment_marks(&self) -> impl Iterator<Item = &str> {
        self.ignore_comment_characters.iter().flatten().map(|mark| &**mark).filter(|mark| !mark.is_empty())
    }

    fn significant<'d>(&self, diff: &'d str, sign: char) -> Vec<&'d str> {
        let changed = diff.split_inclusive('\n').skip(2).filter_map(|line| line.strip_prefix(sign));
        let mut lines: Vec<_> = changed
            .map(|line| self.comment_marks().fold(line, |line, mark| line.split(mark).next().unwrap_or(line)))
            .map(|line| if self.ignore_whitespace { line.trim() } else { line })
            .filter(|line| !line.is_empty())
            .collect();
        lines.sort_unstable();
        lines
    }
}
