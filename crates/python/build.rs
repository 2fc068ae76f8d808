//! Embeds the Python files under `bundle/`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=bundle");
    let root = fs::canonicalize("bundle")?;
    let mut files = Vec::new();
    collect(&root, &mut files)?;
    files.sort();
    let (mut table, mut digest) = (String::new(), DefaultHasher::new());
    for file in &files {
        let name = file.strip_prefix(&root).map_err(io::Error::other)?;
        (name, fs::read(file)?).hash(&mut digest);
        table += &format!("({name:?}, include_str!({file:?})),\n");
    }
    let digest = digest.finish();
    let source =
        format!("const DIGEST: &str = \"{digest:016x}\";\nconst FILES: &[(&str, &str)] = &[{table}];\n");
    fs::write(Path::new(&env::var("OUT_DIR").map_err(io::Error::other)?).join("bundle.rs"), source)
}

fn collect(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            collect(&path, files)?;
        } else if path.extension().is_some_and(|extension| extension == "py") {
            files.push(path);
        }
    }
    Ok(())
}
