//! The `sysctl` functions and state: the kernel's parameters, running and saved.

use std::path::Path;

use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_toolkit::tool;

use crate::line_file::LineFile;
use crate::words::{one_line, operand};

pub static FUNCTIONS: Module = Module::new("sysctl", &[&DEFAULT_CONFIG, &SHOW, &GET, &ASSIGN, &PERSIST]);
pub static STATES: Module = Module::new("sysctl", &[&PRESENT]).failing_plainly();

const HEADING: [&str; 3] = ["#", "# Kernel sysctl configuration", "#"];

/// A wanted value beside what the machine has.
struct Setting {
    name: String,
    value: String,
    file: LineFile,
    running: String,
}

impl Setting {
    fn read(view: &View, name: &str, value: &str, config: Option<String>) -> Result<Self> {
        let file = LineFile::read(config.map_or_else(default_config, Ok)?)?;
        Ok(Self { name: name.into(), value: one_line(value.trim())?.into(), file, running: get(view, name)? })
    }

    /// The last line wins at boot.
    fn saved(&self) -> Option<&str> {
        let mut assignments = self.file.lines.iter().filter_map(|line| assignment(line));
        assignments.rfind(|(name, _)| *name == self.name).map(|(_, value)| value)
    }

    fn is_saved(&self) -> bool {
        self.saved().is_some_and(|saved| are_alike(saved, &self.value))
    }

    fn is_running(&self) -> bool {
        are_alike(&self.running, &self.value)
    }

    /// The kernel goes first, so that what it refuses is not left to fail at every boot.
    fn apply(mut self, context: &Context) -> Result<()> {
        if !self.is_running() {
            assign(context, &self.name, &self.value)?;
        }
        if self.is_saved() {
            return Ok(());
        }
        if !self.file.exists {
            self.file.lines.extend(HEADING.map(Into::into));
        }
        let is_old = |line: &str| assignment(line).is_some_and(|(name, _)| name == self.name);
        self.file.replace_or_add(is_old, &format!("{} = {}", self.name, self.value));
        self.file.save(context)
    }

    fn forecast(&self) -> String {
        let Self { name, value, .. } = self;
        match (self.running.is_empty(), self.saved().is_some()) {
            (false, false) if self.is_running() => format!(
                "Sysctl value is currently set on the running system but not in a config file. \
                 Sysctl option {name} set to be changed to {value} in config file."
            ),
            (false, false) => format!("Sysctl option {name} set to be changed to {value}"),
            (true, true) => format!(
                "Sysctl value {name} is present in configuration file but is not present in the running config. \
                 The value {name} is set to be changed to {value}"
            ),
            _ => format!("Sysctl option {name} would be changed to {value}"),
        }
    }
}

fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once('=').filter(|_| !line.trim_start().starts_with(['#', ';']))?;
    Some((name.trim(), value.trim()))
}

/// The kernel puts tabs between the parts of a value.
fn are_alike(first: &str, second: &str) -> bool {
    first.split_whitespace().eq(second.split_whitespace())
}

/// Returns the file in which values are saved unless another is named.
///
///     salt '*' sysctl.default_config
#[function]
fn default_config() -> Result<String> {
    Ok(if tool::systemd_is_running() { "/etc/sysctl.d/99-salt.conf" } else { "/etc/sysctl.conf" }.into())
}

/// Returns every parameter of the running kernel, or those saved in `config_file`.
///
///     salt '*' sysctl.show
#[function]
fn show(view: &View, #[default(false)] config_file: Value) -> Result<Value> {
    if !config_file.is_true() {
        let listing = view.host().probe(&tool::command(view, "sysctl")?.arg("-a"))?.stdout_text();
        return Ok(listing.lines().filter_map(|line| line.split_once(" = ")).collect::<Dict>().into());
    }
    let file = LineFile::read(&*config_file.to_str())?;
    let saved: Dict = file.lines.iter().filter_map(|line| assignment(line)).collect();
    Ok(if file.exists { saved.into() } else { List::new().into() })
}

/// Returns a parameter of the running kernel.
///
///     salt '*' sysctl.get net.ipv4.ip_forward
#[function]
fn get(view: &View, name: &str) -> Result<String> {
    let command = tool::command(view, "sysctl")?.args(["-n", operand(name)?]).merge_stderr();
    if name.contains('=') {
        bail!(Invocation, "The name of a parameter cannot hold '=': {name}");
    }
    Ok(view.host().probe(&command)?.stdout_text())
}

/// Sets a parameter until the next boot.
///
///     salt '*' sysctl.assign net.ipv4.ip_forward 1
#[function]
fn assign(context: &Context, name: &str, value: &str) -> Result<Dict> {
    let swap = |character| match character {
        '.' => '/',
        '/' => '.',
        other => other,
    };
    // A name may be written as a path, and then its dots are meant.
    let is_path = name.chars().find(|character| ['.', '/'].contains(character)) == Some('/');
    let path: String = if is_path { name.into() } else { name.chars().map(swap).collect() };
    if !Path::new(&format!("/proc/sys/{path}")).exists() {
        bail!(Execution, "sysctl {name} does not exist");
    }
    let command = tool::command(context, "sysctl")?.arg("-w").arg(format!("{}={value}", operand(name)?));
    let output = context.writer().run(&command)?;
    // Some versions exit with 0 and echo the value after the kernel has refused it.
    let is_accepted = output.succeeded() && !output.stderr_text().contains("Invalid argument");
    match assignment(&output.stdout_text()) {
        Some((name, echoed)) if is_accepted && are_alike(echoed, value) => Ok(dict! { name => echoed }),
        _ => bail!(Execution, "sysctl -w failed: {}", tool::complaint(&output)),
    }
}

/// Sets a parameter and saves it in `config`. Answers `Updated` or `Already set`.
///
///     salt '*' sysctl.persist net.ipv4.ip_forward 1
#[function]
fn persist(context: &Context, name: &str, value: &str, config: Option<String>) -> Result<&'static str> {
    let setting = Setting::read(context, name, value, config)?;
    if setting.is_saved() && setting.is_running() {
        return Ok("Already set");
    }
    setting.apply(context).map(|()| "Updated")
}

/// Keeps a kernel parameter at `value`, both running and in the file `config`.
///
///     vm.swappiness:
///       sysctl.present:
///         - value: 10
#[state]
fn present(view: &View, name: String, value: Value, config: Option<String>) -> Result<Plan> {
    let lead = format!("Failed to set {name} to {value}: ");
    let failed = move |error: Error| error.reword(ErrorKind::Execution, |cause| format!("{lead}{cause}"));
    let setting = match Setting::read(view, &name, &value.to_str(), config) {
        Err(_) if view.expects(&Expected::Unknown) && view.host().which("sysctl").is_none() => {
            return Ok(Outcome::pending(format!("Sysctl option {name} would be changed to {value}")).into());
        }
        setting => setting.map_err(&failed)?,
    };
    if setting.is_saved() && setting.is_running() {
        return Ok(Plan::satisfied(format!("Sysctl value {name} = {value} is already set")));
    }
    let file = Expected::File(setting.file.path.clone());
    let plan = Plan::change(Outcome::pending(setting.forecast()), move |context| {
        setting.apply(context).map_err(failed)?;
        Ok(Outcome::succeeded(format!("Updated sysctl value {name} = {value}"))
            .with_changes(dict! { name => value }))
    });
    Ok(plan.creating([file]))
}
