//! Holds the workspace to the map in ARCHITECTURE.md.

use std::fs;
use std::path::Path;

const MAP: &str = include_str!("../../../../ARCHITECTURE.md");

/// Each library that would blur a seam, with the crates that may use it.
const CONFINED: &[(&str, &[&str])] = &[
    (
        "tokio",
        &[
            "pillar-sql",
            "netconf",
            "junos",
            "eauth",
            "minion",
            "master",
            "returners",
            "reactor",
            "schedule",
            "beacons",
            "engines",
            "proxy-minion",
            "link",
            "web",
            "saltwire",
            "ssh",
            "store",
            "store-postgres",
            "api",
            "syndic",
            "fuzz",
            "brine",
        ],
    ),
    ("rustls", &["http", "pillar-sql", "eauth", "link", "web", "api"]),
    ("rusqlite", &["store", "pillar-sql"]),
    ("tokio-postgres", &["store-postgres", "pillar-sql"]),
    ("hyper", &["web", "api"]),
    ("ldap3", &["eauth"]),
    ("ureq", &["http"]),
    ("russh", &["netconf"]),
    ("clap", &["brine"]),
];

/// Each crate's name and the names under its `[dependencies]`.
fn crates() -> Vec<(String, Vec<String>)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let read = |entry: fs::DirEntry| {
        let manifest = fs::read_to_string(entry.path().join("Cargo.toml")).unwrap();
        let lines = manifest.lines().skip_while(|line| *line != "[dependencies]").skip(1);
        let names =
            lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split(['.', ' ']).next());
        (entry.file_name().into_string().unwrap(), names.map(String::from).collect())
    };
    fs::read_dir(folder).unwrap().map(|entry| read(entry.unwrap())).collect()
}

#[test]
fn a_crate_uses_only_those_listed_before_it() {
    let rank = |name: &str| {
        let row = MAP.find(&format!("\n| `{name}` |"));
        row.unwrap_or_else(|| panic!("the crate {name} has no row in ARCHITECTURE.md"))
    };
    let mut checked = 0;
    for (name, dependencies) in crates() {
        for used in dependencies.iter().filter_map(|dependency| dependency.strip_prefix("brine-")) {
            assert!(rank(used) < rank(&name), "{name} uses {used}, which is below it in the table");
            checked += 1;
        }
    }
    assert!(checked > 0);
}

#[test]
fn sockets_sql_and_flags_stay_at_the_edges() {
    for (name, dependencies) in crates() {
        for (library, allowed) in CONFINED {
            let uses = dependencies.iter().any(|dependency| dependency == library);
            assert!(!uses || allowed.contains(&name.as_str()), "{name} uses {library}");
        }
    }
}

/// `test = false` spares building a crate twice, but would also hide a unit test that is added later.
#[test]
fn no_crate_turns_its_unit_tests_off() {
    fn has_tests(path: &Path) -> bool {
        match fs::read_dir(path) {
            Ok(mut entries) => entries.any(|entry| has_tests(&entry.unwrap().path())),
            Err(_) => fs::read_to_string(path).unwrap().contains("#[cfg(test)]"),
        }
    }
    for (name, _) in crates() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(&name);
        let is_off = fs::read_to_string(folder.join("Cargo.toml")).unwrap().contains("\ntest = false");
        assert!(!is_off || !has_tests(&folder.join("src")), "remove `test = false` from {name}'s Cargo.toml");
    }
}
