//! `test`: states that only pretend, for trying out requisites and checking pillar.

use brine_runtime::prelude::*;
use brine_value::traverse;
use indexmap::IndexMap;

pub static MODULE: Module = Module::new(
    "test",
    &[
        &CHECK_PILLAR,
        &CONFIGURABLE_TEST_STATE,
        &FAIL_WITH_CHANGES,
        &FAIL_WITHOUT_CHANGES,
        &MOD_WATCH,
        &NOP,
        &SHOW_NOTIFICATION,
        &SUCCEED_WITH_CHANGES,
        &SUCCEED_WITHOUT_CHANGES,
    ],
);

/// Does nothing. Other states can gather their requisites around it.
///
///     web stack:
///       test.nop:
///         - require:
///           - pkg: nginx
#[state]
fn nop(_name: Value, _kwargs: Keywords) -> Result<Plan> {
    Ok(Plan::satisfied("Success!"))
}

/// Succeeds and reports no changes. `comment` replaces the usual one.
///
///     always fine: test.succeed_without_changes
#[state]
fn succeed_without_changes(_name: Value, kwargs: Keywords) -> Result<Plan> {
    Ok(Plan::satisfied(comment_or(&kwargs, "Success!")))
}

/// Fails and reports no changes. `comment` replaces the usual one.
///
///     unsupported system: test.fail_without_changes
#[state]
fn fail_without_changes(_name: Value, kwargs: Keywords) -> Result<Plan> {
    Ok(Plan::failed(comment_or(&kwargs, "Failure!"))
        .in_dry_run("If we weren't testing, this would be a failure!"))
}

/// Succeeds and reports a change that it never made. `comment` replaces the usual one.
///
///     always changes: test.succeed_with_changes
#[state]
fn succeed_with_changes(_name: Value, kwargs: Keywords) -> Result<Plan> {
    Ok(pretend("successful", Outcome::succeeded(comment_or(&kwargs, "Success!"))))
}

/// Fails and reports a change that it never made. `comment` replaces the usual one.
///
///     breaks halfway: test.fail_with_changes
#[state]
fn fail_with_changes(_name: Value, kwargs: Keywords) -> Result<Plan> {
    Ok(pretend("failed", Outcome::failed(comment_or(&kwargs, "Failure!"))))
}

/// Reports whatever it is told to. `changes` and `result` are `True`, `False` or `Random`; `warnings` is
/// one text or a list. A dry run shows a failure only with `allow_test_mode_failure`.
///
///     flaky:
///       test.configurable_test_state:
///         - result: Random
///         - changes: False
#[state]
fn configurable_test_state(
    _name: Value,
    #[default(true)] changes: Value,
    #[default(true)] result: Value,
    #[default("")] comment: Value,
    warnings: Option<Value>,
    #[default(false)] allow_test_mode_failure: bool,
) -> Result<Plan> {
    let (has_changes, succeeds) = (flag_or_random("changes", &changes)?, flag_or_random("result", &result)?);
    let warnings = match &warnings {
        None => Vec::new(),
        Some(Value::List(list)) => list.items().iter().map(Value::to_string).collect(),
        Some(text) if text.as_str().is_some() => vec![text.to_string()],
        Some(_) => bail!(
            Invocation,
            "You have specified the state option 'warnings' with invalid arguments. It must be a string or a \
             list of strings"
        ),
    };
    let outcome = Outcome {
        warnings,
        changes: if has_changes { pretended_changes() } else { Dict::new() },
        ..Outcome::new(Some(succeeds), as_comment(&comment))
    };
    let foretold = match (result.as_bool(), changes.as_bool()) {
        (Some(false), _) if allow_test_mode_failure => Some(false),
        (_, Some(false)) => Some(true),
        _ => None,
    };
    let comment = if comment.is_true() { outcome.comment.clone() } else { "This is a test".into() };
    Ok(Plan::change(Outcome { result: foretold, comment, ..outcome.clone() }, |_| Ok(outcome)))
}

/// Shows `text` as its comment.
///
///     reminder:
///       test.show_notification:
///         - text: Reboot when convenient
#[state]
fn show_notification(_name: Value, text: Option<Value>, _kwargs: Keywords) -> Result<Plan> {
    match text.filter(Value::is_true) {
        Some(text) => Ok(Plan::satisfied(as_comment(&text))),
        None => bail!(Invocation, "Missing required argument text."),
    }
}

