//! The master's `pillar_cache`.

use rustix::process::Signal;

use super::rig::{Fleet, MASTER, parse, until};

fn fleet_with(settings: &str) -> Fleet {
    let mut fleet = Fleet::new(&format!("auto_accept: True\npillar_cache: True\n{settings}"));
    fleet.write("pillar/top.sls", "base: {'*': [data]}");
    fleet.write("pillar/data.sls", "value: first of {{ grains.id }}");
    fleet.add(&[("a", ""), ("b", "")]);
    fleet.write("pillar/data.sls", "value: second");
    fleet
}

fn value(fleet: &Fleet, id: &str, arguments: &str) -> String {
    let pillars = fleet.salt(&format!("{id} pillar.items unmask=True {arguments}"));
    pillars.get(id).unwrap().get("value").unwrap_or_default().to_string()
}

#[test]
fn a_cached_pillar_lasts_until_it_is_refreshed() {
    for backend in ["disk", "memory"] {
        let fleet = fleet_with(&format!("pillar_cache_backend: {backend}"));
        assert_eq!(value(&fleet, "a", "pillar='{value: given}'"), "given");
        assert_eq!([value(&fleet, "a", ""), value(&fleet, "a", "pillarenv=base")], ["first of a", "second"]);
        fleet.salt("a saltutil.refresh_pillar clean_cache=False");
        assert_eq!(value(&fleet, "a", ""), "first of a");
        fleet.salt("a saltutil.refresh_pillar");
        assert_eq!([value(&fleet, "a", ""), value(&fleet, "b", "")], ["second", "first of b"]);
        assert_eq!(fleet.path("master/var/cache/salt/master/pillars-2").exists(), backend == "disk");
    }
}

#[test]
fn a_cached_pillar_expires() {
    let fleet = fleet_with("pillar_cache_ttl: 1");
    until("the pillar is rendered again", || value(&fleet, "a", "") == "second");
}

#[test]
fn the_disk_outlasts_a_restart_but_not_a_change_of_key() {
    let mut fleet = fleet_with("");
    [MASTER, "a", "b"].iter().for_each(|node| _ = fleet.stop(node, Signal::TERM));
    std::fs::remove_file(fleet.path("master/etc/salt/pki/master/minions/b")).unwrap();
    std::fs::remove_dir_all(fleet.path("b")).unwrap();
    fleet.start_master();
    fleet.add(&[("a", ""), ("b", "")]);
    assert_eq!([value(&fleet, "a", ""), value(&fleet, "b", "")], ["first of a", "second"]);
}

#[test]
fn runners_show_and_clear_it() {
    let fleet = fleet_with("");
    let run = |line: &str| parse(&fleet.out(&format!("run --out=json pillar.{line}")));
    assert_eq!(run("show_top"), parse(r#"{"base": {"*": ["data"]}}"#));
    assert_eq!(run("show_pillar a"), parse(r#"{"value": "second"}"#));
    assert_eq!(run("clear_pillar_cache a"), parse("true"));
    assert_eq!(run("show_pillar_cache"), parse(r#"{"b": {"value": "first of b"}}"#));
    assert_eq!(value(&fleet, "a", ""), "second");
}
