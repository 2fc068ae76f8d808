//! Walks a program, state by state.

mod aggregate;
mod arguments;
mod events;
mod exit_status;
mod guards;
pub mod inspect;
mod listen;
mod notices;
mod parallel;
pub mod pause;
mod report;
mod retry;
mod slots;
mod sources;
mod task;
mod verdict;

use std::collections::VecDeque;
use std::rc::Rc;

use brine_runtime::{Context, Outcome, PillarRequest};
use brine_text::glob;
use brine_value::{Dict, List, Result, Str, Value, dict};
use foldhash::HashMap;
use indexmap::IndexSet;
use jiff::tz::TimeZone;

use self::aggregate::Groups;
use self::events::Announcer;
use self::notices::Notices;
use self::parallel::Pool;
use self::pause::PauseWatch;
use self::report::{Report, Summary};
use self::task::Task;
pub use self::task::{Mode, check_call};
use self::verdict::Verdict;
use crate::compile::{Chunk, Program, Requisite, Step};

/// What a run reports.
pub struct Results {
    /// Each state's report, by tag.
    pub reports: Dict,
    pub succeeded: bool,
}

/// Runs a whole program, then its listeners.
pub fn all(context: &Context, program: &Program, mode: Mode, pillar: &PillarRequest) -> Results {
    let mut runner = Runner::new(context, program, mode, pillar);
    runner.walk(&program.order);
    if context.job().cancel.check().is_ok() {
        listen::notify(&mut runner);
        listen::set_beacons(&mut runner);
    }
    runner.finish()
}

/// Runs the states with one ID, each after whatever it needs.
pub fn one_id(context: &Context, program: &Program, mode: Mode, pillar: &PillarRequest, id: &str) -> Results {
    let mut runner = Runner::new(context, program, mode, pillar);
    runner.walk(&program.order_for(id));
    runner.finish()
}

struct Runner<'a> {
    context: Context,
    program: &'a Program,
    mode: Mode,
    pillar: &'a PillarRequest,
    zone: TimeZone,
    lows: Rc<[Dict]>,
    reports: Dict,
    next_number: usize,
    /// For each step, how it ended.
    summaries: Vec<Option<Summary>>,
    /// The reports of the checks that failed, by chunk.
    failed_checks: HashMap<usize, Dict>,
    /// Steps that wait behind a parallel state, by the step that each waits for.
    parked: HashMap<usize, Vec<usize>>,
    ready: VecDeque<usize>,
    pool: Pool,
    pauses: PauseWatch,
    notices: Notices,
    announcer: Announcer,
    groups: Groups,
    /// The patterns given to `state.disable`.
    disabled: Vec<Str>,
    conditions: Option<Dict>,
    fails_hard: bool,
    is_stopped: bool,
}

impl<'a> Runner<'a> {
    fn new(context: &Context, program: &'a Program, mode: Mode, pillar: &'a PillarRequest) -> Self {
        let setting = |name: &str| context.opts().get(name).filter(Value::is_true);
        let in_pillar = |name: &str| context.pillar().ok()?.get(name);
        let conditions = setting("global_state_conditions").or_else(|| in_pillar("global_state_conditions"));
        Self {
            context: context.for_state_run(),
            program,
            mode,
            pillar,
            zone: report::local_zone(),
            lows: program.chunks.iter().map(|chunk| chunk.low.clone()).collect(),
            reports: Dict::with_capacity(program.chunks.len()),
            next_number: 0,
            summaries: vec![None; program.steps.len()],
            failed_checks: HashMap::default(),
            parked: HashMap::default(),
            ready: VecDeque::new(),
            pool: Pool::new(setting("state_max_parallel").and_then(|limit| limit.as_int())),
            pauses: PauseWatch::new(context),
            notices: Notices::default(),
            announcer: Announcer::new(context, program.chunks.len()),
            groups: Groups::default(),
            disabled: disabled_patterns(context),
            conditions: conditions.and_then(|conditions| conditions.as_dict().cloned()),
            fails_hard: setting("failhard").is_some(),
            is_stopped: false,
        }
    }

    fn walk(&mut self, order: &[usize]) {
        self.groups = Groups::find(&self.context, self.program, order);
        order.iter().for_each(|&step| sources::announce(&self.context, self.program.chunk_of(step)));
        for &step in order {
            while self.collect_parallel(false) {}
            if self.is_stopped || !self.pauses.allows(&self.program.chunk_of(step).id) {
                break;
            }
            self.ready.push_back(step);
            self.advance();
        }
        while self.collect_parallel(true) {}
    }

    fn finish(self) -> Results {
        let succeeded = exit_status::succeeded(self.program, &self.summaries, &self.reports);
        Results { reports: report::without_unlogged_names(self.reports), succeeded }
    }

