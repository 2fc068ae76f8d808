//! What is called once at the end of the run: `mod_watch` for `listen` and `listen_in`, and `mod_beacon`.

use brine_runtime::Outcome;
use brine_value::{Dict, Str, Value, dict};
use indexmap::IndexSet;

use super::Runner;
use super::report::Report;
use super::task::as_reaction;
use crate::compile::{Chunk, Index, first_entry};
use crate::keywords;

pub fn notify(runner: &mut Runner) {
    let program = runner.program;
    let mut search =
        Search { runner, index: Index::new(&program.chunks), due: IndexSet::new(), missing: IndexSet::new() };
    // As in Salt, the target of a `prereq` takes its turn where it was checked.
    program.order.iter().for_each(|&step| search.visit(program.steps[step].chunk));
    let Search { due, missing, .. } = search;

    // What changed before a `failhard` state is still heard.
    runner.is_stopped = false;
    for position in due {
        let chunk = &program.chunks[position];
        if !call_hook(runner, chunk, "mod_watch", "listener") {
            break;
        }
    }
    for (kind, name) in missing {
        let outcome = Outcome::failed(format!("Referenced state {kind}: {name} does not exist"));
        let report = Report::bare(&dict! { "name" => format!("listen_{kind}:{name}") }, outcome);
        let number = runner.number(&report);
        let tag = format!("Listen_Error_|-listen_{name}_|-listen_{kind}_|-Listen_Error");
        runner.reports.insert(tag, report.conclude(number, false));
    }
}

pub fn set_beacons(runner: &mut Runner) {
    let program = runner.program;
    let steps = program.order.iter().map(|&step| &program.steps[step]).filter(|step| !step.is_check);
    for chunk in steps.map(|step| &program.chunks[step.chunk]).filter(|chunk| chunk.low.contains("beacon")) {
        if !call_hook(runner, chunk, "mod_beacon", "beacon") {
            break;
        }
    }
}

/// Runs a hook of a state's module as a state of its own, whose ID starts with `prefix`. Says whether it did.
fn call_hook(runner: &mut Runner, chunk: &Chunk, hook: &str, prefix: &str) -> bool {
    let low: Dict = as_reaction(&chunk.low);
    low.entries_mut().retain(|key, _| !key.as_str().is_some_and(keywords::is_requisite));
    low.insert("fun", hook);
    low.insert("__id__", format!("{prefix}_{}", chunk.id));
    let caller = chunk.with_low(low);
    if runner.is_stopped || !runner.pauses.allows(&caller.id) {
        return false;
    }
    let report = match runner.refusal(chunk) {
        Some(outcome) => Report::not_run(&caller.low, outcome, &runner.zone),
        None => runner.task(&caller).perform(&runner.context),
    };
    let number = runner.number(&report);
    runner.publish(&caller, report, number);
    true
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
        let references =
            |keyword: &str| low.get(keyword).filter(Value::is_true).map(|list| list.one_or_many());
        for reference in references("listen").into_iter().flatten() {
            if self.find(&reference).into_iter().any(|heard| self.has_changed(heard)) {
                self.add_with_other_names(chunk);
            }
        }
        for reference in references("listen_in").filter(|_| self.has_changed(chunk)).into_iter().flatten() {
            let listeners = self.find(&reference);
            self.due.extend(listeners);
        }
    }

    /// The `names` of one state react one after another.
    fn add_with_other_names(&mut self, position: usize) {
        if self.due.insert(position) {
            let chunks = &self.runner.program.chunks;
            let Chunk { module, id, low, .. } = &chunks[position];
            let is_alike = |other: &Chunk| other.id == *id && other.low.get("listen") == low.get("listen");
            self.due
                .extend(self.index.find(module, id).into_iter().filter(|&other| is_alike(&chunks[other])));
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
