//! The `iptables` states that act on a whole chain.

use brine_runtime::prelude::*;
use brine_toolkit::tool;
use brine_value::FromValue;

use super::{Chain, Destination, Family};
use crate::{changed, take_required};

pub static STATES: Module =
    Module::new("iptables", &[&CHAIN_ABSENT, &CHAIN_PRESENT, &FLUSH, &SET_POLICY]).when(super::has_functions);

#[derive(Params)]
pub(super) struct Subject {
    pub name: String,
    #[default("filter")]
    pub table: String,
    #[default("ipv4")]
    pub family: Family,
}

impl Subject {
    /// Takes steps on the chain of this name until one fails. A step is a flag and its verb.
    fn change_chain(self, context: &Context, steps: &[(&str, &str)], verb: &str) -> Result<Outcome> {
        let Self { name, table, family } = self;
        for (flag, step) in steps {
            let output = Chain::new(family, &table, &name).change(context, flag, &[])?;
            if !output.succeeded() {
                let cause = tool::complaint(&output);
                return Ok(Outcome::failed(format!(
                    "Failed to {step} {name} chain in {table} table: {cause} for {family}"
                )));
            }
        }
        Ok(changed(&name, format!("iptables {name} chain in {table} table {verb} success for {family}")))
    }
}

/// Makes sure that a chain exists.
///
///     web: iptables.chain_present
#[state]
fn chain_present(view: &View, #[group] subject: Subject) -> Result<Plan> {
    let Subject { name, table, family } = &subject;
    if Chain::new(*family, table, name).exists(view)? {
        return Ok(Plan::satisfied(format!(
            "iptables {name} chain is already exist in {table} table for {family}"
        )));
    }
    let preview =
        Outcome::pending(format!("iptables {name} chain in {table} table needs to be set for {family}"));
    Ok(Plan::change(preview, |context| subject.change_chain(context, &[("-N", "create")], "create")))
}

/// Removes a chain with its rules.
///
///     web: iptables.chain_absent
#[state]
fn chain_absent(view: &View, #[group] subject: Subject) -> Result<Plan> {
    let Subject { name, table, family } = &subject;
    if !Chain::new(*family, table, name).exists(view)? {
        return Ok(Plan::satisfied(format!(
            "iptables {name} chain is already absent in {table} table for {family}"
        )));
    }
    let preview =
        Outcome::pending(format!("iptables {name} chain in {table} table needs to be removed {family}"));
    Ok(Plan::change(preview, |context| {
        subject.change_chain(context, &[("-F", "flush"), ("-X", "delete")], "delete")
    }))
}

/// Sets the `policy` of a `chain`. `save` is `True` or a file to which the rules are then written.
///
///     no forwarding:
///       iptables.set_policy:
///         - chain: FORWARD
///         - policy: DROP
#[state]
fn set_policy(view: &View, #[group] subject: Subject, kwargs: Keywords) -> Result<Plan> {
    let Subject { name, table, family } = subject;
    let chain = Chain { family, table, name: take_required(&kwargs.0, "chain")? };
    let policy: String = take_required(&kwargs.0, "policy")?;
    let destination = Destination::new(family, kwargs.0.get("save"));
    let lead =
        format!("iptables default policy for chain {} on table {} for {family}", chain.name, chain.table);
    if chain.policy_in(&family.dump(view, None)?)?.as_str() == Some(&policy) {
        return Ok(Plan::satisfied(format!("{lead} already set to {policy}")));
    }
    Ok(Plan::change(Outcome::pending(format!("{lead} needs to be set to {policy}")), move |context| {
        let what = format!("default policy for {} to {policy} family {family}", chain.name);
        let output = chain.change(context, "-P", &[policy])?;
        if !output.succeeded() {
            return Ok(tool::failure("Failed to set iptables default policy", &output));
        }
        let saved = destination.map(|destination| destination.save(context)).transpose()?;
        Ok(changed(name, format!("Set {}{what}", if saved.is_some() { "and saved " } else { "" })))
    }))
}

/// Removes every rule of a `chain`, or of the whole table, on every run.
///
///     start afresh:
///       iptables.flush:
///         - chain: INPUT
#[state]
fn flush(#[group] subject: Subject, kwargs: Keywords) -> Result<Plan> {
    let Subject { name, table, family } = subject;
    let chain = kwargs.0.get("chain").map(String::from_value).transpose()?.unwrap_or_default();
    let preview = format!("iptables rules in {name} table {table} chain {family} family needs to be flushed");
    Ok(Plan::change(Outcome::pending(preview), move |context| {
        let output = Chain::new(family, &table, &chain).change(context, "-F", &[])?;
        if !output.succeeded() {
            return Ok(tool::failure("Failed to flush iptables rules", &output));
        }
        Ok(changed(name, format!("Flush iptables rules in {table} table {chain} chain {family} family")))
    }))
}
