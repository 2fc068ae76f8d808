//! The one HTTP client. It checks certificates against the system's roots unless told otherwise.

mod agent;

use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use brine_value::limits::MAX_TEXT;
use brine_value::{Data, Error, ErrorKind, Result, Value, bail};

pub struct Request {
    pub method: String,
    /// It may carry `user:password@`, which becomes basic authentication.
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<Vec<u8>>,
    pub options: Options,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub verify: bool,
    /// Trusted in place of the system's roots.
    pub ca_bundle: Option<PathBuf>,
    pub connect_timeout: Duration,
    /// For the whole exchange, body included.
    pub timeout: Duration,
    pub follow_redirects: bool,
    pub proxy: Option<Proxy>,
}

#[derive(Clone, Debug)]
pub struct Proxy {
    pub host: String,
    pub port: u16,
    pub username: Option<String>,
    pub password: Option<String>,
    /// Hosts that are reached directly.
    pub except: Vec<String>,
}

/// An answer of any status. Reading it streams the body.
pub struct Response {
    pub status: u16,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    body: ureq::BodyReader<'static>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            verify: true,
            ca_bundle: None,
            connect_timeout: Duration::from_secs(20),
            timeout: Duration::from_secs(3600),
            follow_redirects: true,
            proxy: None,
        }
    }
}

impl Options {
    /// Reads Salt's settings: `ca_bundle`, `http_connect_timeout`, `http_request_timeout`, `proxy_host`
    /// and its relatives, and `no_proxy`.
    pub fn from_settings(setting: &dyn Fn(&str) -> Option<Data>) -> Self {
        let value = |name| setting(name).map(|data| data.thaw()).filter(Value::is_true);
        let text = |name| value(name).map(|value| value.to_string());
        let seconds = |name| Duration::try_from_secs_f64(value(name)?.as_float()?).ok();
        let proxy = || {
            let except = value("no_proxy").map(|hosts| hosts.one_or_many());
            Some(Proxy {
                host: text("proxy_host")?,
                port: text("proxy_port")?.parse().ok()?,
                username: text("proxy_username"),
                password: text("proxy_password"),
                except: except.unwrap_or_default().iter().map(Value::to_string).collect(),
            })
        };
        let defaults = Self::default();
        Self {
            ca_bundle: text("ca_bundle").map(PathBuf::from),
            connect_timeout: seconds("http_connect_timeout").unwrap_or(defaults.connect_timeout),
            timeout: seconds("http_request_timeout").unwrap_or(defaults.timeout),
            proxy: proxy(),
            ..defaults
        }
    }
}

impl Request {
    pub fn new(method: &str, url: &str, options: Options) -> Self {
        Self { method: method.to_uppercase(), url: url.into(), headers: Vec::new(), body: None, options }
    }
}

impl Response {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// `HTTP 404: Not Found`
    pub fn status_line(&self) -> String {
        let reason =
            ureq::http::StatusCode::from_u16(self.status).ok().and_then(|code| code.canonical_reason());
        format!("HTTP {}: {}", self.status, reason.unwrap_or("Unknown"))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| &**value)
    }

    /// The whole body, in memory.
    pub fn bytes(self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = self.take(MAX_TEXT as u64 + 1).read_to_end(&mut bytes);
        read.map_err(|error| Error::io("read the response", error))?;
        if bytes.len() > MAX_TEXT {
            bail!(Limit, "The response is larger than {} MiB", MAX_TEXT >> 20);
        }
        Ok(bytes)
    }
}

impl Read for Response {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.body.read(buffer)
    }
}

/// Fails only when there is no answer: a status such as 404 is a [`Response`].
pub fn send(request: &Request) -> Result<Response> {
    let agent = agent::build(&request.options)?;
    let mut builder =
        ureq::http::Request::builder().method(&*request.method).uri(request.url.replace(' ', "%20"));
    for (name, value) in &request.headers {
        builder = builder.header(name, value);
    }
    let sent = match &request.body {
        Some(body) => builder.body(&body[..]).map(|request| agent.run(request)),
        None => builder.body(()).map(|request| agent.run(request)),
    };
    let (head, body) = sent.unwrap_or_else(|error| Err(error.into())).map_err(explain)?.into_parts();
    let headers = (head.headers.iter())
        .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned()));
    Ok(Response { status: head.status.as_u16(), headers: headers.collect(), body: body.into_reader() })
}

fn explain(error: ureq::Error) -> Error {
    let (kind, message) = match error {
        ureq::Error::Timeout(_) => (ErrorKind::Timeout, error.to_string()),
        ureq::Error::Io(cause) => (ErrorKind::Os, cause.to_string()),
        // The detail quotes the address, password and all.
        ureq::Error::BadUri(_) => (ErrorKind::Value, "the address is not a valid URL".into()),
        _ => (ErrorKind::Os, error.to_string()),
    };
    let error = Error::new(kind, message);
    match error.message().contains("invalid peer certificate") {
        true => {
            error.with_hint("to trust a private authority, add it to the system's roots or set `ca_bundle`")
        }
        false => error,
    }
}

/// A URL without its user name and password, for messages.
pub fn redact(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    match authority.rsplit_once('@') {
        Some((_, host)) => format!("{scheme}://<redacted>@{host}{path}"),
        None => url.into(),
    }
}
