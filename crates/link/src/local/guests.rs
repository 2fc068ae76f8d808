//! Bounds the connections of the accounts that a master does not trust.

use std::sync::{Arc, Weak};

use brine_value::{Result, bail};
use parking_lot::Mutex;

const SEATS: usize = 512;
const SEATS_FOR_ONE: usize = 64;

#[derive(Clone, Default)]
pub(super) struct Guests(Arc<Mutex<Vec<Weak<u32>>>>);

impl Guests {
    /// The seat is taken until its last copy is dropped.
    pub fn seat(&self, uid: u32) -> Result<Arc<u32>> {
        let mut seats = self.0.lock();
        seats.retain(|seat| seat.strong_count() > 0);
        let own = seats.iter().filter(|seat| seat.upgrade().is_some_and(|holder| *holder == uid)).count();
        if seats.len() >= SEATS || own >= SEATS_FOR_ONE {
            bail!(Limit, "User id {uid} was turned away: too many commands are under way");
        }
        let seat = Arc::new(uid);
        seats.push(Arc::downgrade(&seat));
        Ok(seat)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_account_cannot_take_every_seat() {
        let guests = Guests::default();
        let mut taken: Vec<_> = std::iter::from_fn(|| guests.seat(1).ok()).collect();
        assert_eq!(taken.len(), SEATS_FOR_ONE);
        taken.pop();
        taken.push(guests.seat(1).unwrap());
        taken.extend((2..).map_while(|uid| guests.seat(uid).ok()));
        assert_eq!(taken.len(), SEATS);
    }
}
