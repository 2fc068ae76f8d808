//! Who may do what. Every entry to the master takes a [`Peer`] or an [`Operator`], and only this file
//! makes them.

mod rules;

use std::collections::BTreeSet;
use std::sync::Arc;

use brine_protocol::event::Lineage;
use brine_protocol::{Call, MinionId, PublicKey, TargetSpec};
use brine_value::{Data, Result, bail};

use self::rules::Grant;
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

/// Someone on the master's machine who may command the whole fleet.
#[derive(Clone)]
pub struct Operator {
    /// Passed on to the jobs and events that a reaction starts.
    lineage: Option<Lineage>,
}

impl Operator {
    /// Admits root and the master's own user. The kernel vouches for `uid`.
    pub fn admit(uid: u32) -> Result<Self> {
        if uid != 0 && uid != rustix::process::geteuid().as_raw() {
            bail!(Execution, "Authentication failure of type \"user\" occurred for user id {uid}.");
        }
        Ok(Self::master())
    }

    /// For the work that the master's own settings ask for.
    pub fn master() -> Self {
        Self { lineage: None }
    }

    pub fn reacting(self, lineage: Option<Lineage>) -> Self {
        Self { lineage }
    }

    pub(crate) fn lineage(&self) -> Option<&Lineage> {
        self.lineage.as_ref()
    }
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
            let scope = TargetSpec { kind: "compound".into(), expression, delimiter: ":".into() };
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
        let rules = self.node.config.get(setting).filter(|_| is_publishable(call))?;
        Some(Grant::of(&rules, peer.id(), call))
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

/// One function, which does not publish in turn, with no keyword that is Salt's own or given twice:
/// the rules must judge the very call that will run.
fn is_publishable(call: &Call) -> bool {
    let mut seen = BTreeSet::new();
    call.function.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
        && !call.function.starts_with("publish.")
        && call.named.iter().all(|(name, _)| !name.starts_with("__") && seen.insert(name))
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
