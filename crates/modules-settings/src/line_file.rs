//! A configuration file, edited as a list of lines.

use std::path::{Path, PathBuf};

use brine_host::{Access, Links, metadata, read_regular};
use brine_runtime::prelude::*;

pub struct LineFile {
    pub path: PathBuf,
    /// Without their ends.
    pub lines: Vec<String>,
    pub exists: bool,
}

impl LineFile {
    /// A file that does not exist has no lines.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let exists = metadata(&path, Links::Follow)?.is_some();
        let text = decode(if exists { read_regular(&path)? } else { Vec::new() }, path.display())?;
        Ok(Self { path, lines: text.lines().map(Into::into).collect(), exists })
    }

    /// The file that a setting such as `hosts.file` names.
    pub fn configured(view: &View, option: &str) -> Result<Self> {
        Self::read(&*view.query("config.option", args![option])?.to_str())
    }

    /// The value of a `NAME=value` line, without its quotes.
    pub fn variable(&self, name: &str) -> Option<&str> {
        let value = self.lines.iter().rev().find_map(|line| assigned(line, name))?;
        Some(value.trim().trim_matches(['"', '\'']))
    }

    /// Rewrites the `NAME=value` lines, or adds one.
    pub fn set_variable(&mut self, name: &str, value: &str) {
        let assignment = format!("{name}={value}");
        self.replace_or_add(|line| assigned(line, name).is_some(), &assignment);
    }

    pub fn replace_or_add(&mut self, is_replaced: impl Fn(&str) -> bool, replacement: &str) {
        let mut is_placed = false;
        for line in self.lines.iter_mut().filter(|line| is_replaced(line)) {
            (*line, is_placed) = (replacement.into(), true);
        }
        self.lines.extend((!is_placed).then(|| replacement.into()));
    }

    pub fn save(&self, context: &Context) -> Result<()> {
        if let Some(folder) = self.path.parent().filter(|folder| folder.is_absolute() && !self.exists) {
            context.writer().create_directory(folder, Access::KEEP)?;
        }
        context.writer().replace_file(&self.path, joined(&self.lines), Access::KEEP)
    }
}

fn assigned<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.strip_prefix(name)?.strip_prefix('=')
}

pub fn joined(lines: &[String]) -> String {
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

/// Text that will be written back, and so may lose no byte.
pub fn decode(bytes: Vec<u8>, origin: impl std::fmt::Display) -> Result<String> {
    match String::from_utf8(bytes) {
        Ok(text) => Ok(text.strip_prefix('\u{feff}').map(Into::into).unwrap_or(text)),
        Err(cause) => bail!(Execution, "Cannot read {origin} as UTF-8 text: {cause}"),
    }
}
