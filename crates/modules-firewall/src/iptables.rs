//! `iptables`: calling the tool for either family, and saving its rules.

pub mod chain_states;
mod dump;
pub mod functions;
mod rule;
pub mod rule_states;

use std::fmt;

use brine_host::{Access, Command, Output};
use brine_runtime::prelude::*;
use brine_text::path;
use brine_text::regex::{Flags, Regex};
use brine_toolkit::arguments::grain;
use brine_toolkit::tool;
use brine_value::FromValue;

fn is_installed(view: &View) -> Result<(), String> {
    tool::needs(view, "iptables", "The iptables execution module cannot be loaded: iptables not installed.")
}

fn has_functions(view: &View) -> Result<(), String> {
    tool::needs(view, "iptables", "iptables module could not be loaded")
}

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Ipv4,
    Ipv6,
}

impl FromValue for Family {
    fn from_value(value: Value) -> Result<Self> {
        match value.to_str().to_lowercase().as_str() {
            "ipv4" => Ok(Self::Ipv4),
            "ipv6" => Ok(Self::Ipv6),
            _ => bail!(Value, "expected ipv4 or ipv6, got '{value}'"),
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.pick("ipv4", "ipv6"))
    }
}

impl Family {
    fn pick(self, ipv4: &'static str, ipv6: &'static str) -> &'static str {
        if self == Self::Ipv4 { ipv4 } else { ipv6 }
    }

    fn command(self, view: &View) -> Result<Command> {
        tool::command(view, self.pick("iptables", "ip6tables"))
    }

    /// The live rules, of one table or of all.
    fn dump(self, view: &View, table: Option<&str>) -> Result<String> {
        let name = self.pick("iptables-save", "ip6tables-save");
        let output = view.host().probe(&tool::command(view, name)?.args(tool::option("-t", table)))?;
        if !output.succeeded() {
            bail!(Execution, "{name} failed: {}", tool::complaint(&output));
        }
        Ok(output.stdout_text())
    }

    /// The live rules, less the lines that the setting `iptables.save_filters` leaves out.
    fn dump_to_save(self, view: &View) -> Result<String> {
        let patterns = view.query("config.option", args!["iptables.save_filters", List::default()])?;
        let dump = self.dump(view, None)?;
        let mut lines: Vec<_> = dump.split_inclusive('\n').collect();
        for pattern in Option::<Vec<String>>::from_value(patterns)?.unwrap_or_default() {
            match Regex::new(&pattern, Flags::NONE) {
                Ok(filter) => lines.retain(|line| !filter.is_match(line).unwrap_or(false)),
                Err(error) => log::warn!("Skipping regex rule: '{pattern}': {error}"),
            }
        }
        Ok(lines.concat())
    }

    /// The given file, or the one from which this distribution loads rules when it starts.
    fn rules_file(self, view: &View, given: Option<&str>) -> Result<String> {
        if let Some(file) = given.filter(|file| !file.is_empty()) {
            return Ok(file.into());
        }
        let usual = match (&*grain(view, "os_family"), &*grain(view, "os")) {
            ("RedHat", _) => self.pick("/etc/sysconfig/iptables", "/etc/sysconfig/ip6tables"),
            ("Arch" | "Void", _) => {
                self.pick("/etc/iptables/iptables.rules", "/etc/iptables/ip6tables.rules")
            }
            ("Debian", _) => self.pick("/etc/iptables/rules.v4", "/etc/iptables/rules.v6"),
            ("Suse", _) => "/etc/sysconfig/scripts/SuSEfirewall2-custom",
            ("NILinuxRT", _) => {
                self.pick("/etc/natinst/share/iptables.conf", "/etc/natinst/share/ip6tables.conf")
            }
            (_, "Gentoo") => self.pick("/var/lib/iptables/rules-save", "/var/lib/ip6tables/rules-save"),
            (_, "Alpine") => self.pick("/etc/iptables/rules-save", "/etc/iptables/rules6-save"),
            (_, os) => bail!(Execution, "Saving iptables to file is not supported on {os}. Name a file."),
        };
        Ok(usual.into())
    }

    fn saved(self, view: &View, file: Option<&str>) -> Result<String> {
        Ok(String::from_utf8_lossy(&brine_host::read_regular(self.rules_file(view, file)?)?).into())
    }

    fn save(self, context: &Context, file: Option<&str>) -> Result<Value> {
        let (file, rules) = (self.rules_file(context, file)?, self.dump_to_save(context)?);
        context.writer().create_directory(path::dirname(&file), Access::KEEP)?;
        context.call("file.write", args![file, rules])
    }
}

