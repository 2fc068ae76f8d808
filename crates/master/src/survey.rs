//! Answers a [`Survey`] without reading returns that nobody asked for.

use brine_protocol::client::Answer;
use brine_protocol::survey::Survey;
use brine_protocol::{Jid, TargetSpec, fingerprint};
use brine_value::{Data, Result, Str};

use crate::commands::{Answers, progress};
use crate::store::{Tally, TargetRecord};
use crate::{KeyStatus, Master};

const PAGE: usize = 100;
/// One survey reads no more of the history, however few of its jobs the user may see.
const MAX_PAGES: usize = 20;
/// The time at the start of a jid. The rest could tell of a minion that the user may not know.
const TIME_DIGITS: usize = 20;
const KEY_STATUSES: [(KeyStatus, &str); 4] = [
    (KeyStatus::Pending, "pending"),
    (KeyStatus::Denied, "denied"),
    (KeyStatus::Rejected, "rejected"),
    (KeyStatus::Accepted, "accepted"),
];

impl Master {
    pub(crate) async fn survey(&self, survey: Survey, answers: &Answers) -> Result<()> {
        match survey {
            Survey::Grains { target, names } => self.pick_grains(target, &names, answers).await,
            Survey::Highstates { target, is_dry } => self.list_highstates(target, is_dry, answers).await,
            Survey::Jobs { before } => self.list_recent_jobs(before, answers).await,
            Survey::Tally { jid } => {
                let Tally { targets, open, returned, failed } = self.store.tally(jid).await?;
                let counts =
                    [("targets", targets), ("open", open), ("returned", returned), ("failed", failed)];
                answers.give(Answer::Data { data: Data::map(counts) }).await
            }
            Survey::Target { jid, id } => {
                for TargetRecord { id, status, result } in self.store.named_targets(jid, vec![id]).await? {
                    answers.give(Answer::Target { id, progress: progress(status), result }).await?;
                }
                Ok(())
            }
            Survey::Keys { only_pending } => self.list_keys(only_pending, answers).await,
        }
    }

    async fn pick_grains(&self, target: TargetSpec, names: &[Str], answers: &Answers) -> Result<()> {
        for minion in self.find_targets(target).await? {
            let grain = |name: &Str| name.split(':').try_fold(&minion.record.grains, Data::get).cloned();
            let data = Data::list(names.iter().map(|name| grain(name).unwrap_or_default()));
            answers.give(Answer::Cached { id: minion.record.id, data, secrets: Data::None }).await?;
        }
        Ok(())
    }

    async fn list_recent_jobs(&self, mut before: Option<Jid>, answers: &Answers) -> Result<()> {
        for _ in 0..MAX_PAGES {
            let page = self.store.recent_jobs(before, PAGE).await?;
            let Some(last) = page.last() else { return Ok(()) };
            before = Some(last.order.jid.clone());
            for record in page {
                answers.give(Answer::Job { record: Box::new(record) }).await?;
            }
        }
        let time: String = before.as_deref().unwrap_or_default().chars().take(TIME_DIGITS).collect();
        answers.give(Answer::Data { data: time.into() }).await
    }

    async fn list_keys(&self, only_pending: bool, answers: &Answers) -> Result<()> {
        let hash_type = self.node.config.text("hash_type").unwrap_or_default();
        let keys = self.keys.with_store(move |store| {
            let mut keys = Vec::new();
            for (status, name) in KEY_STATUSES {
                if only_pending && status != KeyStatus::Pending {
                    continue;
                }
                for id in store.list(status)? {
                    let Some(key) = store.get(status, &id)? else { continue };
                    let print = fingerprint(key.pem().as_bytes(), &hash_type)?;
                    keys.push(Data::map([("id", &*id), ("status", name), ("fingerprint", &*print)]));
                }
            }
            Ok(keys)
        });
        for data in keys.await? {
            answers.give(Answer::Data { data }).await?;
        }
        Ok(())
    }
}
