//! The site in `examples/`, on two of Brine's minions and one of Salt's.

use std::path::Path;
use std::time::{Duration, Instant};

use brine_value::Value;
use rustix::process::Signal;

use super::events::{Watcher, read_events};
use super::rig::{Fleet, MASTER, until};
use super::stock::Salt;

const NAMES: [&str; 3] = ["web1", "web2", "web3"];
/// A beacon does not see an edit made before it has started, or during a state run.
const BETWEEN_EDITS: Duration = Duration::from_secs(4);

#[test]
fn the_example_site_keeps_itself_in_order() {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").canonicalize().unwrap();
    let settings = std::fs::read_to_string(examples.join("master.conf")).unwrap();
    let mut fleet = Fleet::new("auto_accept: True");
    fleet.stop(MASTER, Signal::TERM);
    fleet.write("master/master.d/site.conf", &settings.replace("/srv/site", examples.to_str().unwrap()));
    fleet.start_master();
    let _watcher = Watcher::start(&fleet, "site", fleet.command(MASTER, "run state.event since=1h"));
    let [web1, web2, web3] = NAMES.map(|name| format!("grains: {{site_root: ROOT/{name}}}"));
    fleet.add_stock(&[(Salt::V3008, "web2", &web2)]);
    fleet.add(&[("web1", &web1), ("web3", &web3)]);

    NAMES.iter().for_each(|name| the_pillar_schedule_runs(&fleet, name));
    let [own, salts] = ["web1", "web2"].map(|name| an_edit_is_repaired(&fleet, name));
    assert_eq!(own, salts);
    the_deploy_stops_at_a_failure(&fleet);
}

fn heard(fleet: &Fleet, is_wanted: impl Fn(&str, &Value) -> bool) -> Option<(String, Value)> {
    let text = fleet.read("site.events");
    let whole_lines = &text[..text.rfind('\n')?];
    read_events(whole_lines).into_iter().find(|(tag, data)| is_wanted(tag, data))
}

fn motd(name: &str) -> String {
    format!("This is {name}. Changes made by hand are undone.\n")
}

fn the_pillar_schedule_runs(fleet: &Fleet, name: &str) {
    let is_scheduled = |tag: &str, data: &Value| {
        tag.ends_with(&format!("/ret/{name}"))
            && data.get("schedule").is_some_and(|entry| entry == "keep the message of the day")
    };
    until(&format!("{name} has run its schedule"), || heard(fleet, is_scheduled).is_some());
    assert_eq!(fleet.read(&format!("{name}/etc/motd")), motd(name));
}

/// Gives the beacon's event, without what is particular to the minion.
fn an_edit_is_repaired(fleet: &Fleet, name: &str) -> (String, Vec<String>) {
    let path = format!("{name}/etc/motd");
    let is_beacon = |tag: &str, data: &Value| {
        tag.starts_with(&format!("salt/beacon/{name}/"))
            && data.get("change").is_some_and(|it| it == "IN_MODIFY")
    };
    let mut next_edit = Instant::now();
    until(&format!("the beacon of {name} sees an edit"), || {
        let is_seen = heard(fleet, is_beacon).is_some();
        if !is_seen && Instant::now() >= next_edit {
            fleet.write(&path, "scribble\n");
            next_edit = Instant::now() + BETWEEN_EDITS;
        }
        is_seen
    });
    // Only a reaction's jid has a dash.
    let is_repair = |tag: &str, data: &Value| {
        tag.contains('-') && tag.ends_with(&format!("/ret/{name}")) && format!("{data}").contains("-scribble")
    };
    until(&format!("a reaction repairs {name}"), || heard(fleet, is_repair).is_some());
    until("the file is right", || fleet.read(&path) == motd(name));

    let (tag, data) = heard(fleet, is_beacon).unwrap();
    let entries = data.as_dict().unwrap().pairs().into_iter().filter(|(key, _)| *key != "_stamp");
    let mut entries: Vec<_> =
        entries.map(|(key, value)| format!("{key}: {value}").replace(name, "ID")).collect();
    entries.sort();
    (tag.replace(name, "ID"), entries)
}

fn the_deploy_stops_at_a_failure(fleet: &Fleet) {
    until("the repairs are over", || {
        let running = fleet.salt("-t 30 'web*' saltutil.running");
        NAMES.iter().all(|name| running.get(*name).is_some_and(|jobs| !jobs.is_true()))
    });
    let releases = || NAMES.map(|name| fleet.read(&format!("{name}/srv/app/release")));
    fleet.out("run state.orchestrate deploy pillar='{release: one}' test=True");
    assert_eq!(releases(), ["", "", ""]);
    fleet.out("run state.orchestrate deploy pillar='{release: one}'");
    assert_eq!(releases(), ["one\n"; 3]);

    fleet.write("web2/srv/app/unhealthy", "");
    let ran = fleet.run("run state.orchestrate deploy pillar='{release: two}'");
    assert_eq!(releases(), ["two\n", "two\n", "one\n"]);
    assert_eq!(ran.code, 1);
    assert!(ran.out.contains("Run failed on minions: web2\n"), "{ran:?}");
    assert!(!ran.out.contains("ID: announce"), "{ran:?}");
}
