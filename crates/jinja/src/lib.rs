//! Jinja with Python's semantics, knowing nothing of Salt.
//!
//! An embedder adds filters, tests and global functions through a [`Library`] of plain functions:
//!
//! ```ignore
//! fn repeat(_: &Runtime, value: Value, args: Args) -> Result<Value> {
//!     let ([times], [separator]) = bind("repeat", args, ["times"], ["separator"])?;
//!     ...
//! }
//!
//! static EXTRAS: Library = Library { filters: &[("repeat", repeat)], ..Library::EMPTY };
//! ```

mod arguments;
mod iteration;
mod library;
pub mod methods;
mod objects;
mod runtime;
mod undefined;

pub use arguments::bind;
pub use iteration::{Items, collect, iterate, length};
pub use library::{Filter, Function, Library, Test};
pub use objects::{Dynamic, dynamic, generator};
pub use runtime::Runtime;
pub use undefined::{Undefined, is_undefined, require, text, truth};
