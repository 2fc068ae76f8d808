//! What dpkg knows of the files and origins of installed packages.

use std::collections::BTreeSet;

use brine_runtime::prelude::*;

use super::{Apt, dpkg};
use crate::pkg::contents::{Contents, Files, date, query_format, records};
use crate::pkg::provider::Provider;
use crate::tool;

const FIELDS: [(&str, &str); 13] = [
    ("name", "${Package}"),
    ("revision", "${binary:Revision}"),
    ("architecture", "${Architecture}"),
    ("packager", "${Maintainer}"),
    ("summary", "${Summary}"),
    ("source", "${source:Package}"),
    ("version", "${Version}"),
    ("group", "${Section}"),
    ("vendor", "${Origin}"),
    ("url", "${Homepage}"),
    ("status", "${db:Status-Status}"),
    ("install_date", "${db-fsys:Last-Modified}"),
    ("description", "${Description}\\n"),
];

impl Contents for Apt {
    fn owner(&self, view: &View, path: &str) -> Result<String> {
        Ok(dpkg(view, "--search", path)?.split(':').next().unwrap_or_default().into())
    }

    fn files(&self, view: &View, names: &[String]) -> Result<Files> {
        let (inventory, names) = (self.inventory(view)?, BTreeSet::from_iter(names));
        let mut files = Files::default();
        for name in inventory.installed.keys().filter(|name| names.is_empty() || names.contains(name)) {
            let listing = dpkg(view, "--listfiles", name)?;
            files.by_package.insert(name.clone(), listing.lines().map(Into::into).collect());
        }
        Ok(files)
    }
}

pub fn details(view: &View, names: &[String], must_exist: bool) -> Result<Dict> {
    let command = tool::command(view, "dpkg-query")?.args(["--show", "--showformat", &query_format(&FIELDS)]);
    let output = view.host().probe(&command.arg("--").args(names))?;
    if !output.succeeded() && must_exist {
        bail!(Execution, "Error getting packages information: {}", output.stderr_text());
    }
    let (listing, packages) = (output.stdout_text(), Dict::new());
    for mut record in records(&listing, &FIELDS) {
        let (Some("installed"), Some(&name)) = (record.remove("status"), record.get("name")) else {
            continue;
        };
        let installed = record.remove("install_date").and_then(|seconds| date(seconds.parse().ok()?));
        let package = Dict::from_iter(record);
        for (key, value) in [("install_date", installed.map(|date| date + "Z")), ("license", licences(name))]
        {
            value.into_iter().for_each(|value| package.insert(key, value));
        }
        packages.insert(name, package);
    }
    Ok(packages)
}

fn licences(package: &str) -> Option<String> {
    let copyright = brine_host::read_regular(format!("/usr/share/doc/{package}/copyright")).ok()?;
    let copyright = String::from_utf8_lossy(&copyright);
    let names: BTreeSet<_> =
        copyright.lines().filter_map(|line| line.strip_prefix("License:")).map(str::trim).collect();
    Some(Vec::from_iter(names).join(", ")).filter(|names| !names.is_empty())
}
