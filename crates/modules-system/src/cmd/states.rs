//! The `cmd` states.

use std::path::Path;

use brine_runtime::Expected;
use brine_runtime::prelude::*;

use super::environment::invalid_env;
use super::execute::{Invocation, Line, Report};
use super::script::{Script, describe};
use super::stateful::reinterpret;

/// The arguments of every `cmd` state, as `mod_watch` stands in for them all.
#[derive(Clone, Params)]
pub struct Task {
    name: String,
    source: Option<String>,
    root: Option<String>,
    binds: Option<Vec<String>>,
    #[default(false)]
    stateful: Value,
    #[default(false)]
    ignore_timeout: bool,
    #[group]
    script: Script,
    kwargs: Keywords,
}

type Runner = fn(Task, &Context) -> Result<Outcome>;

impl Task {
    /// The command that stands in for this one in a dry run.
    fn test_name(&self) -> Option<String> {
        Some(self.stateful.as_list()?.get(0)?.get("test_name")?.to_string())
    }

    fn plan(self, preview: Outcome, runner: Runner) -> Plan {
        if self.script.options.env.as_ref().is_some_and(|env| !matches!(env, Value::List(_) | Value::Dict(_)))
        {
            return Plan::failed(invalid_env().message());
        }
        let rehearsal = self.test_name().map(|name| Self { name, ..self.clone() });
        let preview = if self.stateful.is_true() { reinterpret(preview) } else { preview };
        let plan = Plan::change(preview, move |context| self.carry_out(context, runner));
        let plan = plan.creating([Expected::Unknown]);
        let Some(rehearsal) = rehearsal else { return plan };
        plan.rehearsed_by(move |context| {
            let outcome = rehearsal.carry_out(context, runner)?;
            let would_change = outcome.result == Some(true) && !outcome.changes.is_empty();
            Ok(Outcome { result: outcome.result.filter(|_| !would_change), ..outcome })
        })
    }

    fn carry_out(self, context: &Context, runner: Runner) -> Result<Outcome> {
        if let Some(cwd) = self.script.cwd.as_ref().filter(|cwd| !cwd.is_empty() && !Path::new(cwd).is_dir())
        {
            return Ok(Outcome::failed(format!("Desired working directory \"{cwd}\" is not available")));
        }
        let stateful = self.stateful.is_true();
        match runner(self, context) {
            Ok(outcome) if stateful => Ok(reinterpret(outcome)),
            Err(error) if error.kind() != ErrorKind::Cancelled => Ok(Outcome::failed(error.to_string())),
            other => other,
        }
    }

    fn run_command(self, context: &Context) -> Result<Outcome> {
        let comment = format!("Command \"{}\" run", self.name);
        let Script { cwd, stdin, options, .. } = self.script;
        let mut invocation = Invocation { line: Line::Text(self.name), cwd, stdin, options }.through_shell();
        if let Some(root) = self.root.filter(|root| !root.is_empty()) {
            invocation = invocation.in_chroot(context, &root, &self.binds.unwrap_or_default())?;
        }
        let mut report = invocation.run(context)?;
        if report.timed_out && self.ignore_timeout {
            report.retcode = Some(0);
        }
        Ok(Outcome::new(Some(!report.failed()), comment).with_changes(report.to_dict()))
    }

    fn run_script(self, context: &Context) -> Result<Outcome> {
        let Self { name, source, mut script, kwargs, .. } = self;
        let (first_word, rest) = name.split_once(' ').unwrap_or((&name, ""));
        let source = source.as_deref().unwrap_or(first_word);
        script.args.get_or_insert_with(|| Line::Text(rest.into()));
        let report = script.run(context, source, kwargs.0.copy())?;
        let outcome = match report.as_ref().map(Report::failed) {
            Some(failed) => Outcome::new(Some(!failed), format!("Command '{name}' run")),
            None => Outcome::failed(format!(
                "Unable to cache script {source} from saltenv '{}'",
                context.saltenv()
            )),
        };
        Ok(outcome.with_changes(describe(report.as_ref())))
    }
}

/// Runs `name` in a shell, every time. Add `creates`, `unless` or `onchanges` to run it only when needed.
///
/// With `stateful`, the command reports for itself: it prints a JSON object, or a last line such as
/// `changed=yes comment='Rotated'`. `stateful: [{test_name: COMMAND}]` names one to ask in a dry run.
/// `root` runs it in a chroot, and `ignore_timeout` takes a time-out for success. See the function
/// `cmd.run` for the other arguments.
///
///     make install:
///       cmd.run:
///         - cwd: /usr/src/app
///         - creates: /usr/local/bin/app
#[state(order = "name cwd root runas password shell env prepend_path stateful output_loglevel hide_output \
             timeout ignore_timeout use_vt success_retcodes success_stdout success_stderr")]
pub fn run(_view: &View, #[group] task: Task) -> Result<Plan> {
    let preview = Outcome::pending(format!("Command \"{}\" would have been executed", task.name));
    let changes = dict! { "cmd" => &task.name };
    Ok(task.plan(preview.with_changes(changes), Task::run_command))
}

/// Fetches the script in `source`, or in `name`, and runs it every time.
///
/// Its arguments are `args`, or the rest of `name`. With `template` it is rendered first, and sees `defaults`
/// and `context`. The other arguments are those of `cmd.run`.
///
///     salt://app/migrate.sh:
///       cmd.script:
///         - args: --all
///         - runas: app
#[state(order = "name source template cwd runas password shell env stateful timeout use_vt output_loglevel \
             hide_output defaults context success_retcodes success_stdout success_stderr")]
pub fn script(_view: &View, #[group] task: Task) -> Result<Plan> {
    let preview = Outcome::pending(format!("Command '{}' would have been executed", task.name));
    Ok(task.plan(preview, Task::run_script))
}

/// As `cmd.run`, but only when a state that it watches has changed.
///
///     newaliases:
///       cmd.wait:
///         - watch:
///           - file: /etc/aliases
#[state(
    order = "name cwd root runas shell env stateful output_loglevel hide_output use_vt success_retcodes \
             success_stdout success_stderr"
)]
pub fn wait(_view: &View, #[group] _task: Task) -> Result<Plan> {
    Ok(Plan::satisfied(""))
}

/// As `cmd.script`, but only when a state that it watches has changed.
///
///     salt://app/reindex.sh:
///       cmd.wait_script:
///         - watch:
///           - pkg: app
#[state(order = "name source template cwd runas shell env stateful use_vt output_loglevel hide_output \
             success_retcodes success_stdout success_stderr")]
pub fn wait_script(_view: &View, #[group] _task: Task) -> Result<Plan> {
    Ok(Plan::satisfied(""))
}

/// Runs the command or script after a watched state has changed. `watch` and `listen` call it for you.
#[state]
pub fn mod_watch(view: &View, sfun: &str, #[group] task: Task) -> Result<Plan> {
    match sfun {
        "run" | "wait" | "watch" => run(view, task),
        "script" | "wait_script" => script(view, task),
        _ => Ok(Plan::failed(format!(
            "cmd.{sfun} does not work with the watch requisite, please use cmd.wait or cmd.wait_script"
        ))),
    }
}
