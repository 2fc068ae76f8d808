//! Where packages come from: the `pkgrepo` states and the `pkg` functions under them.

mod apt;
mod repo_file;
mod states;
mod yum;
mod zypper;

use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_value::FromValue;

pub use self::apt::KEY_FUNCTIONS;
pub use self::states::STATES;
use super::{Manager, manager};

pub static FUNCTIONS: Module = Module::new("pkg", &[&DEL_REPO, &GET_REPO, &LIST_REPOS, &MOD_REPO])
    .when(|view| repositories(view).map(drop).map_err(|error| error.message().into()));

/// A repository's arguments. They are open-ended, as any option of a `.repo` file may be one.
#[derive(Clone)]
struct Settings(Dict);

impl Settings {
    fn new(given: Keywords) -> Self {
        Self(given.public())
    }

    fn get<T: FromValue>(&self, name: &str) -> Result<Option<T>> {
        Option::from_value(self.0.get(name).unwrap_or_default()).map_err(|error| {
            error.reword(ErrorKind::Invocation, |cause| format!("Invalid '{name}': {cause}"))
        })
    }
}

/// How a repository stands against what a state asks for.
struct Comparison {
    /// Empty if there is no such repository.
    current: Dict,
    wanted: Dict,
    is_settled: bool,
    /// Changes that the repository's own settings do not show.
    side_effects: Dict,
    creates: Vec<Expected>,
}

/// One package manager's list of repositories.
trait Repositories {
    fn list(&self, view: &View, settings: &Settings) -> Result<Dict>;

    /// Empty if there is no such repository.
    fn get(&self, view: &View, repo: &str, settings: &Settings) -> Result<Dict>;

    /// Whether [`Self::delete`] has something to delete.
    fn has(&self, view: &View, repo: &str, settings: &Settings) -> Result<bool> {
        Ok(!self.get(view, repo, settings)?.is_empty())
    }

    fn compare(&self, view: &View, repo: &str, settings: &Settings) -> Result<Comparison>;

    fn modify(&self, context: &Context, repo: &str, settings: &Settings) -> Result<Dict>;

    fn delete(&self, context: &Context, repo: &str, settings: &Settings) -> Result<Value>;
}

fn repositories(view: &View) -> Result<&'static dyn Repositories> {
    match manager(view) {
        Ok(Manager::Apt) => Ok(&apt::Apt),
        Ok(Manager::Dnf) => Ok(&yum::Yum),
        Ok(Manager::Zypper) => Ok(&zypper::Zypper),
        _ => bail!(Unavailable, "Repo management not implemented on this platform"),
    }
}

/// Reads a configuration file so that writing it back loses nothing.
fn read_text(path: &str) -> Result<String> {
    match String::from_utf8(brine_host::read_regular(path)?) {
        Ok(text) => Ok(text.trim_start_matches('\u{feff}').into()),
        Err(_) => bail!(Execution, "{path} is not UTF-8 text"),
    }
}

/// The files of a folder whose names end in one of these ways, sorted.
fn files_in(folder: &str, endings: &[&str]) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = (entries.map(|entry| entry.path()).filter(|path| path.is_file()))
        .map(|path| path.to_string_lossy().into_owned())
        .filter(|path| endings.iter().any(|ending| path.ends_with(ending)))
        .collect();
    paths.sort();
    paths
}

/// Writes a file that anyone may read, unless it exists and says otherwise.
fn write_public(context: &Context, path: &str, contents: impl AsRef<[u8]>) -> Result<()> {
    let is_new = !std::path::Path::new(path).exists();
    let access = if is_new { brine_host::Access::mode(0o644) } else { brine_host::Access::KEEP };
    context.writer().replace_file(path, contents, access)
}

/// Returns every repository: by URI on apt, and by name elsewhere.
///
///     salt '*' pkg.list_repos
#[function]
fn list_repos(view: &View, kwargs: Keywords) -> Result<Dict> {
    repositories(view)?.list(view, &Settings::new(kwargs))
}

/// Returns the settings of one repository, or an empty dict.
///
///     salt '*' pkg.get_repo 'deb http://apt.example.com/debian bookworm main'
#[function]
fn get_repo(view: &View, repo: &str, kwargs: Keywords) -> Result<Dict> {
    repositories(view)?.get(view, repo, &Settings::new(kwargs))
}

/// Adds or changes a repository. The state `pkgrepo.managed` explains the arguments.
///
///     salt '*' pkg.mod_repo epel enabled=False
#[function]
fn mod_repo(
    context: &Context,
    repo: &str,
    #[default("base")] saltenv: Str,
    #[default(true)] aptkey: bool,
    kwargs: Keywords,
) -> Result<Dict> {
    let settings = Settings::new(kwargs);
    // Elsewhere, every setting is an option for the repository's file.
    if manager(context)? == Manager::Apt {
        settings.0.update(&dict! { "saltenv" => saltenv, "aptkey" => aptkey });
    }
    repositories(context)?.modify(context, repo, &settings)
}

/// Removes a repository, and its file if that holds no other.
///
///     salt '*' pkg.del_repo epel
#[function]
fn del_repo(context: &Context, repo: &str, kwargs: Keywords) -> Result<Value> {
    repositories(context)?.delete(context, repo, &Settings::new(kwargs))
}
