//! Keys, from both ends. The sentences are Salt's.

use std::fs;

use brine_master::MAX_PENDING_KEYS;
use rustix::process::Signal;

use super::rig::{Fleet, MASTER, parse, until};

pub const PKI: &str = "master/etc/salt/pki/master";
/// What Salt compares `master_finger` with, for `salt-made.pub`.
const SALT_FINGERPRINT: &str =
    "0c:88:0c:76:dd:4a:f3:8e:09:be:98:aa:f8:d9:b1:6d:0c:da:52:7f:43:f9:2e:ec:36:d2:31:16:62:e5:73:ed";

pub fn keys(fleet: &Fleet, kind: &str) -> String {
    parse(&fleet.out(&format!("key -l {kind} --out=json"))).as_dict().unwrap().values()[0].to_string()
}

fn start_pending(fleet: &mut Fleet, id: &str) {
    fleet.configure_minion(id, &format!("id: {id}"));
    fleet.start(id);
    fleet.await_log(id, "has cached the public key");
}

#[test]
fn a_pending_minion_works_as_soon_as_it_is_accepted() {
    let mut fleet = Fleet::new("");
    start_pending(&mut fleet, "web");
    assert_eq!(fleet.out("key"), "Accepted Keys:\nDenied Keys:\nUnaccepted Keys:\nweb\nRejected Keys:\n");
    assert_eq!(fleet.run("exec * test.ping").code, 2);
    assert!(fleet.run_on("web", "call test.ping", "").errors.contains("salt-key -a web"));

    let question = "The following keys are going to be accepted:\nUnaccepted Keys:\nweb\nProceed? [n/Y] ";
    assert_eq!(fleet.run_on(MASTER, "key -a w*", "n\n").out, question);
    assert_eq!(fleet.run("key -A").code, 1, "no answer is not a yes");
    assert_eq!(fleet.out("key -a db"), "The key glob 'db' does not match any unaccepted keys.\n");
    assert_eq!(
        fleet.run_on(MASTER, "key -a w*", "\n").out,
        format!("{question}Key for minion web accepted.\n")
    );
    assert_eq!(fleet.out("exec * test.ping"), "web:\n    True\n");
    assert_eq!(fleet.read(&format!("{PKI}/minions/web")), fleet.read("web/etc/salt/pki/minion/minion.pub"));
}

#[test]
fn a_key_moved_by_hand_is_noticed() {
    let mut fleet = Fleet::new("");
    start_pending(&mut fleet, "web");
    fs::rename(fleet.path(PKI).join("minions_pre/web"), fleet.path(PKI).join("minions/web")).unwrap();
    fleet.await_log("web", "Minion is ready");
    fs::remove_file(fleet.path(PKI).join("minions/web")).unwrap();
    until("the minion is pending again", || keys(&fleet, "un") == "['web']");
}

