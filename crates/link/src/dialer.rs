//! The minion's side: one outbound connection to a master whose key it knows.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use brine_config::Config;
use brine_host::read_regular;
use brine_minion::{Dialer, Dialing, IfPending, Uplink};
use brine_protocol::link::{Admission, FromMinion, Hello, ToMinion};
use brine_protocol::{MinionId, Protocol, PublicKey};
use brine_runtime::Node;
use brine_value::{Error, ErrorKind, Result, Str, bail};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::identity::write_public;
use crate::stream::{self, Reader, Writer};
use crate::{HANDSHAKE_LIMIT, HEARTBEAT, Identity, pem, tls};

/// Messages on their way in or out. When it is full, the sender waits.
const QUEUE: usize = 16;

/// A swamped master serves its queue in order, so a minion that always gave up at the same point might never
/// reach the front. Each timeout lengthens the next wait, this many times at most.
const MAX_EXTENSIONS: u32 = 3;

type Halves = (Reader<TlsStream<TcpStream>>, Writer<TlsStream<TcpStream>>);

pub struct TlsDialer {
    hello: Hello,
    config: Arc<Config>,
    host: String,
    port: u16,
    connector: TlsConnector,
    /// Handshakes in a row that ran out of time.
    timeouts: AtomicU32,
}

impl TlsDialer {
    /// One for each master in the settings. It makes the minion's key pair if there is none.
    pub fn for_each_master(config: &Arc<Config>) -> Result<Vec<Arc<dyn Dialer>>> {
        Self::showing(config, Vec::new())
    }

    /// For a minion whose key may be new: the masters also see the grains that `autosign_grains` names.
    pub fn for_node(node: &Node) -> Result<Vec<Arc<dyn Dialer>>> {
        let shown = |name: &Str| Some((name.to_string(), node.grains.grains().get(&**name)?.to_string()));
        Self::showing(&node.config, node.config.texts("autosign_grains").iter().filter_map(shown).collect())
    }

    fn showing(config: &Arc<Config>, autosign_grains: Vec<(String, String)>) -> Result<Vec<Arc<dyn Dialer>>> {
        let hello = Hello { id: MinionId::new(&config.id()?)?, autosign_grains };
        let connector = tls::connector(&Identity::of(config)?)?;
        let dialer = |master: &Str| {
            let (host, port) = master_address(master, config)?;
            Ok(Arc::new(Self {
                hello: hello.clone(),
                config: config.clone(),
                host,
                port,
                connector: connector.clone(),
                timeouts: AtomicU32::new(0),
            }) as _)
        };
        config.texts("master").iter().map(dialer).collect()
    }

    async fn connect(&self, if_pending: IfPending) -> Result<Uplink> {
        let limit = self.config.seconds("auth_timeout").unwrap_or_default().max(HANDSHAKE_LIMIT);
        let limit =
            limit.saturating_mul(1 + self.timeouts.fetch_add(1, Ordering::Relaxed).min(MAX_EXTENSIONS));
        let Ok(halves) = timeout(limit, self.shake_hands()).await else {
            let message = format!(
                "The master {}:{} did not answer in {} seconds",
                self.host,
                self.port,
                limit.as_secs()
            );
            return Err(Error::new(ErrorKind::Timeout, message).with_hint("it must be a Brine master"));
        };
        self.timeouts.store(0, Ordering::Relaxed);
        let ((mut reader, writer), version) = halves?;
        self.await_acceptance(&mut reader, if_pending).await.map_err(|error| match error.kind() {
            ErrorKind::Execution => error,
            kind => error.reword(kind, |cause| format!("Cannot sign in to the master: {cause}")),
        })?;
        reader.trust();
        let ((to_master, outgoing), (incoming, from_master)) = (mpsc::channel(QUEUE), mpsc::channel(QUEUE));
        tokio::spawn(pump((reader, writer), incoming, outgoing));
        Ok(Uplink { to_master, from_master, version })
    }

    async fn shake_hands(&self) -> Result<(Halves, u32)> {
        let failed =
            |cause| Error::io(format_args!("connect to the master {}:{}", self.host, self.port), cause);
        let socket = TcpStream::connect((&*self.host, self.port)).await.map_err(failed)?;
        socket.set_nodelay(true).map_err(failed)?;
        // An address, unlike a name, is not sent. The key is what identifies the master.
        let name = socket.peer_addr().map_err(failed)?.ip().into();
        let stream = self.connector.connect(name, socket).await;
        let stream = stream.map_err(|cause| failed(cause).with_hint("it must be a Brine master"))?;
        let key = tls::proven_key(stream.get_ref().1)?;
        let is_pinned = self.check_master(&key)?;
        let (mut reader, mut writer) = stream::split(stream);
        writer.send(&Protocol::LINK.greeting()).await?;
        let version = Protocol::LINK.check(&reader.next().await?)?;
        if !is_pinned {
            write_public(&self.pin_path(), &key)?;
        }
        writer.send(&self.hello).await?;
        Ok(((reader, writer), version))
    }

