//! Changes of daylight saving and zone, clocks that are set, and suspends.

use std::time::Duration;

use fastrand::Rng;
use jiff::tz::TimeZone;

use crate::simulation::Simulation;

#[test]
fn a_skipped_hour_runs_once_and_so_does_a_repeated_one() {
    let (spring, autumn) = ("2030-03-10T00:45", "2030-11-03T00:45");
    for (start, options, expected) in [
        (spring, "when: 2:30am", "10/03:00"),
        (spring, "cron: '*/30 1-3 * * *'", "10/01:00 10/01:30 10/03:00 10/03:30"),
        (spring, "hours: 2", "10/00:45 10/03:45 10/05:45"),
        (autumn, "when: 1:30am", "03/01:30"),
        (autumn, "cron: '*/30 1-2 * * *'", "03/01:00 03/01:30 03/02:00 03/02:30"),
        (autumn, "hours: 1", "03/00:45 03/01:45 03/01:45 03/02:45 03/03:45"),
    ] {
        assert_eq!(Simulation::new(start, options).during(4), expected, "{options} from {start}");
    }
}

#[test]
fn after_lost_time_cron_runs_once_and_a_named_time_is_given_up() {
    for (options, expected) in [
        ("cron: '@hourly'", "10/06:30 10/07:00"),
        ("when: 8am", ""),
        ("once: 2030-01-08T00:00:00", ""),
        ("once: 2030-01-10T06:28:00", "10/06:30"),
        ("minutes: 45, run_on_start: False", "10/07:15"),
    ] {
        let mut simulation = Simulation::new("2030-01-07T06:30", options);
        simulation.jump(3 * 24 * 60);
        assert_eq!(simulation.during(1), expected, "{options}");
    }
}

#[test]
fn a_clock_that_was_far_ahead_does_not_stall_the_schedule() {
    let mut simulation = Simulation::new("2031-01-07T06:30", "when: 7am");
    assert_eq!(simulation.during(1), "07/07:00");
    simulation.jump(-4 * 60);
    assert_eq!(simulation.during(5), "");
    simulation.jump(-365 * 24 * 60);
    assert_eq!(simulation.during(24), "08/07:00");
}

#[test]
fn times_follow_a_change_of_zone() {
    let mut simulation = Simulation::new("2030-01-07T06:00", "when: 1pm");
    simulation.now.zone = TimeZone::UTC;
    assert_eq!(simulation.during(12), "07/13:00");
}

#[test]
fn however_the_clock_jumps_nothing_runs_twice_or_in_a_burst() {
    for seed in 0..40 {
        let (mut rng, start) =
            (Rng::with_seed(seed), ["2030-03-09T20:00", "2030-11-02T20:00"][seed as usize % 2]);
        let (mut cron, mut interval) =
            (Simulation::new(start, "cron: '*/20 * * * *'"), Simulation::new(start, "minutes: 7"));
        let (mut by_cron, mut by_interval, mut latest) = (Vec::new(), Vec::new(), cron.now.wall);
        for _ in 0..12 {
            let behind = latest.duration_since(cron.now.wall).as_mins();
            let (jump, minutes) = (rng.i64(behind - 170..200), rng.u64(1..90));
            for (simulation, runs) in [(&mut cron, &mut by_cron), (&mut interval, &mut by_interval)] {
                simulation.jump(jump);
                runs.extend(simulation.runs(minutes).into_iter().map(|(now, _)| now));
            }
            latest = latest.max(cron.now.wall);
        }
        let periods: Vec<_> = by_cron.iter().map(|now| now.wall.as_second() / 1200).collect();
        assert!(!periods.is_empty() && periods.is_sorted_by(|a, b| a < b), "seed {seed}: {periods:?}");
        let steady =
            by_interval.iter().zip(0..).all(|(now, count)| now.steady == Duration::from_secs(420 * count));
        assert!(steady && by_interval.len() as u64 == interval.now.steady.as_secs() / 420 + 1, "seed {seed}");
    }
}
