//! Where things were written, and the mistakes found there.

use std::cell::RefCell;

use brine_runtime::Rendered;
use brine_value::{Dict, Error, ErrorKind, List, Place, Str, Value};

use super::{Fault, Mistakes};

/// How many includes an error names. They are looked up one by one.
const INCLUDES_NAMED: usize = 11;

const MISTAKES_ADVISED: usize = 50;

/// An entry or item in rendered data. It costs nothing until [`Sources`] is asked for its line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Spot {
    /// Zero for what no file holds.
    container: usize,
    index: usize,
}

impl Spot {
    pub fn entry(dict: &Dict, index: usize) -> Self {
        Self { container: dict.id(), index }
    }

    pub fn item(list: &List, index: usize) -> Self {
        Self { container: list.id(), index }
    }

    /// The first entry of `value`, if that is a dict.
    pub fn within(value: &Value) -> Option<Self> {
        value.as_dict().map(|dict| Self::entry(dict, 0))
    }
}

/// Every rendered file. Holding their data keeps each container's identity unique.
#[derive(Default)]
pub struct Sources(Vec<Source>);

struct Source {
    rendered: Rendered,
    included_at: Spot,
}

impl Sources {
    pub fn add(&mut self, rendered: Rendered, included_at: Spot) {
        self.0.push(Source { rendered, included_at });
    }

    pub fn place(&self, spot: Spot) -> Option<Place> {
        self.trail(spot).next()
    }

    /// Adds the place of `spot` to an error, then each include that led there.
    pub fn blame(&self, spot: Spot, error: Error) -> Error {
        self.trail(spot).take(1 + INCLUDES_NAMED).fold(error, Error::at)
    }

    /// The first of `spots` that some file holds.
    pub fn first_known(&self, spots: impl IntoIterator<Item = Spot>) -> Spot {
        spots.into_iter().find(|&spot| self.place(spot).is_some()).unwrap_or_default()
    }

    /// The place of `spot`, then each include that led there.
    pub fn trail(&self, mut spot: Spot) -> impl Iterator<Item = Place> {
        std::iter::from_fn(move || {
            let Spot { container, index } = Some(spot).filter(|spot| spot.container != 0)?;
            self.0.iter().find_map(|source| {
                let place = source.rendered.origins.place(container, index)?;
                spot = source.included_at;
                Some(place)
            })
        })
    }
}

#[derive(Default)]
pub struct Findings {
    pub sources: Sources,
    mistakes: Vec<(Fault, Error)>,
    /// The IDs, names and files of states that were left out for a mistake. To name them is no second mistake.
    set_aside: foldhash::HashSet<Str>,
    /// Only a survey keeps them; a run logs them.
    warnings: Option<RefCell<Mistakes>>,
}

impl Findings {
    /// Records Salt's sentence with its place and a hint.
    pub fn mistake(&mut self, spot: Spot, sentence: String, hint: impl Into<String>) {
        self.fault(Fault::Malformed, spot, sentence, hint);
    }

    pub fn fault(&mut self, fault: Fault, spot: Spot, sentence: String, hint: impl Into<String>) {
        self.add(fault, spot, Error::new(ErrorKind::Render, sentence).with_hint(hint));
    }

    pub fn add(&mut self, fault: Fault, spot: Spot, error: Error) {
        self.mistakes.push((fault, self.sources.blame(spot, error)));
    }

    pub fn count(&self) -> usize {
        self.mistakes.len()
    }

    pub fn set_aside(&mut self, names: impl IntoIterator<Item = Str>) {
        self.set_aside.extend(names);
    }

    pub fn keep_warnings(&mut self) {
        self.warnings = Some(RefCell::default());
    }

    pub fn is_survey(&self) -> bool {
        self.warnings.is_some()
    }

    /// Every mistake that does not follow from another, and every warning that was kept.
    pub fn take_faults(&mut self) -> Vec<(Fault, Error)> {
        let mut faults = std::mem::take(&mut self.mistakes);
        faults.retain(
            |(fault, _)| !matches!(fault, Fault::MissingTarget(it) if self.set_aside.contains(&it.name)),
        );
        let warnings = self.warnings.iter().flat_map(RefCell::take);
        faults.extend(warnings.map(|warning| (Fault::Ignored, warning)));
        faults
    }

    /// A hint that takes a search through every state. Only the first mistakes get one, to stay linear.
    pub fn advise(&self, search: impl FnOnce() -> String) -> String {
        if self.mistakes.len() < MISTAKES_ADVISED { search() } else { "see the mistakes above".into() }
    }

    /// Logs something that Salt passes over in silence, and that real trees therefore hold.
    pub fn warn(&self, spot: Spot, sentence: String) {
        if let Some(kept) = &self.warnings {
            return kept.borrow_mut().push(self.sources.blame(spot, Error::new(ErrorKind::Render, sentence)));
        }
        match self.sources.place(spot) {
            Some(place) => log::warn!("{place}: {sentence}"),
            None => log::warn!("{sentence}"),
        }
    }

    /// Hands over the mistakes so far, if there are any.
    pub fn check(&mut self) -> Result<(), Mistakes> {
        let mistakes: Mistakes = self.mistakes.drain(..).map(|(_, error)| error).collect();
        if mistakes.is_empty() { Ok(()) } else { Err(mistakes) }
    }
}
