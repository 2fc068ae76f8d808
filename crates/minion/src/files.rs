//! The master's files, for one job. The job sees one version of each file.
//!
//! Every request for a file also asks for those that the job will probably need next: the ones that its
//! states name, and the ones that the last such job used. So a state run takes a few round trips in all.

mod channel;
#[cfg(test)]
mod tests;
mod trail;

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brine_protocol::files::{Delivery, FileQuestion, MAX_AHEAD, Wanted};
use brine_protocol::{ContentHash, Environment, FileInfo, Reply, ServedPath};
use brine_runtime::{FileServer, Listing, ServedFile};
use brine_text::path::normalize;
use brine_value::{Result, bail};
use parking_lot::Mutex;

use self::channel::Channel;
use self::trail::Trail;
use crate::Upstream;
use crate::cache::Cache;

/// How often a file may change on the master while it is being fetched.
const MAX_ATTEMPTS: usize = 3;

type Place = (Environment, ServedPath);

pub(crate) struct MasterFiles {
    master: Channel,
    cache: Cache,
    environments: Mutex<HashMap<(), Vec<String>>>,
    listings: Mutex<HashMap<Place, Listing>>,
    /// Held while asking, so that parallel states do not fetch one file twice.
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    /// What the job has been given.
    used: HashMap<Place, Option<ServedFile>>,
    /// What the master has said of files that the job has not used yet. `None` is an absent file.
    offers: HashMap<Place, Option<Offer>>,
    /// The keys of `offers`, in the order in which they were expected.
    offered: Vec<Place>,
    /// What to ask for with the next request.
    expected: VecDeque<Place>,
    /// Every file that was ever expected, with the content that it last had.
    held: HashMap<Place, Option<ContentHash>>,
    trail: Option<Trail>,
    /// The master's `file_roots`, which may be on this machine.
    roots: Vec<String>,
}

struct Offer {
    info: FileInfo,
    /// Where the content that came with the offer was put.
    stored: Option<PathBuf>,
}

impl Ledger {
    fn expect(&mut self, place: Place, hash: Option<ContentHash>) {
        if !self.held.contains_key(&place) {
            self.expected.push_back(place.clone());
        }
        let held = self.held.entry(place).or_default();
        *held = hash.or(held.take());
    }

    fn wanted(&self, place: &Place) -> Wanted {
        let (saltenv, path) = place.clone();
        Wanted { saltenv, path, held: self.held.get(place).cloned().flatten() }
    }

    /// Takes the next expected files, other than `first`.
    fn take_expected(&mut self, first: &Place) -> Vec<Place> {
        let is_open = |place: &Place| place != first && !self.used.contains_key(place);
        std::iter::from_fn(|| self.expected.pop_front()).filter(is_open).take(MAX_AHEAD).collect()
    }

    fn put_back(&mut self, places: Vec<Place>) {
        places.into_iter().rev().for_each(|place| self.expected.push_front(place));
    }
}

impl MasterFiles {
    pub fn new(master: Arc<dyn Upstream>, cache: Cache) -> Self {
        Self {
            master: Channel::new(master),
            cache,
            environments: Mutex::default(),
            listings: Mutex::default(),
            ledger: Mutex::default(),
        }
    }

    fn obtain(&self, ledger: &mut Ledger, place: &Place) -> Result<Option<(ContentHash, ServedFile)>> {
        let path = &place.1;
        for _ in 0..MAX_ATTEMPTS {
            let offer = match ledger.offers.remove(place) {
                Some(offer) => offer,
                None => self.ask_for(ledger, place)?,
            };
            let Some(Offer { info, stored }) = offer else { return Ok(None) };
            let local_path = match stored.or_else(|| self.cache.find(&info.hash, path)) {
                Some(cached) => Some(cached),
                None => {
                    self.cache.store(&info.hash, path, |write| self.master.download(place, &info, write))?
                }
            };
            if let Some(local_path) = local_path {
                return Ok(Some((info.hash, ServedFile { local_path, mode: info.mode })));
            }
        }
        bail!(Execution, "salt://{path} kept changing on the master while it was being fetched")
    }

