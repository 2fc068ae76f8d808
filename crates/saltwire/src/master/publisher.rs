//! Seals jobs, and puts each on its targets' connections alone.
//!
//! One task does it all, since a minion drops a job whose serial number is not above the last one's. A job is sealed
//! and signed once for many targets, which it names, so that no other minion would run a recording of it.

use std::collections::HashMap;
use std::convert::Infallible;
use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use brine_master::{Connection, Parcel, off_thread};
use brine_protocol::{Handling, JobOrder, MinionId};
use brine_value::{Data, Result};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::Service;
use super::probe::Probe;
use super::session::Line;
use super::tracking::OpenJobs;
use crate::msgpack::{binary, pack};

const ORDERS_AT_ONCE: usize = 16_384;
/// Each target is sent the names of the others, so this trades bytes against signatures.
const TARGETS_PER_MESSAGE: usize = 256;

/// A sealed job.
pub(super) type Payload = Arc<[u8]>;

/// One job for one minion, with a place for it on that minion's connection.
pub(super) struct Order {
    parcel: Arc<Parcel>,
    id: MinionId,
    place: mpsc::OwnedPermit<Payload>,
}

/// The master's handle on a subscription whose minion is known.
pub(super) struct Route {
    pub id: MinionId,
    /// Of the protocol, as the minion spoke it when it claimed the subscription.
    pub version: i64,
    pub line: Line,
    pub last_heard: Arc<AtomicI64>,
    pub jobs: Arc<Mutex<OpenJobs>>,
    pub orders: mpsc::UnboundedSender<Order>,
    pub outbox: mpsc::Sender<Payload>,
}

impl Route {
    /// A minion that has fallen too far behind is disconnected.
    pub fn enqueue(&self, parcel: &Arc<Parcel>) -> bool {
        let place = self.outbox.clone().try_reserve_owned().ok().filter(|_| self.is_open());
        let order = place.map(|place| Order { parcel: parcel.clone(), id: self.id.clone(), place });
        let is_queued = order.is_some_and(|order| self.orders.send(order).is_ok());
        if !is_queued {
            self.close();
        }
        is_queued
    }
}

impl Connection for Route {
    fn send(&self, job: &Arc<Parcel>) -> bool {
        // Held throughout, so that the return cannot come before the job is watched.
        let mut jobs = self.jobs.lock();
        let is_queued = self.enqueue(job);
        if is_queued {
            jobs.watch(job.order.jid.clone());
        }
        is_queued
    }

    fn close(&self) {
        self.line.close();
    }

    fn is_open(&self) -> bool {
        self.line.is_open() && !self.outbox.is_closed()
    }

    fn last_heard(&self) -> i64 {
        self.last_heard.load(Ordering::Relaxed)
    }

    fn is_native(&self) -> bool {
        false
    }
}

impl Service {
    pub(super) async fn publish(self: &Arc<Self>, mut queue: mpsc::UnboundedReceiver<Order>) -> Infallible {
        let (mut orders, mut serial) = (Vec::new(), 0);
        while queue.recv_many(&mut orders, ORDERS_AT_ONCE).await > 0 {
            for group in group(std::mem::take(&mut orders)) {
                serial += 1;
                let service = self.clone();
                let sent = off_thread(move || service.send_to_group(group, serial)).await;
                sent.unwrap_or_else(|error| log::error!("A job could not be sent to Salt minions: {error}"));
            }
        }
        pending().await
    }

    fn send_to_group(&self, group: Vec<Order>, serial: i64) -> Result<()> {
        let Some(first) = group.first() else { return Ok(()) };
        let targets = Data::list(group.iter().map(|order| order.id.to_str()));
        let addressing = [("tgt", targets), ("tgt_type", "list".into()), ("serial", serial.into())];
        let payload = self.seal_job(&first.parcel.order, &addressing)?;
        group.into_iter().for_each(|order| drop(order.place.send(payload.clone())));
        Ok(())
    }

    /// It signs, and so belongs on a thread of its own.
    pub(super) fn seal_job(&self, order: &JobOrder, addressing: &[(&str, Data)]) -> Result<Payload> {
        let load = Data::map(describe(order).into_iter().chain(addressing.iter().cloned()));
        let sealed = self.secrets.fleet_key()?.crypticle.seal(&load, "")?;
        let mut fields = vec![("enc", "aes".into())];
        if let Some(digest) = self.settings.job_signature {
            let signature = binary(self.own_key.private.sign(digest, &sealed)?);
            fields.extend([("sig_algo", digest.signing_name().into()), ("sig", signature)]);
        }
        fields.push(("load", binary(sealed)));
        Ok(pack(&Data::map(fields)).into())
    }
}

/// Gathers the orders for one job, while keeping each minion's jobs in their order.
fn group(orders: Vec<Order>) -> Vec<Vec<Order>> {
    let mut groups: Vec<Vec<Order>> = Vec::new();
    let (mut of_job, mut of_minion) = (HashMap::new(), HashMap::new());
    for order in orders {
        let job = Arc::as_ptr(&order.parcel) as usize;
        let earliest = of_minion.get(&order.id).map_or(0, |latest| latest + 1);
        let fits = |index: &usize| *index >= earliest && groups[*index].len() < TARGETS_PER_MESSAGE;
        let index = of_job.get(&job).copied().filter(fits).unwrap_or(groups.len());
        groups.resize_with(groups.len().max(index + 1), Vec::new);
        of_job.insert(job, index);
        of_minion.insert(order.id.clone(), index);
        groups[index].push(order);
    }
    groups
}

fn describe(JobOrder { jid, call, user, handling, .. }: &JobOrder) -> Vec<(&'static str, Data)> {
    let Handling { returners, ret_config, ret_kwargs, metadata, .. } = handling;
    let mut fields = vec![
        ("fun", call.shown_function()),
        ("arg", call.flat_arguments()),
        ("jid", jid.to_str().into()),
        ("ret", returners.join(",").into()),
        ("user", user.clone().into()),
    ];
    let optional = [
        ("ret_config", ret_config.clone().map(Data::from).unwrap_or_default()),
        ("ret_kwargs", ret_kwargs.clone()),
        ("metadata", metadata.clone()),
    ];
    fields.extend(optional.into_iter().filter(|(_, value)| *value != Data::None));
    // A minion that is as busy as it may be must still say that it is there.
    fields.extend(Probe::parse(jid).map(|_| ("__ignore_process_count_max", true.into())));
    fields
}
