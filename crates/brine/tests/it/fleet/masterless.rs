//! A minion daemon with no master.

use rustix::process::Signal;

use super::rig::{Fleet, parse, until};

const ROOTS: &str = "file_roots: {base: [ROOT/salt]}\npillar_roots: {base: [ROOT/pillar]}";

fn call(fleet: &Fleet, line: &str) {
    let ran = fleet.run_on("a", &format!("call {line}"), "");
    assert_eq!(ran.code, 0, "{line}: {ran:?}");
}

#[test]
fn its_beacon_and_reactor_repair_a_file_and_its_engine_is_heard() {
    let mut fleet = Fleet::empty();
    fleet.write("pillar/top.sls", "base: {a: [own]}");
    fleet.write(
        "pillar/own.sls",
        "text: right\nbeacons: {inotify: [files: {ROOT/kept: {mask: [close_write]}}, disable_during_state_run: True]}",
    );
    fleet.write("salt/kept.sls", "ROOT/kept: {file.managed: [contents_pillar: text]}");
    fleet.write(
        "salt/repair.sls",
        "bad: {caller.file.read: [args: [path: ROOT/absent]]}\nrepair: {caller.state.apply: [args: [mods: kept]]}",
    );
    fleet.write("salt/touch.sls", "touch: {caller.file.touch: [args: [name: ROOT/{{ data['name'] }}]]}");
    fleet.write("line", "{\"tag\": \"sensed\", \"data\": {\"name\": \"touched\"}}\n");
    fleet.write("kept", "right\n");
    let duties = "engines: [script: {cmd: cat ROOT/line}, reactor: {}]\n\
        reactor: [salt/beacon/a/inotify/*: salt://repair.sls, sensed: salt://touch.sls]";
    fleet.add(&[("a", &format!("master_type: disable\n{ROOTS}\n{duties}"))]);
    fleet.await_log("a", "Beacon inotify is running");
    fleet.write("kept", "wrong\n");
    until("the file is repaired", || fleet.read("kept") == "right\n");
    fleet.await_log("a", "Reaction 'bad' in salt://repair.sls failed");
    until("the engine's event is answered", || fleet.path("touched").exists());
    assert!(!fleet.log("a").contains("could not be started"), "{}", fleet.log("a"));
}

#[test]
fn its_schedule_follows_its_own_pillar_and_nothing_waits_for_a_master() {
    let mut fleet = Fleet::empty();
    fleet.write("pillar/top.sls", "base: {a: [own]}");
    fleet.write("pillar/own.sls", "schedule: {first: {function: file.touch, args: [ROOT/first], days: 1}}");
    fleet.write("salt/start.sls", "ROOT/started: {file.managed: [contents: x]}");
    fleet.write("salt/refresh.sls", "{% do salt['saltutil.refresh_pillar']() %}");
    let duties = "startup_states: sls\nsls_list: [start]\nrawfile_json.filename: ROOT/returns";
    fleet.add(&[("a", &format!("file_client: local\n{ROOTS}\n{duties}"))]);
    until("both have run", || fleet.path("first").exists() && fleet.path("started").exists());

    fleet.write(
        "pillar/own.sls",
        "word: new\nschedule: {second: {function: pillar.get, args: [word], kwargs: {unmask: True}, days: 1, returner: rawfile_json}}",
    );
    call(
        &fleet,
        "schedule.add refresh function=state.apply job_args='[refresh]' job_kwargs='{queue: True}' days=1",
    );
    until("the new entry has run", || fleet.read("returns").ends_with('\n'));
    assert_eq!(parse(&fleet.read("returns")).get("return").unwrap(), "new");
    fleet.write("pillar/own.sls", "schedule: {third: {function: file.touch, args: [ROOT/third], days: 1}}");
    call(&fleet, "saltutil.refresh_pillar");
    until("salt-call's refresh has reached it", || fleet.path("third").exists());
    until("the spool holds no job", || {
        let files = fleet.path("a/var/cache/salt/minion/spool").read_dir().unwrap();
        files.flatten().all(|file| file.file_name() == "identity")
    });
    assert_eq!(fleet.stop("a", Signal::TERM), Some(0));
    assert!(!fleet.log("a").contains("ERROR"), "{}", fleet.log("a"));
}

#[test]
fn a_loop_on_its_own_bus_is_stopped_and_named() {
    let mut fleet = Fleet::empty();
    fleet.write("salt/again.sls", "again: {caller.event.send: [args: [tag: again]]}");
    fleet.add(&[("a", &format!("master_type: disable\n{ROOTS}\nreactor: [again: salt://again.sls]"))]);
    call(&fleet, "event.send again");
    fleet.await_log(
        "a",
        "A reaction loop was stopped at the event again: salt://again.sls -> salt://again.sls",
    );
}
