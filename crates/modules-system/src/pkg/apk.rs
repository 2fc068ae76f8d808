//! The provider for Alpine.

use std::cmp::Ordering;
use std::rc::Rc;

use brine_host::Output;
use brine_runtime::prelude::*;

use super::contents::{Contents, Files};
use super::listing::{Offers, cached_inventory, newest, offers, operands, spelled};
use super::provider::{Direction, Inventory, Item, Options, Provider, Versions};
use crate::tool::{self, flags, option};

const LOCK_PATIENCE_SECONDS: &str = "1800";

pub struct Apk;

fn ask(view: &View, arguments: &[&str], repository: Option<&str>, names: &[&str]) -> Result<String> {
    let command = tool::command(view, "apk")?.args(arguments).args(option("--repository", repository));
    let output = view.host().probe(&command.args(operands(names)?))?;
    if !output.succeeded() {
        bail!(Execution, "apk failed: {}", tool::complaint(&output));
    }
    Ok(output.stdout_text())
}

fn change(context: &Context, options: &Options, action: &[&str], names: &[String]) -> Result<Output> {
    if options.only_download() {
        bail!(Invocation, "apk does not support 'downloadonly'");
    }
    let command = options.with_environment(tool::command(context, "apk")?)?.args(action);
    let command =
        command.args(["--wait", LOCK_PATIENCE_SECONDS]).args(option("--repository", options.repository()));
    context
        .writer()
        .run(&command.args(flags([("--allow-untrusted", options.skip_verify)])).args(operands(names)?))
}

/// Reads lines of `NAME-VERSION-rRELEASE`.
fn packages(listing: &str) -> impl Iterator<Item = (String, String)> {
    listing.lines().filter(|line| !line.contains(' ')).filter_map(|line| {
        let (name, version) = line.split_at(line.rmatch_indices('-').nth(1)?.0);
        Some((name.into(), version.trim_start_matches('-').into()))
    })
}

/// In the order that apk-package(5) gives them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Suffix {
    Before(usize, u128),
    End,
    After(usize, u128),
}

/// The numbers, letter, suffixes and release of a version, in an order that sorts it.
fn sort_key(version: &str) -> (Vec<u128>, &str, Vec<Suffix>, u128) {
    let number = |digits: &str| digits.parse().unwrap_or(0);
    let (version, release) = version.rsplit_once("-r").unwrap_or((version, ""));
    let mut parts = version.split('~').next().unwrap_or_default().split('_');
    let head = parts.next().unwrap_or_default();
    let (numbers, letter) = head.split_at(head.trim_end_matches(|it: char| it.is_ascii_alphabetic()).len());
    let suffix = |part: &str| {
        let (word, digits) = part.split_at(part.trim_end_matches(|it: char| it.is_ascii_digit()).len());
        let rank = |words: &[&str]| words.iter().position(|known| *known == word);
        match rank(&["alpha", "beta", "pre", "rc"]) {
            Some(rank) => Suffix::Before(rank, number(digits)),
            None => Suffix::After(rank(&["cvs", "svn", "git", "hg", "p"]).unwrap_or(0), number(digits)),
        }
    };
    (
        numbers.split('.').map(number).collect(),
        letter,
        parts.map(suffix).chain([Suffix::End]).collect(),
        number(release),
    )
}

impl Provider for Apk {
    fn inventory(&self, view: &View) -> Result<Rc<Inventory>> {
        cached_inventory(view, &["/lib/apk/db/installed"], &[], || {
            Ok(Inventory {
                installed: packages(&ask(view, &["info", "-v"], None, &[])?).collect(),
                ..Inventory::default()
            })
        })
    }

    fn compare_versions(&self, left: &str, right: &str) -> Ordering {
        sort_key(left).cmp(&sort_key(right))
    }

    fn normalize_name(&self, _: &View, name: &str) -> Result<String> {
        Ok(name.into())
    }

    fn candidates(&self, view: &View, names: &[&str], options: &Options) -> Result<Versions> {
        Ok(newest(offers(self, packages(&ask(view, &["search", "--exact"], options.repository(), names)?))))
    }

