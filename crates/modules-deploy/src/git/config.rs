//! The settings of a user or a repository: the states, and the functions that read them.

use std::collections::BTreeMap;
use std::path::Path;

use brine_modules_file::paths;
use brine_runtime::prelude::*;
use brine_toolkit::arguments::CommaList;

use super::queries::Caller;
use super::run::{Git, Runner, cause};

pub static FUNCTIONS: Module = super::functions(&[&CONFIG_GET, &CONFIG_GET_REGEXP, &SET_KEY, &UNSET_KEY])
    .aliases(&[("config_get_regex", &CONFIG_GET_REGEXP)]);

/// `git config` found no such key.
const NOT_SET: i32 = 1;

/// One file of settings.
struct Settings {
    git: Git,
    /// `--global` or `--local`.
    file: &'static str,
    /// An earlier state of this dry run would add the user or the repository.
    is_awaited: bool,
}

impl Settings {
    fn new(git: Git, is_global: bool) -> Self {
        let (git, file) = if is_global { (git.outside(), "--global") } else { (git, "--local") };
        Self { git, file, is_awaited: false }
    }

    fn of_function(view: &View, cwd: Option<&str>, caller: Caller, is_global: bool) -> Result<Self> {
        if cwd.is_none() && !is_global {
            bail!(Invocation, "'cwd' argument required unless global=True");
        }
        Ok(Self::new(caller.git(view, cwd.unwrap_or("/")), is_global))
    }

    /// The records that a query prints.
    fn read(&self, query: &[&str]) -> Result<Vec<String>> {
        if self.is_awaited {
            return Ok(Vec::new());
        }
        let arguments = [&["config", self.file, "--null"], query].concat();
        let output = self.git.probe(&arguments)?;
        if output.code == NOT_SET {
            return Ok(Vec::new());
        }
        Ok(self.git.answer(&arguments, output)?.split_terminator('\0').map(Into::into).collect())
    }

    fn values(&self, key: &str) -> Result<Vec<String>> {
        self.read(&["--get-all", "--", key])
    }

    fn matching(&self, pattern: &str, value_regex: Option<&str>) -> Result<BTreeMap<String, Vec<String>>> {
        let records =
            self.read(&Vec::from_iter(["--get-regexp", "--", pattern].into_iter().chain(value_regex)))?;
        let mut matches = BTreeMap::<String, Vec<String>>::new();
        for (key, value) in records.iter().map(|record| record.split_once('\n').unwrap_or((record, ""))) {
            matches.entry(key.into()).or_default().push(value.into());
        }
        Ok(matches)
    }

    fn write(&self, context: &Context, action: &str, key: &str, value: Option<&str>) -> Result<()> {
        let arguments = ["config", self.file, action, "--", key].into_iter().chain(value);
        self.git.change(context, &Vec::from_iter(arguments)).map(drop)
    }

    fn set(&self, context: &Context, key: &str, values: &[String], adds: bool) -> Result<()> {
        let actions = (!adds).then_some("--replace-all").into_iter().chain(std::iter::repeat("--add"));
        actions.zip(values).try_for_each(|(action, value)| self.write(context, action, key, Some(value)))
    }
}

#[derive(Params)]
pub struct Scope {
    repo: Option<String>,
    #[group]
    runner: Runner,
    output_encoding: Option<String>,
    #[default(false)]
    global: bool,
}

impl Scope {
    fn open(self, view: &View) -> Result<Settings> {
        let repo = match &self.repo {
            _ if self.global => "/",
            Some(repo) => repo,
            None => bail!(Invocation, "Non-global config options require the 'repo' argument to be set"),
        };
        let git = Git::new(view, repo, self.runner, self.output_encoding);
        let is_awaited =
            git.awaits_earlier_states() || !Path::new(repo).exists() && paths::is_expected(view, repo);
        Ok(Settings { is_awaited, ..Settings::new(git, self.global) })
    }
}

fn wanted_values(value: Option<String>, multivar: Option<CommaList>) -> Result<Vec<String>> {
    match (value, multivar) {
        (Some(value), None) => Ok(vec![value]),
        (None, Some(CommaList(values))) if !values.is_empty() => Ok(values),
        _ => bail!(Invocation, "Only one of 'value' and 'multivar' is permitted"),
    }
}

/// Returns the last value of a key of the repository `cwd`, or with `global` of the user. `all` returns every value.
///
///     salt '*' git.config_get user.email global=True
#[function]
fn config_get(
    view: &View,
    key: &str,
    cwd: Option<&str>,
    #[group] caller: Caller,
    #[default(false)] all: bool,
    #[default(false)] global: bool,
) -> Result<Value> {
    let mut values = Settings::of_function(view, cwd, caller, global)?.values(key)?;
    Ok(if all && !values.is_empty() { values.into() } else { values.pop().into() })
}

