//! Shows and clears what the master keeps of each minion.

use brine_protocol::TargetSpec;
use brine_protocol::client::{Answer, Cached};
use brine_value::{Data, Result};

use crate::commands::Answers;
use crate::roster::Candidate;
use crate::store::MinionRecord;
use crate::vault::{Vault, without_seals};
use crate::{Master, Operator};

impl Master {
    /// Only root and the master's own user are given real values, with the secrets to hide in their outputs.
    pub(crate) async fn read_cache(
        &self,
        operator: &Operator,
        target: TargetSpec,
        part: Cached,
        answers: &Answers,
    ) -> Result<()> {
        let open = |stored: &Data| -> Result<(Data, Data)> {
            match operator.is_trusted() {
                true => Ok((self.vault.open_pillar(stored)?, self.vault.secrets_of(stored)?)),
                false => Ok((without_seals(stored), Data::None)),
            }
        };
        for Candidate { record, .. } in self.find_targets(target).await? {
            let (whole, secrets) = match &part {
                Cached::Grains => (record.grains, Data::None),
                Cached::Pillar => open(&record.pillar)?,
                Cached::Mine | Cached::MineEntry(_) => open(&record.mine)?,
            };
            let data = if let Cached::MineEntry(function) = &part {
                whole.get(function).cloned()
            } else {
                Some(whole)
            };
            if let Some(data) = data {
                answers.give(Answer::Cached { id: record.id, data, secrets }).await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn clear_cache(&self, target: TargetSpec, parts: Vec<Cached>) -> Result<()> {
        let clear_all =
            |record: &mut MinionRecord| parts.iter().for_each(|part| clear(record, part, &self.vault));
        for minion in self.find_targets(target).await? {
            if let Some(record) = self.roster.edit(&minion.record.id, clear_all) {
                self.save_record(record).await?;
                self.syndics.recall_facts(&minion.record);
            }
        }
        Ok(())
    }
}

fn clear(record: &mut MinionRecord, part: &Cached, vault: &Vault) {
    match part {
        Cached::Grains => record.grains = Data::None,
        Cached::Pillar => record.pillar = Data::None,
        Cached::Mine => record.mine = Data::None,
        Cached::MineEntry(function) => {
            let edited = vault.edit_mine(&record.mine, Data::None, |mine| drop(mine.remove(function)));
            record.mine = edited.inspect_err(|error| log::error!("{error}")).unwrap_or_default();
        }
    }
}
