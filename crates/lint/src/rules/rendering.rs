//! Files that do not render, and whether that is the tree's fault.

use brine_runtime::Kind;
use brine_state::dialect::Dialect;
use brine_text::suggest;
use brine_value::Error;

use super::{
    DUPLICATE_ID, NOT_JUDGED, RENDER_ERROR, TEMPLATE_SYNTAX, UNDEFINED_VARIABLE, WRONG_DIALECT, YAML_SYNTAX,
    functions,
};
use crate::bench::Bench;
use crate::finding::Finding;
use crate::lint::Occasion;
use crate::recorder::{Cause, Failure, Tree, Visit};

/// The grains that templates mostly read, whether or not this host has them.
#[rustfmt::skip]
const GRAINS: [&str; 28] = [
    "cpuarch", "domain", "fqdn", "fqdn_ip4", "fqdn_ip6", "fqdns", "host", "hwaddr_interfaces", "ip4_interfaces",
    "ip6_interfaces", "ip_interfaces", "ipv4", "ipv6", "kernel", "kernelrelease", "machine_id", "mem_total",
    "nodename", "num_cpus", "num_gpus", "os_family", "osarch", "oscodename", "osfinger", "osfullname",
    "osmajorrelease", "osrelease", "saltversion",
];

pub fn unread_backends() -> Finding {
    let message = "Files in git, or in any backend but roots, were not read";
    NOT_JUDGED.finding(message, "name a checkout with --file-root, or pass --run-commands to fetch them")
}

pub fn foreign(package: &str) -> Finding {
    NOT_JUDGED.finding(
        format!("Not judged, as no root has '{package}'"),
        "name each root that the tree needs, with --file-root",
    )
}

/// `what` is a phrase for the thing that was not run.
pub fn withheld(what: &str) -> Finding {
    let fix = match what.ends_with("Brine lacks") {
        true => "see `salt_fallback` in docs/python.md",
        false => "pass --run-commands to run it on this machine, if you trust the tree",
    };
    NOT_JUDGED.finding(format!("Not judged, as lint does not run {what}"), fix)
}

pub fn of_visit(bench: &Bench, visit: &Visit, occasion: Occasion) -> Option<Finding> {
    let Failure { error, cause } = visit.failure.as_ref()?;
    let finding = match cause {
        Cause::Withheld(what) => return Some(withheld(what).along(error.places())),
        Cause::UnknownFunction(name) => {
            return Some(functions::unknown(&bench.site.names, Kind::MODULES, name).along(error.places()));
        }
        Cause::Other => with_grain_meant(describe(error)),
    };
    let advice = Dialect::of_failure(error)
        .zip(visit.sls.as_ref())
        .and_then(|(it, sls)| it.advice(Dialect::State, sls));
    if let Some(advice) = advice {
        return Some(
            WRONG_DIALECT
                .finding("This file reads an event, and only the reactor gives it one", advice)
                .along(error.places()),
        );
    }
    if let Some(path) = error.hint().and_then(|hint| hint.strip_prefix("there is no template ")) {
        let is_foreign = occasion == Occasion::Alone && bench.site.lacks_package(path);
        match path.split_once('/').filter(|_| is_foreign) {
            _ if bench.site.has_unread_files() => return Some(unread_backends().along(error.places())),
            Some((package, _)) => return Some(foreign(package).along(error.places())),
            None => {}
        }
    }
    Some(if rests_on_data(&finding, error) { weigh(bench, visit, finding, occasion) } else { finding })
}

