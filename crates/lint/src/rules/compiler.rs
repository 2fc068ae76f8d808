//! The compiler's own mistakes, in words for a newcomer.

use brine_state::compile::{Fault, Reference};
use brine_value::{Error, Str, Value};

use super::{
    DUPLICATE_ID, MALFORMED, MISSING_INCLUDE, MISSING_REQUISITE, MISSING_SLS, NO_EFFECT, REQUISITE_CYCLE,
    rendering,
};
use crate::bench::Bench;
use crate::finding::Finding;
use crate::lint::Occasion;

pub fn of_fault(bench: &Bench, fault: &Fault, error: &Error, occasion: Occasion) -> Option<Finding> {
    // The includes that led to a mistake within one state have no part in it.
    let place = error.places().first().cloned();
    let alone = |mut finding: Finding| {
        finding.marks.truncate(1);
        finding
    };
    Some(match fault {
        Fault::Unrendered => return None,
        // Files that the top file lists for others are looked for with its entries.
        Fault::MissingFile if place.is_none() && occasion != Occasion::Applied => return None,
        Fault::MissingFile => missing_file(bench, error, occasion),
        // Such a function has been reported for its white space.
        Fault::Malformed
            if extra_functions(error).is_some_and(|names| names.split(", ").any(|it| it.contains(' '))) =>
        {
            return None;
        }
        Fault::Malformed if extra_functions(error).is_some_and(|names| names.contains(':')) => MALFORMED
            .finding(
                "An argument has no space after its colon, so it counts as a second function",
                "write it as '- name: value'",
            )
            .at(place),
        Fault::Malformed => {
            alone(MALFORMED.of_error(error, "a state is an ID, a function under it, and a list of arguments"))
        }
        Fault::Ignored => alone(NO_EFFECT.of_error(error, "correct it, or remove it")),
        Fault::MissingTarget(reference) => missing_target(reference, error),
        Fault::DuplicateId(id, first) => {
            let message = format!("The ID '{id}' is declared twice in one run");
            let fix =
                "rename one, giving it '- name:' if the ID was its name, or change the first with 'extend'";
            DUPLICATE_ID.finding(message, fix).at(place).also(first.clone(), "first declared here")
        }
        Fault::Cycle(path) => cycle(path, error),
    })
}

fn extra_functions(error: &Error) -> Option<&str> {
    error.message().split_once("Please choose one of the following: ").map(|(_, names)| names)
}

fn missing_file(bench: &Bench, error: &Error, occasion: Occasion) -> Finding {
    let message = error.message();
    let included = message.strip_prefix("Specified SLS ").and_then(|rest| rest.split(' ').next());
    let listed = message.strip_prefix("No matching sls found for '").and_then(|rest| rest.split('\'').next());
    let Some(sls) = included.or(listed) else {
        return MISSING_SLS.of_error(error, "correct the name").doubted_if(bench.site.has_unread_files());
    };
    if bench.site.has_unread_files() {
        return rendering::unread_backends().along(error.places());
    }
    // A formula includes others, which its repository does not hold.
    let is_in_doubt = occasion == Occasion::Alone
        && error.hint().is_none()
        && bench.site.lacks_package(&sls.replace('.', "/"));
    if let Some((package, _)) = sls.split_once('.').filter(|_| is_in_doubt) {
        return rendering::foreign(package).at(error.places().first().cloned());
    }
    missing_sls(sls, error.hint()).at(error.places().first().cloned()).doubted_if(is_in_doubt)
}

pub fn missing_sls(sls: &str, hint: Option<&str>) -> Finding {
    let stem = sls.replace('.', "/");
    let create = || format!("create {stem}.sls or {stem}/init.sls, or name the root that has it");
    MISSING_SLS.finding(format!("There is no SLS '{sls}'"), hint.map_or_else(create, Into::into))
}

fn describe(Reference { keyword, kind, name }: &Reference) -> String {
    let subject = if *keyword == "_in" { "This requisite".into() } else { format!("'{keyword}'") };
    let target = if &**kind == "id" { name.to_string() } else { format!("{kind}: {name}") };
    format!("{subject} names '{target}'")
}

pub fn missing_target(reference: &Reference, error: &Error) -> Finding {
    let message = format!("{}, but the run has no such state", describe(reference));
    let fix = match error.hint() {
        Some(hint)
            if !["include the SLS", "see the", "name a state"].iter().any(|it| hint.starts_with(it)) =>
        {
            hint
        }
        _ => "write the ID or name of a state, and include the SLS that declares it",
    };
    MISSING_REQUISITE.finding(message, fix).at(error.places().first().cloned())
}

pub fn not_included(reference: &Reference, missing: Finding, sls: &str, occasion: Occasion) -> Finding {
    let when =
        if occasion == Occasion::Alone { "when this file is applied alone" } else { "in the highstate" };
    let message = format!("{}, which is missing {when}", describe(reference));
    MISSING_INCLUDE.finding(message, format!("add '{sls}' under 'include'")).at(missing.place().cloned())
}

/// Each ID of `path` waits for the one before it. It is drawn from the least, so that it reads alike in every run.
fn cycle(path: &[(Str, &'static str)], error: &Error) -> Finding {
    let places =
        (0..).map(|position| error.places().get(position).filter(|_| error.places().len() == path.len()));
    let mut links: Vec<_> = path.iter().zip(places).collect();
    links.reverse();
    let least = (0..links.len()).min_by_key(|&position| &links[position].0.0).unwrap_or_default();
    links.rotate_left(least);
    let arrows: String = links.iter().map(|((id, keyword), _)| format!("{id} -({keyword})-> ")).collect();
    let start = links.first().map_or("", |((id, _), _)| id);
    let message = format!("These states wait for each other: {arrows}{start}");
    let finding = REQUISITE_CYCLE.finding(message, "remove one of these requisites");
    let next = links.iter().cycle().skip(1).map(|((id, _), _)| id);
    let finding = links.iter().zip(next).fold(finding, |finding, (((id, _), place), next)| {
        finding.also(place.cloned(), &format!("'{id}' waits for '{next}'"))
    });
    if finding.marks.is_empty() { finding.at(error.places().first().cloned()) } else { finding }
}

/// The words under an ID that could name a state's module, however badly it is formed.
pub fn declaring_words(body: &Value) -> Vec<Value> {
    let of = |value: &Value| match value.as_dict() {
        Some(entries) => {
            let declares =
                |(key, value): &(Value, Value)| key.to_str().contains('.') || value.as_list().is_some();
            entries.pairs().into_iter().filter(declares).map(|(key, _)| key).collect()
        }
        None => Vec::from_iter(value.as_str().filter(|text| text.contains('.')).map(Value::from)),
    };
    body.to_vec().map_or_else(|| of(body), |items| items.iter().flat_map(of).collect())
}
