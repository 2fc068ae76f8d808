//! The daemon's side. The socket is private, and the kernel says who is at the other end.

use std::convert::Infallible;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use brine_host::private;
use brine_master::Operator;
use brine_protocol::Protocol;
use brine_protocol::client::{Answer, Command};
use brine_value::{Error, Result, bail};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc;
use tokio::time::sleep;

use super::Address;
use crate::port::PAUSE_AFTER_FAILURE;
use crate::stream;

/// Answers on their way to one command. When it is full, that command's work waits.
const QUEUE: usize = 64;

/// It removes its socket when it is dropped.
pub struct Server {
    socket: UnixListener,
    path: PathBuf,
}

impl Server {
    /// It must be called within a runtime.
    pub fn bind(Address { path, daemon }: Address) -> Result<Self> {
        path.parent().map(private::create_directory).transpose()?;
        if std::os::unix::net::UnixStream::connect(&path).is_ok() {
            bail!(Os, "Another {daemon} is already listening on {}", path.display());
        }
        // A daemon that was killed left its socket behind. If it cannot be removed, binding says so.
        drop(fs::remove_file(&path));
        let failed = |cause| Error::io(format_args!("listen on {}", path.display()), cause);
        let socket =
            UnixListener::bind(&path).map_err(|cause| failed(cause).with_hint("see the setting sock_dir"))?;
        fs::set_permissions(&path, Permissions::from_mode(0o600)).map_err(failed)?;
        Ok(Self { socket, path })
    }

    /// `execute` carries out one command, and runs to its end even if the caller leaves.
    pub async fn serve<Work: Future<Output = ()> + Send + 'static>(
        self,
        execute: impl Fn(Operator, Command, mpsc::Sender<Answer>) -> Work + Clone + Send + 'static,
    ) -> Infallible {
        loop {
            match self.socket.accept().await {
                Ok((socket, _)) => {
                    let served = serve_command(execute.clone(), socket);
                    tokio::spawn(async {
                        served.await.inspect_err(|error| log::debug!("A command ended early: {error}"))
                    });
                }
                Err(cause) => {
                    log::error!("{}", Error::io("accept a command", cause));
                    sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.path));
    }
}

async fn serve_command<Work: Future<Output = ()> + Send + 'static>(
    execute: impl Fn(Operator, Command, mpsc::Sender<Answer>) -> Work,
    socket: UnixStream,
) -> Result<()> {
    let credentials = socket.peer_cred().map_err(|cause| Error::io("identify a command's user", cause))?;
    let operator = Operator::admit(credentials.uid());
    let (mut reader, mut writer) = stream::split(socket);
    stream::answer_greeting(Protocol::CLIENT, &mut reader, &mut writer).await?;
    if operator.is_ok() {
        reader.trust();
    }
    let command = reader.next().await;
    let (operator, command) = match operator.and_then(|operator| Ok((operator, command?))) {
        Ok(admitted) => admitted,
        Err(error) => return writer.send(&Answer::Failed { message: error.to_string() }).await,
    };
    let (sender, mut answers) = mpsc::channel(QUEUE);
    tokio::spawn(execute(operator, command, sender));
    loop {
        let mut ready = Vec::new();
        tokio::select! {
            count = answers.recv_many(&mut ready, QUEUE) => match count {
                0 => return Ok(()),
                _ => writer.send_patiently(&ready).await?,
            },
            () = reader.interrupted() => return Ok(()),
        }
    }
}
