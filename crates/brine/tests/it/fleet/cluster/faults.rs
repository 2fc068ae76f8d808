//! Jobs and reactions while masters are killed and cut off, and the database is restarted. Each master has a network
//! namespace, inside `scripts/sandbox`. `FAULT_ROUNDS` and `FAULT_SEED` choose a longer or another run.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::process;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use brine_protocol::client::{Answer, Command, Progress, Submission};
use brine_protocol::{Batch, BatchSize, Call, Event, JobOrder};
use brine_value::{Data, args};
use fastrand::Rng;
use rustix::process::Signal;

use super::super::operator::{ask, ask_at, job, targets};
use super::super::rig::until;
use super::{Cluster, MASTERS, Server};

const NAME: &str = "fleet::cluster::faults::nothing_runs_twice_no_return_is_lost_and_the_fleet_recovers";
const MINIONS: [&str; 4] = ["a", "b", "c", "d"];
const HOSTS: [&str; 3] = ["192.0.2.10", "192.0.2.11", "192.0.2.12"];
const DATABASE: &str = "192.0.2.2";
const SETTINGS: &str = "auto_accept: True\ngather_job_timeout: 1\nreactor: [{trial: salt://trial.sls}]";
const REACTION: &str =
    "note: {local.cmd.run: [tgt: '*', arg: ['echo event{{ data.n }} >> $LEDGER; echo event{{ data.n }}']]}";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Kill,
    /// No packet reaches the master, or leaves it.
    Partition,
    /// The master keeps its minions, but its packets to the database vanish.
    PartitionFromDatabase,
    DatabaseRestart,
}

fn shell(script: &str) {
    assert!(process::Command::new("sh").args(["-ec", script]).status().unwrap().success(), "{script}");
}

/// The minions and the database are on a bridge, to which each master's namespace has a wire named after it.
fn lay_network() {
    shell(&format!(
        "ip link add hub type bridge; ip address add 192.0.2.1/24 dev hub; ip address add {DATABASE}/24 dev hub
         ip link set hub address 02:00:00:00:00:01 up"
    ));
    for (node, host) in MASTERS.into_iter().zip(HOSTS) {
        shell(&format!(
            "ip netns add {node}; ip link add to-{node} type veth peer name wire netns {node}
             ip link set to-{node} master hub up
             nsenter --net=/run/netns/{node} sh -ec 'ip address add {host}/24 dev wire; ip link set wire up'"
        ));
    }
}

struct Trial {
    cluster: Cluster,
    random: Rng,
    /// How long the fleet took to answer, in seconds.
    recoveries: BTreeMap<Fault, Vec<f32>>,
}

impl Trial {
    fn new(seed: u64) -> Self {
        lay_network();
        let database = Server::create(5432, &format!("listen_addresses = '{DATABASE}'"));
        let cluster = Cluster::configured(
            database,
            &format!("postgresql://brine:hush@{DATABASE}/postgres"),
            HOSTS,
            SETTINGS,
        );
        cluster.fleet.write("salt/trial.sls", REACTION);
        let mut trial = Self { cluster, random: Rng::with_seed(seed), recoveries: BTreeMap::new() };
        MASTERS.into_iter().for_each(|node| trial.start(node));
        trial.cluster.add(&MINIONS);
        trial
    }

    fn start(&mut self, node: &str) {
        self.cluster.fleet.start_under(&["nsenter", &format!("--net=/run/netns/{node}")], node, "master");
        self.cluster.fleet.await_log(node, "listening on");
    }

    fn await_fleet(&self, node: &str) {
        let ping = || self.cluster.fleet.run_on(node, "exec -t 1 --static --out=json '*' test.ping", "").out;
        until(&format!("the fleet answers {node}"), || ping().matches("true").count() == MINIONS.len());
    }

