//! The `cmd_json` and `cmd_yaml` external pillars: what a command prints.

use brine_runtime::prelude::*;
use brine_text::shell;
use brine_value::json;

pub(super) static JSON: Module = Module::new("cmd_json", &[&FROM_JSON]);
pub(super) static YAML: Module = Module::new("cmd_yaml", &[&FROM_YAML]);

/// Runs a command, with the minion's id for `%s`, and reads what it prints as JSON.
#[function(name = "ext_pillar")]
fn from_json(context: &Context, minion_id: &str, _pillar: Dict, command: &str) -> Result<Value> {
    json::load(&output_of(context, minion_id, command)?)
}

/// Runs a command, with the minion's id for `%s`, and reads what it prints as YAML.
#[function(name = "ext_pillar")]
fn from_yaml(context: &Context, minion_id: &str, _pillar: Dict, command: &str) -> Result<Value> {
    brine_yaml::load(&output_of(context, minion_id, command)?)
}

fn output_of(context: &Context, id: &str, command: &str) -> Result<String> {
    // The command may put quotes of its own around `%s`, so no quoting of the id would be safe.
    if command.contains("%s") && (shell::quote(id) != id || id.starts_with('-')) {
        bail!(Invocation, "the minion id '{id}' cannot be passed to a shell as it is");
    }
    let ran = context.call("cmd.run_all", args![command.replace("%s", id); "python_shell" => true])?;
    let field = |name| ran.get(name).unwrap_or_default();
    if field("retcode").is_true() {
        bail!(Execution, "the command exited with status {}", field("retcode"));
    }
    Ok(field("stdout").to_string())
}
