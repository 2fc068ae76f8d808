//! Schedules on minions and the master, and `startup_states`.

use brine_value::Value;
use rustix::process::Signal;

use super::rig::{Fleet, MASTER, parse, until};

/// The stored jobs of a function, by jid.
fn history(fleet: &Fleet, function: &str) -> Vec<String> {
    let jobs = parse(&fleet.out(&format!("run --out=json jobs.list_jobs search_function={function}")));
    jobs.as_dict().unwrap().keys().iter().map(Value::to_string).collect()
}

fn ask(fleet: &Fleet, call: &str) -> Value {
    fleet.salt(&format!("a {call}")).get("a").unwrap()
}

fn lines(fleet: &Fleet, file: &str) -> usize {
    fleet.read(file).lines().count()
}

#[test]
fn a_pillar_schedule_runs_beside_a_bad_entry_and_follows_the_pillar() {
    let mut fleet = Fleet::of(&[]);
    fleet.write("pillar/top.sls", "base: {a: [timed]}");
    let entries = "
        echo: {function: test.echo, args: [hello], cron: '* * * * * *', metadata: {team: web}}
        quiet: {function: file.touch, args: [ROOT/touched], days: 1, return_job: False}
        named: {function: test.true, when: doomsday}
        broken: {function: test.ping, cron: '61 * * * *'}";
    fleet.write("pillar/timed.sls", &format!("whens: {{doomsday: 2099-01-01 5pm}}\nschedule:{entries}"));
    fleet.add(&[("a", "")]);
    fleet.await_log("a", "The scheduled job 'broken' will not run: Invalid cron string");

    let event = fleet.out("run state.event 'salt/job/*_*/ret/a' count=1");
    let event = parse(event.lines().next().unwrap().split_once('\t').unwrap().1);
    let field = |name| event.get(name).unwrap();
    assert_eq!(
        [field("schedule"), field("return"), field("metadata").get("team").unwrap()],
        ["echo", "hello", "web"].map(Value::from)
    );
    assert_eq!(
        parse(&fleet.out(&format!("run --out=json jobs.lookup_jid {}", field("jid")))),
        parse(r#"{"a": "hello"}"#)
    );
    assert!(fleet.path("touched").exists() && history(&fleet, "file.touch").is_empty());
    assert_eq!(
        ask(&fleet, "schedule.show_next_fire_time named").get("next_fire_time"),
        Some("2099-01-01T17:00:00".into())
    );
    assert!(ask(&fleet, "schedule.job_status broken").get("_error").is_some());

    fleet.write("pillar/timed.sls", "{{ unrenderable");
    fleet.run("exec a saltutil.refresh_pillar");
    assert!(ask(&fleet, "schedule.list").to_str().contains("echo"));
    fleet.write("pillar/timed.sls", "schedule: {other: {function: test.false, hours: 1}}");
    fleet.salt("a saltutil.refresh_pillar");
    until("the new entry has run", || history(&fleet, "test.false").len() == 1);
    assert!(!ask(&fleet, "schedule.list").to_str().contains("echo"));
}

#[test]
fn an_entry_from_a_state_outlasts_a_restart_and_runs_states_in_a_worker() {
    let mut fleet = Fleet::of(&[("a", "")]);
    fleet.write("salt/note.sls", "'echo ran >>ROOT/notes': cmd.run");
    fleet.write(
        "salt/timed.sls",
        "note: {schedule.present: [function: state.apply, job_args: [note], hours: 1]}",
    );
    fleet.salt("a state.apply timed");
    fleet.salt("a schedule.add passing function=test.ping hours=1 persist=False");
    until("the entry has run", || history(&fleet, "state.apply").len() == 2);

    fleet.stop("a", Signal::TERM);
    fleet.start("a");
    until("it has run again", || lines(&fleet, "notes") == 2);
    let listed = ask(&fleet, "schedule.list return_yaml=False");
    assert_eq!(listed.as_dict().unwrap().keys(), [Value::from("note")]);
}

#[test]
fn salts_file_is_taken_over_without_its_own_chores() {
    let mut fleet = Fleet::of(&[]);
    let notes = "enabled: true, jid_include: true, maxrunning: 1, run: true, splay: null";
    let chore =
        format!("__mine_interval: {{function: mine.update, minutes: 60, return_job: false, {notes}}}");
    let job = format!("job: {{function: test.true, hours: 1, name: job, {notes}}}");
    fleet.write("a/minion.d/_schedule.conf", &format!("schedule:\n  {chore}\n  {job}\n"));
    fleet.add(&[("a", "")]);
    until("the job has run", || history(&fleet, "test.true").len() == 1);
    assert_eq!(fleet.log("a").matches("scheduled job").count(), 1);
}

#[test]
fn a_run_is_a_job_that_holds_back_the_next_until_it_is_killed() {
    let slow = "{function: cmd.run, args: ['echo ran >>ROOT/notes; sleep 600'], seconds: 1}";
    let fleet = Fleet::of(&[("a", &format!("schedule: {{slow: {slow}}}"))]);
    until("a run is held back", || {
        ask(&fleet, "schedule.job_status slow").get("_skip_reason") == Some("maxrunning".into())
    });
    let running = ask(&fleet, "saltutil.running").to_vec().unwrap();
    assert_eq!((running.len(), running[0].get("schedule")), (1, Some("slow".into())));

    let jid = running[0].get("jid").unwrap().to_string();
    fleet.salt(&format!("a saltutil.kill_job {jid}"));
    until("the next has started", || lines(&fleet, "notes") == 2 && history(&fleet, "cmd.run") == [&*jid]);
    fleet.salt("a schedule.disable");
    fleet.salt("a saltutil.kill_all_jobs");
}

#[test]
fn returns_wait_in_the_spool_for_a_master_that_was_never_reached() {
    let mut fleet = Fleet::of(&[]);
    fleet.stop(MASTER, Signal::TERM);
    let note = "{function: cmd.run, args: ['echo ran >>ROOT/notes'], days: 1}";
    fleet
        .configure_minion("a", &format!("id: a\nscheduler_before_connect: True\nschedule: {{note: {note}}}"));
    for count in 1..=2 {
        fleet.start("a");
        let is_return =
            |file: &std::fs::DirEntry| file.path().extension().is_some_and(|kind| kind == "return");
        let spool = || fleet.path("a/var/cache/salt/minion/spool").read_dir().into_iter().flatten().flatten();
        until("the return is spooled", || spool().filter(is_return).count() == count);
        fleet.stop("a", Signal::KILL);
    }
    fleet.start_master();
    fleet.add(&[("a", "")]);
    until("both are stored", || history(&fleet, "cmd.run").len() == 2);
    assert_eq!(lines(&fleet, "notes"), 2);
}

#[test]
fn a_job_moves_to_another_minion_with_its_arguments() {
    let mut fleet = Fleet::new("auto_accept: True\npeer: {'.*': [schedule.add]}");
    fleet.add(&[("a", ""), ("b", "")]);
    fleet.salt("a schedule.add echo function=test.echo job_args='[hello]' when='2099-01-01 17:00'");
    let entry = ask(&fleet, "schedule.is_enabled echo");
    fleet.salt("a schedule.copy echo b");
    assert_eq!(fleet.run("exec a schedule.move echo b").code, 1, "b has one of that name");
    fleet.salt("b schedule.delete echo");
    fleet.salt("a schedule.move echo b");
    let entries = fleet.salt("'*' schedule.is_enabled echo");
    assert_eq!((entries.get("a"), entries.get("b")), (Some(parse("{}")), Some(entry)));
}

#[test]
fn the_master_runs_runners() {
    let fleet = Fleet::new("schedule: {echo: {function: test.arg, args: [1], seconds: 1}, broken: [1]}");
    fleet.await_log(MASTER, "The scheduled job 'broken' will not run");
    until("it has run twice", || history(&fleet, "runner.test.arg").len() >= 2);
}

#[test]
fn the_master_gives_a_run_to_its_returners() {
    let own =
        "def returner(ret):\n    with open('ROOT/own', 'w') as file:\n        file.write(ret['schedule'])\n";
    let entry = "{function: test.arg, args: [1], seconds: 1, returner: rawfile_json, metadata: {team: web}}";
    let fleet = Fleet::new(&format!(
        "schedule: {{echo: {entry}}}\nrawfile_json.filename: ROOT/returns\nschedule_returner: own\nreturner_dirs: [ROOT/code]"
    ));
    fleet.write("code/own.py", own);
    until("both have it", || fleet.read("returns").contains('\n') && fleet.read("own") == "echo");
    let report = parse(fleet.read("returns").lines().next().unwrap());
    let field = |name| report.get(name).unwrap();
    assert_eq!([field("fun"), field("metadata").get("team").unwrap()], ["test.arg", "web"].map(Value::from));
    assert_eq!(field("return"), parse(r#"{"args": [1], "kwargs": {}}"#));
    assert!(history(&fleet, "runner.test.arg").contains(&field("jid").to_string()));
}

#[test]
fn startup_states_run_once_a_start() {
    let mut fleet = Fleet::of(&[]);
    fleet.write("salt/note.sls", "'echo ran >>ROOT/{{ grains.id }}.notes': cmd.run");
    fleet.write("salt/top.sls", "base: {a: [note]}");
    fleet.write("salt/other.sls", "base: {c: [note]}");
    let (sls, top) = ("startup_states: sls\nsls_list: [note]", "startup_states: top\ntop_file: other.sls");
    fleet.add(&[("a", "startup_states: highstate"), ("b", sls), ("c", top)]);
    until("all have returned", || history(&fleet, "state.*").len() == 3);

    fleet.stop(MASTER, Signal::TERM);
    fleet.start_master();
    until("all are back", || {
        ["a", "b", "c"].iter().all(|id| fleet.log(id).matches("Minion is ready").count() == 2)
    });
    fleet.salt("'*' test.ping");
    for id in ["a", "b", "c"] {
        assert_eq!(
            (lines(&fleet, &format!("{id}.notes")), fleet.log(id).matches("startup_states").count()),
            (1, 1)
        );
    }
}
