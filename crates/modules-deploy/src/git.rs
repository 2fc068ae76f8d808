//! Git repositories, through the system's `git`.

mod call;
mod changing;
mod checkout;
mod config;
mod detached;
mod history;
mod latest;
mod queries;
mod repository;
mod run;
mod update;
mod worktrees;

use brine_runtime::prelude::*;
use brine_toolkit::tool::needs;

pub static FUNCTIONS: [&Module; 5] = [
    &queries::FUNCTIONS,
    &changing::FUNCTIONS,
    &config::FUNCTIONS,
    &history::FUNCTIONS,
    &worktrees::FUNCTIONS,
];

pub static STATES: Module = Module::new(
    "git",
    &[
        &repository::CLONED,
        &config::CONFIG_SET,
        &config::CONFIG_UNSET,
        &detached::DETACHED,
        &latest::LATEST,
        &repository::PRESENT,
    ],
)
.when(|view| needs(view, "git", "git module could not be loaded"));

const fn functions(functions: &'static [&'static brine_runtime::Function]) -> Module {
    Module::new("git", functions).when(|view| {
        let reason = "The git execution module cannot be loaded: git unavailable.";
        needs(view, "git", reason)
    })
}
