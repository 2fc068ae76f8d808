//! Tells whoever waits here for a job what the other masters have stored of it.

use brine_protocol::client::Absence;
use brine_protocol::{Jid, MinionId};
use brine_value::Result;

use crate::Master;
use crate::news::News;
use crate::roster::Candidate;
use crate::store::{SharedStore, TargetRecord, TargetStatus};

/// Returns read from the store at a time.
const PAGE: usize = 256;

impl Master {
    /// In place of sending a job: its targets are stored, and their masters will claim them.
    pub(crate) fn hand_over(&self, jid: &Jid, targets: Vec<Candidate>, if_away: Absence) {
        let mut present = Vec::new();
        for Candidate { record, route, .. } in targets {
            match route {
                Some(_) => present.push(record.id),
                None => self.watchers.settle(jid, News::Missing(record.id, if_away)),
            }
        }
        if self.cluster.latest_heard_of.lock().as_ref() >= Some(jid) {
            self.recheck_later(jid, present);
        }
    }

    /// To be called before the news is offered to whoever waits.
    pub(super) fn note_news_of(&self, jid: &Jid) {
        let mut latest = self.cluster.latest_heard_of.lock();
        if latest.as_ref() < Some(jid) {
            *latest = Some(jid.clone());
        }
    }

    /// For targets that have just come to be awaited, and that another master may have been quicker with.
    pub(crate) fn recheck_later(&self, jid: &Jid, ids: Vec<MinionId>) {
        if self.is_in_cluster() && !ids.is_empty() {
            self.cluster.to_recheck.lock().push((jid.clone(), ids));
            self.cluster.look_now.notify_one();
        }
    }

    pub(super) fn recheck_all(&self) {
        *self.cluster.to_recheck.lock() = self.watchers.all_awaited();
    }

    pub(super) async fn recheck(&self, shared: &dyn SharedStore) -> Result<()> {
        let mut due = std::mem::take(&mut *self.cluster.to_recheck.lock());
        while let Some((jid, ids)) = due.pop() {
            let ids = self.watchers.awaited_among(&jid, ids);
            if ids.is_empty() {
                continue;
            }
            let learned = async { self.learn(&jid, shared.moved_on(jid.clone(), ids.clone()).await?).await };
            if let Err(error) = learned.await {
                self.cluster.to_recheck.lock().extend(due.into_iter().chain([(jid, ids)]));
                return Err(error);
            }
        }
        Ok(())
    }

    /// Reads where these targets stand, if anyone here awaits them.
    pub(super) async fn learn(&self, jid: &Jid, ids: Vec<MinionId>) -> Result<()> {
        for page in self.watchers.awaited_among(jid, ids).chunks(PAGE) {
            for TargetRecord { id, status, result } in
                self.store.named_targets(jid.clone(), page.to_vec()).await?
            {
                match (result, status) {
                    (Some(stored), _) => {
                        let result = self.watchers.take_unmasked(jid, &id).unwrap_or(stored);
                        self.watchers.settle(jid, News::returned(id, result));
                    }
                    (_, TargetStatus::Lost) => self.watchers.settle(jid, News::Missing(id, Absence::Lost)),
                    (_, TargetStatus::Undelivered) => {
                        self.watchers.settle(jid, News::Missing(id, Absence::NotConnected));
                    }
                    (_, TargetStatus::Delivered | TargetStatus::Running) => self.watchers.confirm(jid, &id),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
