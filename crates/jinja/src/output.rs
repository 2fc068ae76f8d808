//! Rendered text, with the source line behind each of its lines.

use brine_text::size;
use brine_value::{Place, Result};

use crate::Named;
use crate::limits::MAX_MAPPED_LINES;

#[derive(Clone, Copy, Default)]
pub(crate) struct Origin {
    pub file: u32,
    pub line: u32,
}

/// A line belongs to whatever wrote the first thing on it that is not white space.
#[derive(Default)]
pub(crate) struct Output {
    text: String,
    finished_lines: Vec<Origin>,
    current_line: Origin,
    line_has_content: bool,
    /// A template that extends another prints nothing of its own.
    pub is_muted: bool,
}

impl Output {
    /// `origin` gives the source of each line of `text`, counted from 0.
    pub fn write(&mut self, text: &str, origin: impl Fn(usize) -> Origin) -> Result<()> {
        if self.is_muted || text.is_empty() {
            return Ok(());
        }
        size::check(self.text.len() + text.len())?;
        self.text.push_str(text);
        for (index, line) in text.as_bytes().split(|&byte| byte == b'\n').enumerate() {
            if index > 0 {
                if self.finished_lines.len() >= MAX_MAPPED_LINES {
                    break;
                }
                self.finished_lines.push(self.current_line);
                self.line_has_content = false;
            }
            if !self.line_has_content {
                self.current_line = origin(index);
                self.line_has_content = !line.trim_ascii_start().is_empty();
            }
        }
        Ok(())
    }

    /// Writes text that was rendered elsewhere. Its lines keep their origins if they are as many as before.
    pub fn write_captured(&mut self, text: &str, origins: &[Origin], otherwise: Origin) -> Result<()> {
        let is_intact =
            origins.len() > 1 && memchr::memchr_iter(b'\n', text.as_bytes()).count() + 1 == origins.len();
        self.write(text, |index| origins.get(index).copied().filter(|_| is_intact).unwrap_or(otherwise))
    }

    pub fn finish(mut self) -> (String, Vec<Origin>) {
        self.finished_lines.push(self.current_line);
        (self.text, self.finished_lines)
    }
}

/// From the lines of rendered text to the lines that the user wrote.
#[derive(Clone, Default)]
pub struct LineMap {
    pub(crate) files: Vec<Named>,
    pub(crate) origins: Vec<Origin>,
}

impl LineMap {
    /// Lines count from 1. One past the end, where a parser reports what is unfinished, counts as the last.
    pub fn place(&self, output_line: u32) -> Option<Place> {
        let index = (output_line as usize).checked_sub(1)?;
        let last = || self.origins.last().filter(|_| index == self.origins.len());
        let origin = self.origins.get(index).or_else(last).filter(|origin| origin.line > 0)?;
        Some(self.files.get(origin.file as usize)?.place(origin.line))
    }
}

impl Named {
    pub(crate) fn place(&self, line: u32) -> Place {
        self.template.source.place(self.name.clone(), line)
    }
}
