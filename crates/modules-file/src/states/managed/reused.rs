//! A template that one state after another uses, as those of a loop do, is read once. It is rendered for each.

use std::cell::RefCell;

use brine_runtime::RunningState;
use brine_runtime::prelude::*;

use crate::content::Content;
use crate::permissions::Mode;
use crate::source::{Fetched, Source};

struct Reading {
    /// Its URL, and the environment in which that was meant.
    name: (Str, Str),
    text: Vec<u8>,
    mode: Option<Mode>,
    /// The run's reports, and how many there were when the template was last wanted.
    reports: Dict,
    count: usize,
    chances_to_write: u64,
}

/// What `fetch` gives, unless the state before has just read the same.
pub fn template<E>(
    view: &View,
    source: &Source,
    fetch: impl FnOnce() -> Result<Fetched, E>,
) -> Result<Fetched, E> {
    let Some(state) = view.running_state().filter(|state| is_managed(state)) else { return fetch() };
    let (cache, name) = (view.cache::<RefCell<Option<Reading>>>(), (source.url.clone(), view.saltenv()));
    let (text, mode) = match cache.take() {
        Some(last) if last.name == name && is_undisturbed(view, &last, state) => (last.text, last.mode),
        _ => {
            let fetched = fetch()?;
            let Content::File(path) = &fetched.content else { return Ok(fetched) };
            match brine_host::read_regular(path) {
                Ok(text) if str::from_utf8(&text).is_ok() => (text, fetched.mode),
                // The renderer says what is wrong with it.
                _ => return Ok(fetched),
            }
        }
    };
    let (reports, count) = (state.results.clone(), state.results.len());
    let chances_to_write = view.chances_to_write();
    cache.replace(Some(Reading { name, text: text.clone(), mode, reports, count, chances_to_write }));
    Ok(Fetched { content: Content::Bytes(text), mode, tag: None })
}

/// A user's own state could write between two calls of this one, unseen.
fn is_managed(state: &RunningState) -> bool {
    let is = |key: &str, wanted: &str| state.low.get(key).is_some_and(|value| value == wanted);
    is("state", "file") && is("fun", "managed")
}

/// Whether nothing that could write has run since, and the only state to end, on any thread, is the one that read it.
fn is_undisturbed(view: &View, last: &Reading, state: &RunningState) -> bool {
    last.chances_to_write == view.chances_to_write()
        && last.reports.id() == state.results.id()
        && state.results.len() == last.count + 1
}
