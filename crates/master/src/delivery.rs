//! Gets stored jobs to minions and their returns back, so that none runs twice and none is forgotten.
//!
//! A target is stored as sent, naming one connection, before it goes into that connection. A minion's former
//! connection is closed before its jobs are counted. So each job is either counted or fails to go, never both.

use brine_protocol::client::Absence;
use brine_protocol::{Jid, JobOrder, JobReturn, MinionId, Reply};
use brine_value::{Data, Result, bail};

use crate::news::News;
use crate::pillar::proven_grains;
use crate::roster::{Candidate, Route};
use crate::store::{Inventory, Receipt, TargetStatus};
use crate::{Master, Parcel, Peer, now};

/// Queued jobs taken from the store at a time, well under what a connection holds.
const PAGE: usize = 256;

impl Master {
    /// Sends a job whose targets were stored with these routes.
    pub(crate) async fn dispatch(&self, order: &JobOrder, targets: Vec<Candidate>, if_away: Absence) {
        if self.is_in_cluster() {
            return self.hand_over(&order.jid, targets, if_away);
        }
        let real = self.unseal(order.clone(), targets.iter().map(|it| &it.record.id));
        let (parcel, mut unsent) = (Parcel::new(real), targets);
        unsent.retain(|it| !it.route.as_ref().is_some_and(|route| route.connection.send(&parcel)));
        for Candidate { record, route, .. } in unsent {
            let handled = self.set_aside(&order.jid, &record.id, route, if_away).await;
            handled.unwrap_or_else(|error| log::error!("{error}"));
        }
    }

    async fn set_aside(&self, jid: &Jid, id: &MinionId, closed: Option<Route>, why: Absence) -> Result<()> {
        let is_queued = why == Absence::Queued;
        let status = if is_queued { TargetStatus::Queued } else { TargetStatus::Undelivered };
        if let Some(route) = closed
            && !self.store.recall(jid.clone(), id.clone(), route.via, status).await?
        {
            // The minion is back, and has been dealt with.
            return Ok(());
        }
        match self.roster.route(id).filter(|_| is_queued) {
            Some(route) => self.send_queued(id, &route).await?,
            None => self.watchers.settle(jid, News::Missing(id.clone(), why)),
        }
        Ok(())
    }

    pub(crate) async fn send_queued(&self, id: &MinionId, route: &Route) -> Result<()> {
        let mut has_more = true;
        while has_more && route.connection.is_open() {
            let orders = self.store.claim_queued(id.clone(), route.via, now(), PAGE).await?;
            has_more = orders.len() == PAGE;
            for order in orders {
                let jid = order.jid.clone();
                if !route.connection.send(&Parcel::new(self.unseal(order, [id]))) {
                    self.store.recall(jid, id.clone(), route.via, TargetStatus::Queued).await?;
                }
            }
        }
        Ok(())
    }

    /// Settles what became of the minion's earlier jobs, and routes its next ones to this connection.
    pub(crate) async fn take_on(&self, peer: &Peer, grains: &Data, inventory: Inventory) -> Result<Reply> {
        let (id, spool, grains) = (peer.id(), inventory.spool, proven_grains(peer, grains)?);
        let arrivals = self.roster.with_member(peer, |member| member.arrivals())?;
        let _turn = arrivals.lock().await;
        if self.roster.is_connected_here(id) {
            log::warn!("Minion {id} connected again; its earlier connection is closed");
        }
        let route =
            self.roster.with_member(peer, |member| member.begin_route(peer.connection(), spool))??;
        // Until its route is set the minion counts as away, which gives its jobs a deadline again.
        let kept = inventory.kept.clone();
        let confirm_kept = || kept.iter().for_each(|jid| self.watchers.confirm(jid, id));
        confirm_kept();
        if let Some(shared) = self.store.shared() {
            return self.arrive(shared, (peer, route), grains, inventory).await.inspect(|_| confirm_kept());
        }
        tokio::try_join!(
            self.reconcile(id, inventory),
            self.remember(peer, grains, None),
            self.pin(peer),
            self.store.save_sightings(vec![(id.clone(), now())])
        )?;
        if !peer.connection().is_open() {
            bail!(Cancelled, "The connection closed before it could take jobs");
        }
        self.roster.with_member(peer, |member| member.set_route(route.clone()))?;
        confirm_kept();
        self.send_queued(id, &route).await?;
        Ok(Reply::Done {})
    }

