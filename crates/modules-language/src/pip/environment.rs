//! One Python installation's pip: finding it, and asking it questions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use brine_host::Command;
use brine_runtime::prelude::*;
use brine_text::path::basename;
use brine_toolkit::tool::{operand, option, printed, proxy_url};
use brine_value::json;

use super::requirement::normalize;
use super::version::{Stage, Version};
use crate::tool::{as_user, given, with_variables};

/// Versions by normalized name.
pub type Packages = BTreeMap<String, String>;

/// Which pip runs, as whom and where.
#[derive(Clone, Default, Params)]
pub struct Location {
    pub bin_env: Option<String>,
    pub user: Option<String>,
    pub cwd: Option<String>,
}

#[derive(Clone)]
pub struct Pip {
    command: Command,
}

fn python_in(folder: &str) -> Result<PathBuf> {
    let candidates = ["python", "bin/python", "bin/python3"].map(|name| Path::new(folder).join(name));
    let Some(python) = candidates.into_iter().find(|path| path.is_file()) else {
        bail!(Execution, "Could not find a pip binary in virtualenv {folder}");
    };
    Ok(python)
}

fn program(view: &View, bin_env: Option<&str>) -> Result<Command> {
    let module_of = |python| Command::new(python).args(["-m", "pip"]);
    let configured = view.config().text("python_interpreter");
    let name = bin_env.or(configured.as_deref()).unwrap_or("python3");
    if bin_env.is_some() && Path::new(name).is_dir() {
        return Ok(module_of(python_in(name)?).env("VIRTUAL_ENV", name));
    }
    match view.host().which(name) {
        Some(python) if bin_env.is_none() || basename(name).contains("python") => Ok(module_of(python)),
        Some(pip) => Ok(Command::new(pip)),
        None if bin_env.is_some() => bail!(Execution, "Access denied to {name}, could not find a pip binary"),
        None => bail!(Execution, "Could not find a `pip` binary"),
    }
}

pub fn is_url(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, _)| ["http", "https", "ftp", "file"].contains(&scheme))
}

impl Pip {
    pub fn find(view: &View, location: &Location, env_vars: Option<&Value>) -> Result<Self> {
        let command = program(view, given(&location.bin_env))?.env("PIP_DISABLE_PIP_VERSION_CHECK", "1");
        let command = as_user(view, command, given(&location.user), given(&location.cwd));
        Ok(Self { command: with_variables(command, "env_vars", env_vars)? })
    }

    /// Sets an option through the environment, which keeps a password in it out of the process list.
    fn with_setting(self, variable: &str, value: Option<&str>) -> Self {
        Self { command: value.into_iter().fold(self.command, |command, value| command.env(variable, value)) }
    }

    pub fn with_indexes(self, index: Option<&str>, extra: Option<&str>) -> Result<Self> {
        if let Some(invalid) = index.into_iter().chain(extra).find(|url| !is_url(url)) {
            bail!(Execution, "'{invalid}' is not a valid URL");
        }
        Ok(self.with_setting("PIP_INDEX_URL", index).with_setting("PIP_EXTRA_INDEX_URL", extra))
    }

    /// Uses this proxy, none for `False`, or else the minion's.
    pub fn with_proxy(self, view: &View, proxy: Option<&Value>) -> Self {
        let proxy = match proxy {
            Some(Value::Bool(false)) => None,
            Some(proxy) if proxy.is_true() => Some(proxy.to_string()),
            _ => proxy_url(view),
        };
        self.with_setting("PIP_PROXY", proxy.as_deref())
    }

    pub fn command(&self, words: &[&str]) -> Command {
        self.command.clone().args(words)
    }

    /// A command that leaves neither bytecode nor a cache behind.
    fn question(&self, words: &[&str]) -> Command {
        self.command(words).env("PYTHONDONTWRITEBYTECODE", "1").env("PIP_NO_CACHE_DIR", "1")
    }

    pub fn version(&self, view: &View) -> Result<String> {
        let missing = |cause: Error| {
            Error::new(ErrorKind::Execution, "Could not find a `pip` binary").with_hint(cause.message())
        };
        let banner = printed(&view.host().probe(&self.question(&["--version"]))?).map_err(missing)?;
        Ok(banner.split_whitespace().nth(1).unwrap_or_default().into())
    }

    fn rows(&self, view: &View, flags: impl IntoIterator<Item = String>) -> Result<Vec<Value>> {
        let listing = printed(&view.host().probe(&self.question(&["list", "--format=json"]).args(flags))?)?;
        let rows = json::load(&listing).ok().and_then(|rows| rows.to_vec());
        rows.ok_or_else(|| Error::new(ErrorKind::Execution, "Invalid JSON").with_hint(listing))
    }

    /// What is installed: in the folder `target`, or else where Python looks.
    pub fn packages(&self, view: &View, target: Option<&str>) -> Result<Packages> {
        let rows = self.rows(view, option("--path", target))?;
        Ok(rows.iter().map(|row| (normalize(&field(row, "name")), field(row, "version"))).collect())
    }

    /// Each outdated package, with its newest version and that one's kind of file.
    pub fn upgrades(&self, view: &View) -> Result<Vec<(String, String)>> {
        let newest = |row| format!("{} [{}]", field(row, "latest_version"), field(row, "latest_filetype"));
        let rows = self.rows(view, ["--outdated".into()])?;
        Ok(rows.iter().map(|row| (field(row, "name"), newest(row))).collect())
    }

    pub fn freeze(&self, view: &View) -> Result<Vec<String>> {
        let listing = printed(&view.host().probe(&self.question(&["freeze", "--all"]))?)?;
        Ok(listing.lines().map(Into::into).collect())
    }

    /// The versions on offer, oldest first: the final ones, and those of the stages that are `wanted`.
    pub fn offered(
        &self,
        view: &View,
        name: &str,
        flags: &[String],
        wanted: impl Fn(Stage) -> bool,
    ) -> Result<Vec<String>> {
        let question = self.question(&["index", "versions", "--pre", operand(name)?]).args(flags);
        let listing = printed(&view.host().probe(&question)?)?;
        let line = listing.lines().find_map(|line| line.trim().strip_prefix("Available versions: "));
        let parsed =
            line.unwrap_or_default().split(", ").filter_map(|text| Some((Version::parse(text)?, text)));
        let mut versions: Vec<_> =
            parsed.filter(|(version, _)| version.stage == Stage::Final || wanted(version.stage)).collect();
        versions.sort_by_cached_key(|(version, _)| version.rank());
        Ok(versions.into_iter().map(|(_, text)| text.into()).collect())
    }
}

fn field(row: &Value, name: &str) -> String {
    row.get(name).map(|value| value.to_string()).unwrap_or_default()
}
