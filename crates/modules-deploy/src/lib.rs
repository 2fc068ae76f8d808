//! Built-in modules for archives, Git checkouts, INI files and ACLs.
#![deny(clippy::disallowed_methods)]

mod acl;
mod archive;
mod git;
mod ini;

use brine_runtime::{Plan, Registry};
use brine_value::Result;

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[&acl::FUNCTIONS, &archive::FUNCTIONS, &ini::FUNCTIONS]);
    registry.functions.add(&git::FUNCTIONS);
    registry.states.add(&[&acl::STATES, &archive::STATES, &git::STATES, &ini::STATES]);
}

/// Makes an error the state's whole comment.
fn or_failure(plan: Result<Plan>) -> Result<Plan> {
    Ok(plan.unwrap_or_else(|error| Plan::failed(error.to_string())))
}
