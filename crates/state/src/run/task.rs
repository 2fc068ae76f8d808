//! One state's turn: its guards, its function, `mod_watch` and its retries.

use std::rc::Rc;

use brine_host::ChildDefaults;
use brine_runtime::{Context, Function, Outcome, RunningState, View};
use brine_value::{Dict, Error, ErrorKind, FromValue, Place, Result, Str, Value};
use jiff::tz::TimeZone;

use super::report::{Report, Stopwatch};
use super::retry::Retry;
use super::{arguments, guards, slots};
use crate::dialect::Dialect;

#[derive(Clone, Copy, Debug, Default)]
pub struct Mode {
    /// Report what would change, and change nothing.
    pub is_dry: bool,
    /// Call no state function at all.
    pub is_mock: bool,
}

pub struct Task {
    pub low: Dict,
    pub all: Rc<[Dict]>,
    pub results: Dict,
    pub place: Rc<dyn Fn() -> Option<Place>>,
    pub mode: Mode,
    pub zone: TimeZone,
    /// The watched states that changed, if any did.
    pub triggers: Option<Dict>,
}

/// A state function that exists, with low data that has all it needs.
pub struct Call<'a> {
    pub low: &'a Dict,
    pub name: String,
    pub function: &'static Function,
    umask: Option<u32>,
}

/// What becomes of a plan.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Apply,
    /// A preview that later states may count on.
    DryRun,
    /// A preview for a `prereq`, after which the state still runs.
    Check,
}

impl Task {
    pub fn perform(&self, context: &Context) -> Report {
        let report = self.call(context, &self.low);
        match &self.triggers {
            Some(triggers) if !report.is_set("changes") && !report.is_set("skip_watch") => {
                let low = as_reaction(&self.low);
                low.insert("__reqs__", triggers);
                let reaction = self.call(context, &low);
                Report { calls: report.calls + reaction.calls, ..reaction }
            }
            _ => report,
        }
    }

    /// What the state would do if it ran now.
    pub fn check(&self, context: &Context) -> Report {
        match check_call(context, &self.low) {
            Ok(call) => {
                let outcome = self.attempt(&context.with_option("test", true), &call, Purpose::Check);
                Report::bare(&self.low, outcome)
            }
            Err(problems) => self.refuse(&self.low, problems),
        }
    }

    fn call(&self, context: &Context, low: &Dict) -> Report {
        let stopwatch = Stopwatch::start(&self.zone);
        let call = match check_call(context, low) {
            Ok(call) => call,
            Err(problems) => return self.refuse(low, problems),
        };
        log::info!("Running state [{}] with {}", low.get("__id__").unwrap_or_default(), call.name);
        let retry = low.get("retry").map(|setting| Retry::read(&setting));
        let (outcome, calls) = if self.mode.is_dry {
            (self.attempt(context, &call, Purpose::DryRun), 1)
        } else if call.asks_for_dry_run() {
            (self.attempt(&context.with_option("test", true), &call, Purpose::Check), 1)
        } else if let Some(retry) = &retry {
            retry.repeat(context, || self.attempt(context, &call, Purpose::Apply))
        } else {
            (self.attempt(context, &call, Purpose::Apply), 1)
        };
        let mut report = Report { calls, ..Report::new(low, outcome, stopwatch) };
        if let Some(retry) = retry.filter(|_| self.mode.is_dry) {
            report.append_comment(&retry.describe());
        }
        report
    }

    fn refuse(&self, low: &Dict, problems: Vec<Error>) -> Report {
        let last = problems.len() - 1;
        let lines = problems.into_iter().enumerate().map(|(index, problem)| {
            format!("{}\n", if index == last { self.locate(problem) } else { problem })
        });
        Report::bare(low, Outcome::failed(lines.collect::<String>()))
    }

    fn attempt(&self, context: &Context, call: &Call, purpose: Purpose) -> Outcome {
        self.try_attempt(context, call, purpose).unwrap_or_else(|error| {
            let is_plain = context.registry().states.fails_plainly(&call.name);
            let lead = if is_plain { "" } else { "An exception occurred in this state: " };
            Outcome::failed(format!("{lead}{}", self.locate(error)))
        })
    }

    fn try_attempt(&self, context: &Context, call: &Call, purpose: Purpose) -> Result<Outcome> {
        context.job().cancel.check()?;
        let mut args = arguments::for_call(call)?;
        let context = &self.surround(context, call)?;
        let mut outcome = match guards::stop(context, call.low)? {
            Some(outcome) => outcome,
            None if self.mode.is_mock => Outcome::succeeded("Not called, mocked"),
            None => {
                slots::fill(context, &mut args)?;
                let name = args.get("name").cloned();
                let plan = context.plan_with(call.function, &call.name, args)?;
                let outcome = if purpose == Purpose::Apply {
                    plan.apply(context)?
                } else {
                    let (preview, expected) = plan.rehearse(context)?.preview();
                    context.expect(if purpose == Purpose::DryRun { expected } else { Vec::new() });
                    preview
                };
                Outcome { name: outcome.name.or(name), ..outcome }
            }
        };
        if let Some(commands) = call.low.get("check_cmd").filter(|_| !call.takes("check_cmd")) {
            guards::judge_by_commands(context, &commands, &mut outcome)?;
        }
        Ok(outcome)
    }

