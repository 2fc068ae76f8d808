//! The REST API, with the interface of Salt's `rest_cherrypy`.
//!
//! It decides nothing about permissions. A handler reaches the master only through a [`gate::Login`], which
//! wraps each command in its user's token. To add a route, add a row in `routes.rs`.

mod addresses;
mod clients;
mod console;
mod content;
mod gate;
mod handlers;
mod lowstate;
mod openapi;
mod reply;
mod request;
mod routes;
mod server;
mod settings;
mod ssh;

use std::convert::Infallible;
use std::sync::Arc;

use brine_link::local::Address;
use brine_master::Master;
use brine_protocol::login::Credentials;
use brine_runtime::Node;
use brine_value::{Error, Result};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;

use self::gate::{Gate, Way};
use self::routes::Route;
use self::settings::Settings;

pub struct Api {
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
    site: Arc<Site>,
    url: String,
}

/// What all requests share.
struct Site {
    /// Has the master's settings. Only the `ssh` client runs anything on it.
    node: Node,
    settings: Settings,
    routes: Vec<Route>,
    gate: Gate,
    ticket: console::session::Ticket,
    stats: handlers::stats::Stats,
    /// A permit for each byte.
    body_memory: Arc<Semaphore>,
    parsing: Arc<Semaphore>,
    streams: Arc<Semaphore>,
    ssh_runs: Arc<Semaphore>,
}

impl Api {
    /// Takes the port, for a master in another process. It must be called within a runtime.
    pub fn beside_master(node: Node) -> Result<Self> {
        Self::bind(Way::Socket(Address::of_master(&node.config)), node)
    }

    /// As [`Self::beside_master`], for a master in this process.
    pub fn within(master: Arc<Master>) -> Result<Self> {
        Self::bind(Way::Direct(master.clone()), master.node().clone())
    }

    fn bind(way: Way, node: Node) -> Result<Self> {
        let settings = Settings::read(&node.config)?;
        let tls = settings
            .tls
            .as_ref()
            .map(|tls| brine_web::acceptor(&tls.certificate, tls.chain.as_deref(), &tls.key));
        let tls = tls.transpose()?;
        let Settings { host, port, prefix, .. } = &settings;
        let failed = |cause| Error::io(format_args!("listen on {host}:{port}"), cause);
        let socket = brine_web::bind(host, *port).map_err(failed)?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}{prefix}", socket.local_addr().map_err(failed)?);
        log::info!("The API is served on {url}");
        let site = Site {
            routes: routes::table(&settings),
            gate: Gate::new(way),
            ticket: Default::default(),
            stats: handlers::stats::Stats::starting_now(),
            body_memory: Arc::new(Semaphore::new(request::BODY_MEMORY)),
            parsing: Arc::new(Semaphore::new(request::MAX_PARSING)),
            streams: Arc::new(Semaphore::new(handlers::events::MAX_STREAMS)),
            ssh_runs: Arc::new(Semaphore::new(ssh::MAX_RUNS)),
            settings,
            node,
        };
        Ok(Self { socket, tls, site: Arc::new(site), url })
    }

    /// With no slash at the end.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// An address of the console that logs its first visitor in with these credentials.
    pub fn one_time_login(&self, credentials: Credentials) -> Result<String> {
        Ok(format!("{}/console/#ticket={}", self.url, self.site.ticket.issue(credentials)?))
    }

    pub async fn serve(self) -> Infallible {
        server::serve(self.socket, self.tls, self.site).await
    }
}
