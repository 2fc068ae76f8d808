//! Renderer pipelines, and Salt's additions to Jinja.
//!
//! A pipeline such as `jinja|yaml|gpg` passes a [`Document`] through each [`Engine`] in turn. The
//! document carries the lines that the user wrote, so errors and states point at those.

mod document;
mod engines;
mod filters;
mod jinja;
mod pipeline;
mod source;

pub use document::Document;
pub use filters::FilterGate;
pub use jinja::{OnlyLooking, check_filter, salt as salt_functions};
pub use pipeline::{Engine, Renderers, Step, parse as parse_pipeline, shebang};