    /// The victim is a master that has a minion.
    fn strike(&mut self, fault: Fault) {
        let place = self.cluster.master_of(MINIONS[self.random.usize(..MINIONS.len())]);
        let (victim, witness) = (MASTERS[place], MASTERS[(place + self.random.usize(1..3)) % MASTERS.len()]);
        let neighbour = format!("nsenter --net=/run/netns/{victim} ip neighbour");
        match fault {
            Fault::Kill => drop(self.cluster.fleet.stop(victim, Signal::KILL)),
            Fault::Partition => shell(&format!("ip link set to-{victim} nomaster")),
            Fault::PartitionFromDatabase => {
                shell(&format!("{neighbour} replace {DATABASE} lladdr 02:00:00:00:00:99 dev wire"))
            }
            Fault::DatabaseRestart => {
                self.cluster.database.stop();
                sleep(Duration::from_millis(self.random.u64(..3000)));
                self.cluster.database.start();
            }
        }
        let start = Instant::now();
        self.await_fleet(witness);
        let seconds = start.elapsed().as_secs_f32();
        let limit = if fault == Fault::Kill { 15.0 } else { 45.0 };
        assert!(
            seconds < limit,
            "after the {fault:?} of {victim}, the fleet took {seconds} seconds to answer"
        );
        self.recoveries.entry(fault).or_default().push((seconds * 10.0).round() / 10.0);
        match fault {
            Fault::Kill => self.start(victim),
            Fault::Partition => shell(&format!("ip link set to-{victim} master hub")),
            Fault::PartitionFromDatabase => shell(&format!("{neighbour} delete {DATABASE} dev wire")),
            Fault::DatabaseRestart => {}
        }
        MASTERS.iter().for_each(|node| self.await_fleet(node));
    }

    /// Holds the store to what the minions really did. Gives the count of its verdicts, and of each mark's jobs.
    fn audit(&self) -> (BTreeMap<String, usize>, HashMap<String, usize>) {
        let fleet = &self.cluster.fleet;
        let mut ledgers =
            MINIONS.map(|id| Vec::from_iter(fleet.read(&format!("{id}.ledger")).lines().map(String::from)));
        let (mut verdicts, mut marks) = (BTreeMap::new(), HashMap::new());
        for answer in ask(fleet, &Command::ListJobs {}).unwrap() {
            let Answer::Job { record } = answer else { continue };
            let JobOrder { jid, call, .. } = record.order;
            let Some(script) = call.positional.first().map(Data::to_string) else { continue };
            let (mark, mut targets) = (script.rsplit(' ').next().unwrap(), targets(fleet, &jid));
            *marks.entry(mark.to_owned()).or_default() += 1;
            for (id, ledger) in MINIONS.iter().zip(&mut ledgers) {
                let (runs, (progress, result)) =
                    (ledger.extract_if(.., |it| it == mark).count(), targets.remove(*id).unwrap());
                let is_true = match progress {
                    Progress::Returned => runs == 1 && result.as_ref().unwrap().value == mark.into(),
                    Progress::Undelivered => runs == 0,
                    _ => false,
                };
                assert!(is_true, "{mark} ({jid}) is {progress:?} on {id}, and ran {runs} times: {result:?}");
                *verdicts.entry(format!("{progress:?}")).or_default() += 1;
            }
        }
        assert_eq!(ledgers.concat(), [""; 0], "minions ran jobs that the cluster does not know");
        (verdicts, marks)
    }
}

/// Gives one master jobs and events until it is told to stop. Each ends by saying its mark. Lists those that were taken.
fn load(folder: PathBuf, model: Submission, mut random: Rng, is_over: &AtomicBool) -> Vec<String> {
    let mut taken = Vec::new();
    while !is_over.load(SeqCst) {
        let number = random.i64(0..);
        let (mark, command) = if random.u8(..3) == 0 {
            (
                format!("event{number}"),
                Command::Fire { events: vec![Event::new("trial", Data::map([("n", number)]))] },
            )
        } else {
            let pause = ["0", "0", "0.05", "0.4", "2"][random.usize(..5)];
            let script = format!("echo job{number} >> $LEDGER; sleep {pause}; echo job{number}");
            let mut job = Submission { call: Call::new("cmd.run", &args![script]).unwrap(), ..model.clone() };
            match random.u8(..10) {
                0..4 => job.queue_seconds = Some(3600),
                4 => {
                    job.batch =
                        Some(Batch { size: BatchSize::Count(2), wait_seconds: 0.0, max_failures: None })
                }
                _ => {}
            }
            (format!("job{number}"), Command::Submit { job })
        };
        // A batch is answered to its end, so only the first answer is awaited.
        let config = brine_config::Config::load(brine_config::Role::Master, &folder).unwrap();
        let sent =
            brine_link::local::Client::send(&config, &command).and_then(|mut client| client.next_answer());
        taken.extend(sent.is_ok().then_some(mark));
        sleep(Duration::from_millis(random.u64(..1500)));
    }
    taken
}

