//! `listen` and `listen_in`: `mod_watch`, called once at the end of the run.

use brine_runtime::Outcome;
use brine_value::{Dict, Str, Value, dict};
use indexmap::IndexSet;

use super::Runner;
use super::report::Report;
use super::task::as_reaction;
use crate::compile::{Chunk, Index, first_entry, listed};
use crate::keywords;

pub fn notify(runner: &mut Runner) {
    let program = runner.program;
    let mut search =
        Search { runner, index: Index::new(&program.chunks), due: IndexSet::new(), missing: IndexSet::new() };
    for step in program.order.iter().map(|&step| &program.steps[step]).filter(|step| !step.is_check) {
        search.visit(step.chunk);
    }
    let Search { due, missing, .. } = search;

    // What changed before a `failhard` state is still heard.
    runner.is_stopped = false;
    for position in due {
        let chunk = &program.chunks[position];
        let listener = listener_for(chunk);
        if runner.is_stopped || !runner.pauses.allows(&listener.id) {
            break;
        }
        let report = match runner.refusal(chunk) {
            Some(outcome) => Report::not_run(&listener.low, outcome, &runner.zone),
            None => runner.task(&listener).perform(&runner.context),
        };
        let number = runner.number(&report);
        runner.publish(&listener, report, number);
    }
    for (kind, name) in missing {
        let outcome = Outcome::failed(format!("Referenced state {kind}: {name} does not exist"));
        let report = Report::bare(&dict! { "name" => format!("listen_{kind}:{name}") }, outcome);
        let number = runner.number(&report);
        let tag = format!("Listen_Error_|-listen_{name}_|-listen_{kind}_|-Listen_Error");
        runner.reports.insert(tag, report.conclude(number, false));
    }
}

fn listener_for(chunk: &Chunk) -> Chunk {
    let low: Dict = as_reaction(&chunk.low);
    low.entries_mut().retain(|key, _| !key.as_str().is_some_and(keywords::is_requisite));
    low.insert("__id__", format!("listener_{}", chunk.id));
    chunk.with_low(low)
}

struct Search<'a> {
    runner: &'a Runner<'a>,
    index: Index<'a>,
    /// The chunks that listen to one that changed.
    due: IndexSet<usize>,
    /// References to states that do not exist.
    missing: IndexSet<(Str, Str)>,
}

impl Search<'_> {
    fn visit(&mut self, chunk: usize) {
        let low = &self.runner.program.chunks[chunk].low;
        let references = |keyword: &str| low.get(keyword).filter(Value::is_true).map(|list| listed(&list));
        for reference in references("listen").into_iter().flatten() {
            if self.find(&reference).into_iter().any(|heard| self.has_changed(heard)) {
                self.due.insert(chunk);
            }
        }
        for reference in references("listen_in").filter(|_| self.has_changed(chunk)).into_iter().flatten() {
            let listeners = self.find(&reference);
            self.due.extend(listeners);
        }
    }

    /// As in Salt, a bare name that finds nothing fails nothing.
    fn find(&mut self, reference: &Value) -> Vec<usize> {
        let pair = first_entry(reference).map(|(kind, name)| (kind.to_str(), name.to_str()));
        let (kind, name) = pair.clone().unwrap_or_else(|| ("id".into(), reference.to_str()));
        let found = self.index.find(&kind, &name);
        match pair {
            _ if !found.is_empty() => {}
            Some(pair) => drop(self.missing.insert(pair)),
            None => log::warn!("A listener ignores '{name}': no state has that ID or name"),
        }
        found
    }

    fn has_changed(&self, chunk: usize) -> bool {
        self.runner.summaries[chunk].is_some_and(|summary| summary.has_changes)
    }
}
