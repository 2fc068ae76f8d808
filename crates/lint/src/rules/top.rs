//! Top files: every entry, for whichever minion.

use std::collections::HashMap;

use brine_pillar::sls;
use brine_pillar::top::Entry;
use brine_runtime::Rendered;
use brine_value::{Dict, Error, Value};

use super::{BAD_TARGET, MALFORMED, compiler, rendering};
use crate::bench::Bench;
use crate::finding::Finding;
use crate::guard::WITHHELD;
use crate::recorder::Tree;

pub fn malformed(error: &Error) -> Finding {
    MALFORMED.of_error(
        error,
        "a top file has an environment such as 'base:', targets under it, and a list under each",
    )
}

/// `None` for a file that did not render, which the recorder has seen.
pub fn pillar_error(error: &Error) -> Option<Finding> {
    let message = error.message();
    if let Some((_, what)) = message.split_once(WITHHELD) {
        return (!message.starts_with("Rendering")).then(|| rendering::withheld(what));
    }
    if let Some(sls) = message.strip_prefix("Specified SLS '").and_then(|rest| rest.split('\'').next()) {
        return Some(compiler::missing_sls(sls, None).along(error.places()));
    }
    let mut finding = MALFORMED.of_error(error, "correct the pillar");
    if message.starts_with("Error encountered while rendering pillar top") {
        finding = malformed(&Error::new(error.kind(), finding.fix)).along(error.places());
    }
    (!message.starts_with("Rendering")).then_some(finding)
}

/// Targets that were meant for another matcher, and are read as globs on the id.
pub fn unmatched_targets(top: &Rendered) -> Vec<Finding> {
    let sections = top.data.as_dict().map(Dict::values).unwrap_or_default();
    let mut found = Vec::new();
    for targets in sections.iter().filter_map(Value::as_dict) {
        for (index, (target, items)) in targets.pairs().into_iter().enumerate() {
            let named = items.to_vec().unwrap_or_default().iter().find_map(|item| item.get("match"));
            let target = target.to_str();
            let has =
                |sign: char| target.split(' ').any(|word| word.contains(sign) && !word.contains(['@', '[']));
            let (kind, prefix) = match named {
                Some(kind) if kind != "compound" && kind != "glob" => continue,
                _ if has(':') => ("grain", 'G'),
                _ if has(',') && !target.contains("L@") => ("list", 'L'),
                _ => continue,
            };
            let message = format!("'{target}' is compared with the minion's id, and not read as a {kind}");
            let fix = format!("put '- match: {kind}' under it, or {prefix}@ before the {kind}");
            found.push(
                BAD_TARGET.finding(message, fix).at(top.origins.place(targets.id(), index)).doubted_if(true),
            );
        }
    }
    found
}

pub fn check(bench: &Bench, tree: Tree, entries: &[Entry]) -> Vec<Finding> {
    let (files, mut found) = (bench.context_of(tree).files(), Vec::new());
    let served = files.environments().unwrap_or_default();
    let mut available = HashMap::new();
    for entry in entries {
        if let Err(error) = &entry.applies {
            // Nodegroups are in the master's settings.
            let needs_settings =
                !bench.site.is_configured && error.message().to_lowercase().contains("nodegroup");
            let fix = "correct it; a target is a compound expression, unless '- match:' says otherwise";
            found.extend((!needs_settings).then(|| BAD_TARGET.of_error(error, fix)));
        }
        let is_at_hand = bench.site.is_configured || served.iter().any(|name| **name == *entry.saltenv);
        let is_seen =
            matches!(entry.applies, Ok(true)) || (tree == Tree::States && bench.site.has_unread_files());
        if entry.is_optional || is_seen || !is_at_hand {
            continue;
        }
        for (name, place) in &entry.names {
            let names = sls::expand(files, &entry.saltenv, name).unwrap_or_default();
            if !names.iter().any(|name| matches!(sls::locate(files, &entry.saltenv, name), Ok(Some(_)))) {
                let list = || sls::list(files, &entry.saltenv).unwrap_or_default();
                let available = available.entry(&entry.saltenv).or_insert_with(list);
                let advice = sls::advice_on_missing(files, &entry.saltenv, name, available);
                found.push(compiler::missing_sls(name, advice.as_deref()).at(place.clone()));
            }
        }
    }
    found
}
