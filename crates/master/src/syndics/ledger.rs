//! The few numbers that are stored for syndics, as the bookmarks of two leases.

use brine_protocol::syndic::Mark;
use brine_value::{Result, bail};

use crate::store::{Bookmarks, Cursor, Lease};
use crate::{Master, microseconds, now};

const HOLDER: &str = "syndics";
const IDENTITY: &str = "identity";
const MARKS: &str = "syndic marks";
/// For how long jobs are kept for a syndic that is not heard from.
const HOLDING_SECONDS: i64 = 7 * 24 * 3600;

impl Master {
    /// Only writing needs the lease.
    async fn ledger(&self, name: &str) -> Result<Bookmarks> {
        self.store.bookmarks(Lease { name: name.into(), fence: 0 }).await
    }

    async fn edit_ledger<T>(&self, name: &str, edit: impl FnOnce(&mut Bookmarks) -> T) -> Result<T> {
        let _turn = self.syndics.ledger.lock().await;
        if let Some(lease) = self.store.acquire_lease(name.into(), HOLDER.into(), now()..now() + 1).await? {
            let mut ledger = self.ledger(name).await?;
            let outcome = edit(&mut ledger);
            if self.store.save_bookmarks(lease, ledger).await? {
                return Ok(outcome);
            }
        }
        bail!(Execution, "Another master holds the lease '{name}'")
    }

    /// It stays the same for as long as the store does.
    pub(super) async fn store_number(&self) -> Result<i64> {
        if let Some(number) = self.ledger(IDENTITY).await?.get(IDENTITY) {
            return Ok(number.0);
        }
        self.edit_ledger(IDENTITY, |ledger| ledger.entry(IDENTITY.into()).or_insert(Cursor(microseconds())).0)
            .await
    }

    pub(super) async fn save_mark(&self, channel: &str, Mark { since, event }: Mark) -> Result<()> {
        let entries = [("since", since), ("event", event), ("saved", now())];
        let entries = entries.map(|(what, number)| (format!("{what} {channel}"), Cursor(number)));
        let edit = |ledger: &mut Bookmarks| {
            ledger.extend(entries);
            let recent: Vec<_> = recent_channels(ledger).map(String::from).collect();
            ledger.retain(|name, _| {
                name.split_once(' ').is_some_and(|(_, channel)| recent.iter().any(|it| it == channel))
            });
        };
        self.edit_ledger(MARKS, edit).await
    }

    pub(super) async fn last_forwarded(&self, channel: &str) -> Result<Option<Cursor>> {
        Ok(self.ledger(MARKS).await?.remove(&format!("event {channel}")))
    }

    /// `before`, or an earlier time if a higher master has still to hear of a job from then.
    pub(crate) async fn sparing_unreported(&self, before: i64) -> Result<i64> {
        let ledger = self.ledger(MARKS).await?;
        let held = recent_channels(&ledger).filter_map(|channel| ledger.get(&format!("since {channel}")));
        Ok(held.map(|since| since.0).fold(before, i64::min))
    }
}

fn recent_channels(marks: &Bookmarks) -> impl Iterator<Item = &str> {
    let recent = marks.iter().filter(|(_, saved)| saved.0 > now() - HOLDING_SECONDS);
    recent.filter_map(|(name, _)| name.strip_prefix("saved "))
}
