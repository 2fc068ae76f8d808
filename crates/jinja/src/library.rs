//! Static tables of filters, tests and global functions.

use brine_value::{Args, Result, Value};

use crate::Runtime;

/// `value | name(args)`. The value may be undefined; see [`crate::require`].
pub type Filter = fn(&Runtime, Value, Args) -> Result<Value>;

/// `value is name(args)`.
pub type Test = fn(&Runtime, Value, Args) -> Result<bool>;

/// `name(args)`.
pub type Function = fn(&Runtime, Args) -> Result<Value>;

/// What an embedder adds to the language. An entry hides a built-in one of the same name.
pub struct Library {
    pub filters: &'static [(&'static str, Filter)],
    pub tests: &'static [(&'static str, Test)],
    pub functions: &'static [(&'static str, Function)],
}

impl Library {
    pub const EMPTY: Self = Self { filters: &[], tests: &[], functions: &[] };
}
