//! The `nftables` execution module.

use brine_host::read_regular;
use brine_runtime::prelude::*;
use brine_toolkit::arguments::Switch;
use brine_toolkit::tool::needs;

use super::{Family, Hook, Place, SAVED_RULES, Verdict, Word, rule};

pub static FUNCTIONS: Module = Module::new(
    "nftables",
    &[
        &APPEND,
        &BUILD_RULE,
        &CHECK,
        &CHECK_CHAIN,
        &CHECK_TABLE,
        &DELETE,
        &DELETE_CHAIN,
        &DELETE_TABLE,
        &FLUSH,
        &GET_POLICY,
        &GET_RULE_HANDLE,
        &GET_RULES,
        &GET_RULES_JSON,
        &GET_SAVED_RULES,
        &INSERT,
        &LIST_TABLES,
        &NEW_CHAIN,
        &NEW_TABLE,
        &SAVE,
        &SET_POLICY,
        &VERSION,
    ],
)
.when(|view| needs(view, "nft", "The nftables execution module failed to load: nftables is not installed."));

#[derive(Params)]
struct Chain {
    #[default("filter")]
    table: Word,
    #[default(None)]
    chain: Word,
}

impl Chain {
    fn within(self, family: Family) -> Place {
        Place { table: self.table, chain: self.chain, family }
    }
}

/// Returns the version of `nft`.
///
///     salt '*' nftables.version
#[function]
fn version(view: &View) -> Result<String> {
    Ok(super::list(view, &["--version"])?.split_whitespace().nth(1).unwrap_or_default().into())
}

/// Writes a rule from keywords such as `proto`, `dport`, `source`, `connstate` and `jump`. With `full`, it
/// is a whole `nft` command line.
///
///     salt '*' nftables.build_rule proto=tcp dport=22 jump=accept
#[function]
fn build_rule(
    table: Option<&str>,
    chain: Option<&str>,
    command: Option<&str>,
    #[default("")] position: Value,
    full: Option<Switch>,
    #[default("ipv4")] family: Family,
    kwargs: Keywords,
) -> Result<Dict> {
    let mut rule = rule::build(&family, &kwargs.0)?;
    if full == Some(Switch(true)) {
        let (Some(table), Some(chain), Some(command)) = (table, chain, command) else {
            let missing = if table.is_none() {
                "Table"
            } else if chain.is_none() {
                "Chain"
            } else {
                "Command"
            };
            return Ok(
                dict! { "comment" => format!("{missing} needs to be specified"), "rule" => rule, "result" => false },
            );
        };
        let inserts = command.eq_ignore_ascii_case("insert");
        let position =
            if inserts && position.is_true() { format!("position {position} ") } else { String::new() };
        rule = format!(
            "nft {} rule {} {table} {chain} {position}{rule}",
            if inserts { "insert" } else { command },
            family.name
        );
    }
    Ok(
        dict! { "comment" => if rule.is_empty() { "" } else { "Successfully built rule" }, "rule" => rule, "result" => true },
    )
}

/// Returns the lines of the saved rules, without comments.
///
///     salt '*' nftables.get_saved_rules
#[function]
fn get_saved_rules(conf_file: Option<&str>) -> Result<List> {
    let text = String::from_utf8_lossy(&read_regular(conf_file.unwrap_or(SAVED_RULES))?).into_owned();
    Ok(text
        .split_inclusive('\n')
        .filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#'))
        .collect())
}

/// Describes each table of a family.
///
///     salt '*' nftables.list_tables family=inet
#[function]
fn list_tables(view: &View, #[default("ipv4")] family: Family) -> Result<Vec<Value>> {
    super::tables(view, family.name)
}

/// Returns the text of each table of a family.
///
///     salt '*' nftables.get_rules family=ipv6
#[function]
fn get_rules(view: &View, #[default("ipv4")] family: Family) -> Result<Vec<String>> {
    super::rules(view, family.name)
}

/// Returns the tables, chains and rules of a family as data.
///
///     salt '*' nftables.get_rules_json
#[function]
fn get_rules_json(view: &View, #[default("ipv4")] family: Family) -> Result<Vec<Value>> {
    super::list_json(view, "ruleset", family.name)
}

/// Writes the tables of every family to a file, by default `/etc/nftables`, or to `salt-all-in-one.nft` in a folder.
///
///     salt '*' nftables.save
#[function]
fn save(context: &Context, filename: Option<&str>, #[default("ipv4")] _family: Family) -> Result<String> {
    super::save(context, filename)
}

/// Returns the number by which `nft` knows a rule.
///
///     salt '*' nftables.get_rule_handle filter input 'tcp dport 22 accept'
#[function]
fn get_rule_handle(
    view: &View,
    #[group] chain: Chain,
    rule: Option<&str>,
    #[default("ipv4")] family: Family,
) -> Result<Value> {
    let (place, rule) = (chain.within(family), rule.unwrap_or_default());
    Ok(match place.check_rule(view, rule)? {
        missing if !missing.holds => missing.into(),
        _ => dict! { "result" => true, "handle" => place.handles(view, rule)?.first() }.into(),
    })
}

