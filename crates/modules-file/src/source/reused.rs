//! A template that one state after another uses, as those of a loop do, is read once. It is rendered for each.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use brine_runtime::RunningState;
use brine_runtime::prelude::*;

struct Reading {
    path: PathBuf,
    text: Str,
    /// The run's reports, and how many there were when the template was last wanted.
    reports: Dict,
    count: usize,
}

/// `None` leaves it to the renderer to read the file, and to say what is wrong with it.
pub fn text(view: &View, path: &Path) -> Option<Str> {
    let state = view.running_state().filter(|state| only_looks(state))?;
    let cache = view.cache::<RefCell<Option<Reading>>>();
    let text = match cache.take() {
        Some(last) if last.path.as_os_str() == path && is_undisturbed(&last, state) => last.text,
        _ => String::from_utf8(brine_host::read_regular(path).ok()?).ok()?.into(),
    };
    let (reports, count) = (state.results.clone(), state.results.len());
    cache.replace(Some(Reading { path: path.into(), text: text.clone(), reports, count }));
    Some(text)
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
