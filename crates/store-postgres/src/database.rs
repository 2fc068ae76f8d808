//! The way to the server: a pool of connections for reading, and whether the server is there at all.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::time::Duration;

use brine_value::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use tokio::net::lookup_host;
use tokio::sync::{Notify, OnceCell, Semaphore, watch};
use tokio::time::{sleep, timeout};
use tokio_postgres::Row;
use tokio_postgres::config::Host;

use crate::address::Address;
use crate::failure::{Attempt, Failure};
use crate::schema;
use crate::session::{Parameters, Session};
use crate::trouble::{Trouble, Work};

const READERS: usize = 4;
/// For finding a route, which does not depend on it.
const ANY_PORT: u16 = 5432;
const TIME_TO_CONNECT: Duration = Duration::from_secs(10);
/// A little more than the server allows a statement, for a server that has stopped without a word.
const TIME_TO_ANSWER: Duration = Duration::from_secs(70);

pub(crate) struct Database {
    address: Address,
    schema: OnceCell<()>,
    idle: Mutex<Vec<Session>>,
    readers: Semaphore,
    /// Why the last heartbeat failed, if it did.
    outage: watch::Sender<Option<Failure>>,
    pub trouble: Trouble,
    pub woken: Arc<Notify>,
    /// 0 for a process that has not joined the cluster.
    pub instance: AtomicI64,
    /// The last instance to have had a write refused.
    pub fenced: AtomicI64,
}

impl Database {
    /// It connects on first use.
    pub fn new(url: &str) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            address: Address::parse(url)?,
            schema: OnceCell::new(),
            idle: Mutex::default(),
            readers: Semaphore::new(READERS),
            outage: watch::Sender::default(),
            trouble: Trouble::default(),
            woken: Arc::default(),
            instance: AtomicI64::new(0),
            fenced: AtomicI64::new(0),
        }))
    }

    pub async fn connect(&self) -> Attempt<Session> {
        let session = within(TIME_TO_CONNECT, Session::open(&self.address, self.woken.clone())).await?;
        self.schema.get_or_try_init(|| schema::prepare(&session)).await?;
        Ok(session)
    }

    pub fn warn_if_unencrypted(&self) {
        if self.address.is_remote && !self.address.tls.was_used() {
            log::warn!("The database {} is reached without TLS", self.address.name);
        }
    }

    /// This machine's address on the way to the server, unless that is on this machine too. The server's own idea of it
    /// may be a pooler's.
    pub async fn own_address(&self) -> Option<IpAddr> {
        for host in self.address.config.get_hosts() {
            let Host::Tcp(name) = host else { continue };
            for server in lookup_host((name.as_str(), ANY_PORT)).await.into_iter().flatten() {
                let any: IpAddr = if server.is_ipv4() {
                    Ipv4Addr::UNSPECIFIED.into()
                } else {
                    Ipv6Addr::UNSPECIFIED.into()
                };
                // Connecting a datagram socket only chooses a route, and sends nothing.
                let own = UdpSocket::bind((any, 0)).and_then(|it| it.connect(server).and(it.local_addr()));
                if let Some(own) = own.ok().map(|it| it.ip()).filter(|ip| !ip.is_loopback()) {
                    return Some(own);
                }
            }
        }
        None
    }

    pub fn note(&self, work: Work, failure: Option<Failure>) {
        self.trouble.note(work, failure.filter(|_| self.check().is_ok()));
    }

    /// For a statement that changes nothing.
    pub async fn query(&self, text: &'static str, parameters: Parameters<'_>) -> Attempt<Vec<Row>> {
        self.while_there(async {
            let _place = self.readers.acquire().await;
            loop {
                let idle = self.idle.lock().pop();
                let is_new = idle.is_none();
                let session = if let Some(session) = idle { session } else { self.connect().await? };
                match session.query(text, parameters).await {
                    // It may have died while it was idle, and so may the others.
                    Err(failure) if failure.is_broken && !is_new => self.idle.lock().clear(),
                    Err(failure) => return Err(failure),
                    rows => {
                        self.idle.lock().push(session);
                        return rows;
                    }
                }
            }
        })
        .await
    }

    /// Does `work`, unless the server is or goes away.
    pub async fn while_there<T>(&self, work: impl Future<Output = Attempt<T>>) -> Attempt<T> {
        tokio::select! {
            biased;
            failure = self.next_outage() => Err(failure),
            outcome = within(TIME_TO_ANSWER, work) => outcome,
        }
    }

    /// Ends once an outage has lasted a while.
    pub async fn lasting_outage(&self) -> Failure {
        loop {
            self.next_outage().await;
            sleep(Duration::from_secs(2)).await;
            if let Err(failure) = self.check() {
                return failure;
            }
        }
    }

    async fn next_outage(&self) -> Failure {
        let found = self.outage.subscribe().wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        found.unwrap_or_else(|| Failure::broken("the store is closed"))
    }

    pub fn check(&self) -> Attempt<()> {
        self.outage.borrow().clone().map_or(Ok(()), Err)
    }

    /// Notes how a heartbeat went.
    pub fn set_outage(&self, cause: Option<Failure>) {
        let outage = cause.map(|Failure { error, .. }| {
            let error = error.reword(ErrorKind::Os, str::to_owned);
            let hint = "this master takes no jobs until it is back, and returns wait on the minions";
            Failure {
                error: if error.hint().is_some() { error } else { error.with_hint(hint) },
                is_broken: true,
            }
        });
        if outage.is_some() {
            self.idle.lock().clear();
            self.trouble.excuse();
        }
        self.outage.send_if_modified(|known| std::mem::replace(known, outage).is_some() != known.is_some());
    }

    pub fn explain(&self, Failure { error, .. }: Failure) -> Error {
        let (kind, start) =
            (error.kind(), format!("Cannot use the cluster's database {}: ", self.address.name));
        error.reword(kind, |cause| format!("{start}{}", cause.trim_start_matches(&start)))
    }
}

pub(crate) async fn within<T>(limit: Duration, work: impl Future<Output = Attempt<T>>) -> Attempt<T> {
    let late = |_| Failure::broken(format!("it did not answer in {} seconds", limit.as_secs()));
    timeout(limit, work).await.map_err(late)?
}
