//! The `iptables` execution module.

use brine_host::Output;
use brine_runtime::prelude::*;
use brine_text::shell;

use super::rule::Rule;
use super::{Chain, Family, dump};

pub static FUNCTIONS: Module = Module::new(
    "iptables",
    &[
        &APPEND,
        &BUILD_RULE,
        &CHECK,
        &CHECK_CHAIN,
        &DELETE,
        &DELETE_CHAIN,
        &FLUSH,
        &GET_POLICY,
        &GET_RULES,
        &GET_SAVED_POLICY,
        &GET_SAVED_RULES,
        &INSERT,
        &NEW_CHAIN,
        &SAVE,
        &SET_POLICY,
        &VERSION,
    ],
)
.when(super::is_installed);

#[derive(Params)]
struct Place {
    #[default("filter")]
    table: String,
    chain: Option<String>,
}

/// Salt returns this sentence, and raises no error.
fn missing(what: &str) -> Result<Value> {
    Ok(format!("Error: {what} needs to be specified").into())
}

impl Place {
    fn with_chain(self, family: Family, then: impl FnOnce(Chain) -> Result<Value>) -> Result<Value> {
        match self.chain.filter(|name| !name.is_empty()) {
            Some(name) => then(Chain { family, table: self.table, name }),
            None => missing("Chain"),
        }
    }
}

fn with_words(rule: Option<&str>, then: impl FnOnce(&[String]) -> Result<Value>) -> Result<Value> {
    let words = shell::split(rule.unwrap_or_default())?;
    if words.is_empty() { missing("Rule") } else { then(&words) }
}

/// Nothing, or why the tool failed.
fn complaint(output: Output) -> Value {
    if output.succeeded() { "".into() } else { output.stderr_text().into() }
}

fn true_or_complaint(output: Output) -> Value {
    if output.succeeded() { true.into() } else { complaint(output) }
}

/// Returns the version of iptables.
///
///     salt '*' iptables.version
#[function]
fn version(view: &View, #[default("ipv4")] family: Family) -> Result<Value> {
    let output = view.host().probe(&family.command(view)?.arg("--version"))?;
    Ok(output.stdout_text().split_whitespace().nth(1).into())
}

/// Writes keyword arguments as the text of a rule, or with `full` as a whole command. Each keyword is an
/// option of iptables, and a leading `!` or `not` negates its value. Write `--state` as `connstate`, `--name`
/// as `name_`, and the interfaces as `if` and `of`.
///
///     salt '*' iptables.build_rule protocol=tcp dport=22 connstate=NEW jump=ACCEPT
#[function]
fn build_rule(
    view: &View,
    #[group] place: Place,
    command: Option<&str>,
    #[default("")] position: &str,
    full: Option<bool>,
    #[default("ipv4")] family: Family,
    kwargs: Keywords,
) -> Result<Value> {
    let rule = match Rule::build(&kwargs.0) {
        Err(error) if error.kind() == ErrorKind::Invocation => return Ok(error.message().into()),
        rule => rule?,
    };
    if full != Some(true) {
        return Ok(rule.text().into());
    }
    place.with_chain(family, |chain| match command {
        Some(verb) => Ok(rule.command_line(view, &chain, verb, position)?.into()),
        None => missing("Command"),
    })
}

/// Returns the live rules, by table and chain.
///
///     salt '*' iptables.get_rules family=ipv6
#[function]
fn get_rules(view: &View, #[default("ipv4")] family: Family) -> Result<Dict> {
    dump::parse(&family.dump(view, None)?)
}

/// Returns the saved rules, by table and chain.
///
///     salt '*' iptables.get_saved_rules
#[function]
fn get_saved_rules(view: &View, conf_file: Option<&str>, #[default("ipv4")] family: Family) -> Result<Dict> {
    dump::parse(&family.saved(view, conf_file)?)
}

/// Returns a chain's live policy.
///
///     salt '*' iptables.get_policy filter INPUT
#[function]
fn get_policy(view: &View, #[group] place: Place, #[default("ipv4")] family: Family) -> Result<Value> {
    place.with_chain(family, |chain| chain.policy_in(&family.dump(view, None)?))
}

/// Returns a chain's saved policy.
///
///     salt '*' iptables.get_saved_policy filter INPUT
#[function]
fn get_saved_policy(
    view: &View,
    #[group] place: Place,
    conf_file: Option<&str>,
    #[default("ipv4")] family: Family,
) -> Result<Value> {
    place.with_chain(family, |chain| chain.policy_in(&family.saved(view, conf_file)?))
}

