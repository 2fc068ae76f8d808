//! Changing part of a file. Each kind of edit is a pure function from the old text to the new, so a
//! dry run and a real run cannot disagree.

pub mod block;
pub mod comment;
pub mod line;
pub mod replace;

use std::path::{Path, PathBuf};

use brine_host::{Access, Links, open_regular, read_regular, resolve_links};
use brine_runtime::prelude::*;
use brine_value::FromValue;

use crate::content::{Content, is_binary};
use crate::copying::link_target;
use crate::{diff, paths};

/// What is added to a file's name to name the copy kept before an edit. False keeps none.
#[derive(Clone, Default)]
pub struct BackupSuffix(pub Option<String>);

impl FromValue for BackupSuffix {
    fn from_value(value: Value) -> Result<Self> {
        Ok(Self(value.is_true().then(|| value.to_string())))
    }
}

pub struct Edit {
    path: PathBuf,
    pub old: Vec<u8>,
    pub new: Vec<u8>,
    backup: BackupSuffix,
}

impl Edit {
    /// An edit that changes nothing yet.
    pub fn open(path: &str, backup: BackupSuffix) -> Result<Self> {
        let old = read_regular(path)?;
        Ok(Self { path: path.into(), new: old.clone(), old, backup })
    }

    /// As [`Self::open`], refusing a binary file.
    pub fn open_text(path: &str, backup: BackupSuffix) -> Result<Self> {
        let edit = Self::open(path, backup)?;
        if is_binary(&edit.old) {
            bail!(Invocation, "Cannot perform string replacements on a binary file: {path}");
        }
        Ok(edit)
    }

    /// As [`Self::open_text`], taking a missing file as empty.
    pub fn open_or_start(path: &str, backup: BackupSuffix) -> Result<Self> {
        match Path::new(path).exists() {
            true => Self::open_text(path, backup),
            false => {
                Ok(Self { path: path.into(), old: Vec::new(), new: Vec::new(), backup: BackupSuffix(None) })
            }
        }
    }

    /// Makes the edit on the file as UTF-8 text. A byte order mark is kept, and is no part of the first line.
    pub fn rewrite(mut self, change: impl FnOnce(&str) -> Result<String>) -> Result<Self> {
        let whole = utf8(&self.path, &self.old)?;
        let text = whole.strip_prefix('\u{feff}').unwrap_or(whole);
        self.new = [&whole[..whole.len() - text.len()], &change(text)?].concat().into_bytes();
        Ok(self)
    }

    pub fn is_change(&self) -> bool {
        self.old != self.new
    }

    pub fn diff(&self) -> String {
        diff::of_edit(&self.old, &self.new)
    }

    /// What the editing functions answer: the diff, or only whether there is one.
    pub fn report(&self, show_changes: bool) -> Value {
        if show_changes { self.diff().into() } else { self.is_change().into() }
    }

    pub fn apply(&self, context: &Context) -> Result<()> {
        if !self.is_change() {
            return Ok(());
        }
        if let Some(suffix) = &self.backup.0 {
            self.back_up(context, suffix)?;
        }
        context.writer().replace_file(&self.path, &self.new, Access::KEEP)
    }

    /// The copy goes beside the real file, and a link gets a link to it.
    fn back_up(&self, context: &Context, suffix: &str) -> Result<()> {
        let suffixed = |path: &Path| {
            let mut name = path.as_os_str().to_owned();
            name.push(suffix);
            name
        };
        let real = resolve_links(&self.path)?;
        let access = Access::of(&open_regular(&real)?.1);
        Content::file(&real).write(context.writer(), suffixed(&real), access, Links::Keep)?;
        if self.path.is_symlink() {
            let target = link_target(&self.path)?;
            let is_direct = !self.path.with_file_name(&target).is_symlink();
            context
                .writer()
                .symlink(suffixed(if is_direct { &target } else { &real }), suffixed(&self.path))?;
        }
        Ok(())
    }
}

/// The path that an editing function is given, expanded. `None` if it is missing, and may be.
pub fn existing(view: &View, path: &str, may_be_missing: bool) -> Result<Option<String>> {
    let path = paths::expand(view, path);
    match Path::new(&path).exists() {
        false if !may_be_missing => bail!(Invocation, "File not found: {path}"),
        exists => Ok(exists.then_some(path)),
    }
}

pub fn utf8(path: impl AsRef<Path>, bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|error| {
        Error::new(ErrorKind::Value, format!("{} is not UTF-8 text: {error}", path.as_ref().display()))
    })
}

/// `lines` as they are added after `old`: each with a newline, and one first if `old` lacks its last.
pub fn addition<T: AsRef<str>>(old: &[u8], lines: &[T]) -> String {
    let missing_newline = if old.is_empty() || old.ends_with(b"\n") { "" } else { "\n" };
    [missing_newline].into_iter().chain(lines.iter().flat_map(|line| [line.as_ref(), "\n"])).collect()
}