    fn advance(&mut self) {
        while let Some(step) = self.ready.pop_front().filter(|_| !self.is_stopped) {
            if self.summaries[step].is_some() {
                continue;
            }
            match self.blocker_of(step) {
                Some(blocker) => self.parked.entry(blocker).or_default().push(step),
                None if self.is_stopped => {}
                None => self.take(step),
            }
        }
    }

    /// A step still to finish that this one needs. An ordinary state waits here for the parallel ones
    /// that it needs, and so holds back all that follows; a parallel one lets the run go on.
    fn blocker_of(&mut self, step: usize) -> Option<usize> {
        let program = self.program;
        for need in program.steps[step].needs.iter().rev().map(|need| need.step()) {
            let waits_here = || !is_set(program.chunk_of(step), "parallel");
            while self.pool.holds(need) && waits_here() {
                self.receive_parallel(true);
            }
            if self.summaries[need].is_none() {
                return Some(need);
            }
        }
        None
    }

    fn take(&mut self, position: usize) {
        let program = self.program;
        let (step, chunk) = (&program.steps[position], program.chunk_of(position));
        let verdict = verdict::judge(
            step.needs.iter().filter_map(|need| Some((need.kind, self.summaries[need.step()]?))),
        );
        let refusal = match verdict {
            Verdict::Skip(comment) => Some(Outcome::succeeded(comment)),
            Verdict::Fail => Some(self.blame_requisites(step)),
            _ => self.refusal(chunk),
        };
        if let Some(outcome) = refusal {
            let report = Report::not_run(&chunk.low, outcome, &self.zone);
            self.record(step.chunk, report);
            self.summaries[position] = self.summaries[step.chunk];
            return self.wake(position);
        }

        self.note_step(chunk);
        let task = self.task(chunk);
        if step.is_check {
            let report = task.check(&self.context);
            let summary = report.summary();
            if summary.result == Some(false) {
                self.failed_checks.insert(step.chunk, report.data);
            }
            self.summaries[position] = Some(summary);
            return self.wake(position);
        }
        let task = match verdict {
            Verdict::React => Task { triggers: Some(self.triggers(step)), ..task },
            _ => Task { low: self.aggregated(position).unwrap_or(task.low), ..task },
        };
        let is_parallel = is_set(chunk, "parallel");
        if is_parallel && !self.mode.is_dry && !self.mode.is_mock {
            self.pool.start(&self.context, position, self.next_number, &task);
            self.next_number += 1;
            return;
        }
        let mut report = task.perform(&self.context);
        if is_parallel && !self.mode.is_mock {
            report.mark_parallel();
        }
        if verdict == Verdict::RunWithoutReacting {
            report.append_comment(" mod_watch was not run because requisites were skipped by another state");
        }
        self.record(position, report);
    }

    fn note_step(&self, chunk: &Chunk) {
        self.context.note_step(|| {
            let count = self.program.chunks.len();
            let number = (self.reports.len() + 1).min(count);
            format!("[{number}/{count}] {}.{} {}", chunk.module, chunk.function, chunk.id)
        });
    }

    fn aggregated(&mut self, step: usize) -> Option<Dict> {
        let (program, summaries) = (self.program, &self.summaries);
        let has_passed = |need: usize| summaries[need].is_some_and(|it| it.result != Some(false));
        self.groups.merge(&self.context, program, step, &self.reports, |other| {
            summaries[other].is_none()
                && program.steps[other].needs.iter().all(|need| has_passed(need.step()))
        })
    }

    fn task(&self, chunk: &Chunk) -> Task {
        let (sources, spot) = (self.program.sources.clone(), chunk.spot());
        Task {
            low: chunk.low.clone(),
            all: self.lows.clone(),
            results: self.reports.clone(),
            place: Rc::new(move || sources.place(spot)),
            mode: self.mode,
            zone: self.zone.clone(),
            triggers: None,
        }
    }

    /// Why the operator has barred this state, if so.
    fn refusal(&self, chunk: &Chunk) -> Option<Outcome> {
        if self.disabled.is_empty() && self.conditions.is_none() {
            return None;
        }
        let function = format!("{}.{}", chunk.module, chunk.function);
        if let Some(pattern) = self.disabled.iter().find(|pattern| glob::matches(pattern, &function)) {
            return Some(Outcome::failed(format!(
                "The state function \"{function}\" is currently disabled by \"{pattern}\", to re-enable, run \
                 state.enable {pattern}."
            )));
        }
        match guards::meets_conditions(&self.context, self.conditions.as_ref()?, &chunk.module, &function) {
            Ok(true) => None,
            Ok(false) => Some(Outcome::pending("Failed to meet global state conditions. State not called.")),
            Err(error) => Some(Outcome::failed(format!("Cannot check global_state_conditions: {error}"))),
        }
    }

