//! The lines that loaded values came from.

use std::collections::HashMap;
use std::ops::Range;

use brine_value::{Dict, Value};

/// The line of each list item and dict key, as they stood when loaded.
#[derive(Clone, Default)]
pub struct Marks {
    /// Each container is held, so that no later one can be given its id.
    containers: HashMap<usize, (Value, Range<usize>), foldhash::fast::RandomState>,
    lines: Vec<u32>,
}

impl Marks {
    /// Every dict in the document.
    pub fn dicts(&self) -> impl Iterator<Item = Dict> {
        self.containers.values().filter_map(|(container, _)| container.as_dict().cloned())
    }

    /// The line, from 1, of the item or key at `index` in the list or dict whose `id()` is `container`.
    pub fn line(&self, container: usize, index: usize) -> Option<u32> {
        let (_, range) = self.containers.get(&container)?;
        self.lines.get(range.clone())?.get(index).copied()
    }

    pub(crate) fn record(&mut self, id: usize, container: Value, lines: impl Iterator<Item = u32>) {
        let start = self.lines.len();
        self.lines.extend(lines);
        self.containers.insert(id, (container, start..self.lines.len()));
    }
}