    /// The context of one state: its environment, its user and umask, and its neighbours.
    fn surround(&self, context: &Context, call: &Call) -> Result<Context> {
        let (low, place) = (call.low, self.place.clone());
        let mut context = context.with_state(RunningState {
            low: low.clone(),
            all: self.all.clone(),
            results: self.results.clone(),
            place: Box::new(move || place()),
        });
        let given = |key: &str| low.get(key).filter(|value| !value.is_none());
        let chosen = given("saltenv").filter(|_| !context.config().flag("lock_saltenv"));
        if let Some(saltenv) = chosen.or_else(|| given("__env__")) {
            context = context.with_saltenv(saltenv.to_str());
        }
        let user = given("runas").filter(Value::is_true).map(String::from_value).transpose()?;
        if user.is_some() || call.umask.is_some() {
            let inherited = context.host().children.clone();
            let (user, umask) = (user.or(inherited.user), call.umask.or(inherited.umask));
            context = context.with_children(ChildDefaults { user, umask, ..inherited });
        }
        Ok(context)
    }

    fn locate(&self, error: Error) -> Error {
        (self.place)().into_iter().fold(error, Error::at)
    }
}

impl Call<'_> {
    pub fn takes(&self, name: &str) -> bool {
        self.function.takes(name)
    }

    /// Whether `test` is the runner's to read, and not an argument of the function or of one that it calls.
    pub fn leaves_test_to_runner(&self) -> bool {
        !self.takes("test") && !self.name.starts_with("module.")
    }

    /// A state's own `test: True`. Its `test: False` never overrules a dry run.
    fn asks_for_dry_run(&self) -> bool {
        matches!(self.low.get("test"), Some(Value::Bool(true))) && self.leaves_test_to_runner()
    }
}

/// The low data for calling a state's `mod_watch`.
pub fn as_reaction(low: &Dict) -> Dict {
    let reaction = low.copy();
    reaction.insert("sfun", low.get("fun"));
    reaction.insert("fun", "mod_watch");
    reaction
}

/// What a state that does not exist may have been meant as. Compiling leaves `cmd.state` of `cmd.state.apply`.
fn dialect_of(view: &View, module: &str, function: &str) -> Option<Dialect> {
    let is_module = || view.registry().functions.modules().iter().any(|known| known.name == function);
    match module {
        "cmd" if is_module() => Some(Dialect::Reactor),
        _ => Dialect::of_function(module).filter(|found| *found == Dialect::Reactor),
    }
}

/// Finds the function that low data names, or says all that is wrong with the data.
pub fn check_call<'a>(view: &View, low: &'a Dict) -> Result<Call<'a>, Vec<Error>> {
    let invalid = |sentence| Error::new(ErrorKind::Invocation, sentence);
    let missing = ["state", "fun", "name"].into_iter().filter(|key| !low.contains(key));
    let mut problems: Vec<_> = missing.map(|key| invalid(format!("Missing \"{key}\" data"))).collect();
    let sls = low.get("__sls__");
    if let Some(name) = low.get("name").filter(|name| name.is_true() && name.as_str().is_none()) {
        let home = sls.as_ref().map(|sls| format!("in SLS '{sls}' ")).unwrap_or_default();
        let sentence = format!("ID '{name}' {home}is not formed as a string, but is a {}", name.type_name());
        problems.push(invalid(sentence).with_hint("put the name in quotes"));
    }
    let umask = low.get("umask").and_then(|umask| {
        let bits = u32::from_str_radix(umask.to_str().trim().trim_start_matches("0o"), 8).ok();
        problems.extend(bits.is_none().then(|| invalid(format!("Invalid umask: {umask}"))));
        bits.map(|bits| bits & 0o777)
    });
    if !problems.is_empty() {
        return Err(problems);
    }

    let [module, function]: [Str; 2] = ["state", "fun"].map(|key| low.get(key).unwrap_or_default().to_str());
    let name = [&*module, &function].join(".");
    let function = view.registry().states.find(view, &name).map_err(|error| {
        let error = match (&sls, dialect_of(view, &module, &function)) {
            (Some(sls), Some(found)) => found.explain(Dialect::State, &sls.to_str(), error),
            _ => error,
        };
        vec![error.reword(ErrorKind::Unavailable, |reason| match sls {
            Some(sls) => format!("State '{name}' was not found in SLS '{sls}'\nReason: {reason}"),
            None => format!("Specified state '{name}' was not found"),
        })]
    })?;
    let missing = function.required().filter(|param| !low.contains(param));
    problems.extend(missing.map(|param| invalid(format!("Missing parameter {param} for state {name}"))));
    if problems.is_empty() { Ok(Call { low, name, function, umask }) } else { Err(problems) }
}
