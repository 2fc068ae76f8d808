//! The `cp` functions that send files to the master.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use brine_host::open_regular;
use brine_protocol::files::Upload;
use brine_protocol::{Bytes, CHUNK_SIZE, ContentHash, Reply, Request, ServedPath};
use brine_runtime::prelude::*;
use brine_text::hash::to_hex;
use brine_text::{glob, path};
use sha2::{Digest, Sha256};

use crate::upstream;

pub static MODULE: Module = Module::new("cp", &[&PUSH, &PUSH_DIR]);

/// Sends a file to the master, which keeps it beneath `minions/ID/files` in its `cachedir`, under the same path or
/// `upload_path`. The master needs `file_recv: True`. With `keep_symlinks`, a link's own path is used.
///
///     salt '*' cp.push /etc/fstab
#[function]
pub fn push(
    context: &Context,
    path: &str,
    #[default(false)] keep_symlinks: bool,
    upload_path: Option<&str>,
    #[default(false)] remove_source: bool,
) -> Result<bool> {
    report(context, path, || {
        let resolved = resolve(path)?;
        let source = if keep_symlinks { PathBuf::from(path) } else { resolved };
        send(context, &source, upload_path)?;
        if remove_source {
            context.writer().remove(&source)?;
        }
        Ok(())
    })
}

/// Sends the files beneath a folder to the master, as `cp.push` does. `glob` selects them by name.
///
///     salt '*' cp.push_dir /etc/modprobe.d glob='*.conf'
#[function]
pub fn push_dir(
    context: &Context,
    path: &str,
    glob: Option<&str>,
    upload_path: Option<&str>,
) -> Result<bool> {
    report(context, path, || {
        let root = resolve(path)?;
        if !root.is_dir() {
            return send(context, &root, upload_path);
        }
        let mut files = files_beneath(&root)?;
        let name = |file: &Path| file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        files.retain(|file| glob.is_none_or(|pattern| glob::matches(pattern, &name(file))));
        if files.is_empty() {
            bail!(NotFound, "it holds no such files");
        }
        files.iter().try_for_each(|file| {
            let relative = file.strip_prefix(&root).unwrap_or(file).to_string_lossy();
            let upload_path = upload_path.map(|folder| path::join(folder, &relative));
            send(context, &resolve(&file.to_string_lossy())?, upload_path.as_deref())
        })
    })
}

/// Salt answers a failure with `False`, so its cause goes to the log.
fn report(view: &View, path: &str, push: impl FnOnce() -> Result<()>) -> Result<bool> {
    let outcome = push().inspect_err(|error| log::error!("cp.push failed for {path}: {error}"));
    view.job().cancel.check().map(|()| outcome.is_ok())
}

fn resolve(path: &str) -> Result<PathBuf> {
    if path.contains("../") || !path::is_absolute(path) {
        bail!(Invocation, "the path must be absolute, with no '../'");
    }
    fs::canonicalize(path).map_err(|cause| Error::io(format_args!("read {path}"), cause))
}

/// Links to folders are not followed.
fn files_beneath(root: &Path) -> Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        let unreadable = |cause| Error::io(format_args!("list {}", folder.display()), cause);
        for entry in fs::read_dir(&folder).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            if entry.file_type().map_err(unreadable)?.is_dir() {
                folders.push(entry.path());
            } else if !entry.path().is_dir() {
                files.push(entry.path());
            }
        }
    }
    files.sort();
    Ok(files)
}

fn send(view: &View, source: &Path, upload_path: Option<&str>) -> Result<()> {
    let name = upload_path.filter(|name| !name.is_empty()).map_or(source.to_string_lossy(), Into::into);
    let path = ServedPath::new(&path::normalize(&ServedPath::new(name.trim_start_matches('/'))?))?;
    let (file, metadata) = open_regular(source)?;
    let (master, mut hasher, mut offset) = (upstream(view)?, Sha256::new(), 0);
    loop {
        view.job().cancel.check()?;
        let mut bytes = Vec::new();
        let read = (&file).take(CHUNK_SIZE as u64).read_to_end(&mut bytes);
        let length = read.map_err(|cause| Error::io(format_args!("read {}", source.display()), cause))?;
        hasher.update(&bytes);
        let is_last = length < CHUNK_SIZE;
        let hash = is_last.then(|| ContentHash::from_digest(&to_hex(&hasher.clone().finalize())));
        let part =
            Upload { path: path.clone(), size: metadata.len(), offset, bytes: Bytes(bytes.into()), hash };
        match master.ask(Request::Upload(part))? {
            Reply::Done {} if is_last => return Ok(()),
            Reply::Done {} => offset += length as u64,
            other => return other.unexpected(),
        }
    }
}
