//! `salt-run`. The shapes are those that Salt 3008 gave for the same commands.

use brine_value::Value;
use rustix::process::Signal;

use super::rig::{Fleet, finish, parse, until};

fn runner(fleet: &Fleet, line: &str) -> Value {
    parse(&fleet.out(&format!("run --out=json {line}")))
}

fn keys(value: &Value) -> Vec<String> {
    value.as_dict().unwrap().keys().iter().map(Value::to_string).collect()
}

#[test]
fn jobs_are_searched_and_described() {
    let fleet = Fleet::of(&[("a", ""), ("b", "")]);
    let echo = fleet.salt_async("* test.echo hi");
    let failure = fleet.salt_async("-L a cmd.run 'echo no; exit 3' metadata='{ticket: 7}'");
    until("both have returned", || {
        runner(&fleet, &format!("jobs.exit_success {echo}")) == parse(r#"{"a": true, "b": true}"#)
            && runner(&fleet, &format!("jobs.status {failure}")) == parse(r#"{"a": "returned"}"#)
    });
    assert_eq!(runner(&fleet, &format!("jobs.exit_success {failure}")), parse(r#"{"a": false}"#));

    let job = runner(&fleet, &format!("jobs.list_job {echo}"));
    let started = job.as_dict().unwrap().remove("StartTime").unwrap();
    let result = r#"{"return": "hi", "retcode": 0, "success": true}"#;
    let expected = format!(
        r#"{{"jid": "{echo}", "Function": "test.echo", "Arguments": ["hi"], "Target": "*", "Target-type": "glob",
        "User": "{}", "Minions": ["a", "b"], "Result": {{"a": {result}, "b": {result}}}}}"#,
        job.get("User").unwrap()
    );
    assert_eq!(job, parse(&expected));
    let unknown = r#"{"20200101000000000000": {"Error": "Cannot contact returner or no job with this jid",
        "StartTime": "2020, Jan 01 00:00:00.000000", "Result": {}}}"#;
    assert_eq!(runner(&fleet, "jobs.print_job 20200101000000000000"), parse(unknown));

    for (line, found) in [
        ("list_jobs search_function='pkg.*,cmd.*'".into(), &failure),
        ("list_jobs search_target=a".into(), &failure),
        ("list_jobs search_metadata='{ticket: 7}'".into(), &failure),
        (format!("list_jobs start_time=2020-01-01 end_time='{started}'"), &echo),
        ("last_run".into(), &failure),
        ("last_run function=test.*".into(), &echo),
    ] {
        assert_eq!(keys(&runner(&fleet, &format!("jobs.{line}"))), [found.as_str()], "{line}");
    }
    let newest = runner(&fleet, "jobs.list_jobs_filter 1").to_vec().unwrap();
    assert_eq!(newest.iter().map(|job| job.get("JID").unwrap().to_string()).collect::<Vec<_>>(), [failure]);
}

