//! The mine, shared through the master.

use rustix::process::Signal;

use super::rig::{Fleet, MASTER, parse, until};

#[test]
fn minions_read_what_others_publish_and_allow() {
    let mut fleet = Fleet::of(&[]);
    fleet.write("pillar/top.sls", "base: {a: [secret]}");
    fleet.write("pillar/secret.sls", "password: hunter2");
    let published = "mine_functions: {name: {mine_function: grains.get, key: id}}";
    fleet.add(&[("a", published), ("b", published), ("c", "")]);
    let read = |fleet: &Fleet, line: &str| fleet.salt(&format!("c mine.get {line}")).get("c").unwrap();
    until("both have published", || read(&fleet, "'*' name") == parse(r#"{"a": "a", "b": "b"}"#));

    fleet.salt("a mine.send test.echo for-b allow_tgt=b");
    let allowed = parse(r#"{"b": {"a": "for-b"}, "c": {}}"#);
    assert_eq!(fleet.salt("-L b,c mine.get a test.echo"), allowed);

    assert_eq!(read(&fleet, "password:hunter2 name pillar"), parse(r#"{"a": "a"}"#));
    for guess in ["password:h* name pillar", "I@password:h* name compound", "J@password:h.* name compound"] {
        assert_eq!(read(&fleet, guess), parse("{}"), "{guess}");
    }

    fleet.stop("a", Signal::TERM);
    fleet.salt("b mine.flush");
    assert_eq!(read(&fleet, "'*' name"), parse(r#"{"a": "a"}"#));
    fleet.stop("b", Signal::TERM);
    fleet.stop(MASTER, Signal::TERM);
    fleet.start_master();
    until("c is back", || fleet.out("run manage.up").contains('c'));
    assert_eq!(read(&fleet, "'*' name"), parse(r#"{"a": "a"}"#));
    fleet.out("key -y -d a");
    assert_eq!(read(&fleet, "'*' name"), parse("{}"));
}
