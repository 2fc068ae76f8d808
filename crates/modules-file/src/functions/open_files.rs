//! `file.open_files`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use brine_runtime::prelude::*;

pub static MODULE: Module = Module::new("file", &[&OPEN_FILES]);

/// Nothing for a process that has ended, or is somebody else's.
fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// A process's program and what it has open, but for sockets, pipes and deleted files.
fn files_of(process: &Path) -> BTreeSet<PathBuf> {
    let links = children(&process.join("fd")).chain([process.join("exe")]);
    links
        .filter_map(|link| link.read_link().ok())
        .filter(|path| path.is_absolute() && path.exists())
        .collect()
}

/// The ids of the processes that have each file open, or with `by_pid` the files of each process.
///
///     salt '*' file.open_files by_pid=True
#[function]
pub fn open_files(#[default(false)] by_pid: bool) -> Result<Dict> {
    let numbered =
        |process: PathBuf| Some((process.file_name()?.to_str()?.parse().ok()?, files_of(&process)));
    let processes: BTreeMap<u32, _> = children(Path::new("/proc")).filter_map(numbered).collect();
    if by_pid {
        return Ok(processes.into_iter().map(|(pid, files)| (pid, List::from_iter(files))).collect());
    }
    let mut users = BTreeMap::<_, Vec<u32>>::new();
    for (pid, files) in processes {
        files.into_iter().for_each(|file| users.entry(file).or_default().push(pid));
    }
    Ok(users.into_iter().collect())
}
