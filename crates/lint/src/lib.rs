//! Finds mistakes in a state tree, and explains it.
//!
//! A [`Site`] is the trees and settings, and a `Bench` is one minion on it. The ordinary compiler runs there,
//! with a `Guard` in the registry that lets only harmless functions through, and a `Recorder` around the
//! renderers. [`rules`] turn what those saw into [`Finding`]s.

mod bench;
pub mod check;
pub mod explain;
mod finding;
mod guard;
mod layout;
mod lint;
mod names;
mod recorder;
pub mod report;
pub mod rules;
mod scan;
mod secrets;
mod site;
mod suppress;

pub use bench::Subject;
pub use finding::{Finding, Mark, Rule, Severity};
pub use lint::{Scope, lint};
pub use site::{Inputs, Site, configs};
