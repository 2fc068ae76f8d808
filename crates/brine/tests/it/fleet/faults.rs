//! Jobs under a hail of faults. `FAULT_JOBS` and `FAULT_SEED` choose a longer or another run.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::time::Duration;

use brine_protocol::client::{Answer, Command, Progress, Submission};
use brine_protocol::{Batch, BatchSize, JobOrder};
use fastrand::Rng;
use rustix::process::Signal;

use super::operator::{ask, job, submit, targets};
use super::rig::{Fleet, MASTER, until};
use super::wire::Wire;

const MINIONS: [&str; 3] = ["a", "b", "c"];

struct Trial {
    fleet: Fleet,
    wires: Vec<Wire>,
    random: Rng,
    /// Each minion with the jobs that it had started, and not finished, when it was killed.
    interrupted: HashSet<(&'static str, String)>,
}

impl Trial {
    fn new(seed: u64) -> Self {
        let mut fleet = Fleet::of(&[]);
        let wires: Vec<_> = MINIONS.iter().map(|_| Wire::to(fleet.port)).collect();
        for (id, wire) in MINIONS.into_iter().zip(&wires) {
            fleet.add_behind(id, wire.port);
        }
        Self { fleet, wires, random: Rng::with_seed(seed), interrupted: HashSet::new() }
    }

    /// It appends its number to a file of the minion's, and returns that number.
    fn job(&mut self, number: u64) -> Submission {
        let pause = ["0", "0", "0", "0.05", "0.4"][self.random.usize(..5)];
        let script = format!("echo {number} >> $LEDGER; sleep {pause}; echo job{number}");
        let function =
            if self.random.u8(..8) == 0 { "state.single concurrent=True cmd.run" } else { "cmd.run" };
        let mut job = job(&self.fleet, "*", &format!("{function} '{script}'"));
        job.user = number.to_string().into();
        match self.random.u8(..10) {
            0..4 => job.queue_seconds = Some(3600),
            4 => job.batch = Some(Batch { size: BatchSize::Count(1), wait_seconds: 0.0, max_failures: None }),
            _ => {}
        }
        job
    }

    fn strike(&mut self) {
        let victim = self.random.usize(..MINIONS.len());
        let (wire, length) = (&self.wires[victim], Duration::from_millis(self.random.u64(100..1500)));
        match self.random.u8(..9) {
            0 => {
                self.fleet.stop(MASTER, Signal::KILL);
                self.fleet.start_master();
            }
            1 | 2 => self.kill(MINIONS[victim]),
            3 | 4 => wire.cut(),
            5 | 6 => wire.stall(length),
            _ => {
                wire.stall(length);
                wire.cut_at_minion();
            }
        }
    }

    fn kill(&mut self, id: &'static str) {
        self.fleet.stop(id, Signal::KILL);
        for file in fs::read_dir(self.fleet.path(&format!("{id}/var/cache/salt/minion/spool"))).unwrap() {
            let path = file.unwrap().path();
            if path.extension().is_some_and(|kind| kind == "job") && !path.with_extension("return").exists() {
                self.interrupted.insert((id, path.file_stem().unwrap().to_str().unwrap().into()));
            }
        }
        self.fleet.start(id);
    }

    fn stored_jobs(&self) -> Vec<JobOrder> {
        let order = |answer| if let Answer::Job { record } = answer { Some(record.order) } else { None };
        ask(&self.fleet, &Command::ListJobs {}).unwrap().into_iter().filter_map(order).collect()
    }

    /// Holds the store to what the minion really did, and counts its verdicts.
    fn audit(&self, id: &'static str, counts: &mut BTreeMap<String, usize>) {
        let (ledger, mut runs) = (self.fleet.read(&format!("{id}.ledger")), HashMap::new());
        ledger.lines().for_each(|number| *runs.entry(number).or_insert(0) += 1);
        for JobOrder { jid, user: number, .. } in self.stored_jobs() {
            let (runs, (progress, result)) =
                (runs.remove(&*number), targets(&self.fleet, &jid).remove(id).unwrap());
            let is_true = match progress {
                Progress::Returned => {
                    runs == Some(1) && format!("{result:?}").contains(&format!("'job{number}'"))
                }
                Progress::Undelivered => runs.is_none(),
                Progress::Lost => runs <= Some(1) && self.interrupted.contains(&(id, jid.to_string())),
                _ => false,
            };
            assert!(
                is_true,
                "job {number} ({jid}) is {progress:?} on {id}, and ran {runs:?} times: {result:?}"
            );
            *counts.entry(format!("{progress:?}")).or_default() += 1;
        }
        assert_eq!(runs, HashMap::new(), "{id} ran jobs that the master does not know");
    }
}

#[test]
fn no_job_runs_twice_and_every_target_is_reported_truthfully() {
    let setting = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let (jobs, mut trial) = (setting("FAULT_JOBS", 250), Trial::new(setting("FAULT_SEED", 1)));
    let mut faults = 0;
    for number in 0..jobs {
        let job = trial.job(number);
        submit(&trial.fleet, job).unwrap();
        if trial.random.u8(..12) == 0 {
            trial.strike();
            faults += 1;
        }
        std::thread::sleep(Duration::from_millis(trial.random.u64(..100)));
    }
    until("every target is settled", || ask(&trial.fleet, &Command::ActiveJobs {}).unwrap().is_empty());

    let mut counts = BTreeMap::new();
    MINIONS.into_iter().for_each(|id| trial.audit(id, &mut counts));
    println!("{jobs} jobs on {} minions, {faults} faults: {counts:?}", MINIONS.len());
    assert_eq!(counts.values().sum::<usize>(), jobs as usize * MINIONS.len());
    assert!(counts["Returned"] > jobs as usize, "too few jobs ran to show anything: {counts:?}");
}
