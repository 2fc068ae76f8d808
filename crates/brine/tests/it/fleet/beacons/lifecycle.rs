//! Where beacons come from, and what one that misbehaves can and cannot do.

use rustix::process::Signal;

use super::{Bus, hear, heard, shell};
use crate::fleet::rig::{Fleet, MASTER, parse, signal, until};

const BRISK: &str = "loop_interval: 0.05";

#[test]
fn beacons_come_from_pillar_jobs_and_states_and_a_save_outlasts_a_restart() {
    let mut fleet = Fleet::of(&[("a", BRISK)]);
    let _bus = Bus::listen(&fleet);
    fleet.write("pillar/top.sls", "base: {a: [watch]}");
    fleet.write("pillar/watch.sls", "beacons: {memusage: [percent: 0], load: [averages: 3], inotfy: []}");
    fleet.salt("a saltutil.refresh_pillar");
    hear(&fleet, "salt/beacon/a/memusage/", "{id: a}");
    fleet.await_log("a", "Beacon load configuration invalid, not running.");
    fleet.await_log("a", "Beacon \"inotfy\" is not available.\n  hint: did you mean 'inotify'?");
    fleet.write("pillar/watch.sls", "beacons: {}");
    fleet.salt("a saltutil.refresh_pillar");
    fleet.await_log("a", "Beacon memusage has stopped");

    fleet.salt("a beacons.add swapusage '[{percent: 0}, {run_once: True}]'");
    let spent = parse(r#"{"a": {"swapusage": [{"percent": 0}, {"run_once": true}, {"enabled": false}]}}"#);
    until("it is disabled", || fleet.salt("a beacons.list False") == spent);
    hear(&fleet, "salt/beacon/a/swapusage/", "{id: a}");

    fleet.write("salt/main.sls", "ps: {beacon.present: [processes: {no-such-process: stopped}, save: True]}");
    fleet.salt("a state.apply main");
    fleet.stop("a", Signal::TERM);
    let stopped = fleet.run_on("a", "call beacons.list", "");
    assert_ne!(stopped.code, 0, "{stopped:?}");
    fleet.start("a");
    fleet.await_log("a", "Beacon ps is running");
    hear(&fleet, "salt/beacon/a/ps/", "{no-such-process: Stopped}");
    assert_eq!(heard(&fleet, "salt/beacon/a/swapusage/").len(), 1);
}

#[test]
fn a_python_beacon_is_synced_and_closed_and_its_hanging_holds_up_no_other() {
    let beacons = "beacons: {greeter: [], stuck: [], fussy: []}";
    let fleet = Fleet::of(&[("a", &format!("{BRISK}\n{beacons}"))]);
    let _bus = Bus::listen(&fleet);
    fleet.await_log("a", "Beacon \"greeter\" is not available.");
    let greeter = "def beacon(config):\n    return [{'word': __pillar__.get('word')}]\n\
        def close(config):\n    open('ROOT/closed', 'w').close()\n";
    fleet.write("salt/_beacons/greeter.py", greeter);
    fleet.write(
        "salt/_beacons/stuck.py",
        "import os, time\ndef beacon(config):\n    while os.path.isdir('ROOT'):\n        time.sleep(0.5)\n",
    );
    fleet.write(
        "salt/_beacons/fussy.py",
        "def beacon(config): pass\ndef validate(config):\n    return False, 'No!'\n",
    );
    fleet.salt("a saltutil.sync_beacons");
    fleet.await_log("a", "Beacon fussy configuration invalid, not running.\nNo!");
    fleet.await_log("a", "Beacon stuck has not answered for 10 seconds");

    fleet.write("pillar/top.sls", "base: {a: [word]}");
    fleet.write("pillar/word.sls", "word: hello");
    fleet.salt("a saltutil.refresh_pillar");
    hear(&fleet, "salt/beacon/a/greeter/", "{word: hello}");
    assert!(fleet.out("exec a beacons.list_available").contains("- greeter"));
    fleet.salt("a beacons.delete greeter");
    until("it is closed", || fleet.path("closed").exists());
}

#[test]
fn events_from_before_the_connection_wait_in_the_spool() {
    let mut fleet = Fleet::of(&[]);
    fleet.stop(MASTER, Signal::TERM);
    let beacons = "beacons_before_connect: True\nbeacons: {memusage: [percent: 0, run_once: True]}";
    fleet.configure_minion("a", &format!("id: a\nacceptance_wait_time: 1\n{BRISK}\n{beacons}"));
    fleet.start("a");
    fleet.await_log("a", "Beacon memusage has stopped");
    signal(fleet.process_id("a"), Signal::STOP);
    fleet.start_master();
    let _bus = Bus::listen(&fleet);
    signal(fleet.process_id("a"), Signal::CONT);
    hear(&fleet, "salt/beacon/a/memusage/", "{id: a}");
}

#[test]
fn a_log_is_followed_through_partial_lines_truncation_and_rotation() {
    let beacons = "beacons: {log_beacon: [file: ROOT/app.log, tags: {hit: {regex: hit}, bad: {regex: '('}}]}";
    let mut fleet = Fleet::of(&[]);
    let _bus = Bus::listen(&fleet);
    fleet.add(&[("a", &format!("{BRISK}\n{beacons}"))]);
    fleet.await_log("a", "Unable to start log_beacon beacon");
    let steps = [
        (r"printf 'hit the first\r\nhit in' >app.log", "hit the first"),
        (r"printf ' halves\n' >>app.log", "hit in halves"),
        ("echo hit short >app.log", "hit short"),
        ("echo hit late >>app.log; mv app.log app.log.1; echo hit anew >app.log", "hit anew"),
    ];
    for (script, line) in steps {
        shell(&fleet, script);
        hear(&fleet, "salt/beacon/a/log_beacon/hit", &format!("{{raw: {line}}}"));
    }
    assert_eq!(heard(&fleet, "salt/beacon/a/log_beacon/hit").len(), steps.len() + 1);
    hear(&fleet, "salt/beacon/a/log_beacon/bad", "{error: bad regex}");
}
