//! Finds out who a visitor is, and gives and ends tokens. A token is looked up in the store at every use.

use std::time::{Duration, Instant};

use brine_config::Config;
use brine_eauth::Account;
use brine_protocol::client::Answer;
use brine_protocol::login::{Credentials, Refusal, Secret, Session};
use brine_text::hash::{Algorithm, to_hex};
use brine_text::random::secure_bytes;
use brine_value::{Data, Result, Str, bail};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::sleep;

use super::Operator;
use super::judge::{Denial, Judged};
use super::throttle::{Attempt, Throttle};
use super::user::{Origin, Proof, User, permissions};
use crate::commands::Answers;
use crate::store::TokenHash;
use crate::{Master, microseconds};

/// Passwords being checked at once, and those with the ones that wait.
const MAX_CHECKING: usize = 8;
const MAX_PENDING: usize = 256;
const USUAL_FAILURE_LIMIT: u32 = 10;
/// Sessions read from the store at a time.
const PAGE: usize = 500;
const TOKEN_BYTES: usize = 32;
const MAX_TOKEN_SECONDS: u64 = 10 * 365 * 24 * 3600;
/// How often a listener looks whether its token still works.
const TOKEN_CHECK: Duration = Duration::from_secs(2);

pub(super) struct Checks {
    checking: Semaphore,
    pending: Semaphore,
    throttle: Mutex<Throttle>,
}

impl Checks {
    pub fn new(config: &Config) -> Self {
        let limit = config.int("login_failure_limit").and_then(|limit| limit.try_into().ok());
        Self {
            checking: Semaphore::new(MAX_CHECKING),
            pending: Semaphore::new(MAX_PENDING),
            throttle: Mutex::new(Throttle::new(limit.unwrap_or(USUAL_FAILURE_LIMIT))),
        }
    }

    fn allow(&self, attempt: Attempt) -> Judged<()> {
        match self.throttle.lock().delay(attempt, Instant::now()) {
            Duration::ZERO => Ok(()),
            delay => Err(throttled("Too many logins have failed", delay.as_secs() + 1)),
        }
    }

    /// Runs `check` in its turn, unless too many have failed. `None` from it is a failure.
    async fn make<T>(&self, attempt: Attempt, check: impl Future<Output = Option<T>>) -> Judged<Option<T>> {
        self.allow(attempt)?;
        let _waiting = self.pending.try_acquire().map_err(|_| throttled("Too many logins are waiting", 1))?;
        let _turn = self.checking.acquire().await;
        self.allow(attempt)?;
        let outcome = check.await;
        match outcome {
            Some(_) => self.throttle.lock().note_success(attempt, Instant::now()),
            None => self.throttle.lock().note_failure(attempt, Instant::now()),
        }
        Ok(outcome)
    }
}

impl Master {
    pub(super) async fn authenticate(&self, credentials: &Credentials, origin: Origin) -> Judged<User> {
        match credentials {
            Credentials::Token { token } => {
                let hash = hash(token);
                Ok(User::new(self.session_of(hash).await?, Proof::Token(hash), origin))
            }
            Credentials::Password { eauth, username, password } => {
                let attempt = self.gate.checks.throttle.lock().attempt(origin, eauth, username);
                let session =
                    self.gate.checks.make(attempt, self.check_password(eauth, username, password)).await?;
                let failure = || {
                    let hint =
                        brine_eauth::check_enabled(&self.node.config, eauth).err().map(|it| it.to_string());
                    let sentence = format!(
                        "Authentication failure of type \"eauth\" occurred for user {}.",
                        shown(username)
                    );
                    Denial::refused(Refusal::Unauthenticated, &sentence, hint)
                };
                Ok(User::new(session.ok_or_else(failure)?, Proof::Password, origin))
            }
        }
    }

    /// A user with no permissions fails as a wrong password does, so that the master vouches for no other account's.
    async fn check_password(&self, eauth: &Str, user: &Str, password: &Secret) -> Option<Session> {
        let config = &self.node.config;
        let checked = brine_eauth::check(config, eauth, user, &password.0).await;
        let Account { name: user, groups } = checked
            .inspect_err(|error| log::error!("The login of {} failed: {error}", shown(user)))
            .ok()??;
        if self.is_blacklisted("users", &user) {
            log::warn!("The login of {user} failed: publisher_acl_blacklist names that user");
            return None;
        }
        let permissions = permissions(config, eauth, &user, &groups);
        if !permissions.is_true() {
            log::warn!(
                "The login of {user} failed: external_auth gives that user of '{eauth}' no permissions"
            );
            return None;
        }
        self.gate.accounts.forget_refusal(&user);
        let (start, seconds) = (microseconds(), config.seconds("token_expire").unwrap_or_default().as_secs());
        let (eauth, expire) = (eauth.clone(), later(start, seconds));
        Some(Session { token: None, eauth, user, groups, start, expire, permissions })
    }

