//! `brine demo`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::Signal;

use super::rig::{BRINE, finish, signal};

pub fn start(temporary: &Path, flags: &[&str]) -> Child {
    let mut command = Command::new(BRINE);
    command.arg("demo").args(flags).env("TMPDIR", temporary);
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn the_demo_applies_its_tree_and_leaves_nothing() {
    let temporary = tempfile::tempdir().unwrap();
    let ran = finish(start(temporary.path(), &[]));
    assert_eq!((ran.code, &*ran.errors), (0, ""), "{}", ran.out);
    let (first_run, second_run) = ran.out.split_once("A second run").unwrap();
    assert_eq!(first_run.matches("(changed=").count(), 3);
    assert!(first_run.contains("server_name web1.example.test;"));
    assert_eq!((second_run.matches("Summary for").count(), second_run.matches("(changed=").count()), (3, 0));
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);
}

#[test]
fn the_commands_that_the_demo_suggests_work_until_ctrl_c() {
    let temporary = tempfile::Builder::new().prefix("a b").tempdir().unwrap();
    let mut demo = start(temporary.path(), &["--stay"]);
    let mut lines = BufReader::new(demo.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut script = lines.find(|line| line.starts_with("export PATH")).unwrap();
    while !script.contains("salt-run") {
        script += &format!("\n{}", lines.next().unwrap());
    }
    let tried = Command::new("sh").args(["-ec", &script]).output().unwrap();
    signal(demo.id(), Signal::INT);
    assert_eq!(finish(demo).code, 0);
    assert!(tried.status.success(), "{tried:?}");
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);
}
