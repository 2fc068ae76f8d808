//! Jobs: who gets them, what `salt` prints, and what becomes of them when something dies.

use std::process::Child;

use rustix::process::Signal;

use super::rig::{Fleet, MASTER, finish, parse, signal, until};

/// It says that it has started, and runs until the file `go` exists or the fleet's folder is gone.
const HELD: &str =
    "echo $$ >> ROOT/started; while [ ! -e ROOT/go -a -d ROOT ]; do sleep 0.05; done; echo finished";

fn await_start(fleet: &Fleet) -> u32 {
    until("the job starts", || fleet.read("started").ends_with('\n'));
    fleet.read("started").trim().parse().unwrap()
}

fn start_held(fleet: &Fleet, before: &str) -> Child {
    let client = fleet.command(MASTER, &format!("exec {before} '{HELD}'")).spawn().unwrap();
    await_start(fleet);
    client
}

fn running(fleet: &Fleet, field: &str) -> String {
    let jobs = fleet.salt("a saltutil.running").get("a").unwrap().to_vec().unwrap();
    jobs[0].get(field).unwrap().to_string()
}

#[test]
fn a_job_goes_to_its_targets_alone() {
    let mut fleet = Fleet::of(&[]);
    fleet.write("pillar/top.sls", "base: {b: [tier]}");
    fleet.write("pillar/tier.sls", "tier: gold");
    fleet.add(&[("a", "grains: {role: web}"), ("b", "grains: {role: db, ipv4: [192.0.2.7]}")]);
    let targets = [
        "b",
        "'[b-z]'",
        "-E 'b|c'",
        "-L b",
        "-G role:d*",
        "-P 'role:d.'",
        "-G role=db --delimiter =",
        "-I tier:gold",
        "-J tier:g.ld",
        "-S 192.0.2.7",
        "-N second",
        "-C 'not G@role:web and I@tier:gold'",
    ];
    for target in targets {
        assert_eq!(fleet.salt(&format!("{target} test.ping")), parse(r#"{"b": true}"#), "{target}");
    }
    assert!(!fleet.log("a").contains("Executing command"));
    assert!(fleet.run("exec -E ( test.ping").errors.contains("Invalid regex"));
}

#[test]
fn salt_prints_and_exits_as_salt_does() {
    let fleet = Fleet::of(&[("a", "")]);
    let said = |line: &str| {
        let ran = fleet.run(line);
        (ran.code, ran.out + &ran.errors)
    };
    let non_zero = "ERROR: Minions returned with non-zero exit code\n";
    assert_eq!(said("exec a cmd.run 'echo héllo'"), (0, "a:\n    héllo\n".into()));
    assert_eq!(said("exec a cmd.run 'echo no; exit 3' -l quiet"), (1, format!("a:\n    no\n{non_zero}")));
    assert!(said("exec a no.such").1.starts_with("a:\n    'no.such' is not available."));
    assert!(said("exec a test.echo").1.starts_with("a:\n    Passed invalid arguments to test.echo: "));
    let no_match = "No minions matched the target. No command was sent, no jid was assigned.\n\
                    ERROR: No return received\n";
    assert_eq!(said("exec nobody test.ping"), (2, no_match.into()));
    assert!(said("exec a test.ping --show-jid").1.starts_with("jid: 2"));
    assert!(said("exec a test.ping -v").1.ends_with(&format!("\n{}\n\na:\n    True\n", "-".repeat(43))));
    let typed = fleet.salt("a test.arg 1 '[x]' name='{k: 2.5}'").get("a").unwrap();
    assert_eq!(typed, parse(r#"{"args": [1, ["x"]], "kwargs": {"name": {"k": 2.5}}}"#));
    for (line, flag) in [
        ("-R %web test.ping", "--range"),
        ("--start-event a test.ping", "--start-event"),
        ("a test.ping --start-event", "--start-event"),
    ] {
        let (code, text) = said(&format!("exec {line}"));
        assert!(code == 64 && text.contains(&format!("Brine does not support {flag}\n")), "{text}");
    }
}

#[test]
fn an_offline_minion_is_reported_without_waiting() {
    let mut fleet = Fleet::of(&[("a", ""), ("b", "")]);
    fleet.stop("b", Signal::KILL);
    until("b is down", || fleet.out("run manage.down") == "- b\n");
    let ran = fleet.run("exec * test.ping -t 100000");
    let absence = "b:\n    Minion did not return. [Not connected]\n    It was last seen at 2";
    assert!(ran.code == 1 && ran.out.contains(absence) && ran.out.contains("a:\n    True\n"), "{ran:?}");
    assert_eq!(fleet.out("exec * test.ping --hide-timeout"), "a:\n    True\n");
    assert!(
        fleet
            .run("exec -L a,typo test.ping")
            .out
            .ends_with("typo:\n    Minion did not return. [Not connected]\n")
    );
    assert_eq!(parse(&fleet.out("run manage.status --out=json")), parse(r#"{"up": ["a"], "down": ["b"]}"#));
}

#[test]
fn jobs_and_returns_outlast_the_master() {
    let mut fleet = Fleet::of(&[("a", "")]);
    let early = fleet.salt_async("a test.echo early");
    let look_up = |fleet: &Fleet, jid: &str| fleet.out(&format!("run jobs.lookup_jid {jid}"));
    until("the return is stored", || look_up(&fleet, &early) == "a:\n    early\n");
    let late = fleet.salt_async(&format!("a cmd.run '{HELD}'"));
    await_start(&fleet);

    fleet.stop(MASTER, Signal::KILL);
    assert!(fleet.run("exec a test.ping").errors.starts_with("The salt master could not be contacted."));
    fleet.write("go", "");
    fleet.start_master();
    assert_eq!(look_up(&fleet, &early), "a:\n    early\n");
    until("the late return is delivered", || look_up(&fleet, &late) == "a:\n    finished\n");
    assert_eq!(fleet.read("started").lines().count(), 1);
    let listed = parse(&fleet.out("run jobs.list_jobs --out=json")).get(early.as_str()).unwrap();
    assert_eq!(listed.get("Arguments").unwrap().to_string(), "['early']");
}

#[test]
fn a_minion_that_dies_mid_job_is_reported_truthfully() {
    let mut fleet = Fleet::of(&[("a", "")]);
    let patient = start_held(&fleet, "-t 100000 a cmd.run");
    let jid = running(&fleet, "jid");
    fleet.write("started", "");
    let impatient = start_held(&fleet, "-t 1 a cmd.run");
    fleet.stop("a", Signal::KILL);
    assert!(finish(impatient).out.starts_with("a:\n    Minion did not return. [No response]\n"));
    fleet.start("a");
    assert!(finish(patient).out.starts_with("a:\n    Minion did not return. [Lost]\n"));
    let looked_up = fleet.run(&format!("run jobs.lookup_jid {jid}"));
    assert!(looked_up.out.is_empty() && looked_up.errors.contains("1 of the targets lost"), "{looked_up:?}");
}

#[test]
fn a_job_can_be_killed_on_a_thread_or_in_a_worker() {
    let fleet = Fleet::of(&[("a", "")]);
    for function in ["cmd.run", "state.single cmd.run"] {
        fleet.write("started", "");
        let client = start_held(&fleet, &format!("a {function}"));
        let killed = fleet.salt(&format!("a saltutil.kill_job {}", running(&fleet, "jid")));
        assert!(killed.to_string().contains("Signal 9 sent to job"));
        let ran = finish(client);
        assert!(ran.code == 1 && ran.out.contains("cancelled"), "{ran:?}");
        assert!(!std::path::Path::new(&format!("/proc/{}", await_start(&fleet))).exists());
    }
}

#[test]
fn a_crashed_worker_is_reported_and_the_minion_carries_on() {
    let fleet = Fleet::of(&[("a", "")]);
    let client = start_held(&fleet, "a state.single cmd.run");
    signal(running(&fleet, "pid").parse().unwrap(), Signal::KILL);
    let ran = finish(client);
    assert!(ran.code == 1 && ran.out.contains("worker ended without a return (signal: 9"), "{ran:?}");
    fleet.salt("a state.single test.nop again");
}

#[test]
fn ctrl_c_ends_the_waiting_and_not_the_job() {
    let fleet = Fleet::of(&[("a", "")]);
    let client = start_held(&fleet, "a cmd.run");
    let jid = running(&fleet, "jid");
    signal(client.id(), Signal::INT);
    assert!(finish(client).errors.ends_with(&format!("salt-run jobs.lookup_jid {jid}\n")));
    fleet.write("go", "");
    until("the job returns", || fleet.out(&format!("run jobs.lookup_jid {jid}")) == "a:\n    finished\n");
}

#[test]
fn ctrl_c_says_how_to_stop_a_batch() {
    let fleet = Fleet::of(&[("a", "")]);
    let client = start_held(&fleet, "--batch 1 a cmd.run");
    let jid = running(&fleet, "jid");
    signal(client.id(), Signal::INT);
    assert!(finish(client).errors.ends_with(&format!("salt-run jobs.stop {jid}\n")));
    fleet.write("go", "");
}

#[test]
fn a_minion_in_blackout_runs_only_what_is_allowed() {
    let fleet =
        Fleet::of(&[("a", "grains: {minion_blackout: True, minion_blackout_whitelist: [test.ping]}")]);
    fleet.salt("a test.ping");
    assert!(fleet.run("exec a test.echo x").out.contains("Minion in blackout mode"));
}
