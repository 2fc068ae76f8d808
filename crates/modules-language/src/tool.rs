//! What running and planning have in common for all these package tools.

use brine_host::Command;
use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_toolkit::arguments::entries;
use brine_toolkit::tool::operand;

/// An argument that templates often fill with an empty string when they mean none.
pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.trim().is_empty())
}

/// Runs as `user`, in `cwd` or else that user's home.
pub fn as_user(view: &View, command: Command, user: Option<&str>, cwd: Option<&str>) -> Command {
    let accounts = view.host().accounts();
    let account = user.map_or_else(|| accounts.current_user(), |name| accounts.user_by_name(name));
    let home = account.map(|account| account.home.clone()).filter(|home| std::path::Path::new(home).is_dir());
    let command = command.cwd(cwd.or(home.as_deref()).unwrap_or("/"));
    user.into_iter().fold(command, Command::user)
}

/// Adds variables, given as a dict or a list of one-entry dicts.
pub fn with_variables(command: Command, argument: &str, variables: Option<&Value>) -> Result<Command> {
    let Some(variables) = variables.filter(|variables| variables.is_true()) else { return Ok(command) };
    let Some(pairs) = entries(variables) else {
        bail!(Execution, "{argument} {variables} is not a dictionary")
    };
    Ok(pairs.iter().fold(command, |command, (name, value)| command.env(name.to_string(), value.to_string())))
}

pub fn operands(names: &[String]) -> Result<Vec<&str>> {
    names.iter().map(|name| operand(name)).collect()
}

/// A change that runs a package's own installer, which may create anything.
pub fn installation(preview: Outcome, action: impl FnOnce(&Context) -> Result<Outcome> + 'static) -> Plan {
    Plan::change(preview, action).creating([Expected::Unknown])
}

/// The plan when the tool cannot be asked: a failure, unless an earlier state of a dry run may supply
/// the tool, the user or the folder.
pub fn unanswered(view: &View, user: Option<&str>, folder: Option<&str>, failure: String) -> Plan {
    let awaited = [
        Some(Expected::Unknown),
        user.map(|user| Expected::User(user.into())),
        folder.map(|folder| Expected::Directory(folder.into())),
    ];
    if awaited.iter().flatten().any(|thing| view.expects(thing)) {
        return Outcome::pending(format!("Cannot tell until earlier states have run. {failure}")).into();
    }
    Plan::failed(failure)
}
