//! A small HTTP/1.1 server, for the metrics and the webhook: one bounded request a connection. The API
//! shares its port and TLS set-up.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::net::ToSocketAddrs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use brine_host::read_regular;
use brine_value::{Data, Error, ErrorKind, Result};
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use crate::pem::without_mark;
use crate::port::{PAUSE_AFTER_FAILURE, listen};
use crate::room::Room;

const MAX_HEAD_BYTES: u64 = 8 << 10;
const MAX_HEADERS: usize = 100;
/// For the whole exchange.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const BAD_REQUEST: &str = "400 Bad Request";
const TOO_LARGE: &str = "413 Content Too Large";

pub(crate) struct Request {
    pub method: String,
    /// Without the query.
    pub path: String,
    /// Their names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

pub(crate) struct Response {
    pub status: &'static str,
    pub body: String,
}

impl Response {
    pub fn empty(status: &'static str) -> Self {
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
                Some(tls) => exchange(tls.accept(stream).await?, &*site).await,
                None => exchange(stream, &*site).await,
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

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

type Connection<'a> = BufReader<&'a mut dyn Stream>;

/// The error is the status with which a request is refused.
type Checked<T> = Result<T, &'static str>;

async fn exchange<S: Site>(mut stream: impl Stream, site: &S) -> io::Result<()> {
    let mut connection: Connection = BufReader::new(&mut stream);
    let response = match parse_head(&read_head(&mut connection).await?) {
        Err(status) => Response::empty(status),
        Ok(request) if request.method != S::METHOD => Response::empty("405 Method Not Allowed"),
        Ok(request) => match read_body(&mut connection, &request, site.max_body_bytes()).await? {
            Ok(body) => site.answer(Request { body, ..request }).await,
            Err(status) => Response::empty(status),
        },
    };
    let Response { status, body } = response;
    let headers = format!(
        "Content-Type: {}\r\nContent-Length: {}\r\nAllow: {}\r\nConnection: close",
        S::CONTENT_TYPE,
        body.len(),
        S::METHOD
    );
    connection.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}").as_bytes()).await?;
    connection.shutdown().await?;
    // Closing on unread input would reset the connection, and the client could lose the answer.
    tokio::io::copy(&mut connection, &mut tokio::io::sink()).await.map(drop).or(Ok(()))
}

/// Lines, up to and with the first empty one.
async fn read_head(connection: &mut Connection<'_>) -> io::Result<Vec<u8>> {
    let (mut head, mut bounded) = (Vec::new(), connection.take(MAX_HEAD_BYTES));
    loop {
        let start = head.len();
        bounded.read_until(b'\n', &mut head).await?;
        match &head[start..] {
            b"\r\n" | b"\n" => return Ok(head),
            [.., b'\n'] => {}
            _ => return Err(io::ErrorKind::InvalidData.into()),
        }
    }
}

fn parse_head(head: &[u8]) -> Checked<Request> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut parsed = httparse::Request::new(&mut headers);
    let (Ok(httparse::Status::Complete(_)), Some(method), Some(target)) =
        (parsed.parse(head), parsed.method, parsed.path)
    else {
        return Err(BAD_REQUEST);
    };
    let header = |it: &httparse::Header| (it.name.to_lowercase(), String::from_utf8_lossy(it.value).into());
    Ok(Request {
        method: method.into(),
        path: target.split('?').next().unwrap_or_default().into(),
        headers: parsed.headers.iter().map(header).collect(),
        body: Vec::new(),
    })
}

async fn read_body(
    connection: &mut Connection<'_>,
    request: &Request,
    limit: usize,
) -> io::Result<Checked<Vec<u8>>> {
    let values = |name| -> Vec<_> {
        request.headers.iter().filter(|(key, _)| key == name).map(|(_, value)| value.to_lowercase()).collect()
    };
    let length = match (&values("content-length")[..], &values("transfer-encoding")[..]) {
        ([], []) => Some(0),
        ([], [encoding]) if encoding == "chunked" => None,
        ([length], []) => match length.parse::<usize>() {
            Ok(length) if length > limit => return Ok(Err(TOO_LARGE)),
            Ok(length) => Some(length),
            Err(_) => return Ok(Err(BAD_REQUEST)),
        },
        _ => return Ok(Err(BAD_REQUEST)),
    };
    if values("expect") == ["100-continue"] {
        connection.write_all(b"HTTP/1.1 100 Continue\r\n\r\n").await?;
        connection.flush().await?;
    }
    let Some(length) = length else { return read_chunks(connection, limit).await };
    let mut body = vec![0; length];
    connection.read_exact(&mut body).await.map(|_| Ok(body))
}

async fn read_chunks(connection: &mut Connection<'_>, limit: usize) -> io::Result<Checked<Vec<u8>>> {
    let mut body = Vec::new();
    loop {
        let mut line = Vec::new();
        (&mut *connection).take(MAX_HEAD_BYTES).read_until(b'\n', &mut line).await?;
        let Ok(httparse::Status::Complete((_, size))) = httparse::parse_chunk_size(&line) else {
            return Ok(Err(BAD_REQUEST));
        };
        let start = body.len();
        match usize::try_from(size) {
            Ok(0) => return Ok(Ok(body)),
            Ok(size) if size <= limit - start => body.resize(start + size, 0),
            _ => return Ok(Err(TOO_LARGE)),
        }
        connection.read_exact(&mut body[start..]).await?;
        if connection.read_u16().await?.to_be_bytes() != *b"\r\n" {
            return Ok(Err(BAD_REQUEST));
        }
    }
}
