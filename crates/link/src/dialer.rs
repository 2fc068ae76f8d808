//! The minion's side: one outbound connection to a master whose key it knows.

use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_minion::{Dialer, Dialing, IfPending, Uplink};
use brine_protocol::link::{Admission, FromMinion, Hello, ToMinion};
use brine_protocol::{MinionId, Protocol};
use brine_value::{Error, ErrorKind, Result, Str};
use tokio::net::TcpStream;
use tokio::sync::{Notify, mpsc};
use tokio::time::sleep;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::address::{Address, Patience};
use crate::stream::{self, Reader, Writer};
use crate::trust::{self, MasterKey};
use crate::{Identity, tls};

/// Messages on their way in or out. When it is full, the sender waits.
const QUEUE: usize = 16;
/// A minion answers the master's heartbeat with its own, and so wakes once for both. It sends one unprompted only after
/// this long, which allows for the four seconds by which a long timer may wake its thread early.
const UNPROMPTED_HEARTBEAT: Duration = Duration::from_secs(15);

type Halves = (Reader<TlsStream<TcpStream>>, Writer<TlsStream<TcpStream>>);

pub struct TlsDialer {
    pub hello: Hello,
    pub config: Arc<Config>,
    pub address: Address,
    connector: TlsConnector,
    patience: Patience,
}

impl TlsDialer {
    /// One for each master in the settings. It makes the minion's key pair if there is none.
    pub fn for_each_master(
        config: &Arc<Config>,
        autosign_grains: Vec<(String, String)>,
    ) -> Result<Vec<Self>> {
        let hello = Hello { id: MinionId::new(&config.id()?)?, autosign_grains };
        let connector = tls::connector(&Identity::of(config)?)?;
        let dialer = |master: &Str| {
            Ok(Self {
                hello: hello.clone(),
                config: config.clone(),
                address: Address::parse(master, config)?,
                connector: connector.clone(),
                patience: Patience::default(),
            })
        };
        config.texts("master").iter().map(dialer).collect()
    }

    async fn connect(&self, if_pending: IfPending) -> Result<Uplink> {
        let ((mut reader, writer), version) =
            self.patience.allow(self.shake_hands(), &self.address, &self.config).await?;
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
        let failed = |cause| self.address.out_of_reach(cause);
        let socket = self.address.connect().await?;
        socket.set_nodelay(true).map_err(failed)?;
        // An address, unlike a name, is not sent. The key is what identifies the master.
        let name = socket.peer_addr().map_err(failed)?.ip().into();
        let stream = self.connector.connect(name, socket).await;
        let stream = stream.map_err(|cause| failed(cause).reword(ErrorKind::Unavailable, str::to_owned))?;
        let key = tls::proven_key(stream.get_ref().1)?;
        let is_pinned = MasterKey(&self.config).check(&key)?;
        let (mut reader, mut writer) = stream::split(stream);
        writer.send(&Protocol::LINK.greeting()).await?;
        let version = Protocol::LINK.check(&reader.next().await?)?;
        if !is_pinned {
            MasterKey(&self.config).pin(&key)?;
        }
        writer.send(&self.hello).await?;
        Ok(((reader, writer), version))
    }

    async fn await_acceptance(
        &self,
        reader: &mut Reader<TlsStream<TcpStream>>,
        if_pending: IfPending,
    ) -> Result<()> {
        let mut admission = reader.next().await?;
        if (admission, if_pending) == (Admission::Pending, IfPending::Wait) {
            trust::warn_of_pending(&self.hello.id);
            while admission == Admission::Pending {
                admission = reader.next().await?;
            }
        }
        trust::check_admission(admission, &self.hello.id)
    }
}

impl Dialer for TlsDialer {
    fn master(&self) -> Str {
        self.address.to_string().into()
    }

    /// The error is `Unavailable` where something listens that does not speak this link.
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
    let prompt = Notify::new();
    let read = async {
        loop {
            let message = reader.next().await?;
            if matches!(message, ToMinion::Heartbeat {}) {
                prompt.notify_one();
            }
            if incoming.send(message).await.is_err() {
                return Ok(());
            }
        }
    };
    let write = async {
        while let Some(message) = tokio::select! {
            message = outgoing.recv() => message,
            () = prompt.notified() => Some(FromMinion::Heartbeat {}),
            () = sleep(UNPROMPTED_HEARTBEAT) => Some(FromMinion::Heartbeat {}),
        } {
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

pub(crate) fn port(config: &Config, setting: &str) -> Result<u16> {
    let port = config.int(setting).and_then(|port| port.try_into().ok());
    port.ok_or_else(|| Error::new(ErrorKind::Config, format!("The setting '{setting}' is not a port number")))
}
