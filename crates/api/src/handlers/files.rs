//! The operator's own files: `app`, `static` and `favicon`.

use std::convert::Infallible;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use brine_host::open_regular;
use brine_master::off_thread;
use brine_value::Error;
use futures_util::stream;
use http_body_util::{BodyExt, StreamBody};
use hyper::StatusCode;
use hyper::body::{Bytes, Frame};
use hyper::header::{CACHE_CONTROL, CONTENT_LENGTH, ETAG};

use crate::reply::{Failure, Outcome, Reply, accepted};
use crate::request::Request;

const PIECE_BYTES: u64 = 64 << 10;
const TYPES: [(&str, &str); 19] = [
    ("css", "text/css"),
    ("gif", "image/gif"),
    ("htm", "text/html"),
    ("html", "text/html"),
    ("ico", "image/x-icon"),
    ("jpeg", "image/jpeg"),
    ("jpg", "image/jpeg"),
    ("js", "text/javascript"),
    ("json", "application/json"),
    ("mjs", "text/javascript"),
    ("pdf", "application/pdf"),
    ("png", "image/png"),
    ("svg", "image/svg+xml"),
    ("ttf", "font/ttf"),
    ("txt", "text/plain"),
    ("wasm", "application/wasm"),
    ("webp", "image/webp"),
    ("woff", "font/woff"),
    ("woff2", "font/woff2"),
];

/// As in Salt, a browser that opens any of the API's paths gets the app.
pub fn is_for_app(request: &Request) -> bool {
    let is_html_first = |accept| accepted(accept).first().is_some_and(|kind| kind == "text/html");
    request.site.settings.app.is_some() && request.header("accept").is_some_and(is_html_first)
}

pub async fn app(request: Request) -> Outcome {
    let path = request.site.settings.app.clone();
    send(&request, || path).await
}

pub async fn favicon(request: Request) -> Outcome {
    let path = request.site.settings.favicon.clone();
    send(&request, || path).await
}

pub async fn from_folder(request: Request) -> Outcome {
    let (root, relative) = (request.site.settings.static_folder.clone(), request.tail.clone());
    send(&request, move || beneath(&root?, &relative)).await
}

/// `None` for a path that leaves the root, even by a link, and for a hidden name such as `.git`.
fn beneath(root: &Path, relative: &str) -> Option<PathBuf> {
    let (root, is_hidden) =
        (fs::canonicalize(root).ok()?, relative.split('/').any(|name| name.starts_with('.')));
    fs::canonicalize(root.join(relative)).ok().filter(|path| !is_hidden && path.starts_with(&root))
}

async fn send(request: &Request, find: impl FnOnce() -> Option<PathBuf> + Send + 'static) -> Outcome {
    let open = || {
        let path = find()?;
        Some((open_regular(&path).inspect_err(|error| log::debug!("{error}")).ok()?, path))
    };
    let ((file, metadata), path) = off_thread(|| Ok(open())).await?.ok_or_else(Failure::not_found)?;
    let version = format!("\"{:x}-{:x}-{:x}\"", metadata.len(), metadata.ctime(), metadata.ctime_nsec());
    let reply = if request.header("if-none-match") == Some(&version) {
        Reply::empty(StatusCode::NOT_MODIFIED)
    } else {
        let extension = path.extension().unwrap_or_default();
        let known = TYPES.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known));
        let body = StreamBody::new(stream::unfold(file, next_piece)).boxed_unsync();
        Reply::body(known.map_or("application/octet-stream", |(_, kind)| kind), body)
            .with(CONTENT_LENGTH, &metadata.len().to_string())
    };
    Ok(reply.with(ETAG, &version).with(CACHE_CONTROL, "no-cache"))
}

/// A failure ends the body short of its length, and so the connection.
async fn next_piece(file: File) -> Option<(Result<Frame<Bytes>, Infallible>, File)> {
    let read = move || {
        let mut piece = Vec::new();
        (&file).take(PIECE_BYTES).read_to_end(&mut piece).map_err(|cause| Error::io("read a file", cause))?;
        Ok((piece, file))
    };
    let (piece, file) = off_thread(read).await.ok().filter(|(piece, _)| !piece.is_empty())?;
    Some((Ok(Frame::data(piece.into())), file))
}
