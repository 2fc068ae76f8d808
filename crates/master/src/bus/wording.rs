//! Salt's tags and data for what happens on a master.

use std::collections::BTreeSet;

use brine_protocol::event::Original;
use brine_protocol::link::Admission;
use brine_protocol::{Event, Jid, JobOrder, JobOrigin, JobRecord, JobReturn, MinionId, PublicKey};
use brine_value::{Data, Result};

use super::Occurrence;
use crate::Master;
use crate::store::{Happening, JobNews, StoredEvent};

/// The functions whose failed states are each an event.
const TELLING_OF_FAILURES: [&str; 2] = ["state.highstate", "state.sls"];

/// `None` for what Salt has no event for. A runner fires its own.
pub(super) fn word(StoredEvent { cursor, stamp, happening }: StoredEvent) -> Option<Occurrence> {
    let mut sealed = None;
    let (event, lineage) = match happening {
        Happening::Fired(mut fired) => {
            if let Some(Original::Sealed(bytes)) = fired.event.original.take() {
                sealed = Some(bytes);
            }
            (Event { number: None, ..fired.event }, fired.lineage)
        }
        Happening::JobCreated { job, targets } if job.origin == JobOrigin::Published => {
            (published(&job, &targets), job.lineage.clone())
        }
        Happening::Returned { job, id, result } if job.origin != JobOrigin::Runner => {
            (returned(&job, &id, result), job.lineage.clone())
        }
        Happening::Lost { job, id } => (about(&job.order, JobNews::Lost, &id), job.lineage.clone()),
        Happening::JobCreated { .. } | Happening::Returned { .. } => return None,
    };
    Some(Occurrence { cursor, stamp, event: event.stamped(stamp), sealed, lineage })
}

fn published(JobRecord { order, target, .. }: &JobRecord, targets: &[MinionId]) -> Event {
    let known: BTreeSet<&str> = targets.iter().map(|id| &**id).collect();
    let listed = target.expression.as_list().filter(|_| &*target.kind == "list").unwrap_or_default();
    let missing = listed.iter().filter(|id| !id.as_str().is_some_and(|id| known.contains(id)));
    let data = [
        ("jid", order.jid.to_str().into()),
        ("tgt_type", target.kind.clone().into()),
        ("tgt", target.expression.clone()),
        ("user", order.user.clone().into()),
        ("fun", order.call.shown_function()),
        ("arg", order.call.flat_arguments()),
        ("minions", Data::list(targets.iter().map(MinionId::to_str))),
        ("missing", Data::list(missing.cloned())),
    ];
    Event::new(JobNews::New.tag(&order.jid, ""), Data::map(data))
}

fn about(order: &JobOrder, news: JobNews, id: &MinionId) -> Event {
    let data = [
        ("id", id.to_str().into()),
        ("jid", order.jid.to_str().into()),
        ("fun", order.call.shown_function()),
        ("fun_args", order.call.flat_arguments()),
        ("user", order.user.clone().into()),
    ];
    let event = Event::new(news.tag(&order.jid, id), Data::map(data));
    if order.handling.metadata.is_true() {
        event.with("metadata", order.handling.metadata.clone())
    } else {
        event
    }
}

fn returned(job: &JobRecord, id: &MinionId, result: JobReturn) -> Event {
    let mut event = about(&job.order, JobNews::Return, id)
        .with("cmd", "_return")
        .with("success", result.retcode == 0)
        .with("return", result.value)
        .with("retcode", i64::from(result.retcode));
    if job.origin == JobOrigin::Reported {
        event = event
            .with("arg", job.order.call.flat_arguments())
            .with("tgt", id.to_str())
            .with("tgt_type", "glob");
    }
    if let Some(entry) = &job.order.handling.schedule {
        event = event.with("schedule", entry.clone());
    }
    result.outputter.into_iter().fold(event, |event, outputter| event.with("out", outputter))
}

impl Master {
    pub(crate) fn announce_sign_in(&self, id: &MinionId, key: &PublicKey, admission: Admission) {
        if !self.node.config.flag("auth_events") {
            return;
        }
        let (result, act) = match admission {
            Admission::Accepted => (true, "accept"),
            Admission::Pending => (true, "pend"),
            Admission::Rejected => (false, "reject"),
            Admission::Denied => (false, "denied"),
            Admission::Full => (false, "full"),
        };
        let data = [
            ("result", Data::Bool(result)),
            ("act", act.into()),
            ("id", id.to_str().into()),
            ("pub", key.pem().into()),
        ];
        self.bus.announce(Event::new("salt/auth", Data::map(data)), None);
    }

    pub(crate) async fn announce_pillar(&self, id: &MinionId, cause: Option<Jid>) {
        if self.node.config.flag("minion_data_cache_events") {
            let data = Data::map([("Minion data cache refresh", id.to_str())]);
            // A store that fails must not keep a minion from its pillar.
            let job = match cause {
                Some(jid) => self.recent_job(&jid).await.ok().flatten(),
                None => None,
            };
            self.bus.announce(
                Event::new(format!("minion/refresh/{id}"), data),
                job.and_then(|job| job.lineage.clone()),
            );
        }
    }

    pub(crate) fn present_minions(&self) -> BTreeSet<MinionId> {
        self.roster.ids().into_iter().filter(|id| self.roster.is_connected(id)).collect()
    }

    /// Says who is connected, and how that differs from `former`.
    pub(crate) fn announce_presence(&self, former: &BTreeSet<MinionId>) -> BTreeSet<MinionId> {
        let present = self.present_minions();
        let names = |ids: &BTreeSet<MinionId>, except: &BTreeSet<MinionId>| {
            Data::list(ids.difference(except).map(MinionId::to_str))
        };
        if present != *former {
            let data = Data::map([("new", names(&present, former)), ("lost", names(former, &present))]);
            self.bus.announce(Event::new("salt/presence/change", data), None);
        }
        let data = Data::map([("present", names(&present, &BTreeSet::new()))]);
        self.bus.announce(Event::new("salt/presence/present", data), None);
        present
    }

    pub(crate) async fn announce_failed_states(
        &self,
        id: &MinionId,
        jid: &Jid,
        result: &JobReturn,
    ) -> Result<()> {
        let states = result.value.as_map().filter(|_| result.retcode != 0).unwrap_or_default();
        let failed: Vec<_> =
            states.iter().filter(|(_, state)| state.get("result") == Some(&Data::Bool(false))).collect();
        if failed.is_empty() {
            return Ok(());
        }
        let job = self.recent_job(jid).await?;
        let Some(job) = job.filter(|job| TELLING_OF_FAILURES.contains(&&*job.order.call.function)) else {
            return Ok(());
        };
        for (key, state) in failed {
            let key = key.to_string();
            let (module, function) = (key.split("_|-").next(), key.rsplit("_|-").next());
            let name = format!("{}.{}", module.unwrap_or_default(), function.unwrap_or_default());
            let brief = Event::new(&*name, state.clone())
                .with("retcode", i64::from(result.retcode))
                .with("id", id.to_str());
            let full = Event::new(
                format!("salt/job/{jid}/sub/{id}/error/{}", job.order.call.function),
                brief.data.clone(),
            )
            .with("jid", jid.to_str())
            .with("success", false)
            .with("return", format!("Error: {name}"))
            .with("fun", job.order.call.function.clone())
            .with("user", job.order.user.clone());
            // The minion chose the name.
            for event in [brief].into_iter().filter(|it| self.check_event(id, it).is_ok()).chain([full]) {
                self.bus.announce(event, job.lineage.clone());
            }
        }
        Ok(())
    }
}
