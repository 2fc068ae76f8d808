//! Keys that a cluster shares. Its store ends a withdrawn key's jobs and forgets its minion, in the same step.

use std::collections::{BTreeMap, BTreeSet};

use brine_protocol::MinionId;
use brine_value::Result;

use super::KeyStatus;
use crate::Master;
use crate::store::SharedStore;

impl Master {
    /// Brings the roster and the waiting minions into line with the keys of these ids, or of all.
    pub(crate) async fn read_keys(&self, shared: &dyn SharedStore, ids: Option<Vec<MinionId>>) -> Result<()> {
        let _no_decisions = self.keys.stamps.write().await;
        let (mut accepted, mut pending, mut rejected) = (BTreeMap::new(), BTreeSet::new(), BTreeSet::new());
        for (id, status, key) in shared.keys(ids.clone()).await? {
            match status {
                KeyStatus::Accepted => drop(accepted.insert(id, key)),
                KeyStatus::Pending => drop(pending.insert(id)),
                KeyStatus::Rejected => drop(rejected.insert(id)),
                KeyStatus::Denied => {}
            }
        }
        accepted.retain(|id, _| !rejected.contains(id));
        for id in ids.clone().unwrap_or_else(|| self.roster.ids()) {
            if !accepted.contains_key(&id) && self.roster.key(&id).is_some() {
                self.withdraw_key(&id).await?;
            }
        }
        for (id, key) in &accepted {
            self.enroll(id, key).await?;
        }
        let renew = |known: &mut BTreeSet<MinionId>, found: BTreeSet<MinionId>| {
            match &ids {
                Some(ids) => ids.iter().for_each(|id| _ = known.remove(id)),
                None => known.clear(),
            }
            known.extend(found);
        };
        let mut notes = self.keys.notes.lock();
        notes.waiting.retain(|_, connection| connection.is_open());
        renew(&mut notes.rejected, rejected);
        self.keys.pending.send_modify(|known| renew(known, pending));
        Ok(())
    }
}
