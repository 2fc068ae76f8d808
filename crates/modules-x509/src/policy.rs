//! Signing policies, which overrule what is asked for.

use brine_runtime::prelude::*;

use crate::arguments::respelled;
use crate::name::PARTS;

const SETTING: &str = "x509_signing_policies";

/// The policy from the pillar or else the settings. It is empty if there is none.
pub fn find(view: &View, name: &str) -> Result<Dict> {
    let mut found =
        view.pillar()?.get(SETTING).and_then(|policies| policies.get(name)).filter(Value::is_true);
    if found.is_none() {
        found = view.query("config.get", args![SETTING])?.get(name);
    }
    let policy = Dict::new();
    for part in crate::extensions::listed(found) {
        let Some(part) = part.as_dict() else {
            bail!(Invocation, "The signing policy '{name}' is not a dict")
        };
        policy.update(&part.deep_copy());
    }
    // A policy's `None` forbids the argument, and so is kept.
    let forbidden: Dict = policy.pairs().into_iter().filter(|(_, value)| value.is_none()).collect();
    forbidden.update(&respelled(&policy));
    Ok(forbidden)
}

pub fn required(view: &View, name: &str) -> Result<Dict> {
    let policy = find(view, name)?;
    if policy.is_empty() {
        bail!(Invocation, "There is no signing policy '{name}' in {SETTING}");
    }
    Ok(policy)
}

/// The arguments under a policy. A subject that both give in the same form is joined.
pub fn impose(policy: &Dict, asked: &Dict) -> Dict {
    let arguments = asked.deep_copy();
    let subject =
        arguments.remove("subject").filter(|_| !PARTS.iter().any(|(part, _)| policy.contains(part)));
    arguments.update(policy);
    match (subject, policy.get("subject")) {
        (Some(subject), None) => arguments.insert("subject", subject),
        (Some(Value::Dict(subject)), Some(Value::Dict(imposed))) => {
            subject.update(&imposed);
            arguments.insert("subject", subject);
        }
        (Some(subject), Some(imposed)) => {
            let joined =
                imposed.to_vec().zip(subject.to_vec()).map(|(first, second)| [first, second].concat());
            joined.into_iter().for_each(|joined| arguments.insert("subject", joined));
        }
        (None, _) => {}
    }
    arguments
}
