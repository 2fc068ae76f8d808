//! Which master holds which minion, and how a job gets there.
//!
//! Every target is stored as queued, whichever master took the job. The master that holds the minion claims it, which
//! the store allows only while that very connection is the minion's presence. A minion's arrival ends its former
//! presence and counts its jobs in one step. So each job is either counted or never claimed, even by a master that
//! has yet to learn that the minion has left it.

use std::collections::HashMap;
use std::sync::Arc;

use brine_protocol::{Jid, MinionId, Reply};
use brine_value::{Data, Result, bail};

use crate::roster::Route;
use crate::store::{Arrival, Inventory, Placement, SharedStore, TargetStatus, Via};
use crate::{Master, Parcel, Peer, now};

/// A route that the store has been told of.
pub(super) struct Announced {
    route: Route,
    /// The store has answered.
    is_settled: bool,
}

impl Master {
    /// As the targets are to be stored.
    pub(crate) fn placed(&self, mut targets: Vec<(MinionId, Placement)>) -> Vec<(MinionId, Placement)> {
        if self.is_in_cluster() {
            let sent = targets.iter_mut().filter(|(_, placement)| placement.status == TargetStatus::Sent);
            sent.for_each(|(_, placement)| *placement = Placement::queued(placement.expires));
        }
        targets
    }

    /// Makes `route` the way to the peer, for the whole cluster. Its queued jobs follow as changes.
    pub(crate) async fn arrive(
        &self,
        shared: &dyn SharedStore,
        (peer, route): (&Peer, Route),
        grains: Data,
        inventory: Inventory,
    ) -> Result<Reply> {
        let (id, connection) = (peer.id(), route.via.connection);
        let (remembered, pinned) = tokio::join!(self.remember(peer, grains, None), self.pin(peer));
        remembered.and(pinned)?;
        if !route.connection.is_open() {
            bail!(Cancelled, "The connection closed before it could take jobs");
        }
        let (key, is_native) = (peer.key().clone(), route.connection.is_native());
        self.cluster.routes.lock().insert(id.clone(), Announced { route: route.clone(), is_settled: false });
        let verdicts = shared.arrive(Arrival { id: id.clone(), key, connection, is_native, inventory }).await;
        self.cluster.routes.lock().entry(id.clone()).and_modify(|it| it.is_settled = true);
        let Some(verdicts) = verdicts.inspect_err(|_| route.connection.close())? else {
            route.connection.close();
            bail!(Cancelled, "The minion has connected to another master since, or its key is gone");
        };
        self.note_verdicts(id, verdicts);
        self.roster.with_member(peer, |member| member.set_route(route))?;
        Ok(Reply::Done {})
    }

    pub(super) async fn note_departures(&self, shared: &dyn SharedStore) -> Result<()> {
        let has_left = |it: &Announced| it.is_settled && !it.route.connection.is_open();
        let gone: Vec<_> = (self.cluster.routes.lock().iter())
            .filter(|(_, announced)| has_left(announced))
            .map(|(id, announced)| (id.clone(), announced.route.via.connection))
            .collect();
        if !gone.is_empty() {
            shared.depart(gone.clone()).await?;
            let mut routes = self.cluster.routes.lock();
            for (id, connection) in gone {
                if routes.get(&id).is_some_and(|it| has_left(it) && it.route.via.connection == connection) {
                    routes.remove(&id);
                }
            }
        }
        Ok(())
    }

    /// Also closes the connections that the cluster no longer counts on.
    pub(super) async fn read_presence(&self, shared: &dyn SharedStore, ids: Vec<MinionId>) -> Result<()> {
        // Taken first: a route that is settled only later may not be in what is read.
        let mut doubtful: HashMap<_, _> = {
            let routes = self.cluster.routes.lock();
            let settled = |id| routes.get(id).filter(|it| it.is_settled).map(|it| it.route.clone());
            ids.iter().filter_map(|id| Some((id.clone(), settled(id)?))).collect()
        };
        let (mut elsewhere, own) = (HashMap::new(), self.instance());
        for presence in shared.presence(ids.clone()).await? {
            if presence.instance == own {
                doubtful.remove(&presence.id);
            } else {
                elsewhere.insert(presence.id, presence.is_native);
            }
        }
        doubtful.values().for_each(|route| route.connection.close());
        ids.iter().for_each(|id| self.roster.set_elsewhere(id, elsewhere.get(id).copied()));
        Ok(())
    }

    /// Takes those of these queued targets that are connected here.
    pub(super) async fn claim_and_send(
        self: &Arc<Self>,
        shared: &dyn SharedStore,
        queued: Vec<(Jid, Vec<MinionId>)>,
    ) -> Result<()> {
        let (mut wanted, mut ways) = (Vec::new(), HashMap::new());
        {
            let routes = self.cluster.routes.lock();
            for (jid, ids) in queued {
                let mut own = Vec::new();
                for id in ids {
                    if let Some(Announced { route, .. }) = routes.get(&id) {
                        let route = ways.entry(id.clone()).or_insert_with(|| route.clone());
                        own.extend(route.connection.is_open().then_some((id, route.via)));
                    }
                }
                wanted.extend((!own.is_empty()).then_some((jid, own)));
            }
        }
        if wanted.is_empty() {
            return Ok(());
        }
        for (order, ids) in shared.claim(wanted, now()).await? {
            let parcel = Parcel::new(self.unseal(order, &ids));
            for (id, route) in ids.iter().filter_map(|id| ways.get_key_value(id)) {
                if !route.connection.send(&parcel) {
                    tokio::spawn(self.clone().put_back(parcel.order.jid.clone(), id.clone(), route.via));
                }
            }
        }
        Ok(())
    }

    /// If this fails, the minion's next arrival settles the job.
    async fn put_back(self: Arc<Self>, jid: Jid, id: MinionId, via: Via) {
        self.rest_after(self.store.recall(jid, id, via, TargetStatus::Queued).await.map(drop)).await;
    }
}