    fn available(&self, view: &View, names: &[&str]) -> Result<Offers> {
        Ok(offers(self, packages(&ask(view, &["search", "--exact", "--all"], None, names)?)))
    }

    fn upgrades(&self, view: &View, _: bool, options: &Options) -> Result<Versions> {
        let steps = ask(view, &["upgrade", "-s"], options.repository(), &[])?;
        let upgrade = |line: &str| {
            let (name, versions) = line.split_once(" Upgrading ")?.1.split_once(' ')?;
            Some((name.into(), versions.split_once("-> ")?.1.trim_end_matches(')').into()))
        };
        Ok(steps.lines().filter_map(upgrade).collect())
    }

    fn inspect(&self, view: &View, path: &str) -> Result<(String, String)> {
        let output = view.host().probe(&tool::command(view, "tar")?.args(["-xzOf", path, ".PKGINFO"]))?;
        let text = output.stdout_text();
        let field = |label| text.lines().find_map(|line| line.strip_prefix(label)).map(String::from);
        match field("pkgname = ").zip(field("pkgver = ")) {
            Some(package) => Ok(package),
            None => bail!(Execution, "Unable to get info for {path}: {}", output.stderr_text()),
        }
    }

    fn refresh(&self, context: &Context, _: Option<f64>, _: bool) -> Result<Value> {
        let command = tool::command(context, "apk")?.args(["update", "--wait", LOCK_PATIENCE_SECONDS]);
        let output = context.writer().run(&command)?;
        if !output.succeeded() {
            bail!(Execution, "{}", tool::complaint(&output));
        }
        Ok(true.into())
    }

    fn install(
        &self,
        context: &Context,
        items: &[Item],
        direction: Direction,
        options: &Options,
    ) -> Result<Output> {
        let inventory = self.inventory(context)?;
        let is_there =
            |item: &Item| matches!(item, Item::Named { name, .. } if inventory.installed.contains_key(name));
        let action: &[_] = match direction {
            Direction::Reinstall => &["fix", "--reinstall"],
            _ if items.iter().any(is_there) => &["add", "--upgrade"],
            _ => &["add"],
        };
        change(context, options, action, &spelled(items, '='))
    }

    fn remove(&self, context: &Context, names: &[String], purge: bool, options: &Options) -> Result<Output> {
        change(context, options, if purge { &["del", "--purge"] } else { &["del"] }, names)
    }

    fn upgrade(&self, context: &Context, names: &[String], _: bool, options: &Options) -> Result<Output> {
        change(context, options, &["upgrade"], names)
    }

    fn set_held(&self, _: &Context, names: &[&str], _: bool) -> Result<()> {
        if !names.is_empty() {
            bail!(Invocation, "apk has no holds; install the package with a 'version' to pin it");
        }
        Ok(())
    }
}

impl Contents for Apk {
    fn owner(&self, view: &View, path: &str) -> Result<String> {
        let command = tool::command(view, "apk")?.args(["info", "-W"]).args(operands(&[path])?);
        let answer = view.host().probe(&command)?.stdout_text();
        Ok(answer.rsplit_once(" is owned by ").map_or("", |(_, package)| package).into())
    }

    fn files(&self, view: &View, names: &[String]) -> Result<Files> {
        let (inventory, mut files) = (self.inventory(view)?, Files::default());
        for name in inventory.installed.keys().filter(|name| names.is_empty() || names.contains(name)) {
            let listing = ask(view, &["info", "-L"], None, &[name])?;
            files.by_package.insert(name.clone(), listing.lines().skip(1).map(Into::into).collect());
        }
        Ok(files)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suffixes_come_before_or_after_a_release() {
        let ascending = "1.2_alpha 1.2_rc1 1.2_rc10 1.2-r0 1.2-r10 1.2_git2024 1.2_p1 1.2a 1.2.1 1.10";
        assert!(ascending.split(' ').is_sorted_by(|left, right| Apk.compare_versions(left, right).is_lt()));
    }
}
