//! Answers and errors, in the format that the request asked for.

use std::convert::Infallible;

use brine_protocol::login::{Rebuff, Refusal};
use brine_value::{Data, Error, Result, Str, json};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use hyper::{Response, StatusCode};

pub(crate) const JSON: &str = "application/json";
pub(crate) const YAML: &str = "application/x-yaml";

pub(crate) type Body = UnsyncBoxBody<Bytes, Infallible>;
pub(crate) type Outcome<T = Reply> = Result<T, Failure>;

pub(crate) struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    content: Content,
}

enum Content {
    Data(Data),
    Ready(Body),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Format {
    #[default]
    Json,
    Yaml,
}

#[derive(Debug)]
pub(crate) struct Failure {
    status: StatusCode,
    message: String,
    refusal: Option<Refusal>,
    /// For the audit log, if the master has not seen the request.
    pub rebuff: Option<Box<Rebuff>>,
    /// The returns of the chunks that ran before it.
    completed: Option<Vec<Data>>,
}

impl Reply {
    pub fn data(data: Data) -> Self {
        Self { status: StatusCode::OK, headers: HeaderMap::new(), content: Content::Data(data) }
    }

    /// In Salt's envelope.
    pub fn returning(data: impl Into<Data>) -> Self {
        Self::data(Data::map([("return", data)]))
    }

    pub fn empty(status: StatusCode) -> Self {
        Self { status, headers: HeaderMap::new(), content: Content::Ready(Body::default()) }
    }

    pub fn bytes(content_type: &str, bytes: impl Into<Bytes>) -> Self {
        Self::body(content_type, Full::new(bytes.into()).boxed_unsync())
    }

    pub fn body(content_type: &str, body: Body) -> Self {
        Self { content: Content::Ready(body), ..Self::empty(StatusCode::OK) }.with(CONTENT_TYPE, content_type)
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// A value with a control character is left out.
    pub fn with(mut self, name: HeaderName, value: &str) -> Self {
        self.headers.extend(HeaderValue::from_str(value).map(|value| (name, value)));
        self
    }

    pub fn into_response(self, format: Format) -> Response<Body> {
        let Self { status, mut headers, content } = self;
        let body = match content {
            Content::Ready(body) => body,
            Content::Data(data) => match format.write(&data) {
                Ok(text) => {
                    headers.insert(CONTENT_TYPE, HeaderValue::from_static(format.content_type()));
                    Full::from(text).boxed_unsync()
                }
                Err(error) => {
                    let message = format!("Could not serialize the return data from Salt. {error}");
                    return Self::from(Failure::internal(message)).into_response(format);
                }
            },
        };
        headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("private, no-store"));
        let mut response = Response::new(body);
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        response
    }
}

impl Format {
    /// `None` if the `Accept` header allows neither.
    pub fn asked_by(accept: &str) -> Option<Self> {
        let format = |kind: &str| match kind {
            "" | "*/*" | "application/*" | JSON => Some(Self::Json),
            YAML | "application/yaml" | "text/yaml" => Some(Self::Yaml),
            _ => None,
        };
        accepted(accept).into_iter().find_map(|kind| format(&kind))
    }

    fn content_type(self) -> &'static str {
        match self {
            Self::Json => JSON,
            Self::Yaml => YAML,
        }
    }

    fn write(self, data: &Data) -> Result<String> {
        match self {
            Self::Json => to_json(data),
            Self::Yaml => {
                brine_yaml::dump(&data.thaw(), &brine_yaml::Style { flow: Some(false), ..Default::default() })
            }
        }
    }
}

/// The types in an `Accept` header, the most wanted first.
pub(crate) fn accepted(accept: &str) -> Vec<String> {
    let weighed = |entry: &str| {
        let mut parts = entry.split(';').map(str::trim);
        let kind = parts.next()?.to_ascii_lowercase();
        let weight = parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0_f32);
        (weight > 0.0).then_some((weight, kind))
    };
    let mut kinds: Vec<_> = accept.split(',').filter_map(weighed).collect();
    kinds.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.contains('*').cmp(&b.1.contains('*'))));
    kinds.into_iter().map(|(_, kind)| kind).collect()
}

/// One minion's bytes must not spoil the answer from all the others.
pub(crate) fn to_json(data: &Data) -> Result<String> {
    let dump = |data: &Data| json::dump(&data.thaw(), &json::Style::default());
    dump(data).or_else(|_| dump(&with_bytes_as_text(data)))
}

fn with_bytes_as_text(data: &Data) -> Data {
    let key = |key: &Data| with_bytes_as_text(key).to_string();
    match data {
        Data::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned().into(),
        Data::List(items) => Data::list(items.iter().map(with_bytes_as_text)),
        Data::Map(entries) => Data::map(entries.iter().map(|(name, it)| (key(name), with_bytes_as_text(it)))),
        other => other.clone(),
    }
}

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), refusal: None, rebuff: None, completed: None }
    }

    /// Marks a refusal as the API's own.
    pub fn audited(self, user: Option<&Str>) -> Self {
        let reason = self.message.clone();
        self.audited_as(reason, user)
    }

    /// With a reason that the client is not told.
    pub fn audited_as(self, reason: String, user: Option<&Str>) -> Self {
        let refusal = self.refusal.unwrap_or(Refusal::Forbidden);
        Self {
            rebuff: Some(Box::new(Rebuff { refusal, reason, user: user.cloned(), address: None })),
            ..self
        }
    }

    pub fn after(self, returns: Vec<Data>) -> Self {
        Self { completed: Some(returns), ..self }
    }

    pub fn is_refusal(&self) -> bool {
        self.refusal.is_some()
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "Nothing is served at this path")
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, message)
    }

    pub fn unexpected_answer() -> Self {
        Self::internal("The master gave an unexpected answer")
    }

    pub fn unauthenticated(message: impl Into<String>) -> Self {
        Self::refused(Refusal::Unauthenticated, message).audited(None)
    }

    /// As in Salt, a lack of permission is 401 too. The body says which it was.
    pub fn refused(refusal: Refusal, message: impl Into<String>) -> Self {
        let status = match refusal {
            Refusal::Throttled { .. } => StatusCode::TOO_MANY_REQUESTS,
            _ => StatusCode::UNAUTHORIZED,
        };
        Self { refusal: Some(refusal), ..Self::new(status, message) }
    }
}

/// For what the request itself got wrong.
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::bad_request(error.to_string())
    }
}

impl From<Failure> for Reply {
    fn from(Failure { status, message, refusal, completed, .. }: Failure) -> Self {
        let name = refusal.map(|refusal| match refusal {
            Refusal::Unauthenticated => "unauthenticated",
            Refusal::Forbidden => "forbidden",
            Refusal::Throttled { .. } => "throttled",
        });
        let entries = [("status", Data::Int(status.as_u16().into())), ("return", message.into())];
        let entries = entries.into_iter().chain(name.map(|name| ("refusal", name.into())));
        let entries = entries.chain(completed.map(|returns| ("completed", Data::list(returns))));
        let reply = Self::data(Data::map(entries)).with_status(status);
        match refusal {
            Some(Refusal::Throttled { seconds }) => reply.with(RETRY_AFTER, &seconds.to_string()),
            _ => reply,
        }
    }
}
