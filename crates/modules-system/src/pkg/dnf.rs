//! The provider for Red Hat and its relatives: dnf, or yum where there is none.

pub mod groups;

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::rc::Rc;

use brine_host::{Command, Output};
use brine_runtime::prelude::*;

use super::advisories::{Advisories, Advisory};
use super::listing::{Offers, newest, offers, operands, search_failed};
use super::provider::{Direction, Inventory, Item, Options, Provider, Versions};
use super::rpm;
use crate::arguments::{CommaList, grain};
use crate::tool::{self, flags};

/// Those of dnf 4, yum and dnf 5.
const LOCKS: [&str; 3] = [
    "/etc/dnf/plugins/versionlock.list",
    "/etc/yum/pluginconf.d/versionlock.list",
    "/etc/dnf/versionlock.toml",
];
const UPDATES_AVAILABLE: i32 = 100;

pub struct Dnf;

pub fn program(view: &View) -> Option<&'static str> {
    ["dnf", "dnf5", "yum"].into_iter().find(|name| view.host().which(name).is_some())
}

/// The flags that choose repositories and override settings.
fn choices(options: &Options) -> Vec<String> {
    let each = |flag: &str, values: &Option<CommaList>| -> Vec<String> {
        values.iter().flat_map(|list| &list.0).map(|value| format!("--{flag}={value}")).collect()
    };
    let repositories = match options.repository() {
        Some(only) => vec!["--disablerepo=*".into(), format!("--enablerepo={only}")],
        None => [each("disablerepo", &options.disablerepo), each("enablerepo", &options.enablerepo)].concat(),
    };
    [repositories, each("disableexcludes", &options.disableexcludes), each("setopt", &options.setopt)]
        .concat()
}

fn quiet(view: &View, choices: &[String]) -> Result<Command> {
    Ok(tool::command(view, program(view).unwrap_or("dnf"))?.arg("--quiet").args(choices))
}

fn change(context: &Context, options: &Options, action: &[&str], names: &[String]) -> Result<Output> {
    let command =
        options.with_environment(tool::scoped_command(context, program(context).unwrap_or("dnf"))?)?;
    let weak = options.install_recommends.map(|wanted| format!("--setopt=install_weak_deps={wanted}"));
    let command = command
        .arg("-y")
        .args(choices(options))
        .args(weak)
        .args(flags([("--nogpgcheck", options.skip_verify)]));
    let download = flags([("--downloadonly", options.only_download())]);
    context.writer().run(&command.args(action).args(download).args(operands(names)?))
}

/// Reads rows of `NAME.ARCH VERSION REPOSITORY`, which yum wraps where a name is long.
fn parse_rows(listing: &str, native: &str) -> Vec<(String, String)> {
    let lines = listing.lines().take_while(|line| !line.starts_with("Obsoleting"));
    let words: Vec<_> = lines.flat_map(str::split_whitespace).collect();
    let package = |pair: &[&str]| {
        let [name, version] = pair else { return None };
        let (name, architecture) = rpm::split_architecture(name);
        let is_version = version.contains('-') && version.contains(|it: char| it.is_ascii_digit());
        Some((
            rpm::qualify(name, architecture.filter(|_| is_version)?, native),
            version.trim_start_matches("0:").into(),
        ))
    };
    words.windows(2).filter_map(package).collect()
}

/// The name in `NAME-EPOCH:VERSION-RELEASE.*`, `EPOCH:NAME-VERSION-RELEASE.*` or `name = "NAME"`.
fn held_by(line: &str) -> Option<&str> {
    if let Some(quoted) = line.strip_prefix("name = ") {
        return Some(quoted.trim_matches('"'));
    }
    let name =
        line.rsplitn(3, '-').nth(2).filter(|_| !line.starts_with(['#', '!']) && !line.contains(' '))?;
    name.rsplit(':').next()
}

pub fn advisories(view: &View) -> Result<Advisories> {
    let output = view.host().probe(&quiet(view, &[])?.args(["updateinfo", "list", "all"]))?;
    if !output.succeeded() {
        bail!(Execution, "Failed to list advisories: {}", tool::complaint(&output));
    }
    let (listing, mut updates) = (output.stdout_text(), BTreeMap::<_, Vec<_>>::new());
    for line in listing.lines() {
        let (is_installed, row) = line.strip_prefix("i ").map_or((false, line), |row| (true, row));
        if let [id, _, package] = row.split_whitespace().collect::<Vec<_>>()[..] {
            updates.entry(id).or_default().push((is_installed, package));
        }
    }
    let advisory = |updates: Vec<(bool, &str)>| Advisory {
        is_installed: updates.iter().all(|(is_installed, _)| *is_installed),
        summary: List::from_iter(updates.iter().map(|(_, package)| *package)).into(),
    };
    Ok(updates.into_iter().map(|(id, updates)| (id.into(), advisory(updates))).collect())
}

pub fn install_advisories(context: &Context, ids: &[String], options: &Options) -> Result<Output> {
    change(context, options, &["upgrade", &format!("--advisory={}", ids.join(","))], &[])
}

