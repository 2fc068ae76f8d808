//! The provider for SUSE.

pub mod functions;

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::rc::Rc;

use brine_host::{Command, Output};
use brine_runtime::prelude::*;

use super::advisories::{Advisories, Advisory};
use super::listing::{Offers, newest, offers, operands, search_failed, spelled};
use super::provider::{Direction, Inventory, Item, Options, Provider, Versions};
use super::rpm;
use crate::arguments::grain;
use crate::tool::{self, flags, option};

/// Updates or a restart are due, or a repository was skipped.
const INFORMATIVE_CODES: [i32; 5] = [100, 101, 102, 103, 106];
const NOTHING_FOUND: [i32; 2] = [6, 104];
const LOCKS: &str = "/etc/zypp/locks";
const LOCK_PATIENCE_SECONDS: &str = "1800";

pub struct Zypper;

fn unattended(command: Command) -> Command {
    command.env("ZYPP_LOCK_TIMEOUT", LOCK_PATIENCE_SECONDS).arg("--non-interactive")
}

/// Runs zypper for a change that must work, and returns what it printed.
pub fn run(
    context: &Context,
    arguments: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>,
) -> Result<String> {
    let output = context.writer().run(&unattended(tool::command(context, "zypper")?).args(arguments))?;
    if !output.succeeded() && !INFORMATIVE_CODES.contains(&output.code) {
        bail!(Execution, "Zypper command failure: {}", tool::complaint(&output));
    }
    Ok(output.stdout_text())
}

fn change(context: &Context, options: &Options, action: &[&str], names: &[String]) -> Result<Output> {
    let command = unattended(options.with_environment(tool::scoped_command(context, "zypper")?)?);
    let mut command =
        command.arg("--no-refresh").args(flags([("--no-gpg-checks", options.skip_verify)])).args(action);
    if action != ["remove"] {
        let source = if action.contains(&"update") { "--repo" } else { "--from" };
        command = command.arg("--auto-agree-with-licenses").args(option(source, options.repository())).args(
            flags([
                ("--download-only", options.only_download()),
                ("--no-recommends", options.install_recommends == Some(false)),
            ]),
        );
    }
    let output = context.writer().run(&command.args(operands(names)?))?;
    Ok(if INFORMATIVE_CODES.contains(&output.code) { Output { code: 0, ..output } } else { output })
}

/// The rows of one of zypper's tables, each by its headings.
fn rows(table: &str) -> impl Iterator<Item = BTreeMap<&str, &str>> {
    let mut lines = table.lines().filter(|line| line.contains('|')).map(|row| row.split('|').map(str::trim));
    let headings: Vec<_> = lines.next().into_iter().flatten().collect();
    lines.map(move |cells| headings.iter().copied().zip(cells).collect())
}

/// The name and version in each row.
fn parse_table(table: &str, native: &str) -> Vec<(String, String)> {
    let package = |row: BTreeMap<&str, &str>| {
        let cell = |heading: &str| row.get(heading).copied();
        Some((
            rpm::qualify(cell("Name")?, cell("Arch")?, native),
            cell("Version").or(cell("Available Version"))?.into(),
        ))
    };
    rows(table).filter_map(package).collect()
}

fn table(view: &View, action: &[&str], repository: Option<&str>, names: &[&str]) -> Result<String> {
    let command = unattended(tool::command(view, "zypper")?).args(["--no-refresh", "--quiet", "--no-abbrev"]);
    let output =
        view.host().probe(&command.args(action).args(option("--repo", repository)).args(operands(names)?))?;
    if !output.succeeded()
        && !INFORMATIVE_CODES.contains(&output.code)
        && !NOTHING_FOUND.contains(&output.code)
    {
        search_failed(names, &tool::complaint(&output))?;
    }
    Ok(output.stdout_text())
}

/// The one package that provides a capability. Any other name stays as it is.
pub fn real_name(view: &View, name: &str) -> Result<String> {
    let table = table(view, &["search", "--provides", "--match-exact", "--type", "package"], None, &[name])?;
    let providers: Vec<_> = rows(&table).filter_map(|row| row.get("Name").copied()).collect();
    if providers.len() > 1 && !providers.contains(&name) {
        log::warn!("Found ambiguous match for capability '{name}'.");
    }
    Ok(if let [only] = providers[..] { only } else { name }.into())
}

