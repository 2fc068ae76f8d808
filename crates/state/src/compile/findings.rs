//! Where things were written, and the mistakes found there.

use brine_runtime::Rendered;
use brine_value::{Dict, Error, ErrorKind, List, Place, Value};

use super::Mistakes;

/// How many includes an error names. They are looked up one by one.
const INCLUDES_NAMED: usize = 11;

const MISTAKES_ADVISED: usize = 50;

/// An entry or item in rendered data. It costs nothing until [`Sources`] is asked for its line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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

    fn trail(&self, mut spot: Spot) -> impl Iterator<Item = Place> {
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
    mistakes: Mistakes,
}

impl Findings {
    /// Records Salt's sentence with its place and a hint.
    pub fn mistake(&mut self, spot: Spot, sentence: String, hint: impl Into<String>) {
        self.add(spot, Error::new(ErrorKind::Render, sentence).with_hint(hint));
    }

    pub fn add(&mut self, spot: Spot, error: Error) {
        self.mistakes.push(self.sources.blame(spot, error));
    }

    /// A hint that takes a search through every state. Only the first mistakes get one, to stay linear.
    pub fn advise(&self, search: impl FnOnce() -> String) -> String {
        if self.mistakes.len() < MISTAKES_ADVISED { search() } else { "see the mistakes above".into() }
    }

    /// Logs something that Salt passes over in silence, and that real trees therefore hold.
    pub fn warn(&self, spot: Spot, sentence: String) {
        match self.sources.place(spot) {
            Some(place) => log::warn!("{place}: {sentence}"),
            None => log::warn!("{sentence}"),
        }
    }

    /// Hands over the mistakes so far, if there are any.
    pub fn check(&mut self) -> Result<(), Mistakes> {
        if self.mistakes.is_empty() { Ok(()) } else { Err(std::mem::take(&mut self.mistakes)) }
    }
}
