//! How a minion tells one kind of master from the other, and what it takes to be trusted as either.

use std::fs;
use std::io::Read;
use std::net::TcpListener;
use std::sync::mpsc;
use std::thread;

use rustix::process::Signal;

use super::rig::{Fleet, MASTER, parse, until};
use super::stock::Salt;

const ZEROMQ: u8 = 0xff;
const TLS: u8 = 0x16;
const PKI: &str = "a/etc/salt/pki/minion";

/// Why `salt-call` fails on node `a` with these settings, or nothing.
fn complaint(fleet: &Fleet, settings: &str) -> String {
    fleet.configure_minion("a", &format!("id: a\n{settings}"));
    let ran = fleet.run_on("a", "call test.ping", "");
    if ran.code == 0 { String::new() } else { ran.errors }
}

#[test]
fn a_minion_asks_in_zeromq_only_until_it_is_accepted_on_the_native_link() {
    let mut fleet = Fleet::new("auto_accept: True");
    assert_eq!(complaint(&fleet, ""), "");
    let record = format!("{PKI}/native_masters/127.0.0.1:{}", fleet.port);
    assert_eq!(parse(&fleet.read(&record)), parse(r#"{"format": 1}"#));
    fleet.stop(MASTER, Signal::TERM);

    // It hangs up on everyone, as a master that has only the native link does on ZeroMQ.
    let (listener, (seen, first_bytes)) =
        (TcpListener::bind(("127.0.0.1", fleet.port)).unwrap(), mpsc::channel());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut first = [0];
            drop(stream.read_exact(&mut first).map(|()| seen.send(first[0])));
        }
    });
    let attempts = |settings| (complaint(&fleet, settings), first_bytes.try_iter().collect::<Vec<_>>());
    let (said, sent) = attempts("");
    assert!(said.contains("saltutil.allow_salt_link") && sent == [TLS], "{said} {sent:?}");
    fleet.write(&record, r#"{"format": 2}"#);
    assert!(
        matches!(attempts(""), (said, sent) if said.contains("newer than this Brine") && sent.is_empty())
    );

    let undo =
        |line| fleet.run_on("a", &format!("call --local --out=json saltutil.allow_salt_link {line}"), "").out;
    assert_eq!(parse(&undo("127.0.0.1:1")), parse(r#"{"local": []}"#));
    assert_eq!(parse(&undo("")), parse(&format!(r#"{{"local": ["127.0.0.1:{}"]}}"#, fleet.port)));
    assert_eq!(attempts("").1, [ZEROMQ, TLS]);
    assert_eq!(attempts("master_link: native").1, [TLS]);
    assert_eq!(attempts("master_link: salt").1, [ZEROMQ]);
    assert!(!fleet.path(&record).exists());
    assert!(attempts("transport: tcp").0.contains("does not support the transport 'tcp'"));
    assert!(attempts("master_link: fast").0.contains("'fast' is not known"));
}

#[test]
fn the_native_link_takes_no_unsigned_key_where_a_signature_is_wanted() {
    let fleet = Fleet::new("auto_accept: True");
    for link in ["auto", "native"] {
        let said = complaint(&fleet, &format!("verify_master_pubkey_sign: True\nmaster_link: {link}"));
        assert!(said.contains("master_sign_pubkey"), "{said}");
    }
    fleet.write(&format!("{PKI}/minion_master.pub"), &fleet.read("master/etc/salt/pki/master/master.pub"));
    assert_eq!(complaint(&fleet, "verify_master_pubkey_sign: True"), "");
}

#[test]
fn a_stored_signature_stands_in_for_the_signing_key() {
    let mut fleet = Fleet::new("");
    fleet.out("key --gen-signature --auto-create");
    fleet.stop(MASTER, Signal::TERM);
    let signer = "master/etc/salt/pki/master/master_sign";
    fleet.write(&format!("{PKI}/master_sign.pub"), &fleet.read(&format!("{signer}.pub")));
    fs::remove_file(fleet.path(&format!("{signer}.pem"))).unwrap();
    fleet.configure_master("auto_accept: True\nmaster_sign_pubkey: True\nmaster_use_pubkey_signature: True");
    fleet.start_master();
    assert_eq!(complaint(&fleet, "verify_master_pubkey_sign: True"), "");
    assert!(!fleet.path(&format!("{signer}.pem")).exists());
}

#[test]
fn a_minion_may_insist_on_signed_jobs_and_on_its_own_port_for_them() {
    let mut fleet = Fleet::new("auto_accept: True\nsign_pub_messages: False");
    let elsewhere = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = elsewhere.local_addr().unwrap().port();
    for (id, settings) in [("a", "sign_pub_messages: True".into()), ("b", format!("publish_port: {port}"))] {
        fleet.configure_minion(id, &format!("id: {id}\nmaster_link: salt\n{settings}"));
        fleet.start(id);
    }
    fleet.await_log("a", "the payload has no signature");
    elsewhere.set_nonblocking(true).unwrap();
    until("b subscribes there", || elsewhere.accept().is_ok());
}

#[test]
fn a_salt_master_must_prove_itself_and_may_assign_states() {
    let settings = "master_sign_pubkey: True\nautosign_grains_dir: ROOT/master/grains\nmaster_tops: {ext_nodes: ROOT/nodes}\n\
        require_minion_sign_messages: True\ndrop_messages_signature_fail: True\nsigning_algorithm: PKCS1v15-SHA1";
    let fleet = Fleet::under(Salt::V3006, settings);
    let (pinned, signer) = (format!("{PKI}/minion_master.pub"), format!("{PKI}/master_sign.pub"));
    let check = |settings: &str, expected: &str| {
        let said = complaint(&fleet, settings);
        assert!(said.contains(expected) && said.is_empty() == expected.is_empty(), "{settings}: {said}");
    };
    check("", "has cached the public key");
    fleet.write("master/grains/ticket", "seven\n");
    check("grains: {ticket: seven}\nautosign_grains: [ticket]\nmaster_finger: 'aa:bb'", "Does not match");
    check("encryption_algorithm: ROT13", "'ROT13' is not known");

    let (verifying, another_key) =
        ("verify_master_pubkey_sign: True", fleet.read(&format!("{PKI}/minion.pub")));
    fleet.write(&signer, &another_key);
    check(verifying, "does not fit");
    assert!(!fleet.path(&pinned).exists());
    fleet.write(&pinned, &another_key);
    check("", "The master key has changed");
    fleet.write(&signer, &fleet.read("master/etc/salt/pki/master/master_sign.pub"));
    check(verifying, "");
    fleet.write(&signer, &another_key);
    check(verifying, "");
    check(&format!("{verifying}\nalways_verify_signature: True"), "does not fit");

    assert!(
        fleet.log(MASTER).contains("there is no signature")
            && !fleet.log(MASTER).contains("Got return from a")
    );
    check("minion_sign_messages: True", "");
    fleet.await_log(MASTER, "Got return from a");

    fleet.write("nodes", "#!/bin/sh\necho \"classes: [for_$1, both]\"");
    fs::set_permissions(fleet.path("nodes"), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    fleet.write("salt/top.sls", "base: {'*': [both, all]}");
    let top = || parse(&fleet.run_on("a", "call --out=json state.show_top", "").out);
    assert_eq!(top(), parse(r#"{"local": {"base": ["both", "all", "for_a"]}}"#));
    check("master_tops_first: True", "");
    assert_eq!(top(), parse(r#"{"local": {"base": ["for_a", "both", "all"]}}"#));
}
