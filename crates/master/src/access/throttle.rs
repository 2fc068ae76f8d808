//! Slows the guessing of passwords. Allowances come back with time, so nobody stays locked out.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::time::{Duration, Instant};

use super::user::Origin;

/// An allowance that is used up comes back whole in this time.
const RECOVERY: Duration = Duration::from_secs(300);
/// For how long a place that a user has logged in from is spared the failures of others.
const FAMILIARITY: Duration = Duration::from_secs(30 * 24 * 3600);
const MAX_ENTRIES: usize = 100_000;
/// How many times the allowance for one name from one place.
const FOR_A_NAME: u32 = 3;
const FOR_A_PLACE: u32 = 10;

pub(super) struct Throttle {
    /// Failures for one name from one place. 0 lifts every limit.
    limit: u32,
    hasher: RandomState,
    /// When each allowance will be whole again.
    debts: Deadlines,
    familiar: Deadlines,
}

/// The keys of the three allowances that a login draws on.
#[derive(Clone, Copy)]
pub(super) struct Attempt {
    pair: u64,
    name: u64,
    place: u64,
}

#[derive(Default)]
struct Deadlines(HashMap<u64, Instant>);

impl Deadlines {
    fn left(&self, key: u64, now: Instant) -> Duration {
        self.0.get(&key).map_or(Duration::ZERO, |deadline| deadline.saturating_duration_since(now))
    }

    /// When it is full, the half that would end soonest goes.
    fn set(&mut self, key: u64, deadline: Instant) {
        if self.0.len() >= MAX_ENTRIES {
            let mut all: Vec<_> = self.0.drain().collect();
            all.sort_unstable_by_key(|(_, deadline)| *deadline);
            self.0.extend(all.split_off(MAX_ENTRIES / 2));
        }
        self.0.insert(key, deadline);
    }
}

impl Throttle {
    pub fn new(limit: u32) -> Self {
        Self {
            limit,
            hasher: RandomState::new(),
            debts: Deadlines::default(),
            familiar: Deadlines::default(),
        }
    }

    pub fn attempt(&self, origin: Origin, eauth: &str, name: &str) -> Attempt {
        // One IPv6 host commonly has a whole /64, and a directory takes a name in any case.
        let network = origin.address.map(|address| match address.to_canonical() {
            IpAddr::V6(address) => IpAddr::V6((address.to_bits() >> 64 << 64).into()),
            address => address,
        });
        let (place, name) =
            (self.hasher.hash_one((origin.uid, network)), self.hasher.hash_one((eauth, name.to_lowercase())));
        Attempt { pair: self.hasher.hash_one((place, name)), name, place }
    }

    /// How long until it may be made.
    pub fn delay(&self, attempt: Attempt, now: Instant) -> Duration {
        let binding = if self.familiar.left(attempt.pair, now).is_zero() { 3 } else { 1 };
        let delay = |(key, cost)| (self.debts.left(key, now) + cost).saturating_sub(RECOVERY);
        self.costs(attempt).into_iter().take(binding).map(delay).max().unwrap_or_default()
    }

    pub fn note_failure(&mut self, attempt: Attempt, now: Instant) {
        for (key, cost) in self.costs(attempt) {
            self.debts.set(key, now + self.debts.left(key, now) + cost);
        }
    }

    pub fn note_success(&mut self, attempt: Attempt, now: Instant) {
        self.familiar.set(attempt.pair, now + FAMILIARITY);
        self.debts.0.remove(&attempt.pair);
    }

    fn costs(&self, Attempt { pair, name, place }: Attempt) -> [(u64, Duration); 3] {
        let cost = RECOVERY.checked_div(self.limit).unwrap_or_default();
        [(pair, cost), (name, cost / FOR_A_NAME), (place, cost / FOR_A_PLACE)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn from(address: &str) -> Origin {
        Origin { uid: Some(0), address: address.parse().ok() }
    }

    /// How many of these wrong passwords are looked at.
    fn guesses(throttle: &mut Throttle, now: Instant, each: impl Fn(usize) -> (String, String)) -> usize {
        let is_heard = |(address, name): &(String, String)| {
            let attempt = throttle.attempt(from(address), "pam", name);
            throttle.delay(attempt, now).is_zero().then(|| throttle.note_failure(attempt, now)).is_some()
        };
        (0..200).map(each).filter(is_heard).count()
    }

    #[test]
    fn guesses_are_bounded_by_name_by_place_and_by_both() {
        let count = |limit, each: fn(usize) -> (String, String)| {
            guesses(&mut Throttle::new(limit), Instant::now(), each)
        };
        assert_eq!(count(10, |n| (format!("2001:db8::{n}"), ["ann", "ANN"][n % 2].into())), 10);
        assert_eq!(count(10, |n| (format!("192.0.2.{n}"), "ann".into())), 30);
        assert_eq!(count(10, |n| ("192.0.2.1".into(), format!("user{n}"))), 100);
        assert_eq!(count(0, |_| ("192.0.2.1".into(), "ann".into())), 200);
    }

    #[test]
    fn a_stranger_does_not_keep_the_user_out() {
        let (mut throttle, now) = (Throttle::new(10), Instant::now());
        let [usual, new] =
            ["198.51.100.1", "198.51.100.2"].map(|it| throttle.attempt(from(it), "pam", "ann"));
        throttle.note_success(usual, now);
        guesses(&mut throttle, now, |n| (format!("192.0.2.{n}"), "ann".into()));
        assert_eq!([usual, new].map(|it| throttle.delay(it, now).as_secs()), [0, 10]);
        assert!(throttle.delay(new, now + Duration::from_secs(10)).is_zero());
    }

    #[test]
    fn a_flood_of_names_neither_fills_memory_nor_clears_a_debt() {
        let (mut deadlines, now) = (Deadlines::default(), Instant::now());
        deadlines.set(0, now + RECOVERY);
        (1..2 * MAX_ENTRIES as u64).for_each(|key| deadlines.set(key, now));
        assert!(deadlines.0.len() <= MAX_ENTRIES);
        assert_eq!(deadlines.left(0, now), RECOVERY);
    }
}
