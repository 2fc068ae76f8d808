//! The `supervisord` states.

use brine_runtime::Expected;
use brine_runtime::prelude::*;

use super::{Control, Process, group_name, process_name};

pub static STATES: Module = Module::new("supervisord", &[&DEAD, &MOD_WATCH, &RUNNING]);

/// Complaints which mean that there was nothing to do.
const HARMLESS: [&str; 3] = ["already started", "not running", "process group already active"];

fn has_failed(answer: &str) -> bool {
    answer.lines().any(|line| line.contains("ERROR") && !HARMLESS.iter().any(|words| line.contains(words)))
}

/// The process of this name, or those of the group `name:`.
fn members(view: &View, control: &Control, name: &str) -> Result<Vec<Process>> {
    let mut processes = match control.processes(view, None) {
        // An earlier state may be what installs or starts the daemon.
        Err(_) if view.expects(&Expected::Unknown) => Vec::new(),
        listed => listed?,
    };
    processes
        .retain(|process| process.name == name || (name.ends_with(':') && process.name.starts_with(name)));
    Ok(processes)
}

struct Wanted {
    name: String,
    restart: bool,
    update: bool,
    control: Control,
}

impl Wanted {
    fn is_group(&self) -> bool {
        self.name.ends_with(':')
    }

    fn preview(&self, members: &[Process]) -> Outcome {
        let name = &self.name;
        let stopped: Vec<_> =
            members.iter().filter(|process| process.is_stopped()).map(|process| &*process.name).collect();
        let (subject, verb) = match self.is_group() {
            true => (format!("All services in group '{name}'"), "are"),
            false => (format!("Service {name}"), "is"),
        };
        Outcome::pending(match stopped.len() {
            _ if members.is_empty() && self.is_group() => format!("Group '{name}' will be added and started"),
            _ if members.is_empty() => format!("{subject} will be added and started"),
            0 if self.restart => format!("{subject} will be restarted"),
            0 => return Outcome::succeeded(format!("{subject} {verb} already running")),
            count if count == members.len() => format!("{subject} will be started"),
            _ => format!("The following services will be started: {}", stopped.join(" ")),
        })
    }

    fn plan(self, view: &View) -> Result<Plan> {
        let members = members(view, &self.control, &self.name)?;
        let named = |name: &str, outcome: Outcome| Outcome { name: Some(name.into()), ..outcome };
        let preview = named(&self.name, self.preview(&members));
        Ok(Plan::change(preview, move |context| Ok(named(&self.name, self.converge(context, &members)?))))
    }

    fn converge(&self, context: &Context, members: &[Process]) -> Result<Outcome> {
        let (Self { name, control, .. }, mut steps) = (self, Vec::new());
        let kind = match (members.is_empty(), self.is_group()) {
            (true, _) => "",
            (_, true) => " group",
            (_, false) => " service",
        };
        let is_running = !members.is_empty() && !members.iter().any(Process::is_stopped);
        let loaded = if self.update {
            control.tell(context, "update", None)?
        } else if members.is_empty() {
            steps.push(format!("Adding service: {name}"));
            control.tell(context, "reread", None)?;
            control.tell(context, "add", Some(group_name(name)))?
        } else {
            String::new()
        };
        if has_failed(&loaded) {
            return Ok(Outcome::failed(loaded));
        }
        let was_updated =
            loaded.lines().any(|line| line.starts_with(&format!("{}: updated", group_name(name))));
        let (verb, comment) = match is_running {
            true if was_updated => {
                return Ok(Outcome::succeeded(format!("Not starting updated{kind}: {name}")));
            }
            true if self.restart => ("restart", format!("Restarting{kind}: {name}")),
            true => return Ok(Outcome::succeeded(format!("Not starting already running{kind}: {name}"))),
            false => ("start", format!("Starting{kind}: {name}")),
        };
        let answer = control.tell(context, verb, Some(name))?;
        if has_failed(&answer) {
            return Ok(Outcome::failed(answer));
        }
        steps.push(comment.clone());
        Ok(Outcome::succeeded(comment).with_changes(dict! { name => steps.join(" ") }))
    }
}

/// Makes sure that a program, or the group `name:`, is running, and adds it if supervisord does not know it yet.
///
/// `restart` restarts it on every run, and `update` first applies all changes to the configuration. `user`,
/// `conf_file` and `bin_env` are as for `supervisord.start`.
///
///     web:
///       supervisord.running:
///         - watch: [file: /etc/supervisor/conf.d/web.conf]
///         - update: True
#[state]
fn running(
    view: &View,
    name: &str,
    #[default(false)] restart: bool,
    #[default(false)] update: bool,
    #[group] control: Control,
    _kwargs: Keywords,
) -> Result<Plan> {
    Wanted { name: process_name(name).into(), restart, update, control }.plan(view)
}

/// Restarts a program when a watched state changes. One that should be dead stays so.
///
///     web:
///       supervisord.running:
///         - watch: [file: /srv/web/settings.py]
#[state]
fn mod_watch(
    view: &View,
    name: &str,
    #[default(true)] restart: bool,
    #[default(false)] update: bool,
    #[group] control: Control,
    kwargs: Keywords,
) -> Result<Plan> {
    match kwargs.0.get("sfun").as_ref().and_then(Value::as_str) {
        Some("dead") => plan_stop(view, name, control),
        _ => Wanted { name: process_name(name).into(), restart, update, control }.plan(view),
    }
}

/// Makes sure that a program, or the group `name:`, is not running.
///
///     worker: supervisord.dead
#[state]
fn dead(view: &View, name: &str, #[group] control: Control, _kwargs: Keywords) -> Result<Plan> {
    plan_stop(view, name, control)
}

fn plan_stop(view: &View, name: &str, control: Control) -> Result<Plan> {
    let name = process_name(name).to_owned();
    let members = members(view, &control, &name)?;
    if members.is_empty() {
        return Ok(Plan::satisfied(format!("Service {name} doesn't exist")));
    } else if members.iter().all(|process| process.is_stopped() && process.state != "BACKOFF") {
        return Ok(Plan::satisfied(format!("Service {name} is not running")));
    }
    Ok(Plan::change(Outcome::pending(format!("Service {name} is set to be stopped")), move |context| {
        let (answer, comment) =
            (control.tell(context, "stop", Some(&name))?, format!("Stopping service: {name}"));
        Ok(match has_failed(&answer) {
            true => Outcome::failed(answer),
            false => Outcome::succeeded(&comment).with_changes(dict! { name => comment }),
        })
    }))
}
