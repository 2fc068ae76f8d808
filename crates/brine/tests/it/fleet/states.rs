//! Files, pillar and state runs through the master.

use std::fs;

use brine_protocol::CHUNK_SIZE;
use brine_value::Value;
use rustix::process::Signal;

use super::rig::{Fleet, MASTER, parse};

/// How many of a minion's states changed something, and how many there were.
fn changed(returns: &Value, id: &str) -> (usize, usize) {
    let states = returns.get(id).unwrap().as_dict().unwrap().values();
    (states.iter().filter(|state| state.get("changes").unwrap().is_true()).count(), states.len())
}

fn fleet_with_secrets() -> Fleet {
    let mut fleet = Fleet::of(&[]);
    fleet.write("pillar/top.sls", "base: {'*': [own], a: [secret]}");
    fleet.write("pillar/own.sls", "name: {{ grains['id'] }}\nnote: {{ grains.get('note') | json }}");
    fleet.write("pillar/secret.sls", "secret: first");
    fleet.add(&[("a", ""), ("b", "grains: {id: a, note: '{{ 6 * 7 }}'}")]);
    fleet
}

#[test]
fn a_highstate_converges_and_mends_drift() {
    let fleet = fleet_with_secrets();
    fleet.write("salt/top.sls", "base: {'*': [site]}");
    fleet.write("salt/map.jinja", "{% set out = opts['root_dir'] ~ '/out' %}");
    fleet.write(
        "salt/site.sls",
        "{% from 'map.jinja' import out %}
{{ out }}/conf: {file.managed: [source: salt://conf.jinja, template: jinja, makedirs: True]}
{{ out }}/tree: {file.recurse: [source: salt://tree]}",
    );
    fleet.write("salt/conf.jinja", "{{ pillar['name'] }} {{ salt['pillar.get']('secret', 'none') }}\n");
    fleet.write("salt/tree/deep/leaf", "leaf");

    assert_eq!(changed(&fleet.salt("* state.apply test=True"), "a"), (2, 2));
    assert!(!fleet.path("a/out").exists());
    assert_eq!(changed(&fleet.salt("* state.apply"), "b"), (2, 2));
    assert_eq!([fleet.read("a/out/conf"), fleet.read("b/out/conf")], ["a first\n", "b none\n"]);
    assert_eq!(changed(&fleet.salt("* state.apply"), "a"), (0, 2));

    fleet.write("salt/tree/deep/leaf", "LEAF");
    assert_eq!(changed(&fleet.salt("a state.apply pillar='{secret: given}'"), "a"), (2, 2));
    assert_eq!([fleet.read("a/out/conf"), fleet.read("a/out/tree/deep/leaf")], ["a given\n", "LEAF"]);
    assert!(fleet.out("exec b state.apply").contains("Summary for b\n"));
    assert_eq!(fleet.run("exec a state.apply missing").code, 1);
}

#[test]
fn each_minion_sees_its_own_pillar_and_grains_stay_text() {
    let expected =
        r#"{"a": {"name": "a", "note": null, "secret": "first"}, "b": {"name": "b", "note": "{{ 6 * 7 }}"}}"#;
    assert_eq!(fleet_with_secrets().salt("* pillar.items unmask=True"), parse(expected));
}

#[test]
fn the_minions_copy_of_the_pillar_changes_only_on_refresh() {
    let fleet = fleet_with_secrets();
    let copy = || fleet.salt("a pillar.get secret unmask=True").get("a").unwrap().to_string();
    fleet.write("pillar/secret.sls", "secret: second");
    assert!(fleet.salt("a pillar.items unmask=True").to_string().contains("second"));
    assert_eq!(copy(), "first");
    fleet.salt("a saltutil.refresh_pillar");
    assert_eq!(copy(), "second");
    assert_eq!(fleet.out("exec -I secret:second --preview-target"), "- a\n");
}

#[test]
fn a_grain_set_in_a_worker_reaches_the_minion_and_the_master() {
    let fleet = Fleet::of(&[("a", "")]);
    fleet.write("salt/mark.sls", "{% do salt['grains.setval']('role', 'web') %}\nmark: test.nop");
    fleet.salt("a state.apply mark");
    assert_eq!(fleet.salt("-G role:web grains.get role"), parse(r#"{"a": "web"}"#));
}

#[test]
fn the_master_decides_how_states_are_compiled() {
    let mut fleet = Fleet::new("auto_accept: True\nstate_top: entry.sls");
    fleet.write("salt/entry.sls", "base: {'*': [one]}");
    fleet.write("salt/one.sls", "one: test.succeed_with_changes");
    fleet.add(&[("a", "")]);
    assert_eq!(changed(&fleet.salt("a state.apply"), "a"), (1, 1));
}

#[test]
fn files_arrive_whole_and_environments_do_not_collide() {
    let fleet = Fleet::of(&[("a", "")]);
    let mut random = fastrand::Rng::with_seed(1);
    let large: Vec<u8> = (0..2 * CHUNK_SIZE + 17).map(|_| random.u8(..)).collect();
    fleet.write("salt/same", "base");
    fleet.write("dev/same", "dev");
    fleet.write("salt/empty", "");
    fs::write(fleet.path("salt/large.bin"), &large).unwrap();

    let fetch = |url: &str| {
        let cached = fleet.salt(&format!("a cp.cache_file {url}")).get("a").unwrap();
        cached.as_str().and_then(|path| fs::read(path).ok())
    };
    let urls = ["salt://same", "salt://same?saltenv=dev", "salt://empty", "salt://large.bin"];
    let fetched = std::thread::scope(|scope| {
        urls.map(|url| scope.spawn(move || fetch(url))).map(|it| it.join().unwrap())
    });
    assert!(fetched == [b"base".to_vec(), b"dev".to_vec(), Vec::new(), large].map(Some));
    assert_eq!(fetch("salt://absent"), None);
    assert_eq!(fleet.salt("a cp.list_master"), parse(r#"{"a": ["empty", "large.bin", "same"]}"#));
}

#[test]
fn salt_call_uses_the_master_without_displacing_the_daemon() {
    let fleet = fleet_with_secrets();
    fleet.write("salt/one.sls", "ROOT/made: {file.managed: [source: salt://secret.jinja, template: jinja]}");
    fleet.write("salt/secret.jinja", "{{ pillar['secret'] }}");
    let ran = fleet.run_on("a", "call state.apply one", "");
    assert_eq!((ran.code, fleet.read("made")), (0, "first".into()), "{ran:?}");
    fleet.salt("a test.ping");
    assert_eq!(fleet.log("a").matches("Minion is ready").count(), 1);
}

#[test]
fn named_states_take_the_pillar_of_base_when_the_master_ties_it_to_the_saltenv() {
    let mut fleet = Fleet::new("auto_accept: True\npillarenv_from_saltenv: True\ninclude: more.conf");
    fleet.write("master/more.conf", "pillar_roots: {base: [ROOT/pillar], dev: [ROOT/dev-pillar]}");
    fleet.stop(MASTER, Signal::TERM);
    fleet.start_master();
    for (folder, saltenv) in [("pillar", "base"), ("dev-pillar", "dev")] {
        fleet.write(&format!("{folder}/top.sls"), &format!("{saltenv}: {{'*': [site]}}"));
        fleet.write(&format!("{folder}/site.sls"), &format!("stage: {saltenv}"));
    }
    fleet.write("salt/site.sls", "{{ opts.root_dir }}/stage: {file.managed: [contents_pillar: stage]}");
    fleet.add(&[("a", "")]);

    fleet.salt("a state.apply site");
    assert_eq!(fleet.read("a/stage"), "base\n");
}
