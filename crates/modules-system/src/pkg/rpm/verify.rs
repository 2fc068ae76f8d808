//! How installed files differ from their packages.

use brine_runtime::prelude::*;

use super::ask;
use crate::arguments::{CommaList, warn_of_unused};
use crate::pkg::functions::texts;

/// By the letters that rpm prints for them.
const MISMATCHES: [(char, &str); 9] = [
    ('S', "size"),
    ('M', "mode"),
    ('5', "md5sum"),
    ('D', "device major/minor number"),
    ('L', "readlink path"),
    ('U', "user"),
    ('G', "group"),
    ('T', "mtime"),
    ('P', "capabilities"),
];
const FILE_TYPES: [(&str, &str); 5] =
    [("c", "config"), ("d", "doc"), ("g", "ghost"), ("l", "license"), ("r", "readme")];

#[derive(Params)]
pub struct Leniency {
    pub ignore_types: Option<CommaList>,
    pub verify_options: Option<CommaList>,
}

/// Lists the files of these packages, or of all, that are missing or altered. `ignore_types` leaves out
/// `config`, `doc`, `ghost`, `license` or `readme` files, and `verify_options` are rpm's, such as `nomtime`.
///
///     salt '*' pkg.verify httpd ignore_types=config,doc
#[function]
pub fn verify(view: &View, names: Rest, #[group] leniency: Leniency, kwargs: Keywords) -> Result<Dict> {
    warn_of_unused(view, &kwargs);
    altered_files(view, &texts(names)?, &leniency)
}

pub fn altered_files(view: &View, names: &[String], leniency: &Leniency) -> Result<Dict> {
    let options = leniency.verify_options.iter().flat_map(|list| &list.0);
    if let Some(other) = options.clone().find(|option| !option.starts_with("no")) {
        bail!(Invocation, "'{other}' is not one of rpm's options to skip a check, such as 'nodeps'");
    }
    let flags: Vec<_> = options.map(|option| format!("--{option}")).collect();
    let mut arguments = vec![if names.is_empty() { "-Va" } else { "-V" }];
    arguments.extend(flags.iter().map(String::as_str));
    let output = ask(view, &arguments, names)?;
    let listing = output.stdout_text();
    if !output.succeeded() && !listing.contains(" /") && !listing.starts_with("Unsatisfied") {
        bail!(Execution, "Failed to verify package(s): {}", crate::tool::complaint(&output));
    }
    let ignored = leniency.ignore_types.clone().unwrap_or_default().0;
    Ok(listing.lines().filter_map(|line| parse_line(line, &ignored)).collect())
}

/// Reads `S.5....T.  c /etc/file` or `missing     /bin/file`.
fn parse_line<'a>(line: &'a str, ignored: &[String]) -> Option<(&'a str, Dict)> {
    let (head, path) = line.split_at(line.find(" /").filter(|_| !line.starts_with('\t'))? + 1);
    let mut words = head.split_whitespace();
    let finding = match words.next()? {
        "missing" => dict! { "missing" => true },
        letters => {
            let found = MISMATCHES.iter().filter(|(letter, _)| letters.contains(*letter));
            dict! { "mismatch" => List::from_iter(found.map(|(_, name)| *name)) }
        }
    };
    let letter = words.next();
    match FILE_TYPES.iter().find(|(known, _)| Some(*known) == letter) {
        Some((_, kind)) if ignored.iter().any(|name| name == kind) => return None,
        Some((_, kind)) => finding.insert("type", *kind),
        None => {}
    }
    Some((path, finding))
}
