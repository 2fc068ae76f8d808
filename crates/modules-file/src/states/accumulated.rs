//! `file.accumulated`: text gathered from many states for one file.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use brine_runtime::prelude::*;

/// The job's accumulators by file name, in the order in which they were first charged.
#[derive(Default)]
struct Accumulators(RefCell<HashMap<String, Vec<Accumulator>>>);

struct Accumulator {
    name: Str,
    chunks: Vec<Value>,
    /// The chunks as printed, to find repeats.
    seen: HashSet<String>,
    /// The states that it is meant for.
    readers: HashSet<Str>,
}

/// Adds text to a named list, for a `file.managed` template to read as `accumulator`, or for a
/// `file.blockreplace` to put in its block. It must name that state in `require_in` or `watch_in`.
///
///     motd-backup-line:
///       file.accumulated:
///         - filename: /etc/motd
///         - text: Backups run at 02:00
///         - require_in:
///           - file: /etc/motd
#[state]
pub fn accumulated(view: &View, name: Str, filename: String, text: Value, _kwargs: Keywords) -> Result<Plan> {
    if text.is_none() {
        bail!(Invocation, "No text supplied for accumulator");
    }
    let low = |key| view.running_state().and_then(|state| state.low.get(key)).unwrap_or_default();
    let targets =
        ["require_in", "watch_in"].into_iter().flat_map(|key| low(key).to_vec().unwrap_or_default());
    let readers: Vec<_> = targets.filter_map(|target| Some(target.get("file")?.to_str())).collect();
    if readers.is_empty() {
        bail!(Invocation, "Orphaned accumulator {name} in {}:{}", low("__sls__"), low("__id__"));
    }
    let all = view.cache::<Accumulators>();
    let mut all = all.0.borrow_mut();
    let of_file = all.entry(filename.clone()).or_default();
    let index = of_file.iter().position(|known| known.name == name).unwrap_or_else(|| {
        of_file.push(Accumulator {
            name: name.clone(),
            chunks: Vec::new(),
            seen: HashSet::new(),
            readers: HashSet::new(),
        });
        of_file.len() - 1
    });
    let accumulator = &mut of_file[index];
    accumulator.readers.extend(readers);
    let mut comment = String::new();
    for chunk in text.one_or_many() {
        if accumulator.seen.insert(chunk.repr()) {
            accumulator.chunks.push(chunk);
            comment = format!("Accumulator {name} for file {filename} was charged by text");
        }
    }
    Ok(Plan::satisfied(comment))
}

pub fn for_template(view: &View, filename: &str) -> Option<Dict> {
    let all = view.cache::<Accumulators>();
    let all = all.0.borrow();
    Some(
        all.get(filename)?
            .iter()
            .map(|accumulator| (&accumulator.name, accumulator.chunks.clone()))
            .collect(),
    )
}

/// The chunks meant for the running state, or else all for the file.
pub fn for_block(view: &View, filename: &str) -> Vec<Str> {
    let id = view.running_state().and_then(|state| state.low.get("__id__")).unwrap_or_default().to_str();
    let all = view.cache::<Accumulators>();
    let all = all.0.borrow();
    let of_file = all.get(filename).into_iter().flatten();
    let has_own = of_file.clone().any(|accumulator| accumulator.readers.contains(&id));
    let chosen = of_file.filter(|accumulator| !has_own || accumulator.readers.contains(&id));
    chosen.flat_map(|accumulator| accumulator.chunks.iter().map(Value::to_str)).collect()
}
