//! A minion with a list of masters.

use std::fs;

use brine_protocol::client::Progress::{Returned, Running};
use rustix::process::Signal;

use super::operator::{await_progress, job, submit};
use super::rig::{Fleet, MASTER, parse, until};

/// Two masters with one key, as in Salt, and a minion `a` in the first one's folder.
fn two_masters(settings: &str) -> [Fleet; 2] {
    let [mut first, mut second] = [Fleet::of(&[]), Fleet::of(&[])];
    second.stop(MASTER, Signal::TERM);
    for file in ["pem", "pub"].map(|kind| format!("master/etc/salt/pki/master/master.{kind}")) {
        fs::copy(first.path(&file), second.path(&file)).unwrap();
    }
    second.start_master();
    for (fleet, name) in [(&first, "first"), (&second, "second")] {
        fleet.write("pillar/top.sls", "base: {a: [site]}");
        fleet.write("pillar/site.sls", &format!("site: {name}"));
    }
    let masters = format!("master: ['127.0.0.1:{}', '127.0.0.1:{}']", first.port, second.port);
    first.write("a/minion", &format!("id: a\nroot_dir: ROOT/a\n{masters}\n{settings}\n"));
    first.start("a");
    [first, second]
}

fn await_minion(fleet: &Fleet) {
    until("the minion connects", || fleet.out("run manage.up") == "- a\n");
}

#[test]
fn hot_masters_each_have_their_own_jobs_and_pillar() {
    let [mut first, second] = two_masters("");
    for (fleet, name) in [(&first, "first"), (&second, "second")] {
        await_minion(fleet);
        assert_eq!(fleet.salt("a pillar.get site unmask=True"), parse(&format!(r#"{{"a": "{name}"}}"#)));
    }
    first.stop(MASTER, Signal::KILL);
    second.salt("a state.single test.nop still");
    assert_eq!(first.run_on("a", "call pillar.get site unmask=True", "").out, "local:\n    second\n");
}

#[test]
fn a_minion_fails_over_and_brings_its_return_back() {
    let [mut first, second] =
        two_masters("master_type: failover\nmaster_failback: True\nmaster_failback_interval: 1");
    await_minion(&first);
    assert!(!second.out("run manage.up").contains("- a"));
    let held = job(&first, "a", "cmd.run 'while [ ! -e ROOT/go -a -d ROOT ]; do sleep 0.05; done'");
    let jid = submit(&first, held).unwrap();
    await_progress(&first, &jid, &[Running]);

    first.stop(MASTER, Signal::KILL);
    await_minion(&second);
    first.write("go", "");
    second.await_log(MASTER, "which it does not have");
    first.start_master();
    await_progress(&first, &jid, &[Returned]);
    until("the minion leaves the second", || second.out("run manage.down") == "- a\n");
}
