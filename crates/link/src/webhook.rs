//! The `webhook` engine: each HTTP `POST` becomes an event. As in Salt, it asks for no credentials.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brine_engines::{Bus, Engine, Kind, Options, Running};
use brine_host::read_regular;
use brine_value::{Data, Error, ErrorKind, Result, bail};
use percent_encoding::percent_decode_str;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use crate::pem::without_mark;
use crate::web::{self, Request, Response, Site};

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
            let tls = tls.as_ref().map(|(certificate, key)| acceptor(certificate, key)).transpose()?;
            let failed = |cause| Error::io(format_args!("listen on {address}:{port}"), cause);
            let socket = web::bind(address, *port).map_err(failed)?;
            let scheme = if tls.is_some() { "https" } else { "http" };
            log::info!("The webhook is served on {scheme}://{}", socket.local_addr().map_err(failed)?);
            match web::serve(socket, tls, Hook(bus.clone())).await {}
        })
    }
}

fn acceptor(certificate: &Path, key: &Path) -> Result<TlsAcceptor> {
    let unusable = |path: &Path, cause: &dyn std::error::Error| {
        Error::new(ErrorKind::Config, format!("Cannot use {} for TLS: {cause}", path.display()))
    };
    let chain = CertificateDer::pem_slice_iter(without_mark(&read_regular(certificate)?))
        .collect::<Result<_, _>>()
        .map_err(|cause| unusable(certificate, &cause))?;
    let secret = PrivateKeyDer::from_pem_slice(without_mark(&read_regular(key)?))
        .map_err(|cause| unusable(key, &cause))?;
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, secret));
    Ok(Arc::new(config.map_err(|cause| unusable(certificate, &cause))?).into())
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
        let event =
            match self.0.event(&tag, Data::map([("headers", as_shown(request.headers)), ("body", body)])) {
                Ok(event) => event,
                Err(error) => return Response { status: "400 Bad Request", body: format!("{error}\n") },
            };
        let fired = self.0.fire(vec![event]).await;
        let fired = fired.inspect_err(|error| log::error!("The webhook could not store an event: {error}"));
        Response::empty(fired.map_or("503 Service Unavailable", |()| "200 OK"))
    }
}

/// With names such as `Content-Type`, and the values of a repeated header joined by commas.
fn as_shown(headers: Vec<(String, String)>) -> Data {
    let capitalised = |word: &str| word.split_at_checked(1).map(|(first, rest)| first.to_uppercase() + rest);
    let mut shown = BTreeMap::<_, Vec<_>>::new();
    for (name, value) in headers {
        let words: Vec<_> = name.split('-').map(|word| capitalised(word).unwrap_or_default()).collect();
        shown.entry(words.join("-")).or_default().push(value);
    }
    Data::map(shown.into_iter().map(|(name, values)| (name, values.join(","))))
}
