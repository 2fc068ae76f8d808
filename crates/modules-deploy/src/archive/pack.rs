//! Making a zip archive.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use brine_host::{Access, Links, metadata, open_regular, scratch_file};
use brine_modules_file::content::Content;
use brine_modules_file::walk::walk;
use brine_runtime::prelude::*;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// Packs `sources` and all below them under names relative to `base`, and returns those names.
pub fn zip(context: &Context, target: &Path, base: &Path, sources: &[PathBuf]) -> Result<Vec<String>> {
    let (mut zip, mut names) = (ZipWriter::new(scratch_file(target.parent().unwrap_or(target))?), Vec::new());
    for source in sources.iter().map(|source| base.join(source)) {
        let below = walk(context, &source, None, Links::Keep)?.into_iter().map(|entry| entry.path);
        for path in [source].into_iter().chain(below).filter(|path| path != target) {
            let name = path.strip_prefix(base).unwrap_or(&path).to_string_lossy();
            names.push(add(&mut zip, &path, name.trim_matches('/'))?);
        }
    }
    let packed =
        zip.finish().map_err(|error| Error::io(format_args!("write {}", target.display()), error))?;
    Content::Unnamed(packed).write(context.writer(), target, Access::KEEP, Links::Follow)?;
    Ok(names)
}

/// A link is stored as what it leads to.
fn add(zip: &mut ZipWriter<File>, path: &Path, name: &str) -> Result<String> {
    let failed = |error: io::Error| Error::io(format_args!("pack {}", path.display()), error);
    let found = metadata(path, Links::Follow)?.ok_or_else(|| failed(io::ErrorKind::NotFound.into()))?;
    let options = SimpleFileOptions::default().unix_permissions(found.mode());
    if found.is_dir() {
        let name = format!("{}/", if name.is_empty() { "." } else { name });
        zip.add_directory(name.as_str(), options).map_err(|error| failed(error.into()))?;
        return Ok(name);
    }
    let options = options.large_file(found.len() >= u64::from(u32::MAX));
    zip.start_file(name, options).map_err(|error| failed(error.into()))?;
    io::copy(&mut open_regular(path)?.0, zip).map_err(failed)?;
    Ok(name.into())
}
