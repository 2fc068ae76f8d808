//! Python programs that use Salt's `LocalClient` and event bus, against Brine's master.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use super::rig::{Fleet, MASTER, parse};
use super::stock::Salt;

/// What Salt's own master gives the same program, which `salts_master_gives_the_same` holds it to.
const SEEN: &str = r#"{
    "cmd": {"a": "é", "b": "é"},
    "keywords": {"a": 5},
    "compound": {"b": {"test.ping": true, "test.echo": "x"}},
    "slow": {"a": true},
    "iter": [3],
    "event": {
        "id": "a", "fun": "test.echo", "fun_args": ["later"], "return": "later", "success": true,
        "metadata": {"ticket": 7}
    },
    "collected": "later",
    "fired": 1,
    "sent": ["a", 2],
    "runner": [1],
    "wrong key": "AuthenticationError"
}"#;

fn check_program(mut fleet: Fleet, salt: Salt) -> Fleet {
    fleet.add(&[("a", ""), ("b", "")]);
    fleet.write("client.py", include_str!("salt_client.py"));
    let ran = fleet.run_stock(salt, MASTER, "python ROOT/client.py");
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_eq!(parse(&ran.out), parse(SEEN));
    fleet
}

#[test]
fn salts_master_gives_the_same() {
    check_program(Fleet::under(Salt::V3008, "auto_accept: True"), Salt::V3008);
}

#[test]
fn programs_on_salt_3006_work() {
    let fleet = check_program(Fleet::new("auto_accept: True\nevent_socket_framing: length"), Salt::V3006);
    assert_eq!(fleet.stock_salt(Salt::V3006, "'*' test.ping"), parse(r#"{"a": true, "b": true}"#));
}

#[test]
fn programs_on_salt_3008_work_beside_a_stalled_reader_and_a_garbled_writer() {
    let fleet = Fleet::new("auto_accept: True");
    let socket = |name: &str| fleet.path(&format!("master/var/run/salt/master/master_event_{name}.ipc"));
    for path in [socket("pub"), socket("pull")] {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);
    }
    let _stalled = UnixStream::connect(socket("pub")).unwrap();
    UnixStream::connect(socket("pull")).unwrap().write_all(&[7; 64]).unwrap();
    fleet.await_log(MASTER, "A writer of events was cut off");

    let fleet = check_program(fleet, Salt::V3008);
    fleet.salt("a cmd.shell 'seq 200000'");
    assert_eq!(fleet.stock_salt(Salt::V3008, "'*' test.ping"), parse(r#"{"a": true, "b": true}"#));
    for (line, said) in
        [("nobody", "No minions matched"), ("--module-executors [splay] a", "'module_executors'")]
    {
        let ran = fleet.run_stock(Salt::V3008, MASTER, &format!("salt {line} test.ping"));
        // Salt's command exits with 0 when any master refuses a job.
        assert!(ran.out.contains(said) || ran.errors.contains(said), "{ran:?}");
    }
}
