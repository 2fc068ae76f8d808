//! Finders that many minions share. One costs more to build than a pillar does to render.

use std::collections::HashMap;

use brine_protocol::frame;
use brine_secrets::Finder;
use brine_value::Data;
use parking_lot::Mutex;

const MAX_FINDERS: usize = 64;
const MAX_LIST_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(crate) struct SharedFinders(Mutex<HashMap<Vec<u8>, Finder>>);

impl SharedFinders {
    /// As [`Finder::new`], for a list in any order.
    pub fn of(&self, secrets: &Data) -> Finder {
        let items = secrets.as_list().unwrap_or_default().iter().filter(|item| item.is_true());
        let mut packed = items.map(frame::pack).collect::<Result<Vec<_>, _>>().unwrap_or_default();
        packed.sort_unstable();
        match packed.concat() {
            key if (1..=MAX_LIST_BYTES).contains(&key.len()) => self.under(&key, || Finder::new(secrets)),
            _ => Finder::new(secrets),
        }
    }

    /// `key` must tell the secrets from any others.
    pub fn under(&self, key: &[u8], build: impl FnOnce() -> Finder) -> Finder {
        let known = self.0.lock().get(key).cloned();
        known.unwrap_or_else(|| {
            let (finder, mut all) = (build(), self.0.lock());
            if all.len() >= MAX_FINDERS {
                all.clear();
            }
            all.insert(key.into(), finder.clone());
            finder
        })
    }
}
