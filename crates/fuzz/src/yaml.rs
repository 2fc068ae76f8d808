//! A document, which is loaded, dumped and loaded again.

use brine_value::{ErrorKind, Value, json};
use brine_yaml::{Style, argument, dump, load, load_marked, load_standard};

use crate::{Target, accepted, options_and_text, records, seed};

pub const TARGET: Target = Target { name: "yaml", run, seeds };

fn run(input: &[u8]) -> bool {
    let (options, text) = options_and_text(input);
    match options >> 6 {
        1 => return accepted(load_standard(&text)),
        2 => return accepted(argument::parse(&text).freeze()),
        3 => return accepted(json::load(&text)),
        _ => {}
    }
    let Ok((value, _)) = load_marked(&text).map_err(|error| error.to_string()) else { return false };
    let style = Style {
        flow: [None, Some(true), Some(false), None][usize::from(options & 3)],
        canonical: options & 3 == 3,
        default_style: b"'\"|>".get(usize::from(!options >> 2 & 7)).copied().map(char::from),
        allow_unicode: options & 32 == 0,
        sort_keys: false,
        width: Some(20),
        ..Style::default()
    };
    // Freezing makes a list of a tuple, as dumping does.
    let shown = |value: &Value| value.freeze().ok().map(|data| data.thaw().repr());
    match dump(&value, &style) {
        Ok(dumped) => assert_eq!(shown(&load(&dumped).expect(&dumped)), shown(&value), "{dumped}"),
        Err(error) => assert_eq!(error.kind(), ErrorKind::Limit, "{error}"),
    }
    accepted(dump(&value, &Style::default()))
}

fn seeds() -> Vec<Vec<u8>> {
    let cases = records(include_str!("../../yaml/tests/answers.jsonl"));
    cases.filter_map(|case| Some(seed(0, case.get("text")?.as_str()?))).collect()
}