pub fn advisories(view: &View) -> Result<Advisories> {
    let advisory = |row: BTreeMap<&str, &str>| {
        let (is_installed, summary) = (row.get("S")?.starts_with('i'), Value::from(*row.get("Summary")?));
        Some((String::from(*row.get("Name")?), Advisory { is_installed, summary }))
    };
    Ok(rows(&table(view, &["search", "--type", "patch"], None, &[])?).filter_map(advisory).collect())
}

pub fn install_advisories(context: &Context, ids: &[String], options: &Options) -> Result<Output> {
    change(context, options, &["install", "--type", "patch"], ids)
}

impl Zypper {
    fn list(&self, view: &View, action: &[&str], repository: Option<&str>, names: &[&str]) -> Result<Offers> {
        Ok(offers(self, parse_table(&table(view, action, repository, names)?, &grain(view, "osarch"))))
    }

    fn search(&self, view: &View, repository: Option<&str>, names: &[&str]) -> Result<Offers> {
        self.list(view, &["search", "--details", "--match-exact", "--type", "package"], repository, names)
    }
}

impl Provider for Zypper {
    fn inventory(&self, view: &View) -> Result<Rc<Inventory>> {
        rpm::inventory(view, self, &[LOCKS], |line| line.strip_prefix("solvable_name: "))
    }

    fn compare_versions(&self, left: &str, right: &str) -> Ordering {
        rpm::compare(left, right)
    }

    fn normalize_name(&self, view: &View, name: &str) -> Result<String> {
        Ok(rpm::normalize_name(view, name))
    }

    fn candidates(&self, view: &View, names: &[&str], options: &Options) -> Result<Versions> {
        self.search(view, options.repository(), names).map(newest)
    }

    fn available(&self, view: &View, names: &[&str]) -> Result<Offers> {
        self.search(view, None, names)
    }

    fn upgrades(&self, view: &View, _: bool, options: &Options) -> Result<Versions> {
        self.list(view, &["list-updates"], options.repository(), &[]).map(newest)
    }

    fn inspect(&self, view: &View, path: &str) -> Result<(String, String)> {
        rpm::inspect(view, path)
    }

    fn refresh(&self, context: &Context, _: Option<f64>, _: bool) -> Result<Value> {
        let progress = run(context, ["refresh", "--force"])?;
        let news =
            progress.lines().filter(|line| line.starts_with("Building") || line.starts_with("Repository"));
        let news = news.filter_map(|line| Some((line.split('\'').nth(1)?, line.starts_with("Building"))));
        Ok(news.collect::<Dict>().into())
    }

    fn install(
        &self,
        context: &Context,
        items: &[Item],
        direction: Direction,
        options: &Options,
    ) -> Result<Output> {
        let action: &[_] = match direction {
            Direction::Forward if options.only_upgrade => &["update"],
            Direction::Forward => &["install"],
            Direction::Downgrade => &["install", "--oldpackage"],
            Direction::Reinstall => &["install", "--force"],
        };
        change(context, options, action, &spelled(items, '='))
    }

    fn remove(&self, context: &Context, names: &[String], _: bool, options: &Options) -> Result<Output> {
        change(context, options, &["remove"], names)
    }

    fn upgrade(
        &self,
        context: &Context,
        names: &[String],
        may_remove: bool,
        options: &Options,
    ) -> Result<Output> {
        change(
            context,
            options,
            &[if may_remove && names.is_empty() { "dist-upgrade" } else { "update" }],
            names,
        )
    }

    fn set_held(&self, context: &Context, names: &[&str], held: bool) -> Result<()> {
        let action = if held { "addlock" } else { "removelock" };
        if names.is_empty() {
            Ok(())
        } else {
            run(context, [action].into_iter().chain(operands(names)?)).map(drop)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_are_found_by_their_headings() {
        let table = "\nS | Repository | Name | Current Version | Available Version | Arch\n--+--+--\n\
            v | Main       | ta   | 1.0-1           | 2.0-1             | i586\n";
        assert_eq!(parse_table(table, "x86_64"), [("ta.i586".into(), "2.0-1".into())]);
    }
}
