//! The spool, queued jobs and batches.

use std::fs;
use std::time::Duration;

use brine_protocol::client::Progress::{Delivered, Queued, Returned, Running, Undelivered};
use brine_protocol::client::{Absence, Answer, Command, Submission};
use brine_protocol::{Batch, BatchSize};
use rustix::process::Signal;

use super::operator::{ask, await_progress, job, submit, targets};
use super::rig::{Fleet, MASTER, finish, until};
use super::wire::Wire;

const SPOOL: &str = "a/var/cache/salt/minion/spool";
/// It runs until the file `go` exists or the fleet's folder is gone.
const HELD: &str = "echo started >> $LEDGER; while [ ! -e ROOT/go -a -d ROOT ]; do sleep 0.05; done";

fn spooled(fleet: &Fleet, kind: &str) -> usize {
    let files = fs::read_dir(fleet.path(SPOOL)).unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|it| it == kind)).count()
}

fn stop_and_await_absence(fleet: &mut Fleet, id: &str) {
    fleet.stop(id, Signal::KILL);
    until("the minion is down", || fleet.out("run manage.down").contains(id));
}

fn in_turns(job: Submission, size: u64, max_failures: Option<u64>) -> Submission {
    Submission { batch: Some(Batch { size: BatchSize::Count(size), wait_seconds: 0.0, max_failures }), ..job }
}

#[test]
fn a_return_outlasts_both_daemons() {
    let mut fleet = Fleet::of(&[("a", "")]);
    let jid = submit(&fleet, job(&fleet, "a", &format!("cmd.run '{HELD}; echo kept'"))).unwrap();
    await_progress(&fleet, &jid, &[Running]);
    fleet.stop(MASTER, Signal::KILL);
    fleet.write("go", "");
    until("the return is spooled", || spooled(&fleet, "return") == 1);
    fleet.stop("a", Signal::KILL);

    fleet.start_master();
    fleet.start("a");
    await_progress(&fleet, &jid, &[Returned]);
    assert_eq!(targets(&fleet, &jid)["a"].1.as_ref().unwrap().value, "kept".into());
    until("the spool is empty", || spooled(&fleet, "return") + spooled(&fleet, "job") == 0);
}

#[test]
fn a_highstate_that_restarts_the_minion_still_returns() {
    let mut fleet = Fleet::of(&[("a", "")]);
    fleet.write("salt/top.sls", "base: {a: [restart]}");
    fleet.write(
        "salt/restart.sls",
        &format!(
            "wait:\n  cmd.run:\n    - name: {HELD}\nROOT/made: {{file.managed: [source: salt://late/file]}}"
        ),
    );
    for how in [Signal::TERM, Signal::KILL] {
        ["go", "made", "a.ledger", "salt/late/file"]
            .iter()
            .for_each(|it| drop(fs::remove_file(fleet.path(it))));
        let client = fleet.command(MASTER, "exec -t 100000 a state.apply").spawn().unwrap();
        until("the run starts", || !fleet.read("a.ledger").is_empty());
        fleet.stop("a", how);
        fleet.start("a");
        fleet.await_log("a", "Minion is ready");
        assert!(fleet.salt("a saltutil.running").to_string().contains("state.apply"));
        fleet.write("salt/late/file", &format!("fetched after {how:?}"));
        fleet.write("go", "");
        let ran = finish(client);
        assert!(ran.code == 0 && ran.out.contains("Succeeded: 2"), "{ran:?}");
        assert_eq!(fleet.read("made"), format!("fetched after {how:?}"));
    }
}

#[test]
fn a_worker_that_an_earlier_minion_started_can_be_killed() {
    let mut fleet = Fleet::of(&[("a", "")]);
    let jid = submit(&fleet, job(&fleet, "a", &format!("state.single cmd.run '{HELD}'"))).unwrap();
    until("the run starts", || !fleet.read("a.ledger").is_empty());
    fleet.stop("a", Signal::KILL);
    fleet.start("a");
    fleet.await_log("a", "Minion is ready");
    fleet.salt(&format!("a saltutil.kill_job {jid}"));
    await_progress(&fleet, &jid, &[Returned]);
    assert!(format!("{:?}", targets(&fleet, &jid)).contains("cancelled"));
}

