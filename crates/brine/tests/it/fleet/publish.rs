//! Jobs and runners that minions publish. The shapes are Salt's.

use brine_value::Value;

use super::rig::{Fleet, parse};

const RULES: &str = r"
auto_accept: True
peer:
  a: [test\.(echo|arg|sleep), publish.*, {'b or c': [test.ping, {grains.get: {args: [id$]}}]}]
peer_run:
  a: [test.arg]
";

fn call(fleet: &Fleet, node: &str, line: &str) -> Value {
    let ran = fleet.run_on(node, &format!("call --out=json {line}"), "");
    assert_eq!(ran.code, 0, "{line}: {ran:?}");
    parse(&ran.out).get("local").unwrap()
}

#[test]
fn a_minion_publishes_what_the_rules_allow_and_nothing_else() {
    let mut fleet = Fleet::new(RULES);
    fleet.write("pillar/top.sls", "base: {b: [secret]}");
    fleet.write("pillar/secret.sls", "secret: text");
    fleet.add(&[("a", ""), ("b", "")]);
    fleet.salt("b saltutil.refresh_pillar");
    let cases = [
        ("publish * test.echo hi", r#"{"a": "hi", "b": "hi"}"#),
        ("full_data b test.echo hi", r#"{"b": {"ret": "hi"}}"#),
        ("publish b test.ping", r#"{"b": true}"#),
        ("publish b grains.get id", r#"{"b": "b"}"#),
        ("publish secret:text test.echo hi tgt_type=pillar", r#"{"b": "hi"}"#),
        ("runner test.arg arg=[1,k=v]", r#"{"args": [1], "kwargs": {"k": "v"}}"#),
        ("publish * test.ping", "{}"),
        ("publish nobody test.ping", "{}"),
        ("publish b test.ping tgt_type=unknown", "{}"),
        ("publish b grains.get os", "{}"),
        ("publish b cmd.run id", "{}"),
        ("publish b test.echo,cmd.run id", "{}"),
        ("publish b publish.publish [b,test.ping]", "{}"),
        ("publish b test.arg arg=__pub_id=b", "{}"),
        ("publish secret:t* test.echo hi tgt_type=pillar", "{}"),
        ("publish secret:t.* test.echo hi tgt_type=pillar_pcre", "{}"),
        ("publish I@secret:t* test.echo hi tgt_type=compound", "{}"),
        ("runner manage.up", "{}"),
    ];
    for (line, expected) in cases {
        assert_eq!(call(&fleet, "a", &format!("publish.{line} timeout=60")), parse(expected), "{line}");
    }
    for line in ["publish.publish a test.echo hi", "publish.runner test.arg"] {
        assert_eq!(call(&fleet, "b", line), parse("{}"), "{line}");
    }
    let told = call(&fleet, "a", "publish.publish b test.arg timeout=60").get("b").unwrap();
    assert_eq!(told.get("kwargs").unwrap().get("__pub_id"), Some("a".into()));
    assert_eq!(call(&fleet, "a", "publish.publish b test.sleep 600 timeout=0.1"), parse("{}"));
    assert_eq!(call(&fleet, "a", "--local publish.publish b test.ping"), parse("{}"));
}

#[test]
fn waiting_publications_hold_up_no_other_request() {
    let mut fleet = Fleet::new(RULES);
    fleet.add(&[("a", ""), ("b", "")]);
    (0..20).for_each(|_| drop(fleet.salt_async("a publish.publish b test.sleep 600 timeout=600")));
    assert_eq!(fleet.salt("a publish.publish a test.echo hi timeout=60"), parse(r#"{"a": {"a": "hi"}}"#));
}
