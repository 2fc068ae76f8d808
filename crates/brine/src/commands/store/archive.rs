//! The file of a backup: a gzipped tar of [`MARK`], the store, and `pki_dir` as [`KEYS`].

use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use brine_value::{Error, ErrorKind, Result};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use tar::{Archive, Builder, Entry, EntryType, Header};

use super::places::STORE;

/// The first entry, which holds the version of the format.
const MARK: &str = "brine-backup";
const VERSION: u32 = 1;
const KEYS: &str = "pki";

/// Something in `pki_dir`.
pub struct KeyFile {
    /// From `pki_dir`, which itself has an empty one.
    pub path: PathBuf,
    pub mode: u32,
    /// For how long an entry of `minions_autosign` has stood.
    pub modified: u64,
    /// `None` for a folder.
    pub content: Option<Vec<u8>>,
}

/// A folder must come before what it holds.
pub fn write(to: impl Write, store: &Path, keys: &[KeyFile]) -> io::Result<()> {
    let mut archive = Builder::new(GzEncoder::new(to, Compression::fast()));
    let mut add = |path: &Path, kind, (mode, modified), size, content: &mut dyn Read| {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_mtime(modified);
        header.set_size(size);
        archive.append_data(&mut header, path, content)
    };
    let (own, version) = ((0o600, brine_master::now().unsigned_abs()), format!("{VERSION}\n"));
    add(Path::new(MARK), EntryType::Regular, own, version.len() as u64, &mut version.as_bytes())?;
    add(Path::new(STORE), EntryType::Regular, own, store.metadata()?.len(), &mut File::open(store)?)?;
    for KeyFile { path, mode, modified, content } in keys {
        let kind = if content.is_some() { EntryType::Regular } else { EntryType::Directory };
        let mut content = content.as_deref().unwrap_or_default();
        add(&Path::new(KEYS).join(path), kind, (*mode, *modified), content.len() as u64, &mut content)?;
    }
    archive.into_inner()?.finish().map(drop)
}

/// Writes the store to the new file `store`, and `pki_dir` as the new folder `keys`. It reads to the very end, where
/// gzip has the checksum.
pub fn unpack(file: &Path, store: &Path, keys: &Path) -> Result<()> {
    let unpack = || {
        let mut archive = Archive::new(GzDecoder::new(BufReader::new(File::open(file)?)));
        let mut entries = archive.entries()?;
        check_mark(entries.next())?;
        for entry in entries {
            let mut entry = entry?;
            let path = entry.path()?.into_owned();
            let is_plain = path.components().all(|part| matches!(part, Component::Normal(_)));
            match path.strip_prefix(KEYS) {
                Ok(inner) if is_plain => extract(&mut entry, &keys.join(inner))?,
                _ if path == Path::new(STORE) => extract(&mut entry, store)?,
                _ => return Err(io::Error::other(format!("it holds the stray path {path:?}"))),
            }
        }
        io::copy(&mut archive.into_inner(), &mut io::sink())?;
        if !store.is_file() || !keys.join("master.pem").is_file() {
            return Err(io::Error::other("it lacks the store or the master's key"));
        }
        Ok(())
    };
    unpack().map_err(|cause: io::Error| {
        Error::new(ErrorKind::Value, format!("Cannot restore {}: {cause}", file.display()))
            .with_hint("nothing has been changed")
    })
}

fn check_mark(first: Option<io::Result<Entry<impl Read>>>) -> io::Result<()> {
    let mut text = String::new();
    if let Some(Ok(entry)) = first
        && *entry.path_bytes() == *MARK.as_bytes()
    {
        entry.take(16).read_to_string(&mut text)?;
    }
    match text.trim().parse() {
        Ok(VERSION) => Ok(()),
        Ok(other) => {
            Err(io::Error::other(format!("its format is version {other}, and this Brine knows {VERSION}")))
        }
        Err(_) => Err(io::Error::other("it was not made by `brine store backup`")),
    }
}

/// No link is ever made, so no later entry can be led elsewhere.
fn extract(entry: &mut Entry<impl Read>, to: &Path) -> io::Result<()> {
    let mode = entry.header().mode()? & 0o777;
    match entry.header().entry_type() {
        EntryType::Directory => {
            fs::create_dir(to)?;
            fs::set_permissions(to, Permissions::from_mode(mode | 0o700))
        }
        EntryType::Regular => {
            let mut file = File::options().write(true).create_new(true).mode(0o600).open(to)?;
            io::copy(entry, &mut file)?;
            let age = std::time::Duration::from_secs(entry.header().mtime()?);
            file.set_modified(std::time::UNIX_EPOCH.checked_add(age).unwrap_or(std::time::UNIX_EPOCH))?;
            file.set_permissions(Permissions::from_mode(mode))
        }
        _ => Err(io::Error::other(format!("{:?} is neither a file nor a folder", entry.path()?))),
    }
}
