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
}

/// What `fetch` gives, unless the state before has just read the same.
pub fn template<E>(
    view: &View,
    source: &Source,
    fetch: impl FnOnce() -> Result<Fetched, E>,
) -> Result<Fetched, E> {
    let Some(state) = view.running_state().filter(|state| only_looks(state)) else { return fetch() };
    let (cache, name) = (view.cache::<RefCell<Option<Reading>>>(), (source.url.clone(), view.saltenv()));
    let (text, mode) = match cache.take() {
        Some(last) if last.name == name && is_undisturbed(&last, state) => (last.text, last.mode),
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
    cache.replace(Some(Reading { name, text: text.clone(), mode, reports, count }));
    Ok(Fetched { content: Content::Bytes(text), mode, tag: None })
}

/// Until its plan is applied, such a state runs no command and none of the user's Python.
fn only_looks(state: &RunningState) -> bool {
    let is = |key: &str, wanted: &str| state.low.get(key).is_some_and(|value| value == wanted);
    let runs_more = ["onlyif", "unless", "retry"].iter().any(|key| state.low.contains(key));
    is("state", "file") && is("fun", "managed") && !runs_more
}

/// Whether the one state that has ended since is the one that wanted it, and it changed nothing.
fn is_undisturbed(last: &Reading, state: &RunningState) -> bool {
    let reports = state.results.entries();
    let is_quiet = |report: &Value| report.get("changes").is_some_and(|changes| !changes.is_true());
    last.reports.id() == state.results.id()
        && reports.len() == last.count + 1
        && reports.last().is_some_and(|(_, report)| is_quiet(report))
}
