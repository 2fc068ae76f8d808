//! The provider for Debian and its relatives.

pub mod contents;
mod database;
pub mod functions;
mod parse;
mod version;

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use brine_host::{Command, Output};
use brine_runtime::prelude::*;

use super::listing::spelled;
use super::provider::{Direction, Inventory, Item, Options, Provider, Versions};
use crate::fetching::fetch;
use crate::tool::{self, flags, option};

const LISTS: &str = "/var/lib/apt/lists";
const NO_QUESTIONS: [(&str, &str); 4] = [
    ("APT_LISTBUGS_FRONTEND", "none"),
    ("APT_LISTCHANGES_FRONTEND", "none"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("UCF_FORCE_CONFFOLD", "1"),
];
const LOCK_RETRY_INTERVAL: Duration = Duration::from_secs(2);
/// Half an hour, which outlasts the unattended upgrade of a machine that has just booted.
const LOCK_RETRIES: u32 = 900;

pub struct Apt;

/// `apt-get`, set to ask no questions.
fn apt_get(view: &View, options: &Options) -> Result<Command> {
    let command = options.with_environment(tool::scoped_command(view, "apt-get")?)?;
    Ok(NO_QUESTIONS
        .iter()
        .fold(command, |command, (name, value)| command.env(name, value))
        .args(["-q", "-y"]))
}

/// What installing and upgrading have in common.
fn apt_get_unpacking(view: &View, options: &Options) -> Result<Command> {
    let configuration: &[_] = if options.force_conf_new { &["confnew"] } else { &["confold", "confdef"] };
    let configuration = configuration.iter().map(|choice| format!("-oDPkg::Options::=--force-{choice}"));
    Ok(apt_get(view, options)?.args(configuration).args(option("-t", options.repository())).args(flags([
        ("--force-yes", options.force_yes),
        ("--allow-unauthenticated", options.skip_verify),
        ("--allow-downgrades", options.allow_downgrades),
        ("--download-only", options.only_download()),
        ("--install-recommends", options.install_recommends == Some(true)),
        ("--no-install-recommends", options.install_recommends == Some(false)),
    ])))
}

/// Runs a command once no other package manager holds the lock.
fn run_in_turn(context: &Context, command: &Command) -> Result<Output> {
    for attempt in 0..LOCK_RETRIES {
        let output = context.writer().run(command)?;
        let complaint = output.stderr_text();
        if output.succeeded()
            || !(complaint.contains("Could not get lock") || complaint.contains("locked by another"))
        {
            return Ok(output);
        }
        if attempt == 0 {
            log::warn!("Waiting for dpkg lock release");
        }
        context.host().cancel.sleep(LOCK_RETRY_INTERVAL)?;
    }
    context.writer().run(command)
}

/// Runs one of apt's tools to look. Where apt has no binary cache, it makes none.
fn ask(
    view: &View,
    program: &str,
    arguments: &[&str],
    repository: Option<&str>,
    names: &[&str],
) -> Result<Output> {
    let has_cache = std::path::Path::new("/var/cache/apt/pkgcache.bin").exists();
    let command = tool::command(view, program)?
        .args(flags([("-oDir::Cache::pkgcache=", !has_cache), ("-oDir::Cache::srcpkgcache=", !has_cache)]));
    let command = command.args(option("-t", repository));
    view.host().probe(&command.args(arguments).arg("--").args(names))
}

fn dpkg(view: &View, action: &str, subject: &str) -> Result<String> {
    Ok(view.host().probe(&tool::command(view, "dpkg")?.args([action, "--", subject]))?.stdout_text())
}

/// Gives dpkg lines of `PACKAGE SELECTION`.
fn select(context: &Context, lines: String) -> Result<()> {
    let output = run_in_turn(context, &tool::command(context, "dpkg")?.arg("--set-selections").stdin(lines))?;
    if !output.succeeded() {
        bail!(Execution, "Running dpkg --set-selections failed: {}", tool::complaint(&output));
    }
    Ok(())
}

fn preseed(context: &Context, source: &str, options: &Options) -> Result<()> {
    let Some(path) = fetch(context, source, options.saltenv.clone())? else {
        bail!(Execution, "Unable to cache debconf file {source}");
    };
    let output =
        context.writer().run(&tool::command(context, "debconf-set-selections")?.args(["--", &path]))?;
    if !output.succeeded() {
        bail!(Execution, "Unable to apply debconf file {source}: {}", tool::complaint(&output));
    }
    Ok(())
}

impl Provider for Apt {
    fn inventory(&self, view: &View) -> Result<Rc<Inventory>> {
        database::inventory(view)
    }

    fn has_selections(&self) -> bool {
        true
    }

    fn compare_versions(&self, left: &str, right: &str) -> Ordering {
        version::compare(left, right)
    }

    fn normalize_name(&self, view: &View, name: &str) -> Result<String> {
        Ok(match name.rsplit_once(':') {
            Some((package, architecture)) => {
                database::qualify(package, architecture, &self.inventory(view)?.architecture)
            }
            None => name.into(),
        })
    }

    fn candidates(&self, view: &View, names: &[&str], options: &Options) -> Result<Versions> {
        let output = ask(view, "apt-cache", &["-q", "policy"], options.repository(), names)?;
        Ok(parse::candidates(&output.stdout_text()))
    }

    fn available(&self, view: &View, names: &[&str]) -> Result<BTreeMap<String, Vec<String>>> {
        let output =
            ask(view, "apt-cache", &[if names.is_empty() { "dumpavail" } else { "show" }], None, names)?;
        let (listing, inventory) = (output.stdout_text(), self.inventory(view)?);
        let mut available = BTreeMap::<_, Vec<_>>::new();
        for stanza in database::stanzas(&listing) {
            available
                .entry(stanza.name(&inventory.architecture))
                .or_default()
                .push(stanza.version.to_owned());
        }
        Ok(available)
    }

    fn upgrades(&self, view: &View, may_remove: bool, options: &Options) -> Result<Versions> {
        let arguments =
            ["--just-print", "-oDir::Log::Planner=", if may_remove { "dist-upgrade" } else { "upgrade" }];
        let output = ask(view, "apt-get", &arguments, options.repository(), &[])?;
        if !output.succeeded() {
            bail!(Execution, "Failed to get upgrades: {}", tool::complaint(&output));
        }
        Ok(parse::simulated(&output.stdout_text(), "Conf"))
    }

    fn inspect(&self, view: &View, path: &str) -> Result<(String, String)> {
        if !std::path::Path::new(path).is_file() {
            bail!(Execution, "{path} does not exist on minion");
        }
        let output = view.host().probe(&tool::command(view, "dpkg-deb")?.args(["--field", "--", path]))?;
        let control = output.stdout_text();
        match database::stanzas(&control).next() {
            Some(stanza) => Ok((stanza.name(&self.inventory(view)?.architecture), stanza.version.into())),
            None => bail!(Execution, "Unable to get info for {path}: {}", output.stderr_text()),
        }
    }

    fn refresh(&self, context: &Context, max_age: Option<f64>, strict: bool) -> Result<Value> {
        let age = || Some(std::fs::metadata(LISTS).ok()?.modified().ok()?.elapsed().ok()?.as_secs_f64());
        if max_age.zip(age()).is_some_and(|(limit, age)| age < limit) {
            return Ok(Dict::new().into());
        }
        let output = run_in_turn(context, &tool::command(context, "apt-get")?.args(["-q", "update"]))?;
        if !output.succeeded() {
            bail!(Execution, "{}", tool::complaint(&output));
        }
        let (sources, failed) = parse::refreshed(&output.stdout_text());
        if strict && !failed.is_empty() {
            bail!(Execution, "Error getting repos: {}", failed.join(", "));
        }
        Ok(sources.into())
    }

    fn install(
        &self,
        context: &Context,
        items: &[Item],
        direction: Direction,
        options: &Options,
    ) -> Result<Output> {
        options.debconf.iter().try_for_each(|source| preseed(context, source, options))?;
        let arguments = spelled(items, '=');
        let command = apt_get_unpacking(context, options)?.args(flags([
            ("--only-upgrade", options.only_upgrade),
            ("--allow-downgrades", direction == Direction::Downgrade),
            ("--reinstall", direction == Direction::Reinstall),
        ]));
        run_in_turn(context, &command.args(["install", "--"]).args(arguments))
    }

    fn remove(&self, context: &Context, names: &[String], purge: bool, options: &Options) -> Result<Output> {
        run_in_turn(
            context,
            &apt_get(context, options)?.args([if purge { "purge" } else { "remove" }, "--"]).args(names),
        )
    }

    fn upgrade(
        &self,
        context: &Context,
        names: &[String],
        may_remove: bool,
        options: &Options,
    ) -> Result<Output> {
        let action: &[_] = match (names, may_remove) {
            ([], true) => &["dist-upgrade"],
            ([], false) => &["upgrade"],
            _ => &["--only-upgrade", "install", "--"],
        };
        run_in_turn(context, &apt_get_unpacking(context, options)?.args(action).args(names))
    }

    fn set_held(&self, context: &Context, names: &[&str], held: bool) -> Result<()> {
        if let Some(name) = names.iter().find(|name| name.contains(char::is_whitespace)) {
            bail!(Invocation, "'{name}' is not a package name");
        }
        let lines = names.iter().map(|name| format!("{name} {}\n", if held { "hold" } else { "install" }));
        if names.is_empty() { Ok(()) } else { select(context, lines.collect()) }
    }
}
