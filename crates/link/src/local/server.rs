//! The daemon's side. The kernel says who is at the other end.

use std::convert::Infallible;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use brine_host::private;
use brine_master::Operator;
use brine_protocol::Protocol;
use brine_protocol::client::{Answer, Command};
use brine_value::{Error, Result, bail};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::Address;
use super::guests::Guests;
use crate::port::PAUSE_AFTER_FAILURE;
use crate::stream;

/// Answers on their way to one command. When it is full, that command's work waits.
const QUEUE: usize = 64;
/// For an account that is not trusted to send its command.
const GUESTS_TIME: Duration = Duration::from_secs(10);
const GUESTS_COMMAND_BYTES: usize = 1 << 20;

/// It removes its socket when it is dropped.
pub struct Server {
    socket: UnixListener,
    path: PathBuf,
    /// With none, only root and the daemon's own user are served.
    guests: Option<Guests>,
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
        Ok(Self { socket, path, guests: None })
    }

    /// Lets every account connect, for the master to judge. The folder's other sockets keep their own modes.
    pub fn open_to_all(&mut self) -> Result<()> {
        let failed = |cause| Error::io(format_args!("open {} to other accounts", self.path.display()), cause);
        let mode = |path| fs::metadata(path).map(|it| it.permissions().mode()).map_err(failed);
        let mut folders = self.path.ancestors().skip(1);
        if let Some(own) = folders.next() {
            fs::set_permissions(own, Permissions::from_mode(mode(own)? | 0o011)).map_err(failed)?;
        }
        fs::set_permissions(&self.path, Permissions::from_mode(0o666)).map_err(failed)?;
        if let Some(closed) = folders.find(|folder| mode(folder).is_ok_and(|mode| mode & 0o011 == 0)) {
            log::warn!(
                "Other accounts cannot reach the master, since sock_dir is in the private {}",
                closed.display()
            );
        }
        self.guests = Some(Guests::default());
        Ok(())
    }

    /// `execute` carries out one command, and runs to its end even if the caller leaves.
    pub async fn serve<Work: Future<Output = ()> + Send + 'static>(
        self,
        execute: impl Fn(Operator, Command, mpsc::Sender<Answer>) -> Work + Clone + Send + 'static,
    ) -> Infallible {
        loop {
            match self.socket.accept().await {
                Ok((socket, _)) => {
                    let served = serve_command(execute.clone(), socket, self.guests.clone());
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
    guests: Option<Guests>,
) -> Result<()> {
    let credentials = socket.peer_cred().map_err(|cause| Error::io("identify a command's user", cause))?;
    let uid = credentials.uid();
    let (mut reader, mut writer) = stream::split(socket);
    let (operator, seat) = match (Operator::admit(uid), guests) {
        (Err(_), Some(guests)) => (Ok(Operator::account(uid)), Some(guests.seat(uid)?)),
        (operator, _) => (operator, None),
    };
    let is_trusted = operator.as_ref().is_ok_and(Operator::is_trusted);
    let hearing = async {
        stream::answer_greeting(Protocol::CLIENT, &mut reader, &mut writer).await?;
        if is_trusted {
            reader.trust();
        } else if seat.is_some() {
            reader.allow(GUESTS_COMMAND_BYTES);
        }
        Ok::<_, Error>(reader.next().await)
    };
    let Ok(heard) = timeout(if is_trusted { Duration::MAX } else { GUESTS_TIME }, hearing).await else {
        bail!(Timeout, "User id {uid} sent no command");
    };
    let command = heard?;
    let (operator, command) = match operator.and_then(|operator| Ok((operator, command?))) {
        Ok(admitted) => admitted,
        Err(error) => return writer.send(&Answer::Failed { message: error.to_string() }).await,
    };
    let (sender, mut answers) = mpsc::channel(QUEUE);
    let (work, seat_for_work) = (execute(operator, command, sender), seat.clone());
    tokio::spawn(async move {
        work.await;
        drop(seat_for_work);
    });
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
