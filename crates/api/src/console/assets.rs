//! The console's files, which are in the binary.

use hyper::StatusCode;
use hyper::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, HeaderName, LOCATION, REFERRER_POLICY};

use crate::reply::{Failure, Outcome, Reply};
use crate::request::Request;

/// With no policy for Trusted Types, the browser refuses every way of turning text into markup or code.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; \
    trusted-types 'none'";

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../console/", $name)))),*]
    };
}

#[rustfmt::skip]
const FILES: &[(&str, &str)] = files![
    "index.html", "icon.svg", "theme.css", "layout.css", "parts.css",
    "main.js", "api.js", "dialog.js", "dom.js", "format.js", "list.js", "live.js", "login.js", "place.js", "shell.js",
    "shortcuts.js", "target.js", "value.js", "states.js", "results.js", "completion.js", "calls.js", "rehearsal.js",
    "stop.js",
    "pages/drift.js", "pages/events.js", "pages/fleet.js", "pages/jobs.js", "pages/keys.js", "pages/run.js",
];

pub async fn file(request: Request) -> Outcome {
    // The page names everything relative to itself.
    if request.tail.is_empty() && !request.head.uri.path().ends_with('/') {
        return Ok(Reply::empty(StatusCode::FOUND).with(LOCATION, "console/"));
    }
    let wanted = if request.tail.is_empty() { "index.html" } else { &request.tail };
    let &(name, text) = FILES.iter().find(|(name, _)| *name == wanted).ok_or_else(Failure::not_found)?;
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html",
        Some("css") => "text/css",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript",
    };
    Ok(Reply::bytes(&format!("{kind};charset=utf-8"), text)
        .with(CONTENT_SECURITY_POLICY, POLICY)
        .with(REFERRER_POLICY, "same-origin")
        .with(HeaderName::from_static("cross-origin-opener-policy"), "same-origin")
        .with(CACHE_CONTROL, "no-cache"))
}