/// Tells whether a chain has a rule.
///
///     salt '*' nftables.check filter input 'tcp dport 22 accept'
#[function]
fn check(
    view: &View,
    #[group] chain: Chain,
    rule: Option<&str>,
    #[default("ipv4")] family: Family,
) -> Result<Verdict> {
    chain.within(family).check_rule(view, rule.unwrap_or_default())
}

/// Tells whether a chain exists.
///
///     salt '*' nftables.check_chain filter input
#[function]
fn check_chain(view: &View, #[group] chain: Chain, #[default("ipv4")] family: Family) -> Result<Verdict> {
    chain.within(family).check_chain(view)
}

/// Tells whether a table exists.
///
///     salt '*' nftables.check_table filter
#[function]
fn check_table(
    view: &View,
    #[default(None)] table: Word,
    #[default("ipv4")] family: Family,
) -> Result<Verdict> {
    Place::of_table(table, family).check_table(view)
}

/// Makes a table.
///
///     salt '*' nftables.new_table filter
#[function]
fn new_table(context: &Context, table: Word, #[default("ipv4")] family: Family) -> Result<Verdict> {
    Place::of_table(table, family).new_table(context)
}

/// Removes a table, with all that is in it.
///
///     salt '*' nftables.delete_table filter
#[function]
fn delete_table(context: &Context, table: Word, #[default("ipv4")] family: Family) -> Result<Verdict> {
    Place::of_table(table, family).delete_table(context)
}

/// Makes a chain. A base chain needs `table_type`, `hook` and `priority`.
///
///     salt '*' nftables.new_chain filter input filter input 0
#[function]
fn new_chain(
    context: &Context,
    #[group] chain: Chain,
    #[group] hook: Hook,
    #[default("ipv4")] family: Family,
) -> Result<Verdict> {
    chain.within(family).new_chain(context, &hook)
}

/// Removes a chain.
///
///     salt '*' nftables.delete_chain filter web
#[function]
fn delete_chain(
    context: &Context,
    #[group] chain: Chain,
    #[default("ipv4")] family: Family,
) -> Result<Verdict> {
    chain.within(family).delete_chain(context)
}

/// Adds a rule at the end of a chain, unless it is there.
///
///     salt '*' nftables.append filter input 'tcp dport 22 accept'
#[function]
fn append(
    context: &Context,
    #[group] chain: Chain,
    rule: Option<&str>,
    #[default("ipv4")] family: Family,
) -> Result<Verdict> {
    chain.within(family).add_rule(context, "add", None, rule.unwrap_or_default())
}

/// Adds a rule at the start of a chain, or before the rule whose handle is `position`.
///
///     salt '*' nftables.insert filter input rule='tcp dport 22 accept'
#[function]
fn insert(
    context: &Context,
    #[group] chain: Chain,
    position: Option<u64>,
    rule: Option<&str>,
    #[default("ipv4")] family: Family,
) -> Result<Verdict> {
    chain.within(family).add_rule(context, "insert", position, rule.unwrap_or_default())
}

/// Removes a rule, given as text or by its handle in `position`.
///
///     salt '*' nftables.delete filter input position=4
#[function]
fn delete(
    context: &Context,
    table: Word,
    #[default(None)] chain: Word,
    position: Option<u64>,
    rule: Option<&str>,
    #[default("ipv4")] family: Family,
) -> Result<Verdict> {
    if position.is_some() && rule.is_some() {
        return Ok(Verdict::no("Only specify a position or a rule, not both"));
    }
    Place { table, chain, family }.delete_rule(context, position, rule.unwrap_or_default())
}

/// Removes every rule of a chain, or of the whole table.
///
///     salt '*' nftables.flush filter input
#[function]
fn flush(
    context: &Context,
    #[default("filter")] table: Word,
    #[default("")] chain: Word,
    #[default("ipv4")] family: Family,
) -> Result<Verdict> {
    Place { table, chain, family }.flush(context)
}

/// Returns the policy of a base chain.
///
///     salt '*' nftables.get_policy filter input
#[function]
fn get_policy(
    view: &View,
    #[group] chain: Chain,
    #[default("ipv4")] family: Family,
) -> Result<Option<Value>> {
    if chain.chain.0.is_empty() {
        return Ok(Some("Error: Chain needs to be specified".into()));
    }
    chain.within(family).policy(view)
}

/// Sets the policy of a base chain to `accept` or `drop`.
///
///     salt '*' nftables.set_policy filter forward drop
#[function]
fn set_policy(
    context: &Context,
    #[group] chain: Chain,
    policy: Option<Word>,
    #[default("ipv4")] family: Family,
) -> Result<Value> {
    Ok(match policy {
        _ if chain.chain.0.is_empty() => "Error: Chain needs to be specified".into(),
        None => "Error: Policy needs to be specified".into(),
        Some(policy) => chain.within(family).set_policy(context, &policy)?.holds.into(),
    })
}
