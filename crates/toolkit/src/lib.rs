//! What the built-in modules share.
#![deny(clippy::disallowed_methods)]

pub mod arguments;
pub mod tool;
