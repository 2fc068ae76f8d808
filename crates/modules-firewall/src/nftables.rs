//! Tables, chains and rules, through `nft`. Each step answers as Salt's functions do, with a verdict and a sentence.

pub mod functions;
mod rule;
pub mod states;

use std::fmt;
use std::path::Path;

use brine_host::{Access, Output};
use brine_runtime::prelude::*;
use brine_toolkit::tool;
use brine_value::{FromValue, json};

const FAMILIES: [&str; 6] = ["ip", "ip6", "inet", "arp", "bridge", "netdev"];
const SAVED_RULES: &str = "/etc/nftables";

#[derive(Clone)]
struct Family {
    /// As the user wrote it, for messages.
    written: Str,
    name: &'static str,
}

impl FromValue for Family {
    fn from_value(value: Value) -> Result<Self> {
        let written = value.to_str();
        let meant = match &*written {
            "ipv4" | "ip4" => "ip",
            "ipv6" => "ip6",
            other => other,
        };
        match FAMILIES.into_iter().find(|name| *name == meant) {
            Some(name) => Ok(Self { written, name }),
            None => bail!(Invocation, "'{written}' is not one of ipv4, ipv6, {}", FAMILIES.join(", ")),
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

/// One word for `nft`, which joins its arguments and parses them as a script.
#[derive(Clone, Default)]
struct Word(String);

impl FromValue for Word {
    fn from_value(value: Value) -> Result<Self> {
        let text = Option::<String>::from_value(value)?.unwrap_or_default();
        if !text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-./".contains(letter)) {
            bail!(Invocation, "'{text}' is not a name that nft can take");
        }
        Ok(Self(text))
    }
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn list(view: &View, words: &[&str]) -> Result<String> {
    let output = view.host().probe(&tool::command(view, "nft")?.args(words))?;
    if !output.succeeded() {
        bail!(Execution, "nft {} failed: {}", words.join(" "), tool::complaint(&output));
    }
    Ok(output.stdout_text())
}

fn list_json(view: &View, subject: &str, family: &str) -> Result<Vec<Value>> {
    let listing = json::load(&list(view, &["--json", "--numeric", "list", subject, family])?)?;
    Ok(listing.get("nftables").and_then(|items| items.to_vec()).unwrap_or_default())
}

fn tables(view: &View, family: &str) -> Result<Vec<Value>> {
    Ok(list_json(view, "tables", family)?.iter().filter_map(|item| item.get("table")).collect())
}

/// The text of each table.
fn rules(view: &View, family: &str) -> Result<Vec<String>> {
    let text = |table: &Value| {
        list(view, &["--numeric", "list", "table", family, &table.get("name").unwrap_or_default().to_str()])
    };
    tables(view, family)?.iter().map(text).collect()
}

fn save(context: &Context, file: Option<&str>) -> Result<String> {
    let mut script = String::from("#! nft -f\n");
    for family in FAMILIES {
        script.extend(rules(context, family)?.iter().flat_map(|table| ["\n", table]));
    }
    script.push('\n');
    let path = Path::new(file.filter(|file| !file.is_empty()).unwrap_or(SAVED_RULES));
    let path = if path.is_dir() { path.join("salt-all-in-one.nft") } else { path.into() };
    context.writer().replace_file(path, &script, Access::KEEP).map_err(|error| {
        error.reword(ErrorKind::Execution, |cause| format!("Problem writing to configuration file: {cause}"))
    })?;
    Ok(script)
}

struct Verdict {
    holds: bool,
    comment: String,
}

impl Verdict {
    fn no(comment: impl Into<String>) -> Self {
        Self { holds: false, comment: comment.into() }
    }

    fn of_existence(holds: bool, subject: String) -> Self {
        Self { holds, comment: format!("{subject} {}", if holds { "exists" } else { "does not exist" }) }
    }

    fn of_change(output: &Output, done: String, failed: String) -> Self {
        match output.succeeded() {
            true => Self { holds: true, comment: done },
            false => Self::no(tool::failure(failed, output).comment),
        }
    }

    /// For a table or chain that is `created` or `deleted`.
    fn of_making(output: &Output, subject: String, verb: &str) -> Self {
        Self::of_change(output, format!("{subject} {verb}"), format!("{subject} could not be {verb}"))
    }

    /// Takes the next step, if this one allows it.
    fn then(self, next: impl FnOnce() -> Result<Self>) -> Result<Self> {
        if self.holds { next() } else { Ok(self) }
    }
}

impl From<Verdict> for Value {
    fn from(verdict: Verdict) -> Self {
        dict! { "comment" => verdict.comment, "result" => verdict.holds }.into()
    }
}

/// A table, and a chain in it unless that is empty.
struct Place {
    table: Word,
    chain: Word,
    family: Family,
}

/// What makes a chain a base chain.
#[derive(Params)]
struct Hook {
    table_type: Option<Word>,
    hook: Option<Word>,
    priority: Option<Word>,
}

impl Place {
    fn of_table(table: Word, family: Family) -> Self {
        Self { table, chain: Word::default(), family }
    }

    fn in_table(&self) -> String {
        format!("in table {} in family {}", self.table, self.family)
    }

    fn table_title(&self) -> String {
        format!("Table {} in family {}", self.table, self.family)
    }

    fn chain_title(&self) -> String {
        format!("Chain {} {}", self.chain, self.in_table())
    }

    fn change(&self, context: &Context, verb: &str, object: &str, rest: &[String]) -> Result<Output> {
        let command =
            tool::command(context, "nft")?.args(["--", verb, object, self.family.name, &self.table.0]);
        tool::run(context, &command.args((object != "table").then_some(&self.chain.0)).args(rest))
    }

    fn check_table(&self, view: &View) -> Result<Verdict> {
        if self.table.0.is_empty() {
            return Ok(Verdict::no("Table needs to be specified"));
        }
        let exists = tables(view, self.family.name)?
            .iter()
            .any(|table| table.get("name") == Some((&self.table.0).into()));
        Ok(Verdict::of_existence(exists, self.table_title()))
    }

    fn find_chain(&self, view: &View) -> Result<Option<Value>> {
        let is_meant = |chain: &Value| {
            chain.get("table") == Some((&self.table.0).into())
                && chain.get("name") == Some((&self.chain.0).into())
        };
        Ok(list_json(view, "chains", self.family.name)?
            .iter()
            .filter_map(|item| item.get("chain"))
            .find(is_meant))
    }

    fn check_chain(&self, view: &View) -> Result<Verdict> {
        if self.chain.0.is_empty() {
            return Ok(Verdict::no("Chain needs to be specified"));
        }
        Ok(Verdict::of_existence(self.find_chain(view)?.is_some(), self.chain_title()))
    }

    /// Takes a step that needs the table and the chain.
    fn within_chain(&self, view: &View, step: impl FnOnce() -> Result<Verdict>) -> Result<Verdict> {
        match self.check_chain(view)? {
            missing if self.chain.0.is_empty() => Ok(missing),
            missing if !missing.holds => self.check_table(view)?.then(|| Ok(missing)),
            _ => step(),
        }
    }

    fn new_table(&self, context: &Context) -> Result<Verdict> {
        match self.check_table(context)? {
            known if known.holds || self.table.0.is_empty() => Ok(known),
            _ => Ok(Verdict::of_making(
                &self.change(context, "add", "table", &[])?,
                self.table_title(),
                "created",
            )),
        }
    }

    fn delete_table(&self, context: &Context) -> Result<Verdict> {
        self.check_table(context)?.then(|| {
            Ok(Verdict::of_making(
                &self.change(context, "delete", "table", &[])?,
                self.table_title(),
                "deleted",
            ))
        })
    }

    fn new_chain(&self, context: &Context, hook: &Hook) -> Result<Verdict> {
        self.check_table(context)?.then(|| {
            let definition = match (self.check_chain(context)?, &hook.table_type, &hook.hook, &hook.priority)
            {
                (unnamed, ..) if self.chain.0.is_empty() => return Ok(unnamed),
                (known, ..) if known.holds => {
                    return Ok(Verdict::no(format!("{} already exists", self.chain_title())));
                }
                (_, None, None, None) => Vec::new(),
                (_, Some(kind), Some(hook), Some(priority)) => {
                    vec![format!("{{ type {kind} hook {hook} priority {priority}; }}")]
                }
                _ => return Ok(Verdict::no("Table_type, hook, and priority required.")),
            };
            Ok(Verdict::of_making(
                &self.change(context, "add", "chain", &definition)?,
                self.chain_title(),
                "created",
            ))
        })
    }

    fn delete_chain(&self, context: &Context) -> Result<Verdict> {
        self.within_chain(context, || {
            Ok(Verdict::of_making(
                &self.change(context, "delete", "chain", &[])?,
                self.chain_title(),
                "deleted",
            ))
        })
    }

    fn flush(&self, context: &Context) -> Result<Verdict> {
        let flush = |object, source: String| {
            let output = self.change(context, "flush", object, &[])?;
            Ok(Verdict::of_change(
                &output,
                format!("Flushed rules from {source}."),
                format!("Failed to flush rules from {source}."),
            ))
        };
        match self.chain.0.is_empty() {
            true => self
                .check_table(context)?
                .then(|| flush("table", format!("table {} in family {}", self.table, self.family))),
            false => self.within_chain(context, || {
                flush("chain", format!("chain {} {}", self.chain, self.in_table()))
            }),
        }
    }

    fn policy(&self, view: &View) -> Result<Option<Value>> {
        Ok(self.find_chain(view)?.and_then(|chain| chain.get("policy")))
    }

    fn set_policy(&self, context: &Context, policy: &Word) -> Result<Verdict> {
        const FAILED: &str = "Failed to set nftables default policy";
        // Adding to a chain that is missing would make one.
        if self.policy(context)?.is_none() {
            return Ok(Verdict::no(
                Error::new(ErrorKind::Execution, FAILED).with_hint("there is no such base chain").to_string(),
            ));
        }
        let output =
            self.change(context, "add", "chain", &[format!("{{ policy {}; }}", policy.0.to_lowercase())])?;
        Ok(Verdict::of_change(&output, String::new(), FAILED.into()))
    }
}
