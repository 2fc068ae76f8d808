//! The one point at which every command is judged, ahead of its dispatch.

use std::sync::Arc;

use brine_host::Host;
use brine_protocol::client::{Answer, Cached, Command, Library, Submission};
use brine_protocol::login::{Refusal, Visitor};
use brine_protocol::survey::Survey;
use brine_value::{Error, ErrorKind, Result};

use super::audit::{self, Entry};
use super::rules::bare;
use super::screen::Screen;
use super::targets::{check_errand, check_target};
use super::user::{Origin, Proof, User};
use super::{Operator, Standing};
use crate::Master;
use crate::commands::Answers;
use crate::pool::off_thread;

pub(super) const FORBIDDEN: &str = "Authorization error occurred.";
const HOOK_TAG: &str = "salt/netapi/hook";

/// Why a command ends without `Done`.
pub(crate) enum Denial {
    Refused(Refusal, Error),
    Failed(Error),
}

pub(crate) type Judged<T> = Result<T, Denial>;

impl Denial {
    pub(super) fn refused(refusal: Refusal, sentence: &str, hint: Option<String>) -> Self {
        Self::Refused(
            refusal,
            hint.into_iter().fold(Error::new(ErrorKind::Execution, sentence), Error::with_hint),
        )
    }
}

impl From<Error> for Denial {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Denial> for Answer {
    fn from(denial: Denial) -> Self {
        match denial {
            Denial::Refused(refusal, error) => Self::Refused { refusal, message: error.to_string() },
            Denial::Failed(error) => Self::Failed { message: error.to_string() },
        }
    }
}

pub(super) fn require(is_allowed: bool, hint: impl FnOnce() -> String) -> Judged<()> {
    if is_allowed { Ok(()) } else { Err(Denial::refused(Refusal::Forbidden, FORBIDDEN, Some(hint()))) }
}

impl Master {
    pub(crate) async fn judge_and_run(
        self: &Arc<Self>,
        caller: &Operator,
        command: Command,
        answers: &Answers,
    ) -> Judged<()> {
        let (visitor, command) = match command {
            Command::As { visitor, command } => (Some(visitor), *command),
            command => (None, command),
        };
        let (is_rehearsal, mut command) = match command {
            Command::Rehearse { command } => (true, *command),
            command => (false, command),
        };
        let mut operator = caller.clone();
        let verdict = self.judge(&mut operator, visitor.as_ref(), &mut command).await;
        if let Err(Denial::Refused(refusal, error)) = &verdict {
            let entry = Entry::of(&operator).claiming(caller, visitor.as_ref()).asking(&command);
            self.audit_refusal(entry, *refusal, error).await;
        }
        let screen = verdict?;
        if is_rehearsal {
            return Ok(());
        }
        if audit::is_noted_when_judged(&command) {
            self.gate.audit.note(&operator, |entry| self.without_secrets(entry.asking(&command))).await;
        }
        match screen {
            None => Ok(self.run_command(&operator, command, Answers(answers.0.clone())).await?),
            Some(screen) => screen.run(self, &operator, command, answers).await,
        }
    }

    /// Turns the operator into the user that it proves to be, and the command into the one that was judged.
    async fn judge(
        &self,
        operator: &mut Operator,
        visitor: Option<&Visitor>,
        command: &mut Command,
    ) -> Judged<Option<Screen>> {
        if let Command::Publish { target, call, user, patience } = command {
            let job = Submission::new(target.clone(), call.clone(), user.clone(), *patience);
            *command = Command::Submit { job };
        }
        if let Some(user) = self.identify(operator, visitor, command).await? {
            operator.standing = Standing::User(Arc::new(user));
        }
        if let Command::Submit { job } = &*command {
            let name = match &operator.standing {
                Standing::Account(_) => Some(&*job.user),
                Standing::User(user) => Some(&*user.session.user),
                Standing::Master | Standing::ReadingFor(_) => None,
            };
            self.check_blacklist(name, &job.call)
                .map_err(|error| Denial::Refused(Refusal::Forbidden, error))?;
        }
        match operator.standing.clone() {
            Standing::User(user) | Standing::ReadingFor(user) => {
                self.judge_user(&user, operator, command).await
            }
            Standing::Master | Standing::Account(_) => {
                operator.errand.iter().try_for_each(|errand| check_errand(errand, command)).map(|()| None)
            }
        }
    }

