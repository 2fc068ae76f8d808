//! Built-in states call their provider directly, so a user's module of the same name does not reach them.

use std::cell::RefCell;
use std::collections::HashSet;

use brine_runtime::{Kind, View};

#[derive(Default)]
struct Checked(RefCell<HashSet<&'static str>>);

/// Warns, once a job, if the tree replaces `function` and a state is about to go round it.
pub fn warn_if_bypassed(view: &View, function: &'static str) {
    if view.running_state().is_some()
        && view.cache::<Checked>().0.borrow_mut().insert(function)
        && matches!(view.find_extension(Kind::MODULES, function, true), Ok(Some(_)))
    {
        log::warn!("The tree replaces {function}, but built-in states use Brine's own");
    }
}
