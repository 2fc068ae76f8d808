//! Which ids are whose. A single master has that in its roster and records, and a cluster beside its keys.

use std::collections::HashMap;
use std::time::Instant;

use brine_protocol::{MinionId, PublicKey};
use brine_value::Result;

use super::{KEY_PREFIX, key_behind, syndic_of};
use crate::Master;
use crate::watchers::PRESENCE_CHECK;

impl Master {
    pub(crate) fn is_behind_syndic(&self, id: &MinionId) -> bool {
        self.roster.key(id).is_some_and(|key| key.der().starts_with(KEY_PREFIX))
    }

    /// Gives those of the ids that are nobody's to the syndic whose minions have this key.
    pub(super) async fn assign_ids(&self, key: &PublicKey, mut ids: Vec<MinionId>) -> Result<()> {
        ids.retain(|id| self.roster.key(id).is_none());
        if let Some(most) = self.node.config.int("max_minions").filter(|&most| most > 0) {
            ids.truncate((most as usize).saturating_sub(self.roster.count()));
        }
        if let Some(shared) = self.store.shared().filter(|_| !ids.is_empty()) {
            shared.relay_ids(ids.clone(), key.clone(), true).await?;
            return self.read_keys(shared, Some(ids)).await;
        }
        ids.iter().for_each(|id| self.roster.add(id, key));
        Ok(())
    }

    /// Removes minions that have this key, and ends their jobs.
    pub(super) async fn release_ids(&self, key: &PublicKey, ids: Vec<MinionId>) -> Result<()> {
        if let Some(shared) = self.store.shared().filter(|_| !ids.is_empty()) {
            shared.relay_ids(ids.clone(), key.clone(), false).await?;
            return self.read_keys(shared, Some(ids)).await;
        }
        for id in ids {
            if self.roster.key(&id).as_ref() == Some(key) {
                self.withdraw_key(&id).await?;
            }
        }
        Ok(())
    }

    /// Removes the minions whose syndic has lost its key, or with `by_settings` its right to them. A cluster's
    /// member goes by its settings only as it joins, since another may have been restarted with newer ones.
    pub(crate) async fn review_syndics(&self, by_settings: bool) -> Result<()> {
        let mut stale = HashMap::<Vec<u8>, Vec<MinionId>>::new();
        for (id, held) in self.roster.keys_where(|key| syndic_of(key).is_some()) {
            let Some(syndic) = syndic_of(&held) else { continue };
            let key = self.roster.key(&syndic).map(|key| key_behind(&syndic, &key));
            if key.as_ref() != Some(&held) || (by_settings && !self.syndics.allows(&syndic, &id)) {
                stale.entry(held.der().to_vec()).or_default().push(id);
            }
        }
        for (key, ids) in stale {
            self.release_ids(&PublicKey::from_der(&key), ids).await?;
        }
        self.recall_freed_ids();
        Ok(())
    }

    /// The syndic, at any depth, whose absence keeps this minion away.
    pub(crate) fn absent_syndic(&self, id: &MinionId) -> Option<MinionId> {
        let key = self.roster.key(id)?;
        let syndic = syndic_of(&key).filter(|_| !self.roster.is_connected(id))?;
        match self.syndics.open_site(&syndic) {
            Some(site) => site.roll.lock().absent_syndic(id),
            None => Some(syndic).filter(|syndic| !self.is_in_cluster() || !self.is_elsewhere(syndic, &key)),
        }
    }

    /// A syndic on another master shows only by its minions. One look serves for all of a job's targets.
    fn is_elsewhere(&self, syndic: &MinionId, key: &PublicKey) -> bool {
        let mut looks = self.syndics.elsewhere.lock();
        if let Some(&(_, is_there)) = looks.get(syndic).filter(|(time, _)| time.elapsed() < PRESENCE_CHECK) {
            return is_there;
        }
        let is_there = self.roster.candidates().iter().any(|it| it.route.is_some() && it.record.key == *key);
        looks.insert(syndic.clone(), (Instant::now(), is_there));
        is_there
    }
}
