//! The reactor: each reaction once, none in another's way, and no loop for long.

use std::collections::BTreeSet;

use brine_value::Value;
use rustix::process::Signal;

use super::events::Watcher;
use super::rig::{Fleet, MASTER, parse, until};

/// A master whose file `NAME.sls` reacts to each tag, and the minion `a`.
fn reacting(rules: &[(&str, &str, &str)]) -> Fleet {
    let entries: String =
        rules.iter().map(|(tag, name, _)| format!("- '{tag}': salt://{name}.sls\n")).collect();
    let metrics = "metrics: {enabled: True, exporter: prometheus, prometheus: {port: 0}}";
    let mut fleet = Fleet::new(&format!("auto_accept: True\n{metrics}\nreactor:\n{entries}"));
    rules.iter().for_each(|(_, name, text)| fleet.write(&format!("salt/{name}.sls"), text));
    fleet.add(&[("a", "")]);
    fleet
}

/// Appends `line`, which is Jinja, to the file `noted`.
fn note(line: &str) -> String {
    format!("note:\n  local.cmd.run:\n    - tgt: a\n    - arg: [echo {line} >> ROOT/noted]\n")
}

fn has_sample(fleet: &Fleet, sample: &str) -> bool {
    super::metrics::ask(fleet, "GET /metrics").lines().any(|line| line == sample)
}

/// `BURST_EVENTS` sets its size.
#[test]
fn a_burst_with_the_master_killed_midway_triggers_each_reaction_once() {
    let count: usize = std::env::var("BURST_EVENTS").map_or(1500, |count| count.parse().unwrap());
    let mark = "mark:\n  local.file.mkdir:\n    - tgt: a\n    - arg: [ROOT/marks/{{ data['data']['n'] }}]\n";
    let mut fleet = reacting(&[("burst", "mark", mark)]);
    fleet.write(
        "salt/burst.sls",
        &format!("{{% for n in range({count}) %}}{{% do salt['event.send']('burst', n=n) %}}{{% endfor %}}"),
    );
    let marks = |fleet: &Fleet| std::fs::read_dir(fleet.path("marks")).map_or(0, Iterator::count);
    // However large the burst, it gives up only when nothing more happens.
    let await_marks = |fleet: &Fleet, wanted| {
        let mut done = 0;
        while done < wanted {
            until("more are done", || std::mem::replace(&mut done, marks(fleet)) < done);
            // Counting a large folder is work too.
            std::thread::sleep(std::time::Duration::from_micros(10 * count as u64));
        }
    };
    fleet.salt_async("a state.apply burst");
    for part in 1..=2 {
        await_marks(&fleet, part * count / 4);
        fleet.stop(MASTER, Signal::KILL);
        assert!(marks(&fleet) < count, "the burst was over too soon");
        fleet.start_master();
    }
    await_marks(&fleet, count);
    until("the reactor has caught up", || has_sample(&fleet, "brine_reactor_lag_events 0"));
    fleet.events("salt/job/*-*/ret/a", count);
    let log = fleet.log("a");
    let runs: Vec<_> = log
        .lines()
        .filter_map(|line| line.split_once("Executing command file.mkdir"))
        .map(|(_, jid)| jid)
        .collect();
    assert_eq!((runs.len(), runs.iter().collect::<BTreeSet<_>>().len()), (count, count));
}

#[test]
fn a_broken_or_slow_file_delays_no_other() {
    let slow = format!(
        "{{% do salt['cmd.shell']('until [ -e ROOT/go ]; do sleep 0.05; done') %}}\n{}",
        note("slow")
    );
    let fleet = reacting(&[
        ("go", "slow", &slow),
        ("go", "broken", "{{ data['missing']['key'] }}"),
        ("go", "state", "vim:\n  pkg.installed: []"),
        ("go", "untargeted", "\nping:\n  local.test.ping: []"),
        ("go", "good", &note("good")),
    ]);
    fleet.out("run event.send go");
    fleet.out("run event.send go");
    until("the good file has reacted", || fleet.read("noted") == "good\ngood\n");
    until("the failures are counted", || has_sample(&fleet, "brine_reactions_failed_total 6"));
    until("the lag shows", || !has_sample(&fleet, "brine_reactor_lag_events 0"));
    for complaint in [
        "broken.sls failed for the event go",
        "'state' looks like a state file",
        "needs a 'tgt'",
        "untargeted.sls:2",
    ] {
        assert!(fleet.log(MASTER).contains(complaint), "{complaint} is not in {}", fleet.log(MASTER));
    }
    fleet.write("go", "");
    until("the slow file has reacted", || fleet.read("noted") == "good\ngood\nslow\nslow\n");
}

