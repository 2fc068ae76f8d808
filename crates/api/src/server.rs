//! Connections, and the way from a request to its route's handler.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use brine_link::room::{Room, Seat};
use brine_link::{PAUSE_AFTER_FAILURE, promptly};
use brine_value::{Error, ErrorKind, Result};
use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use percent_encoding::percent_decode_str;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::sleep;
use tokio_rustls::TlsAcceptor;

use crate::Site;
use crate::handlers::files;
use crate::reply::{Body, Failure, Format, JSON, Outcome, Reply, YAML};
use crate::request::Request;
use crate::routes::{Gives, Handler, Route};

/// Past it, a newcomer takes the place of the oldest connection from the address that has the most.
const MAX_CONNECTIONS: usize = 8192;
/// For a request's head, and for what waits to be written to a slow reader.
const BUFFER_BYTES: usize = 64 << 10;
/// It also ends a connection that is idle between requests.
const HEAD_TIME: Duration = Duration::from_secs(30);
/// They let a page of any origin use the API with a token of its own. The cookie does not count for it.
const ON_EVERY_RESPONSE: [(&str, &str); 4] = [
    ("access-control-allow-credentials", "true"),
    ("access-control-expose-headers", "GET, POST"),
    ("vary", "Accept, Origin"),
    ("x-content-type-options", "nosniff"),
];

#[derive(Clone)]
struct Connection {
    site: Arc<Site>,
    address: IpAddr,
    seat: Arc<Seat>,
}

pub(crate) async fn serve(socket: TcpListener, tls: Option<TlsAcceptor>, site: Arc<Site>) -> Infallible {
    let room = Room::new(MAX_CONNECTIONS);
    loop {
        let (stream, peer) = match socket.accept().await {
            Ok(accepted) => accepted,
            Err(cause) => {
                log::error!("{}", Error::io("accept a connection to the API", cause));
                sleep(PAUSE_AFTER_FAILURE).await;
                continue;
            }
        };
        let seat = Arc::new(room.enter(peer.ip()).await);
        let connection =
            Connection { site: site.clone(), address: peer.ip().to_canonical(), seat: seat.clone() };
        let visit = connection.open(stream, tls.clone());
        tokio::spawn(async move {
            let ended = seat.while_seated(visit).await;
            ended.unwrap_or_else(|error| log::debug!("The connection from {peer} ended: {error}"));
        });
    }
}

impl Connection {
    async fn open(self, stream: TcpStream, tls: Option<TlsAcceptor>) -> Result<()> {
        let failed = |cause| Error::io("set up the connection", cause);
        stream.set_nodelay(true).map_err(failed)?;
        match tls {
            Some(tls) => {
                self.converse(promptly(async { tls.accept(stream).await.map_err(failed) }).await?).await
            }
            None => self.converse(stream).await,
        }
    }

    async fn converse(self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> Result<()> {
        let service = service_fn(move |request| self.clone().respond(request));
        let conversation = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_TIME)
            .max_buf_size(BUFFER_BYTES)
            .title_case_headers(true)
            .serve_connection(TokioIo::new(stream), service);
        conversation.with_upgrades().await.map_err(|cause| Error::new(ErrorKind::Os, cause.to_string()))
    }

    async fn respond(self, request: hyper::Request<Incoming>) -> Result<Response<Body>, Infallible> {
        let (Self { site, address, seat }, (head, body)) = (self, request.into_parts());
        let _counted = site.stats.count_request();
        let origin = head.headers.get(header::ORIGIN).cloned().unwrap_or(HeaderValue::from_static("*"));
        let request = Request {
            site: site.clone(),
            head,
            address,
            seat,
            tail: String::new(),
            body: Vec::new(),
            memory: None,
        };
        let format = Format::asked_by(request.header("accept").unwrap_or_default());
        let mut outcome = answer(&site, request, body, format.is_some()).await;
        if let Some(rebuff) = outcome.as_mut().err().and_then(|failure| failure.rebuff.take()) {
            site.gate.report(*rebuff, address).await;
        }
        let mut response = outcome.unwrap_or_else(Reply::from).into_response(format.unwrap_or_default());
        response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        for (name, value) in ON_EVERY_RESPONSE {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        Ok(response)
    }
}

async fn answer(site: &Site, mut request: Request, body: Incoming, takes_data: bool) -> Outcome {
    if !site.settings.addresses.admit_request(request.address) {
        log::warn!("Blocked IP: {}", request.address);
        return Err(Failure::new(StatusCode::FORBIDDEN, "Bad IP")
            .audited_as("The address is not in authorized_ips".into(), None));
    }
    let path = percent_decode_str(request.head.uri.path()).decode_utf8_lossy().into_owned();
    let path = path.strip_prefix(&site.settings.prefix).ok_or_else(Failure::not_found)?;
    let found: Vec<_> = site.routes.iter().filter_map(|route| Some((route, route.tail_of(path)?))).collect();
    let method = if request.head.method == Method::HEAD { Method::GET } else { request.head.method.clone() };
    if method == Method::OPTIONS {
        return Ok(preflight(&request));
    }
    if method == Method::GET
        && found.iter().all(|(it, _)| it.gives == Gives::Data)
        && files::is_for_app(&request)
    {
        return files::app(request).await;
    }
    let Some(&(route, tail)) = found.iter().find(|(route, _)| route.method == method) else {
        return other_method(&found);
    };
    // Never the path itself, which may hold a token.
    log::debug!("{method} {}/ from {}", route.path, request.address);
    if route.gives == Gives::Data && !takes_data {
        return Err(Failure::new(StatusCode::NOT_ACCEPTABLE, format!("The API answers in {JSON} or {YAML}")));
    }
    request.tail = tail.into();
    match route.handler {
        Handler::Open(handle) | Handler::Credentials(handle) => {
            request.read_body(body).await?;
            handle(request).await
        }
        Handler::Token(handle) => {
            let login = request.login().await;
            // Closing on unread input would reset the connection, and the client could lose the refusal.
            let read = request.read_body(body).await;
            handle(request, login.and_then(|login| read.map(|()| login))?).await
        }
    }
}

fn preflight(request: &Request) -> Reply {
    let reply = Reply::empty(StatusCode::OK);
    if !matches!(request.header("access-control-request-method"), Some("GET" | "POST")) {
        return reply;
    }
    reply
        .with(header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST")
        .with(header::ACCESS_CONTROL_ALLOW_HEADERS, "Content-Type, X-Auth-Token, X-Requested-With")
        .with(header::ACCESS_CONTROL_MAX_AGE, "1400")
}

fn other_method(found: &[(&Route, &str)]) -> Outcome {
    if found.is_empty() {
        return Err(Failure::not_found());
    }
    let allowed = found.iter().map(|(route, _)| route.method.as_str()).collect::<Vec<_>>().join(", ");
    let failure = Failure::new(StatusCode::METHOD_NOT_ALLOWED, format!("This path takes only {allowed}"));
    Ok(Reply::from(failure).with(header::ALLOW, &allowed))
}