    /// A state whose own check failed, and so failed its `prereq`, shows that first cause.
    fn blame_requisites(&self, step: &Step) -> Outcome {
        if let Some(comment) = self.failed_checks.get(&step.chunk).and_then(|check| check.get("comment")) {
            return Outcome::failed(comment.to_string());
        }
        let has_failed = |&need: &usize| self.summaries[need].is_some_and(|it| it.result == Some(false));
        let failed = step.needs.iter().map(|need| need.step()).filter(has_failed);
        let names: IndexSet<_> = (failed.map(|need| self.program.chunk_of(need)))
            .map(|chunk| format!("{}.{}", chunk.sls_name(), chunk.id))
            .collect();
        Outcome::failed(format!("One or more requisite failed: {}", Vec::from_iter(names).join(", ")))
    }

    /// The watched states that changed, as `__reqs__` lists them for `mod_watch`.
    fn triggers(&self, step: &Step) -> Dict {
        let of_kind = |kind| -> List {
            let needs = step.needs.iter().filter(|need| need.kind == kind).map(|need| need.step());
            let changed = needs.filter(|&need| self.summaries[need].is_some_and(|it| it.has_changes));
            changed.map(|need| self.program.chunk_of(need).low.clone()).collect()
        };
        dict! { "watch" => of_kind(Requisite::Watch), "watch_any" => of_kind(Requisite::WatchAny) }
    }

    /// Takes in one parallel state that has ended, and runs what waited for it.
    fn collect_parallel(&mut self, wait: bool) -> bool {
        let has_received = self.receive_parallel(wait);
        self.advance();
        has_received
    }

    fn receive_parallel(&mut self, wait: bool) -> bool {
        let Some(ended) = self.pool.receive(wait) else { return false };
        let low = &self.program.chunk_of(ended.step).low;
        let report = ended
            .report
            .unwrap_or_else(|error| Report::not_run(low, Outcome::failed(error.to_string()), &self.zone));
        // Its thread had caches of its own, so these have not seen what it changed.
        self.context.host().accounts().forget();
        self.record_as(ended.step, report, ended.number);
        true
    }

    fn record(&mut self, step: usize, report: Report) {
        let number = self.number(&report);
        self.record_as(step, report, number);
    }

    /// Every call takes a number, and a report shows the last of its own.
    fn number(&mut self, report: &Report) -> usize {
        self.next_number += report.calls;
        self.next_number - 1
    }

    fn record_as(&mut self, step: usize, report: Report, number: usize) {
        self.summaries[step] = Some(self.publish(self.program.chunk_of(step), report, number));
        self.wake(step);
    }

    /// Adds a report to the results, and acts on what its state asks for afterwards.
    fn publish(&mut self, chunk: &Chunk, mut report: Report, number: usize) -> Summary {
        report.add_warnings(self.notices.about(&self.context, chunk, &self.program.sources));
        let summary = report.summary();
        if summary.has_changes && !self.mode.is_dry {
            sources::note_change(&self.context, chunk);
        }
        if summary.has_run
            && let Err(error) = self.reload(chunk, summary)
        {
            report.add_warnings(vec![format!("Cannot reload the pillar: {error}")]);
        }
        let parts = report.take_parts(&chunk.low, &self.zone);
        let report = report.conclude(number, is_set(chunk, "no_log"));
        self.announcer.announce(&self.context, &chunk.low, &report);
        self.reports.insert(&chunk.tag, report);
        for (tag, part) in parts {
            let number = self.number(&part);
            self.reports.insert(tag, part.conclude(number, is_set(chunk, "no_log")));
        }
        if summary.result == Some(false) {
            let fails_hard = chunk.low.get("failhard").map_or(self.fails_hard, |flag| flag.is_true());
            self.is_stopped |=
                (fails_hard && !self.mode.is_dry) || self.context.job().cancel.check().is_err();
        }
        summary
    }

    fn wake(&mut self, step: usize) {
        self.ready.extend(self.parked.remove(&step).into_iter().flatten());
    }

    fn reload(&mut self, chunk: &Chunk, summary: Summary) -> Result<()> {
        if (summary.has_changes && is_set(chunk, "reload_modules")) || is_set(chunk, "force_reload_modules") {
            self.context.host().accounts().forget();
            self.context.reload_extensions();
        }
        if is_set(chunk, "reload_grains") {
            self.context.reload_extensions();
            self.context.reload_grains();
        }
        if is_set(chunk, "reload_pillar") {
            self.context = self.context.with_pillar(self.context.compile_pillar(self.pillar)?);
        }
        Ok(())
    }
}

fn is_set(chunk: &Chunk, keyword: &str) -> bool {
    chunk.low.get(keyword).is_some_and(|flag| flag.is_true())
}

/// What `state.disable` has been given.
pub fn disabled_patterns(context: &brine_runtime::View) -> Vec<Str> {
    let grain = context.grains().get("state_runs_disabled").filter(Value::is_true);
    grain.iter().flat_map(Value::one_or_many).map(|pattern| pattern.to_str()).collect()
}