fn run_in_sandbox() {
    let (own, sandbox) =
        (std::env::current_exe().unwrap(), concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/sandbox"));
    let mut command =
        process::Command::new(if rustix::process::geteuid().is_root() { "env" } else { "sudo" });
    let settings = std::env::vars().filter(|(name, _)| name.starts_with("FAULT_"));
    command.arg("env").args(settings.map(|(name, value)| format!("{name}={value}")));
    // The build may be on a file system of its own.
    command.args([sandbox, "--keep"]).arg(own.ancestors().nth(2).unwrap()).args([
        "env",
        "-C",
        "/",
        "TMPDIR=/tmp",
    ]);
    let ran = command.arg(&own).args([NAME, "--exact", "--nocapture"]).current_dir("/").output().unwrap();
    let said = String::from_utf8_lossy(&ran.stdout);
    assert!(
        ran.status.success() && said.contains("1 passed"),
        "{said}{}",
        String::from_utf8_lossy(&ran.stderr)
    );
    said.lines()
        .filter(|line| line.contains("Recovery") || line.contains("Targets"))
        .for_each(|line| println!("{line}"));
}

/// Stops the load even if the trial panics.
struct Ending<'a>(&'a AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

#[test]
fn nothing_runs_twice_no_return_is_lost_and_the_fleet_recovers() {
    if std::env::var_os("IN_SANDBOX").is_none() {
        return run_in_sandbox();
    }
    let setting = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let (mut trial, is_over) = (Trial::new(setting("FAULT_SEED", 1)), AtomicBool::new(false));
    let taken = thread::scope(|scope| {
        let (ending, is_over) = (Ending(&is_over), &is_over);
        let loads = MASTERS.map(|node| {
            let (fleet, random) = (&trial.cluster.fleet, trial.random.fork());
            let (folder, model) = (fleet.path(node), job(fleet, "*", "cmd.run"));
            scope.spawn(move || load(folder, model, random, is_over))
        });
        for _ in 0..setting("FAULT_ROUNDS", 1) {
            let mut faults =
                [Fault::Kill, Fault::Partition, Fault::PartitionFromDatabase, Fault::DatabaseRestart];
            trial.random.shuffle(&mut faults);
            for fault in faults {
                sleep(Duration::from_millis(trial.random.u64(500..2000)));
                trial.strike(fault);
            }
        }
        drop(ending);
        loads.map(|load| load.join().unwrap()).concat()
    });
    // The reactor takes events in order, so once it has reacted to this it has dealt with all.
    let last = Command::Fire { events: vec![Event::new("trial", Data::map([("n", "last")]))] };
    ask_at(&trial.cluster.fleet.path(MASTERS[1]), &last).unwrap();
    until("the last event is reacted to", || trial.cluster.fleet.read("a.ledger").contains("eventlast"));
    until("every target is settled", || {
        ask(&trial.cluster.fleet, &Command::ActiveJobs {}).unwrap().is_empty()
    });

    let (verdicts, marks) = trial.audit();
    trial
        .recoveries
        .iter()
        .for_each(|(fault, seconds)| println!("Recovery from {fault:?}, in seconds: {seconds:?}"));
    println!("Targets of {} jobs and reactions: {verdicts:?}", marks.len());
    assert_eq!(
        Vec::from_iter(taken.iter().filter(|mark| !marks.contains_key(*mark))),
        [""; 0],
        "these were taken, and are gone"
    );
    assert!(marks.values().all(|count| *count == 1), "an event was reacted to twice: {marks:?}");
    assert!(verdicts["Returned"] > 2 * marks.len(), "too few jobs ran to show anything: {verdicts:?}");
}
