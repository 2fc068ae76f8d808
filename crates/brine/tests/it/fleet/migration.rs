//! The steps of docs/migrating.md, on a live fleet.

use rustix::process::Signal;

use super::rig::{Fleet, MASTER, parse, until};
use super::stock::Salt;

const EVERYONE: &str = r#"{"a": true, "b": true}"#;

/// Minions come back in their own time, and one that is away misses the job.
fn await_everyone(fleet: &Fleet, master: Option<Salt>) {
    let ping = "--static --out=json --timeout 5 '*' test.ping";
    until("everyone answers", || {
        let ran = match master {
            Some(salt) => fleet.run_stock(salt, MASTER, &format!("salt {ping}")),
            None => fleet.run(&format!("exec {ping}")),
        };
        ran.code == 0 && parse(&ran.out) == parse(EVERYONE)
    });
}

fn replace_minion(fleet: &mut Fleet, id: &str) {
    assert!(fleet.run_on(id, "minion", "").errors.contains("An instance is already running"));
    fleet.stop_stock(id);
    fleet.start(id);
    fleet.await_log(id, "Minion is ready");
}

fn is_native(fleet: &Fleet, id: &str) -> bool {
    fleet.path(&format!("{id}/etc/salt/pki/minion/native_masters/127.0.0.1:{}", fleet.port)).exists()
}

#[test]
fn a_fleet_moves_from_salt_to_brine_and_back() {
    let mut fleet = Fleet::under(Salt::V3008, "auto_accept: True");
    fleet.add_stock(&[(Salt::V3006, "a", ""), (Salt::V3008, "b", "")]);
    await_everyone(&fleet, Some(Salt::V3008));
    // From here on, no key is accepted.
    fleet.write("master/master", &fleet.read("master/master").replace("auto_accept: True", ""));

    fleet.stop_stock(MASTER);
    fleet.start_master();
    await_everyone(&fleet, None);
    for id in ["a", "b"] {
        replace_minion(&mut fleet, id);
        await_everyone(&fleet, None);
        assert!(is_native(&fleet, id));
    }

    fleet.stop("a", Signal::TERM);
    fleet.out("key --allow-salt-link a");
    fleet.start_stock(Salt::V3006, "a");
    await_everyone(&fleet, None);

    fleet.stop(MASTER, Signal::TERM);
    fleet.start_stock_master(Salt::V3008);
    fleet.await_log("b", "saltutil.allow_salt_link");
    assert_eq!(fleet.run_on("b", "call --local saltutil.allow_salt_link", "").code, 0);
    await_everyone(&fleet, Some(Salt::V3008));

    // The other order: the minions first, and then the master.
    assert_eq!(fleet.run_on("a", "call --local saltutil.allow_salt_link", "").code, 0);
    replace_minion(&mut fleet, "a");
    await_everyone(&fleet, Some(Salt::V3008));
    fleet.stop_stock(MASTER);
    fleet.start_master();
    await_everyone(&fleet, None);
    assert!(is_native(&fleet, "a") && is_native(&fleet, "b"));
}
