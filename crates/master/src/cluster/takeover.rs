//! Carries on where an instance has ended.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use brine_protocol::{Event, JobRecord, MinionId};
use brine_value::{Data, Result};

use super::membership::{HEARTBEAT, SILENCE_LIMIT};
use crate::roster::Candidate;
use crate::store::{Happening, SharedStore, TagFilter};
use crate::{Master, now};

/// How long the minions of a master that has ended may take to find another: they first have to miss its heartbeats.
const SECONDS_TO_MOVE: i64 = 35;
/// From when a master stops working until its minions should have found another.
pub(crate) const TIME_TO_FAIL_OVER: Duration =
    Duration::from_secs(2 * SILENCE_LIMIT.as_secs() + SECONDS_TO_MOVE as u64);
/// The steps that the report of an interrupted orchestration lists. Their events have the rest.
const MAX_STEPS: usize = 1000;

impl Master {
    pub(super) async fn take_over(self: &Arc<Self>, shared: &dyn SharedStore) -> Result<()> {
        for job in shared.adopt().await? {
            let master = self.clone();
            tokio::spawn(async move {
                let step = || async {
                    match job.batch {
                        Some(_) => master.resume_batch(job.clone()).await,
                        None => master.report_interrupted(&job, &master.finished_steps(&job).await?).await,
                    }
                };
                master.rest_after(master.insist(step).await).await;
            });
        }
        Ok(())
    }

    /// Whether a minion that is not connected may be on its way from a master that has just ended.
    pub(crate) fn is_moving(&self, minion: &Candidate) -> bool {
        let vacancy = self.cluster.last_vacancy.load(Ordering::Relaxed);
        let read = self.cluster.vacancy_read.load(Ordering::Relaxed);
        minion.route.is_none()
            && now() < vacancy + SECONDS_TO_MOVE
            && minion.last_seen.is_some_and(|seen| vacancy - 2 <= seen && seen - 2 <= read)
    }

    /// Whether a minion is moving, or may be held by a master that has fallen silent.
    pub(crate) fn may_be_stranded(&self, id: &MinionId) -> bool {
        let is_any_silent = || self.cluster.colleagues.borrow().iter().any(|it| it.silence > 2 * HEARTBEAT);
        self.is_in_cluster()
            && self.roster.candidate(id).is_some_and(|minion| match minion.route {
                Some(_) => is_any_silent() && !self.roster.is_connected_here(id),
                None => self.is_moving(&minion),
            })
    }

    /// For an orchestration, lines that list its steps. In a cluster, each fires an event as it ends.
    async fn finished_steps(&self, job: &JobRecord) -> Result<String> {
        let jid = &job.order.jid;
        let starts = [format!("salt/job/{jid}/prog/"), format!("salt/state_result/{jid}/")];
        let wanted: TagFilter = Arc::new(move |tag| starts.iter().any(|start| tag.starts_with(start)));
        let newest = self.store.newest_event().await?;
        let mut cursor = self.store.last_event_before(job.created.saturating_mul(1_000_000)).await?;
        let mut steps = Vec::new();
        while cursor < newest && steps.len() < MAX_STEPS {
            let page = self.store.events(cursor, wanted.clone()).await?;
            if std::mem::replace(&mut cursor, page.end) == page.end {
                break;
            }
            for event in page.events {
                if let Happening::Fired(fired) = event.happening {
                    steps.extend(describe_step(&fired.event));
                }
            }
        }
        let mut text = String::from(if steps.is_empty() { "" } else { "\nThese steps had finished:" });
        steps.iter().take(MAX_STEPS).for_each(|step| _ = write!(text, "\n- {step}"));
        Ok(text)
    }
}

/// Every event of a minion's has its `id`, so none passes for a step.
fn describe_step(event: &Event) -> Option<String> {
    let report = event.data.get("ret").filter(|_| event.data.get("id").is_none())?;
    let verdict = match report.get("result") {
        Some(Data::Bool(true)) => "succeeded",
        Some(Data::Bool(false)) => "failed",
        _ => "previewed",
    };
    Some(format!("{}: {verdict}", report.get("__id__").or(report.get("name"))?))
}
