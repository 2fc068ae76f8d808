//! The key that all Salt minions share, each one's session key, and the memory that stops replays.
//!
//! None is stored, so after a restart every minion signs in again and no recorded message is of any use. A session
//! key is worked out and not handed out, so a sign-in, which anyone can send, changes nothing.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use brine_master::Master;
use brine_protocol::{MinionId, PublicKey};
use brine_value::Result;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::watch;

use super::Settings;
use crate::Crypticle;

const REMEMBERED_REQUESTS: usize = 512;

pub(super) struct Secrets {
    master: Arc<Master>,
    settings: Settings,
    state: Mutex<State>,
    rotations: watch::Sender<()>,
}

pub(super) struct FleetKey {
    pub crypticle: Crypticle,
    /// The master's signature of it, which every sign-in needs.
    pub signature: OnceLock<Result<Vec<u8>>>,
    /// How many minions' keys had been withdrawn when it was made.
    withdrawals: u64,
}

struct State {
    since: Instant,
    fleet_key: Arc<FleetKey>,
    /// Every session key is derived from it.
    root: Crypticle,
    windows: HashMap<MinionId, Window>,
    hasher: RandomState,
}

/// One minion's latest requests.
#[derive(Default)]
struct Window {
    /// Each as the hash of its nonce, and its time on the minion's clock.
    seen: VecDeque<(u64, Option<i64>)>,
    /// The latest time of a request that has been forgotten.
    horizon: Option<i64>,
    /// A part of the session key.
    renewals: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Novelty {
    New,
    Repeated,
    /// Too old to tell. The session key has been changed, so that a minion whose clock went back gets in again.
    Stale,
}

impl Secrets {
    pub fn new(master: Arc<Master>, settings: Settings) -> Result<Self> {
        let state = Mutex::new(State::new(master.withdrawals())?);
        Ok(Self { master, settings, state, rotations: watch::Sender::default() })
    }

    pub fn fleet_key(&self) -> Result<Arc<FleetKey>> {
        Ok(self.current()?.fleet_key.clone())
    }

    /// Changes whenever the fleet key has.
    pub fn rotations(&self) -> watch::Receiver<()> {
        self.rotations.subscribe()
    }

    pub fn session_key(&self, id: &MinionId, key: &PublicKey) -> Result<Crypticle> {
        let state = self.current()?;
        let renewals = state.windows.get(id).map_or(0, |window| window.renewals);
        Ok(state.root.derive(&[&renewals.to_be_bytes(), id.as_bytes(), b"\0", key.der()].concat()))
    }

    /// Notes a request. Version 2 of the protocol gives no `time`.
    pub fn note(&self, id: &MinionId, nonce: &str, time: Option<i64>) -> Novelty {
        let mut state = self.state.lock();
        let mark = state.hasher.hash_one(nonce);
        state.windows.entry(id.clone()).or_default().note(mark, time)
    }

    /// Keys are changed as they are needed, so nothing is ever sealed with one that is out of date.
    fn current(&self) -> Result<MutexGuard<'_, State>> {
        let (mut state, withdrawals) = (self.state.lock(), self.master.withdrawals());
        if self.settings.key_life.is_some_and(|life| state.since.elapsed() > life) {
            *state = State::new(withdrawals)?;
        } else if self.settings.rotates_on_withdrawal && state.fleet_key.withdrawals < withdrawals {
            state.fleet_key = FleetKey::new(withdrawals)?;
        } else {
            return Ok(state);
        }
        log::info!("The key that Salt minions share has been changed");
        self.rotations.send_replace(());
        Ok(state)
    }
}

impl FleetKey {
    fn new(withdrawals: u64) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { crypticle: Crypticle::generate()?, signature: OnceLock::new(), withdrawals }))
    }
}

impl State {
    fn new(withdrawals: u64) -> Result<Self> {
        let (fleet_key, root) = (FleetKey::new(withdrawals)?, Crypticle::generate()?);
        Ok(Self {
            since: Instant::now(),
            fleet_key,
            root,
            windows: HashMap::new(),
            hasher: RandomState::new(),
        })
    }
}

impl Window {
    fn note(&mut self, mark: u64, time: Option<i64>) -> Novelty {
        if self.seen.iter().any(|(seen, _)| *seen == mark) {
            return Novelty::Repeated;
        }
        if time.is_some() && time <= self.horizon {
            *self = Self { renewals: self.renewals + 1, ..Self::default() };
            return Novelty::Stale;
        }
        // A busy second is remembered whole, within reason, so that its later requests do not look stale.
        let is_spare = |(_, then): &(u64, Option<i64>)| time.is_none() || *then < time;
        while self.seen.len() >= REMEMBERED_REQUESTS
            && (self.seen.front().is_some_and(is_spare) || self.seen.len() >= 16 * REMEMBERED_REQUESTS)
        {
            self.horizon = self.horizon.max(self.seen.pop_front().and_then(|(_, then)| then));
        }
        self.seen.push_back((mark, time));
        Novelty::New
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_request_is_new_twice_under_one_key() {
        let mut window = Window::default();
        for mark in 0..2000 {
            assert_eq!(window.note(mark, Some(mark as i64 / 700)), Novelty::New);
        }
        assert_eq!(window.note(1999, Some(2)), Novelty::Repeated);
        assert_eq!((window.note(0, Some(0)), window.renewals), (Novelty::Stale, 1));
        assert_eq!(window.note(2000, Some(-3600)), Novelty::New);
    }
}
