//! The `nftables` states.

use brine_runtime::prelude::*;
use brine_toolkit::tool::needs;
use brine_value::FromValue;

use super::{Family, Hook, Place, Verdict, Word, rule};
use crate::{changed, take_required};

pub static STATES: Module = Module::new(
    "nftables",
    &[
        &APPEND,
        &CHAIN_ABSENT,
        &CHAIN_PRESENT,
        &DELETE,
        &FLUSH,
        &INSERT,
        &SET_POLICY,
        &TABLE_ABSENT,
        &TABLE_PRESENT,
    ],
)
.when(|view| needs(view, "nft", "nftables module could not be loaded"));

/// Reports a change, or else the sentence that `failed` makes of the cause.
fn report(
    name: impl Into<Value>,
    verdict: Verdict,
    done: String,
    failed: impl FnOnce(&str) -> String,
) -> Outcome {
    if verdict.holds { changed(name, done) } else { Outcome::failed(failed(&verdict.comment)) }
}

fn hinted(sentence: String, cause: &str) -> String {
    Error::new(ErrorKind::Execution, sentence).with_hint(cause).to_string()
}

/// Makes sure that a table exists.
///
///     filter: nftables.table_present
#[state]
fn table_present(
    view: &View,
    name: Word,
    #[default("ipv4")] family: Family,
    _kwargs: Keywords,
) -> Result<Plan> {
    let (place, title) = (Place::of_table(name.clone(), family.clone()), format!("nftables table {name}"));
    if place.check_table(view)?.holds {
        return Ok(Plan::satisfied(format!("{title} already exists in family {family}")));
    }
    Ok(Plan::change(
        Outcome::pending(format!("{title} would be created in family {family}")),
        move |context| {
            let failed =
                |cause: &str| hinted(format!("Failed to create table {name} for family {family}"), cause);
            Ok(report(
                &name.0,
                place.new_table(context)?,
                format!("{title} successfully created in family {family}"),
                failed,
            ))
        },
    ))
}

/// Removes a table, with all that is in it.
///
///     nat: nftables.table_absent
#[state]
fn table_absent(
    view: &View,
    name: Word,
    #[default("ipv4")] family: Family,
    _kwargs: Keywords,
) -> Result<Plan> {
    let (place, title) = (Place::of_table(name.clone(), family.clone()), format!("nftables table {name}"));
    if !place.check_table(view)?.holds {
        return Ok(Plan::satisfied(format!("{title} is already absent from family {family}")));
    }
    Ok(Plan::change(
        Outcome::pending(format!("{title} would be deleted from family {family}")),
        move |context| {
            let failed =
                |cause: &str| hinted(format!("Failed to delete table {name} from family {family}"), cause);
            Ok(report(
                &name.0,
                place.delete_table(context)?,
                format!("{title} successfully deleted from family {family}"),
                failed,
            ))
        },
    ))
}

/// Makes sure that a chain exists. A base chain needs `table_type`, `hook` and `priority`.
///
///     input:
///       nftables.chain_present:
///         - table_type: filter
///         - hook: input
///         - priority: 0
#[state]
fn chain_present(
    view: &View,
    name: Word,
    #[default("filter")] table: Word,
    #[group] hook: Hook,
    #[default("ipv4")] family: Family,
) -> Result<Plan> {
    let place = Place { table: table.clone(), chain: name.clone(), family: family.clone() };
    if place.check_chain(view)?.holds {
        return Ok(Plan::satisfied(format!(
            "nftables {name} chain is already exist in {table} table for {family}"
        )));
    }
    let preview = Outcome::pending(format!(
        "nftables chain {name} would be created in table {table} for family {family}"
    ));
    Ok(Plan::change(preview, move |context| {
        let done = format!("nftables {name} chain in {table} table create success for {family}");
        let failed =
            |cause: &str| format!("Failed to create {name} chain in {table} table: {cause} for {family}");
        Ok(report(&name.0, place.new_chain(context, &hook)?, done, failed))
    }))
}

