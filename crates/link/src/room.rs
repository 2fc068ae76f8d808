//! A bounded number of places for strangers' connections, which no stranger can keep from the others.
//!
//! A full room whose occupants are moving on makes a newcomer wait, so that a whole fleet can arrive at
//! once. A newcomer takes another's seat only from an address that crowds the room, or when nobody moves.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv6Addr};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use brine_value::{Result, bail};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout};

/// A room that nobody has moved on from for this long is stuck.
const STANDSTILL: Duration = Duration::from_secs(2);
const RECHECK: Duration = Duration::from_millis(500);
/// An address crowds the room once it holds this part of it more than the newcomer's does.
const CROWDING_DIVISOR: usize = 8;

pub struct Room {
    capacity: usize,
    free: Arc<Semaphore>,
    state: Mutex<State>,
}

struct State {
    /// By address, then in order of arrival.
    occupants: HashMap<IpAddr, BTreeMap<u64, Occupant>>,
    next_number: u64,
    last_move: Instant,
}

struct Occupant {
    since: Instant,
    evicted: Arc<Notify>,
    place: OwnedSemaphorePermit,
}

pub struct Seat {
    room: Arc<Room>,
    source: IpAddr,
    number: u64,
    evicted: Arc<Notify>,
}

impl Room {
    pub fn new(capacity: usize) -> Arc<Self> {
        let state = State { occupants: HashMap::new(), next_number: 0, last_move: Instant::now() };
        Arc::new(Self { capacity, free: Arc::new(Semaphore::new(capacity)), state: Mutex::new(state) })
    }

    pub async fn enter(self: &Arc<Self>, address: IpAddr) -> Seat {
        let source = source_of(address);
        let mut queued = pin!(self.free.clone().acquire_owned());
        let mut place = self.free.clone().try_acquire_owned().ok();
        let place = loop {
            match place.or_else(|| self.evict_for(source)) {
                Some(place) => break place,
                None => place = timeout(RECHECK, &mut queued).await.ok().and_then(|given| given.ok()),
            }
        };
        let (mut state, evicted) = (self.state(), Arc::new(Notify::new()));
        let number = state.next_number;
        state.next_number += 1;
        let occupant = Occupant { since: Instant::now(), evicted: evicted.clone(), place };
        state.occupants.entry(source).or_default().insert(number, occupant);
        Seat { room: self.clone(), source, number, evicted }
    }

    /// Takes the place of the oldest connection from the address that has the most, if that is fair.
    fn evict_for(&self, newcomer: IpAddr) -> Option<OwnedSemaphorePermit> {
        let mut state = self.state();
        let oldest = state
            .occupants
            .iter()
            .filter_map(|(source, all)| Some((source, all.len(), all.first_key_value()?)));
        let (&source, count, (&number, occupant)) =
            oldest.max_by_key(|(_, count, (number, _))| (*count, std::cmp::Reverse(**number)))?;
        let own = state.occupants.get(&newcomer).map_or(0, BTreeMap::len);
        let is_crowding = count > own + self.capacity / CROWDING_DIVISOR;
        if !is_crowding && occupant.since.max(state.last_move).elapsed() < STANDSTILL {
            return None;
        }
        let occupant = state.remove(source, number)?;
        occupant.evicted.notify_one();
        Some(occupant.place)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }
}

impl State {
    fn remove(&mut self, source: IpAddr, number: u64) -> Option<Occupant> {
        let all = self.occupants.get_mut(&source)?;
        let occupant = all.remove(&number);
        if all.is_empty() {
            self.occupants.remove(&source);
        }
        occupant
    }
}

impl Seat {
    pub fn source(&self) -> IpAddr {
        self.source
    }

    /// Does `work`, unless the seat is taken away first.
    pub async fn while_seated<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            outcome = work => outcome,
            () = self.evicted.notified() => bail!(Timeout, "It held a place that another connection needed"),
        }
    }

    /// Gives the seat up because its work succeeded.
    pub fn move_on(self) {
        self.room.state().last_move = Instant::now();
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.room.state().remove(self.source, self.number);
    }
}

/// One machine may hold a whole /64 of IPv6.
fn source_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use super::*;

    #[tokio::test]
    async fn a_newcomer_takes_the_oldest_seat_of_an_address_that_crowds_the_room() {
        let room = Room::new(8);
        let bystander = room.enter([192, 0, 2, 1].into()).await;
        let mut crowd = Vec::new();
        for host in 0..7 {
            crowd.push(room.enter([0x2001, 0xdb8, 0, 0, 0, 0, 0, host].into()).await);
        }
        let _newcomer = room.enter([192, 0, 2, 2].into()).await;
        assert!(crowd[0].while_seated(pending::<Result<()>>()).await.is_err());
        assert!(room.state().occupants.contains_key(&bystander.source()));
        assert_eq!(room.state().occupants[&crowd[0].source()].len(), 6);
    }
}
