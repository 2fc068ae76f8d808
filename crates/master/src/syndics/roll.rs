//! The minions that a syndic has announced, and their places in the roster.

use std::collections::HashMap;
use std::sync::Arc;

use brine_protocol::syndic::{Announcement, Facts, MAX_FACT_BYTES, Presence};
use brine_protocol::{MinionId, frame};
use brine_value::{Data, Result, bail};

use super::site::Site;
use super::{SETTING, syndic_of, together};
use crate::pillar::proven_grains;
use crate::store::Inventory;
use crate::vault::without_seals;
use crate::{Master, Peer, now};

const MAX_MINIONS: usize = 100_000;
/// Of all its minions' grains and pillar, as sent.
const MAX_BYTES: usize = 1 << 30;

/// It includes those whose id is another's, until that is free.
#[derive(Default)]
pub(super) struct Roll {
    minions: HashMap<MinionId, Listed>,
    bytes: usize,
}

#[derive(Default)]
struct Listed {
    bytes: usize,
    /// Its id has been asked for.
    is_judged: bool,
    peer: Option<Peer>,
    absent_syndic: Option<MinionId>,
}

/// What is left to store of an announcement.
struct Change {
    peer: Peer,
    facts: Facts,
    has_arrived: bool,
}

impl Roll {
    pub fn absent_syndic(&self, id: &MinionId) -> Option<MinionId> {
        self.minions.get(id)?.absent_syndic.clone()
    }

    fn make_room(&mut self, id: &MinionId, facts: &Facts) -> Result<()> {
        let bytes = match facts {
            Facts::Given { grains, pillar } => frame::packed_size(&(grains, pillar))?,
            Facts::TooLarge {} => usize::MAX,
            Facts::Unchanged {} => return Ok(()),
        };
        if bytes > MAX_FACT_BYTES {
            bail!(Limit, "its grains and pillar are over the limit of {MAX_FACT_BYTES} bytes");
        }
        let former = self.minions.get(id).map(|listed| listed.bytes);
        let total = self.bytes - former.unwrap_or_default() + bytes;
        if total > MAX_BYTES || (former.is_none() && self.minions.len() >= MAX_MINIONS) {
            bail!(
                Limit,
                "a syndic may have {MAX_MINIONS} minions, with {MAX_BYTES} bytes of grains and pillar"
            );
        }
        (self.bytes, self.minions.entry(id.clone()).or_default().bytes) = (total, bytes);
        Ok(())
    }

    fn remove(&mut self, id: &MinionId) -> Option<Peer> {
        let listed = self.minions.remove(id)?;
        self.bytes -= listed.bytes;
        listed.peer
    }
}

impl Master {
    /// Gives the reason for each that is refused.
    pub(super) async fn take_announcements(
        self: &Arc<Self>,
        site: &Site,
        announcements: Vec<Announcement>,
    ) -> Result<Vec<String>> {
        let (mut listed, mut failures, mut changes) = (Vec::new(), Vec::new(), Vec::new());
        for announcement in announcements {
            match self.list(site, &announcement) {
                Ok(()) => listed.push(announcement),
                Err(error) => failures.push((announcement.id, error)),
            }
        }
        self.dismiss(site, failures.iter().map(|(id, _)| id.clone()).collect()).await?;
        listed.retain(|it| site.roll.lock().minions.contains_key(&it.id));
        let described = listed.iter().filter(|it| matches!(it.facts, Facts::Given { .. }));
        self.assign_ids(&site.key, described.map(|it| it.id.clone()).collect()).await?;
        for announcement in listed {
            let id = announcement.id.clone();
            match self.seat(site, announcement) {
                Ok(change) => {
                    changes.extend(change.map(|it| self.clone().store_change(it, site.spool, site.started)))
                }
                Err(error) => failures.push((id, error)),
            }
        }
        together(changes).await?;
        Ok(failures.iter().map(|(id, error)| format!("The minion {id} is refused: {error}")).collect())
    }

    fn list(&self, site: &Site, Announcement { id, facts, .. }: &Announcement) -> Result<()> {
        if matches!(facts, Facts::Unchanged {}) {
            return Ok(());
        }
        if !self.syndics.allows(site.id(), id) {
            bail!(Execution, "{SETTING} does not give this id to {}", site.id());
        }
        // Runners' jobs are stored under it.
        if *id == self.own_id()? {
            bail!(Execution, "it has the id of the higher master");
        }
        site.roll.lock().make_room(id, facts)
    }

