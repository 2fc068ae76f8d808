//! The `git` states for the settings of a user or a repository.

use std::collections::BTreeMap;

use brine_host::Command;
use brine_runtime::Expected;
use brine_runtime::prelude::*;

use crate::arguments::CommaList;
use crate::tool;

pub static STATES: Module = Module::new("git", &[&CONFIG_SET, &CONFIG_UNSET])
    .when(|view| view.host().which("git").map(drop).ok_or_else(|| "git module could not be loaded".into()));

/// `git config` found no such key.
const NOT_SET: i32 = 1;

#[derive(Params)]
struct Scope {
    repo: Option<String>,
    user: Option<String>,
    #[default(false)]
    global: bool,
    _password: Option<Value>,
}

impl Scope {
    fn command(&self, view: &View, arguments: &[&str]) -> Result<Command> {
        let command = tool::command(view, "git")?.arg("config");
        let command = match &self.repo {
            _ if self.global => command.arg("--global"),
            Some(repo) => command.arg("--local").cwd(repo),
            None => bail!(Invocation, "Non-global config options require the 'repo' argument to be set"),
        };
        // Root's own setting would lead another user's git into root's files.
        let as_user = |command: Command, user| command.user(user).env_remove("XDG_CONFIG_HOME");
        Ok(self.user.iter().fold(command, as_user).args(arguments))
    }

    /// The records that a query prints. Nothing is set yet where an earlier state would add the user or the repository.
    fn read(&self, view: &View, query: &[&str]) -> Result<Vec<String>> {
        let command = self.command(view, &[&["--null"], query].concat())?;
        let repo_is_new = self.repo.as_ref().is_some_and(|repo| !std::path::Path::new(repo).exists());
        if self.user.clone().is_some_and(|user| view.expects(&Expected::User(user)))
            || (repo_is_new && view.expects(&Expected::Unknown))
        {
            return Ok(Vec::new());
        }
        let output = view.host().probe(&command)?;
        if !output.succeeded() && output.code != NOT_SET {
            bail!(Execution, "Command 'git config' failed: {}", tool::complaint(&output));
        }
        Ok(String::from_utf8_lossy(&output.stdout).split_terminator('\0').map(Into::into).collect())
    }

    fn write(&self, context: &Context, arguments: &[&str]) -> Result<()> {
        let output = context.writer().run(&self.command(context, arguments)?)?;
        if !output.succeeded() {
            bail!(Execution, "{}", tool::complaint(&output));
        }
        Ok(())
    }
}

/// Sets a key of git's configuration to `value`, or to all the values in `multivar`. It is that of the
/// repository `repo`, or with `global` that of `user`.
///
///     user.email:
///       git.config_set:
///         - value: ann@example.com
///         - user: ann
///         - global: True
#[state]
fn config_set(
    view: &View,
    name: String,
    value: Option<String>,
    multivar: Option<CommaList>,
    #[group] scope: Scope,
) -> Result<Plan> {
    let (shown, wanted) = match (value, multivar) {
        (Some(value), None) => (format!("'{value}'"), vec![value]),
        (None, Some(CommaList(values))) if !values.is_empty() => (Value::from(values.clone()).repr(), values),
        _ => return Ok(Plan::failed("Only one of 'value' and 'multivar' is permitted")),
    };
    let current = match scope.read(view, &["--get-all", "--", &name]) {
        Ok(current) => current,
        Err(error) => return Ok(Plan::failed(error.to_string())),
    };
    let key = format!("{}'{name}'", if scope.global { "Global key " } else { "" });
    if current == wanted {
        return Ok(Plan::satisfied(format!("{key} is already set to {shown}")));
    }
    let done = if current.is_empty() { "added as" } else { "set to" };
    let change =
        dict! { "old" => Some(current).filter(|values| !values.is_empty()), "new" => wanted.clone() };
    let preview = Outcome::pending(format!("{key} would be {done} {shown}")).with_changes(change.clone());
    Ok(Plan::change(preview, move |context| {
        let actions = ["--replace-all"].into_iter().chain(std::iter::repeat("--add"));
        let written = actions
            .zip(&wanted)
            .try_for_each(|(action, value)| scope.write(context, &[action, "--", &name, value]));
        Ok(match written {
            Ok(()) => {
                Outcome::succeeded(format!("{key} was {done} {shown}")).with_changes(dict! { name => change })
            }
            Err(error) => Outcome::failed(format!(
                "Failed to set {} to {shown}: {error}",
                key.replacen("Global", "global", 1)
            )),
        })
    }))
}

/// Removes the keys of git's configuration that the regular expression `name` matches in full. `value_regex`
/// narrows that to some values, and `all` must be set to remove several values of one key.
///
///     color\..+:
///       git.config_unset:
///         - user: ann
///         - global: True
#[state]
fn config_unset(
    view: &View,
    name: &str,
    value_regex: Option<String>,
    #[default(false)] all: bool,
    #[group] scope: Scope,
) -> Result<Plan> {
    let pattern = format!("^{}$", name.trim_start_matches('^').trim_end_matches('$'));
    let query = Vec::from_iter(["--get-regexp", "--", &pattern].into_iter().chain(value_regex.as_deref()));
    let records = match scope.read(view, &query) {
        Ok(records) if records.is_empty() => return Ok(Plan::satisfied("No matching keys are set")),
        Ok(records) => records,
        Err(error) => return Ok(Plan::failed(error.to_string())),
    };
    let mut matches = BTreeMap::<String, Vec<String>>::new();
    for (key, value) in records.iter().map(|record| record.split_once('\n').unwrap_or((record, ""))) {
        matches.entry(key.into()).or_default().push(value.into());
    }
    let several = matches.iter().filter(|(_, values)| !all && values.len() > 1);
    let several: Vec<_> = several.map(|(key, values)| format!("{key} ({})", values.join(", "))).collect();
    if !several.is_empty() {
        let problem = match value_regex {
            Some(_) => "Multiple values are matched by value_regex for the following keys",
            None => "Multivar(s) matched by the key expression",
        };
        return Ok(Plan::failed(format!(
            "{problem} (set 'all' to True to force removal): {}",
            several.join("; ")
        )));
    }
    let changes = Dict::from_iter(matches.clone());
    let preview = Outcome::pending(format!("{} key(s) would have value(s) unset", matches.len()));
    Ok(Plan::change(preview.with_changes(changes.clone()), move |context| {
        for key in matches.keys() {
            scope.write(
                context,
                &Vec::from_iter(["--unset-all", "--", key].into_iter().chain(value_regex.as_deref())),
            )?;
        }
        Ok(Outcome::succeeded("Value(s) successfully unset").with_changes(changes))
    }))
}
