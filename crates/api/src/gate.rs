//! The one way from the API to the master. Only this file sends a command, and each goes within an `As`, but for
//! the event of a webhook that the settings have opened to all, and the report of a refusal.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use brine_link::local::{Address, Exchange};
use brine_master::{Master, Operator};
use brine_protocol::Event;
use brine_protocol::client::{Answer, Command};
use brine_protocol::login::{Credentials, Rebuff, Secret, Session, Visitor};
use brine_value::Error;
use hyper::StatusCode;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::timeout;

use crate::reply::{Failure, Outcome};

/// Answers on their way to one request. When it is full, that command's work waits.
const QUEUE: usize = 16;
/// Strangers can cause refusals, and must not take up the master's connections with them.
static REPORTING: Semaphore = Semaphore::const_new(4);
const TIME_TO_REPORT: Duration = Duration::from_secs(10);

pub(crate) enum Way {
    Socket(Address),
    Direct(Arc<Master>),
}

#[derive(Clone)]
pub(crate) struct Gate(Arc<Way>);

/// Stands for `webhook_disable_auth`.
pub(crate) struct OpenHook;

/// A user whom the master knew a moment ago. It judges each command afresh.
pub(crate) struct Login {
    gate: Gate,
    token: Secret,
    address: IpAddr,
    pub session: Session,
    is_passing: bool,
}

/// What the master says to one command.
pub(crate) enum Answers {
    Socket(Exchange),
    Direct(mpsc::Receiver<Answer>),
}

impl Gate {
    pub fn new(way: Way) -> Self {
        Self(Arc::new(way))
    }

    /// A password makes a new token, for `seconds` or the usual time.
    pub async fn enter(
        &self,
        credentials: Credentials,
        address: IpAddr,
        seconds: Option<u64>,
    ) -> Outcome<Login> {
        let (command, shown) = match &credentials {
            Credentials::Token { token } => (Command::DescribeSession {}, Some(token.clone())),
            Credentials::Password { .. } => (Command::LogIn { seconds }, None),
        };
        let mut answers = self.send_as(credentials, address, command).await?;
        let Some(Answer::Session { mut session }) = answers.next().await? else {
            return Err(Failure::unexpected_answer());
        };
        let token = shown.or(session.token.take()).ok_or_else(Failure::unexpected_answer)?;
        Ok(Login { gate: self.clone(), token, address, session, is_passing: false })
    }

    pub async fn fire_for_anyone(&self, _: &OpenHook, event: Event) -> Outcome<()> {
        self.send(Command::Fire { events: vec![event] }).await?.all().await.map(drop)
    }

    /// Has the master note a refusal in its audit log.
    pub async fn report(&self, rebuff: Rebuff, address: IpAddr) {
        let rebuff = Rebuff { address: Some(address), ..rebuff };
        let reporting = async {
            let _turn = REPORTING.acquire().await;
            self.send(Command::NoteRebuff { rebuff }).await?.all().await
        };
        if !matches!(timeout(TIME_TO_REPORT, reporting).await, Ok(Ok(_))) {
            log::warn!("The refusal of a request from {address} is missing from the audit log");
        }
    }

    async fn send_as(&self, credentials: Credentials, address: IpAddr, command: Command) -> Outcome<Answers> {
        let visitor = Visitor { credentials, address: Some(address) };
        self.send(Command::As { visitor, command: Box::new(command) }).await
    }

    async fn send(&self, command: Command) -> Outcome<Answers> {
        match &*self.0 {
            Way::Socket(address) => {
                Exchange::begin(address, &command).await.map(Answers::Socket).map_err(unreachable_master)
            }
            Way::Direct(master) => {
                let (master, (sender, answers)) = (master.clone(), mpsc::channel(QUEUE));
                tokio::spawn(async move { master.execute(&Operator::master(), command, sender).await });
                Ok(Answers::Direct(answers))
            }
        }
    }
}

impl Login {
    pub async fn ask(&self, command: Command) -> Outcome<Answers> {
        self.gate.send_as(self.credentials(), self.address, command).await
    }

    pub async fn collect(&self, command: Command) -> Outcome<Vec<Answer>> {
        self.ask(command).await?.all().await
    }

    pub fn token(&self) -> &str {
        &self.token.0
    }

    /// Has the token withdrawn when this is dropped.
    pub fn passing(mut self) -> Self {
        self.is_passing = true;
        self
    }

    fn credentials(&self) -> Credentials {
        Credentials::Token { token: self.token.clone() }
    }
}

impl Drop for Login {
    fn drop(&mut self) {
        if self.is_passing {
            let (gate, credentials, address) = (self.gate.clone(), self.credentials(), self.address);
            // If this fails, the token, which nobody has seen, is left to expire.
            tokio::spawn(
                async move { gate.send_as(credentials, address, Command::LogOut {}).await?.all().await },
            );
        }
    }
}

impl Answers {
    /// `None` once the command is done. If this is dropped, no answer is lost.
    pub async fn next(&mut self) -> Outcome<Option<Answer>> {
        let answer = match self {
            Self::Socket(exchange) => exchange.next().await.map_err(unreachable_master)?,
            Self::Direct(answers) => answers.recv().await.ok_or_else(Failure::unexpected_answer)?,
        };
        match answer {
            Answer::Done {} => Ok(None),
            Answer::Failed { message } => Err(Failure::bad_request(message)),
            Answer::Refused { refusal, message } => Err(Failure::refused(refusal, message)),
            answer => Ok(Some(answer)),
        }
    }

    async fn all(mut self) -> Outcome<Vec<Answer>> {
        let mut all = Vec::new();
        while let Some(answer) = self.next().await? {
            all.push(answer);
        }
        Ok(all)
    }
}

/// The cause names a path, and the client may be a stranger.
fn unreachable_master(error: Error) -> Failure {
    log::warn!("{error}");
    Failure::new(StatusCode::SERVICE_UNAVAILABLE, "Salt Master is not available.")
}
