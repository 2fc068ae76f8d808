//! What passes along a pipeline, and where each part of it was written.

use std::rc::Rc;

use brine_runtime::{Origins, Rendered};
use brine_text::lines::Quotable;
use brine_value::{Error, ErrorKind, Place, Result, Str, Value, bail};
use brine_yaml::Marks;

/// Text or data, on its way from one renderer to the next.
pub struct Document {
    pub value: Value,
    pub(crate) trail: Trail,
}

/// Leads from data to the lines of the text that it was parsed from, and from those to the user's.
pub(crate) struct Trail {
    pub marks: Marks,
    pub lines: Lines,
}

/// How the lines of the latest text relate to those that the user wrote.
pub(crate) enum Lines {
    Unchanged {
        file: Str,
        text: Quotable,
    },
    Templated(Box<dyn Fn(u32) -> Option<Place>>),
    /// An engine that keeps no map changed the number of lines.
    Lost,
}

impl Lines {
    pub fn place(&self, line: u32) -> Option<Place> {
        match self {
            Self::Unchanged { file, text } => Some(text.place(file.clone(), line)),
            Self::Templated(place) => place(line),
            Self::Lost => None,
        }
    }
}

impl Origins for Trail {
    fn place(&self, container: usize, index: usize) -> Option<Place> {
        self.lines.place(self.marks.line(container, index)?)
    }
}

impl Document {
    pub(crate) fn new(file: &str, text: Str) -> Self {
        let lines = Lines::Unchanged { file: file.into(), text: Quotable::new(text.clone()) };
        Self { value: text.into(), trail: Trail { marks: Marks::default(), lines } }
    }

    /// The text, for the renderer named `reader`, which cannot work on data.
    pub fn text(&self, reader: &str) -> Result<Str> {
        if self.value.as_str().is_none() {
            let given = self.value.type_name();
            bail!(Render, "The renderer \"{reader}\" reads text, but the one before it gave a {given}");
        }
        Ok(self.value.to_str())
    }

    /// Takes a template language's output. `place` says where each of its lines, from 1, was written.
    pub fn set_text(&mut self, text: String, place: impl Fn(u32) -> Option<Place> + 'static) {
        self.value = text.into();
        self.trail.lines = Lines::Templated(Box::new(place));
    }

    /// Moves the places of a parser's error from the parsed text to the user's. The parsed text
    /// is never quoted, as it may hold secrets.
    pub fn locate(&self, mut error: Error) -> Error {
        let places = error.places_mut();
        *places = places.iter().filter_map(|place| self.trail.lines.place(place.line)).collect();
        match error.kind() {
            ErrorKind::Limit => error,
            _ => error.reword(ErrorKind::Render, str::to_owned),
        }
    }

    pub(crate) fn finish(self) -> Rendered {
        Rendered { data: self.value, origins: Rc::new(self.trail) }
    }
}
