//! Jobs from a master that sends each one to all its minions, and leaves the matching to them.

use std::sync::Arc;

use brine_protocol::{JobOrder, TargetSpec};
use brine_runtime::{Context, Job};
use brine_target::{Subject, Target};
use brine_value::{Dict, Result, Str};

use crate::job_thread::on_job_thread;
use crate::session::Session;

impl Session {
    pub fn take(self: &Arc<Self>, master: &Str, order: JobOrder, target: Option<TargetSpec>) {
        let Some(target) = target else { return self.start(master, order) };
        let (session, master) = (self.clone(), master.clone());
        tokio::spawn(async move {
            match session.is_meant(target).await {
                Ok(true) if session.minion.jobs.take_offer(&order.jid) => session.start(&master, order),
                Ok(_) => {}
                Err(error) => {
                    log::warn!("Job {} was not run, as its target cannot be matched: {error}", order.jid)
                }
            }
        });
    }

    async fn is_meant(self: &Arc<Self>, spec: TargetSpec) -> Result<bool> {
        let nodegroups = self.config.lock().get("nodegroups").unwrap_or_default();
        let (target, id) = (
            Target::parse(&spec.kind, &spec.expression, &spec.delimiter, &nodegroups)?,
            self.minion.id.clone(),
        );
        if target.needs_only_id() {
            return target.matches(&Subject { id: &id, grains: &Dict::new(), pillar: &|| Ok(Dict::new()) });
        }
        let node = self.job_node();
        on_job_thread(move || {
            let context = Context::new(node, Job::default());
            target.matches(&Subject {
                id: &id,
                grains: context.grains(),
                pillar: &|| context.pillar().cloned(),
            })
        })
        .await?
    }
}
