//! Static tables of filters, tests, global functions and tags.

use brine_value::{Args, Error, ErrorKind, Result, Value};

use crate::arguments::suggesting;
use crate::{Runtime, builtins};

/// `value | name(args)`. The value may be undefined; see [`crate::require`].
pub type Filter = fn(&Runtime, Value, Args) -> Result<Value>;

/// `value is name(args)`.
pub type Test = fn(&Runtime, Value, Args) -> Result<bool>;

/// `name(args)`.
pub type Function = fn(&Runtime, Args) -> Result<Value>;

/// The forms that an added tag can take.
#[derive(Clone, Copy)]
pub enum Tag {
    /// `{% tag 'file' as name %}` assigns the file's output, filtered.
    Import { filter: &'static str },
    /// `{% tag as name %}...{% end %}` assigns the body's output, filtered.
    Capture { filter: &'static str, end: &'static str },
    /// `{% tag as label %}...{% end %}` tells the embedder how long the body took.
    Timed { end: &'static str },
}

type Table<T> = &'static [(&'static str, T)];

/// What an embedder adds to the language. An entry hides a built-in one of the same name.
pub struct Library {
    pub filters: Table<Filter>,
    pub tests: Table<Test>,
    pub functions: Table<Function>,
    /// Globals that are more than a function.
    pub objects: Table<fn() -> Value>,
    pub tags: Table<Tag>,
}

impl Library {
    pub const EMPTY: Self = Self { filters: &[], tests: &[], functions: &[], objects: &[], tags: &[] };
}

/// The embedder's libraries, which are searched in order, and before Jinja's own.
#[derive(Clone, Copy, Default)]
pub struct Libraries(pub &'static [&'static Library]);

impl Libraries {
    fn entries<T: Copy + 'static>(
        self,
        table: fn(&Library) -> Table<T>,
    ) -> impl Iterator<Item = (&'static str, T)> {
        self.0.iter().chain(builtins::LIBRARIES).flat_map(move |library| table(library)).copied()
    }

    fn find<T: Copy + 'static>(self, kind: &str, name: &str, table: fn(&Library) -> Table<T>) -> Result<T> {
        let found = self.entries(table).find(|(known, _)| *known == name);
        found.map(|(_, entry)| entry).ok_or_else(|| {
            let error = Error::new(ErrorKind::Syntax, format!("No {kind} named '{name}'."));
            suggesting(error, name, self.entries(table).map(|(known, _)| known))
        })
    }

    pub fn filter(self, name: &str) -> Result<Filter> {
        self.find("filter", name, |library| library.filters)
    }

    pub(crate) fn test(self, name: &str) -> Result<Test> {
        self.find("test", name, |library| library.tests)
    }

    pub(crate) fn functions(self) -> impl Iterator<Item = (&'static str, Function)> {
        self.entries(|library| library.functions)
    }

    pub(crate) fn objects(self) -> impl Iterator<Item = (&'static str, fn() -> Value)> {
        self.entries(|library| library.objects)
    }

    pub(crate) fn tags(self) -> impl Iterator<Item = (&'static str, Tag)> {
        self.entries(|library| library.tags)
    }
}
