//! The event bus: what is fired, who may fire it, and what outlasts a restart.

mod like_salt;

use std::fs::File;
use std::process::{Child, Command, Stdio};

use brine_value::Value;
use rustix::process::Signal;

use super::rig::{Fleet, MASTER, parse, until};

/// A `state.event` that writes to the file `NAME.events`.
pub struct Watcher(Child);

impl Watcher {
    pub fn start(fleet: &Fleet, name: &str, mut command: Command) -> Self {
        command.stdout(File::create(fleet.path(&format!("{name}.events"))).unwrap()).stderr(Stdio::null());
        Self(command.spawn().unwrap())
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        _ = self.0.kill();
        self.0.wait().unwrap();
    }
}

pub fn read_events(text: &str) -> Vec<(String, Value)> {
    text.lines()
        .filter_map(|line| line.split_once('\t'))
        .map(|(tag, data)| (tag.into(), parse(data)))
        .collect()
}

impl Fleet {
    /// The first `count` events ever whose tags match, once there are so many.
    pub fn events(&self, pattern: &str, count: usize) -> Vec<(String, Value)> {
        let command = self.command(MASTER, &format!("run state.event '{pattern}' count={count} since=1h"));
        let _watcher = Watcher::start(self, "stored", command);
        until(&format!("{count} events match {pattern}"), || {
            self.read("stored.events").matches('\n').count() >= count
        });
        read_events(&self.read("stored.events"))
    }

    /// The tags of all stored events.
    pub fn tags(&self) -> Vec<String> {
        let end = format!("end/{}", fastrand::u64(..));
        self.out(&format!("run event.send {end}"));
        let _watcher = Watcher::start(self, "all", self.command(MASTER, "run state.event since=1h"));
        until("the history is replayed", || self.read("all.events").contains(&format!("\n{end}\t")));
        self.read("all.events").lines().filter_map(|line| Some(line.split_once('\t')?.0.into())).collect()
    }
}

#[test]
fn events_wait_for_the_master_and_outlast_the_minion() {
    let mut fleet = Fleet::of(&[("a", "")]);
    let send = "{% for n in range(3) %}{% do salt['event.send']('late/' ~ n) %}{% endfor %}";
    let script = "touch ROOT/started; until [ -e ROOT/go ]; do sleep 0.05; done";
    fleet.write(
        "salt/late.sls",
        &format!("{{% do salt['cmd.shell']('{script}') %}}{send}{{% do salt['file.touch']('ROOT/sent') %}}"),
    );
    fleet.salt_async("a state.apply late");
    until("the job starts", || fleet.path("started").exists());
    fleet.stop(MASTER, Signal::KILL);
    fleet.write("go", "");
    until("the events are sent", || fleet.path("sent").exists());
    fleet.stop("a", Signal::KILL);

    fleet.start_master();
    fleet.start("a");
    fleet.events("late/*", 3);
    let late: Vec<_> = fleet.tags().into_iter().filter(|tag| tag.starts_with("late/")).collect();
    assert_eq!(late, ["late/0", "late/1", "late/2"]);
    until("the spool is empty", || !fleet.path("a/var/cache/salt/minion/spool/events-0").exists());
}

#[test]
fn a_minion_has_a_bus_of_its_own() {
    let fleet = Fleet::of(&[("a", "")]);
    fleet.write("salt/fire.sls", "{% do salt['event.fire']({'from': 'worker'}, 'here/worker') %}");
    let _watcher = Watcher::start(&fleet, "a", fleet.command("a", "call --local state.event 'here/.*'"));
    until("the watcher hears", || {
        fleet.salt("a event.fire '{from: thread}' here/thread");
        !fleet.read("a.events").is_empty()
    });
    fleet.run("exec a state.apply fire");
    assert_eq!(fleet.run_on("a", "call --local event.send here/caller from=caller", "").code, 0);
    until("all are heard", || fleet.read("a.events").contains("here/caller"));
    let heard = read_events(&fleet.read("a.events"));
    assert!(
        heard.iter().all(|(tag, data)| *tag == format!("here/{}", data.get("from").unwrap())),
        "{heard:?}"
    );
    assert!(heard.iter().any(|(tag, _)| tag == "here/worker"));
    assert!(!fleet.tags().iter().any(|tag| tag.starts_with("here/")));
}

#[test]
fn presence_is_announced_and_the_history_is_bounded() {
    let settings = "auto_accept: True\npresence_events: True\nloop_interval: 1\nmax_event_size: 5000\nevent_history_bytes: 40000";
    let mut fleet = Fleet::new(settings);
    fleet.add(&[("a", "")]);
    assert_eq!(fleet.events("salt/presence/change", 1)[0].1.get("new").unwrap(), parse(r#"["a"]"#));
    fleet.stop("a", Signal::KILL);
    assert_eq!(fleet.events("salt/presence/change", 2)[1].1.get("lost").unwrap(), parse(r#"["a"]"#));

    fleet.out(&format!("run event.send large '{{small: 1, large: {}}}'", "x".repeat(6000)));
    let data = &fleet.events("large", 1)[0].1;
    assert_eq!(
        [data.get("small").unwrap(), data.get("large").unwrap()],
        [1.into(), Value::from("VALUE_TRIMMED")]
    );
    for _ in 0..10 {
        fleet.out(&format!("run event.send filler '{{text: {}}}'", "x".repeat(4000)));
    }
    let tags = fleet.tags();
    assert!(tags.contains(&"filler".into()) && !tags.contains(&"large".into()), "{tags:?}");
    assert!(fleet.run("run state.event since=soon").out.contains("is neither a time"));
}

#[test]
fn settings_turn_kinds_of_event_off() {
    let seen = |is_on: &str| {
        let settings =
            ["auth_events", "minion_data_cache_events", "runner_returns"].map(|it| format!("{it}: {is_on}"));
        let mut fleet = Fleet::new(&format!("auto_accept: True\n{}", settings.join("\n")));
        fleet.add(&[("a", &format!("enable_legacy_startup_events: {is_on}"))]);
        fleet.events("salt/minion/a/start", 1);
        fleet.out("run salt.cmd test.ping");
        let (tags, jobs) = (fleet.tags(), fleet.out("run jobs.list_jobs"));
        let fired = ["salt/auth", "minion/refresh/a", "minion_start"].map(|tag| tags.contains(&tag.into()));
        (fired, jobs.contains("runner.salt.cmd"))
    };
    assert_eq!(["True", "False"].map(seen), [([true; 3], true), ([false; 3], false)]);
}
