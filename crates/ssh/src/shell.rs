//! The host's `/bin/sh`, from the login until it has a binary to start. `prepare.sh` is its side of this.

use brine_text::shell::quote;
use brine_value::{Error, ErrorKind, Result, bail, str_repr};

use crate::binaries::{self, Binary};
use crate::connection::Connection;
use crate::destination::Destination;
use crate::script;

/// How much of a login's stray output a message quotes.
const QUOTED_CHARACTERS: usize = 200;

pub(crate) struct Shell<'a> {
    destination: &'a Destination<'a>,
    binaries: &'a [Binary],
    /// Starts each line that the script says, which tells it from any other output.
    mark: String,
    has_worked: bool,
    /// The shell is to undo an unconfirmed bootstrap as it exits.
    pub restores: bool,
}

impl<'a> Shell<'a> {
    pub fn new(destination: &'a Destination<'a>, binaries: &'a [Binary]) -> Self {
        Self { destination, binaries, mark: crate::unique_name(), has_worked: false, restores: false }
    }

    /// Leaves a worker at the other end of the connection, waiting for its greeting.
    pub fn start_worker(&mut self, connection: &mut Connection) -> Result<()> {
        if std::mem::replace(&mut self.has_worked, true) {
            // The last worker would take the command for a message of its own.
            while !take(&mut connection.stderr, &format!("{} ended\n", self.mark)) {
                receive(connection)?;
            }
            connection.send(if self.restores { "restores=yes; work\n" } else { "work\n" }.as_bytes())?;
        } else {
            let script = script::prepare(self.destination, self.binaries, &self.mark)?;
            connection.set_patience(self.destination.timeout()?);
            if self.destination.flag("sudo") {
                self.elevate(connection)?;
            }
            connection.send(script.as_bytes())?;
            self.await_start(connection)?;
            connection.set_patience(None);
        }
        loop {
            let (_, line) = self.next_line(connection)?;
            match line.split_once(' ').unwrap_or((&line, "")) {
                ("ready", _) => return Ok(()),
                ("wants", machine) => self.send_binary(connection, machine)?,
                (_, reason) => return Err(self.explain(reason)),
            }
        }
    }

    /// `text` without the lines that were meant for Brine.
    pub fn without_marks(&self, text: &str) -> String {
        text.split_inclusive('\n').filter(|line| !line.starts_with(&self.mark)).collect()
    }

    /// Replaces the shell with one that `sudo` started. The password is sent only if `sudo` asks for it.
    fn elevate(&self, connection: &mut Connection) -> Result<()> {
        let (mark, prompt) = (&self.mark, format!("{} password", self.mark));
        let mut password = self.destination.secret("sudo_passwd")?.or(self.destination.secret("passwd")?);
        let asking = if password.is_some() { format!("-S -p {}", quote(&prompt)) } else { "-n".into() };
        let user =
            self.destination.text("sudo_user").map(|user| format!("-u {}", quote(&user))).unwrap_or_default();
        let command =
            format!("exec sudo {asking} {user} -- /bin/sh -c 'echo {mark} started; exec /bin/sh'\n");
        connection.send((script::search_path(self.destination) + &command).as_bytes())?;
        while find(&connection.stdout, mark).is_none() {
            if take(&mut connection.stderr, &prompt) {
                let Some(password) = password.take() else { bail!(Execution, "sudo refused the password") };
                connection.send(format!("{password}\n").as_bytes())?;
            }
            receive(connection)?;
        }
        self.await_start(connection)
    }

    fn await_start(&self, connection: &mut Connection) -> Result<()> {
        let (chatter, _) = self.next_line(connection)?;
        if chatter.is_empty() || self.destination.flag("allow_login_output") {
            return Ok(());
        }
        let chatter: String = String::from_utf8_lossy(&chatter).chars().take(QUOTED_CHARACTERS).collect();
        let message = format!("The login shell printed text of its own: {}", str_repr(&chatter));
        let hint = "keep its start-up files quiet when there is no terminal, or set allow_login_output in the roster";
        Err(Error::new(ErrorKind::Execution, message).with_hint(hint))
    }

    /// Whatever came before the script's next line, and that line.
    fn next_line(&self, connection: &mut Connection) -> Result<(Vec<u8>, String)> {
        let mut searched = 0;
        loop {
            let received = &mut connection.stdout;
            match find(&received[searched..], &self.mark).map(|place| searched + place) {
                Some(start) => {
                    if let Some(length) = find(&received[start..], "\n") {
                        let mut before: Vec<u8> = received.drain(..=start + length).collect();
                        let line = before.split_off(start);
                        return Ok((before, String::from_utf8_lossy(&line[self.mark.len()..]).trim().into()));
                    }
                }
                None => searched = received.len().saturating_sub(self.mark.len()),
            }
            receive(connection)?;
        }
    }

    fn send_binary(&self, connection: &mut Connection, machine: &str) -> Result<()> {
        let Some(binary) = self.binaries.iter().find(|binary| binary.machine() == machine) else {
            return Err(self.explain(&format!("architecture {machine}")));
        };
        log::info!("Sending Brine to {}", self.destination.id);
        binary.copy_to(|bytes| connection.send(bytes))
    }

    /// Words what the script gave as its reason for failing.
    fn explain(&self, reason: &str) -> Error {
        let (kind, detail) = reason.split_once(' ').unwrap_or((reason, ""));
        let elsewhere = || "name another folder as thin_dir in the roster".to_owned();
        let builds = binaries::folder(self.destination.settings);
        let supply = |name: &str| format!("put a static build at {}/brine-{name}", builds.display());
        let (message, hint) = match kind {
            "architecture" => (
                format!("There is no build of Brine for this host, which is {detail}"),
                detail
                    .strip_prefix("Linux ")
                    .map_or_else(|| "only raw mode works beyond Linux".into(), supply),
            ),
            "unrunnable" => ("The host cannot run this build of Brine".into(), supply("ARCHITECTURE")),
            "noexec" => (format!("No program can run from {detail}, which is mounted noexec"), elsewhere()),
            "shared" => {
                (format!("{detail} is a link, or another account owns it or can write to it"), elsewhere())
            }
            "unwritable" => (format!("Cannot write to {detail}"), elsewhere()),
            "incomplete" => (format!("Brine did not arrive whole in {detail}"), "is that disk full?".into()),
            _ => {
                (format!("The ssh_pre_flight script exited with {detail}"), "it runs again next time".into())
            }
        };
        Error::new(ErrorKind::Execution, message).with_hint(hint)
    }
}

fn receive(connection: &mut Connection) -> Result<()> {
    if !connection.receive()? {
        bail!(Unavailable, "The connection ended before Brine could start");
    }
    Ok(())
}

fn find(bytes: &[u8], text: &str) -> Option<usize> {
    memchr::memmem::find(bytes, text.as_bytes())
}

/// Removes `text`, and says whether it was there.
fn take(bytes: &mut Vec<u8>, text: &str) -> bool {
    find(bytes, text).map(|start| drop(bytes.drain(start..start + text.len()))).is_some()
}
