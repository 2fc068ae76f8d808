//! Keys that are accepted or rejected unasked.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use rustix::process::Signal;

use super::keys::{PKI, keys};
use super::rig::{Fleet, MASTER};

/// Signs in once under `id`, always with the same key.
fn is_let_in(fleet: &Fleet, id: &str, settings: &str) -> bool {
    fleet.configure_minion("any", &format!("id: {id}\n{settings}"));
    fleet.run_on("any", "call test.ping", "").code == 0
}

fn write_list(fleet: &Fleet, path: &str, text: &str, mode: u32) {
    fleet.write(path, text);
    fs::set_permissions(fleet.path(path), Permissions::from_mode(mode)).unwrap();
}

#[test]
fn files_name_the_ids_to_accept_and_to_reject() {
    let fleet = Fleet::new("autosign_file: /sign\nautoreject_file: /reject");
    write_list(&fleet, "master/sign", "\u{feff}one.test\r\n# two\r\n\r\nweb*\r\ndb[0-9]+", 0o644);
    write_list(&fleet, "master/reject", "web-old\n", 0o644);
    for id in ["one.test", "oneXtest", "two", "web1", "web-old", "db12", "db12x"] {
        is_let_in(&fleet, id, "");
    }
    assert_eq!(keys(&fleet, "acc"), "['db12', 'one.test', 'web1']");
    assert_eq!(keys(&fleet, "un"), "['db12x', 'oneXtest', 'two']");

    write_list(&fleet, "master/reject", "db*\n", 0o644);
    assert!(!is_let_in(&fleet, "db12x", "") && is_let_in(&fleet, "db12", ""));
    assert_eq!(keys(&fleet, "rej"), "['db12x', 'web-old']");
}

#[test]
fn a_list_that_others_can_write_is_ignored() {
    for (is_permissive, mode, is_used) in [(false, 0o664, false), (true, 0o664, true), (true, 0o646, false)] {
        let fleet = Fleet::new(&format!("autosign_file: /sign\npermissive_pki_access: {is_permissive}"));
        write_list(&fleet, "master/sign", "*", mode);
        assert_eq!(is_let_in(&fleet, "web", ""), is_used);
        assert_eq!(fleet.log(MASTER).contains("Wrong permissions"), !is_used);
        assert_eq!(fleet.log(MASTER).contains("SECURITY WARNING: permissive_pki_access"), is_permissive);
    }
}

#[test]
fn a_stub_admits_one_key_until_it_expires() {
    let fleet = Fleet::new("autosign_timeout: 5");
    let stub = |id: &str| fleet.path(PKI).join("minions_autosign").join(id);
    File::create(stub("web")).unwrap();
    File::create(stub("db")).unwrap().set_modified(SystemTime::now() - Duration::from_secs(600)).unwrap();
    assert!(is_let_in(&fleet, "web", "") && !is_let_in(&fleet, "db", ""));
    fleet.out("key -d web -y");
    assert!(!stub("web").exists() && !stub("db").exists());
    assert!(!is_let_in(&fleet, "web", ""));
}

#[test]
fn a_grain_that_the_master_lists_admits_a_key() {
    let fleet = Fleet::new("autosign_grains_dir: /grains");
    write_list(&fleet, "master/grains/serial", "# ours\n\n1234\n*\n", 0o600);
    let cases =
        [("1234", "os", false), ("''", "serial", false), ("99", "serial", false), ("1234", "serial", true)];
    for (serial, shown, is_accepted) in cases {
        let settings = format!("grains: {{serial: {serial}}}\nautosign_grains: [{shown}]");
        assert_eq!(is_let_in(&fleet, "web", &settings), is_accepted, "{settings}");
    }
}

#[test]
fn open_mode_takes_any_key_and_says_so() {
    let mut fleet = Fleet::new("open_mode: True\nlog_level_logfile: quiet");
    assert!(fleet.read("master/var/log/salt/master").contains("SECURITY WARNING: open_mode is on"));
    fleet.write(&format!("{PKI}/minions/web"), include_str!("salt-made.pub"));
    assert!(is_let_in(&fleet, "web", ""));
    assert_eq!(fleet.read(&format!("{PKI}/minions/web")), fleet.read("any/etc/salt/pki/minion/minion.pub"));

    fleet.stop(MASTER, Signal::TERM);
    fs::remove_dir_all(fleet.path(PKI)).unwrap();
    fleet.start_master();
    assert!(!is_let_in(&fleet, "web", "") && is_let_in(&fleet, "web", "open_mode: True"));
}
