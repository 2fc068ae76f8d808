//! What a state's requisites, once they have ended, say about running it.

use super::report::Summary;
use crate::keywords::Requisite;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Run,
    /// Run, then call `mod_watch` unless the state itself changes something.
    React,
    /// A watched state changed, but asked that nothing react to it.
    RunWithoutReacting,
    /// Succeed without running, with this comment.
    Skip(&'static str),
    Fail,
}

/// What was seen among the requisites of one kind.
#[derive(Clone, Copy, Default)]
struct Tally {
    is_present: bool,
    succeeded: bool,
    failed: bool,
    /// Ran, and did not fail.
    passed: bool,
    /// Ran, and did not succeed.
    went_wrong: bool,
    changed: bool,
    pending: bool,
    skips_dependants: bool,
}

impl Tally {
    fn add(&mut self, summary: Summary) {
        let (succeeded, failed) = (summary.result == Some(true), summary.result == Some(false));
        self.is_present = true;
        self.succeeded |= succeeded;
        self.failed |= failed;
        self.passed |= summary.has_run && !failed;
        self.went_wrong |= summary.has_run && !succeeded;
        self.changed |= summary.has_changes && !failed;
        self.pending |= summary.result.is_none();
        self.skips_dependants |= summary.skips_dependants;
    }
}

pub fn judge(ended: impl Iterator<Item = (Requisite, Summary)>) -> Verdict {
    use Requisite::*;

    let mut tallies = [Tally::default(); Requisite::ALL.len()];
    ended.for_each(|(kind, summary)| tallies[kind as usize].add(summary));
    let any = |kinds: &[Requisite], test: fn(&Tally) -> bool| {
        kinds.iter().any(|&kind| test(&tallies[kind as usize]))
    };

    if any(&[Require, Watch, Prereq], |it| it.failed)
        || any(&[RequireAny, WatchAny], |it| it.failed && !it.passed)
    {
        return Verdict::Fail;
    }
    let prereq = tallies[Prereq as usize];
    let has_onchanges_fired = any(&[Onchanges, OnchangesAny], |it| it.changed);
    let has_watch_fired = any(&[Watch, WatchAny], |it| it.changed);
    let lacks_failure = any(&[Onfail, OnfailAny], |it| it.succeeded && !it.went_wrong)
        || any(&[OnfailAll], |it| it.succeeded);
    let is_held_back = any(&Requisite::ALL, |it| it.skips_dependants);

    if is_held_back && (has_onchanges_fired || prereq.pending) {
        Verdict::Skip("State was not run because requisites were skipped by another state")
    } else if is_held_back && has_watch_fired {
        Verdict::RunWithoutReacting
    } else if prereq.succeeded {
        if prereq.pending { Verdict::Run } else { Verdict::Skip("No changes detected") }
    } else if lacks_failure && !(has_onchanges_fired && has_watch_fired) {
        Verdict::Skip("State was not run because onfail req did not change")
    } else if any(&[Onchanges, OnchangesAny], |it| it.is_present) && !has_onchanges_fired {
        Verdict::Skip(if any(&[Onchanges, OnchangesAny], |it| it.pending) {
            "State was not run because none of the onchanges reqs changed\n  \
             hint: one of them is pending, so a real run may run this state"
        } else {
            "State was not run because none of the onchanges reqs changed"
        })
    } else if has_watch_fired {
        Verdict::React
    } else {
        Verdict::Run
    }
}
