//! Secrets, and files that the account may not read.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::Tree;

const SETTINGS: (&str, &str) = (
    "etc/master",
    "file_roots: {base: [ROOT/salt]}\npillar_roots: {base: [ROOT/pillar]}\nsecret_pillar_keys: ['*password']\n",
);

#[test]
fn secrets_are_hidden_unless_asked_for() {
    let app = "login {{ pillar.password }}:\n  file.managed:\n    - mode: {{ pillar.password }}\n\
               b:\n  test.nop:\n    - require: ['s3cret+é&now']\n";
    let tree = Tree::new(&[
        SETTINGS,
        ("salt/top.sls", "base: {'*': [app]}"),
        ("salt/app.sls", app),
        ("salt/failing.sls", "{{ {}[pillar.password] }}"),
        ("pillar/top.sls", "base: {'*': [old, new]}"),
        ("pillar/old.sls", "password: s3cret-former"),
        ("pillar/new.sls", "password: s3cret+é&now"),
        ("pillar/other.sls", "db_password: s3cret-other\npin_password: 31:41:59:26\n"),
        ("pillar/broken.sls", "password: s3cret-one\npassword: s3cret-two\n"),
    ]);
    for line in [
        "lint",
        "lint --format=json",
        "lint --format=sarif",
        "lint --pillar 'password: s3cret-given' --sls failing",
        "explain pillar password",
        "explain render app",
        "explain render failing",
        "explain render other --in-pillar",
        "explain state app",
        "explain graph",
        "explain graph --format=dot",
    ] {
        let run = |flag: &str| {
            let ran = tree.run(&format!("{line} -c etc {flag}"));
            ran.out + &ran.err
        };
        let shown = run("");
        assert!(
            (shown.contains("**********") || shown.contains("#42;#42;")) && !shown.contains("s3cret"),
            "{line}\n{shown}"
        );
        match line.starts_with("explain") {
            true => assert!(run("--unmask").contains("s3cret"), "{line}"),
            false => assert!(!shown.contains("31:41"), "{line}\n{shown}"),
        }
    }
}

#[test]
fn what_cannot_be_read_gives_no_verdict() {
    let tree = Tree::new(&[
        SETTINGS,
        ("salt/app/init.sls", "a: test.nop\n"),
        ("pillar/top.sls", "base: {'*': [data]}"),
        ("pillar/data.sls", "a: 1"),
    ]);
    let run = |line: &str| {
        // Without its capabilities, root is bound by modes as anyone is.
        let mut command = Command::new("setpriv");
        command.args(rustix::process::geteuid().is_root().then_some("--bounding-set=-all"));
        command.arg(env!("CARGO_BIN_EXE_brine")).args(line.split(' ')).current_dir(tree.root());
        let output = command.output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    let lines = ["lint", "lint -c etc", "check etc", "explain pillar a"];
    assert_eq!(lines.map(|line| run(line).0), [Some(0); 4]);
    for name in ["pillar", "pillar/data.sls", "salt", "salt/app", "salt/app/init.sls"] {
        let path = format!("{}/{name}", tree.root());
        fs::set_permissions(&path, Permissions::from_mode(0o000)).unwrap();
        let outcomes = lines.map(run);
        fs::set_permissions(&path, Permissions::from_mode(0o700)).unwrap();
        for (code, err) in outcomes {
            assert!(
                code == Some(2) && err.contains(&format!("Cannot read {path}: Permission denied")),
                "{name}: {err}"
            );
        }
    }
}
