//! Syndics. As the higher master, this one has a roster member for each minion that a syndic announces, whose
//! connection goes through the syndic's. `relay` is the lower master's part.

mod holdings;
mod ledger;
mod outbox;
mod relay;
mod reports;
mod roll;
mod site;

use std::collections::HashMap;
use std::sync::Arc;

use brine_config::Config;
use brine_protocol::{MinionId, PublicKey};
use brine_text::glob;
use brine_value::{Data, Error, ErrorKind, Result, Str, bail};
use parking_lot::Mutex;
use tokio::task::JoinSet;

use self::site::Site;
use crate::roster::Candidate;
use crate::store::MinionRecord;

const SETTING: &str = "allowed_syndics";
/// No DER begins so, and so nobody can prove such a key.
pub const KEY_PREFIX: &[u8] = b"syndic\0";

pub(crate) struct Syndics {
    /// Each with the globs of the ids that it may announce.
    allowed: HashMap<MinionId, Vec<Str>>,
    sites: Mutex<HashMap<MinionId, Arc<Site>>>,
    /// When each syndic was last looked for on the cluster's other masters, and whether it was there.
    elsewhere: Mutex<HashMap<MinionId, (std::time::Instant, bool)>>,
    relays: relay::Relays,
    /// Held from reading the ledger until it is written.
    ledger: tokio::sync::Mutex<()>,
}

impl Syndics {
    pub fn new(config: &Config) -> Result<Self> {
        let mut allowed = allowed(&config.get(SETTING).unwrap_or_default()).map_err(|error| {
            let error =
                error.reword(ErrorKind::Config, |cause| format!("The setting '{SETTING}' is wrong: {cause}"));
            error.with_hint("give a list of ids, or for each id the globs of its minions")
        })?;
        match (config.flag("order_masters"), allowed.is_empty()) {
            (true, true) => {
                log::warn!("order_masters is on, but no syndic is admitted until {SETTING} names it")
            }
            (false, false) => {
                log::warn!("The setting '{SETTING}' has no effect without order_masters");
                allowed.clear();
            }
            _ => {}
        }
        Ok(Self {
            allowed,
            sites: Mutex::default(),
            elsewhere: Mutex::default(),
            relays: Default::default(),
            ledger: Default::default(),
        })
    }

    /// A syndic may always speak for the minion that shares its id.
    fn allows(&self, syndic: &MinionId, id: &MinionId) -> bool {
        let matches = |globs: &Vec<Str>| id == syndic || globs.iter().any(|it| glob::matches(it, id));
        self.allowed.get(syndic).is_some_and(matches)
    }

    /// `false` for the key of a syndic that has no minion of its own id.
    pub fn is_minion(&self, Candidate { record, route, .. }: &Candidate) -> bool {
        route.is_some() || record.grains.is_true() || !self.allowed.contains_key(&record.id)
    }

    /// Salt's syndic signs in just as its minion does, and some releases then say nothing of themselves.
    pub fn warn_of_salt_link(&self, id: &MinionId) {
        if self.allowed.contains_key(id) && self.open_site(id).is_none() {
            log::warn!(
                "{id} signs in on Salt's protocol, which carries no syndic; run Brine's salt-syndic there"
            );
        }
    }

    /// Has the syndic of this minion, if it has one, send its grains and pillar again.
    pub fn recall_facts(&self, MinionRecord { id, key, .. }: &MinionRecord) {
        if let Some(site) = self.open_site(&syndic_of(key).unwrap_or_else(|| id.clone())) {
            site.outbox.recall(vec![id.clone()]);
        }
    }

    fn open_site(&self, syndic: &MinionId) -> Option<Arc<Site>> {
        self.sites.lock().get(syndic).filter(|site| site.is_open()).cloned()
    }
}

fn allowed(setting: &Data) -> Result<HashMap<MinionId, Vec<Str>>> {
    let texts = |value: &Data| -> Result<Vec<Str>> {
        let text = |item: &Data| match item {
            Data::Str(_) | Data::Int(_) => Ok(item.to_string().into()),
            _ => Err(Error::new(ErrorKind::Config, format!("{item} is not text"))),
        };
        value.one_or_many().iter().map(text).collect()
    };
    let entries = match setting {
        Data::None => Vec::new(),
        Data::Map(entries) => entries
            .iter()
            .map(|(id, globs)| Ok((id.to_string().into(), texts(globs)?)))
            .collect::<Result<_>>()?,
        ids => texts(ids)?.into_iter().map(|id| (id, vec![Str::from("*")])).collect(),
    };
    let named = |(id, globs): (Str, Vec<Str>)| {
        if glob::is_pattern(&id) {
            bail!(Config, "'{id}' is a pattern, and each syndic must be named");
        }
        Ok((MinionId::new(&id)?, globs))
    };
    entries.into_iter().map(named).collect()
}

/// What a syndic's minions have for a key. It ties their stored records to the syndic's own key.
fn key_behind(syndic: &MinionId, key: &PublicKey) -> PublicKey {
    PublicKey::from_der(&[KEY_PREFIX, syndic.as_bytes(), b"\0", key.der()].concat())
}

fn syndic_of(key: &PublicKey) -> Option<MinionId> {
    let id = key.der().strip_prefix(KEY_PREFIX)?.split(|&byte| byte == 0).next()?;
    MinionId::new(str::from_utf8(id).ok()?).ok()
}

/// Runs them side by side, so that they share the store's commits. Each runs to its end.
async fn together<T: Send + 'static>(
    tasks: impl IntoIterator<Item = impl Future<Output = Result<T>> + Send + 'static>,
) -> Result<Vec<T>> {
    tasks.into_iter().collect::<JoinSet<_>>().join_all().await.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn syndics_are_named_one_by_one() {
        let east = MinionId::new("east").unwrap();
        let globs = |setting: Data| allowed(&setting).map(|all| all[&east].join(" ")).ok();
        assert_eq!(globs("east".into()).unwrap(), "*");
        assert_eq!(globs(Data::list(["west", "east"])).unwrap(), "*");
        assert_eq!(globs(Data::map([("east", Data::list(["a*", "b"]))])).unwrap(), "a* b");
        for wrong in ["*".into(), Data::Bool(true), Data::map([("east", Data::None)])] {
            assert_eq!(globs(wrong), None);
        }
    }
}
