//! Whether a run as a whole succeeded.

use brine_value::{Dict, Value};
use foldhash::HashMap;

use super::report::Summary;
use crate::compile::{Program, Requisite};

/// A failure is forgiven if `onfail` states with `onfail_stop: False` answer it, and all of them succeed.
pub fn succeeded(program: &Program, summaries: &[Option<Summary>], reports: &Dict) -> bool {
    let reports = reports.entries();
    let mut failures =
        reports.iter().filter(|(_, report)| matches!(report.get("result"), Some(Value::Bool(false))));
    let Some(first) = failures.next() else { return true };

    let mut is_forgiven = HashMap::default();
    for (position, handler) in program.chunks.iter().enumerate() {
        if matches!(handler.low.get("onfail_stop"), Some(Value::Bool(false))) {
            let has_succeeded = summaries[position].is_some_and(|summary| summary.result == Some(true));
            for need in program.steps[position].needs.iter().filter(|need| need.kind == Requisite::Onfail) {
                *is_forgiven.entry(&*program.chunk_of(need.step()).tag).or_insert(true) &= has_succeeded;
            }
        }
    }
    [first].into_iter().chain(failures).all(|(tag, _)| is_forgiven.get(&*tag.to_str()) == Some(&true))
}
