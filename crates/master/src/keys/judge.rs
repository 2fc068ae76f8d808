//! Decides on a key that the master does not hold as accepted, and files it accordingly.

use brine_protocol::PublicKey;
use brine_protocol::link::{Admission, Hello};
use brine_value::Result;

use super::KeyStatus::{Accepted, Denied, Pending, Rejected};
use super::KeyStore;
use super::autosign::Autosign;

/// What the settings and the numbers of keys allow at this moment.
#[derive(Clone, Copy)]
pub(super) struct Policy {
    pub open_mode: bool,
    pub room_to_accept: bool,
    pub room_to_wait: bool,
    pub room_to_reject: bool,
}

pub(super) fn judge(
    store: &dyn KeyStore,
    autosign: &Autosign,
    (hello, key): (&Hello, &PublicKey),
    policy: Policy,
) -> Result<Admission> {
    let id = &hello.id;
    // A key leaves the pending ones last, so in this order one that is being moved is never missed.
    let pending = store.get(Pending, id)?;
    let accepted = store.get(Accepted, id)?;
    let accept = || store.file(id, key, Pending, Accepted).map(|()| Admission::Accepted);
    if policy.open_mode {
        return if accepted.is_some() || policy.room_to_accept { accept() } else { Ok(Admission::Full) };
    }
    if store.get(Rejected, id)?.is_some() {
        return Ok(Admission::Rejected);
    }
    if accepted.as_ref().or(pending.as_ref()).is_some_and(|known| known != key) {
        if store.get(Denied, id)?.as_ref() != Some(key) {
            store.put(Denied, id, key)?;
        }
        return Ok(Admission::Denied);
    }
    if accepted.is_some() {
        return Ok(Admission::Accepted);
    }
    if autosign.rejects(id)? {
        log::info!("New public key for {id} rejected via autoreject_file");
        if policy.room_to_reject || pending.is_some() {
            store.file(id, key, Pending, Rejected)?;
        }
        return Ok(Admission::Rejected);
    }
    if !policy.room_to_accept {
        return Ok(Admission::Full);
    }
    if autosign.accepts(hello)? {
        return accept();
    }
    match pending {
        Some(_) => Ok(Admission::Pending),
        None if policy.room_to_wait => store.put(Pending, id, key).map(|()| Admission::Pending),
        None => Ok(Admission::Full),
    }
}