/// Sets a chain's policy. Returns the tool's complaint, if any.
///
///     salt '*' iptables.set_policy filter FORWARD DROP
#[function]
fn set_policy(
    context: &Context,
    #[group] place: Place,
    policy: Option<String>,
    #[default("ipv4")] family: Family,
) -> Result<Value> {
    place.with_chain(family, |chain| match policy {
        Some(policy) => chain.change(context, "-P", &[policy]).map(complaint),
        None => missing("Policy"),
    })
}

/// Writes the live rules to a file: by default, the one that is loaded at boot. Lines that match a regular
/// expression in the setting `iptables.save_filters` are left out.
///
///     salt '*' iptables.save
#[function]
fn save(context: &Context, filename: Option<&str>, #[default("ipv4")] family: Family) -> Result<Value> {
    family.save(context, filename)
}

/// Whether a chain holds a rule.
///
///     salt '*' iptables.check filter INPUT rule='-i lo -j ACCEPT'
#[function]
fn check(
    view: &View,
    #[group] place: Place,
    rule: Option<&str>,
    #[default("ipv4")] family: Family,
) -> Result<Value> {
    place.with_chain(family, |chain| with_words(rule, |words| Ok(chain.has_rule(view, words)?.into())))
}

/// Whether a chain exists.
///
///     salt '*' iptables.check_chain filter web
#[function]
fn check_chain(view: &View, #[group] place: Place, #[default("ipv4")] family: Family) -> Result<Value> {
    place.with_chain(family, |chain| Ok(chain.exists(view)?.into()))
}

/// Makes a chain. Returns `True`, or the tool's complaint.
///
///     salt '*' iptables.new_chain filter web
#[function]
fn new_chain(context: &Context, #[group] place: Place, #[default("ipv4")] family: Family) -> Result<Value> {
    place.with_chain(family, |chain| chain.change(context, "-N", &[]).map(true_or_complaint))
}

/// Removes an empty chain. Returns `True`, or the tool's complaint.
///
///     salt '*' iptables.delete_chain filter web
#[function]
fn delete_chain(
    context: &Context,
    #[group] place: Place,
    #[default("ipv4")] family: Family,
) -> Result<Value> {
    place.with_chain(family, |chain| chain.change(context, "-X", &[]).map(true_or_complaint))
}

/// Adds a rule at the end of a chain, unless it is there. Returns whether it was added.
///
///     salt '*' iptables.append filter INPUT rule='-i lo -j ACCEPT'
#[function]
fn append(
    context: &Context,
    #[group] place: Place,
    rule: Option<&str>,
    #[default("ipv4")] family: Family,
) -> Result<Value> {
    place.with_chain(family, |chain| {
        with_words(rule, |words| {
            Ok((!chain.has_rule(context, words)? && chain.change(context, "-A", words)?.succeeded()).into())
        })
    })
}

/// Adds a rule at a position: 1 is first, and -1 is before the last. Returns `False` if the chain holds the
/// rule, and otherwise the tool's complaint, if any.
///
///     salt '*' iptables.insert filter INPUT position=1 rule='-i lo -j ACCEPT'
#[function]
fn insert(
    context: &Context,
    #[group] place: Place,
    position: Option<i64>,
    rule: Option<&str>,
    #[default("ipv4")] family: Family,
) -> Result<Value> {
    place.with_chain(family, |chain| {
        let Some(position) = position.filter(|position| *position != 0) else {
            return Ok("Error: Position needs to be specified or use append (-A)".into());
        };
        with_words(rule, |words| {
            if chain.has_rule(context, words)? {
                return Ok(false.into());
            }
            chain.insert(context, position, words).map(complaint)
        })
    })
}

/// Removes a rule, given by its position or its text. Returns the tool's complaint, if any.
///
///     salt '*' iptables.delete filter INPUT position=3
#[function]
fn delete(
    context: &Context,
    table: String,
    chain: Option<String>,
    position: Option<&str>,
    rule: Option<&str>,
    #[default("ipv4")] family: Family,
) -> Result<Value> {
    if position.is_some() && rule.is_some() {
        return Ok("Error: Only specify a position or a rule, not both".into());
    }
    Place { table, chain }.with_chain(family, |chain| {
        with_words(position.or(rule), |words| chain.change(context, "-D", words).map(complaint))
    })
}

/// Removes every rule of a chain, or of the whole table. Returns the tool's complaint, if any.
///
///     salt '*' iptables.flush filter INPUT
#[function]
fn flush(
    context: &Context,
    #[default("filter")] table: &str,
    #[default("")] chain: &str,
    #[default("ipv4")] family: Family,
) -> Result<Value> {
    Chain::new(family, table, chain).change(context, "-F", &[]).map(complaint)
}
