//! Input past a limit is refused, and input at it is not.

use brine_value::limits::{MAX_DEPTH, MAX_DIGITS};
use brine_value::{ErrorKind, List, Result, Value, json};
use brine_yaml::{Style, dump, load};

fn refusal<T: std::fmt::Debug>(outcome: Result<T>) -> String {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
    error.message().into()
}

/// Each level holds `width` aliases of the level before.
fn layers(first: &str, levels: usize, width: usize) -> String {
    let level = |n: usize| format!("- &a{n} [{}]\n", format!("*a{},", n - 1).repeat(width));
    format!("- &a0 {first}\n") + &(1..=levels).map(level).collect::<String>()
}

#[test]
fn an_alias_bomb_is_refused() {
    assert!(refusal(load(&layers("x", 30, 9))).contains("items"));
    assert!(refusal(load(&layers(&"x".repeat(100_000), 4, 9))).contains("bytes"));
    assert!(load(&layers("x", 6, 9)).is_ok());
}

#[test]
fn nesting_is_bounded() {
    let nested = |levels| "[".repeat(levels) + &"]".repeat(levels);
    for read in [load, json::load] {
        let deepest = read(&nested(MAX_DEPTH + 1)).unwrap();
        assert!(
            dump(&deepest, &Style::default()).is_ok()
                && json::dump(&deepest, &json::Style::default()).is_ok()
        );
        assert!(refusal(read(&nested(100_000))).contains("nested"));
    }
    assert!(refusal(load(&layers("x", MAX_DEPTH, 1))).contains("nested"));
}

#[test]
fn a_huge_number_is_refused() {
    for read in [load, json::load] {
        assert!(read(&"9".repeat(MAX_DIGITS)).is_ok());
        assert!(refusal(read(&"9".repeat(MAX_DIGITS + 1))).contains("digits"));
    }
}

#[test]
fn a_value_that_holds_itself_ends() {
    assert!(refusal(load("&a [*a]")).contains("holds itself"));
    let list = List::new();
    list.push(&list);
    let list = Value::List(list);
    assert_eq!(dump(&list, &Style::default()).unwrap(), "&id001\n- *id001\n");
    assert_eq!(
        json::dump(&list, &json::Style::default()).unwrap_err().message(),
        "Circular reference detected"
    );
}
