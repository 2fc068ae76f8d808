//! Tar and zip archives: the `archive.extracted` state and the `archive` functions.

mod confinement;
mod extracted;
mod extraction;
mod functions;
mod listing;
mod pack;
mod reader;
mod unpack;

use brine_runtime::prelude::*;

pub use self::functions::FUNCTIONS;

pub static STATES: Module = Module::new("archive", &[&extracted::EXTRACTED]);
