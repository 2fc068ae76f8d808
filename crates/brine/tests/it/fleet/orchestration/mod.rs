//! Orchestrations on a real fleet. `recorded.json` holds Salt's answers to the runs in `site.txt`.

use brine_value::json::{self, Style};
use brine_value::{Dict, Value};
use rustix::process::Signal;

use super::rig::{Fleet, MASTER, finish, parse, signal, until};

const VARYING: [&str; 3] = ["start_time", "duration", "__parallel__"];

/// A master that serves the files of `site.txt`, with these minions.
fn site(minions: &[(&str, &str)]) -> Fleet {
    let mut fleet = Fleet::new("id: hub_master\nauto_accept: True");
    for section in format!("\n{}", include_str!("site.txt")).split("\n--- ").skip(1) {
        let (name, text) = section.split_once(" ---\n").unwrap();
        fleet.write(&format!("salt/{name}"), text);
    }
    fleet.add(minions);
    fleet
}

/// As the recorder leaves Salt's answers, and without Brine's hints.
fn steady(value: &Value) -> Value {
    match value {
        Value::Dict(entries) => {
            // Salt gives a batch no jid.
            let is_batch = value.get("__id__").is_some_and(|id| id == "in batches");
            let is_kept = |key: &Value| !(VARYING.contains(&&*key.to_str()) || is_batch && *key == "__jid__");
            let kept = entries.pairs().into_iter().filter(|(key, _)| is_kept(key));
            kept.map(|(key, item)| (key.clone(), if key == "__jid__" { "JID".into() } else { steady(&item) }))
                .collect::<Dict>()
                .into()
        }
        Value::List(items) => Vec::from_iter(items.to_vec().iter().map(steady)).into(),
        Value::Str(text) if text.starts_with("All events seen in ") => "All events seen in N seconds.".into(),
        Value::Str(text) => text.split("\n  hint: ").next().into(),
        other => other.clone(),
    }
}

/// The paths at which two answers differ, with what each has there.
fn differences(path: &str, salt: &Value, brine: &Value) -> Vec<String> {
    match (salt.as_dict(), brine.as_dict()) {
        _ if salt == brine => Vec::new(),
        (Some(left), Some(right)) if left.len() == right.len() => (left.pairs().iter())
            .flat_map(|(key, item)| {
                differences(&format!("{path}/{key}"), item, &right.get(key).unwrap_or_default())
            })
            .collect(),
        _ => vec![format!("{path}\n   salt: {salt:?}\n  brine: {brine:?}")],
    }
}

fn dumped(value: &Value) -> String {
    json::dump(value, &Style::default()).unwrap()
}

