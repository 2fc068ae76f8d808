//! dnf's groups of packages, and its environments, which are groups of groups.

use std::collections::{BTreeMap, BTreeSet};

use brine_runtime::prelude::*;

use super::{choices, program, quiet};
use crate::arguments::{CommaList, warn_of_unused};
use crate::pkg::listing::operands;
use crate::pkg::provider;
use crate::pkg::provider::Options;
use crate::pkg::transaction::install_by_name;

const KINDS: [&str; 4] = ["mandatory", "optional", "default", "conditional"];
const SECTIONS: [(&str, &str); 4] = [
    ("Installed Groups:", "installed"),
    ("Available Groups:", "available"),
    ("Installed Environment Groups:", "installed environments"),
    ("Available Environment Groups:", "available environments"),
];

#[derive(Debug, Default)]
pub struct Group {
    name: Option<String>,
    id: Option<String>,
    description: String,
    is_environment: bool,
    members: BTreeMap<&'static str, BTreeSet<String>>,
}

impl Group {
    /// dnf 4 lists members below a heading, and dnf 5 in a column after `:`.
    fn parse(listing: &str) -> Self {
        let (mut group, mut kind) = (Self::default(), None);
        for line in listing.lines() {
            let (label, text) = line.split_once(':').unwrap_or(("", line));
            let (label, text) = (label.trim().to_lowercase(), text.trim());
            if !label.is_empty() {
                kind = KINDS.into_iter().find(|kind| label.starts_with(kind));
            }
            group.is_environment |= label == "environment group";
            match (label.as_str(), kind) {
                ("group" | "environment group" | "name", _) => group.name = Some(text.into()),
                ("group-id" | "environment-id" | "id", _) => group.id = Some(text.into()),
                ("description", _) => group.description = text.into(),
                (_, Some(kind)) if !text.is_empty() => {
                    // yum marks each member with how it was installed.
                    let member = text.trim_start_matches(['=', '+', '-']);
                    group.members.entry(kind).or_default().insert(member.into());
                }
                _ => {}
            }
        }
        group
    }

    fn read(view: &View, name: &str, options: &Options) -> Result<Self> {
        let command = quiet(view, &choices(options))?.args(["group", "info"]).args(operands(&[name])?);
        let group = Self::parse(&view.host().probe(&command)?.stdout_text());
        if group.name.is_none() && group.id.is_none() {
            bail!(Execution, "Group '{name}' not found");
        }
        Ok(group)
    }

    /// With the packages of an environment's groups in place of those groups.
    pub fn expanded(view: &View, name: &str, options: &Options) -> Result<Self> {
        let mut group = Self::read(view, name, options)?;
        if group.is_environment {
            for part in std::mem::take(&mut group.members).into_values().flatten() {
                for (kind, packages) in Self::read(view, &part, options)?.members {
                    group.members.entry(kind).or_default().extend(packages);
                }
            }
        }
        Ok(group)
    }

    pub fn members(&self, kind: &str) -> impl Iterator<Item = &String> + use<'_> {
        self.members.get(kind).into_iter().flatten()
    }

    /// What installing the group asks for, whether or not it is there.
    pub fn wanted<'a>(&'a self, skip: &'a [String], include: &'a [String]) -> BTreeSet<&'a String> {
        let by_default = self.members("default").filter(|name| !skip.contains(name));
        self.members("mandatory").chain(by_default).chain(include).collect()
    }
}

/// Lists the groups and environments, by whether they are installed.
///
///     salt '*' pkg.group_list
#[function]
pub fn group_list(view: &View) -> Result<Dict> {
    let hidden = if program(view) == Some("yum") { "hidden" } else { "--hidden" };
    let listing = view.host().probe(&quiet(view, &[])?.args(["group", "list", hidden]))?.stdout_text();
    let (mut sections, mut section) = (BTreeMap::from(SECTIONS.map(|(_, key)| (key, Vec::new()))), None);
    for line in listing.lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        let (key, name) = match words[..] {
            _ if line.starts_with(' ') => (section, line.trim()),
            // dnf 5 prints a table.
            [id, _, .., "yes"] => (Some("installed"), id),
            [id, _, .., "no"] => (Some("available"), id),
            _ => {
                section = SECTIONS.iter().find(|(heading, _)| *heading == line).map(|(_, key)| *key);
                continue;
            }
        };
        key.into_iter().for_each(|key| sections.entry(key).or_default().push(name));
    }
    let groups = Dict::from_iter(sections);
    groups.insert("available languages", Dict::new());
    Ok(groups)
}

/// Describes a group and lists its members. `expand` lists an environment's packages, and not its groups.
///
///     salt '*' pkg.group_info 'Development Tools'
#[function]
pub fn group_info(
    view: &View,
    name: &str,
    #[default(false)] expand: bool,
    #[group] options: Options,
    kwargs: Keywords,
) -> Result<Dict> {
    warn_of_unused(view, &kwargs);
    let group =
        if expand { Group::expanded(view, name, &options) } else { Group::read(view, name, &options) }?;
    let info = Dict::from_iter(KINDS.map(|kind| (kind, List::from_iter(group.members(kind)))));
    info.update(&dict! {
        "type" => if group.is_environment { "environment group" } else { "package group" },
        "group" => group.name,
        "id" => group.id,
        "description" => group.description,
    });
    Ok(info)
}

/// Says which of a group's packages are installed, and which are not.
///
///     salt '*' pkg.group_diff 'Development Tools'
#[function]
pub fn group_diff(view: &View, name: &str, #[group] options: Options, kwargs: Keywords) -> Result<Dict> {
    warn_of_unused(view, &kwargs);
    let (group, inventory) = (Group::expanded(view, name, &options)?, provider(view)?.inventory(view)?);
    let compare = |kind| {
        let (installed, missing): (Vec<_>, Vec<_>) =
            group.members(kind).cloned().partition(|name| inventory.installed.contains_key(name));
        (kind, dict! { "installed" => installed, "not installed" => missing })
    };
    Ok(KINDS.into_iter().map(compare).collect())
}

/// Installs the mandatory and default packages of groups, less those in `skip` and with those in `include`.
///
///     salt '*' pkg.group_install 'Development Tools' skip=gdb
#[function]
pub fn group_install(
    context: &Context,
    name: CommaList,
    skip: Option<CommaList>,
    include: Option<CommaList>,
    #[group] options: Options,
    kwargs: Keywords,
) -> Result<Dict> {
    warn_of_unused(context, &kwargs);
    if name.0.is_empty() {
        bail!(Invocation, "no groups specified");
    }
    let (skip, include) = (skip.unwrap_or_default().0, include.unwrap_or_default().0);
    let (inventory, mut missing) = (provider(context)?.inventory(context)?, BTreeSet::new());
    for name in &name.0 {
        let group = Group::expanded(context, name, &options)?;
        let wanted = group.wanted(&skip, &include).into_iter();
        missing.extend(wanted.filter(|name| !inventory.installed.contains_key(*name)).cloned());
    }
    install_by_name(context, &missing, &options)?.into_answer()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dnf_5_lists_members_in_a_column() {
        let group = Group::parse(
            "Id                 : kit\nName               : Tool Kit\nInstalled          : no\n\
            Mandatory packages : ta\n                   : tb\nDefault packages   : tc\n",
        );
        assert_eq!((group.id.as_deref(), group.name.as_deref()), (Some("kit"), Some("Tool Kit")));
        assert_eq!(Vec::from_iter(group.wanted(&["tc".into()], &[])), ["ta", "tb"]);
    }
}
