//! Commenting lines out, and back in.

use brine_runtime::prelude::*;
use brine_text::regex::{self, Flags, Regex};

use super::{BackupSuffix, Edit};

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Comment,
    Uncomment,
}

/// The lines to act on, and the mark of a comment.
#[derive(Params)]
pub struct Lines {
    pub regex: Str,
    #[default("#")]
    pub char: Str,
}

impl Lines {
    /// Any leading flags, such as `(?i)`; the pattern without its anchors; and whether it had the last.
    fn parts(&self) -> (&str, &str, bool) {
        let has_flags = matches!(self.regex.as_bytes(), [b'(', b'?', b'a'..=b'z', b')', ..]);
        let (flags, rest) = self.regex.split_at(if has_flags { 4 } else { 0 });
        let body = rest.trim_start_matches('^');
        let anchored = body.strip_suffix('$').filter(|body| !body.ends_with('\\'));
        (flags, anchored.unwrap_or(body), anchored.is_some())
    }

    pub fn unanchored(&self) -> (&str, &str) {
        let (flags, body, _) = self.parts();
        (flags, body)
    }

    pub fn plan(&self, path: &str, direction: Direction, backup: BackupSuffix) -> Result<Edit> {
        let ((flags, body, is_anchored), mark) = (self.parts(), &*self.char);
        let start = if direction == Direction::Uncomment {
            format!(r"{}\s*", regex::escape(mark))
        } else {
            String::new()
        };
        let end = if is_anchored { r"\r?$" } else { "" };
        let regex = Regex::new(&format!("{flags}{start}(?:{body}){end}"), Flags::NONE)?;
        let change = |line: &str| {
            Ok(match (regex.match_start(line)?, direction) {
                (None, _) => line.to_owned(),
                (Some(_), Direction::Comment) => format!("{mark}{line}"),
                (Some(_), Direction::Uncomment) => line.trim_start_matches(|c| mark.contains(c)).to_owned(),
            })
        };
        Edit::open_text(path, backup)?.rewrite(|text| text.split_inclusive('\n').map(change).collect())
    }
}
