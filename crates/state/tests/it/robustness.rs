//! Bad input and interruptions end in an answer.

use brine_value::{Dict, List, Value, args, dict, list};
use fastrand::Rng;

use crate::Minion;

const WORDS: [&str; 8] = ["a", "b", "test", "test.nop", "nop", "sls", "id", "*"];
const KEYWORDS: [&str; 22] = [
    "name",
    "names",
    "order",
    "require",
    "require_in",
    "watch",
    "watch_in",
    "prereq",
    "prereq_in",
    "use",
    "use_in",
    "listen",
    "listen_in",
    "onfail",
    "onchanges_any",
    "creates",
    "umask",
    "fun",
    "__id__",
    "parallel",
    "failhard",
    "no_log",
];

fn anything(rng: &mut Rng, depth: u8) -> Value {
    let count = rng.usize(..3);
    match rng.u8(..if depth == 0 { 5 } else { 10 }) {
        0 => Value::None,
        1 => rng
            .choice([Value::from(i64::MAX), i64::MIN.into(), f64::NAN.into(), true.into(), 1.into()])
            .unwrap(),
        2..5 => rng.choice(WORDS).unwrap().into(),
        5..8 => (0..count).map(|_| anything(rng, depth - 1)).collect::<List>().into(),
        _ => (0..count).map(|_| (anything(rng, 0), anything(rng, depth - 1))).collect::<Dict>().into(),
    }
}

fn any_body(rng: &mut Rng) -> Value {
    if rng.u8(..10) == 0 {
        return anything(rng, 3);
    }
    let items: List =
        (0..rng.usize(..3)).map(|_| dict! { rng.choice(KEYWORDS).unwrap() => anything(rng, 2) }).collect();
    dict! { "test.succeed_with_changes" => items }.into()
}

#[test]
fn malformed_high_data_is_run_or_refused() {
    let minion = Minion::new();
    let (mut run, mut refused) = (0, 0);
    for seed in 0..5000 {
        let rng = &mut Rng::with_seed(seed);
        let high = dict! { "a" => any_body(rng), "b" => any_body(rng) };
        match rng.u8(..6) {
            0 => high.insert("__extend__", list![dict! { rng.choice(WORDS).unwrap() => any_body(rng) }]),
            1 => high.insert("__exclude__", anything(rng, 2)),
            _ => {}
        }
        match minion.run(&high) {
            Value::Dict(_) => run += 1,
            mistakes => refused += usize::from(mistakes.is_true()),
        }
    }
    assert_eq!(run + refused, 5000);
    assert!(run > 500 && refused > 500, "{run} ran and {refused} were refused");
}

#[test]
fn cancelling_ends_a_wait_and_fails_the_run() {
    let minion = Minion::new();
    let cancel = minion.context.job().cancel.clone();
    let retry = dict! { "retry" => dict! { "interval" => 3600 } };
    let high = dict! { "a" => dict! { "test.fail_without_changes" => list![retry] }, "b" => "test.nop" };
    let canceller = std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_millis(200));
        cancel.cancel();
    });
    // On a slow machine the job is cancelled before it starts, which is an error.
    if let Ok(answer) = minion.context.call("state.high", args![high]) {
        assert_eq!(answer.as_dict().map(Dict::len), Some(1), "{answer}");
        assert_eq!(minion.context.retcode(), 2);
    }
    canceller.join().unwrap();
}

/// Salt names a list's earlier targets again for each later one, which here would make a million requisites.
#[test]
fn long_lists_of_require_in_do_not_multiply() {
    let targets: List = (0..200).map(|number| dict! { "test" => format!("target{number}") }).collect();
    let high: Dict = (0..200).map(|number| (format!("target{number}"), "test.nop")).collect();
    for number in 0..50 {
        high.insert(
            format!("first{number}"),
            dict! { "test.nop" => list![dict! { "require_in" => &targets }] },
        );
    }
    let minion = Minion::new();
    let mut high = brine_state::compile::High::from_data(&high.into());
    assert!(high.check().is_ok());
    let program = high.compile(&minion.context).ok().unwrap();
    let lists = program.chunks.iter().filter_map(|chunk| chunk.low.get("require")?.to_vec());
    let requisites: usize = lists.map(|list| list.len()).sum();
    assert!((10_000..70_000).contains(&requisites), "{requisites}");
}
