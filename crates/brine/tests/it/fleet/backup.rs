//! `brine store backup` and `restore`.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use brine_protocol::client::{Progress, Submission};
use flate2::write::GzEncoder;
use rustix::process::Signal;
use tar::{EntryType, Header};

use super::operator::{await_progress, job, submit};
use super::rig::{Fleet, MASTER, until};

pub const PKI: &str = "master/etc/salt/pki/master";
pub const STORE: &str = "master/var/cache/salt/master/brine.sqlite3";
/// It notes each `app/` event in the file `noted`.
pub const REACTOR: &str = "auto_accept: True\nreactor: [{'app/*': salt://note.sls}]";
pub const REACTION: &str = "note: {local.cmd.run: [tgt: a, arg: ['echo {{ tag }} >> ROOT/noted']]}";

/// The mode and content of everything beneath a folder.
pub fn contents(folder: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()) {
        all.extend(contents(&path));
        all.insert(path.clone(), (path.metadata().unwrap().mode(), fs::read(path).unwrap_or_default()));
    }
    all
}

pub fn sqlite(file: &Path, script: &str) {
    let program =
        "import sqlite3, sys; it = sqlite3.connect(sys.argv[1]); it.executescript(sys.argv[2]); it.close()";
    assert!(Command::new("python3").args(["-c", program]).arg(file).arg(script).status().unwrap().success());
}

pub fn assert_refused(fleet: &Fleet, line: &str, cause: &str) {
    let ran = fleet.run(line);
    assert!(ran.code != 0 && ran.errors.contains(cause), "{line}: {ran:?}");
}

#[test]
fn a_restored_master_has_its_keys_and_history_and_repeats_nothing() {
    let mut fleet = Fleet::new(REACTOR);
    fleet.write("salt/note.sls", REACTION);
    fleet.add(&[("a", ""), ("b", "")]);
    let echo = submit(&fleet, job(&fleet, "a", "test.echo remembered")).unwrap();
    await_progress(&fleet, &echo, &[Progress::Returned]);
    fleet.stop("b", Signal::TERM);
    until("b is away", || fleet.out("run manage.down").contains("- b"));
    let once = job(&fleet, "b", "cmd.run 'echo ran >> ROOT/ran'");
    let queued = submit(&fleet, Submission { queue_seconds: Some(3600), ..once }).unwrap();
    fleet.out("run event.send app/before");
    until("it is reacted to", || fleet.read("noted") == "app/before\n");

    fleet.write(&format!("{PKI}/notes/é.txt"), "kept");
    fs::set_permissions(fleet.path(PKI).join("notes/é.txt"), Permissions::from_mode(0o640)).unwrap();
    let keys = contents(&fleet.path(PKI));
    fleet.out("store backup ROOT/backup");
    assert_eq!(fleet.path("backup").metadata().unwrap().mode() & 0o777, 0o600);
    assert_refused(&fleet, "store backup ROOT/backup", "pass --force");
    fleet.out("store backup ROOT/backup --force");
    assert_refused(&fleet, "store restore ROOT/backup --force", "The master is running");

    fleet.start("b");
    await_progress(&fleet, &queued, &[Progress::Returned]);
    fleet.add(&[("late", "")]);
    fleet.stop("late", Signal::TERM);
    // A kill leaves SQLite's log behind, with the later history in it.
    fleet.stop(MASTER, Signal::KILL);
    assert_refused(&fleet, "store restore ROOT/backup", "pass --force");
    let said = fleet.out("store restore ROOT/backup --force");
    let aside = Path::new(said.lines().next().unwrap().rsplit(' ').next().unwrap());
    assert!(aside.join("minions/late").exists(), "{said}");
    fs::remove_dir_all(aside).unwrap();
    assert_eq!(contents(&fleet.path(PKI)), keys);

    fleet.configure_master(&REACTOR.replace("True", "False"));
    fleet.start_master();
    until("both are back", || fleet.out("run manage.up") == "- a\n- b\n");
    assert!(fleet.out(&format!("run jobs.lookup_jid {echo}")).contains("remembered"));
    await_progress(&fleet, &queued, &[Progress::Lost]);
    fleet.out("run event.send app/after");
    until("the next is reacted to", || fleet.read("noted").contains("app/after"));
    assert_eq!([fleet.read("noted"), fleet.read("ran")], ["app/before\napp/after\n", "ran\n"]);
}

