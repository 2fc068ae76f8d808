//! A Salt master's files, described and cut up as the minion expects them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use aws_lc_rs::digest;
use brine_protocol::{Bytes, CHUNK_SIZE, ContentHash, FileInfo, Reply};
use brine_text::hash::to_hex;
use brine_value::{Data, Result};
use parking_lot::Mutex;

use super::channel::Fields;
use super::requests::{Translator, failed};
use crate::msgpack::bytes_of;

/// With more, the table starts afresh.
const MAX_CONVERTED_HASHES: usize = 10_000;
/// The places in Python's `os.stat_result`. Some file servers give only the mode, or nothing.
const MODE: usize = 0;
const SIZE: usize = 6;
const USUAL_MODE: i64 = 0o644;

#[derive(Default)]
pub(super) struct Notes {
    /// The SHA-256 of each content that the master names by another `hash_type`.
    converted: Mutex<HashMap<String, ContentHash>>,
    /// The master's `file_buffer_size` is at least this, so a shorter piece is a file's last.
    longest_piece: AtomicUsize,
}

impl Translator {
    pub async fn environments(&self) -> Result<Reply> {
        Ok(Reply::Environments { names: self.names("_file_envs", Fields::new()).await? })
    }

    /// Salt's master disregards a slash at the end of the prefix, and lists the root as a directory.
    pub async fn listing(&self, saltenv: &str, prefix: &str) -> Result<Reply> {
        let fields = || vec![("saltenv", saltenv.into()), ("prefix", prefix.into())];
        let (files, directories, empty_directories, symlinks) = tokio::try_join!(
            self.names("_file_list", fields()),
            self.names("_dir_list", fields()),
            self.names("_file_list_emptydirs", fields()),
            self.ask_for_map("_symlink_list", fields()),
        )?;
        let is_wanted = |path: &String| path.starts_with(prefix) && path != ".";
        let wanted = |paths: Vec<String>| paths.into_iter().filter(is_wanted).collect();
        let symlinks =
            symlinks.as_map().unwrap_or_default().iter().map(|(link, to)| (link.to_string(), to.to_string()));
        Ok(Reply::Listing {
            files: wanted(files),
            directories: wanted(directories),
            empty_directories: wanted(empty_directories),
            symlinks: symlinks.filter(|(link, _)| is_wanted(link)).collect(),
        })
    }

    async fn names(&self, command: &str, fields: Fields) -> Result<Vec<String>> {
        let reply = self.channel.ask(command, fields).await?;
        let Some(names) = reply.as_list() else { return failed(command) };
        Ok(names.iter().filter_map(Data::as_str).map(String::from).collect())
    }

    pub async fn describe(&self, saltenv: &str, path: &str) -> Result<Reply> {
        let reply = self.channel.ask("_file_hash_and_stat", place(saltenv, path)).await?;
        let Some([hash, status]) = reply.as_list() else { return failed("_file_hash_and_stat") };
        let Some(digits) = hash.get("hsum").and_then(Data::as_str) else {
            return Ok(Reply::File { info: None });
        };
        let hash = match hash.get("hash_type").and_then(Data::as_str) {
            Some("sha256") => ContentHash::new(digits)?,
            _ => self.convert_hash(saltenv, path, digits).await?,
        };
        let field = |index: usize| status.as_list()?.get(index)?.as_int();
        let size = field(SIZE).and_then(|size| size.try_into().ok()).unwrap_or(FileInfo::UNKNOWN_SIZE);
        let mode = (field(MODE).unwrap_or(USUAL_MODE) & 0o7777) as u32;
        Ok(Reply::File { info: Some(FileInfo { hash, size, mode }) })
    }

    /// It takes one more reading of the file, the first time that this content is met.
    async fn convert_hash(&self, saltenv: &str, path: &str, foreign: &str) -> Result<ContentHash> {
        let converted = &self.memory.files.converted;
        if let Some(hash) = converted.lock().get(foreign) {
            return Ok(hash.clone());
        }
        let (mut hasher, mut offset) = (digest::Context::new(&digest::SHA256), 0);
        loop {
            let bytes = self.read(saltenv, path, offset).await?;
            hasher.update(&bytes);
            offset += bytes.len() as u64;
            if bytes.len() < CHUNK_SIZE {
                break;
            }
        }
        let hash = ContentHash::from_digest(&to_hex(hasher.finish().as_ref()));
        // If the file has changed meanwhile, what was read is not the content of that name.
        let now = self.channel.ask("_file_hash", place(saltenv, path)).await?;
        if now.get("hsum").and_then(Data::as_str) == Some(foreign) {
            let mut converted = converted.lock();
            if converted.len() >= MAX_CONVERTED_HASHES {
                converted.clear();
            }
            converted.insert(foreign.into(), hash.clone());
        }
        Ok(hash)
    }

    pub async fn chunk(&self, saltenv: &str, path: &str, offset: u64) -> Result<Reply> {
        Ok(Reply::Chunk { bytes: Bytes(self.read(saltenv, path, offset).await?.into()) })
    }

    /// A whole chunk, or what is left of the file, in however many pieces the master sends it.
    async fn read(&self, saltenv: &str, path: &str, offset: u64) -> Result<Vec<u8>> {
        let mut chunk = Vec::new();
        while chunk.len() < CHUNK_SIZE {
            let mut fields = place(saltenv, path);
            fields.push(("loc", (offset as i64 + chunk.len() as i64).into()));
            let reply = self.ask_for_map("_serve_file", fields).await?;
            let piece = reply.get("data").and_then(bytes_of).unwrap_or_default();
            chunk.extend_from_slice(piece);
            if piece.len() < self.memory.files.longest_piece.fetch_max(piece.len(), Ordering::Relaxed).max(1)
            {
                break;
            }
        }
        chunk.truncate(CHUNK_SIZE);
        Ok(chunk)
    }
}

/// Salt's master reads what follows a question mark as options, unless the path starts with a bar.
fn place(saltenv: &str, path: &str) -> Fields {
    let escape = if path.contains('?') { "|" } else { "" };
    vec![("path", format!("{escape}{path}").into()), ("saltenv", saltenv.into())]
}
