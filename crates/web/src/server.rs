//! A server on hyper that takes one bounded request a connection.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::net::ToSocketAddrs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use brine_host::read_regular;
use brine_link::pem::without_mark;
use brine_link::room::Room;
use brine_link::{PAUSE_AFTER_FAILURE, listen};
use brine_value::{Data, Error, ErrorKind, Result};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::StatusCode;
use hyper::body::{Body, Incoming};
use hyper::header::{ALLOW, CONTENT_TYPE};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

const MAX_HEAD_BYTES: usize = 8 << 10;
const MAX_HEADERS: usize = 100;
/// For the whole exchange.
const TIME_LIMIT: Duration = Duration::from_secs(10);

pub(crate) struct Request {
    /// Without the query.
    pub path: String,
    /// Their names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

pub(crate) struct Response {
    pub status: StatusCode,
    pub body: String,
}

impl Response {
    pub fn empty(status: StatusCode) -> Self {
        Self { status, body: String::new() }
    }
}

pub(crate) trait Site: Send + Sync + 'static {
    /// The one method that it takes.
    const METHOD: &str;
    const CONTENT_TYPE: &str;
    const MAX_CONNECTIONS: usize;

    fn max_body_bytes(&self) -> usize;

    fn answer(&self, request: Request) -> impl Future<Output = Response> + Send;
}

/// It must be called within a runtime.
pub fn bind(host: &str, port: u16) -> io::Result<TcpListener> {
    listen((host, port).to_socket_addrs()?.next().ok_or(io::ErrorKind::AddrNotAvailable)?)
}

/// `issuers` is a file of further certificates to send.
pub fn acceptor(certificate: &Path, issuers: Option<&Path>, key: &Path) -> Result<TlsAcceptor> {
    let unusable = |path: &Path, cause: &dyn std::error::Error| {
        Error::new(ErrorKind::Config, format!("Cannot use {} for TLS: {cause}", path.display()))
    };
    let mut chain = Vec::new();
    for path in [certificate].into_iter().chain(issuers) {
        for found in CertificateDer::pem_slice_iter(without_mark(&read_regular(path)?)) {
            chain.push(found.map_err(|cause| unusable(path, &cause))?);
        }
    }
    let secret = PrivateKeyDer::from_pem_slice(without_mark(&read_regular(key)?))
        .map_err(|cause| unusable(key, &cause))?;
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, secret));
    Ok(Arc::new(config.map_err(|cause| unusable(certificate, &cause))?).into())
}

/// With names such as `Content-Type`, and the values of a repeated header joined by commas.
pub fn as_shown(headers: Vec<(String, String)>) -> Data {
    let capitalised = |word: &str| word.split_at_checked(1).map(|(first, rest)| first.to_uppercase() + rest);
    let mut shown = BTreeMap::<_, Vec<_>>::new();
    for (name, value) in headers {
        let words: Vec<_> = name.split('-').map(|word| capitalised(word).unwrap_or_default()).collect();
        shown.entry(words.join("-")).or_default().push(value);
    }
    Data::map(shown.into_iter().map(|(name, values)| (name, values.join(","))))
}

pub(crate) async fn serve<S: Site>(socket: TcpListener, tls: Option<TlsAcceptor>, site: S) -> Infallible {
    let (room, site, mut visits) = (Room::new(S::MAX_CONNECTIONS), Arc::new(site), JoinSet::new());
    loop {
        let Ok((stream, address)) = socket.accept().await else {
            sleep(PAUSE_AFTER_FAILURE).await;
            continue;
        };
        let (seat, site, tls) = (room.enter(address.ip()).await, site.clone(), tls.clone());
        let visit = async move {
            match tls {
                Some(tls) => exchange(tls.accept(stream).await?, site).await,
                None => exchange(stream, site).await,
            }
        };
        while visits.try_join_next().is_some() {}
        visits.spawn(async move {
            let visit = async { visit.await.map_err(|cause| Error::io("answer over HTTP", cause)) };
            match timeout(TIME_LIMIT, seat.while_seated(visit)).await {
                Ok(Ok(())) => seat.move_on(),
                Ok(Err(error)) => log::debug!("A request from {address} failed: {error}"),
                Err(_) => log::debug!("A request from {address} took too long"),
            }
        });
    }
}

async fn exchange<S: Site>(mut stream: impl AsyncRead + AsyncWrite + Unpin, site: Arc<S>) -> io::Result<()> {
    let served = http1::Builder::new()
        .keep_alive(false)
        .half_close(true)
        .max_buf_size(MAX_HEAD_BYTES)
        .max_headers(MAX_HEADERS)
        .title_case_headers(true)
        .serve_connection(TokioIo::new(&mut stream), service_fn(move |it| respond(site.clone(), it)))
        .await;
    // Closing on unread input would reset the connection, and the client could lose the answer.
    _ = stream.shutdown().await;
    _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
    served.map_err(io::Error::other)
}

async fn respond<S: Site>(
    site: Arc<S>,
    request: hyper::Request<Incoming>,
) -> hyper::http::Result<hyper::Response<String>> {
    let Response { status, body } = match read(&*site, request).await {
        Ok(request) => site.answer(request).await,
        Err(status) => Response::empty(status),
    };
    let head = hyper::Response::builder().status(status);
    head.header(CONTENT_TYPE, S::CONTENT_TYPE).header(ALLOW, S::METHOD).body(body)
}

/// The error is the status with which the request is refused.
async fn read<S: Site>(site: &S, request: hyper::Request<Incoming>) -> Result<Request, StatusCode> {
    let ((head, body), limit) = (request.into_parts(), site.max_body_bytes());
    if head.method != S::METHOD {
        return Err(StatusCode::METHOD_NOT_ALLOWED);
    }
    if body.size_hint().lower() > limit as u64 {
        return Err(StatusCode::PAYLOAD_TOO_LARGE);
    }
    let body = Limited::new(body, limit).collect().await.map_err(|cause| {
        if cause.is::<LengthLimitError>() { StatusCode::PAYLOAD_TOO_LARGE } else { StatusCode::BAD_REQUEST }
    })?;
    let headers = head
        .headers
        .iter()
        .map(|(name, it)| (name.to_string(), String::from_utf8_lossy(it.as_bytes()).into()));
    Ok(Request { path: head.uri.path().into(), headers: headers.collect(), body: body.to_bytes().into() })
}
