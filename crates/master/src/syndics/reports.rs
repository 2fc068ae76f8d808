//! Takes in what a syndic reports, so far as it is of the syndic's own minions.

use std::collections::HashMap;
use std::sync::Arc;

use brine_protocol::syndic::{Forwarded, MAX_REPORTED, Report, Stage, Standing};
use brine_protocol::{Event, MinionId, Reply};
use brine_value::{Result, bail};

use super::site::Site;
use super::together;
use crate::store::Inventory;
use crate::{Master, now};

/// Of one report's refusals. The syndic logs them all.
const MAX_LOGGED: usize = 10;

impl Master {
    /// Gives the reason for each entry that is refused.
    pub(super) async fn take_from_below(
        self: &Arc<Self>,
        site: &Site,
        report: Report,
    ) -> Result<Vec<String>> {
        if report.entries() > MAX_REPORTED {
            bail!(Limit, "A syndic's report may hold {MAX_REPORTED} entries at most");
        }
        let _turn = site.turn.lock().await;
        site.check_open()?;
        let refusals = match report {
            Report::Minions(announcements) => self.take_announcements(site, announcements).await?,
            Report::Complete {} => self.dismiss_all(site, self.unannounced(site)).await?,
            Report::Gone(ids) => self.dismiss_all(site, ids).await?,
            Report::Standings(standings) => self.take_standings(site, standings).await?,
            Report::Events(events) => self.take_forwarded(site, events).await?,
        };
        refusals.iter().take(MAX_LOGGED).for_each(|why| log::warn!("From the syndic {}: {why}", site.id()));
        if refusals.len() > MAX_LOGGED {
            log::warn!("From the syndic {}: {} more were refused", site.id(), refusals.len() - MAX_LOGGED);
        }
        Ok(refusals)
    }

    async fn dismiss_all(&self, site: &Site, ids: Vec<MinionId>) -> Result<Vec<String>> {
        self.dismiss(site, ids).await?;
        self.recall_freed_ids();
        Ok(Vec::new())
    }

    async fn take_standings(self: &Arc<Self>, site: &Site, standings: Vec<Standing>) -> Result<Vec<String>> {
        let (own, foreign): (Vec<_>, Vec<_>) =
            standings.into_iter().partition(|it| self.speaks_for(site, &it.id));
        let tasks: Vec<_> = own.into_iter().map(|it| self.clone().take_standing(it, site.spool)).collect();
        let refusals = together(tasks).await?.into_iter().flatten();
        let not_its = |it: Standing| format!("It does not speak for {}, in job {}", it.id, it.jid);
        Ok(refusals.chain(foreign.into_iter().map(not_its)).collect())
    }

    async fn take_standing(
        self: Arc<Self>,
        Standing { jid, id, stage }: Standing,
        spool: i64,
    ) -> Result<Option<String>> {
        let inventory =
            Inventory { spool: Some(spool), now: now(), is_partial: true, ..Inventory::default() };
        match stage {
            Stage::Delivered {} => drop(self.confirm(&id, jid, true).await?),
            Stage::Running {} => drop(self.confirm(&id, jid, false).await?),
            Stage::Returned(result) => {
                if let Reply::Refused { message } = self.take_return(&id, jid, result).await? {
                    return Ok(Some(message));
                }
            }
            Stage::Lost {} => self.reconcile(&id, Inventory { lost: [jid].into(), ..inventory }).await?,
            Stage::Unstarted {} => {
                self.reconcile(&id, Inventory { unstarted: [jid].into(), ..inventory }).await?;
                // A cluster claims queued jobs by itself.
                if let Some(route) = self.roster.route(&id).filter(|_| !self.is_in_cluster()) {
                    self.send_queued(&id, &route).await?;
                }
            }
        }
        Ok(None)
    }

    /// As in Salt, each is fired beneath `syndic/ID`. A minion's is also fired as if the minion had sent it here.
    async fn take_forwarded(self: &Arc<Self>, site: &Site, events: Vec<Forwarded>) -> Result<Vec<String>> {
        let (mut by_minion, mut beneath) = (HashMap::<MinionId, Vec<Event>>::new(), Vec::new());
        for Forwarded { minion, event } in events {
            let tag = format!("syndic/{}/{}", site.id(), event.tag).into();
            beneath.push(Event { tag, ..self.hide_in_event(site.id(), event.clone()) });
            if let Some(id) = minion.filter(|id| self.speaks_for(site, id)) {
                by_minion.entry(id).or_default().push(event);
            }
        }
        let take = |(id, events): (MinionId, Vec<Event>)| {
            let master = self.clone();
            async move { master.take_events(&id, events).await }
        };
        let tasks: Vec<_> = by_minion.into_iter().map(take).collect();
        together(tasks).await?;
        let mut refusals = Vec::new();
        beneath.retain(|event| event.check().map_err(|error| refusals.push(error.to_string())).is_ok());
        self.store_events(site.id(), beneath).await?;
        Ok(refusals)
    }
}
