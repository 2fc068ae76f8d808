//! The `virtualenv.managed` state.

use std::collections::BTreeSet;
use std::path::Path;

use brine_host::{Command, read_regular};
use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_toolkit::arguments::CommaList;

use super::create::{Creation, python_of};
use crate::pip::install::{Install, items};
use crate::pip::requirement::Requirement;
use crate::tool::{as_user, given, installation, unanswered};

/// Makes sure that a virtual environment exists, with the packages of `requirements` and `pip_pkgs` in it.
///
/// The arguments are those of `virtualenv.create` and `pip.install`, some of the latter after `pip_`.
/// `clear` makes the environment anew on every run.
///
///     /srv/app/venv:
///       virtualenv.managed:
///         - requirements: salt://app/requirements.txt
#[state(order = "name venv_bin requirements system_site_packages distribute use_wheel clear python \
             extra_search_dir never_download prompt user cwd index_url extra_index_url pre_releases \
             no_deps pip_download pip_download_cache pip_exists_action pip_ignore_installed proxy use_vt \
             env_vars no_use_wheel pip_upgrade pip_pkgs pip_no_cache_dir pip_cache_dir \
             process_dependency_links no_binary")]
pub fn managed(
    view: &View,
    name: String,
    #[group] creation: Creation,
    pip_pkgs: Option<CommaList>,
    #[group] options: PipOptions,
    _kwargs: Keywords,
) -> Result<Plan> {
    let install = options.into_install(&name, creation.user.clone());
    let environment = Environment { name, creation, install, packages: items(&pip_pkgs).to_vec() };
    environment.plan(view)
}

#[derive(Params)]
pub struct PipOptions {
    requirements: Option<CommaList>,
    #[default(false)]
    use_wheel: bool,
    cwd: Option<String>,
    index_url: Option<String>,
    extra_index_url: Option<String>,
    #[default(false)]
    pre_releases: bool,
    #[default(false)]
    no_deps: bool,
    pip_download: Option<String>,
    pip_download_cache: Option<String>,
    pip_exists_action: Option<String>,
    #[default(false)]
    pip_ignore_installed: bool,
    proxy: Option<Value>,
    env_vars: Option<Value>,
    #[default(false)]
    no_use_wheel: bool,
    #[default(false)]
    pip_upgrade: bool,
    #[default(false)]
    pip_no_cache_dir: bool,
    pip_cache_dir: Option<String>,
    #[default(false)]
    process_dependency_links: bool,
    no_binary: Option<CommaList>,
    find_links: Option<CommaList>,
    #[default(false)]
    no_index: bool,
    trusted_host: Option<CommaList>,
    cert: Option<String>,
    extra_args: Option<Vec<Value>>,
}

impl PipOptions {
    fn into_install(self, environment: &str, user: Option<String>) -> Install {
        Install {
            bin_env: Some(environment.into()),
            user,
            requirements: self.requirements,
            use_wheel: self.use_wheel,
            cwd: self.cwd,
            index_url: self.index_url,
            extra_index_url: self.extra_index_url,
            pre_releases: self.pre_releases,
            no_deps: self.no_deps,
            download: self.pip_download,
            download_cache: self.pip_download_cache,
            exists_action: self.pip_exists_action,
            ignore_installed: self.pip_ignore_installed,
            proxy: self.proxy,
            env_vars: self.env_vars,
            no_use_wheel: self.no_use_wheel,
            upgrade: self.pip_upgrade,
            no_cache_dir: self.pip_no_cache_dir,
            cache_dir: self.pip_cache_dir,
            process_dependency_links: self.process_dependency_links,
            no_binary: self.no_binary,
            find_links: self.find_links,
            no_index: self.no_index,
            trusted_host: self.trusted_host,
            cert: self.cert,
            extra_args: self.extra_args,
            ..Install::default()
        }
    }
}

struct Environment {
    name: String,
    creation: Creation,
    install: Install,
    packages: Vec<String>,
}

