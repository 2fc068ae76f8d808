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
