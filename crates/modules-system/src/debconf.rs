//! The `debconf` modules: answers to the questions that Debian's packages ask.

use std::collections::BTreeMap;

use brine_runtime::prelude::*;
use brine_value::FromValue;

use crate::arguments::grain;
use crate::fetching::fetch;
use crate::tool;

pub static FUNCTIONS: Module =
    Module::new("debconf", &[&GET_SELECTIONS, &SET, &SET_FILE, &SET_TEMPLATE, &SHOW]).when(|view| {
        let reason = match view.host().which("debconf-get-selections") {
            _ if !is_debian(view) => "unsupported OS family",
            None => "debconf-utils is not installed.",
            Some(_) => return Ok(()),
        };
        Err(format!("The debconfmod module could not be loaded: {reason}"))
    });

pub static STATES: Module = Module::new("debconf", &[&ANSWERED, &ANSWERED_FROM_FILE]).when(|view| match view
    .host()
    .which("debconf-get-selections")
{
    _ if !is_debian(view) => Err("debconf state only runs on Debian systems".into()),
    None => Err("debconf module could not be loaded".into()),
    Some(_) => Ok(()),
});

fn is_debian(view: &View) -> bool {
    &*grain(view, "os_family") == "Debian"
}

/// The question, type and value of each answer, by package.
fn selections(view: &View) -> Result<BTreeMap<String, Vec<Vec<String>>>> {
    let output = view.host().probe(&tool::command(view, "debconf-get-selections")?)?;
    let mut selections = BTreeMap::<_, Vec<_>>::new();
    for line in String::from_utf8_lossy(&output.stdout).lines().filter(|line| !line.starts_with('#')) {
        if let [package, question, kind, value] = line.splitn(4, '\t').collect::<Vec<_>>()[..] {
            let answer = [question, kind, value.trim_start()].map(String::from).to_vec();
            selections.entry(package.to_owned()).or_default().push(answer);
        }
    }
    Ok(selections)
}

/// Gives debconf lines of `PACKAGE QUESTION TYPE VALUE`, through a pipe as they may hold passwords.
fn preseed(context: &Context, lines: impl Into<Vec<u8>>) -> Result<()> {
    let output = context.writer().run(&tool::command(context, "debconf-set-selections")?.stdin(lines))?;
    if !output.succeeded() {
        bail!(Execution, "debconf-set-selections failed: {}", tool::complaint(&output));
    }
    Ok(())
}

fn line(package: &str, question: &str, kind: &str, value: &str) -> Result<String> {
    let is_word = |word: &str| !word.is_empty() && !word.contains(char::is_whitespace);
    if !([package, question, kind].into_iter().all(is_word)) || value.trim_end().contains('\n') {
        bail!(
            Invocation,
            "The answer to '{question}' must be one line, and its package, question and type one word"
        );
    }
    Ok(format!("{package} {question} {kind} {}\n", value.trim_end()))
}

/// Returns `[question, type, value]` for every answer, by package. `fetchempty=False` leaves out empty ones.
///
///     salt '*' debconf.get_selections
#[function]
fn get_selections(view: &View, #[default(true)] fetchempty: bool) -> Result<Dict> {
    let mut selections = selections(view)?;
    selections.retain(|_, answers| {
        answers.retain(|answer| fetchempty || answer.last().is_some_and(|value| !value.is_empty()));
        !answers.is_empty()
    });
    Ok(selections.into_iter().collect())
}

/// Returns `[question, type, value]` for each of a package's answers, or `None`.
///
///     salt '*' debconf.show tzdata
#[function]
fn show(view: &View, name: &str) -> Result<Value> {
    Ok(selections(view)?.remove(name).into())
}

/// Answers one question. Further arguments are further words of the value.
///
///     salt '*' debconf.set tzdata tzdata/Areas select Europe
#[function]
fn set(
    context: &Context,
    package: &str,
    question: &str,
    type_: &str,
    value: String,
    extra: Rest,
) -> Result<bool> {
    let words: Vec<_> = [value].into_iter().chain(extra.0.iter().map(Value::to_string)).collect();
    preseed(context, line(package, question, type_, &words.join(" "))?).map(|()| true)
}

