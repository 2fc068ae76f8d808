//! Encrypted requests to a Salt master. A connection carries one at a time, so there are a few.

use std::sync::Arc;
use std::time::Duration;

use brine_link::Address;
use brine_protocol::frame::MAX_FRAME;
use brine_value::{Data, Error, ErrorKind, Result, bail};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};

use super::sign_in::{Applicant, Credentials, VERSION, exchange, lost, malformed, quoted};
use crate::msgpack::{self, Bytes, bytes_of};
use crate::zmtp::SocketType;
use crate::{Socket, random_hex};

const MAX_CONNECTIONS: usize = 8;
/// Nobody answers the master's heartbeats on an idle connection, so it is given up before the master does so.
const IDLE_LIMIT: Duration = Duration::from_secs(10);
const CONNECTING_LIMIT: Duration = Duration::from_secs(20);

/// A request's fields, besides those that all of them have.
pub(super) type Fields = Vec<(&'static str, Data)>;

/// An error that is `Unavailable` means that the master has gone, or does not accept the minion any more.
pub(super) struct Channel {
    pub applicant: Applicant,
    credentials: Mutex<Arc<Credentials>>,
    /// Held during a sign-in, so that requests which fail together cause only one.
    renewal: tokio::sync::Mutex<()>,
    idle: Mutex<Vec<(Socket, Instant)>>,
    turns: Semaphore,
}

impl Channel {
    pub fn new(applicant: Applicant, credentials: Box<Credentials>, socket: Socket) -> Self {
        Self {
            applicant,
            credentials: Mutex::new(credentials.into()),
            renewal: tokio::sync::Mutex::default(),
            idle: Mutex::new(vec![(socket, Instant::now())]),
            turns: Semaphore::new(MAX_CONNECTIONS),
        }
    }

    pub fn credentials(&self) -> Arc<Credentials> {
        self.credentials.lock().clone()
    }

    /// Signs in again, unless that has happened since `stale` was taken.
    pub async fn renew(&self, stale: &Arc<Credentials>) -> Result<Arc<Credentials>> {
        let _only_one = self.renewal.lock().await;
        if Arc::ptr_eq(stale, &self.credentials()) {
            let mut socket = self.take_socket().await?;
            let verdict = self.applicant.sign_in(&mut socket).await;
            let fresh = verdict.and_then(|verdict| verdict.credentials(&self.applicant.hello.id));
            *self.credentials.lock() =
                fresh.map_err(|error| error.reword(ErrorKind::Unavailable, str::to_owned))?.into();
            self.idle.lock().push((socket, Instant::now()));
        }
        Ok(self.credentials())
    }

    pub async fn ask(&self, command: &str, fields: Fields) -> Result<Data> {
        let open = |reply: &Data, credentials: &Credentials, nonce: &str| {
            let key = credentials.session.as_ref().unwrap_or(&credentials.fleet);
            key.open(bytes_of(reply).unwrap_or_default(), nonce)
        };
        self.ask_and_open(command, fields, open).await
    }

    /// The reply is under a key of its own, and signed.
    pub async fn ask_for_pillar(&self, fields: Fields) -> Result<Data> {
        let open = |reply: &Data, credentials: &Credentials, nonce: &str| {
            let Some((key, sealed)) = reply.get("key").zip(reply.get("pillar").and_then(bytes_of)) else {
                return Ok(None);
            };
            let signed = self.applicant.unwrap_key(key)?.open(sealed, "")?.unwrap_or_default();
            let part = |name| signed.get(name).and_then(bytes_of).unwrap_or_default();
            if !credentials.master.verifies(self.applicant.signing, part("data"), part("sig")) {
                bail!(Value, "Pillar payload signature failed to validate.");
            }
            let data = msgpack::unpack(part("data"))?;
            let is_for_this = data.get("key").and_then(bytes_of) == bytes_of(key)
                && data.get("nonce").and_then(Data::as_str) == Some(nonce);
            if !is_for_this {
                bail!(Value, "Pillar nonce verification failed.");
            }
            data.get("pillar").cloned().map(Some).ok_or_else(|| malformed("pillar"))
        };
        self.ask_and_open("_pillar", fields, open).await
    }

    /// `open` gives `None` for a reply that is not under the minion's key, as when the master has replaced it.
    async fn ask_and_open(
        &self,
        command: &str,
        fields: Fields,
        open: impl Fn(&Data, &Credentials, &str) -> Result<Option<Data>>,
    ) -> Result<Data> {
        let _turn = self.turns.acquire().await;
        let (mut credentials, mut has_renewed) = (self.credentials(), false);
        loop {
            let nonce = random_hex()?;
            let reply = self.send(&self.seal(command, &fields, &credentials, &nonce)?).await?;
            if let Some(opened) = open(&reply, &credentials, &nonce)? {
                return Ok(opened);
            }
            // Any other words mean that the master has tried, so asking again might do the work twice.
            let words = reply.as_str().filter(|words| has_renewed || *words != "bad load");
            if words.is_some() || has_renewed {
                let said = words.map_or("a reply under an unknown key".into(), quoted);
                bail!(Execution, "The master answered {command} with {said}");
            }
            (credentials, has_renewed) = (self.renew(&credentials).await?, true);
        }
    }

    fn seal(&self, command: &str, fields: &Fields, credentials: &Credentials, nonce: &str) -> Result<Data> {
        let Applicant { hello, config, key, encryption, signing, token, .. } = &self.applicant;
        let id = Data::from(hello.id.to_str());
        let mut load = vec![("cmd", command.into()), ("id", id.clone())];
        load.extend(fields.iter().cloned());
        load.extend(credentials.session.as_ref().map(|_| ("ts", jiff::Timestamp::now().as_second().into())));
        if command == "_return" && config.flag("minion_sign_messages") {
            // The master checks it against the load as it has read it, packed again in another way.
            let (as_read, mut packed) =
                (msgpack::unpack(&msgpack::pack(&Data::map(load.clone())))?, Vec::new());
            msgpack::pack_into(&mut packed, &as_read, Bytes::AsBin);
            load.push(("sig", msgpack::binary(key.sign(*signing, &packed)?)));
        }
        load.push(("nonce", nonce.into()));
        // A master of version 2 would keep the token in its job cache.
        if credentials.session.is_some() || command != "_return" {
            load.push(("tok", token.clone()));
        }
        // The earliest of them fail at any field that this command does not define.
        if credentials.session.is_none() && command == "_file_envs" {
            load.retain(|(name, _)| matches!(*name, "cmd" | "nonce"));
        }
        let (key, version) =
            credentials.session.as_ref().map_or((&credentials.fleet, 2), |key| (key, VERSION));
        Ok(Data::map([
            ("enc", "aes".into()),
            ("load", msgpack::binary(key.seal(&Data::map(load), "")?)),
            ("version", version.into()),
            ("id", id),
            ("enc_algo", encryption.encryption_name().into()),
            ("sig_algo", signing.signing_name().into()),
        ]))
    }

    async fn send(&self, request: &Data) -> Result<Data> {
        let mut socket = self.take_socket().await?;
        socket.set_limit(MAX_FRAME);
        let limit = self.applicant.time_for("request_channel_timeout", "request_channel_tries");
        let Ok(reply) = timeout(limit, exchange(&mut socket, request)).await else {
            bail!(Timeout, "The master did not answer a request in {} seconds", limit.as_secs());
        };
        reply.inspect(|_| self.idle.lock().push((socket, Instant::now())))
    }

    async fn take_socket(&self) -> Result<Socket> {
        self.close_idle();
        let idle = self.idle.lock().pop();
        match idle {
            Some((socket, _)) => Ok(socket),
            None => connect(&self.applicant.address, SocketType::Req).await,
        }
    }

    pub fn close_idle(&self) {
        self.idle.lock().retain(|(_, since)| since.elapsed() < IDLE_LIMIT);
    }
}

pub(super) async fn connect(address: &Address, socket_type: SocketType) -> Result<Socket> {
    let opening = async { Socket::open(address.connect().await?, socket_type, false).await };
    let silent = || Error::new(ErrorKind::Os, format!("The master {address} does not answer"));
    timeout(CONNECTING_LIMIT, opening).await.unwrap_or_else(|_| Err(silent())).map_err(lost)
}