#[test]
fn a_queued_job_is_followed_and_withdrawn() {
    let mut fleet = Fleet::of(&[("a", ""), ("b", "")]);
    fleet.stop("b", Signal::TERM);
    until("b is down", || fleet.out("run manage.not_alived") == "- b\n");
    assert_eq!(fleet.out("run manage.present subset=a,b"), "- a\n");
    assert!(runner(&fleet, "manage.last_seen b").get("b").unwrap().to_string().ends_with('Z'));
    assert_eq!(fleet.out("run jobs.list_jobs"), "", "no minion was pinged");
    let versions = r#"{"Up to date": {"a": "3008.4"}, "Minion offline": {"b": false}, "Master": "3008.4"}"#;
    assert_eq!(runner(&fleet, "manage.versions"), parse(versions));

    let jid = fleet.salt_async("* test.sleep 600 --queue-for 1h");
    let progress = |function| runner(&fleet, &format!("jobs.{function} {jid}"));
    until("a is running it", || progress("status") == parse(r#"{"a": "running", "b": "queued"}"#));
    let active = runner(&fleet, "jobs.active").get(jid.as_str()).unwrap();
    assert_eq!(active.get("Running").unwrap(), parse(r#"[{"a": null}]"#));
    assert_eq!(progress("stop"), parse(r#"{"a": "running", "b": "undelivered"}"#));
}

#[test]
fn only_minions_that_stay_down_lose_their_keys() {
    let mut fleet = Fleet::of(&[("a", ""), ("b", "")]);
    fleet.stop("a", Signal::TERM);
    fleet.stop("b", Signal::TERM);
    until("both are down", || fleet.out("run manage.down") == "- a\n- b\n");
    let patient =
        fleet.command("master", "run manage.down removekeys=True tgt=a timeout=600").spawn().unwrap();
    assert_eq!(fleet.out("run manage.down removekeys=True tgt=b timeout=1 gather_job_timeout=0"), "- b\n");
    fleet.start("a");
    let spared = finish(patient);
    assert!(spared.code == 0 && spared.out.is_empty(), "{spared:?}");
    assert_eq!(runner(&fleet, "manage.status"), parse(r#"{"up": ["a"], "down": []}"#));
    assert!(fleet.run("run manage.down removekeys=True timeout=soon").out.contains("a number of seconds"));
}

#[test]
fn the_cache_is_read_and_cleared() {
    let mine = "grains: {role: web}\nmine_functions: {test.ping: [], secret: [{mine_function: test.ping}, {allow_tgt: a}]}";
    let fleet = Fleet::of(&[("a", mine)]);
    fleet.write("pillar/top.sls", "base: {'*': [peers]}");
    fleet.write(
        "pillar/peers.sls",
        "peers: {{ salt.saltutil.runner('mine.get', tgt='*', fun='test.ping') | json }}",
    );
    let everything = parse(r#"{"a": {"a": true}}"#);
    assert_eq!(keys(&runner(&fleet, "mine.update a")), ["a"]);
    assert_eq!(runner(&fleet, "mine.get * test.ping,secret"), parse(r#"{"test.ping": {"a": true}}"#));
    fleet.salt("a saltutil.pillar_refresh");
    assert_eq!(runner(&fleet, "cache.pillar").get("a").unwrap().get("peers"), everything.get("a"));
    assert_eq!(keys(&runner(&fleet, "cache.grains role:web grain")), ["a"]);

    assert_eq!(fleet.out("run cache.clear_all"), "False\n");
    fleet.out("run cache.clear_mine_func a clear_mine_func_flag=secret");
    assert_eq!(runner(&fleet, "cache.mine"), parse(r#"{"a": {"test.ping": true}}"#));
    fleet.out("run cache.clear_all a");
    for part in ["grains", "pillar", "mine"] {
        assert_eq!(runner(&fleet, &format!("cache.{part} a")), parse(r#"{"a": {}}"#));
    }
}

#[test]
fn runners_command_minions_from_outside_the_master_and_inside() {
    let fleet = Fleet::of(&[("a", ""), ("b", "")]);
    assert_eq!(
        runner(&fleet, "survey.hash * test.echo x"),
        parse(r#"[{"pool": ["a", "b"], "result": "x"}]"#)
    );
    let differences = "differences from \"a\" results :\n-----------------------------\n--- a\n+++ b\n@@ -1 +1 @@\n-a\n+b\n\n\n";
    assert!(fleet.out("run survey.diff * grains.get id").contains(differences));
    assert_eq!(runner(&fleet, "salt.execute a test.echo arg='[text=hi]'"), parse(r#"{"a": "hi"}"#));

    let started = fleet.run("run --async salt.execute b test.echo arg=inside");
    let jid = started.errors.split("salt/run/").nth(1).unwrap().trim();
    until("the runner's return is stored", || !fleet.out(&format!("run jobs.lookup_jid {jid}")).is_empty());
    let stored = runner(&fleet, &format!("jobs.lookup_jid {jid}")).as_dict().unwrap().values().remove(0);
    assert_eq!(stored.get("return").unwrap(), parse(r#"{"b": "inside"}"#));
}

#[test]
fn local_runners_need_no_running_master() {
    let mut fleet = Fleet::new("");
    fleet.stop("master", Signal::TERM);
    let said = |line: &str| {
        let ran = fleet.run(&format!("run {line}"));
        (ran.code, ran.out + &ran.errors)
    };
    assert_eq!(said("config.get interface"), (0, "127.0.0.1\n".into()));
    assert_eq!(said("test.stdout_print --quiet"), (0, "foo\n".into()));
    assert_eq!(said("salt.cmd cmd.retcode /bin/false -l quiet"), (0, "1\n".into()));
    assert_eq!(said("salt.cmd cmd.run_all /bin/false -l quiet").0, 1);
    assert!(said("-d jobs.lookup_jid").1.starts_with("jobs.lookup_jid:\n"));
    for (line, start) in [
        ("no.such", "'no.such' is not available."),
        ("manage.up", "The salt master could not be contacted."),
        (
            "jobs.lookup_jid",
            "\nPassed invalid arguments: lookup_jid() missing 1 required positional argument",
        ),
        ("error.error ValueError boom", "Exception occurred in runner error.error: ValueError: boom"),
    ] {
        let (code, text) = said(line);
        assert!(code == 1 && text.starts_with(start), "{line}: {text}");
    }

    fleet.write("salt/_runners/own.py", "def port():\n    return __salt__['config.get']('ret_port')\n");
    assert_eq!(runner(&fleet, "saltutil.sync_all").get("runners").unwrap(), parse(r#"["runners.own"]"#));
    assert_eq!(said("own.port"), (0, format!("{}\n", fleet.port)));
}
