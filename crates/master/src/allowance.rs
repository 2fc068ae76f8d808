//! What one minion may hold of the master at a time, over all its connections. Past that it waits for
//! itself, and no other minion waits for it.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use brine_protocol::frame::MAX_FRAME;
use brine_protocol::publication::Publication;
use brine_protocol::{MinionId, Request};
use brine_value::{Result, bail};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use crate::Peer;

const MAX_REQUESTS: usize = 64;
/// Fewer than the master has threads for pillar.
const MAX_COSTLY_REQUESTS: usize = 2;
/// One counts until it is closed or expires, and its runner has ended.
const MAX_PUBLICATIONS: usize = 32;
const MAX_BYTES: usize = 2 * MAX_FRAME;
/// A smaller message is not counted, so that it never waits behind a large one.
const COUNTED_FROM_BYTES: usize = 64 << 10;

pub(crate) struct Allowance {
    requests: Arc<Semaphore>,
    costly: Semaphore,
    bytes: Arc<Semaphore>,
    publications: Arc<Semaphore>,
}

/// An allowance lasts while any connection or request of its minion does.
#[derive(Default)]
pub(crate) struct Allowances(Mutex<HashMap<MinionId, Weak<Allowance>>>);

impl Allowances {
    pub fn of(&self, id: &MinionId) -> Arc<Allowance> {
        let mut all = self.0.lock();
        all.get(id).and_then(Weak::upgrade).unwrap_or_else(|| {
            if all.len() == all.capacity() {
                all.retain(|_, allowance| allowance.strong_count() > 0);
            }
            let allowance = Arc::new(Allowance {
                requests: Arc::new(Semaphore::new(MAX_REQUESTS)),
                costly: Semaphore::new(MAX_COSTLY_REQUESTS),
                bytes: Arc::new(Semaphore::new(MAX_BYTES)),
                publications: Arc::new(Semaphore::new(MAX_PUBLICATIONS)),
            });
            all.insert(id.clone(), Arc::downgrade(&allowance));
            allowance
        })
    }
}

/// One request's part of the allowance. A transport holds it from before it reads the request until it
/// has written the reply.
pub struct Share {
    _request: Option<OwnedSemaphorePermit>,
    bytes: Option<OwnedSemaphorePermit>,
    allowance: Arc<Allowance>,
}

impl Allowance {
    async fn take_bytes(&self, length: usize) -> Option<OwnedSemaphorePermit> {
        let counted = (length >= COUNTED_FROM_BYTES).then_some(length.min(MAX_FRAME) as u32)?;
        self.bytes.clone().acquire_many_owned(counted).await.ok()
    }
}

impl Share {
    /// Exchanges the request's bytes for the reply's.
    pub async fn cover_reply(&mut self, length: usize) {
        drop(self.bytes.take());
        self.bytes = self.allowance.take_bytes(length).await;
    }
}

impl Peer {
    /// Waits until the minion may send a message of this length.
    pub async fn share(&self, length: usize) -> Share {
        // In the order in which a reply takes them, so that neither waits for the other for ever.
        let request = self.allowance().requests.clone().acquire_owned().await.ok();
        let bytes = self.allowance().take_bytes(length).await;
        Share { _request: request, bytes, allowance: self.allowance().clone() }
    }

    pub(crate) fn place_to_publish(&self) -> Result<OwnedSemaphorePermit> {
        let Ok(place) = self.allowance().publications.clone().try_acquire_owned() else {
            bail!(Limit, "Minion {} already has {MAX_PUBLICATIONS} publications under way", self.id());
        };
        Ok(place)
    }

    /// Rendering and matching targets take a thread for as long as the minion's input makes them.
    pub(crate) async fn turn_for(&self, request: &Request) -> Option<SemaphorePermit<'_>> {
        match request {
            Request::Pillar(_) | Request::ReadMine { .. } | Request::Publish(Publication::Job { .. }) => {
                self.allowance().costly.acquire().await.ok()
            }
            _ => None,
        }
    }
}
