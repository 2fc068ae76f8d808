//! What a minion says stays data, and what it is told stays out of the logs.

use brine_protocol::link::{Admission, Hello};
use brine_protocol::{Greeting, MinionId, PillarQuery, Protocol, Reply, Request};
use brine_value::Data;

use super::{Fleet, Rogue, parse};

#[tokio::test]
async fn an_id_is_only_a_name() {
    let fleet = Fleet::new("");
    for id in ["$(id);`id`", "--help", "%(message)s"] {
        Rogue::sign_in_as(&fleet, &Hello::new(MinionId::new(id).unwrap()), Admission::Pending).await;
        assert!(fleet.out("key -A -y").ends_with(&format!("Key for minion {id} accepted.\n")));
        assert!(fleet.log("master").contains(&format!("The key of {id} is pending")));
    }
}

#[tokio::test]
async fn a_grain_in_a_pillar_is_neither_a_template_nor_an_object() {
    let fleet = Fleet::of(&[]);
    fleet.write("pillar/top.sls", "base: {'*': [quoted, bare]}");
    fleet.write("pillar/quoted.sls", "quoted: {{ grains.note | json }}");
    fleet.write("pillar/bare.sls", "bare: {{ grains.note }}");
    let mut rogue = Rogue::sign_in(&fleet, Admission::Accepted).await;
    for note in [
        "x {{ salt.file.touch('ROOT/ran') }}",
        "x {% do salt.file.touch('ROOT/ran') %}",
        "!!python/object/apply:os.system ['touch ROOT/ran']",
    ] {
        let note = fleet.expand(note);
        let query = PillarQuery { grains: Data::map([("note", &*note)]), ..PillarQuery::default() };
        let Reply::Pillar { pillar, .. } = rogue.ask(Request::Pillar(query)).await else {
            panic!("no pillar")
        };
        let text = |name| pillar.get(name).and_then(Data::as_str);
        assert_eq!([text("quoted"), text("bare")], [Some(&*note), note.starts_with('x').then_some(&*note)]);
    }
    assert!(!fleet.path("ran").exists());
}

#[tokio::test]
async fn the_name_of_an_autosign_grain_is_no_path() {
    let fleet = Fleet::new("autosign_grains_dir: /grains");
    fleet.write("master/grains/serial", "1234");
    fleet.write("master/outside", "known");
    let names = ["../outside".into(), fleet.path("master/outside").display().to_string(), "a\0b".into()];
    let autosign_grains = names.map(|name| (name, "known".into())).into();
    let hello = Hello { autosign_grains, ..Hello::new(MinionId::new("rogue").unwrap()) };
    Rogue::sign_in_as(&fleet, &hello, Admission::Pending).await;
}

#[tokio::test]
async fn a_version_older_than_any_is_refused() {
    let fleet = Fleet::of(&[]);
    let mut rogue = Rogue::connect(&fleet).await;
    rogue.send(&Greeting { version: 0, newest: None, ..Protocol::LINK.greeting() }).await;
    rogue.send(&Hello::new(MinionId::new("rogue").unwrap())).await;
    rogue.next::<Greeting>().await.unwrap();
    assert!(rogue.is_cut_off().await);
}

#[test]
fn a_pillar_and_a_private_key_reach_no_log() {
    let mut fleet = Fleet::new("auto_accept: True\nlog_level_logfile: all");
    fleet.write("pillar/top.sls", "base: {a: [secret]}");
    fleet.write("pillar/secret.sls", "password: swordfish");
    fleet.add(&[("a", "log_level_logfile: all")]);
    assert_eq!(fleet.salt("a match.pillar password:sword*"), parse(r#"{"a": true}"#));
    for log in ["master/var/log/salt/master", "a/var/log/salt/minion"].map(|path| fleet.read(path)) {
        assert!(log.contains("INFO") && !log.contains("swordfish") && !log.contains("PRIVATE KEY"), "{log}");
    }
}
