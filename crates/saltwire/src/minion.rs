//! A minion's way to a master of either kind. It takes the native link where that is offered, and otherwise
//! translates its requests into Salt's.

mod channel;
mod files;
mod peers;
mod pin;
mod requests;
mod sign_in;
mod subscription;
mod uplink;

use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_link::trust::{self, MasterKey};
use brine_link::{Patience, TlsDialer};
use brine_minion::{Dialer, Dialing, IfPending, Uplink};
use brine_protocol::link::Admission;
use brine_runtime::Node;
use brine_value::{Error, ErrorKind, Result, Str, bail};
use tokio::time::sleep;

use self::channel::Channel;
pub(crate) use self::pin::MODULE;
use self::pin::Pin;
use self::requests::Memory;
use self::sign_in::{Applicant, Verdict};
use crate::Socket;
use crate::zmtp::SocketType;

const SHORTEST_ACCEPTANCE_WAIT: Duration = Duration::from_millis(100);

/// The setting `master_link`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Choice {
    Auto,
    Native,
    Salt,
}

struct EitherDialer {
    native: TlsDialer,
    choice: Choice,
    patience: Patience,
    memory: Arc<Memory>,
}

/// One for each master in the settings. It makes the minion's key pair if there is none.
pub fn dialers(config: &Arc<Config>) -> Result<Vec<Arc<dyn Dialer>>> {
    showing(config, Vec::new())
}

/// For a minion whose key may be new: the masters also see the grains that `autosign_grains` names.
pub fn dialers_for(node: &Node) -> Result<Vec<Arc<dyn Dialer>>> {
    showing(&node.config, autosign_grains(node))
}

/// The grains that the node shows as it signs in, each as text.
pub fn autosign_grains(node: &Node) -> Vec<(String, String)> {
    let shown = |name: &Str| Some((name.to_string(), node.grains.grains().get(&**name)?.to_string()));
    node.config.texts("autosign_grains").iter().filter_map(shown).collect()
}

fn showing(config: &Arc<Config>, autosign_grains: Vec<(String, String)>) -> Result<Vec<Arc<dyn Dialer>>> {
    let choice = match config.text("master_link").as_deref() {
        None | Some("auto") => Choice::Auto,
        Some("native") => Choice::Native,
        Some("salt") => Choice::Salt,
        Some(other) => bail!(Config, "The master_link '{other}' is not known: use auto, native or salt"),
    };
    if let Some(transport) =
        config.text("transport").filter(|name| &**name != "zeromq" && choice != Choice::Native)
    {
        let error =
            Error::new(ErrorKind::Config, format!("Brine does not support the transport '{transport}'"));
        return Err(error.with_hint("use 'zeromq' here and on a Salt master; a Brine master needs neither"));
    }
    let either = |native| {
        Arc::new(EitherDialer { native, choice, patience: Patience::default(), memory: Arc::default() }) as _
    };
    Ok(TlsDialer::for_each_master(config, autosign_grains)?.into_iter().map(either).collect())
}

impl EitherDialer {
    async fn connect(&self, if_pending: IfPending) -> Result<Uplink> {
        let TlsDialer { hello, config, address, .. } = &self.native;
        let (pin, mut has_warned) = (Pin::new(config, address), false);
        // Each round looks afresh at who is there: the master may be replaced while the key is pending.
        loop {
            if self.choice == Choice::Native || (self.choice == Choice::Auto && pin.is_set()?) {
                return self.native.dial(if_pending).await.map_err(|error| self.explain_insistence(error));
            }
            let Some(mut socket) = self.patience.allow(self.probe(), address, config).await? else {
                return self.upgrade(&pin, if_pending).await;
            };
            let offers_native = socket.peer().is_brine && self.choice == Choice::Auto;
            // Only Salt's sign-in carries the signature of the master's key.
            if offers_native && !config.flag("verify_master_pubkey_sign") {
                drop(socket);
                return self.upgrade(&pin, if_pending).await;
            }
            let applicant = Applicant::new(&self.native)?;
            match applicant.sign_in(&mut socket).await {
                Ok(Verdict::Accepted(credentials)) if !offers_native => {
                    return Ok(uplink::open(
                        Channel::new(applicant, credentials, socket),
                        self.memory.clone(),
                    ));
                }
                _ if offers_native && MasterKey(config).pinned()?.is_some() => {
                    return self.upgrade(&pin, if_pending).await;
                }
                Ok(Verdict::NotAccepted(Admission::Pending)) if if_pending == IfPending::Wait => {}
                verdict => verdict?.credentials(&hello.id).map(drop)?,
            }
            drop(socket);
            if !std::mem::replace(&mut has_warned, true) {
                trust::warn_of_pending(&hello.id);
            }
            sleep(config.seconds("acceptance_wait_time").unwrap_or_default().max(SHORTEST_ACCEPTANCE_WAIT))
                .await;
        }
    }

    /// `None` for a peer that hangs up on ZeroMQ. Salt's master never does, and one that has only the native
    /// link always does.
    async fn probe(&self) -> Result<Option<Socket>> {
        let address = &self.native.address;
        match Socket::open(address.connect().await?, SocketType::Req, false).await {
            Ok(socket) => Ok(Some(socket)),
            Err(error) if error.kind() == ErrorKind::Os && self.choice == Choice::Auto => Ok(None),
            Err(error) => Err(error.reword(ErrorKind::Os, |cause| {
                format!("The master {address} does not speak Salt's protocol: {cause}")
            })),
        }
    }

    async fn upgrade(&self, pin: &Pin, if_pending: IfPending) -> Result<Uplink> {
        let uplink = self.native.dial(if_pending).await?;
        pin.set()
            .unwrap_or_else(|error| log::warn!("The move to the native link is not remembered: {error}"));
        Ok(uplink)
    }

    fn explain_insistence(&self, error: Error) -> Error {
        match (error.kind(), self.choice) {
            (ErrorKind::Unavailable | ErrorKind::Timeout, Choice::Native) => {
                error.with_hint("master_link is 'native', so it must be a Brine master")
            }
            (ErrorKind::Unavailable | ErrorKind::Timeout, _) => error.with_hint(
                "it has been a Brine master; if it is Salt's again, run `salt-call --local saltutil.allow_salt_link`",
            ),
            _ => error,
        }
    }
}

impl Dialer for EitherDialer {
    fn master(&self) -> Str {
        self.native.master()
    }

    fn dial(&self, if_pending: IfPending) -> Dialing<'_> {
        Box::pin(self.connect(if_pending))
    }
}
