//! What each option of an entry does.

use brine_schedule::{Entry, Surroundings};

use crate::simulation::{Simulation, data, entry};

/// A Monday.
const START: &str = "2030-01-07T06:00";

#[test]
fn each_option_shapes_the_runs_of_two_days() {
    let day = "range: {start: 8am, end: 5pm}";
    let lunch = "skip_during_range: {start: 11am, end: 1pm}";
    let (skip, extra) =
        ("skip_explicit: [{time: 2030-01-07T12:00:00}]", "run_explicit: [{time: 2030-01-07T15:00:00}]");
    for (options, expected) in [
        ("hours: 19.5, minutes: 30", "07/06:00 08/02:00 08/22:00"),
        ("hours: 19, minutes: '60'", "07/06:00 08/02:00 08/22:00"),
        ("days: 1, run_on_start: False", "08/06:00 09/06:00"),
        ("when: 5:00pm", "07/17:00 08/17:00"),
        ("when: [Tuesday 9am, teatime, 2029-01-01]", "07/16:00 08/09:00 08/16:00"),
        ("cron: 0 12 * * tue, run_on_start: True", "07/06:00 08/12:00"),
        ("once: 2030-01-08T10:00:00", "08/10:00"),
        ("once: 08.01.30 10, once_fmt: '%d.%m.%y %H'", "08/10:00"),
        ("once: 2030-01-07T05:59:00", ""),
        ("hours: 1, enabled: False", ""),
        ("hours: 12, after: 2030-01-07 12pm, until: 2030-01-08 5pm", "07/18:00 08/06:00"),
        (&format!("days: 1, {day}"), "07/08:00 08/08:00"),
        (&format!("days: 1, run_on_start: True, {day}"), "07/06:00 08/08:00"),
        ("hours: 30, range: {start: 5am, end: 5pm, invert: True}", "07/17:00 08/23:00"),
        (&format!("cron: 0 7-8 * * 1, {day}, skip_function: '!'"), "07/07:00! 07/08:00"),
        (&format!("cron: 0 10-12 * * 1, {lunch}"), "07/10:00"),
        (&format!("cron: 0 10-12 * * 1, {lunch}, run_after_skip_range: True"), "07/10:00 07/13:00"),
        (&format!("when: 12pm, {skip}, {extra}"), "07/15:00 08/12:00"),
        (&format!("hours: 6, until: 2030-01-08, {skip}"), "07/06:00 07/18:00"),
    ] {
        assert_eq!(Simulation::new(START, options).during(48), expected, "{options}");
    }
}

#[test]
fn a_splay_delays_each_run_within_its_bounds() {
    let runs = Simulation::new(START, "cron: '@hourly', splay: {start: 10, end: 20}").runs(24 * 60);
    let mut delays: Vec<_> = runs.iter().map(|(now, _)| now.wall.as_second() % 3600).collect();
    assert_eq!(delays.len(), 23);
    delays.dedup();
    assert!(delays.len() > 1 && delays.iter().all(|delay| (10..=20).contains(delay)), "{delays:?}");
}

#[test]
fn an_entry_keeps_its_place_until_its_times_change() {
    let mut simulation = Simulation::new(START, "hours: 3");
    assert_eq!(simulation.during(1), "07/06:00");
    simulation.set("hours: 3, args: [1]");
    assert_eq!(simulation.during(3), "07/09:00");
    simulation.set("hours: 4");
    assert_eq!(simulation.during(5), "07/10:00 07/14:00");
}

#[test]
fn an_interval_sleeps_until_its_time_and_a_spent_entry_for_ever() {
    let mut simulation = Simulation::new(START, "hours: 6");
    simulation.during(24);
    assert_eq!(simulation.wakings, 4);
    simulation.set("once: 2030-01-08T07:00:00");
    assert_eq!(simulation.during(2), "08/07:00");
    assert_eq!(simulation.timetable.pause(&simulation.now), None);
}

#[test]
fn maxrunning_holds_a_run_back() {
    for (options, runs) in [("", 0), ("maxrunning: 2", 0), ("maxrunning: 3", 1), ("jid_include: False", 1)] {
        let Simulation { mut timetable, now, .. } = Simulation::new(START, &format!("hours: 1, {options}"));
        assert_eq!(timetable.take_due(&now, |_| 2).len(), runs, "{options}");
    }
}

#[test]
fn the_schedules_own_settings_apply_to_each_entry() {
    let runs = |shared: &str| {
        let mut simulation = Simulation::new(START, "when: 1am");
        let surroundings = Surroundings { schedule: data(shared), ..Surroundings::default() };
        let entry =
            Entry::parse("other", &data("function: test.ping, when: 8am, enabled: True"), &surroundings);
        simulation.timetable.set(vec![entry.unwrap()], &simulation.now);
        simulation.during(6)
    };
    assert_eq!(runs("enabled: False"), "");
    assert_eq!(runs("splay: {start: 60, end: 60}"), "07/08:01");
    assert_eq!(runs("skip_during_range: {start: 7am, end: 9am}, skip_function: '!'"), "07/08:00!");
}

#[test]
fn a_mistake_is_named() {
    for (options, cause) in [
        ("cron: 0 25 * * *", "'25' is no hour"),
        ("when: 17:00", "put it in quotes"),
        ("when: 5pm, once: 2030-01-01T00:00:00", "together"),
        ("once: tomorrow", "could not be parsed"),
        ("minutes: 0", "interval is 0"),
        ("seconds: -1", "'seconds' must be a number"),
        ("days: 1.0e+300", "'days' must be a number"),
        ("hours: 1, splay: {start: 2, end: 1}", "Invalid Splay"),
        ("hours: 1, range: {start: 10pm, end: 6am}", "invert"),
        ("hours: 1, range: 8am", "start and end"),
        ("hours: 1, args: x", "not a list"),
    ] {
        let error = entry(options).unwrap_err().to_string();
        assert!(error.contains(cause), "{options}: {error}");
    }
    assert!(entry("hour: 1").unwrap().warnings[0].contains("'hour'"));
}
