//! Questions put to the engine itself, for the listings that the client shows only as tables.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use brine_runtime::prelude::*;
use brine_text::url;
use brine_value::json;
use brine_value::limits::MAX_TEXT;

use super::{client, spelling};
use crate::change::setting;

const TIME_TO_ANSWER: Duration = Duration::from_secs(60);
const TIME_TO_PRUNE: Duration = Duration::from_secs(3600);

/// The socket that the client uses too.
fn socket(view: &View) -> Result<String> {
    let inherited =
        || view.host().child_variable("DOCKER_HOST").map(|host| host.to_string_lossy().into_owned());
    let address = match setting(view, "docker.url")?.or_else(inherited) {
        Some(address) => address,
        None => client::ask(view, ["context", "inspect", "--format", "{{.Endpoints.docker.Host}}"])?,
    };
    match address.strip_prefix("unix://") {
        Some(path) => Ok(format!("/{}", path.trim_start_matches('/'))),
        None => bail!(Execution, "This function needs an engine on a Unix socket, not {address}"),
    }
}

fn exchange(view: &View, request: &str, patience: Duration) -> Result<Value> {
    let path = socket(view)?;
    let talk = || -> io::Result<String> {
        let (mut stream, mut answer) = (UnixStream::connect(&path)?, String::new());
        stream.set_read_timeout(Some(patience))?;
        // In HTTP 1.0 the answer is not chunked, and ends with the connection.
        stream.write_all(
            format!("{request} HTTP/1.0\r\nHost: docker\r\nContent-Length: 0\r\n\r\n").as_bytes(),
        )?;
        stream.take(MAX_TEXT as u64).read_to_string(&mut answer).map(|_| answer)
    };
    let answer = talk().map_err(|cause| {
        Error::new(ErrorKind::Execution, format!("Cannot ask the engine at {path}: {cause}"))
    })?;
    let (head, body) = answer.split_once("\r\n\r\n").unwrap_or((&answer, ""));
    let status = head.split(' ').nth(1).unwrap_or_default();
    if !status.starts_with('2') {
        let message = json::load(body).ok().and_then(|error| error.get("message"));
        bail!(Execution, "Error {status}: {}", message.unwrap_or_else(|| body.trim().into()));
    }
    json::load(body)
}

pub fn get(view: &View, path: &str) -> Result<Value> {
    exchange(view, &format!("GET {path}"), TIME_TO_ANSWER)
}

pub fn prune(context: &Context, kind: &str, filters: &Dict) -> Result<Value> {
    exchange(context, &format!("POST /{kind}/prune?{}", filter_query(filters)?), TIME_TO_PRUNE)
}

/// Filters as the engine takes them, in which each has a list of texts.
pub fn filter_query(filters: &Dict) -> Result<String> {
    let listed = |(name, value): (Value, Value)| match value {
        Value::Bool(flag) => Ok((name, vec![flag.to_string()])),
        _ => Ok((name, spelling::several(&value)?)),
    };
    let given = filters
        .pairs()
        .into_iter()
        .filter(|(name, value)| !value.is_none() && !name.to_str().starts_with("__"));
    let text = json::dump(&given.map(listed).collect::<Result<Dict>>()?.into(), &json::Style::default())?;
    Ok(format!("filters={}", url::quote(text.as_bytes(), true)))
}