type Entry<'a> = (&'a str, EntryType, &'a [u8]);

/// Names go into the header as they are, since the library would refuse some.
fn archive(entries: &[Entry]) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Default::default()));
    for (name, kind, content) in entries {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(*kind);
        header.set_mode(0o600);
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, *content).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

#[test]
fn a_bad_backup_changes_nothing_and_an_old_one_is_migrated() {
    use EntryType::{Directory, Regular, Symlink};
    let mut fleet = Fleet::new("");
    fleet.stop(MASTER, Signal::TERM);
    sqlite(&fleet.path("old"), include_str!("../../../../store/tests/it/version-2.sql"));
    sqlite(&fleet.path("new"), "PRAGMA user_version = 99");
    let [old, new, key] =
        ["old", "new", &format!("{PKI}/master.pem")].map(|it| fs::read(fleet.path(it)).unwrap());
    let good: [Entry; 4] = [
        ("brine-backup", Regular, b"1\n"),
        ("brine.sqlite3", Regular, &old),
        ("pki", Directory, b""),
        ("pki/master.pem", Regular, &key),
    ];
    let with = |entry: Entry| archive(&[&good[..], &[entry]].concat());
    let (whole, outside) = (archive(&good), fleet.expand("ROOT/outside"));
    let mut misprinted = whole.clone();
    misprinted[whole.len() - 6] ^= 1;
    let bad = [
        (b"notes".to_vec(), "was not made by"),
        (whole[..whole.len() - 3].to_vec(), "Cannot restore"),
        (misprinted, "checksum"),
        (archive(&[("brine-backup", Regular, b"2\n")]), "its format is version 2"),
        (archive(&good[..3]), "it lacks"),
        (archive(&[good[0], ("brine.sqlite3", Regular, &new), good[2], good[3]]), "its schema is version 99"),
        (archive(&[good[0], ("brine.sqlite3", Regular, &key), good[2], good[3]]), "not a database"),
        (with(("pki/../../outside", Regular, b"x")), "stray path"),
        (with((&outside, Regular, b"x")), "stray path"),
        (with(("pki/link", Symlink, b"")), "neither a file nor a folder"),
    ];
    let before = contents(&fleet.path(MASTER));
    for (bytes, cause) in bad {
        fs::write(fleet.path("backup"), bytes).unwrap();
        assert_refused(&fleet, "store restore ROOT/backup --force", cause);
        assert!(contents(&fleet.path(MASTER)) == before && !Path::new(&outside).exists(), "{cause}");
    }

    // On a new machine, and as root for another account.
    fs::write(fleet.path("backup"), whole).unwrap();
    fs::remove_dir_all(fleet.path(MASTER)).unwrap();
    fleet.configure_master("user: nobody");
    fleet.out("store restore ROOT/backup");
    let own = rustix::process::geteuid();
    let nobody = brine_host::Host::default().accounts().user_by_name("nobody").unwrap().uid;
    for path in [fleet.path(PKI).join("master.pem"), fleet.path(STORE)] {
        for path in path.ancestors().take(2) {
            let (found, owner) =
                (path.metadata().unwrap(), if own.is_root() { nobody } else { own.as_raw() });
            assert_eq!((found.uid(), found.mode() & 0o077), (owner, 0), "{path:?}");
        }
    }
    fleet.configure_master("keep_jobs_seconds: 0");
    fleet.start_master();
    assert!(fleet.out("run jobs.lookup_jid 20261225194851121402").contains("hello"));
    assert_refused(&fleet, "store move", "no store_url");
}
