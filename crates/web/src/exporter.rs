//! Serves the master's metrics to Prometheus.

use std::convert::Infallible;
use std::sync::Arc;

use brine_config::Config;
use brine_master::Master;
use brine_value::{Data, Error, Result, bail};
use hyper::StatusCode;
use tokio::net::TcpListener;

use crate::server::{self, Request, Response, Site};

const DEFAULT_HOST: &str = "127.0.0.1";
const DEFAULT_PORT: u16 = 9464;

/// It has no socket unless the `metrics` setting asks for one.
pub struct Exporter(Option<TcpListener>);

impl Exporter {
    /// It must be called within a runtime.
    pub fn bind(config: &Config) -> Result<Self> {
        let settings = config.get("metrics").unwrap_or_default();
        if !settings.get("enabled").is_some_and(Data::is_true) {
            return Ok(Self(None));
        }
        let exporter = settings.get("exporter").and_then(Data::as_str).unwrap_or("otlp-http");
        if !exporter.eq_ignore_ascii_case("prometheus") {
            log::warn!(
                "The metrics exporter '{exporter}' is not supported, so none runs; choose 'prometheus'"
            );
            return Ok(Self(None));
        }
        for (name, _) in settings.as_map().unwrap_or_default() {
            if !matches!(name.as_str(), Some("enabled" | "exporter" | "prometheus")) {
                log::warn!("The setting 'metrics:{name}' is not supported and has no effect");
            }
        }
        let place = |name| settings.get("prometheus")?.get(name).map(Data::to_string);
        let host = place("host").unwrap_or_else(|| DEFAULT_HOST.into());
        let Ok(port) = place("port").map_or(Ok(DEFAULT_PORT), |port| port.parse()) else {
            bail!(Config, "The setting 'metrics:prometheus:port' is not a port number");
        };
        let failed = |cause| Error::io(format_args!("serve metrics on {host}:{port}"), cause);
        let socket = server::bind(&host, port).map_err(failed)?;
        log::info!("Metrics are served on {}", socket.local_addr().map_err(failed)?);
        Ok(Self(Some(socket)))
    }

    pub async fn serve(self, master: Arc<Master>) -> Infallible {
        let Some(socket) = self.0 else { return std::future::pending().await };
        server::serve(socket, None, Metrics(master)).await
    }
}

struct Metrics(Arc<Master>);

impl Site for Metrics {
    const METHOD: &str = "GET";
    const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
    const MAX_CONNECTIONS: usize = 16;

    fn max_body_bytes(&self) -> usize {
        0
    }

    async fn answer(&self, request: Request) -> Response {
        if !matches!(&*request.path, "/" | "/metrics") {
            return Response::empty(StatusCode::NOT_FOUND);
        }
        let master = self.0.clone();
        match tokio::task::spawn_blocking(move || master.metrics_page()).await {
            Ok(body) => Response { status: StatusCode::OK, body },
            Err(_) => Response::empty(StatusCode::INTERNAL_SERVER_ERROR),
        }
    }
}