/// One chain. An empty name stands for all the chains of the table.
#[derive(Clone)]
struct Chain {
    family: Family,
    table: String,
    name: String,
}

impl Chain {
    fn new(family: Family, table: &str, name: &str) -> Self {
        Self { family, table: table.into(), name: name.into() }
    }

    fn command(&self, view: &View, flag: &str, words: &[String]) -> Result<Command> {
        if self.name.starts_with('-') {
            bail!(Invocation, "'{}' is not the name of a chain", self.name);
        }
        let name = Some(&self.name).filter(|name| !name.is_empty());
        Ok(self.family.command(view)?.args(["--wait", "-t", &self.table, flag]).args(name).args(words))
    }

    fn change(&self, context: &Context, flag: &str, words: &[String]) -> Result<Output> {
        tool::run(context, &self.command(context, flag, words)?)
    }

    fn has_rule(&self, view: &View, words: &[String]) -> Result<bool> {
        let output = view.host().probe(&self.command(view, "-C", words)?)?;
        match output.code {
            // 2 is also the answer for a rule that jumps to a chain which does not exist yet.
            0..=2 => Ok(output.succeeded()),
            _ => bail!(Execution, "iptables cannot check the rule: {}", tool::complaint(&output)),
        }
    }

    fn exists(&self, view: &View) -> Result<bool> {
        Ok(self.find_in(&self.family.dump(view, Some(&self.table))?)?.is_some())
    }

    fn find_in(&self, dump: &str) -> Result<Option<Value>> {
        Ok(dump::parse(dump)?.get(self.table.as_str()).and_then(|table| table.get(self.name.as_str())))
    }

    fn policy_in(&self, dump: &str) -> Result<Value> {
        Ok(self.find_in(dump)?.and_then(|chain| chain.get("policy")).unwrap_or_default())
    }

    /// A negative position counts back from the last rule.
    fn insert(&self, context: &Context, mut position: i64, words: &[String]) -> Result<Output> {
        if position < 0 {
            let chain = self.find_in(&self.family.dump(context, Some(&self.table))?)?;
            let count = chain.and_then(|chain| chain.get("rules")?.to_vec()).map_or(0, |rules| rules.len());
            position = (position + 1).saturating_add_unsigned(count as u64).max(1);
        }
        self.change(context, "-I", &[&[position.to_string()], words].concat())
    }
}

/// Where a state's `save` argument asks for the rules to be kept.
#[derive(Clone, PartialEq)]
struct Destination {
    family: Family,
    file: Option<String>,
}

impl Destination {
    fn new(family: Family, save: Option<Value>) -> Option<Self> {
        save.filter(Value::is_true).map(|save| Self { family, file: save.as_str().map(Into::into) })
    }

    fn is_current(&self, view: &View) -> Result<bool> {
        let live = self.family.dump_to_save(view)?;
        let saved = self.family.saved(view, self.file.as_deref());
        Ok(saved.is_ok_and(|saved| dump::substance(&saved).eq(dump::substance(&live))))
    }

    fn save(&self, context: &Context) -> Result<Value> {
        self.family.save(context, self.file.as_deref())
    }
}
