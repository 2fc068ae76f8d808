//! Beacons and engines on real daemons. `events.json` holds what Salt's gave for the files in `tree`.

mod engines;
mod inotify;
mod lifecycle;

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command};

use brine_text::glob;
use brine_value::Value;

use super::rig::{Fleet, MASTER, parse, until};

/// `salt-run state.event`, printing to a file.
struct Bus(Child);

impl Bus {
    fn listen(fleet: &Fleet) -> Self {
        let mut command = fleet.command(MASTER, "run state.event");
        let bus = Self(command.stdout(File::create(fleet.path("bus")).unwrap()).spawn().unwrap());
        until("the bus is heard", || {
            fleet.out("run event.send probe");
            fleet.read("bus").contains("probe")
        });
        bus
    }
}

impl Drop for Bus {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// The tags and data so far that match a glob, with `ROOT` for the fleet's folder.
fn heard(fleet: &Fleet, pattern: &str) -> Vec<(String, Value)> {
    let text = fleet.read("bus").replace(&fleet.expand("ROOT"), "ROOT");
    let lines = text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')?.split_once('\t'));
    let event = |(tag, data): (&str, &str)| {
        let data = parse(data);
        data.as_dict().unwrap().remove("_stamp").unwrap();
        (tag.to_owned(), data)
    };
    lines.filter(|(tag, _)| glob::matches(pattern, tag)).map(event).collect()
}

/// Waits for an event that matches a glob, and whose data has these entries.
fn hear(fleet: &Fleet, pattern: &str, entries: &str) {
    let wanted = brine_yaml::load(entries).unwrap().as_dict().unwrap().pairs();
    let has_all = |data: &Value| wanted.iter().all(|(key, value)| data.get(key).as_ref() == Some(value));
    until(&format!("{pattern} brings {entries}"), || {
        heard(fleet, pattern).iter().any(|(_, data)| has_all(data))
    });
}

fn shell(fleet: &Fleet, script: &str) {
    let status = Command::new("sh").args(["-ec", script]).current_dir(fleet.path("")).status().unwrap();
    assert!(status.success(), "{script}");
}

/// The address of a node's first webhook.
fn hook(fleet: &Fleet, node: &str) -> String {
    fleet.await_log(node, "The webhook is served on ");
    fleet.log(node).split("The webhook is served on ").nth(1).unwrap().lines().next().unwrap().into()
}

/// Whether `value` is as recorded, where `<int>` and `<float>` stand for any such number.
fn fits(recorded: &Value, value: &Value) -> bool {
    match (recorded, value) {
        (Value::Dict(recorded), Value::Dict(value)) => {
            let has = |(key, inner): &(Value, Value)| value.get(key).is_some_and(|found| fits(inner, &found));
            recorded.len() == value.len() && recorded.pairs().iter().all(has)
        }
        _ => recorded == value || *recorded == *format!("<{}>", value.type_name()),
    }
}

fn is_like(recorded: &Value, (tag, data): &(String, Value)) -> bool {
    let recorded = recorded.to_vec().unwrap();
    // The master names the sender of every event, even of one that Salt leaves empty.
    if let Some(empty) = recorded[1].as_dict().filter(|data| data.is_empty()) {
        empty.insert("id", "new");
    }
    glob::matches(&recorded[0].to_str(), tag) && fits(&recorded[1], data)
}

fn read(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/fleet/beacons/tree");
    fs::read_to_string(folder.join(name)).unwrap().replace("PORT", "0")
}

/// Each command with the events that it brought from Salt: those that call the minion's webhook, or the others.
fn recorded_steps(call_minion: bool) -> Vec<(String, Vec<Value>)> {
    let recorded = parse(&read("../events.json")).to_vec().unwrap();
    let (commands, events) = (read("steps.sh"), recorded.iter().map(|events| events.to_vec().unwrap()));
    let steps = commands.lines().map(String::from).zip(events);
    steps.filter(|(command, _)| command.contains("NEW_HOOK") == call_minion).collect()
}

/// Each step must bring all that it did from Salt, and nothing else may come.
fn replay(fleet: &Fleet, variables: &str, steps: &[(String, Vec<Value>)]) {
    assert!(!steps.is_empty());
    let events = || ["salt/beacon/*", "salt/engines/*", "app/*"].map(|pattern| heard(fleet, pattern));
    let mut before = [0; 3];
    for (step, expected) in steps {
        shell(fleet, &format!("{variables}\n{step}"));
        for wanted in expected {
            let is_among =
                |(all, old): (&Vec<_>, usize)| all[old..].iter().any(|event| is_like(wanted, event));
            until(&format!("`{step}` brings {wanted}"), || events().iter().zip(before).any(is_among));
        }
        before = events().map(|all| all.len());
    }
    for event in events().concat() {
        let mut known = steps.iter().flat_map(|(_, expected)| expected);
        assert!(known.any(|wanted| is_like(wanted, &event)), "Salt gave no {event:?}");
    }
}

#[test]
fn tags_and_data_are_salts() {
    let mut fleet = Fleet::new(&read("master.yaml"));
    let modules = ["modules/pkg.py", "modules/service.py", "beacons/broken.py", "beacons/counter.py"];
    for name in modules.map(|name| format!("extra/{name}")).into_iter().chain(["certificate.pem".into()]) {
        fleet.write(&name, &read(&name));
    }
    let _bus = Bus::listen(&fleet);
    shell(&fleet, &read("prepare.sh"));
    let brisk = |name| read(name) + "loop_interval: 0.2";
    fleet.add(&[("new", &brisk("new.yaml")), ("old", &brisk("old.yaml"))]);
    until("the stand-ins are asked", || {
        ["pkg.asked", "flapping.asked"].iter().all(|it| fleet.path(it).exists())
    });
    replay(&fleet, &format!("MASTER_HOOK={}", hook(&fleet, MASTER)), &recorded_steps(false));
    assert_eq!(heard(&fleet, "app/tick").len(), 1, "onchange");
    assert_eq!(fleet.log("new").matches("Unable to start broken beacon").count(), 1);
}

/// It needs a master with no webhook, as one that has a webhook keeps those tags to itself.
#[test]
fn a_minions_webhook_gives_salts_event() {
    let fleet = Fleet::of(&[("new", "engines: [webhook: {address: 127.0.0.1, port: 0}]")]);
    let _bus = Bus::listen(&fleet);
    replay(&fleet, &format!("NEW_HOOK={}", hook(&fleet, "new")), &recorded_steps(true));
}
