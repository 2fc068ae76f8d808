//! Work that is done once passes on when its master dies.

use brine_protocol::client::Submission;
use brine_protocol::{Batch, BatchSize};
use rustix::process::Signal;

use super::super::operator::{job, submit};
use super::super::rig::until;
use super::{Cluster, HOLD, MASTERS};

const SETTINGS: &str = "auto_accept: True\nreactor: [{'app/*': salt://note.sls}]\n\
    event_return: rawfile_json\nrawfile_json.filename: ROOT/NODE.events\nevent_return_whitelist: [app/*]\n\
    schedule: {tick: {function: salt.cmd, args: [cmd.shell, 'echo NODE >> ROOT/ticks'], seconds: 1}}";

#[test]
fn a_dead_masters_reactor_schedule_batch_and_orchestration_are_taken_over() {
    let database = super::Server::create(5432, "");
    let url = database.url("postgres");
    let mut cluster = Cluster::configured(database, &url, ["127.0.0.1"; 3], SETTINGS);
    let [first, second, third] = MASTERS;
    let reaction = "note: {local.cmd.run: [tgt: a, arg: ['echo {{ tag }} >> ROOT/noted']]}";
    cluster.fleet.write("salt/note.sls", reaction);
    let steps = format!(
        "one: test.succeed_without_changes\ntwo: {{salt.function: [name: cmd.run, tgt: c, arg: ['touch ROOT/begun; {HOLD}']]}}"
    );
    cluster.fleet.write("salt/deploy.sls", &steps);
    cluster.fleet.start_master();
    until("the first has the schedule", || !cluster.fleet.read("ticks").is_empty());
    [second, third].iter().for_each(|node| cluster.fleet.start_as(node, "master"));
    [second, third].iter().for_each(|node| cluster.fleet.await_log(node, "listening on"));
    cluster.add(&["a", "b", "c"]);
    assert_eq!(MASTERS.map(|node| cluster.run(node, "reactor.is_leader").is_true()), [true, false, false]);

    cluster.out(third, "run event.send app/before");
    until("it is reacted to", || cluster.fleet.read("noted") == "app/before\n");
    let batch = Some(Batch { size: BatchSize::Count(1), wait_seconds: 0.0, max_failures: None });
    let held = job(&cluster.fleet, "*", &format!("cmd.run 'echo batch >> ROOT/batch; {HOLD}'"));
    submit(&cluster.fleet, Submission { batch, ..held }).unwrap();
    let started = cluster.fleet.run("run --async state.orch deploy").errors;
    let orchestration = started.rsplit("salt/run/").next().unwrap().trim();
    until("both are under way", || {
        cluster.fleet.path("begun").exists() && cluster.fleet.path("batch").exists()
    });

    // A master that starts leaves a living one's work alone.
    cluster.fleet.stop(third, Signal::TERM);
    cluster.fleet.start_as(third, "master");
    cluster.fleet.await_log(third, "listening on");
    let report = |cluster: &Cluster| {
        cluster.fleet.run_on(second, &format!("run jobs.lookup_jid {orchestration}"), "").out
    };
    assert!(!report(&cluster).contains("Interrupted"));

    cluster.fleet.stop(first, Signal::KILL);
    cluster.out(third, "run event.send app/between");
    until("the orchestration is reported", || report(&cluster).contains("Interrupted"));
    assert!(
        report(&cluster).contains("- one: succeeded") && !report(&cluster).contains("- two"),
        "{}",
        report(&cluster)
    );
    assert_eq!(cluster.fleet.read("batch"), "batch\n");
    cluster.fleet.write("go", "");
    until("the batch ends", || cluster.fleet.read("batch") == "batch\n".repeat(3));
    cluster.out(second, "run event.send app/after");
    until("both are reacted to", || {
        cluster.fleet.read("noted").contains("after") && cluster.fleet.read("noted").contains("between")
    });
    assert_eq!(cluster.fleet.read("noted").lines().count(), 3);

    let returned = || [second, third].map(|node| cluster.fleet.read(&format!("{node}.events")));
    until("event_return goes on", || returned().concat().contains("app/after"));
    assert!(
        returned().concat().contains("app/between") && returned().contains(&String::new()),
        "{:?}",
        returned()
    );

    until("the schedule goes on", || {
        cluster.fleet.read("ticks").lines().filter(|it| !it.ends_with(first)).count() >= 3
    });
    let mut keepers = Vec::from_iter(cluster.fleet.read("ticks").lines().map(String::from));
    keepers.dedup();
    assert_eq!(keepers.len(), 2, "{keepers:?}");
}
