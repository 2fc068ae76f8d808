//! States written in Python, and built-in states called from Python.

use std::rc::Rc;

use brine_runtime::{Context, Function, Kind, Outcome, Plan};
use brine_value::{Args, Dict, Result, Value, bail, dict};

use crate::catalog::Origin;
use crate::session::{Session, fallback_notice};

/// The keys of a report that the runner or an outputter acts on.
const EXTRA_KEYS: [&str; 4] = ["skip_watch", "force_mod_watch", "sub_state_run", "pchanges"];

/// A Python state reads `__opts__['test']` for itself, so it runs once, in whichever way the runner chooses.
pub fn plan(session: Rc<Session>, name: &str, args: Args) -> Plan {
    let run = |is_dry: bool| {
        let (session, name, args) = (session.clone(), name.to_owned(), args.clone());
        move |context: &Context| {
            let context = &context.with_option("test", is_dry);
            session.initialise_states(context, &name)?;
            let report = context.call_extension(Kind::STATES, &name, args)?;
            let mut outcome = outcome_of(&report)?;
            if session
                .find(context, Kind::STATES, &name, false)?
                .is_some_and(|it| it.file.origin == Origin::Salt)
            {
                outcome.warnings.push(fallback_notice(&name));
            }
            Ok(outcome)
        }
    };
    Plan::change(Outcome::pending(format!("{name} would run")), run(false)).rehearsed_by(run(true))
}

fn outcome_of(report: &Value) -> Result<Outcome> {
    let Some(report) = report.as_dict() else {
        bail!(Execution, "Malformed state return. Data must be a dictionary type.")
    };
    let missing: Vec<_> =
        ["name", "result", "changes", "comment"].into_iter().filter(|key| !report.contains(key)).collect();
    if !missing.is_empty() {
        bail!(Execution, "The following keys were not present in the state return: {}.", missing.join(", "));
    }
    let field = |key| report.get(key).unwrap_or_default();
    let Value::Dict(changes) = field("changes") else {
        bail!(Execution, "'Changes' should be a dictionary.")
    };
    let lines = |text: Value| text.one_or_many().into_iter().map(|line| line.to_string());
    Ok(Outcome {
        result: Some(field("result")).filter(|result| !result.is_none()).map(|result| result.is_true()),
        comment: lines(field("comment")).collect::<Vec<_>>().join("\n"),
        changes,
        name: report.get("name"),
        warnings: report.get("warnings").into_iter().flat_map(lines).collect(),
        extra: EXTRA_KEYS.into_iter().filter_map(|key| Some((key, report.get(key)?))).collect(),
    })
}

/// `__states__[name](...)`, for a built-in.
pub fn call_built_in(
    context: &Context,
    function: &'static Function,
    name: &str,
    args: Args,
    is_dry: bool,
) -> Result<Dict> {
    let subject = args.get("name").or(args.positional.first()).cloned();
    let plan = context.plan_with(function, name, args)?;
    let outcome = if is_dry {
        let (outcome, expected) = plan.rehearse(context)?.preview();
        context.expect(expected);
        outcome
    } else {
        plan.apply(context)?
    };
    let report = dict! {
        "name" => outcome.name.or(subject),
        "changes" => outcome.changes,
        "result" => outcome.result,
        "comment" => outcome.comment,
    };
    if !outcome.warnings.is_empty() {
        report.insert("warnings", outcome.warnings);
    }
    outcome.extra.into_iter().for_each(|(key, value)| report.insert(key, value));
    Ok(report)
}
