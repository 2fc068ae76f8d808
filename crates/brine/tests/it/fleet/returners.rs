//! Returns and events on their way to returners.

use brine_value::Value;
use rustix::process::Signal;

use super::rig::{Fleet, MASTER, parse, until};

/// Waits for so many lines of JSON in a file.
fn records(fleet: &Fleet, file: &str, count: usize) -> Vec<Value> {
    until(&format!("{file} has {count} lines"), || fleet.read(file).matches('\n').count() >= count);
    fleet.read(file).lines().map(parse).collect()
}

fn tags(fleet: &Fleet, file: &str, count: usize) -> Vec<String> {
    records(fleet, file, count).iter().map(|event| event.get("tag").unwrap().to_string()).collect()
}

#[test]
fn a_job_reaches_the_returners_that_it_names() {
    let fleet =
        Fleet::of(&[("a", "rawfile_json.filename: ROOT/usual\nspare.rawfile_json: {filename: ROOT/spare}")]);
    let jid = fleet.salt_async("a test.echo hi --return rawfile_json --metadata '{ticket: 7}'");
    let expected = format!(
        r#"{{"success": true, "return": "hi", "retcode": 0, "jid": "{jid}", "fun": "test.echo", "fun_args": ["hi"],
            "user": "root", "id": "a", "metadata": {{"ticket": 7}}}}"#
    );
    assert_eq!(records(&fleet, "usual", 1), [parse(&expected)]);

    fleet.run("exec a state.single test.fail_without_changes x --return rawfile_json --return_config spare");
    assert_eq!(records(&fleet, "spare", 1)[0].get("success"), Some(false.into()));
    fleet.salt("a test.ping --return rawfile_json --return_kwargs '{filename: ROOT/given}'");
    assert_eq!(records(&fleet, "given", 1)[0].get("return"), Some(true.into()));
    fleet
        .write("salt/main.sls", "test.ping: {salt.function: [tgt: a, ret: rawfile_json, ret_config: spare]}");
    fleet.out("run state.orch main");
    assert_eq!(records(&fleet, "spare", 2)[1].get("fun"), Some("test.ping".into()));
    assert!(fleet.run("exec a test.ping --metadata word").errors.contains("--metadata must be a dictionary"));
}

#[test]
fn a_returner_that_fails_or_hangs_costs_the_master_nothing() {
    let fleet = Fleet::of(&[("a", "return: [absent, rawfile_json]\nrawfile_json.filename: ROOT/usual")]);
    let source = "import os, time\ndef returner(ret):\n    while not os.path.exists('ROOT/go'):\n        time.sleep(0.05)\n    raise OSError('no room')\n";
    fleet.write("salt/_returners/slow.py", source);
    fleet.salt("a saltutil.sync_returners");
    assert_eq!(fleet.salt("a test.ping --return slow"), parse(r#"{"a": true}"#));
    fleet.write("go", "");
    fleet.await_log("a", "no room");
    fleet.await_log("a", "'absent.returner' is not available");
    assert_eq!(records(&fleet, "usual", 2).len(), 2);
}

#[test]
fn each_event_returner_catches_up_by_itself_after_an_outage_and_a_restart() {
    let mut fleet = Fleet::new(
        "event_return: [rawfile_json, own]\nrawfile_json.filename: ROOT/later/events\nreturner_dirs: [ROOT/code]\n\
         event_return_whitelist: [app/*]\nevent_return_blacklist: [app/noise]",
    );
    let source = "import json\ndef event_return(events):\n    with open('ROOT/own', 'a') as file:\n        file.writelines(json.dumps(event) + '\\n' for event in events)\n";
    fleet.write("code/own.py", source);
    ["app/one", "other", "app/noise", "app/two"]
        .iter()
        .for_each(|tag| drop(fleet.out(&format!("run event.send {tag}"))));
    assert_eq!(tags(&fleet, "own", 2), ["app/one", "app/two"]);
    fleet.await_log(MASTER, "returner 'rawfile_json' will be tried again");

    fleet.stop(MASTER, Signal::KILL);
    fleet.start_master();
    fleet.out("run event.send app/three '{size: 3}'");
    fleet.write("later/events", "");
    assert_eq!(tags(&fleet, "later/events", 3), ["app/one", "app/two", "app/three"]);
    assert_eq!(records(&fleet, "later/events", 3)[2].get("data").unwrap().get("size"), Some(3.into()));
}

#[test]
fn events_wait_for_a_full_queue_or_for_their_time() {
    let settings =
        "event_return: rawfile_json\nrawfile_json.filename: ROOT/events\nevent_return_whitelist: [app/*]";
    let fleet = Fleet::new(&format!("{settings}\nevent_return_queue: 2"));
    fleet.out("run event.send app/one");
    fleet.out("run event.send other");
    assert_eq!(fleet.read("events"), "");
    fleet.out("run event.send app/two");
    assert_eq!(tags(&fleet, "events", 2), ["app/one", "app/two"]);

    let fleet = Fleet::new(&format!("{settings}\nevent_return_queue: 50\nevent_return_queue_max_seconds: 1"));
    fleet.out("run event.send app/alone");
    assert_eq!(tags(&fleet, "events", 1), ["app/alone"]);
}
