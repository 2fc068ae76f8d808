//! Lines, in marks and in errors.

use brine_yaml::{load, load_marked};

#[test]
fn marks_give_the_line_of_each_key_and_item() {
    let (data, marks) =
        load_marked("base: &base\n  x: 1\n\nstate:\n  items:\n    - a\n\n    - b\n  <<: *base\n").unwrap();
    let lines = |id| (0..).map_while(|index| marks.line(id, index)).collect::<Vec<_>>();
    let state = data.get("state").unwrap();
    assert_eq!(lines(data.as_dict().unwrap().id()), [1, 4]);
    assert_eq!(lines(state.as_dict().unwrap().id()), [2, 5]);
    assert_eq!(lines(state.get("items").unwrap().as_list().unwrap().id()), [6, 8]);
}

#[test]
fn a_repeated_key_names_both_places() {
    let error = load("first: 0\nweb:\n  a: 1\nother: [2]\nweb:\n  b: 3\n").unwrap_err();
    assert_eq!(error.places().iter().map(|place| place.line).collect::<Vec<_>>(), [5, 2]);
    assert_eq!(error.places()[0].source.as_deref(), Some("web:"));
}

#[test]
fn a_tab_is_pointed_out() {
    assert!(load("a:\n\tb: 1\n").unwrap_err().hint().unwrap().contains("tab"));
}

#[test]
fn a_text_long_enough_for_a_second_thread_keeps_its_order_lines_and_errors() {
    let long: String = (0..20_000).map(|number| format!("key{number}: [{number}]\n")).collect();
    let (data, marks) = load_marked(&long).unwrap();
    let data = data.as_dict().unwrap();
    assert_eq!((data.len(), data.index_of("key12345")), (20_000, Some(12_345)));
    assert_eq!(marks.line(data.id(), 19_999), Some(20_000));
    let line_of_error = |text: String| load(&text).unwrap_err().places()[0].line;
    assert_eq!(line_of_error(format!("{long}a: b: c\n{long}")), 20_001);
    // Here the reader leaves while the parser still has most of the text before it.
    assert_eq!(line_of_error(format!("a: *unknown\n{long}")), 1);
}
