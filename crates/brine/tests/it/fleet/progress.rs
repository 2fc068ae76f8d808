//! Live progress on a real terminal, `--group` and `--slowest`.

use std::fs::File;
use std::process::{Command, Stdio};

use super::rig::{BRINE, Fleet, parse, until};

const STATES: &str = r#"
first: test.nop
"held \e[31m{{ pillar.token }}":
  cmd.run:
    - name: until test -e ROOT/go-{{ grains.id }}; do sleep 0.05; done; sleep 0.1
"#;

/// Runs a command under `script`, and lets each minion go once the terminal has shown the text beside it.
fn on_terminal(fleet: &Fleet, line: &str, stages: &[(&str, &str)]) -> String {
    stages.iter().for_each(|(_, id)| _ = std::fs::remove_file(fleet.path(&format!("go-{id}"))));
    let mut script = Command::new("script");
    script.args(["--quiet", "--return", "--command", &fleet.expand(&format!("{BRINE} {line}")), "/dev/null"]);
    script.env("TERM", "xterm").env("SHELL", "/bin/sh").stdin(Stdio::piped());
    let mut script = script.stdout(File::create(fleet.path("screen")).unwrap()).spawn().unwrap();
    let _keyboard = script.stdin.take();
    for (text, id) in stages {
        until(&format!("the terminal shows {text:?}"), || fleet.read("screen").contains(text));
        fleet.write(&format!("go-{id}"), "");
    }
    assert!(script.wait().unwrap().success(), "{}", fleet.read("screen"));
    fleet.read("screen")
}

#[test]
fn a_terminal_shows_what_is_running_and_a_pipe_does_not() {
    let mut fleet = Fleet::new("auto_accept: True\nsecret_pillar_keys: [token]");
    fleet.write("pillar/top.sls", "base: {'*': [own]}");
    fleet.write("pillar/own.sls", "token: hidden-token");
    fleet.write("salt/slow.sls", STATES);
    fleet.add(&[("a", ""), ("b", ""), ("c", "grains: {odd: True}")]);

    let step = "[2/2] cmd.run held [31m**********";
    let line = "exec -c ROOT/master -L a,b state.apply slow";
    let screen = on_terminal(&fleet, line, &[(&format!("a  {step}"), "a"), ("1 of 2 done", "b")]);
    assert!(screen.contains("Summary for b") && !screen.contains("hidden-token"), "{screen}");
    on_terminal(
        &fleet,
        &format!("{line} --batch 1"),
        &[(&format!("a  {step}"), "a"), (&format!("b  {step}"), "b")],
    );
    on_terminal(&fleet, "call -c ROOT/a state.apply slow", &[(step, "a")]);
    let waiting = "exec -c ROOT/master a cmd.run 'sleep 0.6'";
    for line in [format!("{waiting} --no-progress"), format!("{waiting} | cat")] {
        assert!(!on_terminal(&fleet, &line, &[]).contains(" done"));
    }
    assert!(!fleet.out("run jobs.list_jobs").contains("[2/2]"));

    fleet.write("salt/slow.sls", &STATES.replace("go-{{ grains.id }}", "go-a"));
    let ran = fleet.run("exec -L a,b state.apply slow --group --slowest=1 --static --out=json");
    assert_eq!(parse(&ran.out).as_dict().unwrap().keys(), ["a,b"]);
    let lines: Vec<_> = ran.errors.lines().collect();
    assert_eq!([lines[1], lines[4]], ["Slowest states:", "Slowest templates:"], "{ran:?}");
    assert!(
        lines[2].ends_with("cmd.run held [31m********** (in slow)") && lines[5].ends_with(" slow.sls"),
        "{ran:?}"
    );
    let compound = fleet.run("exec a state.apply,test.ping slow , --slowest=1");
    assert!(compound.errors.contains("(in slow)"), "{compound:?}");
    assert_eq!(fleet.out("exec '*' grains.get odd no --group"), "a,b:\n    False\nc:\n    True\n");
}