    /// Fails for a key other than the expected one, and says whether it has been pinned.
    fn check_master(&self, key: &PublicKey) -> Result<bool> {
        let found = pem::fingerprint(key, &self.config)?;
        if let Some(wanted) =
            self.config.text("master_finger").filter(|wanted| !wanted.eq_ignore_ascii_case(&found))
        {
            bail!(
                Config,
                "The specified fingerprint in the master configuration file:\n{wanted}\n\
                 Does not match the authenticating master's key:\n{found}"
            );
        }
        let path = self.pin_path();
        let is_pinned = path.symlink_metadata().is_ok();
        if is_pinned && pem::decode_public(&read_regular(&path)?).as_ref() != Some(key) {
            if self.config.flag("open_mode") {
                log::warn!("The master key has changed, and open_mode accepts the new one: {found}");
                return Ok(false);
            }
            let message = format!("The master key has changed: the key offered has the fingerprint {found}");
            let hint = format!("if that is your master's key, remove {}", path.display());
            return Err(Error::new(ErrorKind::Config, message).with_hint(hint));
        }
        Ok(is_pinned)
    }

    fn pin_path(&self) -> PathBuf {
        self.config.path("pki_dir").join("minion_master.pub")
    }

    async fn await_acceptance(
        &self,
        reader: &mut Reader<TlsStream<TcpStream>>,
        if_pending: IfPending,
    ) -> Result<()> {
        let mut admission = reader.next().await?;
        if (admission, if_pending) == (Admission::Pending, IfPending::Wait) {
            log::warn!("{}", self.refusal(admission).map_or_else(String::new, |pending| pending.to_string()));
            while admission == Admission::Pending {
                admission = reader.next().await?;
            }
        }
        self.refusal(admission).map_or(Ok(()), Err)
    }

    fn refusal(&self, admission: Admission) -> Option<Error> {
        let on_master = |flag| format!("on the master, run `salt-key {flag} {}`", self.hello.id);
        let (message, hint) = match admission {
            Admission::Accepted => return None,
            Admission::Pending => {
                ("The Salt Master has cached the public key for this node", on_master("-a"))
            }
            Admission::Rejected => {
                ("The Salt Master has rejected this minion's public key!", on_master("-d"))
            }
            Admission::Denied => ("The Salt Master has another key for this minion's id", on_master("-f")),
            Admission::Full => {
                ("The Salt Master takes no more keys", "see max_minions, and its pending keys".into())
            }
        };
        Some(Error::new(ErrorKind::Execution, message).with_hint(hint))
    }
}

impl Dialer for TlsDialer {
    fn master(&self) -> Str {
        format!("{}:{}", self.host, self.port).into()
    }

    fn dial(&self, if_pending: IfPending) -> Dialing<'_> {
        Box::pin(self.connect(if_pending))
    }
}

/// Moves messages both ways until the connection breaks or the minion lets go of it.
async fn pump(
    (mut reader, mut writer): Halves,
    incoming: mpsc::Sender<ToMinion>,
    mut outgoing: mpsc::Receiver<FromMinion>,
) {
    let read = async {
        while incoming.send(reader.next().await?).await.is_ok() {}
        Ok(())
    };
    let write = async {
        while let Some(message) =
            timeout(HEARTBEAT, outgoing.recv()).await.unwrap_or(Some(FromMinion::Heartbeat {}))
        {
            writer.send(&message).await?;
        }
        Ok(())
    };
    let ended: Result<()> = tokio::select! {
        ended = read => ended,
        ended = write => ended,
        () = incoming.closed() => Ok(()),
    };
    if let Err(error) = ended {
        log::warn!("The connection to the master ended: {error}");
    }
}

/// An entry of the `master` setting, which may carry its own port: `host`, `host:4506`, `::1` or `[::1]:4506`.
fn master_address(master: &str, config: &Config) -> Result<(String, u16)> {
    let bare = |host: &str| host.trim_matches(['[', ']']).to_owned();
    match master.rsplit_once(':').filter(|_| bare(master).parse::<IpAddr>().is_err()) {
        None => Ok((bare(master), port(config, "master_port")?)),
        Some((host, port)) => match port.parse() {
            Ok(port) => Ok((bare(host), port)),
            Err(_) => bail!(Config, "The master '{master}' has no valid port after its colon"),
        },
    }
}

pub(crate) fn port(config: &Config, setting: &str) -> Result<u16> {
    let port = config.int(setting).and_then(|port| port.try_into().ok());
    port.ok_or_else(|| Error::new(ErrorKind::Config, format!("The setting '{setting}' is not a port number")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_master_may_carry_its_own_port() {
        let address = |master: &str| {
            master_address(master, &Config::default()).map(|(host, port)| format!("{host} {port}")).ok()
        };
        assert_eq!(address("salt.example.test").unwrap(), "salt.example.test 4506");
        assert_eq!(address("127.0.0.1:7").unwrap(), "127.0.0.1 7");
        assert_eq!(address("::1").unwrap(), "::1 4506");
        assert_eq!(address("[::1]:7").unwrap(), "::1 7");
        assert_eq!(address("host:many"), None);
    }
}
