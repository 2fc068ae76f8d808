//! What installed packages hold, and what they say of themselves.

use std::collections::{BTreeMap, BTreeSet};

use brine_runtime::prelude::*;

use super::functions::{texts, unwrap_single};
use super::{Manager, manager};
use crate::arguments::{CommaList, warn_of_unused};

/// Neither can be part of a package's description.
const FIELD_END: char = '\x1f';
const RECORD_END: char = '\x1e';

#[derive(Default)]
pub struct Files {
    pub by_package: BTreeMap<String, Vec<String>>,
    pub errors: Vec<String>,
}

/// The record of installed files that dpkg, rpm or apk keeps.
pub trait Contents {
    /// Empty if the path belongs to no package.
    fn owner(&self, view: &View, path: &str) -> Result<String>;

    /// Of all packages if `names` is empty.
    fn files(&self, view: &View, names: &[String]) -> Result<Files>;
}

/// A format for `dpkg-query` or `rpm`, from each field's key and the tool's spelling of it.
pub fn query_format(fields: &[(&str, &str)]) -> String {
    let spellings = fields.iter().flat_map(|(_, spelling)| spelling.chars().chain([FIELD_END]));
    spellings.chain([RECORD_END]).collect()
}

/// Reads what [`query_format`] asked for. Empty fields are left out.
pub fn records<'a>(listing: &'a str, fields: &'a [(&'a str, &'a str)]) -> Vec<BTreeMap<&'a str, &'a str>> {
    let record = |text: &'a str| {
        let values = fields.iter().map(|(key, _)| *key).zip(text.split(FIELD_END));
        values.filter(|(_, value)| !value.is_empty()).collect()
    };
    listing.split(RECORD_END).filter(|text| text.contains(FIELD_END)).map(record).collect()
}

/// Seconds since 1970 in ISO 8601, in UTC and without a zone.
pub fn date(seconds: i64) -> Option<String> {
    Some(jiff::Timestamp::from_second(seconds).ok()?.strftime("%Y-%m-%dT%H:%M:%S").to_string())
}

/// Names the package that a file belongs to. Several paths, or any on Alpine, give a dict.
///
///     salt '*' pkg.owner /usr/bin/env
#[function]
pub fn owner(view: &View, paths: Rest, kwargs: Keywords) -> Result<Value> {
    warn_of_unused(view, &kwargs);
    let (manager, owners) = (manager(view)?, Dict::new());
    for path in texts(paths)? {
        owners.insert(&path, manager.contents().owner(view, &path)?);
    }
    Ok(match manager {
        _ if owners.is_empty() => "".into(),
        Manager::Apk => owners.into(),
        _ => unwrap_single(owners),
    })
}

/// Lists the files of these packages, or of all, together. On Alpine it answers as `pkg.file_dict` does.
///
///     salt '*' pkg.file_list nginx nginx-common
#[function]
pub fn file_list(view: &View, packages: Rest, kwargs: Keywords) -> Result<Dict> {
    if manager(view)? == Manager::Apk {
        return file_dict(view, packages, kwargs);
    }
    warn_of_unused(view, &kwargs);
    let Files { by_package, errors } = manager(view)?.contents().files(view, &texts(packages)?)?;
    let files: BTreeSet<_> = by_package.into_values().flatten().collect();
    Ok(dict! { "errors" => errors, "files" => List::from_iter(files) })
}

/// Lists the files of these packages, or of all, by package.
///
///     salt '*' pkg.file_dict nginx nginx-common
#[function]
pub fn file_dict(view: &View, packages: Rest, kwargs: Keywords) -> Result<Dict> {
    warn_of_unused(view, &kwargs);
    let Files { by_package, errors } = manager(view)?.contents().files(view, &texts(packages)?)?;
    Ok(dict! { "errors" => errors, "packages" => Dict::from_iter(by_package) })
}

/// Describes these installed packages, or all. With dpkg, a name that is unknown is an error unless
/// `failhard=False`. With rpm, `attr` chooses the fields and `all_versions` gives a list for each package.
///
///     salt '*' pkg.info_installed openssl
#[function]
pub fn info_installed(
    view: &View,
    names: Rest,
    #[default(true)] failhard: bool,
    attr: Option<CommaList>,
    #[default(false)] all_versions: bool,
) -> Result<Dict> {
    let names = texts(names)?;
    match manager(view)? {
        Manager::Apt if attr.is_some() || all_versions => {
            bail!(Invocation, "'attr' and 'all_versions' are for rpm, and this machine has dpkg")
        }
        Manager::Apt => super::apt::contents::details(view, &names, failhard),
        _ => super::rpm::contents::details(view, &names, attr.map(|it| it.0).as_deref(), all_versions),
    }
}