    /// Gives the offer for `place`, and files those for the expected files that came with it.
    fn ask_for(&self, ledger: &mut Ledger, place: &Place) -> Result<Option<Offer>> {
        let mut ahead = ledger.take_expected(place);
        let wanted = ahead.iter().map(|place| ledger.wanted(place)).collect();
        let (deliveries, roots) = self.master.bundle(ledger.wanted(place), wanted)?;
        let mut deliveries = deliveries.into_iter();
        let Some(first) = deliveries.next() else { return Reply::Done {}.unexpected() };
        let first = self.accept(place, first)?;
        ledger.roots = roots;
        let unanswered = ahead.split_off(deliveries.len().min(ahead.len()));
        if !self.master.is_old() {
            ledger.put_back(unanswered);
        }
        for (place, delivery) in ahead.into_iter().zip(deliveries) {
            // A file that cannot be stored fails the state that needs it, and no other.
            if !matches!(delivery, Delivery::Deferred {})
                && let Ok(offer) = self.accept(&place, delivery)
            {
                ledger.held.insert(place.clone(), offer.as_ref().map(|offer| offer.info.hash.clone()));
                ledger.offered.push(place.clone());
                ledger.offers.insert(place, offer);
            }
        }
        Ok(first)
    }

    fn accept(&self, (_, path): &Place, delivery: Delivery) -> Result<Option<Offer>> {
        let Delivery::Found { info, content } = delivery else { return Ok(None) };
        let stored = match (self.cache.has(&info.hash, path), content) {
            (false, Some(content)) => self.cache.store(&info.hash, path, |write| write(&content.0))?,
            _ => None,
        };
        Ok(Some(Offer { info, stored }))
    }

    fn list_afresh(&self, (saltenv, prefix): &Place) -> Result<Listing> {
        match self.master.ask(FileQuestion::Listing { saltenv: saltenv.clone(), prefix: prefix.clone() })? {
            Reply::Listing { files, directories, empty_directories, symlinks } => {
                Ok(Listing { files, directories, empty_directories, symlinks })
            }
            other => other.unexpected(),
        }
    }
}

impl FileServer for MasterFiles {
    fn environments(&self) -> Result<Vec<String>> {
        once(&self.environments, (), |()| match self.master.ask(FileQuestion::Environments {})? {
            Reply::Environments { names } => Ok(names),
            other => other.unexpected(),
        })
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<ServedFile>> {
        let Some(place) = place(saltenv, &normalize(path)) else { return Ok(None) };
        let ledger = &mut *self.ledger.lock();
        if let Some(file) = ledger.used.get(&place) {
            return Ok(file.clone());
        }
        if ledger.trail.is_none() {
            let trail = Trail::starting_at(&place, &self.cache);
            trail.former_steps().for_each(|(place, hash)| ledger.expect(place, hash));
            ledger.trail = Some(trail);
        }
        let (hash, file) = self.obtain(ledger, &place)?.unzip();
        ledger.trail.iter_mut().for_each(|trail| trail.step(&place, hash.as_ref()));
        ledger.used.insert(place, file.clone());
        Ok(file)
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        let Some(place) = place(saltenv, prefix.trim_start_matches('/')) else {
            return Ok(Listing::default());
        };
        once(&self.listings, place, |place| self.list_afresh(place))
    }

    fn expect(&self, saltenv: &str, path: &str) {
        if let Some(place) = place(saltenv, &normalize(path)) {
            self.ledger.lock().expect(place, None);
        }
    }

    fn note_change(&self, path: Option<&str>) {
        let ledger = &mut *self.ledger.lock();
        let overlaps = |path: &str, root: &str| path.starts_with(root) || Path::new(root).starts_with(path);
        if path.is_none_or(|path| ledger.roots.iter().any(|root| overlaps(path, root))) {
            let mut unused = std::mem::take(&mut ledger.offered);
            unused.retain(|place| ledger.offers.remove(place).is_some());
            ledger.put_back(unused);
        }
    }
}

/// `None` where there can be nothing, as beyond the roots.
fn place(saltenv: &str, path: &str) -> Option<Place> {
    Environment::new(saltenv).ok().zip(ServedPath::new(path).ok())
}

fn once<K: Eq + std::hash::Hash, V: Clone>(
    answers: &Mutex<HashMap<K, V>>,
    question: K,
    ask: impl FnOnce(&K) -> Result<V>,
) -> Result<V> {
    let mut answers = answers.lock();
    if let Some(answer) = answers.get(&question) {
        return Ok(answer.clone());
    }
    let answer = ask(&question)?;
    answers.insert(question, answer.clone());
    Ok(answer)
}
