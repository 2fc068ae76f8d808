//! An SSH connection that is logged in.

use std::io;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use russh::client::{self, Handle, KeyboardInteractiveAuthResponse as Interactive, Msg};
use russh::keys::{self, HashAlg, PrivateKeyWithHashAlg, PublicKey, PublicKeyOrCertificate};
use russh::{Channel, ChannelMsg, MethodKind, Preferred, cipher, kex};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::oneshot;

use crate::{Error, Result};

/// Also the most that a device can make us hold by talking out of turn.
const WINDOW_BYTES: u32 = 256 << 10;

/// It has no `Debug`, so that the password cannot be printed by accident.
#[derive(Clone)]
pub struct Login {
    pub host: String,
    pub port: u16,
    pub user: String,
    /// Also the passphrase of a key.
    pub password: Option<String>,
    /// Tried in turn, before the password.
    pub key_files: Vec<PathBuf>,
    /// With `None`, any host key is accepted.
    pub known_hosts: Option<PathBuf>,
}

pub(crate) struct Connection {
    handle: Handle<HostCheck>,
    _tether: oneshot::Sender<()>,
}

impl From<russh::Error> for Error {
    fn from(error: russh::Error) -> Self {
        use russh::Error::{Disconnect, HUP, IO, RecvError, SendError};
        match error {
            Disconnect | HUP | IO(_) | RecvError | SendError => Self::Closed,
            other => Self::Garbled(format!("SSH failed: {other}")),
        }
    }
}

impl Connection {
    pub async fn open(login: &Login) -> Result<Self> {
        let check = HostCheck::new(login)?;
        let mut config = client::Config::default();
        (config.window_size, config.channel_buffer_size, config.max_channels) = (WINDOW_BYTES, 8, 4);
        config.preferred = algorithms(&check);
        let unreachable = |cause: io::Error| Error::Unreachable(format!("port {}: {cause}", login.port));
        let stream = TcpStream::connect((&*login.host, login.port)).await.map_err(unreachable)?;
        stream.set_nodelay(true).map_err(unreachable)?;
        let (tether, held) = oneshot::channel();
        let stream = Tethered { stream, held: Some(held) };
        let mut handle = client::connect_stream(Arc::new(config), stream, check).await?;
        log_in(&mut handle, login).await?;
        Ok(Self { handle, _tether: tether })
    }

    pub fn is_closed(&self) -> bool {
        self.handle.is_closed()
    }

    /// `None` if the server refuses it.
    pub async fn subsystem(&self, name: &str) -> Result<Option<Channel<Msg>>> {
        let channel = self.handle.channel_open_session().await?;
        channel.request_subsystem(true, name).await?;
        granted(channel).await
    }

    /// `None` if the server refuses it.
    pub async fn command(&self, line: &str) -> Result<Option<Channel<Msg>>> {
        let channel = self.handle.channel_open_session().await?;
        channel.exec(true, line).await?;
        granted(channel).await
    }
}

async fn granted(mut channel: Channel<Msg>) -> Result<Option<Channel<Msg>>> {
    loop {
        match channel.wait().await.ok_or(Error::Closed)? {
            ChannelMsg::Success => return Ok(Some(channel)),
            ChannelMsg::Failure | ChannelMsg::Close => return Ok(None),
            _ => {}
        }
    }
}

/// The library's choice, and after it what devices in FIPS mode offer.
fn algorithms(check: &HostCheck) -> Preferred {
    let mut preferred = Preferred::default();
    preferred.kex.to_mut().extend([
        kex::ECDH_SHA2_NISTP256,
        kex::ECDH_SHA2_NISTP384,
        kex::ECDH_SHA2_NISTP521,
    ]);
    preferred.cipher.to_mut().push(cipher::AES_128_GCM);
    // A host has several keys. Ask for one that is on record.
    let known = check.0.as_ref().map_or(&[][..], |(_, known)| known);
    preferred.key.to_mut().sort_by_key(|wanted| {
        !known
            .iter()
            .map(PublicKey::algorithm)
            .any(|have| have == *wanted || (have.is_rsa() && wanted.clone().is_rsa()))
    });
    preferred
}

