//! Where a master is, and how long a minion waits for it to shake hands.

use std::fmt;
use std::net::IpAddr;
use std::sync::atomic::{AtomicU32, Ordering};

use brine_config::Config;
use brine_value::{Error, ErrorKind, Result, bail};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::HANDSHAKE_LIMIT;
use crate::dialer::port;

/// A swamped master serves its queue in order, so a minion that always gave up at the same point might never
/// reach the front. Each timeout lengthens the next wait, this many times at most.
const MAX_EXTENSIONS: u32 = 3;

#[derive(Clone)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

impl Address {
    /// An entry of the `master` setting, which may carry its own port: `host`, `host:4506`, `::1` or `[::1]:4506`.
    pub fn parse(master: &str, config: &Config) -> Result<Self> {
        let bare = |host: &str| host.trim_matches(['[', ']']).to_owned();
        match master.rsplit_once(':').filter(|_| bare(master).parse::<IpAddr>().is_err()) {
            None => Ok(Self { host: bare(master), port: port(config, "master_port")? }),
            Some((host, port)) => match port.parse() {
                Ok(port) => Ok(Self { host: bare(host), port }),
                Err(_) => bail!(Config, "The master '{master}' has no valid port after its colon"),
            },
        }
    }

    pub async fn connect(&self) -> Result<TcpStream> {
        TcpStream::connect((&*self.host, self.port)).await.map_err(|cause| self.out_of_reach(cause))
    }

    pub(crate) fn out_of_reach(&self, cause: std::io::Error) -> Error {
        Error::io(format_args!("connect to the master {self}"), cause)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// It counts the handshakes in a row that ran out of time.
#[derive(Default)]
pub struct Patience(AtomicU32);

impl Patience {
    pub async fn allow<T>(
        &self,
        handshake: impl Future<Output = Result<T>>,
        master: &Address,
        config: &Config,
    ) -> Result<T> {
        let limit = config.seconds("auth_timeout").unwrap_or_default().max(HANDSHAKE_LIMIT);
        let limit = limit.saturating_mul(1 + self.0.fetch_add(1, Ordering::Relaxed).min(MAX_EXTENSIONS));
        let Ok(outcome) = timeout(limit, handshake).await else {
            let message = format!("The master {master} did not answer in {} seconds", limit.as_secs());
            return Err(Error::new(ErrorKind::Timeout, message));
        };
        self.0.store(0, Ordering::Relaxed);
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_master_may_carry_its_own_port() {
        let address = |master: &str| {
            let address = Address::parse(master, &Config::default()).ok()?;
            Some(format!("{} {}", address.host, address.port))
        };
        assert_eq!(address("salt.example.test").unwrap(), "salt.example.test 4506");
        assert_eq!(address("127.0.0.1:7").unwrap(), "127.0.0.1 7");
        assert_eq!(address("::1").unwrap(), "::1 4506");
        assert_eq!(address("[::1]:7").unwrap(), "::1 7");
        assert_eq!(address("host:many"), None);
    }
}
