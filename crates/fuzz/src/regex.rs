//! A pattern, a text to search, and a replacement.

use brine_text::regex::{Flags, Regex, escape};
use brine_value::{Result, Value};

use crate::{Target, accepted, fields, options_and_text, records, seed};

pub const TARGET: Target = Target { name: "regex", run, seeds };

/// Backtracking may take time that doubles with each character, as it does in Python.
const MAX_SUBJECT: usize = 10;

fn run(input: &[u8]) -> bool {
    let (options, text) = options_and_text(input);
    let [pattern, subject, replacement] = fields(&text);
    let subject = &subject[..subject.floor_char_boundary(MAX_SUBJECT)];
    accepted(search(pattern, options, subject, replacement))
}

fn search(pattern: &str, options: u8, subject: &str, replacement: &str) -> Result<()> {
    let regex = Regex::new(pattern, Flags::from_bits(i64::from(options) << 1))?;
    // Each way compiles an engine of its own, so one input tries one.
    match replacement {
        "" => _ = regex.split(subject, 0)?,
        "=" => assert!(regex.full_match(subject)?.is_none_or(|found| found.as_str() == subject)),
        "\\" => assert!(Regex::new(&escape(pattern), Flags::VERBOSE)?.full_match(pattern)?.is_some()),
        _ => _ = regex.replace(subject, replacement, 0)?,
    }
    Ok(())
}

fn seeds() -> Vec<Vec<u8>> {
    let join = |case: Value| {
        let [name, arguments, _] = &case.to_vec()?[..] else { return None };
        let texts: Vec<_> = arguments.to_vec()?.iter().map(Value::to_string).collect();
        let parts = match (name.as_str()?, &texts[..]) {
            ("matches", [pattern, subject]) => [pattern, subject, "="],
            ("split", [pattern, subject]) => [pattern, subject, ""],
            ("replace", [pattern, replacement, subject]) => [pattern.as_str(), subject, replacement],
            _ => return None,
        };
        Some(seed(0, parts.join("\0")))
    };
    records(include_str!("../../text/tests/it/answers.jsonl")).filter_map(join).collect()
}