/// Reports which watched states changed. `result`, `comment` and `changes` replace the usual ones.
///
///     noticed:
///       test.nop:
///         - watch:
///           - file: /etc/motd
#[state]
fn mod_watch(view: &View, _name: Value, _sfun: Option<Value>, kwargs: Keywords) -> Result<Plan> {
    let watched = view.running_state().and_then(|state| state.low.get("__reqs__")?.get("watch")?.to_vec());
    let describe = |low: &Value| Some(format!("{}: {}", low.get("state")?, low.get("__id__")?));
    let changed: List = watched.iter().flatten().filter_map(describe).collect();
    let changes = match kwargs.0.get("changes") {
        None => dict! { "Requisites with changes" => changed },
        Some(Value::Dict(changes)) => changes,
        Some(_) => bail!(Invocation, "'Changes' should be a dictionary."),
    };
    let result =
        kwargs.0.get("result").map_or(Some(true), |result| (!result.is_none()).then(|| result.is_true()));
    Ok(Outcome::new(result, comment_or(&kwargs, "Watch statement fired.")).with_changes(changes).into())
}

/// Fails unless pillar has these keys, with values of these types. Each argument is one key or a list.
/// With `verbose`, the keys that pass are listed too.
///
///     settings:
///       test.check_pillar:
///         - string: db:host
///         - integer: [db:port]
///         - failhard: True
#[state]
fn check_pillar(
    view: &View,
    _name: Value,
    present: Option<Vec<Str>>,
    boolean: Option<Vec<Str>>,
    integer: Option<Vec<Str>>,
    string: Option<Vec<Str>>,
    listing: Option<Vec<Str>>,
    dictionary: Option<Vec<Str>>,
    #[default(false)] verbose: bool,
) -> Result<Plan> {
    type Check = (Option<Vec<Str>>, &'static str, fn(&Value) -> bool);
    let checks: [Check; 6] = [
        (present, "None", |_| true),
        (boolean, "<class 'bool'>", |value| value.as_bool().is_some()),
        (integer, "<class 'int'>", |value| {
            matches!(value, Value::Bool(_) | Value::Int(_) | Value::BigInt(_))
        }),
        (string, "(<class 'str'>,)", |value| value.as_str().is_some()),
        (listing, "<class 'list'>", |value| value.as_list().is_some()),
        (dictionary, "<class 'dict'>", |value| value.as_dict().is_some()),
    ];
    let pillar = Value::from(view.pillar()?);
    let (mut faults, mut passes) = (IndexMap::new(), IndexMap::new());
    for (keys, class, fits) in checks {
        for key in keys.into_iter().flatten() {
            match traverse::get(&pillar, &key, ":").filter(|value| !value.is_none()) {
                None => faults.insert(key.clone(), format!("Pillar key \"{key}\" is missing.\n")),
                Some(value) if fits(&value) => passes.insert(key.clone(), format!("- {key} ({class})\n")),
                Some(_) => faults.insert(key.clone(), format!("Pillar key \"{key}\" is not {class}.\n")),
            };
        }
    }
    if faults.is_empty() && passes.is_empty() {
        bail!(Invocation, "Missing required argument text.");
    }
    let mut outcome = Outcome::new(Some(faults.is_empty()), faults.into_values().collect::<String>());
    if verbose && !passes.is_empty() {
        outcome.comment += "Those keys passed the check:\n";
        outcome.comment.extend(passes.into_values());
    }
    Ok(outcome.into())
}

fn pretend(ending: &str, outcome: Outcome) -> Plan {
    let preview = Outcome::pending(format!("If we weren't testing, this would be {ending} with changes"));
    Plan::change(preview.with_changes(pretended_changes()), |_| Ok(outcome.with_changes(pretended_changes())))
}

fn pretended_changes() -> Dict {
    dict! { "testing" => dict! { "old" => "Unchanged", "new" => "Something pretended to change" } }
}

fn flag_or_random(name: &str, value: &Value) -> Result<bool> {
    match value.as_bool() {
        Some(flag) => Ok(flag),
        None if value.to_str().eq_ignore_ascii_case("random") => Ok(fastrand::bool()),
        None => bail!(
            Invocation,
            "You have specified the state option '{name}' with invalid arguments. It must be either True, \
             False, or 'Random'"
        ),
    }
}

fn comment_or(kwargs: &Keywords, usual: &str) -> String {
    kwargs.0.get("comment").map_or_else(|| usual.into(), |comment| as_comment(&comment))
}

/// A list gives one line for each item.
fn as_comment(value: &Value) -> String {
    let lines: Vec<_> = value.one_or_many().iter().map(Value::to_str).collect();
    lines.join("\n")
}
