//! The flags for logging in, the saved token, and the way to the master as whoever the user turns out to be.

use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use brine_config::Config;
use brine_host::{Access, Host, Writer};
use brine_link::local::{Address, Client, SocketChannel};
use brine_protocol::client::{Answer, Command};
use brine_protocol::login::{Credentials, Secret, Session, Visitor};
use brine_runners::{Answers, MasterChannel};
use brine_runtime::Job;
use brine_value::{Error, Result, bail};
use clap::Args;

use super::secrets;

#[derive(Args)]
#[command(next_help_heading = "Logging in")]
pub struct LoginFlags {
    /// Log in through one of the master's external_auth systems, such as pam
    #[arg(short = 'a', long = "auth", aliases = ["eauth", "external-auth"], value_name = "SYSTEM")]
    pub eauth: Option<String>,
    /// Save a token, with which later commands need no password
    #[arg(short = 'T', long = "make-token", requires = "eauth")]
    mktoken: bool,
    /// The name to log in as, in place of a prompt
    #[arg(long, value_name = "NAME", requires = "eauth")]
    username: Option<String>,
    /// The password, in place of a prompt
    #[arg(long, requires = "eauth")]
    password: Option<String>,
}

/// Sends commands to the master, with a login if there is one.
#[derive(Clone)]
pub struct Caller {
    address: Address,
    visitor: Option<Visitor>,
    /// Whether the master's rules bind it, so that only the master can do its work.
    pub is_restricted: bool,
}

/// Whether a master that is another account's has opened its socket to this one, which is not root.
pub fn is_guest(config: &Config) -> bool {
    let (uid, socket) = (rustix::process::geteuid(), Address::of_master(config).path().metadata());
    !uid.is_root() && socket.is_ok_and(|socket| socket.uid() != uid.as_raw() && socket.mode() & 0o002 != 0)
}

impl LoginFlags {
    /// It prompts for what the flags and the saved token leave open.
    pub fn log_in(&self, config: &Config) -> Result<Caller> {
        self.password.iter().for_each(|password| secrets::hide(password));
        let is_restricted = self.eauth.is_some() || is_guest(config);
        let plain = Caller { address: Address::of_master(config), visitor: None, is_restricted };
        let wants_password = self.mktoken || self.username.is_some() || self.password.is_some();
        if let Some(bearer) =
            saved_token(config).filter(|_| is_restricted && !wants_password).map(|it| plain.bearing(it))
        {
            let is_meant =
                |session: Session| self.eauth.as_ref().is_none_or(|eauth| *eauth == *session.eauth);
            if bearer.session(Command::DescribeSession {}).is_ok_and(is_meant) {
                return Ok(bearer);
            }
        }
        let Some(eauth) = &self.eauth else { return Ok(plain) };
        let caller = plain.showing(self.credentials(eauth)?);
        if !self.mktoken {
            return Ok(caller);
        }
        let Some(token) = caller.session(Command::LogIn { seconds: None })?.token else {
            bail!(Execution, "The master gave no token")
        };
        Writer::new(&Host::default()).replace_file(token_file(config), &token.0, Access::PRIVATE_FILE)?;
        Ok(plain.bearing(token))
    }

    fn credentials(&self, eauth: &str) -> Result<Credentials> {
        brine_eauth::check_known(eauth)?;
        let username = match self.username.clone().map_or_else(ask_name, Ok)? {
            name if name.is_empty() => {
                Host::default().accounts().current_user().map_or(name, |user| user.name.clone())
            }
            name => name,
        };
        let password = self.password.clone().map_or_else(|| secrets::ask("password: "), Ok)?;
        Ok(Credentials::Password {
            eauth: eauth.into(),
            username: username.into(),
            password: Secret(password),
        })
    }
}

impl Caller {
    pub fn send(&self, command: Command) -> Result<Client> {
        Client::send_to(&self.address, &self.wrap(command))
    }

    fn wrap(&self, command: Command) -> Command {
        self.visitor
            .iter()
            .fold(command, |command, it| Command::As { visitor: it.clone(), command: Box::new(command) })
    }

    fn showing(&self, credentials: Credentials) -> Self {
        Self { visitor: Some(Visitor { credentials, address: None }), ..self.clone() }
    }

    fn bearing(&self, token: Secret) -> Self {
        self.showing(Credentials::Token { token })
    }

    fn session(&self, command: Command) -> Result<Session> {
        match self.send(command)?.next_answer()? {
            Some(Answer::Session { session }) => Ok(session),
            _ => bail!(Execution, "The master did not describe the login"),
        }
    }
}

impl MasterChannel for Caller {
    fn send(&self, command: Command, job: &Job) -> Result<Answers> {
        SocketChannel(self.address.clone()).send(self.wrap(command), job)
    }
}

fn ask_name() -> Result<String> {
    let mut line = String::new();
    _ = write!(io::stderr(), "username: ");
    io::stdin().read_line(&mut line).map_err(|cause| Error::io("read the name", cause))?;
    Ok(line.trim().into())
}

fn token_file(config: &Config) -> PathBuf {
    let named = config.text("token_file").unwrap_or_else(|| "~/.salt_token".into());
    named
        .strip_prefix("~/")
        .map_or_else(|| (*named).into(), |rest| std::env::home_dir().unwrap_or_default().join(rest))
}

fn saved_token(config: &Config) -> Option<Secret> {
    let bytes = brine_host::read_regular(token_file(config)).ok()?;
    Some(Secret(String::from_utf8(bytes).ok()?.trim().into()))
}
