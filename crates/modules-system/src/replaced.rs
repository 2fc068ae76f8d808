//! Lets a user's `pkg` or `service` module stand in for a provider, function by function.

use std::cell::Cell;

use brine_runtime::Kind;
use brine_runtime::prelude::*;

/// Set while the user's function runs, as it may call the built-in that it replaces.
#[derive(Default)]
struct Inside(Cell<bool>);

pub fn exists(view: &View, function: &str) -> bool {
    matches!(view.find_extension(Kind::MODULES, function, true), Ok(Some(_)))
}

/// Calls the user's `function`, if there is one and a state of its module is running.
pub fn call(view: &View, function: &str, args: impl FnOnce() -> Args) -> Result<Option<Value>> {
    let module = view.running_state().and_then(|state| state.low.get("state"));
    let inside = view.cache::<Inside>();
    if module.is_none_or(|module| function.split('.').next() != module.as_str())
        || inside.0.get()
        || !exists(view, function)
    {
        return Ok(None);
    }
    inside.0.set(true);
    let answer = view.call_extension(Kind::MODULES, function, args());
    inside.0.set(false);
    answer.map(Some)
}
