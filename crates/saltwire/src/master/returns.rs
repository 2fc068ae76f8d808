//! `_return`: of a job, of a probe, or of what the minion ran for itself.

use std::time::Duration;

use brine_protocol::{Call, Handling, Jid, JobReturn, Reply, Request};
use brine_value::{Data, Result, bail};
use tokio::time::sleep;

use super::Service;
use super::envelope::Proven;
use super::load::Load;
use super::probe::Probe;
use super::session::Session;
use super::subscriber::Claim;

/// The jid of a job that the master is to name.
const UNNAMED: &str = "req";
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
const ENDING_JOBS: [&str; 4] =
    ["saltutil.kill_all_jobs", "saltutil.kill_job", "saltutil.signal_job", "saltutil.term_job"];

impl Service {
    pub(super) async fn take_return(&self, request: &Proven) -> Result<()> {
        let Proven { session, load, .. } = request;
        if load.flag("resource_id") {
            bail!(Invocation, "Brine's master does not support Salt's resources");
        }
        let (jid, result) = (load.need("jid", Load::text)?, result(load));
        if let Some(probe) = Probe::parse(jid) {
            return self.take_probe(request, probe, &result.value).await;
        }
        if jid == UNNAMED {
            let call = Call::from_flat(load.need("fun", Load::text)?, load.list("fun_args"));
            let user = load.text("user").unwrap_or("root").into();
            let (schedule, metadata) = (load.text("schedule").map(Into::into), load.get("metadata").cloned());
            let handling =
                Handling { schedule, metadata: metadata.unwrap_or_default(), ..Handling::default() };
            return self.keep(session, Request::Report { call, user, result, jid: None, handling }).await;
        }
        let jid = Jid::new(jid)?;
        session.jobs.lock().forget(&jid);
        if load.text("fun").is_some_and(|function| ENDING_JOBS.contains(&function)) {
            session.jobs.lock().hasten();
        }
        self.keep(session, Request::Return { jid, result }).await
    }

    /// A Salt minion has no spool, so while a cluster's store is away its return waits here.
    async fn keep(&self, session: &Session, request: Request) -> Result<()> {
        loop {
            match self.ask(session, request.clone()).await {
                Reply::Done {} => return Ok(()),
                Reply::Failed { .. } if self.master.is_in_cluster() => sleep(PAUSE_AFTER_FAILURE).await,
                other => return other.unexpected(),
            }
            self.master.await_cluster().await;
        }
    }

    async fn take_probe(&self, request: &Proven, probe: Probe<'_>, value: &Data) -> Result<()> {
        let session = &request.session;
        match probe {
            Probe::Who { secret, .. } => {
                let jids =
                    value.as_list().unwrap_or_default().iter().filter_map(|job| job.get("jid")?.as_str());
                let running = jids.filter(|jid| Probe::parse(jid).is_none()).flat_map(Jid::new).collect();
                self.subscribers
                    .claim(secret, Claim { session: session.clone(), running, version: request.version });
            }
            Probe::Grains { .. } => {
                // A probe that was refused, as in a blackout, asked for no pillar.
                if value.as_list().is_some() {
                    session.pillarenv.lock().settle();
                }
                session.introduced.notify_one();
            }
            Probe::Mine { .. } => {}
            Probe::Find { jid, time } => {
                return self.take_finding(session, Jid::new(jid)?, time, value).await;
            }
        }
        Ok(())
    }
}

fn result(load: &Load) -> JobReturn {
    // A compound job has a code for each function, in a dict or a list.
    let each = |name| match load.get(name) {
        Some(Data::Map(entries)) => entries.iter().map(|(_, value)| value.clone()).collect(),
        Some(Data::List(items)) => items.to_vec(),
        other => Vec::from_iter(other.cloned()),
    };
    let worst = each("retcode").iter().filter_map(Data::as_int).max_by_key(|code| code.unsigned_abs());
    let retcode = worst.unwrap_or_else(|| each("success").contains(&false.into()).into());
    JobReturn {
        value: load.get("return").cloned().unwrap_or_default(),
        retcode: retcode.try_into().unwrap_or(1),
        outputter: load.text("out").map(Into::into),
        ..JobReturn::default()
    }
}
