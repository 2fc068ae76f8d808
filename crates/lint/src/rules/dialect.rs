//! The files that the `reactor` setting lists.

use std::path::PathBuf;

use brine_state::dialect::Dialect;

use super::{MALFORMED, MISSING_SOURCE, WRONG_DIALECT, branches};
use crate::finding::Finding;
use crate::recorder::Tree;
use crate::scan;
use crate::site::Site;

/// The files that one entry of the setting stands for.
pub fn reactor_files(site: &Site, source: &str) -> Vec<PathBuf> {
    let Some(address) = source.strip_prefix("salt://") else { return brine_text::glob::expand(source) };
    let (name, saltenv) = address.split_once("?saltenv=").unwrap_or((address, "base"));
    Vec::from_iter(site.files.fetch(saltenv, name).ok().flatten().map(|served| served.local_path))
}

pub fn reactors(site: &Site) -> Vec<Finding> {
    let sources = match brine_reactor::sources(&site.config) {
        Ok(sources) => sources,
        Err(error) => {
            return vec![
                MALFORMED.of_error(&error, "list each tag with its files").at(site.reactor_place.clone()),
            ];
        }
    };
    let mut found = Vec::new();
    for source in sources {
        let files = reactor_files(site, &source);
        if files.is_empty() && !site.has_unread_files() {
            let message = format!("The reactor lists {source}, and there is no such file");
            found.push(
                MISSING_SOURCE
                    .finding(message, "create it, or correct the path")
                    .at(site.reactor_place.clone()),
            );
        }
        for outline in files.iter().map(|path| scan::outline(path)) {
            found.extend(branches::check(&site.names, &outline, Tree::States));
            let dialect = outline.declarations.iter().filter_map(|it| Dialect::of_function(&it.name)).max();
            let sls = source
                .trim_start_matches("salt://")
                .trim_start_matches('/')
                .trim_end_matches(".sls")
                .replace('/', ".");
            if let Some(advice) = dialect.and_then(|found| found.advice(Dialect::Reactor, &sls)) {
                let finding =
                    WRONG_DIALECT.finding("The reactor lists this file, and it holds no reaction", advice);
                let place = outline.declarations.first().map(|declaration| declaration.place.clone());
                found.push(finding.at(place).also(site.reactor_place.clone(), "listed here"));
            }
        }
    }
    found
}
