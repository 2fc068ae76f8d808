//! The small private files that state runs keep in the cache directory.

use std::path::Path;

use brine_host::{Access, Links};
use brine_runtime::Context;
use brine_value::{Data, Dict, Error, ErrorKind, Result, Value};

/// Each file is MessagePack: `{format: FORMAT, content: {...}}`.
const FORMAT: i64 = 1;

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Dict>> {
    if brine_host::metadata(path, Links::Follow)?.is_none() {
        return Ok(None);
    }
    let stored = rmp_serde::from_slice::<Data>(&brine_host::read_regular(path)?).ok();
    let stored = stored.filter(|stored| stored.get("format").and_then(Data::as_int) == Some(FORMAT));
    match stored.as_ref().and_then(|stored| stored.get("content")) {
        Some(content) => Ok(Some(content.thaw_dict())),
        None => {
            let sentence =
                format!("{} is damaged, or was written by another program or version", path.display());
            Err(Error::new(ErrorKind::Execution, sentence).with_hint("remove it"))
        }
    }
}

pub fn write(context: &Context, path: &Path, content: &Dict) -> Result<()> {
    let stored = Data::map([("format", FORMAT.into()), ("content", Value::from(content).freeze()?)]);
    let bytes = rmp_serde::to_vec(&stored)
        .map_err(|error| Error::new(ErrorKind::Value, format!("Cannot write {}: {error}", path.display())))?;
    if let Some(directory) = path.parent() {
        context.writer().create_directory(directory, Access::KEEP)?;
    }
    context.writer().replace_file(path, bytes, Access::PRIVATE_FILE)
}

/// The names in a directory, sorted. One that does not exist has none.
pub fn names_in(directory: &Path) -> Result<Vec<String>> {
    let failed = |error| Error::io(format_args!("list {}", directory.display()), error);
    let entries = match std::fs::read_dir(directory) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(failed)?,
    };
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<std::io::Result<Vec<_>>>().map_err(failed)?;
    names.sort();
    Ok(names)
}
