//! The mine: what minions publish about themselves for each other.

use std::collections::HashMap;

use brine_protocol::{Reply, TargetSpec, frame};
use brine_secrets::Finder;
use brine_value::{Data, Result, Str, bail};

use crate::access::with_exact_pillar;
use crate::{Master, Peer};

/// What was published, without the wrapping that says who may read it.
pub fn mine_answer(entry: &Data) -> &Data {
    entry.get("__saltmine_acl__").and(entry.get("__data__")).unwrap_or(entry)
}

/// The target that an entry is limited to, and its kind.
pub fn mine_readers(entry: &Data) -> Option<(&Data, &str)> {
    let expression = entry.get("__saltmine_acl__").and(entry.get("allow_tgt"))?;
    Some((expression, entry.get("allow_tgt_type").and_then(Data::as_str).unwrap_or("glob")))
}

impl Master {
    pub(crate) async fn change_mine(
        &self,
        peer: &Peer,
        set: &Data,
        remove: &[Str],
        clear: bool,
    ) -> Result<Reply> {
        let secrets = self.finder_for(peer.id(), set).found_in(set);
        let changed = self.roster.with_member(peer, |member| {
            let stored = if clear { Data::None } else { member.mine().clone() };
            let mine = self.vault.edit_mine(&stored, secrets, |mine| {
                mine.update(&set.thaw_dict());
                remove.iter().for_each(|function| drop(mine.remove(function)));
            })?;
            frame::check_size(&mine).map(|()| member.set_mine(mine))
        })??;
        if let Some(record) = changed {
            self.save_record(record).await?;
        }
        Ok(Reply::Done {})
    }

    /// The entries that `peer` may read, by function and then by minion.
    pub(crate) async fn read_mine(
        &self,
        peer: &Peer,
        target: TargetSpec,
        functions: Vec<Str>,
    ) -> Result<Reply> {
        let kind = &*target.kind;
        if !["glob", "pcre", "list", "grain", "grain_pcre", "ipcidr", "pillar", "compound"].contains(&kind) {
            bail!(Invocation, "The mine cannot be searched with a '{kind}' target");
        }
        let (mut owners, mut secrets) = (self.find_targets(with_exact_pillar(target)).await?, Vec::new());
        for owner in &mut owners {
            secrets.push(self.vault.secrets_of(&owner.record.mine)?);
            owner.record.mine = self.vault.open_pillar(&owner.record.mine)?;
        }
        let mut verdicts = HashMap::new();
        // The work follows what is stored, however many functions the minion names, and however often.
        let mut found: HashMap<&str, Vec<_>> = functions.iter().map(|name| (&**name, Vec::new())).collect();
        for owner in owners.iter().map(|owner| &owner.record) {
            for (name, entry) in owner.mine.as_map().unwrap_or_default() {
                let Some(by_minion) = name.as_str().and_then(|name| found.get_mut(name)) else { continue };
                if self.may_read(peer, entry, &mut verdicts).await {
                    by_minion.push((owner.id.to_str(), mine_answer(entry).clone()));
                }
            }
        }
        let entries = Data::map(
            functions.iter().filter_map(|name| Some((name.clone(), Data::map(found.remove(&**name)?)))),
        );
        Ok(Reply::Mine { secrets: Finder::new(&Data::list(secrets)).found_in(&entries), entries })
    }

    /// An entry's `allow_tgt` says who may read it. One that does not parse admits nobody.
    async fn may_read(&self, peer: &Peer, entry: &Data, verdicts: &mut HashMap<String, bool>) -> bool {
        let Some((expression, kind)) = mine_readers(entry) else { return true };
        let key = format!("{kind} {expression:?}");
        if let Some(&verdict) = verdicts.get(&key) {
            return verdict;
        }
        let allowed = TargetSpec { kind: kind.into(), expression: expression.clone(), delimiter: ":".into() };
        let readers = self.find_targets(allowed).await.unwrap_or_default();
        *verdicts.entry(key).or_insert(readers.iter().any(|reader| reader.record.id == *peer.id()))
    }
}