#[test]
fn a_job_that_a_dead_link_swallowed_is_sent_again_once_heartbeats_find_it() {
    let mut fleet = Fleet::of(&[]);
    let wire = Wire::to(fleet.port);
    fleet.add_behind("a", wire.port);
    wire.stall(Duration::from_secs(3600));
    let jid = submit(&fleet, job(&fleet, "a", "cmd.run 'echo once >> $LEDGER'")).unwrap();
    await_progress(&fleet, &jid, &[Returned]);
    assert!(fleet.log("a").contains("The peer has been silent for 25 seconds"));
    assert_eq!(fleet.read("a.ledger"), "once\n");
}

#[test]
fn a_queued_job_waits_for_an_offline_minion_until_it_expires() {
    let mut fleet = Fleet::of(&[("a", "")]);
    stop_and_await_absence(&mut fleet, "a");
    let queued = |fleet: &Fleet, word: &str, queue_seconds| {
        let job = job(fleet, "a", &format!("cmd.run 'echo {word} >> $LEDGER'"));
        submit(fleet, Submission { queue_seconds, ..job }).unwrap()
    };
    let (kept, stopped) = (queued(&fleet, "kept", Some(3600)), queued(&fleet, "stopped", Some(3600)));
    ask(&fleet, &Command::StopJob { jid: stopped.clone() }).unwrap();
    for jid in [queued(&fleet, "expired", Some(1)), queued(&fleet, "plain", None), stopped] {
        await_progress(&fleet, &jid, &[Undelivered]);
    }
    fleet.stop(MASTER, Signal::KILL);
    fleet.start_master();
    let waited_for = Submission { patience: Some(3600), ..job(&fleet, "a", "test.ping") };
    let answers = ask(&fleet, &Command::Submit { job: waited_for }).unwrap();
    assert!(matches!(answers[1], Answer::Missing { absence: Absence::NotConnected, last_seen: Some(_), .. }));

    await_progress(&fleet, &kept, &[Queued]);
    fleet.start("a");
    await_progress(&fleet, &kept, &[Returned]);
    assert_eq!(fleet.read("a.ledger"), "kept\n");
}

#[test]
fn a_new_key_inherits_no_queued_job() {
    let mut fleet = Fleet::of(&[("a", "")]);
    stop_and_await_absence(&mut fleet, "a");
    let jid =
        submit(&fleet, Submission { queue_seconds: Some(3600), ..job(&fleet, "a", "test.ping") }).unwrap();
    fleet.out("key -d a -y");
    await_progress(&fleet, &jid, &[Undelivered]);
}

#[test]
fn jobs_past_process_count_max_wait_their_turn() {
    let fleet = Fleet::of(&[("a", "process_count_max: 1")]);
    let first = submit(&fleet, job(&fleet, "a", &format!("cmd.run '{HELD}'"))).unwrap();
    await_progress(&fleet, &first, &[Running]);
    let second = submit(&fleet, job(&fleet, "a", "test.ping")).unwrap();
    await_progress(&fleet, &second, &[Delivered]);
    fleet.write("go", "");
    await_progress(&fleet, &second, &[Returned]);
}

#[test]
fn a_batch_outlasts_its_client_and_its_master() {
    let mut fleet = Fleet::of(&[("a", ""), ("b", ""), ("c", "")]);
    let jid = submit(&fleet, in_turns(job(&fleet, "*", &format!("cmd.run '{HELD}'")), 2, None)).unwrap();
    await_progress(&fleet, &jid, &[Running, Running, Queued]);
    fleet.stop(MASTER, Signal::KILL);
    fleet.start_master();
    until("all are back", || fleet.out("run manage.up").lines().count() == 3);
    fleet.salt("* test.sleep 0.5");
    assert_eq!(fleet.read("c.ledger"), "");
    fleet.write("go", "");
    await_progress(&fleet, &jid, &[Returned; 3]);
}

