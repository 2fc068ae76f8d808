//! What the inotify beacon does beyond Salt's.

use rustix::process::Signal;

use super::{Bus, hear, heard, shell};
use crate::fleet::rig::{Fleet, signal, until};

fn watching(before: &str, beacon: &str) -> (Fleet, Bus) {
    let mut fleet = Fleet::of(&[]);
    shell(&fleet, before);
    let bus = Bus::listen(&fleet);
    fleet.add(&[("a", &format!("beacons: {{inotify: [{beacon}]}}"))]);
    fleet.await_log("a", "Beacon inotify is running");
    (fleet, bus)
}

/// Runs a script, and waits for one more event about a path than there had been.
fn expect(fleet: &Fleet, script: &str, path: &str, change: &str) {
    let is_it = |data: &brine_value::Value| {
        data.get("path").unwrap() == path && data.get("change").unwrap() == change
    };
    let count = || heard(fleet, "salt/beacon/a/inotify/*").iter().filter(|(_, data)| is_it(data)).count();
    let before = count();
    shell(fleet, script);
    until(&format!("`{script}` brings {change} for {path}"), || count() > before);
}

#[test]
fn a_path_stays_watched_whatever_comes_to_be_there() {
    let (fleet, _bus) = watching("mkdir top", "files: {ROOT/top/etc/app.conf: {mask: [modify]}}");
    let steps = [
        ("mkdir top/etc; touch top/etc/app.conf", "IN_MODIFY"),
        ("touch aside; ln top/etc/app.conf kept; mv aside top/etc/app.conf", "IN_IGNORED"),
        ("echo edit >>top/etc/app.conf", "IN_MODIFY"),
        ("mv top/etc top/old", "IN_IGNORED"),
        ("ln -s old top/etc", "IN_MODIFY"),
        ("touch aside; mv aside top/old/app.conf", "IN_IGNORED"),
        ("echo edit >>top/old/app.conf", "IN_MODIFY"),
    ];
    for (script, change) in steps {
        expect(&fleet, script, "ROOT/top/etc/app.conf", change);
    }
    assert_eq!(heard(&fleet, "salt/beacon/*").len(), steps.len());
}

#[test]
fn directories_are_followed_in_and_out_and_past_an_overflow() {
    let rule = "files: {ROOT/top: {mask: [create], recurse: True, auto_add: True, exclude: ['*/noise*']}}";
    let (fleet, _bus) = watching("mkdir -p top outside/inner", rule);
    expect(&fleet, "mkdir -p top/a/b/c; touch top/a/b/c/d", "ROOT/top/a/b/c/d", "IN_CREATE");
    expect(&fleet, "mv outside top/in; mv top/a gone; touch top/mark", "ROOT/top/mark", "IN_CREATE");
    expect(&fleet, "touch gone/b/unseen top/in/inner/seen", "ROOT/top/in/inner/seen", "IN_CREATE");
    expect(&fleet, "mkdir 'top/two\nlines'; touch 'top/two\nlines/x'", "ROOT/top/two\nlines/x", "IN_CREATE");
    assert!(!fleet.read("bus").contains("unseen"));

    let minion = fleet.process_id("a");
    let room: usize =
        std::fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    signal(minion, Signal::STOP);
    fleet.write("top/noise0", "");
    for turn in 0..room {
        let name = |turn| fleet.path(&format!("top/noise{}", turn % 2));
        std::fs::rename(name(turn), name(turn + 1)).unwrap();
    }
    shell(&fleet, "mkdir top/missed");
    signal(minion, Signal::CONT);
    hear(&fleet, "salt/beacon/a/inotify/ROOT/top", "{change: IN_Q_OVERFLOW}");
    expect(&fleet, "touch top/missed/later", "ROOT/top/missed/later", "IN_CREATE");
}

#[test]
fn a_burst_is_coalesced_and_a_state_run_is_not_reported() {
    let beacon = "files: {ROOT/top: {mask: [close_write]}}, coalesce: True, disable_during_state_run: True";
    let (fleet, _bus) = watching("mkdir top", &format!("{{{beacon}}}"));
    fleet.write("salt/main.sls", "'touch ROOT/top/by-state; sleep 0.3': cmd.run");
    fleet.salt("a state.apply main");
    assert_eq!(fleet.run_on("a", "call state.apply main", "").code, 0);
    expect(
        &fleet,
        "for turn in $(seq 100); do : >top/one; : >top/two; done; : >top/last",
        "ROOT/top/last",
        "IN_CLOSE_WRITE",
    );
    let events = heard(&fleet, "salt/beacon/*");
    assert!(events.len() < 20 && !format!("{events:?}").contains("by-state"), "{events:?}");
}
