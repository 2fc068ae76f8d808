//! The context, the function registry and the seams around them.
//!
//! A function is declared once, by its Rust signature and doc comment:
//!
//! ```ignore
//! /// Returns the text of a file.
//! ///
//! ///     salt '*' file.read /etc/motd
//! #[function]
//! pub fn read(view: &View, path: &str, #[default(false)] binary: bool) -> Result<Value> { ... }
//!
//! pub static MODULE: Module = Module::new("file", &[&READ]);
//! ```
//!
//! - The first parameter is `&View` for a function that only looks, `&Context` for one that may
//!   change the machine, or absent. A `#[state]` takes a `&View` and returns a [`Plan`].
//! - A parameter is `&str`, `Option<&str>` or any `FromValue`. `Option` defaults to `None`;
//!   `#[default(...)]` gives a literal, `None`, or `Unset` for a [`Given`].
//! - [`Rest`] is `*args`, [`Keywords`] is `**kwargs`, and `#[group]` splices in a `#[derive(Params)]` struct.
//! - Underscores at either end of a name are dropped, unless it is raw (`r#id_`). `#[function(name = "x", output = "yaml")]`
//!   renames a function and chooses its outputter.
//! - Where groups leave the parameters in another order than Salt's, `#[function(order = "name user port=22")]`
//!   puts the named ones first; the others follow as declared. A default given there (`None`, `True`, `False`,
//!   an integer or `'text'` without spaces) replaces the declared one, and `name!` makes an `Option` required.

mod attachments;
mod context;
mod extensions;
mod function;
mod job;
mod options;
mod order;
mod plan;
mod progress;
mod registry;
mod seams;
mod secrets;
mod signature;

pub use attachments::Attachments;
pub use brine_macros::{Params, function, state};
pub use context::{Context, Job, Node, RunningState, View};
pub use extensions::{Extensions, Kind, Lookup};
pub use function::{Body, Function};
pub use job::{Answer, JOB_STACK_BYTES};
pub use options::over_settings;
pub use plan::{Action, Expected, Outcome, Plan};
pub use progress::Observer;
pub use registry::{Module, Namespace, Registry};
pub use seams::{
    Edition, FileServer, GrainsSource, Listing, Mine, Origins, PillarRequest, PillarSource, Rendered,
    Renderer, ServedFile, Source, Template,
};
pub use signature::{Given, Keywords, Literal, Param, ParamKind, Params, Rest, Slots};

/// What nearly every module file needs.
pub mod prelude {
    pub use brine_value::{Args, Dict, Error, ErrorKind, List, Result, Str, Value, args, bail, dict, list};

    pub use crate::{Context, Given, Keywords, Module, Outcome, Params, Plan, Rest, View, function, state};
}