/// Removes a chain with its rules.
///
///     web: nftables.chain_absent
#[state]
fn chain_absent(
    view: &View,
    name: Word,
    #[default("filter")] table: Word,
    #[default("ipv4")] family: Family,
) -> Result<Plan> {
    let place = Place { table: table.clone(), chain: name.clone(), family: family.clone() };
    if !place.check_chain(view)?.holds {
        return Ok(Plan::satisfied(format!(
            "nftables {name} chain is already absent in {table} table for {family}"
        )));
    }
    let preview = Outcome::pending(format!(
        "nftables chain {name} would be deleted from table {table} for family {family}"
    ));
    Ok(Plan::change(preview, move |context| {
        let done = format!("nftables {name} chain in {table} table delete success for {family}");
        let failed =
            |cause: &str| format!("Failed to delete {name} chain in {table} table: {cause} for {family}");
        Ok(report(&name.0, place.delete_chain(context)?, done, failed))
    }))
}

#[derive(Params)]
struct RuleArguments {
    name: String,
    #[default("ipv4")]
    family: Family,
    kwargs: Keywords,
}

struct Rule {
    name: String,
    place: Place,
    text: String,
    position: Option<u64>,
    saves: bool,
}

impl Rule {
    fn new(RuleArguments { name, family, kwargs: Keywords(keywords) }: RuleArguments) -> Result<Self> {
        let place = Place {
            table: take_required(&keywords, "table")?,
            chain: take_required(&keywords, "chain")?,
            family,
        };
        let position = keywords.remove("position").filter(Value::is_true).map(u64::from_value).transpose()?;
        let saves = keywords.remove("save").is_some_and(|flag| flag.is_true());
        Ok(Self { name, text: rule::build(&place.family, &keywords)?.trim().into(), place, position, saves })
    }

    fn conclude(
        &self,
        context: &Context,
        verdict: Verdict,
        done: String,
        failed: impl FnOnce(&str) -> String,
    ) -> Result<Outcome> {
        if verdict.holds && self.saves {
            super::save(context, None)?;
        }
        Ok(report(&self.name, verdict, done, failed))
    }

    /// `verb` is `add` or `insert`, whose reports Salt words differently.
    fn plan_addition(self, view: &View, verb: &'static str) -> Result<Plan> {
        let (Self { name, text, .. }, family) = (&self, &self.place.family);
        let detail =
            if verb == "add" { format!("({text}) for {family}") } else { format!("for {family} ({text})") };
        if self.place.check_rule(view, text)?.holds {
            return Ok(Plan::satisfied(format!("nftables rule for {name} already set {detail}")));
        }
        Ok(Plan::change(
            Outcome::pending(format!("nftables rule for {name} needs to be set {detail}")),
            move |context| {
                let (Self { name, text, .. }, family) = (&self, &self.place.family);
                let verdict =
                    self.place.add_rule(context, verb, self.position.filter(|_| verb == "insert"), text)?;
                let done = format!(
                    "Set {}nftables rule for {name} to: {text} for {family}",
                    if self.saves { "and Saved " } else { "" }
                );
                let attempt = format!("Failed to set nftables rule for {name}.\nAttempted rule was {text}");
                let failed = |cause: &str| {
                    if verb == "add" {
                        format!("{attempt} for {family}.\n{cause}")
                    } else {
                        hinted(attempt, cause)
                    }
                };
                self.conclude(context, verdict, done, failed)
            },
        ))
    }
}

/// Makes sure that a `chain` of a `table` has a rule, and otherwise adds it at the end.
///
/// The rule is built from `if`, `of`, `connstate`, `icmp-type`, `icmpv6-type`, `pkttype`, `counter`, `source`,
/// `destination`, `proto` with `dport`, `sport`, `dports` or `sports`, `jump`, `redirect-to`, `to-source`,
/// `to-destination` and `reject-with`. With `save`, a change is followed by `nftables.save`.
///
///     ssh:
///       nftables.append:
///         - table: filter
///         - chain: input
///         - proto: tcp
///         - dport: 22
///         - jump: accept
#[state]
fn append(view: &View, #[group] arguments: RuleArguments) -> Result<Plan> {
    Rule::new(arguments)?.plan_addition(view, "add")
}

/// As `nftables.append`, but adds the rule at the start, or before the rule whose handle is `position`.
///
///     loopback:
///       nftables.insert: [table: filter, chain: input, if: lo, jump: accept]
#[state]
fn insert(view: &View, #[group] arguments: RuleArguments) -> Result<Plan> {
    Rule::new(arguments)?.plan_addition(view, "insert")
}

