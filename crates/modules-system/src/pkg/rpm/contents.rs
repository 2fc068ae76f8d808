//! What rpm knows of the files and origins of installed packages.

use std::collections::BTreeMap;

use brine_runtime::prelude::*;

use super::{ask, compare};
use crate::pkg::contents::{Contents, Files, date, query_format, records};

const FIELDS: [(&str, &str); 22] = [
    ("name", "%{NAME}"),
    ("edition", "%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}"),
    ("relocations", "%|PREFIXES?{[%{PREFIXES} ]}:{(not relocatable)}|"),
    ("version", "%{VERSION}"),
    ("vendor", "%{VENDOR}"),
    ("release", "%{RELEASE}"),
    ("epoch", "%|EPOCH?{%{EPOCH}}|"),
    ("build_date_time_t", "%{BUILDTIME}"),
    ("build_date", "%{BUILDTIME}"),
    ("install_date_time_t", "%{INSTALLTIME}"),
    ("install_date", "%{INSTALLTIME}"),
    ("build_host", "%{BUILDHOST}"),
    ("group", "%{GROUP}"),
    ("source_rpm", "%{SOURCERPM}"),
    ("size", "%{LONGSIZE}"),
    ("arch", "%{ARCH}"),
    ("license", "%|LICENSE?{%{LICENSE}}|"),
    ("signature", "%|DSAHEADER?{%{DSAHEADER:pgpsig}}:{%{RSAHEADER:pgpsig}}|"),
    ("packager", "%|PACKAGER?{%{PACKAGER}}|"),
    ("url", "%|URL?{%{URL}}|"),
    ("summary", "%{SUMMARY}"),
    ("description", "%{DESCRIPTION}"),
];

pub struct Rpm;

/// What `rpm --query` prints of these packages, or of all, and its complaints of those that are not installed.
fn query(view: &View, fields: &[(&str, &str)], names: &[String]) -> Result<(String, Vec<String>)> {
    let format = query_format(fields) + "\\n";
    let output = ask(view, &[if names.is_empty() { "-qa" } else { "-q" }, "--queryformat", &format], names)?;
    let listing = output.stdout_text();
    let is_complaint = |line: &&str| line.starts_with("package ") && line.ends_with(" is not installed");
    let (complaints, answers): (Vec<_>, Vec<_>) = listing.lines().partition(is_complaint);
    Ok((answers.join("\n"), complaints.into_iter().map(Into::into).collect()))
}

impl Contents for Rpm {
    fn owner(&self, view: &View, path: &str) -> Result<String> {
        let output = ask(view, &["-qf", "--queryformat", "%{NAME}\\n"], &[path])?;
        Ok(output.stdout_text().lines().next().filter(|_| output.succeeded()).unwrap_or_default().into())
    }

    fn files(&self, view: &View, names: &[String]) -> Result<Files> {
        let fields = [("name", "%{NAME}"), ("files", "[%{FILENAMES}\\n]")];
        let (listing, errors) = query(view, &fields, names)?;
        let package = |record: BTreeMap<&str, &str>| {
            let files = record.get("files").into_iter().flat_map(|files| files.lines());
            Some((record.get("name")?.trim().into(), files.map(Into::into).collect()))
        };
        Ok(Files { by_package: records(&listing, &fields).into_iter().filter_map(package).collect(), errors })
    }
}

/// `only` chooses among the fields.
pub fn details(view: &View, names: &[String], only: Option<&[String]>, all_versions: bool) -> Result<Dict> {
    let is_chosen = |key: &str| only.is_none_or(|only| only.iter().any(|chosen| chosen == key));
    if !FIELDS.iter().any(|(key, _)| is_chosen(key)) {
        bail!(Execution, "No valid attributes found.");
    }
    let (listing, _) = query(view, &FIELDS, names)?;
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for mut record in records(&listing, &FIELDS) {
        if let Some(name) = record.remove("name").map(str::trim).filter(|name| *name != "gpg-pubkey") {
            by_name.entry(name).or_default().push((record.remove("edition").unwrap_or_default(), record));
        }
    }
    let packages = by_name.into_iter().map(|(name, mut editions)| {
        editions.sort_by(|(left, _), (right, _)| compare(right, left));
        let mut described = editions.into_iter().map(|(edition, record)| {
            let fields = record.into_iter().chain(all_versions.then_some(("edition", edition)));
            fields.filter(|(key, _)| *key == "edition" || is_chosen(key)).map(typed).collect::<Dict>()
        });
        (name, if all_versions { Value::from(List::from_iter(described)) } else { described.next().into() })
    });
    Ok(packages.collect())
}

fn typed<'a>((key, text): (&'a str, &str)) -> (&'a str, Value) {
    let seconds = text.parse::<i64>().ok();
    match key {
        "source_rpm" => ("source", text.into()),
        "build_date" | "install_date" => (key, seconds.and_then(date).map(|date| date + "Z").into()),
        "build_date_time_t" | "install_date_time_t" => (key, seconds.into()),
        _ => (key, text.trim().into()),
    }
}
