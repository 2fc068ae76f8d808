//! `brine store move`.

use std::fs;

use brine_protocol::client::{Progress, Submission};
use brine_protocol::{Batch, BatchSize};
use brine_store::Snapshot;
use brine_text::hash::to_hex;
use brine_value::{Data, Result};
use rustix::process::Signal;

use super::super::backup::{PKI, REACTION, REACTOR, STORE, assert_refused, contents, sqlite};
use super::super::operator::{await_progress, job, submit};
use super::super::rig::{Fleet, MASTER, until};
use super::{HOLD, Server};

#[test]
fn a_master_moves_whole_and_its_fleet_carries_on() {
    let (mut fleet, database) = (Fleet::new(REACTOR), Server::create(5432, ""));
    database.start();
    fleet.write("salt/note.sls", REACTION);
    fleet.write("salt/top.sls", "base: {a: [site]}");
    fleet.write("salt/site.sls", "remembered: test.succeed_without_changes");
    fleet.add(&[("a", ""), ("b", ""), ("away", "grains: {role: spare}")]);
    let highstate = submit(&fleet, job(&fleet, "a", "state.apply")).unwrap();
    await_progress(&fleet, &highstate, &[Progress::Returned]);
    fleet.stop("away", Signal::TERM);
    until("it is away", || fleet.out("run manage.down").contains("- away"));
    let queued = Submission { queue_seconds: Some(3600), ..job(&fleet, "away", "test.ping") };
    let queued = submit(&fleet, queued).unwrap();
    let batch = Some(Batch { size: BatchSize::Count(1), wait_seconds: 0.0, max_failures: None });
    let held = job(&fleet, "?", &format!("cmd.run 'echo batch >> ROOT/batch; {HOLD}'"));
    let batch = submit(&fleet, Submission { batch, ..held }).unwrap();
    await_progress(&fleet, &batch, &[Progress::Running, Progress::Queued]);
    for folder in ["minions_pre", "minions_rejected", "minions_denied"] {
        fleet.write(&format!("{PKI}/{folder}/in-{folder}"), include_str!("../salt-made.pub"));
    }
    fs::write(fleet.path(PKI).join("secrets.key"), [7; 32]).unwrap();
    let listed = fleet.out("key -F");

    let settings = REACTOR.replace("True", "False");
    fleet.configure_master(&format!("{settings}\nstore_url: '{}'", database.url("postgres")));
    assert_refused(&fleet, "store move", "The master is running");
    assert_refused(&fleet, "store backup ROOT/backup", "pg_dump");
    assert_refused(&fleet, "store restore ROOT/backup", "pg_restore");
    fleet.stop(MASTER, Signal::TERM);
    // A login, a sighting, a syndic's minion, an event that the reactor has yet to see, and pruned ones.
    let rows = "INSERT INTO sessions VALUES (X'01', 1, X'02'); REPLACE INTO sightings VALUES ('away', 5);
        INSERT INTO events (kind, stamp, tag, total, content) SELECT 'fired', max(stamp), 'app/x', max(total) + 161,
            X'82A56576656E7482A3746167A56170702F78A46461746180A76C696E65616765C0' FROM events;
        INSERT INTO minions VALUES ('behind', CAST('syndic' || char(0) || 'site' || char(0) AS BLOB), X'80', X'80', X'80');
        UPDATE sqlite_sequence SET seq = 5000";
    sqlite(&fleet.path(STORE), rows);
    a_failed_move_leaves_nothing(&fleet, &database);

    let source = || (contents(&fleet.path(PKI)), fs::read(fleet.path(STORE)).unwrap());
    let before = source();
    assert!(fleet.out("store move").contains("Start this master"));
    assert!(source() == before);
    assert_same_rows(&fleet, &database);
    let counts = "SELECT cursor, (SELECT count(*) FROM brine.pins), (SELECT count(*) FROM brine.agreements) FROM brine.cluster";
    assert_eq!(database.sql("postgres", counts), "5000|3|2");
    assert_eq!(database.sql("postgres", "SELECT minion FROM brine.keys WHERE status = 'relayed'"), "behind");
    assert_eq!(fleet.out("key -F"), listed);
    assert_refused(&fleet, "store move", "it is in use");
    let shared = fleet.read("master/master");
    fleet.configure_master(&settings);
    assert_refused(&fleet, "master", "was moved to a cluster");
    assert_refused(&fleet, &format!("store backup ROOT/{STORE} --force"), "among the master's own files");
    assert_refused(&fleet, &format!("store backup ROOT/{PKI}/minions/x"), "among the master's own files");
    fleet.write("master/master", &shared);

    fleet.write("go", "");
    fleet.start_master();
    assert!(fleet.out(&format!("run jobs.lookup_jid {highstate}")).contains("remembered"));
    assert!(fleet.out("run cache.grains away").contains("spare"));
    await_progress(&fleet, &batch, &[Progress::Returned; 2]);
    assert_eq!(fleet.read("batch"), "batch\nbatch\n");
    until("the reactor goes on", || fleet.out("run jobs.list_jobs").contains("echo app/x"));
    fleet.start("away");
    await_progress(&fleet, &queued, &[Progress::Returned]);
}

