//! A job on hosts of the roster, for `saltutil.cmd` and so for the steps of an orchestration.

use std::time::Duration;

use brine_master::JidClock;
use brine_protocol::client::Submission;
use brine_protocol::{Jid, JobOrder, JobReturn};
use brine_runtime::Context;
use brine_value::{Result, Str};

use crate::client::{Client, Task};

/// Gives the job's id and each host's return. A batch starts once the one before it has finished.
pub fn run(
    master: &Context,
    job: Submission,
    roster: Option<Str>,
    subset: Option<usize>,
) -> Result<(Jid, Vec<(Str, JobReturn)>)> {
    let (mut settings, cancel) = (master.config().clone(), &master.job().cancel);
    roster.into_iter().for_each(|kind| settings.set("roster", kind));
    // As in Salt, a step's timeout is added to the time that a host has to let Brine in.
    let timeout = settings.int("ssh_timeout").unwrap_or_default();
    settings.set("ssh_timeout", timeout.saturating_add_unsigned(job.patience.unwrap_or_default()));
    let client = Client::new(master.node().clone(), settings, cancel.clone());
    let mut hosts = client.select(&job.target)?;
    if let Some(count) = subset {
        fastrand::shuffle(&mut hosts);
        hosts.truncate(count);
    }
    let jid = JidClock::default().next()?;
    let task = Task::Job(JobOrder::new(jid.clone(), job.call, job.user));
    let size = job.batch.as_ref().map_or(hosts.len(), |batch| batch.size.of(hosts.len())).max(1);
    let mut returns: Vec<(Str, JobReturn)> = Vec::new();
    let mut failures = 0;
    for group in hosts.chunks(size) {
        if let Some(batch) = job.batch.as_ref().filter(|_| !returns.is_empty()) {
            if batch.max_failures.is_some_and(|most| failures >= most) {
                break;
            }
            cancel.sleep(Duration::try_from_secs_f64(batch.wait_seconds).unwrap_or_default())?;
        }
        client.run(group, &task, |host, finished| {
            failures += u64::from(finished.result.retcode != 0);
            returns.push((host.id.clone(), finished.result));
            Ok(())
        })?;
    }
    Ok((jid, returns))
}