#[test]
fn a_batch_stops_after_its_failures_or_when_told() {
    let fleet = Fleet::of(&[("a", ""), ("b", ""), ("c", "")]);
    let failing =
        Submission { patience: Some(3600), ..in_turns(job(&fleet, "*", "test.retcode 3"), 1, Some(2)) };
    let answers = ask(&fleet, &Command::Submit { job: failing }).unwrap();
    let story = answers.iter().map(|answer| match answer {
        Answer::Started { ids } => format!("start {}", ids[0]),
        Answer::Return { id, .. } => format!("return {id}"),
        Answer::Missing { id, absence, .. } => format!("{absence:?} {id}"),
        _ => String::new(),
    });
    assert_eq!(
        story.skip(1).collect::<Vec<_>>(),
        ["start a", "return a", "start b", "return b", "Skipped c"]
    );

    let jid = submit(&fleet, in_turns(job(&fleet, "*", &format!("cmd.run '{HELD}'")), 1, None)).unwrap();
    await_progress(&fleet, &jid, &[Running, Queued, Queued]);
    ask(&fleet, &Command::StopJob { jid: jid.clone() }).unwrap();
    fleet.write("go", "");
    await_progress(&fleet, &jid, &[Returned, Undelivered, Undelivered]);
}

#[test]
fn a_swarm_of_returns_reaches_an_operator_who_reads_late() {
    let mut fleet = Fleet::of(&[]);
    let pki = fleet.path("swarm/etc/salt/pki/minion");
    fleet.out("key --gen-keys minion --gen-keys-dir ROOT/one-key");
    for number in 0..300 {
        fs::create_dir_all(pki.join(format!("swarm{number}"))).unwrap();
        fs::copy(fleet.path("one-key/minion.pem"), pki.join(format!("swarm{number}/minion.pem"))).unwrap();
    }
    fleet.configure_minion("swarm", "");
    fleet.start_as("swarm", "swarm --count 300");
    until("all are up", || fleet.out("run manage.up").lines().count() == 300);

    let client = fleet.command(MASTER, "exec * test.get_opts --out=json").spawn().unwrap();
    until("the job is published", || !ask(&fleet, &Command::ListJobs {}).unwrap().is_empty());
    until("all have returned", || ask(&fleet, &Command::ActiveJobs {}).unwrap().is_empty());
    assert_eq!(finish(client).out.matches("\"master_port\"").count(), 300);
}

#[test]
fn salt_call_leaves_its_result_on_the_master() {
    let fleet = Fleet::of(&[("a", ""), ("b", "pub_ret: False")]);
    ["a", "b"].into_iter().for_each(|id| assert_eq!(fleet.run_on(id, "call test.echo mine", "").code, 0));
    let [Answer::Job { record }] = &ask(&fleet, &Command::ListJobs {}).unwrap()[..] else { panic!() };
    assert_eq!(fleet.out(&format!("run jobs.lookup_jid {}", record.order.jid)), "a:\n    mine\n");
}

#[test]
fn a_spool_from_a_newer_brine_is_refused_untouched() {
    let fleet = Fleet::of(&[]);
    fleet.configure_minion("a", "id: a");
    let newer = b"\x82\xa6format\x02\xa7content\xc0";
    fleet.write(&format!("{SPOOL}/1.job"), "");
    fs::write(fleet.path(SPOOL).join("1.job"), newer).unwrap();
    assert!(fleet.run_on("a", "minion", "").errors.contains("1.job is in format 2"));
    assert_eq!(fs::read(fleet.path(SPOOL).join("1.job")).unwrap(), newer);
}
