//! The builds of Brine that can be sent, one for each architecture.

use std::fs::{self, File, Metadata};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use aws_lc_rs::digest;
use brine_config::Config;
use brine_host::{Access, Host, Writer, open_regular, private};
use brine_protocol::ContentHash;
use brine_text::hash::to_hex;
use brine_value::{Error, Result};

/// Always this very binary, even once an upgrade has replaced its file.
pub(crate) const OWN_BINARY: &str = "/proc/self/exe";
const PREFIX: &str = "brine-";

pub(crate) struct Binary {
    /// As `uname -m` gives it.
    architecture: String,
    /// Held open, so that what is sent is what was hashed.
    file: File,
    pub size: u64,
    pub hash: ContentHash,
}

/// The `ssh_binaries_dir` setting, or else `../lib/brine` from this binary's folder.
pub(crate) fn folder(settings: &Config) -> PathBuf {
    let beside = || Some(std::env::current_exe().ok()?.parent()?.parent()?.join("lib/brine"));
    let configured = settings.text("ssh_binaries_dir").map(|folder| PathBuf::from(&*folder));
    configured.or_else(beside).unwrap_or_default()
}

/// Each `brine-ARCHITECTURE` in the folder. This binary serves its own architecture if it is static, or has no rival.
pub(crate) fn available(settings: &Config) -> Result<Vec<Binary>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder(settings)).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let architecture = name.to_str().and_then(|name| name.strip_prefix(PREFIX));
        let is_plain = |name: &&str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        paths.extend(architecture.filter(is_plain).map(|name| (name.to_owned(), entry.path())));
    }
    let own = rustix::system::uname().machine().to_string_lossy().into_owned();
    if cfg!(target_feature = "crt-static") {
        paths.retain(|(architecture, _)| *architecture != own);
    }
    if !paths.iter().any(|(architecture, _)| *architecture == own) {
        paths.push((own, OWN_BINARY.into()));
    }
    let notes = settings.path("cachedir").join("ssh-binaries");
    paths.into_iter().map(|(architecture, path)| Binary::open(architecture, &path, &notes)).collect()
}

impl Binary {
    /// The hash is kept in `notes` for as long as the file stays as it is.
    fn open(architecture: String, path: &Path, notes: &Path) -> Result<Self> {
        let (file, metadata) = open_regular(path)?;
        let (note, stamp) = (notes.join(&architecture), stamp(&metadata));
        let noted = fs::read_to_string(&note).ok();
        let hash = match noted.and_then(|noted| ContentHash::new(noted.strip_prefix(&stamp)?).ok()) {
            Some(hash) => hash,
            None => {
                let hash = hash_of(&file, metadata.len())?;
                let write = |()| {
                    Writer::new(&Host::default()).replace_file(&note, stamp + &hash, Access::PRIVATE_FILE)
                };
                if let Err(error) = private::create_directory(notes).and_then(write) {
                    log::info!("The binary will be hashed at each start: {error}");
                }
                hash
            }
        };
        Ok(Self { architecture, file, size: metadata.len(), hash })
    }

    /// As `uname -sm` gives it.
    pub fn machine(&self) -> String {
        format!("Linux {}", self.architecture)
    }

    /// Passes the whole file to `write`. Any number of threads may do so at once.
    pub fn copy_to(&self, write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        read_through(&self.file, self.size, write)
    }
}

fn read_through(file: &File, size: u64, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut buffer = vec![0; 256 << 10];
    for offset in (0..size).step_by(buffer.len()) {
        let length = buffer.len().min((size - offset) as usize);
        let read = file.read_exact_at(&mut buffer[..length], offset);
        read.map_err(|cause| Error::io("read the binary to send", cause))?;
        take(&buffer[..length])?;
    }
    Ok(())
}

/// With the assembly that TLS brings along, since a first contact waits for this.
fn hash_of(file: &File, size: u64) -> Result<ContentHash> {
    let mut hasher = digest::Context::new(&digest::SHA256);
    read_through(file, size, |bytes| {
        hasher.update(bytes);
        Ok(())
    })?;
    Ok(ContentHash::from_digest(&to_hex(hasher.finish().as_ref())))
}

fn stamp(file: &Metadata) -> String {
    format!("{} {} {} {}.{} ", file.dev(), file.ino(), file.len(), file.ctime(), file.ctime_nsec())
}
