//! Whether a user may make one call: on minions, on the master, or on the hosts of a roster.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use brine_protocol::client::{Library, Submission};
use brine_protocol::login::Refusal;
use brine_protocol::{Call, Handling, MinionId};
use brine_target::Target;
use brine_text::glob;
use brine_value::{Data, Error, ErrorKind, Result, Str};

use super::judge::{Denial, FORBIDDEN, Judged, require};
use super::logins::shown;
use super::rules::{bare, is_plain};
use super::targets::check_target;
use super::user::{Proof, User, is_like};
use crate::Master;
use crate::jobs::matches_id;

const NOT_PLAIN: &str =
    "a function's name must be plain, and no keyword may be given twice or begin with '__'";

impl Master {
    /// Gives the ids that the job must keep to, or `None` if it may go anywhere.
    pub(super) async fn judge_job(
        &self,
        user: &User,
        job: &mut Submission,
    ) -> Judged<Option<Arc<BTreeSet<MinionId>>>> {
        let (name, start) = (&user.session.user, Instant::now());
        let mut calls = vec![job.call.clone()];
        if job.call.is_compound() {
            calls = job.call.parts();
            job.call = Call::compound(&calls);
        }
        job.user = name.clone();
        job.handling =
            Handling { schedule: None, is_unreported: false, sealed: None, ..job.handling.clone() };
        calls.extend(returner_calls(&job.handling));
        require(calls.iter().all(is_plain), || NOT_PLAIN.into())?;
        check_target(user, &job.target)?;

        let grants = calls.iter().map(|call| (call, user.rules.on_minions(call)));
        let bounded: Vec<_> = grants.filter(|(_, grant)| !grant.on_any_target).collect();
        if bounded.is_empty() {
            return Ok(None);
        }
        // Otherwise a refusal would tell of the grains and pillar of minions that are out of reach.
        let known = self.reach([user.rules.on_minions_at_all()], start).await;
        let found = self.find_targets_knowing(job.target.clone(), move |id| known.holds(id)).await?;
        let ids: BTreeSet<_> = found.into_iter().map(|it| it.record.id).collect();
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
    pub(super) fn judge_call(&self, user: &User, library: Library, call: &Call) -> Judged<Str> {
        let name = &user.session.user;
        if call.function.split('.').count() != 2 {
            return Err(Error::new(
                ErrorKind::Invocation,
                "A command invocation error occurred: Check syntax.",
            )
            .into());
        }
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
    pub(super) fn judge_ssh(&self, user: &User, hosts: &[Str], call: &Call) -> Judged<()> {
        let name = &user.session.user;
        self.check_blacklist(Some(name), call).map_err(|error| Denial::Refused(Refusal::Forbidden, error))?;
        require(is_plain(call), || NOT_PLAIN.into())?;
        let (grant, nodegroups) =
            (user.rules.on_minions(call), self.node.config.get("nodegroups").unwrap_or_default());
        let holds_all = |expression: &Data| {
            Target::parse("compound", expression, ":", &nodegroups).is_ok_and(|scope| {
                scope.needs_only_id() && hosts.iter().all(|id| matches_id(&scope, id).unwrap_or(false))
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
    pub(super) fn is_blacklisted(&self, kind: &str, name: &str) -> bool {
        let setting = self.node.config.given("publisher_acl_blacklist");
        let Some(listed) = setting.and_then(|it| it.get(kind)).filter(|it| it.is_true()) else {
            return false;
        };
        let is_named = |it: &Data| {
            is_like(it, name) || glob::matches(&it.to_string().to_lowercase(), &name.to_lowercase())
        };
        listed.one_or_many().iter().any(is_named)
    }
}

/// A returner writes as root to wherever its options say, so each needs a permission of its own.
fn returner_calls(handling: &Handling) -> impl Iterator<Item = Call> {
    let has_options = handling.ret_config.is_some() || handling.ret_kwargs.is_true();
    let names = handling.returners.iter().map(|name| &**name).chain(has_options.then_some("options"));
    names.map(|name| bare(&format!("returner.{name}")))
}
