//! What the master does unasked: it notices keys changed behind its back, and expires and prunes jobs.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::time::Duration;

use brine_value::Result;
use tokio::time::{Instant, sleep};

use crate::Master;

const KEY_CHECK: Duration = Duration::from_secs(1);
const FULL_ROUND: Duration = Duration::from_secs(60);
const ROLL_CALL_LEASE: &str = "presence_events";
const PRUNING_LEASE: &str = "prune";

impl Master {
    /// Runs for as long as the master does.
    pub async fn keep_up(&self) -> Infallible {
        let (mut seen, mut next_round) = (None, Instant::now());
        let (mut present, mut next_roll_call) = (BTreeSet::new(), Instant::now() + self.roll_call_interval());
        loop {
            self.await_cluster().await;
            if self.node.config.flag("presence_events") && Instant::now() >= next_roll_call {
                present = match self.take_lease(ROLL_CALL_LEASE.into()).await {
                    Ok(None) => self.present_minions(),
                    _ => self.announce_presence(&present),
                };
                next_roll_call = Instant::now() + self.roll_call_interval();
            }
            let is_full_round = Instant::now() >= next_round;
            self.expire_queued_jobs().await.unwrap_or_else(|error| log::error!("{error}"));
            if is_full_round {
                self.save_sightings().await;
                next_round = Instant::now() + FULL_ROUND;
                self.prune_jobs().await.unwrap_or_else(|error| log::error!("{error}"));
                self.recent_jobs.clear();
            }
            let revision = self.keys.with_store(|store| Ok(store.revision())).await.ok();
            // A key file that is edited in place moves no revision.
            if std::mem::replace(&mut seen, revision) != revision || is_full_round {
                self.refresh_keys().await.unwrap_or_else(|error| log::error!("{error}"));
            }
            sleep(KEY_CHECK).await;
        }
    }

    fn roll_call_interval(&self) -> Duration {
        self.node
            .config
            .seconds("loop_interval")
            .unwrap_or_default()
            .min(Duration::from_secs(crate::jobs::MAX_WAIT_SECONDS))
    }

    async fn save_sightings(&self) {
        self.store
            .save_sightings(self.roster.sightings())
            .await
            .unwrap_or_else(|error| log::error!("{error}"));
    }

    async fn prune_jobs(&self) -> Result<()> {
        let Some(keep) = self.node.config.int("keep_jobs_seconds").filter(|&seconds| seconds > 0) else {
            return Ok(());
        };
        let now = crate::now();
        let term = now..now + 2 * FULL_ROUND.as_secs() as i64;
        if self.store.acquire_lease(PRUNING_LEASE.into(), self.node.id.clone(), term).await?.is_some() {
            self.store.prune(self.sparing_unreported(now - keep).await?).await?;
        }
        Ok(())
    }
}