impl Environment {
    fn plan(self, view: &View) -> Result<Plan> {
        let name = &self.name;
        let mut listed = self.packages.clone();
        for file in items(&self.install.requirements) {
            match requirements_text(view, file)? {
                Some(text) => {
                    listed.extend(text.lines().filter_map(|line| line.split(" #").next()).map(Into::into))
                }
                None => return Ok(Plan::failed(format!("pip requirements file '{file}' not found"))),
            }
        }
        let exists = python_of(name).exists();
        let preview = if !exists {
            Outcome::pending(format!("Virtualenv {name} is set to be created"))
        } else if self.creation.clear {
            Outcome::pending(format!("Virtualenv {name} is set to be cleared"))
                .with_changes(self.losses(view)?)
        } else if !self.has_packages() {
            return Ok(Plan::satisfied("virtualenv exists")
                .in_dry_run(format!("Virtualenv {name} is already created")));
        } else if self.lacks_any(view, &listed) {
            Outcome::pending(format!("Packages are set to be installed in virtualenv {name}"))
        } else {
            let preview = Outcome::succeeded(format!("Virtualenv {name} is already created"));
            return Ok(Plan::change(preview, move |context| {
                self.fill(context, Outcome::succeeded("virtualenv exists"))
            }));
        };
        let is_made = !exists || self.creation.clear;
        if is_made && let Err(error) = self.creation.command(view, name) {
            return Ok(unanswered(view, None, None, format!("Failed to create virtualenv: {error}")));
        }
        let (folder, losses) = (Expected::Directory(name.into()), preview.changes.copy());
        let action = move |context: &Context| {
            let outcome =
                if is_made { self.make(context, losses)? } else { Outcome::succeeded("virtualenv exists") };
            if outcome.result == Some(true) && self.has_packages() {
                self.fill(context, outcome)
            } else {
                Ok(outcome)
            }
        };
        Ok(installation(preview, action).creating([folder]))
    }

    fn has_packages(&self) -> bool {
        !self.packages.is_empty() || !items(&self.install.requirements).is_empty()
    }

    /// Whether a package is plainly missing. Options, URLs and lines with markers are left to pip.
    fn lacks_any(&self, view: &View, lines: &[String]) -> bool {
        let Ok(packages) = self.install.pip(view).and_then(|pip| pip.packages(view, None)) else {
            return true;
        };
        let plain =
            lines.iter().filter(|line| !line.contains(';')).filter_map(|line| Requirement::parse(line).ok());
        plain
            .filter(|requirement| requirement.name.is_some())
            .any(|requirement| requirement.met_by(&packages).is_none())
    }

    /// What clearing would lose.
    fn losses(&self, view: &View) -> Result<Dict> {
        Ok(
            dict! { "cleared_packages" => self.install.pip(view)?.freeze(view)?, "old" => self.python_version(view)? },
        )
    }

    /// Salt reads it from standard error, where only Python 2 prints it.
    fn python_version(&self, view: &View) -> Result<String> {
        let question =
            as_user(view, Command::new(python_of(&self.name)).arg("-V"), given(&self.creation.user), None);
        Ok(view.host().probe(&question)?.stderr_text())
    }

    fn make(&self, context: &Context, changes: Dict) -> Result<Outcome> {
        let output = self.creation.create(context, &self.name)?;
        if !output.succeeded() {
            return Ok(Outcome::failed(output.stdout_text() + &output.stderr_text()));
        }
        changes.insert("new", self.python_version(context)?);
        let comment =
            if self.creation.clear { "Cleared existing virtualenv" } else { "Created new virtualenv" };
        Ok(Outcome::succeeded(comment).with_changes(changes))
    }

    /// Installs the packages, and adds what came of it to the outcome so far.
    fn fill(&self, context: &Context, outcome: Outcome) -> Result<Outcome> {
        let complaint =
            self.install_packages(context, &outcome.changes).unwrap_or_else(|error| Some(error.to_string()));
        Ok(match complaint {
            Some(complaint) => {
                Outcome::failed(format!("{}\n{complaint}", outcome.comment)).with_changes(outcome.changes)
            }
            None => outcome,
        })
    }

    /// Records the changes, and gives what pip said if it failed.
    fn install_packages(&self, context: &Context, changes: &Dict) -> Result<Option<String>> {
        if let Some(refusal) = self.install.wheel_refusal(context)? {
            return Ok(Some(refusal));
        }
        let pip = self.install.pip(context)?;
        let before = BTreeSet::from_iter(pip.freeze(context)?);
        let output = self.install.install(context, &self.packages)?;
        let after = BTreeSet::from_iter(pip.freeze(context)?);
        if before != after {
            changes.insert(
                "packages",
                dict! { "new" => only_in(&after, &before), "old" => only_in(&before, &after) },
            );
        }
        Ok((!output.succeeded()).then(|| format!("{}\n{}", output.stdout_text(), output.stderr_text())))
    }
}

fn only_in(these: &BTreeSet<String>, others: &BTreeSet<String>) -> Value {
    let lines: Vec<_> = these.difference(others).collect();
    if lines.is_empty() { "".into() } else { lines.into() }
}

/// `None` if the file server lacks it. Any other file that cannot be read yet is left to pip.
fn requirements_text(view: &View, file: &str) -> Result<Option<String>> {
    if file.starts_with("salt://") {
        return Ok(view.query("cp.get_file_str", args![file])?.as_str().map(Into::into));
    }
    let bytes = Path::new(file).is_absolute().then(|| read_regular(file).ok()).flatten();
    Ok(Some(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()))
}