/// Gives the answers in a file, and says whether the file was found.
///
///     salt '*' debconf.set_file salt://postfix/answers
#[function]
fn set_file(
    context: &Context,
    path: &str,
    #[default("base")] saltenv: Option<Str>,
    _kwargs: Keywords,
) -> Result<bool> {
    let Some(path) = fetch(context, path, saltenv)? else { return Ok(false) };
    preseed(context, brine_host::read_regular(path)?).map(|()| true)
}

/// Gives the answers in a template, whose variables are `defaults` overridden by `context`.
///
///     salt '*' debconf.set_template salt://postfix/answers jinja '{domain: example.org}' None
#[function]
fn set_template(
    job: &Context,
    path: &str,
    template: &str,
    context: Option<Dict>,
    defaults: Option<Dict>,
    #[default("base")] saltenv: Option<Str>,
    kwargs: Keywords,
) -> Result<bool> {
    let variables = kwargs.0;
    [defaults, context].iter().flatten().for_each(|more| variables.update(more));
    let mut arguments = args![path, "", template, saltenv.unwrap_or_else(|| job.saltenv())];
    arguments.set("context", variables);
    let rendered = job.call("cp.get_template", arguments)?;
    let Some(rendered) = rendered.as_str().filter(|path| !path.is_empty()) else { return Ok(false) };
    preseed(job, brine_host::read_regular(rendered)?).map(|()| true)
}

/// Makes sure that the package `name` has these answers, each with its `type` and `value`.
///
///     postfix:
///       debconf.set:
///         - data:
///             postfix/mailname: {type: string, value: example.org}
#[state(name = "set")]
fn answered(view: &View, name: &str, data: Dict, _kwargs: Keywords) -> Result<Plan> {
    let current = selections(view)?.remove(name).unwrap_or_default();
    let (previewed, changes, mut lines, mut unchanged) =
        (Dict::new(), Dict::new(), String::new(), String::new());
    for (question, answer) in data.pairs() {
        let (Some(kind), Some(value)) = (answer.get("type"), answer.get("value")) else {
            return Ok(Plan::failed(format!("The answer to '{question}' needs a 'type' and a 'value'")));
        };
        let (question, kind) = (question.to_string(), String::from_value(kind)?);
        let value = match kind.as_str() {
            "boolean" => (value.is_true() && !value.to_str().eq_ignore_ascii_case("false")).to_string(),
            _ => value.to_string(),
        };
        if current.iter().any(|answer| *answer == [&question, &kind, value.trim()]) {
            unchanged.extend([&question, " "]);
            continue;
        }
        lines += &line(name, &question, &kind, &value)?;
        let shown = if kind == "password" { "(password hidden)" } else { &value };
        previewed.insert(&question, format!("New value: {shown}"));
        changes.insert(question, shown);
    }
    if lines.is_empty() {
        return Ok(Plan::satisfied("All specified answers are already set"));
    }
    let comment = if unchanged.is_empty() { unchanged } else { format!("Unchanged answers: {unchanged}") };
    Ok(Plan::change(Outcome::pending(&comment).with_changes(previewed), move |context| {
        preseed(context, lines).map(|()| Outcome::succeeded(comment).with_changes(changes))
    }))
}

/// Gives the answers in the file `source` on every run. With `template` it is rendered first, from `defaults`
/// overridden by `context`.
///
///     postfix answers:
///       debconf.set_file:
///         - source: salt://postfix/answers
#[state(name = "set_file")]
fn answered_from_file(
    _name: &str,
    source: String,
    template: Option<String>,
    context: Option<Value>,
    defaults: Option<Value>,
    kwargs: Keywords,
) -> Result<Plan> {
    for (label, variables) in [("Context", &context), ("Defaults", &defaults)] {
        if variables.as_ref().is_some_and(|variables| variables.as_dict().is_none()) {
            return Ok(Plan::failed(format!("{label} must be formed as a dict")));
        }
    }
    let [context, defaults] = [context, defaults].map(|variables| variables?.as_dict().cloned());
    Ok(Plan::change(Outcome::pending("Debconf selections would have been set."), move |job| {
        let saltenv = kwargs.0.remove("saltenv").map(|name| name.to_str());
        let was_found = match template {
            Some(template) => set_template(job, &source, &template, context, defaults, saltenv, kwargs)?,
            None => set_file(job, &source, saltenv, kwargs)?,
        };
        Ok(match was_found {
            true => Outcome::succeeded("Debconf selections were set."),
            false => Outcome::failed("Unable to set debconf selections from file."),
        })
    }))
}
