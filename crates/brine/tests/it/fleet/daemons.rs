//! Starting and stopping `salt-master` and `salt-minion`.

use std::process::{Command, Stdio};

use brine_protocol::{Greeting, frame};
use rustix::process::Signal;

use super::rig::{BRINE, Fleet, MASTER, finish, signal, until};

#[test]
fn a_daemon_runs_once_and_stops_cleanly() {
    let mut fleet = Fleet::of(&[("a", "")]);
    assert!(fleet.run_on("a", "minion", "").errors.starts_with("An instance is already running"));
    assert!(fleet.run("master --pid-file ROOT/other.pid").errors.contains("is another salt-master running?"));

    let client = fleet.command(MASTER, "exec a cmd.run 'touch ROOT/started; sleep 600'").spawn().unwrap();
    until("the job starts", || fleet.path("started").exists());
    assert_eq!(fleet.stop("a", Signal::TERM), Some(0));
    assert!(finish(client).out.contains("The job was cancelled"));
    assert_eq!(fleet.stop(MASTER, Signal::TERM), Some(0));
    for left in [
        "a/var/run/salt-minion.pid",
        "master/var/run/salt-master.pid",
        "master/var/run/salt/master/brine.sock",
    ] {
        assert!(!fleet.path(left).exists(), "{left}");
    }
}

#[test]
fn a_daemon_goes_into_the_background_only_once_it_has_started() {
    let fleet = Fleet::of(&[]);
    fleet.configure_minion("a", "id: a/b");
    let ran = fleet.run_on("a", "minion -d", "");
    assert!(ran.code == 1 && ran.errors.contains("not a valid minion id"), "{ran:?}");

    fleet.configure_minion("a", "id: a");
    assert_eq!(fleet.run_on("a", "minion -d --pid-file ROOT/a.pid --log-file-level info", "").code, 0);
    let pid = fleet.read("a.pid").parse().unwrap();
    until("the minion is up", || fleet.out("run manage.up") == "- a\n");
    signal(pid, Signal::TERM);
    until("the minion has stopped", || {
        fleet.read("a/var/log/salt/minion").contains("The Salt minion is shut down")
    });
}

#[test]
fn a_worker_refuses_a_newer_minion() {
    let greeting = Greeting { protocol: "worker".into(), version: 99, newest: None };
    let mut worker = Command::new(BRINE);
    let piped = Stdio::piped;
    let mut worker = worker.arg("worker").stdin(piped()).stdout(piped()).stderr(piped()).spawn().unwrap();
    frame::write_to(worker.stdin.as_mut().unwrap(), &greeting).unwrap();
    let output = worker.wait_with_output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr)
            .starts_with("The peer speaks version 99 of the worker protocol")
    );
}