#[test]
fn a_loop_is_stopped_and_named() {
    let sending = |tag: &str| format!("send:\n  local.event.send:\n    - tgt: a\n    - arg: [{tag}]\n");
    let fleet = reacting(&[("ping", "ping", &sending("pong")), ("pong", "pong", &sending("ping"))]);
    fleet.out("run event.send ping");
    fleet.await_log(MASTER, "A reaction loop was stopped at the event ping: salt://ping.sls -> salt://pong.sls -> salt://ping.sls");
    assert!(has_sample(&fleet, "brine_reaction_loops_total 1"));
    assert_eq!(fleet.tags().iter().filter(|tag| *tag == "pong").count(), 10);
}

#[test]
fn a_runner_that_a_crash_cuts_short_is_reported_and_not_repeated() {
    let wait = "wait:\n  caller.cmd.shell:\n    - args: ['echo ran >> ROOT/noted; until [ -e ROOT/go ]; do sleep 0.05; done']";
    let mut fleet = reacting(&[("go", "wait", wait), ("after", "after", &note("after"))]);
    fleet.out("run event.send go");
    until("it runs", || fleet.read("noted") == "ran\n");
    fleet.stop(MASTER, Signal::KILL);
    fleet.write("go", "");
    fleet.start_master();
    let (_, account) = fleet.events("salt/run/*-*/ret", 1).remove(0);
    assert_eq!(account.get("success").unwrap(), Value::Bool(false));
    let stored = fleet.out(&format!("run jobs.lookup_jid '\"{}\"'", account.get("jid").unwrap()));
    assert!(stored.contains("Interrupted: the master stopped"), "{stored}");
    fleet.out("run event.send after");
    until("later events are handled", || fleet.read("noted").ends_with("after\n"));
    assert_eq!(fleet.read("noted"), "ran\nafter\n");
}

#[test]
fn event_data_is_never_a_template() {
    let echo = "echo:\n  local.test.echo:\n    - tgt: a\n    - args:\n      - text: {{ data['data']['text'] | json }}";
    let fleet = reacting(&[("say", "echo", echo)]);
    fleet.salt(r#"a event.send say '{"text": "{{ 6 * 7 }}\n- tgt: b"}'"#);
    assert_eq!(fleet.events("salt/job/*-*/ret/a", 1)[0].1.get("return").unwrap(), "{{ 6 * 7 }}\n- tgt: b");
}

#[test]
fn the_runner_changes_the_rules_and_previews_an_event() {
    let fleet = reacting(&[
        ("app/*", "good", &note("{{ data['data']['n'] }}")),
        ("app/*", "busy", "{% do salt['cmd.run']('touch ROOT/ran') %}"),
    ]);
    let shown = fleet.run("run --out=json reactor.preview app/x '{n: 5}' minion=a");
    let expected = r#"[{"id": "note", "kind": "local", "fun": "cmd.run", "tgt": "a", "tgt_type": "glob",
        "arg": ["echo 5 >> ROOT/noted"], "kwarg": {}, "minions": ["a"]}]"#;
    assert_eq!(parse(&shown.out).get("salt://good.sls").unwrap(), parse(&fleet.expand(expected)));
    assert!(shown.code == 1 && shown.out.contains("'cmd.run', which could change something"), "{shown:?}");
    assert!(!fleet.path("ran").exists() && !fleet.path("noted").exists());

    let run = |line: &str| parse(&fleet.out(&format!("run --out=json reactor.{line}")));
    let send = |tag: &str, n: u32| fleet.salt(&format!("a event.send {tag} n={n}"));
    send("new", 1);
    fleet.events("new", 1);
    assert_eq!(run("add new salt://good.sls").get("status").unwrap(), Value::Bool(true));
    assert_eq!(run("add new salt://good.sls").get("comment").unwrap(), "Reactor already exists.");
    assert_eq!(run("list").as_list().unwrap().len(), 3);
    send("new", 2);
    until("the new rule reacts", || !fleet.read("noted").is_empty());
    assert_eq!(run("delete new").get("status").unwrap(), Value::Bool(true));
    send("new", 3);
    send("app/x", 4);
    until("the old rule reacts", || fleet.read("noted").contains('4'));
    assert_eq!(fleet.read("noted"), "2\n4\n");
    assert_eq!(
        [run("is_leader"), run("set_leader False"), run("is_leader")],
        [true, false, false].map(Value::Bool)
    );
}

