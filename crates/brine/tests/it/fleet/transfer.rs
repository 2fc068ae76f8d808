//! How files travel: in few requests, only when changed, and back to the master.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use brine_protocol::CHUNK_SIZE;

use super::rig::{BRINE, Fleet, finish, parse};

/// Applies states on minion `a`, and counts its requests about files.
fn requests(fleet: &Fleet, arguments: &str) -> usize {
    let ran = fleet.run_on("a", &format!("call -l debug --retcode-passthrough state.apply {arguments}"), "");
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.errors.matches("Asking the master about files").count()
}

fn random_bytes(size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

#[test]
fn a_highstate_takes_a_handful_of_requests_and_sees_the_latest_edit() {
    let fleet = Fleet::of(&[("a", "")]);
    fleet.write("salt/top.sls", "base: {'*': [tree, {% for n in range(40) %}part{{ n }}, {% endfor %}]}");
    fleet.write("salt/tree.sls", "ROOT/out/tree: {file.recurse: [source: salt://leaves]}");
    for n in 0..40 {
        let state = format!("ROOT/out/{n}: {{file.managed: [source: salt://part{n}/conf, makedirs: True]}}");
        fleet.write(&format!("salt/part{n}/init.sls"), &format!("include: [.more]\n{state}"));
        fleet.write(&format!("salt/part{n}/more.sls"), "");
        fleet.write(&format!("salt/part{n}/conf"), &format!("conf {n}"));
        fleet.write(&format!("salt/leaves/{n}"), &format!("leaf {n}"));
    }
    // Only a rendered file says what it includes, so the first run asks once for each such file.
    assert!(requests(&fleet, "") <= 55);
    assert!((1..=8).contains(&requests(&fleet, "test=True")));

    let edited = fleet.path("salt/part7/conf");
    let modified = fs::metadata(&edited).unwrap().modified().unwrap();
    fleet.write("salt/part7/conf", "CONF 7");
    File::open(edited).unwrap().set_modified(modified).unwrap();
    fleet.write("salt/part8.sls", "ROOT/out/8: {file.managed: [contents: displaced]}");
    assert!(requests(&fleet, "") <= 8);
    assert_eq!(
        ["7", "8", "tree/39"].map(|name| fleet.read(&format!("out/{name}"))),
        ["CONF 7", "displaced\n", "leaf 39"]
    );
}

#[test]
fn a_large_file_moves_only_for_a_state_that_needs_it_and_only_once() {
    let fleet = Fleet::of(&[("a", "")]);
    fleet.write(
        "salt/big.sls",
        "ROOT/never: {file.managed: [source: salt://huge, onlyif: 'false']}\nROOT/copy: {file.managed: [source: salt://large]}",
    );
    File::create(fleet.path("salt/huge")).unwrap().set_len(1 << 40).unwrap();
    let large = random_bytes(5 * CHUNK_SIZE + 17);
    fs::write(fleet.path("salt/large"), &large).unwrap();
    assert!(requests(&fleet, "big") > 6);
    assert!(fs::read(fleet.path("copy")).unwrap() == large);
    assert!(requests(&fleet, "big") <= 4);
}

#[test]
fn a_run_on_the_masters_machine_is_served_what_it_has_written() {
    let fleet = Fleet::of(&[("a", "")]);
    fleet.write(
        "salt/chain.sls",
        "ROOT/one: {file.managed: [source: salt://chain.sls]}
ROOT/salt/written: {file.managed: [contents: written]}
ROOT/two: {file.managed: [source: salt://written]}
echo built >ROOT/salt/built: cmd.run
ROOT/three: {file.managed: [source: salt://built]}",
    );
    fleet.write("salt/built", "stale");
    fleet.salt("a state.apply chain");
    assert_eq!([fleet.read("two"), fleet.read("three")], ["written\n", "built\n"]);
}

/// The limit on a file's size fails a write as a full disk does, and needs no mount.
#[test]
fn a_file_that_cannot_be_cached_is_reported_and_leaves_nothing() {
    let fleet = Fleet::of(&[("a", "")]);
    fleet.write("salt/large", &"x".repeat(3 * CHUNK_SIZE));
    let script = "trap '' XFSZ; ulimit -f 1024; exec \"$0\" call -c \"$1\" cp.cache_file salt://large";
    let output = Command::new("sh").args(["-c", script, BRINE]).arg(fleet.path("a")).output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && complaint.contains("Cannot cache salt://large in"), "{complaint}");
    let files =
        Command::new("find").arg(fleet.path("a/var/cache")).args(["-type", "f", "-size", "+100k"]).output();
    assert_eq!(files.unwrap().stdout, b"");
}

#[test]
fn pushed_files_land_whole_beneath_their_own_minion_and_go_with_its_key() {
    let mut fleet = Fleet::new("auto_accept: True\nfile_recv: True\nfile_recv_max_size: 3");
    fleet.add(&[("a", "")]);
    let home = "master/var/cache/salt/master/minions/a";
    let push = |line: &str| {
        parse(&fleet.run(&format!("exec --out=json a cp.{line}")).out).get("a").unwrap().is_true()
    };
    for (name, size) in [("fits", 2 * CHUNK_SIZE), ("too-large", 3 * CHUNK_SIZE + 1)] {
        fs::write(fleet.path(name), random_bytes(size)).unwrap();
    }
    assert!(push("push ROOT/fits") && !push("push ROOT/too-large upload_path=too-large"));
    let pushed = fleet.path(&format!("{home}/files{}", fleet.path("fits").display()));
    assert!(fs::read(&pushed).unwrap() == random_bytes(2 * CHUNK_SIZE));
    assert_eq!(fs::metadata(&pushed).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!fleet.path(&format!("{home}/files/too-large")).exists());

    for upload_path in ["../../b/files/x", "x/..", "/", "."] {
        assert!(!push(&format!("push ROOT/fits upload_path={upload_path}")), "{upload_path}");
    }
    assert!(!push("push relative") && !push("push ROOT/absent") && !push("push /dev/zero"));

    fleet.write("conf/deep/one.conf", "one");
    fleet.write("conf/other", "");
    symlink("deep/one.conf", fleet.path("conf/link.conf")).unwrap();
    assert!(
        push("push_dir ROOT/conf glob='*.conf' upload_path=/etc") && !push("push_dir ROOT/conf glob=none")
    );
    let read = |name: &str| fs::read_to_string(fleet.path(&format!("{home}/files/etc/{name}"))).ok();
    assert_eq!(
        ["deep/one.conf", "link.conf", "other"].map(read),
        [Some("one".into()), Some("one".into()), None]
    );
    assert!(push("push ROOT/conf/other upload_path=etc/other remove_source=True"));
    assert!(read("other").is_some() && !fleet.path("conf/other").exists());

    fleet.out("key -y -d a");
    assert!(!fleet.path(home).exists());
}

#[test]
fn nothing_is_pushed_unless_the_master_allows_it() {
    let fleet = Fleet::of(&[("a", "")]);
    fleet.write("kept", "");
    let ran = finish(fleet.command("a", "call cp.push ROOT/kept remove_source=True").spawn().unwrap());
    assert!(ran.out.contains("False") && ran.errors.contains("'file_recv'"), "{ran:?}");
    assert!(fleet.path("kept").exists());
}

#[test]
fn salt_cp_copies_files_and_in_chunks_folders_too() {
    let fleet = Fleet::of(&[("a", "")]);
    let large = random_bytes(CHUNK_SIZE + 5);
    fleet.write("from/motd", "h\u{e9}llo\r\n");
    fleet.write("from/deep/empty", "");
    fs::create_dir(fleet.path("from/hollow")).unwrap();
    fs::write(fleet.path("from/large"), &large).unwrap();
    fs::set_permissions(fleet.path("from/large"), fs::Permissions::from_mode(0o750)).unwrap();

    let copied = parse(&fleet.out("cp --out=json -L a ROOT/from/motd ROOT/motd"));
    assert_eq!(copied, parse(&format!(r#"{{"a": {{"{}": true}}}}"#, fleet.path("motd").display())));
    assert_eq!(fleet.read("motd"), "h\u{e9}llo\r\n");
    assert_eq!(
        [fleet.run("cp a ROOT/from ROOT/to").code, fleet.run("cp a ROOT/absent ROOT/to").code],
        [1, 42]
    );

    let copied = parse(&fleet.out("cp --out=json -C a ROOT/from ROOT/to")).get("a").unwrap();
    assert_eq!(copied.as_dict().unwrap().values(), [true; 4].map(brine_value::Value::from));
    assert!(fs::read(fleet.path("to/from/large")).unwrap() == large);
    assert_eq!(fs::metadata(fleet.path("to/from/large")).unwrap().permissions().mode() & 0o777, 0o750);
    assert!(fleet.path("to/from/hollow").is_dir() && fleet.path("to/from/deep/empty").is_file());
    assert!(fleet.out("cp -C -n a ROOT/from/large ROOT/motd/beneath").contains("Cannot"));
}
