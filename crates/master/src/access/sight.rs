//! Which minions and jobs a user's rules cover.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use brine_protocol::client::Library;
use brine_protocol::{Call, Jid, JobOrigin, JobRecord, MinionId};
use brine_value::{Data, Result};
use parking_lot::Mutex;

use super::compound;
use super::rules::Grant;
use super::user::User;
use crate::Master;
use crate::runners::family;

/// Targets read from the store at a time.
const PAGE: usize = 32;

type Ids = Arc<BTreeSet<MinionId>>;

/// The minions within each target that the settings name. Listeners share the work of matching them.
#[derive(Default)]
pub(super) struct Scopes(Mutex<HashMap<String, Slot>>);

type Slot = Arc<tokio::sync::Mutex<Option<Scope>>>;

struct Scope {
    made: Instant,
    /// It changes when a minion comes or goes.
    membership: (usize, u64),
    ids: Ids,
}

/// The minions that every one of some grants covers. Each grant covers those of any of its scopes.
#[derive(Clone)]
pub(super) struct Reach(Vec<Vec<Ids>>);

impl Reach {
    pub const EVERYWHERE: Self = Self(Vec::new());

    pub fn only_if(is_allowed: bool) -> Self {
        if is_allowed { Self::EVERYWHERE } else { Self(vec![Vec::new()]) }
    }

    pub fn is_everywhere(&self) -> bool {
        self.0.is_empty()
    }

    pub fn holds(&self, id: &MinionId) -> bool {
        self.0.iter().all(|scopes| scopes.iter().any(|scope| scope.contains(id)))
    }

    pub fn holds_named(&self, id: &Data) -> bool {
        self.is_everywhere()
            || id.as_str().and_then(|id| MinionId::new(id).ok()).is_some_and(|id| self.holds(&id))
    }

    /// As in Salt, one entry must cover a job's whole target.
    pub fn holds_together(&self, ids: &BTreeSet<MinionId>) -> bool {
        self.0.iter().all(|scopes| scopes.iter().any(|scope| ids.is_subset(scope)))
    }

    /// A list of ids, without the ones that it does not hold.
    pub fn narrow(&self, ids: &Data) -> Data {
        Data::list(ids.as_list().unwrap_or_default().iter().filter(|id| self.holds_named(id)).cloned())
    }

    /// Empty if it is everywhere.
    fn ids(&self) -> impl Iterator<Item = &MinionId> {
        self.0.first().into_iter().flatten().flat_map(|scope| scope.iter()).filter(|id| self.holds(id))
    }
}

impl Master {
    /// By matches made no earlier than `since`.
    pub(super) async fn reach(&self, grants: impl IntoIterator<Item = Grant>, since: Instant) -> Reach {
        let (mut reach, grants) = (Reach::EVERYWHERE, Vec::from_iter(grants));
        for grant in grants {
            if !grant.on_any_target {
                let mut scopes = Vec::new();
                for expression in grant.within {
                    scopes.push(self.scope(expression, since).await);
                }
                reach.0.push(scopes);
            }
        }
        reach
    }

    async fn scope(&self, expression: Data, since: Instant) -> Ids {
        let slot = self.gate.scopes.0.lock().entry(expression.to_string()).or_default().clone();
        let mut slot = slot.lock().await;
        let (made, membership) = (Instant::now(), (self.roster.count(), self.roster.removals()));
        if let Some(known) = slot.as_ref().filter(|it| it.made >= since && it.membership == membership) {
            return known.ids.clone();
        }
        let found = self.find_targets(compound(expression)).await;
        let found = found.inspect_err(|error| log::error!("A permission grants nothing: {error}"));
        let ids: Ids = Arc::new(found.unwrap_or_default().into_iter().map(|it| it.record.id).collect());
        *slot = Some(Scope { made, membership, ids: ids.clone() });
        ids
    }

    /// The targets whose part in a job the user may see: all in their own, else those that they could run it on.
    pub(super) async fn reach_in(&self, user: &User, job: &JobRecord, since: Instant) -> Reach {
        let call = &job.order.call;
        if job.owner == Some(user.account()) {
            return Reach::EVERYWHERE;
        }
        if job.origin == JobOrigin::Runner {
            return Reach::only_if(may_run_on_master(user, call));
        }
        let calls = if call.is_compound() { call.parts() } else { vec![call.clone()] };
        let grants: Vec<_> = calls.iter().map(|call| user.rules.on_minions(call)).collect();
        self.reach(grants, since).await
    }

    /// Whether the job has a target within reach.
    pub(super) async fn touches(&self, reach: &Reach, jid: &Jid) -> Result<bool> {
        Ok(reach.is_everywhere() || !self.targets_within(reach, jid, 1).await?.is_empty())
    }

    /// For a reach that is not everywhere. It stops once it has `enough`, and reads few returns that are out of reach.
    pub(super) async fn targets_within(
        &self,
        reach: &Reach,
        jid: &Jid,
        enough: usize,
    ) -> Result<BTreeSet<MinionId>> {
        if reach.ids().next().is_none() {
            return Ok(BTreeSet::new());
        }
        let first = self.store.targets(jid.clone(), None, PAGE).await?;
        let is_whole = first.len() < PAGE;
        let mut found: BTreeSet<_> = first.into_iter().map(|it| it.id).filter(|id| reach.holds(id)).collect();
        let ids: Vec<_> = if is_whole { Vec::new() } else { reach.ids().cloned().collect() };
        for some in ids.chunks(PAGE) {
            if found.len() >= enough {
                break;
            }
            found.extend(
                self.store.named_targets(jid.clone(), some.to_vec()).await?.into_iter().map(|it| it.id),
            );
        }
        Ok(found)
    }

    /// A job may be stopped by whoever sees the whole of it.
    pub(super) async fn may_stop(&self, user: &User, jid: &Jid) -> Result<bool> {
        let Some(job) = self.store.job(jid.clone()).await?.filter(|_| !user.rules.are_boundless()) else {
            return Ok(user.rules.are_boundless());
        };
        let (reach, mut after) = (self.reach_in(user, &job, Instant::now()).await, None);
        while !reach.is_everywhere() {
            let page = self.store.targets(jid.clone(), after, PAGE).await?;
            if page.iter().any(|target| !reach.holds(&target.id)) {
                return Ok(false);
            }
            let Some(last) = page.last() else { break };
            after = Some(last.id.clone());
        }
        Ok(true)
    }
}

/// For a call that is named as in the history, such as `runner.manage.up`.
fn may_run_on_master(user: &User, call: &Call) -> bool {
    let Some((kind, function)) = call.function.split_once('.') else { return false };
    // What the `jobs` runner returned to another user, it chose by that user's rules.
    !function.starts_with("jobs.")
        && [Library::Runner, Library::Wheel].into_iter().any(|library| {
            family(library).name() == kind
                && user.rules.on_master(library, &Call { function: function.into(), ..call.clone() })
        })
}
