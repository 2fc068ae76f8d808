//! Whatever the requisites, they are honoured or their cycle is reported.

use std::collections::HashMap;

use brine_value::{Dict, List, Value, dict, list};
use fastrand::Rng;

use crate::Minion;

const FORWARD: [&str; 9] = [
    "require",
    "require_any",
    "watch",
    "watch_any",
    "onchanges",
    "onchanges_any",
    "onfail",
    "onfail_any",
    "onfail_all",
];
const REVERSE: [&str; 5] = ["require_in", "watch_in", "onchanges_in", "onfail_in", "prereq"];
const FUNCTIONS: [&str; 3] = ["nop", "succeed_with_changes", "fail_without_changes"];

/// States `s0`, `s1`, ... in which each `(before, after)` is spelt in some way that demands that order.
fn tree(rng: &mut Rng, count: usize, edges: &[(usize, usize)], reverse: &[&str]) -> Dict {
    let arguments: Vec<_> = (0..count).map(|_| Dict::new()).collect();
    for &(before, after) in edges {
        let (owner, keyword, target) = match rng.bool() {
            true => (after, rng.choice(FORWARD).unwrap(), before),
            false => (before, *rng.choice(reverse).unwrap(), after),
        };
        let id = Value::from(format!("s{target}"));
        let targets = arguments[owner].get(keyword).and_then(|it| it.as_list().cloned()).unwrap_or_default();
        targets.push(if rng.bool() { id } else { dict! { "test" => id }.into() });
        arguments[owner].insert(keyword, targets);
    }
    let state = |(number, arguments): (usize, Dict)| {
        let orders: [Value; 4] = [rng.i64(-3..20).into(), "first".into(), "last".into(), Value::None];
        arguments.insert("order", rng.choice(orders).unwrap());
        arguments.insert("parallel", rng.u8(..8) == 0);
        let items: List = arguments.pairs().into_iter().map(|(key, value)| dict! { key => value }).collect();
        items.push(rng.choice(FUNCTIONS).unwrap());
        (format!("s{number}"), dict! { "test" => items })
    };
    arguments.into_iter().enumerate().map(state).collect()
}

/// Edges that all go forwards along a shuffled line of the states.
fn acyclic_edges(rng: &mut Rng, count: usize) -> Vec<(usize, usize)> {
    let mut line: Vec<_> = (0..count).collect();
    rng.shuffle(&mut line);
    let pairs: Vec<_> =
        (0..rng.usize(..2 * count)).map(|_| (rng.usize(..count), rng.usize(..count))).collect();
    pairs.into_iter().filter(|(from, to)| from < to).map(|(from, to)| (line[from], line[to])).collect()
}

fn run_numbers(answer: &Value) -> HashMap<String, i64> {
    let reports = answer.as_dict().unwrap_or_else(|| panic!("refused: {answer}")).values();
    let field = |report: &Value, key: &str| report.get(key).unwrap();
    reports
        .iter()
        .map(|it| (field(it, "__id__").to_string(), field(it, "__run_num__").as_int().unwrap()))
        .collect()
}

#[test]
fn every_requisite_runs_before_its_dependant() {
    let minion = Minion::new();
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let count = rng.usize(2..14);
        let edges = acyclic_edges(rng, count);
        // The check for a `prereq` needs its target's requisites, which can close a cycle of its own.
        let high = tree(rng, count, &edges, &REVERSE[..4]);
        let numbers = run_numbers(&minion.run(&high));
        assert_eq!(numbers.len(), count, "seed {seed}: {high:?}");
        for (before, after) in edges {
            assert!(numbers[&format!("s{before}")] < numbers[&format!("s{after}")], "seed {seed}: {high:?}");
        }
    }
}

#[test]
fn with_prereq_every_state_is_reported_or_a_cycle_is() {
    let minion = Minion::new();
    let mut runs = 0;
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let count = rng.usize(2..10);
        let edges = acyclic_edges(rng, count);
        let high = tree(rng, count, &edges, &REVERSE[4..]);
        let answer = minion.run(&high);
        if !answer.to_string().contains("Recursive requisites were found: ({") {
            assert_eq!(run_numbers(&answer).len(), count, "seed {seed}: {high:?}");
            runs += 1;
        }
    }
    assert!(runs > 200, "only {runs} trees ran");
}

#[test]
fn every_cycle_is_reported() {
    let minion = Minion::new();
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let count = rng.usize(2..14);
        let mut edges = acyclic_edges(rng, count);
        let length = rng.usize(1..=count);
        edges.extend((0..length).map(|state| (state, (state + 1) % length)));
        let high = tree(rng, count, &edges, &REVERSE);
        let answer = minion.run(&high).to_vec().unwrap_or_else(|| panic!("seed {seed} ran: {high:?}"));
        assert!(answer[0].to_string().starts_with("Recursive requisites were found: ({"), "seed {seed}");
        assert_eq!(minion.context.retcode(), 1);
    }
}

#[test]
fn a_chain_of_100000_runs_from_its_far_end_and_its_cycle_is_found() {
    const COUNT: usize = 100_000;
    let requiring =
        |next: usize| dict! { "test" => list!["nop", dict! { "require" => list![format!("s{next}")] }] };
    let high: Dict = (0..COUNT).map(|number| (format!("s{number}"), requiring(number + 1))).collect();
    let minion = Minion::new();

    high.insert(format!("s{COUNT}"), "test.nop");
    let numbers = run_numbers(&minion.run(&high));
    assert_eq!((numbers[&format!("s{COUNT}")], numbers["s0"]), (0, COUNT as i64));

    high.insert(format!("s{COUNT}"), requiring(0));
    assert!(minion.run(&high).to_string().contains("Recursive requisites were found"));
}
