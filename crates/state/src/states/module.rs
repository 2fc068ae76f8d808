//! `module`: execution functions as states.

use brine_runtime::prelude::*;
use brine_runtime::{Expected, Function, ParamKind};
use brine_value::limits::MAX_DEPTH;

pub static MODULE: Module =
    Module::new("module", &[&RUN, &WAIT]).aliases(&[("watch", &WAIT), ("mod_watch", &RUN)]);

/// The parameters that the older syntax spells with `m_` before them, as a state has its own.
const PREFIXED: [&str; 5] = ["name", "names", "fun", "state", "saltenv"];

/// Calls execution functions. Each argument with a dot in its name is a function, and lists its own
/// arguments; `function:label` lets one be called twice.
///
///     refresh mine:
///       module.run:
///         - test.arg:
///           - first
///           - key: value
///
/// In the older syntax, `name` is the function and the other arguments are passed to it. Write its `name`,
/// `fun`, `state` and `saltenv` as `m_name` and so on, `*args` as a list and `**kwargs` as a dict.
#[state]
fn run(view: &View, kwargs: Keywords) -> Result<Plan> {
    let Keywords(arguments) = kwargs;
    arguments.remove("sfun");
    let name = arguments.remove("name").unwrap_or_default().to_str();
    let is_function = |key: &Value| key.to_str().contains('.');
    if !arguments.is_empty() && arguments.keys().iter().all(is_function) {
        Ok(plan_listed(view, arguments))
    } else {
        Ok(plan_named(view, name, arguments))
    }
}

/// Like `module.run`, but only when a watched state changes.
///
///     reload units:
///       module.wait:
///         - service.systemctl_reload: []
///         - watch:
///           - file: /etc/systemd/system/app.service
#[state]
fn wait(_name: Value, _kwargs: Keywords) -> Result<Plan> {
    Ok(Plan::satisfied(""))
}

fn without_label(key: &Value) -> String {
    key.to_str().split(':').next().unwrap_or_default().into()
}

fn plan_listed(view: &View, calls: Dict) -> Plan {
    let name = Some(Value::from(calls.keys()));
    let (known, missing): (Vec<_>, Vec<_>) = calls
        .keys()
        .iter()
        .map(without_label)
        .partition(|name| view.registry().functions.get(view, name).is_some());
    // Salt prints its test for the plural, and not an "s".
    let plural = |names: &[String]| if names.len() > 1 { "True" } else { "" };
    let foretold = format!("Function{} {} to be executed.", plural(&known), known.join(", "));
    if !missing.is_empty() {
        let comment = format!("Unavailable function{}: {}.", plural(&missing), missing.join(", "));
        let in_dry_run = if known.is_empty() { comment.clone() } else { format!("{comment} {foretold}") };
        return Plan::from(Outcome { name, ..Outcome::failed(comment) }).in_dry_run(in_dry_run);
    }
    let preview = Outcome { name: name.clone(), ..Outcome::pending(foretold) };
    Plan::change(preview, move |context| Ok(Outcome { name, ..call_listed(context, &calls)? }))
        .creating([Expected::Unknown])
}

fn call_listed(context: &Context, calls: &Dict) -> Result<Outcome> {
    let (mut failures, mut successes, changes) = (Vec::new(), Vec::new(), Dict::new());
    for (key, items) in calls.pairs() {
        let name = without_label(&key);
        let function = context.registry().functions.find(context, &name)?;
        match listed_arguments(function, &items).and_then(|args| context.call(&name, args)) {
            Ok(answer) if says_succeeded(&answer) => {
                let said =
                    answer.as_dict().map(|answer| answer.get("comment").unwrap_or_else(|| "Success".into()));
                successes.push(format!("{key}: {}", said.as_ref().unwrap_or(&answer)));
                changes.insert(key, answer);
            }
            Ok(Value::Dict(answer)) => {
                let said = answer.get("comment").unwrap_or_else(|| "(error message N/A)".into());
                failures.push(format!("'{key}' failed: {said}"));
            }
            Ok(answer) => failures.push(format!("'{key}': {answer}")),
            Err(error)
                if matches!(error.kind(), ErrorKind::Invocation | ErrorKind::Signature | ErrorKind::Type) =>
            {
                failures.push(format!("'{key}' failed: {error}"));
            }
            Err(error) => return Err(error),
        }
    }
    let result = Some(failures.is_empty());
    Ok(Outcome::new(result, [failures, successes].concat().join(", ")).with_changes(changes))
}

