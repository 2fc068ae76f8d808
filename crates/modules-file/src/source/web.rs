//! Downloads, and the copies of them that are kept under the cache folder.

use std::io;
use std::path::{Path, PathBuf};

use brine_host::{Access, Links, read_regular, scratch_file};
use brine_http::{Options, Request, redact};
use brine_runtime::prelude::*;
use brine_text::hash::Algorithm;

use super::Fetched;
use super::checksum::Checksum;
use crate::content::Content;

const NOT_MODIFIED: u16 = 304;

/// Leaves room for `.etag` within the 255 bytes of a file name.
const MAX_CACHED_NAME: usize = 240;

#[derive(Clone, Copy)]
pub struct Policy {
    pub verify_ssl: bool,
    /// Take any cached copy, without asking the server.
    pub trust_cache: bool,
    /// Ask the server whether the cached copy is still good.
    pub use_etag: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self { verify_ssl: true, trust_cache: false, use_etag: false }
    }
}

fn request(view: &View, method: &str, url: &str, policy: Policy) -> Request {
    let options = Options::from_settings(&|name| view.config().get(name));
    Request::new(method, url, Options { verify: policy.verify_ssl, ..options })
}

pub fn exists(view: &View, url: &str, policy: Policy) -> bool {
    let response = brine_http::send(&request(view, "HEAD", url, policy));
    let response = response.inspect_err(|error| log::warn!("Cannot reach {}: {error}", redact(url)));
    response.is_ok_and(|response| response.is_success())
}

/// The host and port, and all that follows them.
pub fn split(url: &str) -> (&str, &str) {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    (authority.rsplit('@').next().unwrap_or(authority), path)
}

/// Where a copy of `url` is kept. No URL leads out of the cache.
pub fn cache_path(view: &View, url: &str) -> PathBuf {
    cache_path_in(view, &view.saltenv(), url)
}

pub fn cache_path_in(view: &View, saltenv: &str, url: &str) -> PathBuf {
    let (host, path) = split(url);
    let mut name = format!("{saltenv}/{}/{}", host.replace(':', ""), path.replacen('?', "-", 1));
    if name.len() > MAX_CACHED_NAME || name.ends_with('/') || name.split('/').any(|part| part == "..") {
        name = Algorithm::Sha256.hex(name);
    }
    let mut cached = view.config().path("cachedir").join("extrn_files");
    cached.extend(name.split('/'));
    cached
}

fn tag_path(cached: &Path) -> PathBuf {
    cached.with_added_extension("etag")
}

/// The cached copy if it will do, or else a download that leaves no trace until it is [`keep`]t.
pub fn fetch(view: &View, url: &str, checksum: Option<&Checksum>, policy: Policy) -> Result<Fetched> {
    let path = cache_path(view, url);
    let cached = Fetched { content: Content::file(&path), mode: None, tag: None };
    let mut request = request(view, "GET", url, policy);
    if path.is_file() {
        if checksum.map_or(Ok(policy.trust_cache && !policy.use_etag), |sum| sum.matches(&cached.content))? {
            return Ok(cached);
        }
        if let (true, None, Ok(tag)) = (policy.use_etag, checksum, read_regular(tag_path(&path))) {
            request.headers.push(("If-None-Match".into(), String::from_utf8_lossy(&tag).trim().into()));
        }
    }
    let reading =
        |cause: &str| format!("Error: {cause} reading {}", split(url).1.split('?').next().unwrap_or("/"));
    let mut response =
        brine_http::send(&request).map_err(|error| error.reword(ErrorKind::Execution, reading))?;
    if response.status == NOT_MODIFIED && !request.headers.is_empty() {
        return Ok(cached);
    }
    if !response.is_success() {
        bail!(Execution, "{}", reading(&response.status_line()));
    }
    // The temporary folder is often held in memory.
    let mut file =
        scratch_file(&view.config().path("cachedir")).or_else(|_| scratch_file(&std::env::temp_dir()))?;
    io::copy(&mut response, &mut file)
        .map_err(|error| Error::io(format_args!("download {}", redact(url)), error))?;
    let tag = response.header("etag").filter(|_| policy.use_etag).map(String::from);
    Ok(Fetched { content: Content::Unnamed(file), mode: None, tag })
}

/// Puts a fresh download in the cache, and says where it is.
pub fn keep(context: &Context, url: &str, content: &Content, tag: Option<&str>) -> Result<PathBuf> {
    let (writer, path) = (context.writer(), cache_path(context, url));
    if let Content::Unnamed(_) = content {
        writer.create_directory(path.parent().unwrap_or(&path), Access::PRIVATE_DIRECTORY)?;
        writer.remove(tag_path(&path))?;
        content.write(writer, &path, Access::PRIVATE_FILE, Links::Keep)?;
        if let Some(tag) = tag {
            writer.replace_file(tag_path(&path), tag, Access::PRIVATE_FILE)?;
        }
    }
    Ok(path)
}

pub fn forget(context: &Context, url: &str) -> Result<()> {
    let path = cache_path(context, url);
    if path.is_file() {
        context.writer().remove(tag_path(&path))?;
        context.writer().remove(path)?;
    }
    Ok(())
}
