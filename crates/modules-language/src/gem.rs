//! Ruby's gems.

mod functions;
mod states;

use std::path::PathBuf;

use brine_host::Command;
use brine_runtime::prelude::*;
use brine_toolkit::tool::{command, flags, operand, option, printed, run};

use crate::tool::{as_user, given, operands};

pub static FUNCTIONS: Module = Module::new(
    "gem",
    &[
        &functions::INSTALL,
        &functions::LIST,
        &functions::LIST_UPGRADES,
        &functions::SOURCES_ADD,
        &functions::SOURCES_LIST,
        &functions::SOURCES_REMOVE,
        &functions::UNINSTALL,
        &functions::UPDATE,
        &functions::UPDATE_SYSTEM,
        &functions::VERSION,
    ],
);

pub static STATES: Module = Module::new(
    "gem",
    &[&states::INSTALLED, &states::REMOVED, &states::SOURCES_ADD, &states::SOURCES_REMOVE],
);

/// Which `gem` runs, and as whom.
#[derive(Params)]
pub struct Gem {
    ruby: Option<String>,
    runas: Option<String>,
    gem_bin: Option<String>,
}

#[derive(Params)]
pub struct Install {
    version: Option<String>,
    #[default(false)]
    rdoc: bool,
    #[default(false)]
    ri: bool,
    #[default(false)]
    pre_releases: bool,
    proxy: Option<String>,
    source: Option<String>,
}

impl Gem {
    /// The folder of `rvm` or `rbenv`, if it is installed: the system's for root, or else the user's own.
    fn manager_root(&self, view: &View, manager: &str) -> Option<PathBuf> {
        let root = match given(&self.runas).filter(|user| *user != "root") {
            Some(user) => {
                PathBuf::from(&view.host().accounts().user_by_name(user)?.home).join(format!(".{manager}"))
            }
            None => PathBuf::from("/usr/local").join(manager),
        };
        root.join("bin").join(manager).is_file().then_some(root)
    }

    fn command(&self, view: &View) -> Result<Command> {
        let ruby = given(&self.ruby);
        let program = if let Some(program) = given(&self.gem_bin) {
            command(view, program)?
        } else if let Some(root) = self.manager_root(view, "rvm") {
            Command::new(root.join("bin/rvm")).args([operand(ruby.unwrap_or("default"))?, "do", "gem"])
        } else if let Some(root) = self.manager_root(view, "rbenv") {
            let rbenv = Command::new(root.join("bin/rbenv")).args(["exec", "gem"]).env("RBENV_ROOT", root);
            ruby.into_iter().fold(rbenv, |rbenv, ruby| rbenv.env("RBENV_VERSION", ruby))
        } else {
            if ruby.is_some() {
                log::warn!("Use of argument ruby found, but neither rvm or rbenv is installed");
            }
            command(view, "gem")?
        };
        Ok(as_user(view, program, given(&self.runas), None))
    }

    fn ask(&self, view: &View, words: &[&str]) -> Result<String> {
        printed(&view.host().probe(&self.command(view)?.args(words))?)
    }

    fn change(&self, context: &Context, words: &[&str]) -> Result<String> {
        printed(&run(context, &self.command(context)?.args(words))?)
    }

    /// The installed gems that match a pattern, each with its versions as `gem list` words them.
    fn list(&self, view: &View, pattern: &str) -> Result<Vec<(String, Vec<String>)>> {
        let words = if pattern.is_empty() { vec!["list"] } else { vec!["list", operand(pattern)?] };
        let listing = self.ask(view, &words)?;
        Ok(rows(&listing)
            .map(|(name, versions)| (name.into(), versions.split(", ").map(Into::into).collect()))
            .collect())
    }

    fn sources(&self, view: &View) -> Result<Vec<String>> {
        Ok(self.ask(view, &["sources"])?.lines().skip(2).map(Into::into).collect())
    }

    fn install(&self, context: &Context, gems: &[String], options: &Install) -> Result<String> {
        let mut install = self.command(context)?.arg("install").args(operands(gems)?);
        // In the environment, a password stays out of the process list.
        if let Some(proxy) = given(&options.proxy) {
            install = install.env("http_proxy", proxy).env("https_proxy", proxy);
        }
        let switches =
            [("--no-document", !options.rdoc || !options.ri), ("--prerelease", options.pre_releases)];
        let install = install.args(option("--version", given(&options.version))).args(flags(switches));
        printed(&run(context, &install.args(option("--source", given(&options.source))))?)
    }

    fn uninstall(&self, context: &Context, gems: &[String]) -> Result<String> {
        self.change(context, &[vec!["uninstall"], operands(gems)?, vec!["-a", "-x"]].concat())
    }
}

/// The lines of the form `name (details)`.
fn rows(listing: &str) -> impl Iterator<Item = (&str, &str)> {
    listing
        .lines()
        .filter_map(|line| line.strip_suffix(')')?.split_once(" ("))
        .filter(|row| !row.0.contains(' '))
}

/// Names, of which one string may hold several.
fn split_names(gems: &[String]) -> Vec<String> {
    gems.iter().flat_map(|names| names.split_whitespace()).map(Into::into).collect()
}
