//! Lets the user choose the provider of `pkg` or `service`, or have a module stand in for it function by function.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use brine_runtime::Kind;
use brine_runtime::prelude::*;

use crate::arguments::entries;

/// Set while the user's function runs, as it may call the built-in that it replaces.
#[derive(Default)]
struct Inside(Cell<bool>);

/// The unknown providers that the user has been warned of.
#[derive(Default)]
struct Warned(RefCell<HashSet<Str>>);

/// The provider of `module` that the running state names, or else the `providers` setting.
fn choice(view: &View, module: &str) -> Option<Str> {
    let in_state = || {
        let low = &view.running_state()?.low;
        match low.get("provider")? {
            Value::Str(name) => (low.get("state")?.as_str() == Some(module)).then_some(name),
            by_module => {
                let mut entries = entries(&by_module)?.into_iter();
                entries.find(|(key, _)| key.as_str() == Some(module)).map(|(_, name)| name.to_str())
            }
        }
    };
    in_state().or_else(|| Some(view.opts().get("providers")?.get(module)?.to_str()))
}

/// The one of `built_in` that the user has chosen. A module of the user's own is known by its function `sign`.
pub fn built_in_choice<T: Copy>(view: &View, module: &str, sign: &str, built_in: &[(&str, T)]) -> Option<T> {
    let name = choice(view, module)?;
    let found = built_in.iter().find(|(known, _)| *known == &*name).map(|(_, provider)| *provider);
    if found.is_none()
        && view.cache::<Warned>().0.borrow_mut().insert(name.clone())
        && !is_defined(view, &format!("{name}.{sign}"))
    {
        let known = Vec::from_iter(built_in.iter().map(|(known, _)| *known)).join(", ");
        log::warn!(
            "The {module} provider '{name}' is ignored: it is no synced module of yours, nor one of {known}"
        );
    }
    found
}

fn is_defined(view: &View, function: &str) -> bool {
    matches!(view.find_extension(Kind::MODULES, function, true), Ok(Some(_)))
}

/// The name of the user's function that stands in for `function`.
pub fn find(view: &View, function: &str) -> Option<String> {
    let (module, name) = function.split_once('.')?;
    let chosen = choice(view, module).map(|chosen| format!("{chosen}.{name}"));
    chosen.into_iter().chain([function.into()]).find(|function| is_defined(view, function))
}

/// Calls the user's `function`, if there is one and a state of its module is running.
pub fn call(view: &View, function: &str, args: impl FnOnce() -> Args) -> Result<Option<Value>> {
    let module = view.running_state().and_then(|state| state.low.get("state"));
    let inside = view.cache::<Inside>();
    if module.is_none_or(|module| function.split('.').next() != module.as_str()) || inside.0.get() {
        return Ok(None);
    }
    let Some(function) = find(view, function) else { return Ok(None) };
    inside.0.set(true);
    let answer = view.call_extension(Kind::MODULES, &function, args());
    inside.0.set(false);
    answer.map(Some)
}