    async fn session_of(&self, hash: TokenHash) -> Judged<Session> {
        let config = &self.node.config;
        let with_permissions = |session: Session| match config.flag("keep_acl_in_token") {
            true => session,
            false => Session {
                permissions: permissions(config, &session.eauth, &session.user, &session.groups),
                ..session
            },
        };
        let session = (self.store.session(hash).await?)
            .filter(|it| it.expire > microseconds() && brine_eauth::section(config, &it.eauth).is_some())
            .map(with_permissions)
            .filter(|session| session.permissions.is_true())
            .ok_or_else(bad_token)?;
        if self.has_account(&session).await? { Ok(session) } else { Err(bad_token()) }
    }

    /// Ends once the user is no longer logged in.
    pub(super) async fn outlast(&self, user: &User) -> Denial {
        while let Ok(left @ 1..) = u64::try_from(user.session.expire - microseconds()) {
            sleep(TOKEN_CHECK.min(Duration::from_micros(left))).await;
            if let Proof::Token(hash) = user.proof
                && let Err(denial) = self.session_of(hash).await
            {
                return denial;
            }
        }
        bad_token()
    }

    pub(crate) async fn log_in(
        &self,
        operator: &Operator,
        seconds: Option<u64>,
        answers: &Answers,
    ) -> Result<()> {
        let user = operator.user()?;
        let mut session = user.session.clone();
        if let Some(seconds) = seconds.filter(|_| may_choose_expiry(&self.node.config, &session)) {
            session.expire = later(session.start, seconds);
        }
        let token = Secret(to_hex(&secure_bytes(TOKEN_BYTES)?));
        self.store.save_session(hash(&token), session.clone()).await?;
        answers.give(Answer::Session { session: Session { token: Some(token), ..session } }).await
    }

    pub(crate) async fn log_out(&self, operator: &Operator) -> Result<()> {
        let Proof::Token(hash) = operator.user()?.proof else {
            bail!(Invocation, "Only a token can be logged out")
        };
        self.store.remove_session(hash).await
    }

    pub(crate) async fn list_sessions(&self, answers: &Answers) -> Result<()> {
        for (_, session) in self.live_sessions(|_| true).await? {
            answers.give(Answer::Session { session }).await?;
        }
        Ok(())
    }

    pub(crate) async fn end_session(&self, token: &Secret, answers: &Answers) -> Result<()> {
        let found = self.store.session(hash(token)).await?.map(|session| (hash(token), session));
        self.end_sessions(Vec::from_iter(found), answers).await
    }

    pub(crate) async fn end_sessions_of(
        &self,
        user: &str,
        eauth: Option<Str>,
        answers: &Answers,
    ) -> Result<()> {
        let is_theirs =
            |it: &Session| *it.user == *user && eauth.as_ref().is_none_or(|eauth| *eauth == it.eauth);
        self.end_sessions(self.live_sessions(is_theirs).await?, answers).await
    }

    /// All are ended, even if the operator leaves.
    async fn end_sessions(&self, sessions: Vec<(TokenHash, Session)>, answers: &Answers) -> Result<()> {
        for (hash, session) in sessions {
            self.store.remove_session(hash).await?;
            drop(answers.give(Answer::Session { session }).await);
        }
        Ok(())
    }

    async fn live_sessions(&self, is_wanted: impl Fn(&Session) -> bool) -> Result<Vec<(TokenHash, Session)>> {
        let (mut found, mut after) = (Vec::new(), None);
        loop {
            let page = self.store.sessions(after, PAGE).await?;
            let Some(&(last, _)) = page.last() else { return Ok(found) };
            after = Some(last);
            found.extend(page.into_iter().filter(|(_, it)| it.expire > microseconds() && is_wanted(it)));
        }
    }
}

fn may_choose_expiry(config: &Config, session: &Session) -> bool {
    let setting = config.get("token_expire_user_override").unwrap_or_default();
    let named = setting.get(&session.eauth).and_then(Data::as_list).unwrap_or_default();
    setting == Data::Bool(true) || named.iter().any(|name| name.as_str() == Some(&session.user))
}

fn later(start: i64, seconds: u64) -> i64 {
    start + seconds.min(MAX_TOKEN_SECONDS) as i64 * 1_000_000
}

fn hash(token: &Secret) -> TokenHash {
    let mut hash = TokenHash::default();
    hash.copy_from_slice(&Algorithm::Sha256.digest(token.0.as_bytes()));
    hash
}

/// A stranger's text, fit for a message or a log.
pub(super) fn shown(text: &str) -> String {
    text.escape_debug().take(100).collect()
}

fn bad_token() -> Denial {
    Denial::refused(Refusal::Unauthenticated, "Authentication failure of type \"token\" occurred.", None)
}

fn throttled(cause: &str, seconds: u64) -> Denial {
    Denial::refused(Refusal::Throttled { seconds }, &format!("{cause}. Try again in {seconds} s."), None)
}
