//! What holds for any input.

use brine_value::{Value, json};
use brine_yaml::{Style, argument, dump, load};
use fastrand::Rng;

const TOKENS: [&str; 44] = [
    "a",
    "0",
    "1",
    "-",
    ".",
    ":",
    "_",
    "e",
    "x",
    "on",
    "~",
    "=",
    "<<",
    " ",
    "\n",
    "\r",
    "\t",
    "\n  ",
    ": ",
    "- ",
    "? ",
    "[",
    "]",
    "{",
    "}",
    ",",
    "#",
    "'",
    "\"",
    "\\",
    "\\u",
    "|",
    ">",
    "&a ",
    "*a",
    "!!int ",
    "!!float ",
    "!!binary ",
    "---",
    "é",
    "😀",
    "\0",
    "\u{85}",
    "\u{feff}",
];

fn text(rng: &mut Rng) -> String {
    (0..rng.usize(..12)).map(|_| TOKENS[rng.usize(..TOKENS.len())]).collect()
}

fn value(rng: &mut Rng, depth: usize) -> Value {
    match rng.u8(..if depth < 3 { 8 } else { 6 }) {
        0 => rng.bool().then(|| rng.bool()).into(),
        1 => rng.u64(..).into(),
        2 => f64::from_bits(rng.u64(..)).into(),
        3..6 => text(rng).into(),
        6 => Value::List((0..rng.usize(..4)).map(|_| value(rng, depth + 1)).collect()),
        _ => Value::Dict((0..rng.usize(..4)).map(|_| (text(rng), value(rng, depth + 1))).collect()),
    }
}

#[test]
fn what_is_dumped_loads_back() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..3000 {
        let value = value(&mut rng, 0);
        let style = Style {
            flow: rng.bool().then(|| rng.bool()),
            sort_keys: false,
            allow_unicode: rng.bool(),
            ..Style::default()
        };
        let yaml = dump(&value, &style).unwrap();
        assert_eq!(load(&yaml).unwrap().repr(), value.repr(), "{yaml}");
        let style = json::Style {
            indent: rng.bool().then_some(2),
            ensure_ascii: rng.bool(),
            ..json::Style::default()
        };
        assert_eq!(json::load(&json::dump(&value, &style).unwrap()).unwrap().repr(), value.repr());
    }
}

#[test]
fn folding_keeps_a_long_indented_line() {
    let text = Value::from(format!("first\n{}", " word".repeat(30)));
    let yaml = dump(&text, &Style { default_style: Some('>'), ..Style::default() }).unwrap();
    assert_eq!(load(&yaml).unwrap(), text, "{yaml}");
}

#[test]
fn any_text_gives_a_value_or_an_error_with_a_line() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..20_000 {
        let text = text(&mut rng);
        for outcome in [load(&text), json::load(&text), json::load(&format!("\"{text}"))] {
            assert!(outcome.err().is_none_or(|error| !error.places().is_empty()), "{text:?}");
        }
        if load(&text).is_err() {
            assert_eq!(argument::parse(&text).as_str(), Some(&*text));
        }
    }
}
