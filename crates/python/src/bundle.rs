//! Brine's own Python files. They are unpacked once, so that Python can keep them compiled.

use std::path::PathBuf;

use brine_host::{Access, temporary_name};
use brine_runtime::Context;
use brine_value::Result;

include!(concat!(env!("OUT_DIR"), "/bundle.rs"));

/// The source of Brine's stand-in for a module of Salt's library, such as `salt.utils.files`.
pub fn stand_in(module: &str) -> Option<&'static str> {
    let stem = format!("shim/{}", module.replace('.', "/"));
    let is_it = |path: &str| matches!(path.strip_prefix(&stem), Some(".py" | "/__init__.py"));
    FILES.iter().find(|(path, _)| is_it(path)).map(|(_, source)| *source)
}

pub fn unpack(context: &Context) -> Result<PathBuf> {
    let (folder, writer) = (context.config().path("cachedir").join("python").join(DIGEST), context.writer());
    if folder.exists() {
        return Ok(folder);
    }
    let draft = folder.with_file_name(temporary_name());
    let written = FILES.iter().try_for_each(|(name, text)| {
        let file = draft.join(name);
        writer.create_directory(file.with_file_name(""), Access::PRIVATE_DIRECTORY)?;
        writer.replace_file(file, text, Access::PRIVATE_FILE)
    });
    let published = written.and_then(|()| writer.rename(&draft, &folder));
    writer.remove(&draft)?;
    // Another job may have got there first.
    if folder.exists() { Ok(folder) } else { published.map(|()| folder) }
}