#[test]
fn a_minion_runs_caller_reactions_to_its_own_events() {
    let mut fleet = Fleet::new("auto_accept: True");
    fleet.write(
        "salt/touch.sls",
        "touch:\n  caller.file.touch:\n    - args:\n      - name: ROOT/{{ data['name'] }}",
    );
    fleet.add(&[("a", "engines: [reactor: {}]\nreactor:\n- 'here/*': salt://touch.sls")]);
    fleet.salt("a event.fire '{name: touched}' here/now");
    until("the minion reacts", || fleet.path("touched").exists());
}

#[test]
fn one_files_reactions_are_sent_in_the_order_of_their_events() {
    let echo = "{% for part in 'ab' %}{{ part }}: {local.test.echo: [tgt: 'a*', arg: [{{ part }}{{ data.data.n }}]]}\n{% endfor %}";
    let fleet = reacting(&[("go", "echo", echo)]);
    fleet.write(
        "salt/burst.sls",
        "{% for n in range(50) %}{% do salt['event.send']('go', n=n) %}{% endfor %}",
    );
    fleet.salt_async("a state.apply burst");
    let words =
        fleet.events("salt/job/*-*/new", 100).into_iter().map(|(_, job)| job.get("arg").unwrap().to_string());
    let expected = (0..50).flat_map(|n| [format!("['a{n}']"), format!("['b{n}']")]);
    assert_eq!(Vec::from_iter(words), Vec::from_iter(expected));
}

#[test]
fn a_loop_through_the_pillar_is_stopped() {
    let fleet = reacting(&[("minion/refresh/a", "again", "again: {local.pillar.items: [tgt: a]}")]);
    fleet.salt("a saltutil.refresh_pillar");
    fleet.await_log(MASTER, "A reaction loop was stopped at the event minion/refresh/a");
}

#[test]
fn files_with_slow_runners_delay_no_other() {
    let wait = "{% for n in range(16) %}r{{ n }}: {caller.test.sleep: [args: [600]]}\n{% endfor %}";
    let mut rules = ["s1", "s2", "s3", "s4", "s5"].map(|name| ("slow", name, wait)).to_vec();
    rules.push(("quick", "quick", "send: {runner.event.send: [tag: done]}"));
    let fleet = reacting(&rules);
    fleet.out("run event.send slow");
    fleet.events("salt/run/*-*/new", 80);
    fleet.out("run event.send quick");
    fleet.events("done", 1);
}

#[test]
fn a_listener_and_the_reactor_carry_on_under_a_renamed_master() {
    let mut fleet = reacting(&[("go/*", "note", &note("{{ tag }}"))]);
    let _watcher = Watcher::start(&fleet, "go", fleet.command(MASTER, "run state.event 'go/*' since=1h"));
    fleet.out("run event.send go/1");
    until("it is heard", || fleet.read("go.events").contains("go/1") && fleet.read("noted") == "go/1\n");
    fleet.stop(MASTER, Signal::KILL);
    fleet.write("master/master.d/id.conf", "id: renamed");
    fleet.start_master();
    fleet.out("run event.send go/2");
    assert_eq!(parse(&fleet.out("run --out=json config.get id")), "renamed");
    assert!(fleet.out("run reactor.list").contains("note.sls"));
    until("the next is heard", || fleet.read("go.events").contains("go/2"));
    assert_eq!(fleet.read("go.events").lines().count(), 2);
}