async fn log_in(handle: &mut Handle<HostCheck>, login: &Login) -> Result<()> {
    let mut refusal = format!("the login of '{}' was refused", login.user);
    for path in &login.key_files {
        let key = keys::load_secret_key(path, None)
            .or_else(|_| keys::load_secret_key(path, login.password.as_deref()));
        let key = match key {
            Ok(key) => Arc::new(key),
            Err(cause) => {
                refusal.push_str(&format!("; the key {} cannot be read: {cause}", path.display()));
                continue;
            }
        };
        let hash = match key.algorithm().is_rsa() {
            true => handle.best_supported_rsa_hash().await?.flatten(),
            false => None,
        };
        if handle.authenticate_publickey(&login.user, PrivateKeyWithHashAlg::new(key, hash)).await?.success()
        {
            return Ok(());
        }
    }
    match &login.password {
        Some(password) if give_password(handle, &login.user, password).await? => Ok(()),
        _ => Err(Error::Login(refusal)),
    }
}

/// The password is tried once, in one way, since devices lock an account after a few failures.
async fn give_password(handle: &mut Handle<HostCheck>, user: &str, password: &str) -> Result<bool> {
    let client::AuthResult::Failure { remaining_methods, .. } = handle.authenticate_none(user).await? else {
        return Ok(true);
    };
    if remaining_methods.contains(&MethodKind::Password) {
        return Ok(handle.authenticate_password(user, password).await?.success());
    }
    let mut password = Some(password.to_owned());
    let mut step = handle.authenticate_keyboard_interactive_start(user, None).await?;
    while let Interactive::InfoRequest { prompts, .. } = step {
        let answers: Option<Vec<_>> = prompts.iter().map(|_| password.take()).collect();
        let Some(answers) = answers else { return Ok(false) };
        step = handle.authenticate_keyboard_interactive_respond(answers).await?;
    }
    Ok(matches!(step, Interactive::Success))
}

/// The file of known hosts, and this host's keys in it.
struct HostCheck(Option<(PathBuf, Vec<PublicKey>)>);

impl HostCheck {
    fn new(login: &Login) -> Result<Self> {
        let read = |path: &Path| {
            let found = keys::known_hosts::known_host_keys_path(&login.host, login.port, path)
                .map_err(|cause| Error::HostKey(format!("{} cannot be read: {cause}", path.display())))?;
            Ok((path.to_owned(), found.into_iter().map(|(_, key)| key).collect()))
        };
        login.known_hosts.as_deref().map(read).transpose().map(Self)
    }
}

impl client::Handler for HostCheck {
    type Error = Error;

    async fn check_server_key(&mut self, offered: &PublicKeyOrCertificate) -> Result<bool> {
        let Some((path, known)) = &self.0 else { return Ok(true) };
        let PublicKeyOrCertificate::PublicKey { key, .. } = offered else { return Ok(false) };
        if known.iter().any(|known| known.key_data() == key.key_data()) {
            return Ok(true);
        }
        let verdict = if known.is_empty() { "is not" } else { "differs from the one" };
        let fingerprint = key.fingerprint(HashAlg::Sha256);
        Err(Error::HostKey(format!("the host key {fingerprint} {verdict} in {}", path.display())))
    }
}

/// A socket that fails once its owner has gone. The library's task would otherwise wait on a silent host for ever.
struct Tethered {
    stream: TcpStream,
    held: Option<oneshot::Receiver<()>>,
}

impl Tethered {
    fn stream(&mut self, context: &mut Context<'_>) -> io::Result<Pin<&mut TcpStream>> {
        self.held.take_if(|held| Pin::new(held).poll(context).is_ready());
        match self.held {
            Some(_) => Ok(Pin::new(&mut self.stream)),
            None => Err(io::ErrorKind::ConnectionAborted.into()),
        }
    }
}

impl AsyncRead for Tethered {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.stream(context)?.poll_read(context, buffer)
    }
}

impl AsyncWrite for Tethered {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.stream(context)?.poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream(context)?.poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream(context)?.poll_shutdown(context)
    }
}
