//! One connection, on which every wait has a limit. The driver's own limit ends with the TCP handshake,
//! and the server's is of no use when it is the server that has stopped.

use std::net::IpAddr;
use std::time::Duration;

use brine_runtime::prelude::*;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, NoTls, Socket, Transaction};

use super::connector::Connector;
use super::failure;
use super::trust::{Mode, Policy};
use crate::settings::{CONNECT_TIMEOUT, Login, Settings};

/// As long as a master waits for a pillar, so that a locked table does not hold a worker for ever.
const STATEMENT_TIMEOUT: &str = "SET LOCAL statement_timeout = '300s'";
/// A little longer, so that a server that is well gives its own reason.
const TIME_TO_ANSWER: Duration = Duration::from_secs(310);
const TIME_TO_CLOSE: Duration = Duration::from_secs(1);

type Outcome<T> = std::result::Result<T, tokio_postgres::Error>;
/// With the task that carries its messages.
type Connected = (Client, JoinHandle<Outcome<()>>);

pub struct Waiter(Runtime);

impl Waiter {
    pub fn wait<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.within(TIME_TO_ANSWER, work)
    }

    fn within<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Result<T> {
        let outcome = self.0.block_on(async { tokio::time::timeout(limit, work).await });
        let message = || format!("PostgreSQL did not answer within {} seconds", limit.as_secs());
        outcome.map_err(|_| Error::new(ErrorKind::Timeout, message()))
    }
}

pub fn with_client<T>(
    settings: &Settings,
    work: impl FnOnce(&Waiter, &mut Client) -> Result<T>,
) -> Result<T> {
    let (login, policy) = (settings.login(5432)?, Policy::read(settings)?);
    let limit = Duration::from_secs(settings.get("connect_timeout", CONNECT_TIMEOUT as i64)?);
    let runtime = Builder::new_current_thread().enable_all().build();
    let waiter = Waiter(runtime.map_err(|cause| Error::io("connect to PostgreSQL", cause))?);
    let outcome = waiter.within(limit, connect(&login, &policy)).and_then(|connected| {
        let (mut client, carrier) = connected?;
        let outcome = work(&waiter, &mut client);
        // Without its goodbye, the server would log a broken connection.
        drop(client);
        drop(waiter.within(TIME_TO_CLOSE, carrier));
        outcome
    });
    // A look-up of the host's name may still be under way.
    waiter.0.shutdown_background();
    outcome
}

pub async fn begin(client: &mut Client) -> Outcome<Transaction<'_>> {
    let transaction = client.transaction().await?;
    transaction.batch_execute(STATEMENT_TIMEOUT).await?;
    Ok(transaction)
}

async fn connect(login: &Login, policy: &Policy) -> Result<Connected> {
    let mut config = Config::new();
    config.host(&login.host).port(login.port).dbname(&login.database);
    config.user(&login.user).password(&login.password);
    if policy.mode == Mode::Disable || login.host.starts_with('/') {
        return open(&config, NoTls).await.map_err(failure);
    }
    let (connector, is_optional) = (Connector::new(policy)?, policy.mode == Mode::Prefer);
    config.ssl_mode(if is_optional { SslMode::Prefer } else { SslMode::Require });
    let (client, is_encrypted) = match open(&config, connector.clone()).await {
        // As with libpq: a server may offer TLS, and yet admit this user only without it.
        Err(error)
            if is_optional && connector.was_used() && error.code() != Some(&SqlState::INVALID_PASSWORD) =>
        {
            (open(&config, NoTls).await.or(Err(error)), false)
        }
        first => (first, connector.was_used()),
    };
    let is_loopback =
        login.host == "localhost" || login.host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    if client.is_ok() && !is_encrypted && !is_loopback {
        log::warn!("PostgreSQL at {} is reached without TLS", login.host);
    }
    client.map_err(failure)
}

async fn open(
    config: &Config,
    tls: impl MakeTlsConnect<Socket, Stream: Send + 'static>,
) -> Outcome<Connected> {
    let (client, connection) = config.connect(tls).await?;
    Ok((client, tokio::spawn(connection)))
}
