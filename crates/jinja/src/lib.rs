//! Jinja with Python's semantics, knowing nothing of Salt.
//!
//! [`Template::compile`] reads a template once, and [`render`] runs it for an [`Embedder`], which supplies
//! variables and other templates.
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

mod access;
mod arguments;
mod builtins;
mod embedder;
mod evaluate;
mod iteration;
mod library;
pub mod limits;
mod markup;
pub mod methods;
mod objects;
mod operators;
mod output;
mod runtime;
mod syntax;
mod undefined;

pub use arguments::bind;
pub use builtins::new_dict;
pub use embedder::{Embedder, Named, Settings};
pub use iteration::{Items, collect, iterate, length};
pub use library::{Filter, Function, Libraries, Library, Tag, Test};
pub use objects::{Dynamic, callable, dynamic, generator};
pub use output::LineMap;
pub use runtime::{Runtime, render};
pub use syntax::{Syntax, Template, Token, tokens};
pub use undefined::{Undefined, is_undefined, require, text, truth};
