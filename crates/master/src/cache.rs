//! Shows and clears what the master keeps of each minion.

use brine_protocol::TargetSpec;
use brine_protocol::client::{Answer, Cached};
use brine_value::{Data, Result};

use crate::Master;
use crate::commands::Answers;
use crate::roster::Candidate;
use crate::store::MinionRecord;
use crate::vault::without_seals;

impl Master {
    pub(crate) async fn read_cache(&self, target: TargetSpec, part: Cached, answers: &Answers) -> Result<()> {
        for Candidate { record, .. } in self.find_targets(target).await? {
            let data = match &part {
                Cached::Grains => Some(record.grains),
                Cached::Pillar => Some(without_seals(&record.pillar)),
                Cached::Mine => Some(record.mine),
                Cached::MineEntry(function) => record.mine.get(function).cloned(),
            };
            if let Some(data) = data {
                answers.give(Answer::Cached { id: record.id, data }).await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn clear_cache(&self, target: TargetSpec, parts: Vec<Cached>) -> Result<()> {
        let clear_all = |record: &mut MinionRecord| parts.iter().for_each(|part| clear(record, part));
        for minion in self.find_targets(target).await? {
            if let Some(record) = self.roster.edit(&minion.record.id, clear_all) {
                self.save_record(record).await?;
            }
        }
        Ok(())
    }
}

fn clear(record: &mut MinionRecord, part: &Cached) {
    match part {
        Cached::Grains => record.grains = Data::None,
        Cached::Pillar => record.pillar = Data::None,
        Cached::Mine => record.mine = Data::None,
        Cached::MineEntry(function) => {
            let entries = record.mine.as_map().unwrap_or_default().iter();
            record.mine = Data::map(entries.filter(|(name, _)| name.as_str() != Some(&**function)).cloned());
        }
    }
}
