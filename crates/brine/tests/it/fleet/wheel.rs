//! The `key` wheel functions. The shapes are Salt's.

use std::sync::Arc;

use brine_config::{Config, Role};
use brine_runtime::{Context, Job, Node, Registry};
use brine_value::{Data, Value};

use super::keys::PKI;
use super::rig::{Fleet, MASTER, parse};

/// Calls a function with the master's settings, as from a command line.
fn wheel(fleet: &Fleet, line: &str) -> Value {
    let config = Arc::new(Config::load(Role::Master, &fleet.path(MASTER)).unwrap());
    let mut registry = Registry::default();
    registry.wheel.add(&[&brine_link::wheel::MODULE]);
    let node = Node {
        id: MASTER.into(),
        registry: Arc::new(registry),
        grains: Arc::new(Data::None),
        pillar: Arc::new(brine_pillar::LocalPillar::new(&config)),
        files: brine_fileserver::configured(&config),
        renderer: Arc::new(brine_render::Renderers::new()),
        mine: None,
        attachments: Default::default(),
        config,
    };
    let (context, words) = (Context::new(node, Job::default()), brine_text::shell::split(line).unwrap());
    let args = brine_yaml::argument::parse_all(&words[1..]);
    context.call_in(&context.registry().wheel, &format!("key.{}", words[0]), args).unwrap()
}

#[test]
fn keys_are_managed_as_data() {
    let fleet = Fleet::new("");
    for id in ["a", "b", "c", "*"] {
        fleet.write(&format!("{PKI}/minions_pre/{id}"), include_str!("salt-made.pub"));
    }
    let steps = [
        ("accept a,b", r#"{"minions": ["a", "b"]}"#),
        ("reject [b,c]", r#"{"minions_rejected": ["c"], "minions": ["b"]}"#),
        ("reject_dict '{minions: [b]}' include_accepted=True", r#"{"minions_rejected": ["b"]}"#),
        ("accept_dict '{minions_rejected: [c]}'", r#"{"minions_rejected": ["c"]}"#),
        (r#"delete_dict '{minions_pre: ["*"], minions: ["*"]}'"#, "{}"),
        ("delete c", "{}"),
        ("list acc", r#"{"minions": ["a"]}"#),
        ("list other", "{}"),
        ("gen_accept b", "{}"),
        ("glob_match *", r#"{"minions_rejected": ["b"], "minions": ["a"]}"#),
    ];
    for (line, expected) in steps {
        assert_eq!(wheel(&fleet, line), parse(expected), "{line}");
    }
    assert_eq!(wheel(&fleet, "finger *"), parse(&fleet.out("key -F --out=json")));
    assert_eq!(wheel(&fleet, "finger_master"), parse(&fleet.out("key -f master.pub --out=json")));
    assert_eq!(wheel(&fleet, "print a"), parse(&fleet.out("key -p a --out=json")));
    assert_eq!(wheel(&fleet, "list_all").get("local"), Some(parse(r#"["master.pem", "master.pub"]"#)));

    let pair = wheel(&fleet, "gen_accept ../b force=True");
    assert_eq!(pair.get("pub"), Some(fleet.read(&format!("{PKI}/minions/b")).into()));
    assert_eq!(fleet.out("exec * --preview-target"), "- a\n- b\n");
    let fingerprint = wheel(&fleet, "gen_keys keyname=spare");
    assert!(fleet.out("key -f spare.pub").contains(&fingerprint.to_string()));
    assert_eq!(wheel(&fleet, "gen_signature '' '' ''"), "No usable private-key found");
}
