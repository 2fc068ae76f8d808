//! The one point at which every command is judged, ahead of its dispatch.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use brine_host::Host;
use brine_protocol::client::{Answer, Command, Library, Submission};
use brine_protocol::login::{Refusal, Visitor};
use brine_protocol::{Call, Handling, MinionId, TargetSpec};
use brine_target::{Subject, Target};
use brine_text::glob;
use brine_value::{Data, Dict, Error, ErrorKind, Result, Str};

use super::audit::{self, Entry};
use super::logins::shown;
use super::rules::{bare, is_plain};
use super::screen::Screen;
use super::user::{Origin, Proof, User, is_like};
use super::{Operator, Standing};
use crate::Master;
use crate::commands::Answers;
use crate::pool::off_thread;

const FORBIDDEN: &str = "Authorization error occurred.";
const HOOK_TAG: &str = "salt/netapi/hook";
const NOT_PLAIN: &str =
    "a function's name must be plain, and no keyword may be given twice or begin with '__'";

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

fn require(is_allowed: bool, hint: impl FnOnce() -> String) -> Judged<()> {
    if is_allowed { Ok(()) } else { Err(Denial::refused(Refusal::Forbidden, FORBIDDEN, Some(hint()))) }
}

impl Master {
    pub(crate) async fn judge_and_run(
        self: &Arc<Self>,
        caller: &Operator,
        command: Command,
        answers: &Answers,
    ) -> Judged<()> {
        let (visitor, mut command) = match command {
            Command::As { visitor, command } => (Some(visitor), *command),
            command => (None, command),
        };
        let mut operator = caller.clone();
        let verdict = self.judge(&mut operator, visitor.as_ref(), &mut command).await;
        if let Err(Denial::Refused(refusal, error)) = &verdict {
            let entry = Entry::of(&operator).claiming(caller, visitor.as_ref()).asking(&command);
            self.gate.audit.note_refusal(entry, *refusal, error).await;
        }
        let screen = verdict?;
        if audit::is_noted_when_judged(&command) {
            self.gate.audit.note(&operator, |entry| entry.asking(&command)).await;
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
            Standing::Master | Standing::Account(_) => Ok(None),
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
                return Ok(Screen::for_presence(self, user).await);
            }
            Command::ReadCache { target, part } => {
                check_target(user, target)?;
                return Ok(Screen::for_cache(self, user, part).await);
            }
            Command::Listen { .. } | Command::FollowAll {} => return Ok(Some(Screen::for_events(user))),
            Command::LogIn { .. } => {
                require(user.proof == Proof::Password, || "a login needs a password".into())?
            }
            Command::DescribeSession {} | Command::LogOut {} => {}
            Command::As { .. }
            | Command::Publish { .. }
            | Command::ClearCache { .. }
            | Command::KeepRun { .. }
            | Command::AskDuty { .. }
            | Command::RefreshKeys {}
            | Command::PreserveMinions { .. }
            | Command::ClearPillarCache { .. }
            | Command::ShowPillarCache { .. } => {
                require(false, || "this command is only for root and the master's own user".into())?;
            }
        }
        Ok(None)
    }

    /// Gives the ids that the job must keep to, or `None` if it may go anywhere.
    async fn judge_job(&self, user: &User, job: &mut Submission) -> Judged<Option<Arc<BTreeSet<MinionId>>>> {
        let (name, start) = (&user.session.user, Instant::now());
        let mut calls = vec![job.call.clone()];
        if job.call.is_compound() {
            calls = job.call.parts();
            job.call = Call::compound(&calls);
        }
        job.user = name.clone();
        job.handling = Handling { schedule: None, is_unreported: false, ..job.handling.clone() };
        calls.extend(returner_calls(&job.handling));
        require(calls.iter().all(is_plain), || NOT_PLAIN.into())?;
        check_target(user, &job.target)?;

        let grants = calls.iter().map(|call| (call, user.rules.on_minions(call)));
        let bounded: Vec<_> = grants.filter(|(_, grant)| !grant.on_any_target).collect();
        if bounded.is_empty() {
            return Ok(None);
        }
        let ids: BTreeSet<_> =
            self.find_targets(job.target.clone()).await?.into_iter().map(|it| it.record.id).collect();
        for (call, grant) in bounded {
            // An empty match is refused in the same words, so that a refusal says nothing of other minions.
            let is_allowed = !ids.is_empty() && self.reach([grant], start).await.holds_together(&ids);
            require(is_allowed, || {
                format!(
                    "{name} may not run '{}', with these arguments, on this target",
                    shown(&call.function)
                )
            })?;
        }
        Ok(Some(Arc::new(ids)))
    }

    /// Gives the name for the history.
    fn judge_call(&self, user: &User, library: Library, call: &Call) -> Judged<Str> {
        let name = &user.session.user;
        if call.function.split('.').count() != 2 {
            return Err(Error::new(
                ErrorKind::Invocation,
                "A command invocation error occurred: Check syntax.",
            )
            .into());
        }
        require(!self.is_blacklisted("users", name), || format!("publisher_acl_blacklist names {name}"))?;
        require(is_plain(call), || NOT_PLAIN.into())?;
        if user.rules.on_master(library, call) {
            return Ok(name.clone());
        }
        let kind = match user.proof {
            Proof::Socket => "user",
            Proof::Password => "eauth",
            Proof::Token(_) => "token",
        };
        let sentence = format!("Authentication failure of type \"{kind}\" occurred for user {name}.");
        let hint =
            format!("{name} may not run '{}', with these arguments, on the master", shown(&call.function));
        Err(Denial::refused(Refusal::Forbidden, &sentence, Some(hint)))
    }

    /// The master knows only a host's id, so a rule whose target needs more grants nothing.
    fn judge_ssh(&self, user: &User, hosts: &[Str], call: &Call) -> Judged<()> {
        let name = &user.session.user;
        self.check_blacklist(Some(name), call).map_err(|error| Denial::Refused(Refusal::Forbidden, error))?;
        require(is_plain(call), || NOT_PLAIN.into())?;
        let (grant, nodegroups) =
            (user.rules.on_minions(call), self.node.config.get("nodegroups").unwrap_or_default());
        let holds_all = |expression: &Data| {
            let holds = |scope: &Target, id| {
                scope.matches(&Subject { id, grains: &Dict::new(), pillar: &|| Ok(Dict::new()) })
            };
            Target::parse("compound", expression, ":", &nodegroups).is_ok_and(|scope| {
                scope.needs_only_id() && hosts.iter().all(|id| holds(&scope, id).unwrap_or(false))
            })
        };
        let is_allowed = grant.on_any_target || (!hosts.is_empty() && grant.within.iter().any(holds_all));
        require(is_allowed, || {
            format!("{name} may not run '{}', with these arguments, on these hosts", shown(&call.function))
        })
    }

    /// Applies `publisher_acl_blacklist`, which binds root too. The master's own jobs have no user.
    pub(crate) fn check_blacklist(&self, user: Option<&str>, call: &Call) -> Result<()> {
        let barred_user = user.filter(|name| self.is_blacklisted("users", name));
        match barred_user.or_else(|| call.functions().find(|name| self.is_blacklisted("modules", name))) {
            Some(name) => {
                let hint = format!("publisher_acl_blacklist names {}", shown(name));
                Err(Error::new(ErrorKind::Execution, FORBIDDEN).with_hint(hint))
            }
            None => Ok(()),
        }
    }

    /// A directory takes a name in any case, so a change of case does not get past the list.
    fn is_blacklisted(&self, kind: &str, name: &str) -> bool {
        let setting = self.node.config.given("publisher_acl_blacklist");
        let Some(listed) = setting.and_then(|it| it.get(kind)).filter(|it| it.is_true()) else {
            return false;
        };
        let is_named = |it: &Data| {
            is_like(it, name) || glob::matches(&it.to_string().to_lowercase(), &name.to_lowercase())
        };
        listed.as_list().unwrap_or(std::slice::from_ref(listed)).iter().any(is_named)
    }
}

