//! The states `pkg.held` and `pkg.unheld`.

use std::collections::HashSet;

use brine_runtime::prelude::*;

use crate::pkg::provider;
use crate::pkg::target::{Selection, Target};
use crate::pkg::transaction::{describe_hold, names_of, set_hold, warn_of_unheld_versions};

fn targets(view: &View, name: &str, selection: &Selection) -> Result<Vec<Target>> {
    selection.targets(view, Some(name).filter(|_| !selection.is_empty_list()))
}

/// Keeps packages at their versions when the system is upgraded. With `replace`, no others are held.
///
///     postgresql:
///       pkg.held
#[state(order = "name version pkgs replace")]
pub fn held(
    view: &View,
    name: &str,
    #[group] selection: Selection,
    #[default(false)] replace: bool,
    _kwargs: Keywords,
) -> Result<Plan> {
    if selection.is_empty_list() && !replace {
        return Ok(Plan::satisfied("No packages to be held provided"));
    }
    let (targets, inventory) = (targets(view, name, &selection)?, provider(view)?.inventory(view)?);
    warn_of_unheld_versions(view, &selection, &targets)?;
    let named: HashSet<_> = names_of(&targets).into_iter().collect();
    let holding =
        targets.iter().filter(|target| !inventory.held.contains(&target.name)).map(|it| (&it.name, true));
    let releasing = inventory.held.iter().filter(|name| replace && !named.contains(name.as_str()));
    Ok(plan(holding.chain(releasing.map(|name| (name, false)))))
}

/// Lets held packages be upgraded again: those named, or with `all` every one.
///
///     postgresql:
///       pkg.unheld
#[state(order = "name version pkgs all")]
pub fn unheld(
    view: &View,
    name: &str,
    #[group] selection: Selection,
    #[default(false)] all: bool,
    _kwargs: Keywords,
) -> Result<Plan> {
    if selection.is_empty_list() && !all {
        return Ok(Plan::satisfied("No packages to be unheld provided"));
    }
    let (targets, inventory) = (targets(view, name, &selection)?, provider(view)?.inventory(view)?);
    let named: HashSet<_> = names_of(&targets).into_iter().collect();
    Ok(plan(
        inventory.held.iter().filter(|name| all || named.contains(name.as_str())).map(|name| (name, false)),
    ))
}

/// Takes each package with whether it is to be held.
fn plan<'a>(steps: impl Iterator<Item = (&'a String, bool)>) -> Plan {
    let steps: Vec<_> = steps.map(|(name, held)| (name.clone(), held)).collect();
    if steps.is_empty() {
        return Plan::satisfied("No changes made");
    }
    let lines: Vec<_> = (steps.iter())
        .map(|(name, held)| {
            format!("The following package would be {}held: {name}", if *held { "" } else { "un" })
        })
        .collect();
    Plan::change(Outcome::pending(lines.join("\n")), move |context| {
        let (changes, mut lines, mut succeeded) = (Dict::new(), Vec::new(), true);
        for (name, held) in steps {
            let outcome = set_hold(context, &name, held)?;
            let worked = outcome.result == Some(true);
            succeeded &= worked;
            lines.push(match (held, worked) {
                (true, true) => format!("Package {name} is now being held"),
                (true, false) => format!("Package {name} was not held"),
                (false, _) => outcome.comment.clone(),
            });
            if worked {
                changes.insert(&name, describe_hold(&name, &outcome));
            }
        }
        Ok(Outcome::new(Some(succeeded), lines.join("\n")).with_changes(changes))
    })
}