    /// Gives a listed minion its place in the roster, and a connection that is open if the minion is there.
    fn seat(
        &self,
        site: &Site,
        Announcement { id, presence, facts }: Announcement,
    ) -> Result<Option<Change>> {
        let mut roll = site.roll.lock();
        let Some(listed) = roll.minions.get_mut(&id) else { return Ok(None) };
        listed.is_judged = true;
        match facts {
            Facts::Given { .. } => self.check_holder(site, &id)?,
            _ if self.speaks_for(site, &id) => {}
            _ => return Ok(None),
        }
        let is_native = presence != Presence::Connected { is_native: false };
        let is_there = matches!(presence, Presence::Connected { .. });
        if let Some(peer) = &listed.peer {
            if is_there && peer.connection().is_open() && peer.connection().is_native() == is_native {
                return Ok(Some(Change { peer: peer.clone(), facts, has_arrived: false }));
            }
            peer.connection().close();
        }
        let key = if id == *site.id() { site.peer.key() } else { &site.key };
        let peer = self.admit_minion(id.clone(), key.clone(), site.outbox.way_to(id.clone(), is_native))?;
        (listed.peer, listed.absent_syndic) = (Some(peer.clone()), None);
        if let Presence::Away { last_seen, syndic } = presence {
            peer.connection().close();
            listed.absent_syndic = syndic;
            self.roster.restore_sightings(last_seen.map(|seen| (id, seen.min(now()))).into_iter().collect());
        }
        Ok(Some(Change { peer, facts, has_arrived: is_there }))
    }

    fn check_holder(&self, site: &Site, id: &MinionId) -> Result<()> {
        match self.roster.key(id).map(|key| syndic_of(&key)) {
            _ if self.speaks_for(site, id) => Ok(()),
            Some(Some(other)) => bail!(Execution, "the syndic {other} has a minion of this id"),
            Some(None) => bail!(Execution, "the higher master has a minion of this id"),
            None => bail!(Limit, "the higher master has reached max_minions, or has rejected this id"),
        }
    }

    /// The pillar comes first, so that the minion can be targeted by it from its first job.
    async fn store_change(
        self: Arc<Self>,
        Change { peer, facts, has_arrived }: Change,
        spool: i64,
        started: i64,
    ) -> Result<()> {
        let as_dict =
            |grains: Data| if grains.as_map().is_some() { grains } else { Data::Map(Arc::default()) };
        if let Facts::Given { grains, pillar } = facts {
            self.remember(&peer, proven_grains(&peer, &as_dict(grains))?, Some(without_seals(&pillar)))
                .await?;
        }
        if has_arrived && peer.connection().is_open() {
            let grains = self.roster.candidate(peer.id()).map(|it| it.record.grains).unwrap_or_default();
            // Its earlier jobs are reported on one by one.
            let inventory = Inventory {
                spool: Some(spool),
                sole_since: Some(started),
                now: now(),
                is_partial: true,
                ..Inventory::default()
            };
            self.take_on(&peer, &as_dict(grains), inventory).await?;
        }
        Ok(())
    }

    /// Forgets minions that the syndic no longer has.
    pub(super) async fn dismiss(&self, site: &Site, mut ids: Vec<MinionId>) -> Result<()> {
        ids.iter().filter_map(|id| site.roll.lock().remove(id)).for_each(|peer| peer.connection().close());
        ids.retain(|id| self.speaks_for(site, id));
        if ids.extract_if(.., |id| &*id == site.id()).count() > 0 {
            // The key stays, since it is the syndic's own.
            self.give_up_jobs(site.id()).await?;
            self.remember(&site.peer, Data::None, Some(Data::None)).await?;
        }
        self.release_ids(&site.key, ids).await
    }

    /// Those that were deleted below while the syndic was away.
    pub(super) fn unannounced(&self, site: &Site) -> Vec<MinionId> {
        let roll = site.roll.lock();
        let is_stale =
            |id: &MinionId| id != site.id() && !roll.minions.contains_key(id) && self.speaks_for(site, id);
        self.roster.ids().into_iter().filter(is_stale).collect()
    }

    /// Has each syndic announce again the minions whose ids were another's, and are now nobody's.
    pub(super) fn recall_freed_ids(&self) {
        let sites: Vec<_> =
            self.syndics.sites.lock().values().filter(|site| site.is_open()).cloned().collect();
        for site in sites {
            let mut roll = site.roll.lock();
            let judged = roll.minions.iter().filter(|(_, listed)| listed.is_judged).map(|(id, _)| id);
            let freed: Vec<_> = judged.filter(|id| self.roster.key(id).is_none()).cloned().collect();
            freed.iter().for_each(|id| drop(roll.remove(id)));
            site.outbox.recall(freed);
        }
    }
}
