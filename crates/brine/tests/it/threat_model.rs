//! Holds docs/security.md to the tests that it names.

use std::fs;
use std::path::Path;

/// A link's text, and the path from `docs` that it leads to.
fn links(row: &str) -> Vec<(&str, &str)> {
    let link = |piece| {
        let (text, rest) = str::split_once(piece, "](")?;
        Some((text, rest.split_once(')')?.0))
    };
    row.split('[').filter_map(link).collect()
}

#[test]
fn every_rule_names_tests_that_exist() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    let page = fs::read_to_string(docs.join("security.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Rules and their tests")).unwrap();
    let rows: Vec<_> = section.lines().filter(|line| line.starts_with("| ")).skip(1).collect();
    assert!(rows.len() >= 15);
    for row in rows {
        let tests = links(row.trim_end_matches('|').rsplit('|').next().unwrap());
        assert!(!tests.is_empty(), "no test holds {row}");
        for (name, path) in tests {
            let source =
                fs::read_to_string(docs.join(path)).unwrap_or_else(|cause| panic!("{path}: {cause}"));
            let is_there = match path.strip_suffix(".case") {
                Some(case) => case.ends_with(&format!("/cases/{name}")),
                None => ["]\nfn", "]\nasync fn", "]\n    fn"]
                    .iter()
                    .any(|it| source.contains(&format!("test{it} {name}()"))),
            };
            assert!(is_there, "{path} has no test {name}");
        }
    }
}