fn describe(error: &Error) -> Finding {
    let message = error.message();
    let mut finding = if message.starts_with("Jinja syntax error") {
        TEMPLATE_SYNTAX.of_error(error, "see that each {% %}, {{ }}, bracket and quote up to here is closed")
    } else if message.starts_with("Jinja variable") {
        UNDEFINED_VARIABLE
            .of_error(error, "set it before this line, put text in quotes, or add `| default(...)`")
    } else if let Some((_, key)) = message.split_once("found conflicting ID ") {
        let mut finding = DUPLICATE_ID.of_error(error, "");
        finding.message = format!("{key} is written twice in one block");
        finding.marks.iter_mut().skip(1).take(1).for_each(|mark| mark.label = "first written here".into());
        finding
    } else if let Some(hint) = error.hint().filter(|hint| hint.starts_with("there is no template")) {
        let fix = "give its path from the top of the tree, or start it with ./";
        RENDER_ERROR.finding(hint.replacen("there", "There", 1), fix).along(error.places())
    } else if ["Jinja", "Problem", "The renderer", "Invalid TOML"].iter().any(|it| message.starts_with(it))
        || message.contains("UTF-8")
    {
        RENDER_ERROR.of_error(
            error,
            "see what each value on this line holds; `brine explain pillar` shows the pillar",
        )
    } else {
        YAML_SYNTAX.of_error(
            error,
            "check the indentation and quotes; `brine explain render` shows the text after Jinja",
        )
    };
    // The place says it.
    if let Some((sentence, _)) = finding.message.rsplit_once("; line ") {
        finding.message = sentence.into();
    }
    finding
}

fn with_grain_meant(mut finding: Finding) -> Finding {
    let key = finding.message.split_once("has no attribute '").and_then(|(_, rest)| rest.split('\'').next());
    let is_grain = |key: &&str| {
        ["grains.", "grains['", "grains[\""].iter().any(|it| finding.line().contains(&format!("{it}{key}")))
    };
    let unknown = key.filter(is_grain).filter(|key| !GRAINS.contains(key));
    if let Some(meant) = unknown.and_then(|key| suggest::closest(key, GRAINS)) {
        finding.fix = format!("did you mean '{meant}'?");
    }
    finding
}

/// Whether other grains or pillar could make the file render.
fn rests_on_data(finding: &Finding, error: &Error) -> bool {
    let message = error.message();
    let is_computed = finding
        .marks
        .iter()
        .take(2)
        .any(|it| it.place.source.as_ref().is_some_and(|line| line.contains("{{")));
    match finding.rule {
        rule if *rule == TEMPLATE_SYNTAX => false,
        rule if *rule == UNDEFINED_VARIABLE && message.contains("' is undefined") => {
            finding.fix.contains("is set in this file")
        }
        rule if *rule == UNDEFINED_VARIABLE => !finding.fix.starts_with("that "),
        rule if *rule == RENDER_ERROR && finding.message.starts_with("There is no template") => {
            finding.line().contains(['~', '+'])
        }
        rule if *rule == RENDER_ERROR => message.starts_with("Jinja") || message.starts_with("Problem"),
        _ => is_computed && !finding.fix.contains("has a tab"),
    }
}

/// An error only for a minion whose data is known. For a file that no minion is known to run, a note.
fn weigh(bench: &Bench, visit: &Visit, finding: Finding, occasion: Occasion) -> Finding {
    let reads_pillar_alone = finding.line().contains("pillar") && !finding.line().contains("grains");
    let is_known =
        bench.knows_pillar && (bench.knows_grains || reads_pillar_alone) && !visit.has_looked_at_host;
    match occasion {
        Occasion::Applied if visit.tree == Tree::Pillar => {
            finding.doubted_if(!bench.knows_grains || visit.has_looked_at_host)
        }
        Occasion::Applied if is_known => finding,
        _ if finding.fix.starts_with("did you mean") || *finding.rule == DUPLICATE_ID => {
            finding.doubted_if(true)
        }
        Occasion::Applied if bench.knows_pillar => finding.doubted_if(true),

        _ => {
            let message = "Not judged, as it does not render with the grains and pillar at hand";
            let mut note = NOT_JUDGED
                .finding(message, "describe a minion that it is for, with --id, --grains and --pillar");
            note.marks = finding.marks;
            note.marks.iter_mut().take(1).for_each(|mark| mark.label = finding.message.clone());
            note
        }
    }
}
