//! Serves the master's metrics to Prometheus: one `GET` a connection, and nothing else of HTTP.

use std::convert::Infallible;
use std::io;
use std::net::ToSocketAddrs;
use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_master::Master;
use brine_value::{Data, Error, Result, bail};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};

use crate::port::{PAUSE_AFTER_FAILURE, listen};
use crate::room::Room;

const DEFAULT_HOST: &str = "127.0.0.1";
const DEFAULT_PORT: u16 = 9464;
const MAX_SCRAPES: usize = 16;
const MAX_REQUEST_BYTES: u64 = 8 << 10;
const TIME_LIMIT: Duration = Duration::from_secs(10);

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
        let address = (&*host, port).to_socket_addrs().map_err(failed)?.next();
        let socket =
            address.ok_or(io::ErrorKind::AddrNotAvailable.into()).and_then(listen).map_err(failed)?;
        log::info!("Metrics are served on {}", socket.local_addr().map_err(failed)?);
        Ok(Self(Some(socket)))
    }

    pub async fn serve(self, master: Arc<Master>) -> Infallible {
        let Some(socket) = self.0 else { return std::future::pending().await };
        let scrapes = Room::new(MAX_SCRAPES);
        loop {
            let Ok((stream, address)) = socket.accept().await else {
                sleep(PAUSE_AFTER_FAILURE).await;
                continue;
            };
            let (seat, master) = (scrapes.enter(address.ip()).await, master.clone());
            tokio::spawn(async move {
                let scrape =
                    async { answer(stream, master).await.map_err(|cause| Error::io("serve metrics", cause)) };
                if let Ok(Ok(())) = timeout(TIME_LIMIT, seat.while_seated(scrape)).await {
                    seat.move_on();
                }
            });
        }
    }
}

async fn answer(mut stream: TcpStream, master: Arc<Master>) -> io::Result<()> {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let request = lines.next_line().await?.unwrap_or_default();
    while !lines.next_line().await?.ok_or(io::ErrorKind::InvalidData)?.is_empty() {}
    let mut words = request.split([' ', '?']);
    let (status, body) = match (words.next(), words.next()) {
        (Some("GET"), Some("/" | "/metrics")) => {
            ("200 OK", tokio::task::spawn_blocking(move || master.metrics_page()).await?)
        }
        (Some("GET"), _) => ("404 Not Found", String::new()),
        _ => ("405 Method Not Allowed", String::new()),
    };
    let headers = format!(
        "Content-Type: text/plain; version=0.0.4; charset=utf-8\r\nContent-Length: {}\r\nAllow: GET\r\nConnection: close",
        body.len()
    );
    stream.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}").as_bytes()).await
}
