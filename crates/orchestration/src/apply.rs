//! `salt.state`.

use std::rc::Rc;

use brine_config::Role;
use brine_runners::states_succeeded;
use brine_runtime::prelude::*;
use brine_value::FromValue;

use crate::targets::{Replies, Reply, Step, Targets};

/// What is passed on to the minions' state run, where it is given.
#[derive(Params)]
pub struct RunOptions {
    saltenv: Option<Value>,
    test: Option<Value>,
    pillar: Option<Value>,
    pillarenv: Option<Value>,
    exclude: Option<Value>,
    #[default(false)]
    queue: Value,
    #[default(false)]
    concurrent: Value,
}

struct Application {
    name: Str,
    targets: Targets,
    function: &'static str,
    argument: Option<Value>,
    options: RunOptions,
    expect_minions: bool,
    allow_fail: i64,
}

/// Runs states on minions: the `highstate`, that of another `top` file, or the files in `sls`.
///
/// It fails if more than `allow_fail` minions fail, not counting those in `fail_minions`. With
/// `expect_minions`, one that does not return has failed. `batch` is a count or a percentage, and with
/// `failhard` no more minions start after a failure. `subset` picks so many at random.
///
///     deploy:
///       salt.state:
///         - tgt: web*
///         - sls: app
///         - batch: 1
///         - failhard: True
#[state(order = "name tgt ssh tgt_type ret ret_config ret_kwargs highstate sls top saltenv test pillar \
                 pillarenv expect_minions exclude fail_minions allow_fail concurrent timeout batch queue subset \
                 orchestration_jid failhard")]
pub fn state(
    _view: &View,
    name: Str,
    #[group] targets: Targets,
    #[group] files: Files,
    #[group] options: RunOptions,
    #[group] tolerance: Tolerance,
    _kwargs: Keywords,
) -> Result<Plan> {
    let Ok(allow_fail) = i64::from_value(tolerance.allow_fail) else {
        return Ok(Plan::failed("Passed invalid value for 'allow_fail', must be an int"));
    };
    let Some((function, argument)) = files.call() else {
        return Ok(Plan::failed("No highstate or sls specified, no execution made"));
    };
    if !matches!(options.concurrent, Value::Bool(_)) {
        return Ok(Plan::failed("Must pass in boolean for value of 'concurrent'"));
    }
    let expect_minions = tolerance.expect_minions;
    let real =
        Rc::new(Application { name, targets, function, argument, options, expect_minions, allow_fail });
    let dry = real.clone();
    let preview = Outcome::pending(format!("States would be run on target {}", real.targets.tgt));
    Ok(Plan::change(preview, move |context| real.run(context, real.options.test.clone()))
        .rehearsed_by(move |context| dry.run(context, Some(true.into()))))
}

#[derive(Params)]
pub struct Files {
    highstate: Option<Value>,
    sls: Option<Value>,
    top: Option<Value>,
    _orchestration_jid: Option<Value>,
}

impl Files {
    fn call(self) -> Option<(&'static str, Option<Value>)> {
        let [highstate, top, sls] =
            [self.highstate, self.top, self.sls].map(|given| given.filter(Value::is_true));
        match (highstate, top, sls) {
            (Some(_), ..) => Some(("state.highstate", None)),
            (_, Some(top), _) => Some(("state.top", Some(top))),
            (.., Some(sls)) => Some(("state.sls", Some(joined(&sls, ",").into()))),
            _ => None,
        }
    }
}

#[derive(Params)]
pub struct Tolerance {
    #[default(true)]
    expect_minions: bool,
    #[default(0)]
    allow_fail: Value,
}

impl Application {
    fn run(&self, context: &Context, test: Option<Value>) -> Result<Outcome> {
        let is_dry = test.as_ref().is_some_and(Value::is_true);
        let replies = self.ask(context, test)?;
        let mut outcome = replies.sign(self.judge(&replies));
        if is_dry && outcome.result == Some(true) && !outcome.changes.is_empty() {
            outcome.result = None;
        }
        Ok(outcome)
    }

