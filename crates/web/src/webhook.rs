//! The `webhook` engine: each HTTP `POST` becomes an event. As in Salt, it asks for no credentials.

use std::path::PathBuf;

use brine_engines::{Bus, Engine, Kind, Options, Running};
use brine_value::{Data, Error, Result, bail};
use hyper::StatusCode;
use percent_encoding::percent_decode_str;

use crate::server::{self, Request, Response, Site, acceptor, as_shown};

pub const WEBHOOK: Kind = Kind { name: "webhook", read };

const DEFAULT_ADDRESS: &str = "0.0.0.0";
const DEFAULT_PORT: u16 = 5000;

struct Webhook {
    address: String,
    port: u16,
    /// The certificate and its key.
    tls: Option<(PathBuf, PathBuf)>,
}

fn read(options: &mut Options) -> Result<Box<dyn Engine>> {
    let address = options.take("address")?.unwrap_or_else(|| DEFAULT_ADDRESS.into());
    let port = options.take("port")?.unwrap_or(DEFAULT_PORT);
    let (certificate, key) = (options.take("ssl_crt")?, options.take("ssl_key")?);
    if Option::is_some(&certificate) != Option::is_some(&key) {
        bail!(Config, "TLS needs both 'ssl_crt' and 'ssl_key'");
    }
    Ok(Box::new(Webhook { address, port, tls: certificate.zip(key) }))
}

impl Engine for Webhook {
    fn run<'a>(&'a mut self, bus: &'a Bus) -> Running<'a> {
        Box::pin(async move {
            let Self { address, port, tls } = &*self;
            let tls = tls.as_ref().map(|(certificate, key)| acceptor(certificate, None, key)).transpose()?;
            let failed = |cause| Error::io(format_args!("listen on {address}:{port}"), cause);
            let socket = server::bind(address, *port).map_err(failed)?;
            let scheme = if tls.is_some() { "https" } else { "http" };
            log::info!("The webhook is served on {scheme}://{}", socket.local_addr().map_err(failed)?);
            match server::serve(socket, tls, Hook(bus.clone())).await {}
        })
    }
}

struct Hook(Bus);

impl Site for Hook {
    const METHOD: &str = "POST";
    const CONTENT_TYPE: &str = "text/plain; charset=utf-8";
    const MAX_CONNECTIONS: usize = 64;

    /// Leaves room for the headers, so that the master does not trim the event.
    fn max_body_bytes(&self) -> usize {
        let whole = self.0.max_event_size();
        whole - (whole / 2).min(16 << 10)
    }

    async fn answer(&self, request: Request) -> Response {
        let path = percent_decode_str(request.path.strip_prefix('/').unwrap_or(&request.path));
        let tag = format!("salt/engines/hook/{}", path.decode_utf8_lossy());
        let body = String::from_utf8(request.body)
            .map_or_else(|raw| Data::Bytes(raw.into_bytes().into()), Data::from);
        let event = match self
            .0
            .event(&tag, Data::map([("headers", as_shown(request.headers)), ("body", body)]))
        {
            Ok(event) => event,
            Err(error) => return Response { status: StatusCode::BAD_REQUEST, body: format!("{error}\n") },
        };
        let fired = self.0.fire(vec![event]).await;
        let fired = fired.inspect_err(|error| log::error!("The webhook could not store an event: {error}"));
        Response::empty(fired.map_or(StatusCode::SERVICE_UNAVAILABLE, |()| StatusCode::OK))
    }
}
