//! Writing an archive's entries to disk, unaided or with the system's `tar` and `unzip`.

use std::io::Read;
use std::path::{Path, PathBuf};

use brine_host::{Access, Command, Links, Writer};
use brine_runtime::prelude::*;
use brine_text::shell;
use brine_toolkit::tool;
use brine_value::FromValue;

use super::reader::{Archive, Entry, Kind};

/// How many names to report, if not all.
#[derive(Clone, Copy)]
pub struct Trim(pub Option<usize>);

impl FromValue for Trim {
    fn from_value(value: Value) -> Result<Self> {
        Ok(Self(match value {
            _ if !value.is_true() => None,
            Value::Bool(_) => Some(100),
            _ => Some(usize::from_value(value)?),
        }))
    }
}

impl Trim {
    pub fn cut(self, mut names: Vec<String>) -> Vec<String> {
        names.truncate(self.0.unwrap_or(usize::MAX));
        names
    }

    pub fn cut_with_note(self, names: Vec<String>) -> Vec<String> {
        let note = self.0.filter(|count| names.len() > *count);
        self.cut(names)
            .into_iter()
            .chain(note.map(|count| format!("List trimmed after {count} files.")))
            .collect()
    }
}

pub struct Unpacker<'a> {
    pub destination: &'a Path,
    pub keeps_modes: bool,
    pub excludes: &'a [String],
}

impl Unpacker<'_> {
    /// Returns the names. The archive must have passed [`super::confinement::check`].
    pub fn unpack(&self, context: &Context, archive: &Archive) -> Result<Vec<String>> {
        let is_root = context.host().accounts().current_user().is_some_and(|user| user.uid == 0);
        let (writer, mut names, mut directories) = (context.writer(), Vec::new(), Vec::new());
        archive.visit(context, true, &mut |mut entry, contents| {
            if self.excludes.contains(&entry.name()) {
                return Ok(());
            }
            names.push(entry.name());
            let mode = entry.access.mode.filter(|_| self.keeps_modes);
            entry.access = Access { mode, ..if is_root { entry.access } else { Access::KEEP } };
            entry.path = self.destination.join(&entry.path).components().collect();
            self.write(writer, &entry, contents)?;
            directories.extend(Some(entry).filter(|entry| entry.kind == Kind::Directory));
            Ok(())
        })?;
        // Last, as filling a folder needs the right to write and changes its time.
        for directory in directories.iter().rev() {
            writer.set_access(&directory.path, directory.access, Links::Keep)?;
            set_time(writer, directory)?;
        }
        Ok(names)
    }

    fn write(&self, writer: Writer, entry: &Entry, contents: &mut dyn Read) -> Result<()> {
        let path = &entry.path;
        writer.create_directory(path.parent().unwrap_or(path), Access::KEEP)?;
        match &entry.kind {
            Kind::Directory => writer.create_directory(path, Access::KEEP),
            Kind::File => {
                let mut draft = writer.draft(path, entry.access, Links::Keep)?;
                draft.fill(contents)?;
                draft.commit_unsynced()?;
                set_time(writer, entry)
            }
            Kind::Symlink(target) => {
                writer.symlink(target, path)?;
                writer.set_owner(path, entry.access.user, entry.access.group, Links::Keep)
            }
            Kind::HardLink(target) => writer.hard_link(self.destination.join(target), path),
            Kind::Special => Err(special_file(entry)),
        }
    }
}

pub fn special_file(entry: &Entry) -> Error {
    let message = format!("'{}' is a device or a FIFO", entry.path.display());
    Error::new(ErrorKind::Execution, message).with_hint("set `options`, so that the system's tar extracts it")
}

fn set_time(writer: Writer, entry: &Entry) -> Result<()> {
    entry.modified.map_or(Ok(()), |time| writer.set_times(&entry.path, Some(time), Some(time)))
}

/// `options` may start with letters that have no dash, as in `z --strip-components=1`.
pub fn tar_command(view: &View, archive: &Path, destination: &Path, options: &str) -> Result<Command> {
    let words = shell::split(options)?.into_iter();
    let mut words = words.filter(|word| !["v", "-v", "--verbose"].contains(&word.as_str())).peekable();
    let letters =
        words.next_if(|word| !word.starts_with('-')).unwrap_or_default().replace(['x', 'v', 'f'], "");
    Ok(tool::command(view, "tar")?
        .arg(format!("xv{letters}"))
        .args(words)
        .arg("-f")
        .arg(archive)
        .cwd(destination))
}

pub fn unzip_command(view: &View, archive: &Path, destination: &Path, options: &str) -> Result<Command> {
    let command = tool::command(view, "unzip")?.args(shell::split(options)?);
    Ok(command.arg(operand(archive)).arg("-d").arg(destination).merge_stderr())
}

/// A path that no tool takes for an option.
pub fn operand(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    if path.as_os_str().as_encoded_bytes().starts_with(b"-") {
        Path::new(".").join(path)
    } else {
        path.into()
    }
}

/// The lines that a tool prints, or its complaint.
pub fn lines_of(context: &Context, command: &Command) -> Result<Vec<String>> {
    Ok(tool::printed(&context.writer().run(command)?)?.lines().map(Into::into).collect())
}
