//! The lines that loaded values came from.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use brine_value::{Dict, Value};

/// The line of each list item and dict key, as they stood when loaded.
#[derive(Clone, Default)]
pub struct Marks {
    /// Each container is held, so that no later one can be given its id.
    containers: Vec<(usize, Value, Range<usize>)>,
    /// Where in `containers` each id is. It is filled when a line is asked for, which for most documents is never.
    positions: RefCell<HashMap<usize, usize, foldhash::fast::RandomState>>,
    lines: Vec<u32>,
}

impl Marks {
    /// Every dict in the document.
    pub fn dicts(&self) -> impl Iterator<Item = Dict> {
        self.containers.iter().filter_map(|(_, container, _)| container.as_dict().cloned())
    }

    /// The line, from 1, of the item or key at `index` in the list or dict whose `id()` is `container`.
    pub fn line(&self, container: usize, index: usize) -> Option<u32> {
        let mut positions = self.positions.borrow_mut();
        let unlisted = positions.len()..self.containers.len();
        positions.extend(unlisted.map(|position| (self.containers[position].0, position)));
        let (_, _, range) = &self.containers[*positions.get(&container)?];
        self.lines.get(range.clone())?.get(index).copied()
    }

    pub(crate) fn record(&mut self, id: usize, container: Value, lines: impl Iterator<Item = u32>) {
        let start = self.lines.len();
        self.lines.extend(lines);
        self.containers.push((id, container, start..self.lines.len()));
    }
}