    /// Ends every open job of a minion whose key is gone.
    pub(crate) async fn give_up_jobs(&self, id: &MinionId) -> Result<()> {
        self.reconcile(id, Inventory { is_final: true, ..Inventory::default() }).await
    }

    /// Ends one job that the minion turns out not to have. A return that comes after all is still taken.
    pub async fn note_lost(&self, peer: &Peer, jid: Jid) -> Result<()> {
        self.authorize(peer)?;
        self.reconcile(peer.id(), Inventory { lost: [jid].into(), is_partial: true, ..Inventory::default() })
            .await
    }

    pub(crate) async fn reconcile(&self, id: &MinionId, inventory: Inventory) -> Result<()> {
        self.store.reconcile(id.clone(), inventory).await.map(|verdicts| self.note_verdicts(id, verdicts))
    }

    pub(crate) fn note_verdicts(&self, id: &MinionId, verdicts: Vec<(Jid, TargetStatus)>) {
        for (jid, status) in verdicts {
            let absence = match status {
                TargetStatus::Lost => Absence::Lost,
                TargetStatus::Undelivered => Absence::NotConnected,
                _ => continue,
            };
            if absence == Absence::Lost {
                self.bus.wake();
                self.metrics.jobs_lost.add(1);
                log::warn!("Minion {id} lost job {jid}");
            }
            self.watchers.settle(&jid, News::Missing(id.clone(), absence));
        }
    }

    pub(crate) async fn confirm(&self, id: &MinionId, jid: Jid, is_waiting: bool) -> Result<Reply> {
        let status = if is_waiting { TargetStatus::Delivered } else { TargetStatus::Running };
        self.watchers.confirm(&jid, id);
        self.store.confirm(jid, id.clone(), status).await?;
        Ok(Reply::Done {})
    }

    pub(crate) async fn take_return(&self, id: &MinionId, jid: Jid, result: JobReturn) -> Result<Reply> {
        let [result, shown] = self.screen_return(id, &jid, result).await?;
        self.relay_unmasked(id, &jid, &result, &shown).await?;
        match self.store.record_return(jid.clone(), id.clone(), result.clone()).await? {
            Receipt::Stored => {
                self.metrics.count_return(result.retcode);
                self.bus.wake();
                self.watchers.settle(&jid, News::returned(id.clone(), shown));
                self.announce_failed_states(id, &jid, &result).await?;
                self.note_highstate(id, &jid, &result).await?;
            }
            Receipt::Duplicate => {}
            Receipt::Unexpected => {
                log::warn!("Minion {id} sent a return for job {jid}, which it does not have");
                return Ok(Reply::Refused { message: format!("Job {jid} awaits no return from {id}") });
            }
        }
        Ok(Reply::Done {})
    }

    /// Takes the job back from each target that has not been sent it.
    pub(crate) async fn withdraw(&self, jid: &Jid) -> Result<()> {
        self.store.withdraw(jid.clone()).await.map(|ids| self.note_withdrawal(jid, ids))
    }

    pub(crate) fn note_withdrawal(&self, jid: &Jid, ids: Vec<MinionId>) {
        for id in ids {
            self.watchers.settle(jid, News::Missing(id, Absence::Skipped));
        }
        self.watchers.note_withdrawal(jid);
    }

    pub(crate) async fn expire_queued_jobs(&self) -> Result<()> {
        for (jid, id) in self.store.expire(now()).await? {
            log::info!("Job {jid} expired before {id} connected");
            self.watchers.settle(&jid, News::Missing(id, Absence::NotConnected));
        }
        Ok(())
    }
}
