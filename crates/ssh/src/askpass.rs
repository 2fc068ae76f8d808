//! Answers the questions that `ssh` would ask on a terminal. It starts this binary as its `SSH_ASKPASS`, which
//! passes the question on through a socket, so that no secret is in an argument, a variable or a file.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::process::{Command, ExitCode};
use std::time::Duration;

use brine_value::Str;

const SOCKET_VARIABLE: &str = "BRINE_ASKPASS";
const PATIENCE: Duration = Duration::from_secs(5);

/// `None` unless `ssh` has started this process to ask something.
pub fn answer_if_asked() -> Option<ExitCode> {
    let name = std::env::var(SOCKET_VARIABLE).ok()?;
    let relay = || {
        let mut socket = UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)?;
        let question = std::env::args_os().nth(1).unwrap_or_default();
        write!(socket, "{}\n{}", std::os::unix::process::parent_id(), question.display())?;
        socket.shutdown(Shutdown::Write)?;
        io::copy(&mut socket, &mut io::stdout())
    };
    Some(if relay().is_ok_and(|length| length > 0) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

#[derive(Clone, Default)]
pub(crate) struct Answers {
    pub password: Option<Str>,
    pub key_passphrase: Option<Str>,
    pub accepts_new_hosts: bool,
}

pub(crate) struct Askpass {
    listener: UnixListener,
    answers: Answers,
    /// What `ssh` said of a host key that it does not know.
    pub unknown_host: Option<String>,
}

impl Askpass {
    /// Has `command` put its questions here.
    pub fn listen(command: &mut Command, answers: Answers) -> io::Result<Self> {
        let name = crate::unique_name();
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
        listener.set_nonblocking(true)?;
        command.env("SSH_ASKPASS", std::env::current_exe()?).env("SSH_ASKPASS_REQUIRE", "force");
        command.env(SOCKET_VARIABLE, name);
        Ok(Self { listener, answers, unknown_host: None })
    }

    pub fn socket(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }

    /// Answers one waiting question. `ssh` is the process that logs in to the host itself.
    pub fn attend(&mut self, ssh: u32) -> io::Result<()> {
        let (mut socket, _) = self.listener.accept()?;
        if rustix::net::sockopt::socket_peercred(&socket)?.uid != rustix::process::geteuid() {
            return Ok(());
        }
        socket.set_read_timeout(Some(PATIENCE))?;
        let mut message = Vec::new();
        socket.read_to_end(&mut message)?;
        let message = String::from_utf8_lossy(&message);
        let (asker, question) = message.split_once('\n').unwrap_or_default();
        let answer = self.answer(question, asker == ssh.to_string());
        answer.map_or(Ok(()), |answer| writeln!(socket, "{answer}"))
    }

    /// A bastion is reached by another `ssh`, which must not be given the host's password.
    fn answer(&mut self, question: &str, is_for_host: bool) -> Option<Str> {
        if question.starts_with("The authenticity of host") {
            if self.answers.accepts_new_hosts {
                return Some("yes".into());
            }
            self.unknown_host = Some(question.into());
            return None;
        }
        if question.starts_with("Enter passphrase for") {
            return self.answers.key_passphrase.clone();
        }
        self.answers.password.clone().filter(|_| is_for_host && question.to_lowercase().contains("password"))
    }
}