/// Removes a rule that is written as for `nftables.append`, or whose handle is `position`.
///
///     telnet:
///       nftables.delete: [table: filter, chain: input, proto: tcp, dport: 23, jump: accept]
#[state]
fn delete(view: &View, #[group] arguments: RuleArguments) -> Result<Plan> {
    let rule = Rule::new(arguments)?;
    let (Rule { name, text, place, .. }, family) = (&rule, &rule.place.family);
    if !place.check_chain(view)?.holds || place.doomed(view, rule.position, text)?.is_empty() {
        return Ok(Plan::satisfied(format!("nftables rule for {name} already absent for {family} ({text})")));
    }
    let preview =
        Outcome::pending(format!("nftables rule for {name} needs to be deleted for {family} ({text})"));
    Ok(Plan::change(preview, move |context| {
        let Rule { name, text, place, .. } = &rule;
        let done = match rule.saves {
            true => format!("Deleted and Saved nftables rule for {name} for {text}{}", place.family),
            false => format!("Delete nftables rule for {name} {text}"),
        };
        let failed = |cause: &str| {
            hinted(format!("Failed to delete nftables rule for {name}.\nAttempted rule was {text}"), cause)
        };
        rule.conclude(context, place.delete_rule(context, rule.position, text)?, done, failed)
    }))
}

/// Removes every rule of a `chain`, or of the whole `table`, on every run. With `ignore_absence`, neither need exist.
///
///     start afresh:
///       nftables.flush: [table: filter]
#[state]
fn flush(
    name: String,
    #[default("ipv4")] family: Family,
    #[default(false)] ignore_absence: bool,
    kwargs: Keywords,
) -> Result<Plan> {
    let table = Word::from_value(kwargs.0.get("table").unwrap_or_else(|| "filter".into()))?;
    let place = Place { table, chain: Word::from_value(kwargs.0.get("chain").unwrap_or_default())?, family };
    Ok(Plan::change(Outcome::pending("nftables flush not performed in test mode."), move |context| {
        let Place { table, chain, family } = &place;
        let done = format!("Flush nftables rules in {table} table {chain} chain {family} family");
        let absence = if !place.check_table(context)?.holds {
            format!("Failed to flush table {table} in family {family}, table does not exist.")
        } else if !chain.0.is_empty() && !place.check_chain(context)?.holds {
            format!("Failed to flush chain {chain} {}, chain does not exist.", place.in_table())
        } else {
            return Ok(report(name, place.flush(context)?, done, |cause| {
                hinted("Failed to flush nftables rules".into(), cause)
            }));
        };
        Ok(if ignore_absence { changed(name, done) } else { Outcome::failed(absence) })
    }))
}

/// Sets the `policy` of a base `chain`. With `save`, the rules are then written, to `save_filename` if that is given.
///
///     no forwarding:
///       nftables.set_policy: [chain: forward, policy: drop]
#[state]
fn set_policy(
    view: &View,
    name: String,
    #[default("filter")] table: Word,
    #[default("ipv4")] family: Family,
    kwargs: Keywords,
) -> Result<Plan> {
    let (chain, policy): (Word, Word) =
        (take_required(&kwargs.0, "chain")?, take_required(&kwargs.0, "policy")?);
    let lead = format!("nftables default policy for chain {chain} on table {table} for {family}");
    let change = format!("default policy for {chain} to {policy} family {family}");
    let place = Place { table, chain, family };
    if place.policy(view)?.is_some_and(|current| current.to_str().eq_ignore_ascii_case(&policy.0)) {
        return Ok(Plan::satisfied(format!("{lead} already set to {policy}")));
    }
    Ok(Plan::change(Outcome::pending(format!("{lead} needs to be set to {policy}")), move |context| {
        let verdict = place.set_policy(context, &policy)?;
        let saves = verdict.holds && kwargs.0.get("save").is_some_and(|flag| flag.is_true());
        if saves {
            super::save(context, kwargs.0.get("save_filename").as_ref().and_then(Value::as_str))?;
        }
        Ok(report(
            name,
            verdict,
            format!("Set {}{change}", if saves { "and saved " } else { "" }),
            str::to_owned,
        ))
    }))
}