    fn ask(&self, context: &Context, test: Option<Value>) -> Result<Replies> {
        let RunOptions { saltenv, pillar, pillarenv, exclude, queue, concurrent, .. } = &self.options;
        let optional = [
            ("test", test),
            ("pillar", pillar.clone().filter(Value::is_true)),
            ("pillarenv", pillarenv.clone()),
            ("saltenv", saltenv.clone()),
            ("exclude", exclude.clone()),
        ];
        let kwarg: Dict = optional.into_iter().filter(|(_, value)| value.is_some()).collect();
        kwarg.update(&dict! { "queue" => queue, "concurrent" => concurrent });
        let (function, arg) = (self.function, Vec::from_iter(self.argument.clone()));
        let config = context.config();
        let is_masterless =
            config.role() == Role::Minion && config.text("file_client").as_deref() == Some("local");
        if is_masterless && !self.targets.ssh {
            let args = Args { positional: arg, ..Args::from_dict(&kwarg) };
            let reply = Reply { value: context.on(context.node().clone()).call(function, args)?, retcode: 0 };
            return Ok(Replies {
                by_minion: [(context.node().id.to_string(), Some(reply))].into(),
                ..Replies::default()
            });
        }
        let (name, expect_minions) = (&self.name, self.expect_minions);
        self.targets.run(context, Step { kind: "state", name, function, arg, kwarg, expect_minions })
    }

    fn judge(&self, replies: &Replies) -> Outcome {
        let mut warnings = Vec::new();
        let excused = self.targets.excused(&mut warnings);
        if replies.by_minion.is_empty() && self.expect_minions {
            return Outcome { warnings, ..Outcome::failed("No minions returned") };
        }
        let (changed, mut unchanged, mut failed, mut causes) =
            (Dict::new(), Vec::new(), Vec::new(), Vec::new());
        for (id, reply) in &replies.by_minion {
            let reports = reply.as_ref().map(|reply| &reply.value);
            let has_succeeded = reports.is_some_and(states_succeeded);
            if has_succeeded && !reports.is_some_and(has_changes) {
                unchanged.push(id.as_str());
                continue;
            }
            changed.insert(id, reports.cloned().unwrap_or(false.into()));
            if !has_succeeded && !excused.contains(id) {
                failed.push(id.as_str());
                causes.extend(cause_of_failure(id, reports));
            }
        }
        let outcome = if failed.len() as i64 > self.allow_fail {
            causes.insert(0, format!("Run failed on minions: {}", failed.join(", ")));
            Outcome::failed(causes.join("\n"))
        } else {
            let lists = [
                ("Updating", joined(&changed.keys().into(), ", ")),
                ("No changes made to", unchanged.join(", ")),
            ];
            let sentences =
                lists.iter().filter(|(_, ids)| !ids.is_empty()).map(|(lead, ids)| format!(" {lead} {ids}."));
            Outcome::succeeded(format!("States ran successfully.{}", sentences.collect::<String>()))
        };
        let changes = if changed.is_empty() {
            changed
        } else {
            dict! { "out" => "highstate", "ret" => changed }
        };
        Outcome { warnings, changes, ..outcome }
    }
}

fn has_changes(reports: &Value) -> bool {
    let changes_of = |report: &Value| report.get("changes").is_some_and(|changes| changes.is_true());
    reports.as_dict().is_some_and(|reports| reports.values().iter().any(changes_of))
}

/// `None` where the reports speak for themselves.
fn cause_of_failure(id: &str, reports: Option<&Value>) -> Option<String> {
    Some(match reports {
        None => format!("Minion {id} did not return a state result."),
        Some(Value::Dict(_)) => return None,
        Some(errors @ Value::List(_)) if errors.is_true() => {
            format!("Minion {id} returned errors: {}", joined(errors, "; "))
        }
        Some(Value::List(_)) => format!("Minion {id} returned an empty error list."),
        Some(other) => format!("Minion {id} returned {other:?} instead of a state result."),
    })
}

/// The items of a list, or anything else as it is.
fn joined(value: &Value, separator: &str) -> String {
    let items = value.one_or_many();
    items.iter().map(Value::to_string).collect::<Vec<_>>().join(separator)
}
