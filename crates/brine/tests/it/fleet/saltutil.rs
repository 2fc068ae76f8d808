//! The `saltutil` functions that need a running minion.

use brine_value::Value;

use super::rig::{Fleet, parse, until};

fn ask(fleet: &Fleet, line: &str) -> Value {
    fleet.salt(&format!("a saltutil.{line}")).get("a").unwrap()
}

#[test]
fn jobs_are_found_ended_and_remembered() {
    let fleet = Fleet::of(&[("a", "cache_jobs: True")]);
    let (first, _) = (fleet.salt_async("a test.sleep 600"), fleet.salt_async("a test.sleep 600"));
    let count = |pattern| ask(&fleet, &format!("is_running {pattern}")).to_vec().unwrap().len();
    until("both are running", || count("test.*") == 2);
    assert_eq!(count("state.*"), 0);
    let fields = ask(&fleet, &format!("find_job {first}")).as_dict().unwrap().keys();
    assert_eq!(
        Value::from(fields),
        parse(r#"["pid", "fun", "arg", "tgt", "jid", "ret", "tgt_type", "user"]"#)
    );

    assert!(
        fleet.run(&format!("exec a saltutil.signal_job {first} 19")).out.contains("cannot send signal 19")
    );
    let ended = ask(&fleet, &format!("term_job {first}")).to_string();
    assert!(ended.starts_with(&format!("Signal 15 sent to job {first} at pid ")));
    until("one is left", || count("test.*") == 1);
    assert_eq!(ask(&fleet, "kill_all_jobs").to_vec().unwrap().len(), 1);
    until("none is left", || count("test.*") == 0);

    let cached = || fleet.run(&format!("exec a saltutil.find_cached_job {first}")).out;
    ask(&fleet, "clear_job_cache");
    assert!(cached().contains("The job was cancelled"));
    ask(&fleet, "clear_job_cache hours=0");
    assert!(cached().contains("not found"));
    assert!(fleet.run("exec a saltutil.find_cached_job ../spool").out.contains("is not a valid job id"));
}

#[test]
fn only_copies_and_own_keys_are_removed() {
    let fleet = Fleet::of(&[("a", "")]);
    fleet.write("salt/motd", "hello");
    fleet.salt("a cp.cache_file salt://motd");
    let exists = |name: &str| fleet.path("a/var/cache/salt/minion").join(name).exists();
    assert!(exists("served"));
    ask(&fleet, "clear_cache");
    assert_eq!([exists("served"), exists("spool")], [false, true]);
    fleet.salt("a cp.cache_file salt://motd");

    ask(&fleet, "regen_keys");
    assert!(!fleet.path("a/etc/salt/pki/minion/minion.pem").exists());
}

#[test]
fn a_minion_beside_the_master_commands_it() {
    let fleet = Fleet::of(&[("a", "file_roots: {dev: [ROOT/dev]}"), ("b", "")]);
    fleet.write("a/master", &fleet.read("master/master"));
    assert_eq!(ask(&fleet, "runner manage.up tgt=b"), parse(r#"["b"]"#));
    let without_jid = |returns: Value| {
        assert!(returns.get("b").unwrap().as_dict().unwrap().remove("jid").is_some());
        returns
    };
    let echoed = ask(&fleet, "cmd b test.echo arg=[hi] batch=1");
    assert_eq!(without_jid(echoed), parse(r#"{"b": {"ret": "hi", "retcode": 0}}"#));
    let pinged = ask(&fleet, "cmd_iter b test.ping").to_vec().unwrap().remove(0);
    assert_eq!(without_jid(pinged), parse(r#"{"b": {"ret": true, "retcode": 0}}"#));
    fleet.write("dev/_modules/own.py", "def double(number):\n    return number * 2\n");
    assert_eq!(ask(&fleet, "mmodule dev own.double 4"), parse("8"));
    assert_eq!(fleet.salt("a sys.list_runners j*"), parse(r#"{"a": ["jobs"]}"#));
}

#[test]
fn a_minion_revokes_its_own_key_where_the_master_allows_it() {
    for is_allowed in [true, false] {
        let mut fleet = Fleet::new(&format!("auto_accept: True\nallow_minion_key_revoke: {is_allowed}"));
        fleet.add(&[("b", "")]);
        fleet.configure_minion("a", "id: a\npub_ret: False");
        let answer = parse(&fleet.run_on("a", "call --out=json saltutil.revoke_auth", "").out);
        let is_accepted = |id: &str| fleet.path("master/etc/salt/pki/master/minions").join(id).exists();
        assert_eq!(answer.get("local"), Some(is_allowed.into()));
        assert_eq!([is_accepted("a"), is_accepted("b")], [!is_allowed, true]);
    }
}
