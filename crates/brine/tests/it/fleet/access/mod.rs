//! Logins, permissions and what a user sees.

mod accounts;
mod commands;
mod ldap;
mod password_files;
mod permissions;
mod rules;
mod tokens;
mod visibility;

use brine_config::{Config, Role};
use brine_link::local::Client;
use brine_protocol::Jid;
use brine_protocol::client::{Answer, Command, Library, Submission};
use brine_protocol::login::{Credentials, Secret, Session, Visitor};
use brine_value::{Result, Value};

use super::operator::{ask, job};
use super::rig::{Fleet, MASTER, parse};

const SECRET: &str = "open-sesame";
const FORBIDDEN: &str = "Authorization error occurred.";
const BAD_TOKEN: &str = "Authentication failure of type \"token\" occurred.";

/// `users` is the inside of a flow mapping, for the eauth `sharedsecret`.
fn settings(users: &str) -> String {
    format!("auto_accept: True\nsharedsecret: {SECRET}\nexternal_auth: {{sharedsecret: {{{users}}}}}\n")
}

struct User<'a>(&'a Fleet, Visitor);

impl Fleet {
    fn user(&self, name: &str) -> User<'_> {
        self.visitor("sharedsecret", name, SECRET)
    }

    fn visitor(&self, eauth: &str, name: &str, password: &str) -> User<'_> {
        let (eauth, username, password) = (eauth.into(), name.into(), Secret(password.into()));
        User(
            self,
            Visitor { credentials: Credentials::Password { eauth, username, password }, address: None },
        )
    }

    fn bearer(&self, session: &Session) -> User<'_> {
        let token = session.token.clone().unwrap();
        User(self, Visitor { credentials: Credentials::Token { token }, address: None })
    }

    fn audit_lines(&self) -> Vec<Value> {
        self.read("master/var/log/salt/audit").lines().map(parse).collect()
    }
}

impl User<'_> {
    fn wrap(&self, command: Command) -> Command {
        Command::As { visitor: self.1.clone(), command: Box::new(command) }
    }

    fn ask(&self, command: Command) -> Result<Vec<Answer>> {
        ask(self.0, &self.wrap(command))
    }

    /// The first line of the error.
    fn refusal(&self, command: Command) -> String {
        self.ask(command).unwrap_err().to_string().lines().next().unwrap().into()
    }

    fn session(&self, command: Command) -> Result<Session> {
        match self.ask(command)?.pop() {
            Some(Answer::Session { session }) => Ok(session),
            other => panic!("{other:?}"),
        }
    }

    fn log_in(&self) -> Result<Session> {
        self.session(Command::LogIn { seconds: None })
    }

    /// Waits for the job, and gives its jid and the minions that returned.
    fn run(&self, job: Submission) -> Result<(Jid, Vec<String>)> {
        let answers = self.ask(Command::Submit { job: Submission { patience: Some(60), ..job } })?;
        let Some(Answer::Published { jid, .. }) = answers.first() else { panic!("{answers:?}") };
        Ok((jid.clone(), ids(&answers)))
    }

    fn invoke(&self, library: Library, line: &str) -> Result<Value> {
        let call = job(self.0, "", line).call;
        match self.ask(Command::Invoke { library, call, user: "root".into(), is_awaited: true })?.pop() {
            Some(Answer::Return { result, .. }) => Ok(result.value.thaw()),
            other => panic!("{other:?}"),
        }
    }

    /// It hears every event from now on.
    fn listen(&self) -> Client {
        let config = Config::load(Role::Master, &self.0.path(MASTER)).unwrap();
        let command = self.wrap(Command::Listen { patterns: vec!["*".into()], since: None });
        let mut client = Client::send(&config, &command).unwrap();
        assert!(matches!(client.next_answer(), Ok(Some(Answer::Listening {}))));
        client
    }
}

/// Asks the system itself, with no master: the user's groups, `refused`, or the error.
fn checked(settings: &str, eauth: &str, name: &str, password: &str) -> String {
    let settings = brine_yaml::load(settings).unwrap();
    let config = Config::from_settings(Role::Master, settings.as_dict().unwrap()).unwrap().into();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    match runtime.block_on(brine_eauth::check(&config, eauth, name, password)) {
        Ok(Some(account)) if *account.name == *name => format!("in {}", account.groups.join(",")),
        Ok(Some(account)) => format!("{} in {}", account.name, account.groups.join(",")),
        Ok(None) => "refused".into(),
        Err(error) => error.to_string(),
    }
}

/// The minions that the answers speak of, sorted.
fn ids(answers: &[Answer]) -> Vec<String> {
    let id = |answer: &Answer| match answer {
        Answer::Return { id, .. }
        | Answer::Target { id, .. }
        | Answer::Presence { id, .. }
        | Answer::Cached { id, .. } => Some(id.to_string()),
        _ => None,
    };
    let mut ids: Vec<_> = answers.iter().filter_map(id).collect();
    ids.sort();
    ids
}
