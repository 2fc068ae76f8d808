//! Serves Salt's own minions, as an adapter onto [`Master`].
//!
//! Requests come to `ret_port` ([`door`]), each under its minion's session key ([`envelope`]). Jobs leave by
//! `publish_port` ([`publisher`]), on connections that a probe has tied to their minions ([`subscriber`]).

mod commands;
mod door;
mod envelope;
mod environment;
mod events;
mod files;
mod load;
mod own_key;
mod peers;
mod probe;
mod publisher;
mod returns;
mod secrets;
mod session;
mod sign_in;
mod subscriber;
mod tracking;

use std::convert::Infallible;
use std::future::pending;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_link::room::Room;
use brine_link::rsa::Digest;
use brine_link::{Annex, Port};
use brine_master::Master;
use brine_value::{Error, ErrorKind, Result};
use tokio::sync::{Semaphore, mpsc};

use self::door::Door;
use self::own_key::OwnKey;
use self::publisher::Order;
use self::secrets::Secrets;
use self::session::Sessions;
use self::subscriber::Subscribers;
use crate::Clients;

const SERVING: &str = "serve_salt_minions";
/// Older versions have no nonces, and no signed replies.
const OLDEST_VERSION: i64 = 2;
/// Sign-ins that are being decided, or are waiting for a thread.
const MAX_SIGN_INS: usize = 64;
/// A larger message is packed and encrypted away from the threads that serve sockets.
const LARGE_BYTES: usize = 64 << 10;

/// The master's side of Salt's protocol, with its port taken and its keys read.
pub struct SaltPorts(Option<(Port, OwnKey, Settings)>);

#[derive(Clone)]
struct Settings {
    publish_port: u16,
    minimum_version: i64,
    /// The greatest age of a request, in seconds.
    request_life: Option<i64>,
    key_life: Option<Duration>,
    rotates_on_withdrawal: bool,
    job_signature: Option<Digest>,
    gather_job_timeout: i64,
}

/// What all the connections of Salt's minions share.
struct Service {
    master: Arc<Master>,
    settings: Settings,
    own_key: OwnKey,
    secrets: Secrets,
    sessions: Sessions,
    subscribers: Subscribers,
    orders: mpsc::UnboundedSender<Order>,
    sign_ins: Arc<Room>,
    decisions: Arc<Semaphore>,
    /// The threads that strangers may keep busy with RSA. Jobs and pillars are signed on others.
    strangers_threads: Arc<Semaphore>,
}

impl SaltPorts {
    /// A master that cannot serve Salt's minions says so, and still serves its own. It must be called within a
    /// runtime.
    pub fn bind(config: &Config) -> Result<Self> {
        if !config.flag(SERVING) {
            return Ok(Self(None));
        }
        let hint = format!("with '{SERVING}: False', the master serves only Brine's minions");
        let transport = config.text("transport").unwrap_or_default();
        if !matches!(&*transport, "zeromq" | "") {
            let message = format!("Salt's '{transport}' transport is not supported, only 'zeromq'");
            return Err(Error::new(ErrorKind::Config, message).with_hint(hint));
        }
        let prepare = || -> Result<_> {
            let port = Port::bind(config, "publish_port")?;
            let settings = Settings::new(config, port.address()?)?;
            Ok((port, OwnKey::load(config)?, settings))
        };
        let failed = |error: &Error| log::error!("NO SALT MINION CAN CONNECT ({hint}): {error}");
        Ok(Self(prepare().inspect_err(failed).ok()))
    }

    /// Gives what takes Salt's connections to `ret_port`, and the future that does all the rest.
    pub fn serve(
        self,
        master: &Arc<Master>,
        clients: Option<Arc<Clients>>,
    ) -> Result<(Arc<dyn Annex>, impl Future<Output = Infallible> + use<>)> {
        let serving = self.0.map(|(port, own_key, settings)| -> Result<_> {
            log::info!("Jobs are published to Salt minions on {}", port.address()?);
            let (orders, queue) = mpsc::unbounded_channel();
            Ok((Service::new(master.clone(), own_key, settings, orders)?, port, queue))
        });
        let serving = serving.transpose()?;
        let door = Door::new(master.clone(), clients, serving.as_ref().map(|(service, ..)| service.clone()));
        let rest = async move {
            let Some((service, port, queue)) = serving else { return pending().await };
            tokio::select! {
                never = service.accept_subscribers(port) => never,
                never = service.publish(queue) => never,
                never = service.keep_track() => never,
            }
        };
        Ok((Arc::new(door), rest))
    }
}

impl Settings {
    fn new(config: &Config, address: SocketAddr) -> Result<Self> {
        let signs_jobs = config.flag("sign_pub_messages");
        Ok(Self {
            publish_port: address.port(),
            minimum_version: config.int("minimum_auth_version").unwrap_or_default().max(OLDEST_VERSION),
            request_life: config.int("request_server_ttl").filter(|&seconds| seconds > 0),
            key_life: config.seconds("publish_session").filter(|life| !life.is_zero()),
            rotates_on_withdrawal: config.flag("rotate_aes_key"),
            job_signature: signs_jobs.then(|| Digest::for_publishing(config)).transpose()?,
            gather_job_timeout: config.int("gather_job_timeout").unwrap_or_default(),
        })
    }
}

impl Service {
    fn new(
        master: Arc<Master>,
        own_key: OwnKey,
        settings: Settings,
        orders: mpsc::UnboundedSender<Order>,
    ) -> Result<Arc<Self>> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Ok(Arc::new(Self {
            secrets: Secrets::new(master.clone(), settings.clone())?,
            sessions: Sessions::default(),
            subscribers: Subscribers::default(),
            sign_ins: Room::new(MAX_SIGN_INS),
            decisions: Arc::new(Semaphore::new(MAX_SIGN_INS)),
            strangers_threads: Arc::new(Semaphore::new(cores.div_ceil(2))),
            master,
            settings,
            own_key,
            orders,
        }))
    }

    /// Does RSA for a peer that has proved nothing.
    async fn for_stranger<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (thread, service) = (self.strangers_threads.clone().acquire_owned().await, self.clone());
        brine_master::off_thread(move || {
            let _thread = thread;
            work(&service)
        })
        .await
    }
}

/// Does work whose cost goes by `bytes`.
async fn by_size<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    if bytes > LARGE_BYTES { brine_master::off_thread(work).await } else { work() }
}