#[test]
fn runs_answer_as_on_salt() {
    let mut fleet = site(&[("a", ""), ("b", ""), ("gone", "")]);
    fleet.stop("gone", Signal::TERM);
    let (recorded, mut found) = (parse(include_str!("recorded.json")), Vec::new());
    for line in fleet.read("salt/runs").lines() {
        let (ran, salt) = (fleet.run(&format!("run --out=json {line}")), recorded.get(line).unwrap());
        let brine = parse(&format!(r#"{{"status": {}, "answer": {}}}"#, ran.code, ran.out));
        found.extend(differences(line, &salt, &steady(&brine)));
    }
    assert!(found.is_empty(), "{}", found.join("\n"));

    let printed = fleet.out("run state.orch orch.each test=True");
    assert!(printed.contains("\n              Summary for a\n"), "{printed}");
    assert!(printed.contains("\nSummary for hub_master\n"), "{printed}");
}

#[test]
fn a_wait_sees_each_event_of_an_earlier_step_once() {
    let fleet = Fleet::of(&[("a", "")]);
    let send = "{salt.function: [name: event.send, tgt: a, arg: [app/up]]}";
    let wait = |seconds| format!("{{salt.wait_for_event: [name: app/*, id_list: [a], timeout: {seconds}]}}");
    fleet.write("salt/main.sls", &format!("send: {send}\nfirst: {}\nsecond: {}\n", wait(60), wait(1)));
    fleet.write("salt/late.sls", &format!("late: {}", wait(1)));
    let printed = fleet.run("run state.orch main").out;
    let (first, second) = printed.split_once("ID: second").unwrap();
    assert!(first.contains("All events seen") && second.contains("Timeout value reached."), "{printed}");
    assert_eq!(fleet.run("run state.orch late").code, 1);
}

#[test]
fn more_nested_orchestrations_than_the_master_has_places_all_end() {
    let fleet = site(&[("a", "")]);
    let runners = "{% for n in range(70) %}r{{ n }}: [name: state.orch, kwarg: {mods: leaf}], {% endfor %}";
    fleet.write("salt/wide.sls", &format!("wide: {{salt.parallel_runners: [runners: {{ {runners} }}]}}"));
    fleet.write("salt/leaf.sls", "test.ping: {salt.function: [tgt: a]}");
    let notice = fleet.run("run --async state.orch wide").errors;
    let (_, jid) = notice.trim().rsplit_once("salt/run/").unwrap();
    let look_up = || fleet.out(&format!("run jobs.lookup_jid {jid} --out=json"));
    until("the orchestration ends", || look_up().contains("retcode"));
    assert!(look_up().contains("All runner functions executed successfully."), "{}", look_up());

    fleet.write("salt/endless.sls", "again: {salt.runner: [name: state.orch, mods: endless]}");
    let ran = fleet.run("run state.orch endless --out=json");
    assert!(ran.code == 1 && ran.out.contains("does it call itself?"), "{ran:?}");
}

#[test]
fn states_and_steps_fire_salts_events() {
    let fleet = site(&[("a", "")]);
    fleet.write(
        "salt/told.sls",
        "one: {test.nop: [fire_event: True]}\ntwo: {test.nop: [fire_event: my/tag]}\nthree: test.nop",
    );
    fleet.write("salt/step.sls", "test.ping: {salt.function: [tgt: a, fire_event: stepped]}");
    fleet.salt("a state.apply told state_events=True");
    fleet.out("run state.orch step");
    let event = |tag: &str| {
        let line = fleet.out(&format!("run state.event '{tag}' since=1h count=1"));
        parse(line.lines().next().unwrap().split_once('\t').unwrap().1)
    };
    for (tag, id) in [("salt/state_result/*/a/one", "one"), ("salt/state_result/*/a/my/tag", "two")] {
        assert_eq!(event(tag).get("data").unwrap().get("ret").unwrap().get("__id__"), Some(id.into()));
    }
    fleet.write("salt/binary.sls", "binary/tag: {event.send: [data: {latin: !!binary Y2Fm6Q==}]}");
    fleet.salt("a state.apply binary");
    assert_eq!(event("binary/tag").get("data").unwrap().get("latin"), Some("Y2Fm6Q==".into()));
    assert_eq!(event("salt/job/*/prog/a/2").get("data").unwrap().get("len"), Some(3.into()));
    assert_eq!(
        event("salt/state_result/*/hub_master/stepped").get("ret").unwrap().get("result"),
        Some(true.into())
    );
    assert!(
        dumped(&event("salt/run/*/args")).contains(r#""type": "function", "tgt": "a", "name": "test.ping""#)
    );
}

#[test]
fn a_file_of_the_wrong_kind_says_how_to_run_it() {
    let fleet = site(&[("a", "")]);
    let applied = fleet.run("exec a state.apply orch.each").out;
    let advice =
        "'orch.each' looks like an orchestration file; run it on the master: salt-run state.orchestrate";
    assert_eq!(applied.matches(advice).count(), 3, "{applied}");

    fleet.write("salt/motd.sls", "ROOT/motd: {file.managed: [contents: hello]}");
    let ran = fleet.run("run state.orch motd test=True");
    assert!(ran.errors.contains("'motd' looks like a state file"), "{ran:?}");
    assert!(!fleet.run("run state.orch orch.inner").errors.contains("looks like"));

    fleet.write("salt/react.sls", "repair: {local.state.apply: [tgt: {{ data['id'] }}]}");
    assert!(fleet.run("run state.orch react").out.contains("'react' looks like a reactor file"));
}

#[test]
fn an_interrupted_orchestration_starts_no_more_of_a_batch() {
    let fleet = Fleet::of(&[("a", ""), ("b", "")]);
    let work = "echo begun >>ROOT/ledger; until [ -e ROOT/go ]; do sleep 0.1; done";
    fleet.write(
        "salt/main.sls",
        &format!("cmd.run: {{salt.function: [tgt: '*', batch: 1, arg: ['{work}']]}}"),
    );
    let running = fleet.command(MASTER, "run state.orch main").spawn().unwrap();
    until("the first minion begins", || !fleet.read("ledger").is_empty());
    signal(running.id(), Signal::INT);
    assert_ne!(finish(running).code, 0);
    fleet.write("go", "");
    until("the job has ended", || fleet.out("run jobs.active --out=json").trim() == "{}");
    assert_eq!(fleet.read("ledger"), "begun\n");
}

#[test]
fn a_step_that_succeeds_names_the_minions_that_its_batch_left_out() {
    let fleet = Fleet::of(&[("a", ""), ("b", "")]);
    fleet.write("salt/bad.sls", "bad: test.fail_without_changes");
    fleet.write(
        "salt/main.sls",
        "roll: {salt.state: [tgt: '*', sls: bad, batch: 1, failhard: True, allow_fail: 1]}",
    );
    assert!(fleet.out("run state.orch main --out=json").contains("stopped the batch before it reached: b"));
}
