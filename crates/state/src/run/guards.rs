//! What decides whether a state runs, or whether it worked: `onlyif`, `unless`, `creates` and `check_cmd`.

use std::path::Path;

use brine_runtime::{Context, Outcome};
use brine_value::{Args, Dict, ErrorKind, Result, Value, args, traverse};

use super::slots;

/// The arguments of a state that also apply to the commands of its guards.
const COMMAND_OPTIONS: [&str; 8] =
    ["cwd", "root", "runas", "env", "prepend_path", "timeout", "success_retcodes", "shell"];

struct Finding {
    stops: bool,
    comment: String,
}

/// The outcome of a state that one of its guards stops.
pub fn stop(context: &Context, low: &Dict) -> Result<Option<Outcome>> {
    let mut findings = Vec::new();
    for (keyword, stops_if) in [("onlyif", false), ("unless", true)] {
        if let Some(conditions) = low.get(keyword) {
            findings.push(Guard { context, low, keyword, stops_if }.evaluate(&conditions)?);
        }
    }
    findings.extend(low.get("creates").map(|paths| creates(&paths)));
    if !findings.iter().any(|finding| finding.stops) {
        return Ok(None);
    }
    let comments: Vec<_> = findings.into_iter().map(|finding| finding.comment).collect();
    Ok(Some(Outcome { extra: vec![("skip_watch", true.into())], ..Outcome::succeeded(comments.join("\n")) }))
}

/// `onlyif` or `unless`: a list of conditions that holds when all of them do.
struct Guard<'a> {
    context: &'a Context,
    low: &'a Dict,
    keyword: &'static str,
    stops_if: bool,
}

impl Guard<'_> {
    fn evaluate(&self, conditions: &Value) -> Result<Finding> {
        let keyword = self.keyword;
        let mut finding = Finding { stops: false, comment: format!("{keyword} has no conditions") };
        for condition in conditions.one_or_many() {
            let holds = match (condition.as_str(), condition.as_dict()) {
                (Some(command), _) => self.command_succeeds(command)?,
                (_, Some(call)) if call.contains("fun") => self.function_agrees(call)?,
                (_, Some(_)) => {
                    return Ok(self.unusable(format!("no `fun` argument in {keyword}: {condition}")));
                }
                _ if self.stops_if => {
                    finding = self.unusable("unless condition is false, bad type passed".into());
                    continue;
                }
                _ => return Ok(self.unusable("onlyif execution failed, bad type passed".into())),
            };
            finding =
                Finding { stops: holds == self.stops_if, comment: format!("{keyword} condition is {holds}") };
            if !holds {
                break;
            }
        }
        Ok(finding)
    }

    fn unusable(&self, comment: String) -> Finding {
        let place = self.context.running_state().and_then(|state| (state.place)());
        let place = place.map(|place| format!("{place}: ")).unwrap_or_default();
        log::warn!(
            "{place}'{}' takes commands, in quotes if need be, or dicts with 'fun'; it stops nothing",
            self.keyword
        );
        Finding { stops: false, comment }
    }

    /// A command that cannot be started stops the state, under either keyword.
    fn command_succeeds(&self, command: &str) -> Result<bool> {
        let excluded = self.low.get("cmd_opts_exclude").map(|names| names.one_or_many()).unwrap_or_default();
        let names =
            COMMAND_OPTIONS.into_iter().filter(|name| !excluded.iter().any(|excluded| excluded == name));
        let options = names.filter_map(|name| Some((name, self.low.get(name).filter(|it| !it.is_none())?)));
        match succeeds(self.context, &command.into(), options) {
            Err(error) if matches!(error.kind(), ErrorKind::Execution | ErrorKind::Os) => {
                log::warn!("Cannot run the '{}' command, so its state is skipped: {error}", self.keyword);
                Ok(self.stops_if)
            }
            answer => answer,
        }
    }

    fn function_agrees(&self, call: &Dict) -> Result<bool> {
        let context = self.context;
        let mut args = Args::from_dict(&call.deep_copy());
        let name = args.take("fun").unwrap_or_default().to_str();
        let path = args.take("get_return").filter(Value::is_true);
        args.positional = args.take("args").map(|positional| positional.one_or_many()).unwrap_or_default();
        slots::fill(context, &mut args)?;
        context.set_retcode(0);
        let answer = context.call(&name, args)?;
        let answer = match path {
            Some(path) => traverse::get_by(&answer, &path, ":").unwrap_or_default(),
            None => answer,
        };
        Ok(context.retcode() == 0 && answer.is_true())
    }
}

fn succeeds(
    context: &Context,
    command: &Value,
    options: impl Iterator<Item = (&'static str, Value)>,
) -> Result<bool> {
    let mut args = args![command; "ignore_retcode" => true, "python_shell" => true];
    for (name, value) in
        context.grains().get("shell").map(|shell| ("shell", shell)).into_iter().chain(options)
    {
        args.set(name, value);
    }
    Ok(context.call("cmd.retcode", args)?.as_int() == Some(0))
}

fn creates(paths: &Value) -> Finding {
    let exists = |path: &Value| path.as_str().is_some_and(|path| Path::new(path).exists());
    match paths.to_vec() {
        None if exists(paths) => Finding { stops: true, comment: format!("{paths} exists") },
        Some(paths) if paths.iter().all(exists) => {
            Finding { stops: true, comment: "All files in creates exist".into() }
        }
        _ => Finding { stops: false, comment: "Creates files not found".into() },
    }
}

/// `check_cmd`: the commands, and not the state, say whether it succeeded.
pub fn judge_by_commands(context: &Context, commands: &Value, outcome: &mut Outcome) -> Result<()> {
    for command in commands.one_or_many().iter().filter(|command| !command.is_none()) {
        let has_passed = succeeds(context, command, std::iter::empty())?;
        outcome.result = Some(has_passed);
        outcome.comment =
            format!("check_cmd determined the state {}", if has_passed { "succeeded" } else { "failed" });
        if !has_passed {
            break;
        }
    }
    Ok(())
}

/// `global_state_conditions`: a state runs if one of the targets listed for it takes in this minion.
pub fn meets_conditions(context: &Context, conditions: &Dict, module: &str, function: &str) -> Result<bool> {
    let listed_for = ["*", module, function].into_iter().filter_map(|key| conditions.get(key));
    let targets: Vec<_> = listed_for.flat_map(|targets| targets.one_or_many()).collect();
    for target in &targets {
        if context.call("match.compound", args![target])?.is_true() {
            return Ok(true);
        }
    }
    Ok(targets.is_empty())
}