impl Dnf {
    fn list(&self, view: &View, choices: &[String], arguments: &[&str], names: &[&str]) -> Result<Offers> {
        let output = view.host().probe(&quiet(view, choices)?.args(arguments).args(operands(names)?))?;
        let complaint = tool::complaint(&output);
        if ![0, UPDATES_AVAILABLE].contains(&output.code) && !complaint.contains("No matching") {
            search_failed(names, &complaint)?;
        }
        Ok(offers(self, parse_rows(&output.stdout_text(), &grain(view, "osarch"))))
    }
}

impl Provider for Dnf {
    fn inventory(&self, view: &View) -> Result<Rc<Inventory>> {
        rpm::inventory(view, self, &LOCKS, held_by)
    }

    fn compare_versions(&self, left: &str, right: &str) -> Ordering {
        rpm::compare(left, right)
    }

    fn normalize_name(&self, view: &View, name: &str) -> Result<String> {
        Ok(rpm::normalize_name(view, name))
    }

    fn candidates(&self, view: &View, names: &[&str], options: &Options) -> Result<Versions> {
        self.list(view, &choices(options), &["list"], names).map(newest)
    }

    fn available(&self, view: &View, names: &[&str]) -> Result<Offers> {
        self.list(view, &[], &["list", "--showduplicates"], names)
    }

    fn upgrades(&self, view: &View, _: bool, options: &Options) -> Result<Versions> {
        self.list(view, &choices(options), &["check-update"], &[]).map(newest)
    }

    fn inspect(&self, view: &View, path: &str) -> Result<(String, String)> {
        rpm::inspect(view, path)
    }

    fn refresh(&self, context: &Context, _: Option<f64>, strict: bool) -> Result<Value> {
        let command = quiet(context, &[])?.arg("-y");
        context.writer().run(&command.clone().args(["clean", "expire-cache"]))?;
        let output = context.writer().run(&command.arg("check-update"))?;
        Ok(match output.code {
            0 => Value::None,
            UPDATES_AVAILABLE => true.into(),
            _ if strict => bail!(Execution, "{}", tool::complaint(&output)),
            _ => false.into(),
        })
    }

    fn install(
        &self,
        context: &Context,
        items: &[Item],
        direction: Direction,
        options: &Options,
    ) -> Result<Output> {
        let spell = |item: &Item| match item {
            Item::Named { name, version: Some(version) } => match rpm::split_architecture(name) {
                (name, Some(architecture)) => format!("{name}-{version}.{architecture}"),
                (name, None) => format!("{name}-{version}"),
            },
            Item::Named { name, version: None } | Item::File(name) => name.clone(),
        };
        let action = match direction {
            Direction::Forward if options.only_upgrade => "upgrade",
            Direction::Forward => "install",
            Direction::Downgrade => "downgrade",
            Direction::Reinstall => "reinstall",
        };
        change(context, options, &[action], &items.iter().map(spell).collect::<Vec<_>>())
    }

    fn remove(&self, context: &Context, names: &[String], _: bool, options: &Options) -> Result<Output> {
        change(context, options, &["remove"], names)
    }

    fn upgrade(&self, context: &Context, names: &[String], _: bool, options: &Options) -> Result<Output> {
        change(context, options, &["upgrade"], names)
    }

    fn set_held(&self, context: &Context, names: &[&str], held: bool) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        // yum deletes by the whole entry, in which a version follows the name.
        let is_pattern = !held && program(context) == Some("yum");
        let entries = operands(names)?
            .into_iter()
            .map(|name| if is_pattern { format!("*:{name}-[0-9]*") } else { name.into() });
        let command = quiet(context, &[])?.args(["versionlock", if held { "add" } else { "delete" }]);
        let output = context.writer().run(&command.args(entries))?;
        match tool::complaint(&output) {
            _ if output.succeeded() => Ok(()),
            complaint if complaint.contains("No such command") => {
                let plugin = if program(context) == Some("yum") { "yum" } else { "python3-dnf" };
                bail!(Invocation, "Cannot proceed, {plugin}-plugin-versionlock is not installed.")
            }
            complaint => bail!(Execution, "versionlock failed: {complaint}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_may_wrap_and_obsoletes_are_left_out() {
        let listing = "Available Packages\npython3.11.x86_64  2:3.11-1.el9  base\nlong-name.i686\n   1.0-1   @base\n\
            Obsoleting Packages\nnew.noarch 1-1 base\n";
        let expected = [("python3.11", "2:3.11-1.el9"), ("long-name.i686", "1.0-1")];
        assert_eq!(
            parse_rows(listing, "x86_64"),
            expected.map(|(name, version)| (name.into(), version.into()))
        );
    }

    #[test]
    fn each_tool_writes_its_locks_differently() {
        for line in ["a-b-0:1.0-1.el9.*", "0:a-b-1.0-1.el7.*", "name = \"a-b\""] {
            assert_eq!(held_by(line), Some("a-b"), "{line}");
        }
        for line in ["# Added on 2024-01-02", "!a-0:1.0-1.*", "comment = \"on 2024-01-02\"", ""] {
            assert_eq!(held_by(line), None, "{line}");
        }
    }
}