fn a_failed_move_leaves_nothing(fleet: &Fleet, database: &Server) {
    let original = fs::read(fleet.path(STORE)).unwrap();
    for (change, cause) in [
        ("ALTER TABLE targets ADD COLUMN unforeseen INTEGER", "unforeseen"),
        ("CREATE TABLE unheard_of (x INTEGER)", "unheard_of"),
        ("PRAGMA user_version = 99", "its schema is version 99"),
    ] {
        sqlite(&fleet.path(STORE), change);
        assert_refused(fleet, "store move", cause);
        assert_eq!(database.sql("postgres", "SELECT count(*) FROM brine.keys"), "0");
        fs::write(fleet.path(STORE), &original).unwrap();
    }
    database.sql("postgres", "UPDATE brine.cluster SET version = version + 97");
    assert_refused(fleet, "store move", "upgrade Brine; the database has not been changed");
    database.sql("postgres", "UPDATE brine.cluster SET version = version - 97");
}

/// Every column of every table that SQLite has.
fn assert_same_rows(fleet: &Fleet, database: &Server) {
    Snapshot::take(&fleet.path(STORE), &fleet.path("copy")).unwrap();
    let snapshot = Snapshot::open(&fleet.path("copy"), &fleet.path(STORE)).unwrap();
    let as_psql_prints = |cell: &Data| match cell {
        Data::None => String::new(),
        Data::Bytes(bytes) => format!("\\x{}", to_hex(bytes)),
        other => other.to_string(),
    };
    let mut filled = Vec::new();
    for table in snapshot.tables().unwrap() {
        let rows = snapshot.read(&table, |rows| rows.collect::<Result<Vec<_>>>()).unwrap();
        let mut wanted: Vec<Vec<_>> =
            rows.iter().map(|row| row.iter().map(as_psql_prints).collect()).collect();
        let found = database
            .sql("postgres", &format!("SELECT {} FROM brine.{}", table.columns.join(", "), table.name));
        let as_number = |cell| {
            ["f", "t"].iter().position(|it| *it == cell).map_or(String::from(cell), |it| it.to_string())
        };
        let mut found: Vec<Vec<_>> =
            found.lines().map(|line| line.split('|').map(as_number).collect()).collect();
        wanted.sort();
        found.sort();
        assert_eq!(found, wanted, "{}", table.name);
        filled.extend((!found.is_empty()).then_some(table.name));
    }
    for name in ["events", "jobs", "leases", "minions", "sessions", "sightings", "targets"] {
        assert!(filled.iter().any(|it| it == name), "the test put nothing in {name}");
    }
}