/// Dicts give keyword arguments, and anything else is positional.
fn listed_arguments(function: &'static Function, items: &Value) -> Result<Args> {
    let mut args = Args::default();
    for item in Some(items).filter(|items| !items.is_none()).into_iter().flat_map(Value::one_or_many) {
        match item.as_dict() {
            Some(named) => {
                named.pairs().into_iter().for_each(|(name, value)| args.set(&name.to_str(), value))
            }
            None => args.positional.push(item),
        }
    }
    let unfilled = function.params().iter().skip(args.positional.len());
    let missing =
        unfilled.filter(|param| param.kind == ParamKind::Required && args.get(param.name).is_none());
    let missing: Vec<_> = missing.map(|param| param.name).collect();
    if !missing.is_empty() {
        bail!(Invocation, "Missing arguments: {}", missing.join(", "));
    }
    Ok(args)
}

fn plan_named(view: &View, name: Str, arguments: Dict) -> Plan {
    let function = match view.registry().functions.find(view, &name) {
        Ok(function) => function,
        Err(error) => {
            let error =
                error.reword(ErrorKind::Unavailable, |_| format!("Module function {name} is not available"));
            return Plan::failed(error.to_string());
        }
    };
    let preview = Outcome::pending(format!("Module function {name} is set to execute"));
    let action = move |context: &Context| {
        let args = match named_arguments(function, &arguments) {
            Ok(args) => args,
            Err(error) => return Ok(Outcome::failed(error.message())),
        };
        for key in arguments.keys() {
            log::warn!("module.run does not pass '{key}' to {name}, which has no such parameter");
        }
        Ok(match context.call(&name, args) {
            Ok(answer) => {
                Outcome::new(Some(says_succeeded(&answer)), format!("Module function {name} executed"))
                    .with_changes(dict! { "ret" => answer })
            }
            Err(error) => {
                Outcome::failed(format!("Module function {name} threw an exception. Exception: {error}"))
            }
        })
    };
    Plan::change(preview, action).creating([Expected::Unknown])
}

/// Takes from `arguments` what the function has a parameter for.
fn named_arguments(function: &'static Function, arguments: &Dict) -> Result<Args> {
    let (mut args, mut missing) = (Args::default(), String::new());
    let has_rest = function.params().iter().any(|param| param.kind == ParamKind::Rest);
    let mut is_positional = has_rest;
    for param in function.params() {
        let key =
            if PREFIXED.contains(&param.name) { format!("m_{}", param.name) } else { param.name.into() };
        match (param.kind, arguments.remove(&key)) {
            (ParamKind::Required, None) => missing += &format!(" {key}"),
            (ParamKind::Optional(default), None) if is_positional => args.positional.push(default.to_value()),
            (ParamKind::Rest, Some(Value::List(rest))) => args.positional.extend(rest.to_vec()),
            (ParamKind::Rest, Some(_)) => bail!(Invocation, "'{}' must be a list.", param.name),
            (ParamKind::Keywords, Some(Value::Dict(more))) => args.named.extend(Args::from_dict(&more).named),
            (ParamKind::Keywords, Some(_)) => bail!(Invocation, "'{}' must be a dict.", param.name),
            (_, Some(value)) if is_positional => args.positional.push(value),
            (_, Some(value)) => args.set(param.name, value),
            (_, None) => {}
        }
        is_positional &= param.kind != ParamKind::Rest;
    }
    if !missing.is_empty() {
        bail!(Invocation, "The following arguments are missing:{missing}");
    }
    Ok(args)
}

/// An answer fails if it is `False`, or holds `result: False` or a `retcode` other than 0 in any nested dict.
fn says_succeeded(answer: &Value) -> bool {
    fn holds_failure(value: &Value, depth: usize) -> bool {
        let Some(dict) = value.as_dict().filter(|_| depth < MAX_DEPTH) else { return false };
        dict.entries().iter().any(|(key, value)| {
            (key == "result" && value.as_bool() == Some(false))
                || (key == "retcode" && *value != Value::Int(0))
                || holds_failure(value, depth + 1)
        })
    }
    answer.as_bool().unwrap_or_else(|| !holds_failure(answer, 0))
}
