//! The `file` execution functions.

mod attributes;
mod backups;
pub mod change;
mod editing;
mod find;
mod inspect;
mod managing;
mod nodes;
mod open_files;
mod ownership;
mod reading;
mod tools;

use brine_runtime::prelude::*;

pub static MODULES: [&Module; 12] = [
    &attributes::MODULE,
    &backups::MODULE,
    &change::MODULE,
    &editing::MODULE,
    &find::MODULE,
    &inspect::MODULE,
    &managing::MODULE,
    &nodes::MODULE,
    &open_files::MODULE,
    &ownership::MODULE,
    &reading::MODULE,
    &tools::MODULE,
];

const MUST_BE_ABSOLUTE: &str = "File path must be absolute.";

/// Whether the caller asked for a dry run, which the functions that custom states build on respect.
fn is_dry_run(view: &View) -> bool {
    view.opts().get("test").is_some_and(|test| test.is_true())
}
