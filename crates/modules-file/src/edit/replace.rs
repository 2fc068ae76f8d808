//! Search and replace with a regular expression.

use brine_runtime::prelude::*;
use brine_text::latin1;
use brine_text::regex::{self, Flags, Regex, Replacement};

use super::{BackupSuffix, Edit, addition};
use crate::diff;
use crate::encoding::codec;

#[derive(Params)]
pub struct Substitution {
    pattern: Str,
    repl: Value,
    #[default(0)]
    count: usize,
    #[default(8)]
    flags: Value,
    /// The file is always read whole.
    #[default(1)]
    _bufsize: Value,
    #[default(false)]
    append_if_not_found: bool,
    #[default(false)]
    prepend_if_not_found: bool,
    not_found_content: Option<Str>,
    #[default(".bak")]
    backup: BackupSuffix,
}

/// How `repl` and the file are read.
#[derive(Params)]
pub struct Reading {
    #[default(false)]
    backslash_literal: bool,
    encoding: Option<Str>,
}

/// A pattern for a file's bytes, as Python's for `bytes`: it needs no encoding, and loses nothing.
pub fn byte_regex(pattern: &str, flags: Flags) -> Result<Regex> {
    Regex::new(&latin1::decode(pattern.as_bytes()), flags.without(Flags::UNICODE) | Flags::ASCII)
}

pub fn search(bytes: &[u8], pattern: &str, flags: Flags) -> Result<bool> {
    let (regex, text) = (byte_regex(pattern, flags)?, latin1::decode(bytes));
    regex.is_match(split_mark(&regex, &text)?.1)
}

/// Sets a byte order mark apart, so that `^` finds the first line, unless the pattern takes it in.
fn split_mark<'t>(regex: &Regex, text: &'t str) -> Result<(&'t str, &'t str)> {
    const MARK: &str = "\u{ef}\u{bb}\u{bf}";
    Ok(match text.strip_prefix(MARK) {
        Some(rest) if regex.match_start(text)?.is_none_or(|found| found.end() == 0) => (MARK, rest),
        _ => ("", text),
    })
}

impl Substitution {
    pub fn is_found(&self, path: &str, reading: &Reading) -> Result<bool> {
        if self.append_if_not_found || self.prepend_if_not_found {
            bail!(Invocation, "search_only cannot be used with append/prepend_if_not_found");
        }
        let flags = Flags::from_value(&self.flags)?;
        match codec(&reading.encoding)? {
            Some(encoding) => {
                let text = encoding.decode(&Edit::open(path, BackupSuffix(None))?.old, "strict")?;
                Regex::new(&self.pattern, flags)?.is_match(&text)
            }
            None => search(&Edit::open_text(path, BackupSuffix(None))?.old, &self.pattern, flags),
        }
    }

    /// The edit, with its diff.
    pub fn plan(&self, path: &str, reading: &Reading) -> Result<(Edit, String)> {
        if self.append_if_not_found && self.prepend_if_not_found {
            bail!(Invocation, "Only one of append and prepend_if_not_found is permitted");
        }
        let flags = Flags::from_value(&self.flags)?;
        let Some(encoding) = codec(&reading.encoding)? else {
            let mut edit = Edit::open_text(path, self.backup.clone())?;
            let (regex, old) = (byte_regex(&self.pattern, flags)?, latin1::decode(&edit.old));
            let (mark, old) = split_mark(&regex, &old)?;
            let new = mark.to_owned()
                + &self.substitute(&regex, old, reading, |text| latin1::decode(text.as_bytes()))?;
            let Some(new) = latin1::encode(&new) else {
                bail!(Value, "'repl' holds an escape beyond one byte")
            };
            edit.new = new;
            let diff = edit.diff();
            return Ok((edit, diff));
        };
        let mut edit = Edit::open(path, self.backup.clone())?;
        let old = encoding.decode(&edit.old, "strict")?;
        let new = self.substitute(&Regex::new(&self.pattern, flags)?, &old, reading, str::to_owned)?;
        if new != old {
            edit.new = encoding.encode(&new, "strict")?;
        }
        Ok((edit, diff::of_edit(old.as_bytes(), new.as_bytes())))
    }

    /// `convert` brings an argument into the form that `old` has.
    fn substitute(
        &self,
        regex: &Regex,
        old: &str,
        reading: &Reading,
        convert: fn(&str) -> String,
    ) -> Result<String> {
        let written = convert(&self.repl.to_str());
        let template = if reading.backslash_literal { written.replace('\\', r"\\") } else { written.clone() };
        let (new, count) = regex.replace(old, &template, self.count)?;
        if count > 0 || !(self.append_if_not_found || self.prepend_if_not_found) {
            return Ok(new);
        }
        // What is added must be what the next run would substitute, or the file never settles.
        let (content, written) = match self.not_found_content.as_deref().map(convert) {
            Some(content) => (content.clone(), content),
            None => (Replacement::new(&template, regex)?.as_literal().unwrap_or(written.clone()), written),
        };
        let as_lines = format!(r"^(?:{}|{})\r?$", regex::escape(&content), regex::escape(&written));
        if Regex::new(&as_lines, Flags::from_value(&self.flags)? | Flags::MULTILINE)?.is_match(old)? {
            Ok(new)
        } else if self.prepend_if_not_found {
            Ok(format!("{content}\n{new}"))
        } else {
            Ok(format!("{new}{}", addition(new.as_bytes(), &[content])))
        }
    }
}
