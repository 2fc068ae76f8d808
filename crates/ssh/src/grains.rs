//! A host's grains, as its pillar sees them. Each is fetched when it is first read, so the host never works out
//! the slow ones for nothing.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use brine_runtime::GrainsSource;
use brine_value::{Data, Dict, LazyEntries, Str, Value};
use parking_lot::Mutex;

use crate::line::Line;

#[derive(Clone)]
pub(crate) struct HostGrains {
    line: Arc<Mutex<Line>>,
    /// What came with the request, under what the roster says. The host cannot change the latter, or its id.
    known: Data,
    /// The answer to each question so far.
    fetched: Arc<Mutex<HashMap<Option<Str>, Data>>>,
}

impl HostGrains {
    pub fn new(line: Arc<Mutex<Line>>, known: Data) -> Self {
        Self { line, known, fetched: Arc::default() }
    }

    /// A connection that breaks gives no grain, and never gets the pillar either.
    fn fetch(&self, name: Option<Str>) -> Vec<(Str, Value)> {
        let ask = |name: &Option<Str>| self.line.lock().fetch_grains(name.clone()).unwrap_or_default();
        let grains = self.fetched.lock().entry(name).or_insert_with_key(ask).thaw_dict();
        let named = grains.pairs().into_iter().map(|(name, grain)| (name.to_str(), grain));
        named.filter(|(name, _)| self.known.get(name).is_none()).collect()
    }
}

impl GrainsSource for HostGrains {
    fn grains(&self) -> Dict {
        self.known.thaw_dict().with_lazy(Rc::new(self.clone()))
    }
}

impl LazyEntries for HostGrains {
    fn load(&self, key: &str) -> Vec<(Str, Value)> {
        self.fetch(Some(key.into()))
    }

    fn load_rest(&self) -> Vec<(Str, Value)> {
        self.fetch(None)
    }
}