#[test]
fn rejected_and_denied_minions_get_no_jobs() {
    let mut fleet = Fleet::of(&[("web", ""), ("db", "")]);
    fleet.configure_minion("impostor", "id: web");
    fleet.start("impostor");
    fleet.await_log("impostor", "another key for this minion's id");
    assert_eq!(keys(&fleet, "denied"), "['web']");

    assert!(fleet.out("key -r db -y").contains("does not match any unaccepted keys"));
    assert!(fleet.out("key -r db -y --include-accepted").ends_with("Key for minion db rejected.\n"));
    fleet.await_log("db", "has rejected this minion's public key");
    let root = fleet.salt("* config.get root_dir");
    assert_eq!(root, parse(&format!(r#"{{"web": "{}"}}"#, fleet.path("web").display())));
}

#[test]
fn a_deleted_key_loses_its_connection_and_a_reused_id_inherits_nothing() {
    let mut fleet = Fleet::new("");
    fleet.configure_minion("old", "id: web\ngrains: {role: secret}");
    fleet.start("old");
    fleet.await_log("old", "has cached the public key");
    fleet.out("key -A -y");
    assert_eq!(fleet.out("exec -G role:secret --preview-target"), "- web\n");

    assert!(fleet.out("key -d web -y").ends_with("Key for minion web deleted.\n"));
    assert_eq!(fleet.run("exec web test.ping").code, 2);
    fleet.await_log("old", "The connection to the master ended");
    fleet.stop("old", Signal::KILL);
    fleet.out("key -D -y");

    fleet.write(&format!("{PKI}/minions/web"), include_str!("salt-made.pub"));
    for _ in 0..2 {
        until("the new key is known", || fleet.out("exec * --preview-target") == "- web\n");
        assert_eq!(fleet.out("exec -G role:secret --preview-target"), "");
        fleet.stop(MASTER, Signal::KILL);
        fleet.start_master();
    }
}

#[test]
fn pending_keys_are_capped() {
    let mut fleet = Fleet::new("");
    fleet.stop(MASTER, Signal::TERM);
    (0..MAX_PENDING_KEYS).for_each(|number| fleet.write(&format!("{PKI}/minions_pre/n{number}"), ""));
    fleet.start_master();
    fleet.configure_minion("late", "id: late");
    assert!(fleet.run_on("late", "call test.ping", "").errors.contains("takes no more keys"));
    assert!(!fleet.path(PKI).join("minions_pre/late").exists());

    let ran = fleet.run("key -a n0 -y");
    assert_eq!((ran.code, &*ran.errors), (1, "Unable to accept invalid key for n0.\n"));
}

#[test]
fn a_minion_trusts_only_the_master_that_it_first_met() {
    let mut fleet = Fleet::of(&[("web", "")]);
    let pin = "web/etc/salt/pki/minion/minion_master.pub";
    let first = fleet.read(&format!("{PKI}/master.pub"));
    assert_eq!(fleet.read(pin), first);

    fleet.stop(MASTER, Signal::TERM);
    fs::remove_dir_all(fleet.path(PKI)).unwrap();
    fleet.start_master();
    fleet.await_log("web", "The master key has changed");
    assert_eq!((fleet.read(pin), keys(&fleet, "acc")), (first, "[]".into()));
}

#[test]
fn master_finger_is_checked_before_anything_is_sent_or_pinned() {
    let fleet = Fleet::of(&[]);
    fleet.configure_minion("web", "id: web\nmaster_finger: 'aa:bb'");
    assert!(
        fleet
            .run_on("web", "call test.ping", "")
            .errors
            .contains("Does not match the authenticating master's key")
    );
    assert!(!fleet.path("web/etc/salt/pki/minion/minion_master.pub").exists());
    assert_eq!(keys(&fleet, "acc"), "[]");

    let finger =
        fleet.out("key -f master.pub").strip_prefix("Local Keys:\nmaster.pub:  ").unwrap().trim().to_owned();
    fleet.configure_minion("web", &format!("id: web\nmaster_finger: '{finger}'"));
    assert_eq!(fleet.run_on("web", "call test.ping", "").out, "local:\n    True\n");
}

#[test]
fn keys_have_salts_formats_and_can_be_seeded() {
    let mut fleet = Fleet::new("");
    let made_by_salt = include_str!("salt-made.pub");
    fleet.write(
        &format!("{PKI}/minions/old"),
        &format!("\u{feff}{}", made_by_salt.trim().replace('\n', "\r\n")),
    );
    assert_eq!(fleet.out("key -p old"), format!("Accepted Keys:\nold:  {made_by_salt}"));
    assert_eq!(fleet.out("key -f old"), format!("Accepted Keys:\nold:  {SALT_FINGERPRINT}\n"));

    let generate = "key --gen-keys=minion --gen-keys-dir=ROOT/web/etc/salt/pki/minion";
    let fingerprint = fleet.out(generate);
    assert_eq!(fleet.out(generate), fingerprint, "a key is never replaced");
    assert!(
        fleet.read("web/etc/salt/pki/minion/minion.pem").starts_with("-----BEGIN RSA PRIVATE KEY-----\n")
    );
    fleet.write(&format!("{PKI}/minions/web"), &fleet.read("web/etc/salt/pki/minion/minion.pub"));
    fleet.add(&[("web", "")]);
    assert_eq!(fleet.out("key -f web"), format!("Accepted Keys:\nweb:  {fingerprint}"));
}

#[test]
fn every_command_shows_one_fingerprint_however_the_file_was_saved() {
    let fleet = Fleet::new("");
    fleet.configure_minion("web", "id: web");
    let clean = include_str!("salt-made.pub");
    let (start, rest) = clean.split_once('\n').unwrap();
    let unwrapped = format!("{start}\n{}", rest.replace('\n', "").replace("-----END", "\n-----END"));
    for saved in
        [clean.into(), clean.trim().into(), format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n")), unwrapped]
    {
        for path in ["minion.pub", "minion_master.pub"] {
            fleet.write(&format!("web/etc/salt/pki/minion/{path}"), &saved);
        }
        for path in ["minions/web", "minions_denied/web", "master.pub"] {
            fleet.write(&format!("{PKI}/{path}"), &saved);
        }
        assert_eq!(fleet.out("key -F").matches(SALT_FINGERPRINT).count(), 3);
        for function in ["key.finger", "key.finger_master"] {
            let shown = fleet.run_on("web", &format!("call --local {function}"), "").out;
            assert_eq!(shown, format!("local:\n    {SALT_FINGERPRINT}\n"));
        }
    }
}

#[test]
fn thousands_of_pending_keys_are_accepted_together() {
    let fleet = Fleet::new("");
    (0..2000).for_each(|number| {
        fleet.write(&format!("{PKI}/minions_pre/n{number}"), include_str!("salt-made.pub"))
    });
    assert_eq!(fleet.out("key -A -y").matches(" accepted.\n").count(), 2000);
    assert_eq!(fleet.out("exec * --preview-target").lines().count(), 2000);
    assert_eq!(keys(&fleet, "un"), "[]");
}

#[test]
fn what_is_preserved_of_a_minion_returns_only_to_its_own_key() {
    for (settings, flag) in [("preserve_minion_cache: True", ""), ("", "--preserve-minions=True")] {
        let mut fleet = Fleet::new(&format!("auto_accept: True\n{settings}"));
        fleet.add(&[("web", "grains: {role: secret}")]);
        fleet.stop("web", Signal::TERM);
        let own = fleet.read("web/etc/salt/pki/minion/minion.pub");
        for (key, matched) in [(&*own, "- web\n"), (include_str!("salt-made.pub"), "")] {
            fleet.out(&format!("key -d web -y {flag}"));
            assert_eq!(fleet.out("exec -G role:secret --preview-target"), "");
            fleet.write(&format!("{PKI}/minions_pre/web"), key);
            fleet.out("key -a web -y");
            assert_eq!(fleet.out("exec -G role:secret --preview-target"), matched);
        }
    }
}

#[test]
fn the_masters_key_is_signed_once() {
    let fleet = Fleet::new("id: boss");
    assert_eq!(fleet.run("key --gen-signature").out, "return:\n    No usable private-key found\n");
    assert_eq!(
        fleet.run("key --gen-signature --pub /none").out,
        "return:\n    Public-key /none does not exist\n"
    );
    assert_eq!(fleet.run("key --gen-signature --keysize 1024").code, 64);
    assert_eq!(fleet.out("key --gen-signature --auto-create"), "return:\n    True\n");
    assert_eq!(fleet.run("key --gen-signature").out, "return:\n    False\n");
    assert!(fleet.read("master/var/log/salt/key").contains("already exists at expected location"));

    let signature = brine_text::base64::decode(fleet.read(&format!("{PKI}/boss_pubkey_signature"))).unwrap();
    fs::write(fleet.path("signature"), signature).unwrap();
    fleet.write("signed", fleet.read(&format!("{PKI}/master.pub")).trim());
    let verify =
        ["dgst", "-sha1", "-verify", &format!("{PKI}/master_sign.pub"), "-signature", "signature", "signed"];
    let verdict = std::process::Command::new("openssl").args(verify).current_dir(fleet.path("")).output();
    assert_eq!(verdict.unwrap().stdout, b"Verified OK\n");
}
