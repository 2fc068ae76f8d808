//! Replacing what lies between two marker lines.

use brine_runtime::prelude::*;
use brine_text::lines;
use brine_text::regex::{Flags, Regex};

use super::{BackupSuffix, Edit};

#[derive(Params)]
pub struct Markers {
    #[default("#-- start managed zone --")]
    marker_start: Str,
    #[default("#-- end managed zone --")]
    marker_end: Str,
}

/// At which end of the file a missing block goes.
#[derive(Params)]
pub struct AtEnds {
    #[default(false)]
    append_if_not_found: bool,
    #[default(false)]
    prepend_if_not_found: bool,
}

/// Beside which line a missing block goes.
#[derive(Params)]
pub struct AtMatch {
    insert_before_match: Option<Str>,
    insert_after_match: Option<Str>,
}

pub struct Block {
    pub markers: Markers,
    pub content: String,
    /// Whether a newline parts the content from the end marker. `None` adds one where it lacks one.
    pub append_newline: Option<bool>,
    pub at_ends: AtEnds,
    pub at_match: AtMatch,
}

impl Block {
    pub fn plan(&self, path: &str, backup: BackupSuffix) -> Result<Edit> {
        let (ends, beside) = (&self.at_ends, &self.at_match);
        let places = [
            ends.append_if_not_found,
            ends.prepend_if_not_found,
            beside.insert_before_match.is_some(),
            beside.insert_after_match.is_some(),
        ];
        if places.into_iter().filter(|&is_asked_for| is_asked_for).count() > 1 {
            bail!(
                Invocation,
                "Only one of append_if_not_found, prepend_if_not_found, insert_before_match, and \
                 insert_after_match is permitted"
            );
        }
        Edit::open_text(path, backup)?.rewrite(|text| self.change(&lines::split_ascii(text, true)))
    }

    fn change(&self, lines: &[&str]) -> Result<String> {
        let Markers { marker_start, marker_end } = &self.markers;
        let newline = if lines.first().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
        let (mut new, mut is_inside, mut is_found) = (String::new(), false, false);
        for line in lines {
            let is_start = line.contains(&**marker_start);
            if is_start || !is_inside {
                new.push_str(line);
                is_inside = is_start;
            } else if let Some(end) = line.find(&**marker_end) {
                new.push_str(&self.closed_with(&line[end..], newline));
                (is_inside, is_found) = (false, true);
            }
        }
        if is_inside {
            bail!(Execution, "Unterminated marked block. End of file reached before marker_end.");
        }
        if is_found {
            return Ok(new);
        }
        let Some(index) = self.place(lines)? else {
            bail!(Execution, "Cannot edit marked block. Markers were not found in file.");
        };
        let (head, tail) = (lines[..index].concat(), lines[index..].concat());
        let missing_newline = if head.is_empty() || head.ends_with('\n') { "" } else { newline };
        Ok([&head, missing_newline, marker_start, newline, &self.closed_with(marker_end, newline), &tail]
            .concat())
    }

    /// The content, followed by the line that ends the block.
    fn closed_with(&self, end_line: &str, newline: &str) -> String {
        let content = self.content.replace("\r\n", "\n").replace('\n', newline);
        let parting = if self.append_newline.unwrap_or(!content.ends_with('\n')) { newline } else { "" };
        [&content, parting, end_line.trim_end_matches(['\r', '\n']), newline].concat()
    }

    /// The line before which a missing block goes.
    fn place(&self, lines: &[&str]) -> Result<Option<usize>> {
        let (pattern, offset) = match (&self.at_match.insert_before_match, &self.at_match.insert_after_match)
        {
            (Some(pattern), _) => (pattern, 0),
            (_, Some(pattern)) => (pattern, 1),
            _ if self.at_ends.prepend_if_not_found => return Ok(Some(0)),
            _ => return Ok(self.at_ends.append_if_not_found.then_some(lines.len())),
        };
        let regex = Regex::new(pattern, Flags::NONE)?;
        for (index, line) in lines.iter().enumerate() {
            if regex.is_match(line)? {
                return Ok(Some(index + offset));
            }
        }
        Ok(None)
    }
}