/// Returns the values of every key that the regular expression `key` matches.
///
///     salt '*' git.config_get_regexp '^remote' cwd=/srv/app
#[function]
fn config_get_regexp(
    view: &View,
    key: &str,
    value_regex: Option<&str>,
    cwd: Option<&str>,
    #[group] caller: Caller,
    #[default(false)] global: bool,
) -> Result<Dict> {
    Settings::of_function(view, cwd, caller, global)?.matching(key, value_regex).map(Dict::from_iter)
}

#[derive(Params)]
struct Assignment {
    key: String,
    value: Option<String>,
    multivar: Option<CommaList>,
}

/// Sets a key to `value` or to all of `multivar`, and returns its values. `add` keeps those that it had.
///
///     salt '*' git.config_set user.email ann@example.com global=True
#[function(name = "config_set")]
fn set_key(
    context: &Context,
    #[group] assignment: Assignment,
    cwd: Option<&str>,
    #[group] caller: Caller,
    #[default(false)] add: bool,
    #[default(false)] global: bool,
) -> Result<Vec<String>> {
    let settings = Settings::of_function(context, cwd, caller, global)?;
    settings.set(context, &assignment.key, &wanted_values(assignment.value, assignment.multivar)?, add)?;
    settings.values(&assignment.key)
}

/// Removes a key, or its value that `value_regex` matches. `all` must be set to remove several values.
///
///     salt '*' git.config_unset user.email global=True
#[function(name = "config_unset")]
fn unset_key(
    context: &Context,
    key: &str,
    value_regex: Option<&str>,
    cwd: Option<&str>,
    #[group] caller: Caller,
    #[default(false)] all: bool,
    #[default(false)] global: bool,
) -> Result<bool> {
    let settings = Settings::of_function(context, cwd, caller, global)?;
    match settings.values(key)?.len() {
        0 => bail!(Execution, "Key '{key}' does not exist"),
        2.. if !all && value_regex.is_none() => bail!(Execution, "Multiple values exist for key '{key}'"),
        _ => settings
            .write(context, if all { "--unset-all" } else { "--unset" }, key, value_regex)
            .map(|()| true),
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
pub fn config_set(
    view: &View,
    name: String,
    value: Option<String>,
    multivar: Option<CommaList>,
    #[group] scope: Scope,
) -> Result<Plan> {
    let (is_single, key) =
        (value.is_some(), format!("{}'{name}'", if scope.global { "Global key " } else { "" }));
    let survey = || -> Result<_> {
        let (wanted, settings) = (wanted_values(value, multivar)?, scope.open(view)?);
        Ok((wanted, settings.values(&name)?, settings))
    };
    let (wanted, current, settings) = match survey() {
        Ok(found) => found,
        Err(error) => return Ok(Plan::failed(error.to_string())),
    };
    let shown = if is_single { format!("'{}'", wanted.concat()) } else { Value::from(wanted.clone()).repr() };
    if current == wanted {
        return Ok(Plan::satisfied(format!("{key} is already set to {shown}")));
    }
    let done = if current.is_empty() { "added as" } else { "set to" };
    let change =
        dict! { "old" => Some(current).filter(|values| !values.is_empty()), "new" => wanted.clone() };
    let preview = Outcome::pending(format!("{key} would be {done} {shown}")).with_changes(change.clone());
    Ok(Plan::change(preview, move |context| {
        Ok(match settings.set(context, &name, &wanted, false) {
            Ok(()) => {
                Outcome::succeeded(format!("{key} was {done} {shown}")).with_changes(dict! { name => change })
            }
            Err(error) => Outcome::failed(format!(
                "Failed to set {} to {shown}: {}",
                key.replacen("Global", "global", 1),
                cause(&error)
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
#[state(order = "name value_regex repo user password output_encoding")]
pub fn config_unset(
    view: &View,
    name: &str,
    value_regex: Option<String>,
    #[default(false)] all: bool,
    #[group] scope: Scope,
) -> Result<Plan> {
    let pattern = format!("^{}$", name.trim_start_matches('^').trim_end_matches('$'));
    let found = scope
        .open(view)
        .and_then(|settings| Ok((settings.matching(&pattern, value_regex.as_deref())?, settings)));
    let (matches, settings) = match found {
        Ok((matches, _)) if matches.is_empty() => return Ok(Plan::satisfied("No matching keys are set")),
        Ok(found) => found,
        Err(error) => return Ok(Plan::failed(error.to_string())),
    };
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
            settings.write(context, "--unset-all", key, value_regex.as_deref())?;
        }
        Ok(Outcome::succeeded("Value(s) successfully unset").with_changes(changes))
    }))
}
