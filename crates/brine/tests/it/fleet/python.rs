//! A tree's own Python, served by the master.

use super::rig::{Fleet, parse};

#[test]
fn a_highstate_syncs_python_that_later_jobs_and_targets_use() {
    let fleet = Fleet::of(&[("a", "")]);
    fleet.write("salt/_grains/role.py", "def role():\n    return {'role': 'web'}\n");
    fleet.write(
        "salt/_modules/mine_own.py",
        "import os\ndef crash():\n    os.abort()\ndef tier():\n    return __pillar__['tier']\n",
    );
    fleet.write("pillar/top.sls", "base: {'role:web': [{match: grain}, tier]}");
    fleet.write("pillar/tier.sls", "#!py\ndef run():\n    return {'tier': 'gold'}\n");
    fleet.write("salt/top.sls", "base: {a: [main]}");
    fleet.write("salt/main.sls", "{{ grains.role }}-{{ salt['mine_own.tier']() }}: test.nop");
    assert!(fleet.out("exec a state.apply").contains("ID: web-gold"));

    assert!(fleet.run("exec a mine_own.crash").out.contains("ended unexpectedly"));
    fleet.salt("a saltutil.sync_all");
    assert_eq!(fleet.salt("-G role:web mine_own.tier"), parse(r#"{"a": "gold"}"#));
}

#[test]
fn custom_grains_are_kept_until_a_refresh_which_the_master_hears_of() {
    let fleet = Fleet::of(&[("a", "")]);
    fleet.write("role", "web");
    fleet.write("salt/_grains/role.py", "def role():\n    return {'role': open('ROOT/role').read()}\n");
    fleet.salt("a saltutil.sync_grains");
    fleet.write("role", "db");
    assert_eq!(fleet.salt("-G role:web grains.get role"), parse(r#"{"a": "web"}"#));

    fleet.salt("a saltutil.refresh_grains");
    assert_eq!(fleet.salt("-G role:db grains.get role"), parse(r#"{"a": "db"}"#));

    fleet.write("role", "mail");
    fleet.write("salt/main.sls", "again: {test.nop: [reload_grains: True]}");
    fleet.salt("a state.apply main");
    assert_eq!(fleet.salt("a grains.get role"), parse(r#"{"a": "mail"}"#));
}

#[test]
fn a_master_runs_the_external_pillar_that_it_last_synced() {
    let mut fleet = Fleet::new("auto_accept: True\next_pillar: [{assets: {key: owner}}]");
    fleet.add(&[("a", "")]);
    for team in ["red", "blue"] {
        let source =
            format!("def ext_pillar(minion, pillar, key):\n    return {{key: minion + '-{team}'}}\n");
        fleet.write("salt/_pillar/assets.py", &source);
        assert!(fleet.out("run saltutil.sync_pillar").contains("pillar.assets"));
        assert!(fleet.out("exec a pillar.items unmask=True").contains(&format!("a-{team}")));
    }
}

#[test]
fn a_runner_fires_events_as_salts_own_do() {
    let fleet = Fleet::new("");
    let source = "import salt.utils.beacons, salt.utils.event\ndef go():\n    \
        options = salt.utils.beacons.remove_hidden_options([{'a': 1}, {'_b': 2}, {'_c': 3}], ['_c'])\n    \
        with salt.utils.event.get_master_event(__opts__, __opts__['sock_dir']) as bus:\n        \
        bus.fire_event(salt.utils.beacons.list_to_dict(options), salt.utils.event.tagify(['x', 1], 'app'))\n";
    fleet.write("salt/_runners/own.py", source);
    fleet.out("run saltutil.sync_runners");
    fleet.out("run own.go");
    let (_, data) = fleet.events("salt/app/x/1", 1).remove(0);
    assert_eq!(["a", "_b", "_c"].map(|name| data.get(name)), [Some(1.into()), None, Some(3.into())]);
}
