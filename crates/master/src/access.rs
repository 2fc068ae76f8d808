//! Who may do what. Every entry to the master takes a [`Peer`] or an [`Operator`], and only this file
//! and those beneath it make them.

mod accounts;
mod audit;
mod calls;
mod judge;
mod logins;
mod mistakes;
mod rules;
mod screen;
mod sight;
mod targets;
mod throttle;
mod user;

use std::collections::BTreeSet;
use std::sync::Arc;

use brine_config::Config;
use brine_protocol::event::Lineage;
use brine_protocol::login::Session;
use brine_protocol::{Call, MinionId, PublicKey, TargetSpec};
use brine_value::{Data, Result, Str, bail};

use self::rules::{Grant, Rules, is_plain};
use self::user::User;
use crate::allowance::Allowance;
use crate::{Connection, Master};

/// A minion whose accepted key a transport has proved.
#[derive(Clone)]
pub struct Peer {
    id: MinionId,
    key: PublicKey,
    connection: Arc<dyn Connection>,
    allowance: Arc<Allowance>,
}

impl Peer {
    pub fn id(&self) -> &MinionId {
        &self.id
    }

    pub(crate) fn key(&self) -> &PublicKey {
        &self.key
    }

    pub(crate) fn connection(&self) -> &Arc<dyn Connection> {
        &self.connection
    }

    pub(crate) fn allowance(&self) -> &Arc<Allowance> {
        &self.allowance
    }
}

/// What the master keeps in memory to judge its users.
pub(crate) struct Gate {
    checks: logins::Checks,
    accounts: accounts::Verdicts,
    scopes: sight::Scopes,
    audit: audit::Log,
}

impl Gate {
    pub fn new(config: &Config) -> Result<Self> {
        mistakes::check_blacklist(config)?;
        brine_eauth::notices(config)
            .iter()
            .chain(&mistakes::notices(config))
            .for_each(|notice| log::warn!("{notice}"));
        Ok(Self {
            checks: logins::Checks::new(config),
            accounts: accounts::Verdicts::default(),
            scopes: sight::Scopes::default(),
            audit: audit::Log::new(config),
        })
    }
}

/// Whether the settings give rights to anyone but root and the master's own user.
pub fn has_users(config: &Config) -> bool {
    config.flag("external_auth") || config.flag("publisher_acl")
}

/// Whoever gives the master a command.
#[derive(Clone)]
pub struct Operator {
    /// Passed on to the jobs and events that a reaction starts.
    lineage: Option<Lineage>,
    standing: Standing,
    /// The minions that the job at hand was allowed on, whatever its target matches later.
    judged: Option<Arc<BTreeSet<MinionId>>>,
    errand: Option<Errand>,
}

/// The user whom a runner with the master's rights works for, and the arguments that they gave it.
#[derive(Clone)]
struct Errand {
    user: Arc<User>,
    /// As in the history, such as `runner.manage.up`.
    runner: Str,
    arguments: Data,
}

#[derive(Clone)]
enum Standing {
    /// The master's own work.
    Master,
    /// An account of this machine, by its user id.
    Account(u32),
    /// Someone whom rules bind.
    User(Arc<User>),
    /// A runner that reads the history for such a user.
    ReadingFor(Arc<User>),
}

impl Operator {
    /// Admits root and the master's own user. The kernel vouches for `uid`.
    pub fn admit(uid: u32) -> Result<Self> {
        if !is_trusted(uid) {
            bail!(Execution, "Authentication failure of type \"user\" occurred for user id {uid}.");
        }
        Ok(Self::account(uid))
    }

    /// Any account of this machine. Unless it is trusted, it has only the rights that the settings give it.
    pub fn account(uid: u32) -> Self {
        Self { standing: Standing::Account(uid), ..Self::master() }
    }

    /// Whether it is root, the master's own user, or the master itself.
    pub fn is_trusted(&self) -> bool {
        match self.standing {
            Standing::Master => true,
            Standing::Account(uid) => is_trusted(uid),
            Standing::User(_) | Standing::ReadingFor(_) => false,
        }
    }

    /// For the work that the master's own settings ask for.
    pub fn master() -> Self {
        Self { lineage: None, standing: Standing::Master, judged: None, errand: None }
    }

    pub fn reacting(self, lineage: Option<Lineage>) -> Self {
        Self { lineage, ..self }
    }

    pub(crate) fn lineage(&self) -> Option<&Lineage> {
        self.lineage.as_ref()
    }

    pub(crate) fn judged_targets(&self) -> Option<&BTreeSet<MinionId>> {
        self.judged.as_deref()
    }

