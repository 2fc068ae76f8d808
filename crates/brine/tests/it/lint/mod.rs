//! `brine lint`, `brine check` and `brine explain`, on trees in temporary folders.
//!
//! A file in `snapshots` is a tree, as `--- PATH ---` sections, and then commands with what each prints, as
//! `--- $ brine ARGUMENTS ---` sections. `BRINE_REWRITE_SNAPSHOTS=1` rewrites what they print; read the difference.

mod behaviour;
mod privacy;

use std::fs;
use std::path::Path;
use std::process::Command;

use brine_value::{Value, json};
use tempfile::TempDir;

struct Tree(TempDir);

struct Ran {
    code: i32,
    out: String,
    err: String,
}

impl Tree {
    fn new(files: &[(&str, &str)]) -> Self {
        let tree = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| tree.write(name, text));
        tree
    }

    fn root(&self) -> String {
        self.0.path().canonicalize().unwrap().display().to_string()
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text.replace("ROOT", &self.root())).unwrap();
    }

    fn run(&self, line: &str) -> Ran {
        let mut command = Command::new(env!("CARGO_BIN_EXE_brine"));
        let output =
            command.args(brine_text::shell::split(line).unwrap()).current_dir(self.root()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap().replace(&self.root(), "ROOT");
        Ran { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    fn json(&self, line: &str) -> Value {
        let ran = self.run(line);
        json::load(&ran.out).unwrap_or_else(|error| panic!("{line}: {error}\n{}{}", ran.out, ran.err))
    }

    /// Each finding of `brine lint`, as `severity rule file:line`.
    fn findings(&self, arguments: &str) -> Vec<String> {
        let findings =
            self.json(&format!("lint --format=json {arguments}")).get("findings").unwrap().to_vec().unwrap();
        let describe = |finding: &Value| {
            let [severity, rule, file, line] =
                ["severity", "rule", "file", "line"].map(|key| finding.get(key).unwrap());
            format!("{severity} {rule} {file}:{line}")
        };
        findings.iter().map(describe).collect()
    }
}

/// The rows that `check` quotes from docs/differences.md, and their number, change with that page.
fn without_differences(report: &str) -> String {
    let is_own = |block: &&str| !block.contains("\n    Salt: ") && !block.starts_with("Brine treats these");
    let report = report.split("\n\n").filter(is_own).collect::<Vec<_>>().join("\n\n");
    let Some((before, after)) = report.rsplit_once(" different, ") else { return report };
    format!("{}N different, {after}", before.trim_end_matches(|c: char| c.is_ascii_digit()))
}

/// The snapshot as it should be.
fn replay(snapshot: &str) -> String {
    let (tree, mut sections) = (Tree::new(&[]), snapshot.split("\n--- "));
    let mut again = sections.next().unwrap().to_owned();
    for section in sections {
        let (heading, body) = section.split_once(" ---").unwrap();
        let body = match heading.strip_prefix("$ brine ") {
            Some(line) => {
                let Ran { code, out, err } = tree.run(line);
                let out = if line.starts_with("check") { without_differences(&out) } else { out };
                format!("\n{err}{out}[exit {code}]\n")
            }
            None => {
                tree.write(heading, &format!("{}\n", body.trim_matches('\n')));
                body.to_owned()
            }
        };
        again += &format!("\n--- {heading} ---{body}");
    }
    again
}

fn snapshots() -> Vec<std::path::PathBuf> {
    brine_text::glob::expand(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/lint/snapshots/*.txt"))
}

#[test]
fn messages_are_as_in_the_snapshots() {
    let mut stale = Vec::new();
    for path in snapshots() {
        let kept = fs::read_to_string(&path).unwrap();
        let now = replay(&kept);
        if std::env::var_os("BRINE_REWRITE_SNAPSHOTS").is_some() {
            fs::write(&path, now).unwrap();
        } else if now != kept {
            stale.push(format!("{} is now:\n{now}", path.display()));
        }
    }
    assert!(stale.is_empty(), "{}", stale.join("\n"));
}

#[test]
fn every_rule_has_a_snapshot_that_says_what_to_do_and_a_row_in_the_manual() {
    let texts: Vec<_> = snapshots().iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    let manual =
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/lint.md")).unwrap();
    for rule in brine_lint::rules::ALL {
        let mut findings = texts
            .iter()
            .flat_map(|text| text.split("\n\n"))
            .filter(|it| it.contains(&format!("[{}]: ", rule.name)))
            .peekable();
        assert!(findings.peek().is_some(), "no snapshot shows {}", rule.name);
        findings.for_each(|finding| {
            assert!(finding.contains("= fix: ") && finding.contains("--> "), "{finding}")
        });
        let row = format!("| `{}` | {} | {} |", rule.name, rule.severity.name(), rule.summary);
        assert!(manual.contains(&row), "docs/lint.md lacks this row:\n{row}");
    }
}
