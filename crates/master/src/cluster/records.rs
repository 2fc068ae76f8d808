//! Minions' grains, pillar and mine, which every master holds and any may write.

use std::collections::HashMap;

use brine_protocol::MinionId;
use brine_value::{Data, Result};

use crate::Master;
use crate::store::{MinionRecord, SharedStore, Topic};

impl Master {
    /// Stores a record that has changed in the roster. The same report will not be news a second time, so after a
    /// failure it is up to the master to try again.
    pub(crate) async fn save_record(&self, record: MinionRecord) -> Result<()> {
        let id = record.id.clone();
        let saved = self.store.save_minion(record).await;
        if saved.is_err() && self.is_in_cluster() {
            self.cluster.unsaved.lock().insert(id);
        }
        saved
    }

    pub(super) async fn save_the_unsaved(&self) -> Result<()> {
        if self.check_cluster().is_err() {
            return Ok(());
        }
        let (ids, mut outcome) = (std::mem::take(&mut *self.cluster.unsaved.lock()), Ok(()));
        for minion in ids.into_iter().filter_map(|id| self.roster.candidate(&id)) {
            outcome = outcome.and(self.save_record(minion.record).await);
        }
        outcome
    }

    pub(super) async fn read_records(&self, shared: &dyn SharedStore, ids: Vec<MinionId>) -> Result<()> {
        let records = shared.records(ids.clone()).await?;
        let mut records: HashMap<_, _> = records.into_iter().map(|it| (it.id.clone(), it)).collect();
        for id in ids {
            let stored = records.remove(&id).filter(|it| self.roster.key(&id).as_ref() == Some(&it.key));
            let (grains, pillar, mine) =
                stored.map_or_else(<(Data, Data, Data)>::default, |it| (it.grains, it.pillar, it.mine));
            let (grains, pillar) = self.roster.compacted(&id, grains, Some(pillar));
            let replace = |record: &mut MinionRecord| {
                (record.grains, record.pillar, record.mine) = (grains, pillar.unwrap_or_default(), mine);
            };
            // A write of this master's own may be on its way, and must then be read back.
            if self.roster.edit(&id, replace).is_some() && self.roster.has_connection(&id) {
                self.cluster.contested.lock().insert(id);
            } else {
                self.cluster.contested.lock().remove(&id);
            }
        }
        Ok(())
    }

    /// Drops these minions' cached pillars, on every master.
    pub(crate) async fn clear_pillars(&self, ids: Vec<MinionId>) -> Result<()> {
        for id in &ids {
            self.pillar_cache.clear(id).await?;
        }
        match self.store.shared() {
            Some(shared) => shared.announce(Topic::Pillars, ids).await,
            None => Ok(()),
        }
    }
}