    pub(crate) fn owner(&self) -> Option<Str> {
        self.user().ok().map(User::account)
    }

    pub(crate) fn session(&self) -> Result<&Session> {
        Ok(&self.user()?.session)
    }

    /// For the commands of a runner, whose `name` is as in the history. As in Salt they have the master's rights, but
    /// the `jobs` runner shows no more than its user may see, and the user's own targets are checked.
    pub(crate) fn within(&self, name: &str, call: &Call) -> Self {
        let standing = match &self.standing {
            Standing::User(user) | Standing::ReadingFor(user) if name.starts_with("runner.jobs.") => {
                Standing::ReadingFor(user.clone())
            }
            _ => Standing::Master,
        };
        let errand = match &self.standing {
            Standing::User(user) => {
                Some(Errand { user: user.clone(), runner: name.into(), arguments: call.fun_args() })
            }
            _ => self.errand.clone(),
        };
        Self { standing, errand, ..Self::master().reacting(self.lineage.clone()) }
    }

    fn user(&self) -> Result<&User> {
        let Standing::User(user) = &self.standing else { bail!(Invocation, "This command needs a login") };
        Ok(user)
    }
}

fn is_trusted(uid: u32) -> bool {
    uid == 0 || uid == rustix::process::geteuid().as_raw()
}

impl Master {
    /// Admits the holder of `key` as `id`, if that is its accepted key.
    pub(crate) fn admit_minion(
        &self,
        id: MinionId,
        key: PublicKey,
        connection: Arc<dyn Connection>,
    ) -> Result<Peer> {
        let peer = Peer { allowance: self.allowances.of(&id), id, key, connection };
        self.roster.add_connection(&peer)?;
        Ok(peer)
    }

    /// Checked ahead of every request, since a key can be withdrawn at any time. A peer reaches only
    /// what is filed under its own id, and the file server and the mine, which are for every minion.
    pub(crate) fn authorize(&self, peer: &Peer) -> Result<()> {
        self.roster.with_member(peer, |_| ())
    }

    /// Applies `peer`. The job is to go to the ids that were judged, whatever the target matches later.
    pub(crate) async fn authorize_job(
        &self,
        peer: &Peer,
        target: TargetSpec,
        call: &Call,
    ) -> Option<(Operator, TargetSpec)> {
        let grant = self.grant("peer", peer, call).filter(|grant| *grant != Grant::default())?;
        let ids = self.matching_ids(with_exact_pillar(target)).await.filter(|ids| !ids.is_empty())?;
        let mut is_allowed = grant.on_any_target;
        for expression in grant.within {
            let scope = compound(expression);
            is_allowed =
                is_allowed || self.matching_ids(scope).await.is_some_and(|scope| ids.is_subset(&scope));
        }
        let expression = Data::list(ids.iter().map(MinionId::to_str));
        is_allowed.then(|| {
            (Operator::master(), TargetSpec { kind: "list".into(), expression, delimiter: ":".into() })
        })
    }

    /// Applies `peer_run`.
    pub(crate) fn authorize_runner(&self, peer: &Peer, call: &Call) -> Option<Operator> {
        self.grant("peer_run", peer, call)?.on_any_target.then(Operator::master)
    }

    fn grant(&self, setting: &str, peer: &Peer, call: &Call) -> Option<Grant> {
        let is_publishable = is_plain(call) && !call.function.starts_with("publish.");
        let rules = self.node.config.get(setting).filter(|_| is_publishable)?;
        Some(Rules::of_minion(&rules, peer.id()).on_minions(call))
    }

    async fn matching_ids(&self, target: TargetSpec) -> Option<BTreeSet<MinionId>> {
        Some(self.find_targets(target).await.ok()?.into_iter().map(|minion| minion.record.id).collect())
    }
}

/// For a target that a minion wrote. A pattern would let it guess another's pillar, one character at a time.
pub(crate) fn with_exact_pillar(target: TargetSpec) -> TargetSpec {
    let kind = match &*target.kind {
        "pillar" | "pillar_pcre" => "pillar_exact".into(),
        "compound" => "compound_pillar_exact".into(),
        _ => target.kind,
    };
    TargetSpec { kind, ..target }
}

fn compound(expression: Data) -> TargetSpec {
    TargetSpec { kind: "compound".into(), expression, delimiter: ":".into() }
}

#[cfg(test)]
mod tests {
    use super::Operator;

    #[test]
    fn only_root_and_the_masters_user_are_operators() {
        let own = rustix::process::geteuid().as_raw();
        assert_eq!([0, own, own + 1].map(|uid| Operator::admit(uid).is_ok()), [true, true, false]);
    }
}