/// A returner writes as root to wherever its options say, so each needs a permission of its own.
fn returner_calls(handling: &Handling) -> impl Iterator<Item = Call> {
    let has_options = handling.ret_config.is_some() || handling.ret_kwargs.is_true();
    let names = handling.returners.iter().map(|name| &**name).chain(has_options.then_some("options"));
    names.map(|name| bare(&format!("returner.{name}")))
}

/// A pattern would let a user guess a pillar, one character at a time.
fn check_target(user: &User, target: &TargetSpec) -> Judged<()> {
    let words: Vec<String> = match &target.expression {
        Data::List(words) => words.iter().map(Data::to_string).collect(),
        text => text.to_string().split_whitespace().map(String::from).collect(),
    };
    let is_pillar_pattern = |word: &String| {
        word.contains('@') && (word.starts_with('J') || (word.starts_with('I') && glob::is_pattern(word)))
    };
    let guesses = match &*target.kind {
        "pillar_pcre" => true,
        "pillar" => words.iter().any(|word| glob::is_pattern(word)),
        "compound" => words.iter().any(is_pillar_pattern),
        _ => false,
    };
    let may_read =
        || user.rules.are_boundless() || user.rules.on_minions(&bare("pillar.items")).on_any_target;
    require(!guesses || may_read(), || {
        "a pattern on the pillar needs 'pillar.items' on every minion; give a whole value".into()
    })
}
