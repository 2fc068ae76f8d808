//! Salt's filters and Python's methods, against the answers that `expressions/record_expressions.py` took from Salt.

use std::collections::BTreeSet;

use brine_text::regex::{Flags, Match, Regex};
use brine_value::{Value, dict, json};

use crate::node::{context, template};

#[test]
fn expressions_print_what_salt_prints() {
    let context = context(dict! {});
    let mut mismatches = Vec::new();
    for line in include_str!("../expressions/answers.jsonl").lines() {
        let expected = json::load(line).unwrap();
        let expression = expected.get("expression").unwrap();
        let source = format!("{}{{{{ {expression} }}}}", include_str!("../expressions/preamble.jinja"));
        let (field, text) = match context.render_text(&template(&source), "jinja") {
            Ok(output) => ("output", output),
            Err(error) => ("error", error.message().to_owned()),
        };
        if expected.get(field) != Some(Value::from(&text)) {
            mismatches.push(format!("{line}\n  but the {field} was {text}"));
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[test]
fn what_would_exhaust_memory_meets_a_limit() {
    let context = context(dict! {});
    for expression in [
        "'a'.ljust(10**12)",
        "'a'.zfill(10**30)",
        "'\t'.expandtabs(10**12)",
        "('a' * 100000).replace('a', 'b' * 100000)",
        "(1).to_bytes(10**12)",
        "'10.0.0.0/8' | network_hosts",
        "[1] | product(repeat=10**12)",
        "(10**12) | random_str",
        "cycle | flatten",
        "{'a': cycle} | json_encode_dict",
        "{'a': {'b': cycle}} | xml",
        "1 | json_query('(' * 5000)",
    ] {
        let source = format!("{{% set cycle = [] %}}{{% do cycle.append(cycle) %}}{{{{ {expression} }}}}");
        let message = context.render_text(&template(&source), "jinja").unwrap_err().message().to_owned();
        assert!(
            ["more than", "longer than", "cycle"].iter().any(|words| message.contains(words)),
            "{expression}: {message}"
        );
    }
}

#[test]
fn any_arguments_give_an_answer_or_an_error() {
    let values = [
        "None",
        "true",
        "0",
        "-3",
        "7",
        "2**70",
        "1.5",
        "''",
        "'é'",
        "'a:1 b'",
        "'%é'",
        "'é'.encode()",
        "[]",
        "[1, 'a', [2]]",
        "('a', 'b')",
        "{'a': {'b': 1}}",
        "nothing",
        "'a' | safe",
        "'ab' | unique",
    ];
    // Every filter and method in the recorded expressions, none of which reaches the network.
    let recorded =
        concat!(include_str!("../expressions/filters.txt"), include_str!("../expressions/methods.txt"));
    let uses = Regex::new(r"(?:\| map\('|\| )([a-z]\w+)|(\.[a-z_]+)\(", Flags::NONE).unwrap();
    let call = |found: &Match| {
        found.group(1).map_or_else(|| found.group(2).unwrap().into(), |filter| format!(" | {filter}"))
    };
    let calls: BTreeSet<String> = uses.find_all(recorded).unwrap().iter().map(call).collect();
    let context = context(dict! {});
    let mut rng = fastrand::Rng::with_seed(1);
    for call in calls {
        for _ in 0..40 {
            let count = rng.usize(..4);
            let mut value = || values[rng.usize(..values.len())];
            let arguments: Vec<_> = (0..count).map(|_| value()).collect();
            let source = format!("{{{{ ({}){call}({}) }}}}", value(), arguments.join(", "));
            let error = context.render_text(&template(&source), "jinja").err();
            assert!(error.is_none_or(|error| !error.places().is_empty()), "{source}");
        }
    }
}