    /// `None` if the operator stays what it is. An account that is not trusted never does.
    async fn identify(
        &self,
        operator: &Operator,
        visitor: Option<&Visitor>,
        command: &Command,
    ) -> Judged<Option<User>> {
        let (config, origin) = (&self.node.config, Origin::of(operator, visitor));
        match (visitor, &operator.standing, command) {
            (Some(visitor), ..) => self.authenticate(&visitor.credentials, origin).await.map(Some),
            (None, &Standing::Account(uid), _) if !operator.is_trusted() => {
                let account = off_thread(move || Ok(Host::default().accounts().user_by_id(uid))).await?;
                let user = account.map(|it| User::local(config, &it.name, it.name.as_str().into(), origin));
                let hint = format!(
                    "publisher_acl has no entry for user id {uid}; log in with --auth, or run as root"
                );
                let stranger = Denial::refused(
                    Refusal::Unauthenticated,
                    "Authentication failure of type \"user\" occurred.",
                    Some(hint),
                );
                user.filter(|user| user.session.permissions.is_true()).map(Some).ok_or(stranger)
            }
            (None, Standing::Account(_), Command::Submit { job })
                if config.flag("sudo_acl") && config.flag("publisher_acl") =>
            {
                Ok(job
                    .user
                    .strip_prefix("sudo_")
                    .map(|name| User::local(config, name, job.user.clone(), origin)))
            }
            _ => Ok(None),
        }
    }

    /// Every command is named here, so that a new one cannot pass unjudged.
    async fn judge_user(
        &self,
        user: &Arc<User>,
        operator: &mut Operator,
        command: &mut Command,
    ) -> Judged<Option<Screen>> {
        let name = &user.session.user;
        require(!self.is_blacklisted("users", name), || format!("publisher_acl_blacklist names {name}"))?;
        match command {
            Command::Submit { job } => operator.judged = self.judge_job(user, job).await?,
            Command::StartRunner { call, user: claimed } => {
                *claimed = self.judge_call(user, Library::Runner, call)?
            }
            Command::Invoke { library, call, user: claimed, .. } => {
                *claimed = self.judge_call(user, *library, call)?
            }
            Command::ApproveSsh { hosts, call } => self.judge_ssh(user, hosts, call)?,
            Command::StopJob { jid } => {
                require(self.may_stop(user, jid).await?, || format!("{name} may not stop job {jid}"))?
            }
            Command::Fire { events } => {
                let is_hook = |tag: &str| {
                    tag.strip_prefix(HOOK_TAG).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
                };
                let are_hooks = user.proof != Proof::Socket && events.iter().all(|event| is_hook(&event.tag));
                require(are_hooks, || format!("only a login may fire events, and only under {HOOK_TAG}"))?;
            }
            Command::ListJobs {} | Command::ActiveJobs {} => return Ok(Screen::for_jobs(user)),
            Command::DescribeJob { jid } | Command::LookUpJob { jid } => {
                return Ok(Screen::for_job(self, user, jid).await?);
            }
            Command::Presence { target } => {
                check_target(user, target)?;
                return Ok(Screen::for_presence(self, user, target).await);
            }
            Command::ReadCache { target, part } => {
                check_target(user, target)?;
                return Ok(Screen::for_cache(self, user, target, part).await);
            }
            Command::Survey { survey } => return self.judge_survey(user, survey).await,
            Command::Listen { .. } | Command::FollowAll {} => return Ok(Some(Screen::for_events(user))),
            Command::LogIn { .. } => {
                require(user.proof == Proof::Password, || "a login needs a password".into())?
            }
            Command::DescribeSession {} | Command::LogOut {} => {}
            Command::As { .. }
            | Command::Publish { .. }
            | Command::ClearCache { .. }
            | Command::KeepRun { .. }
            | Command::Rehearse { .. }
            | Command::NoteRebuff { .. }
            | Command::ListSessions {}
            | Command::EndSession { .. }
            | Command::EndSessionsOf { .. }
            | Command::AskDuty { .. }
            | Command::Syndic(_)
            | Command::RefreshKeys {}
            | Command::PreserveMinions { .. }
            | Command::ClearPillarCache { .. }
            | Command::ShowPillarCache { .. } => {
                require(false, || "this command is only for root and the master's own user".into())?;
            }
        }
        Ok(None)
    }

    async fn judge_survey(&self, user: &Arc<User>, survey: &Survey) -> Judged<Option<Screen>> {
        Ok(match survey {
            Survey::Grains { target, .. } => {
                check_target(user, target)?;
                Screen::for_cache(self, user, target, &Cached::Grains).await
            }
            Survey::Highstates { target, .. } => {
                check_target(user, target)?;
                Screen::for_highstates(self, user).await
            }
            Survey::Jobs { .. } => Screen::for_jobs(user),
            Survey::Tally { jid } | Survey::Target { jid, .. } => Screen::for_job(self, user, jid).await?,
            Survey::Keys { .. } => {
                let may_list = user.rules.on_master(Library::Wheel, &bare("key.finger"));
                require(may_list, || {
                    format!("{} may not run the wheel function 'key.finger'", user.session.user)
                })?;
                None
            }
        })
    }
}
