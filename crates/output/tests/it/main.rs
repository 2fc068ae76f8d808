//! The outputters against the text that Salt printed, and where they differ from it on purpose.

use std::path::Path;

use brine_output::{Options, format};
use brine_value::{Dict, ErrorKind, List, Value, dict};

fn print(outputter: &str, yaml: &str, opts: &Dict) -> String {
    format(outputter, &brine_yaml::load(yaml).unwrap(), &Options::from_opts(opts)).unwrap()
}

#[test]
fn prints_what_salt_prints() {
    let cases = brine_yaml::load(include_str!("../cases.yaml")).unwrap().get("cases").unwrap();
    let mut differences = Vec::new();
    for (name, case) in cases.as_dict().unwrap().pairs() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/printed/{name}.txt"));
        let expected = std::fs::read_to_string(path).unwrap();
        let options = Options::from_opts(
            &case.get("opts").and_then(|opts| opts.as_dict().cloned()).unwrap_or_default(),
        );
        let printed =
            format(&case.get("out").unwrap().to_str(), &case.get("data").unwrap(), &options).unwrap();
        if printed != expected {
            let first = printed.lines().zip(expected.lines()).find(|(ours, salts)| ours != salts);
            differences.push(format!("{name}: {first:?}"));
        }
    }
    assert!(differences.is_empty(), "Brine, then Salt:\n{}", differences.join("\n"));
}

#[test]
fn an_unknown_outputter_is_refused_with_the_known_ones() {
    let error = format("jsno", &Value::None, &Options::from_opts(&Dict::new())).unwrap_err();
    assert!(error.message().contains("highstate, json"));
    assert_eq!(error.hint(), Some("did you mean 'json'?"));
}

#[test]
fn no_part_of_a_report_drives_the_terminal() {
    let answer = r#"{"m\e": {"a\e_|-b\e_|-c\e_|-d\e": {result: "\e", changes: {"k\e": "v\e"}, comment: "\e",
        warnings: ["\e"], start_time: "\e", duration: "\e", __run_num__: 0}}, n: "\e"}"#;
    for mode in ["full", "terse"] {
        assert!(!print("highstate", answer, &dict! { "state_output" => mode }).contains('\x1b'));
    }
}

#[test]
fn a_minion_called_data_hides_no_other() {
    let answer =
        "{data: {a_|-b_|-c_|-d: {result: true, changes: {}, comment: '', __run_num__: 0}}, web: [broken]}";
    let text = print("highstate", answer, &Dict::new());
    assert!(text.contains("Summary for data") && text.contains("broken"));
}

#[test]
fn a_failure_keeps_the_name_red() {
    let answer = "web:
        a_|-b_|-c_|-d: {result: false, changes: {}, comment: '', __run_num__: 0}
        a_|-e_|-f_|-d: {result: null, changes: {}, comment: '', __run_num__: 1}";
    assert!(print("highstate", answer, &dict! { "color" => true }).starts_with("\x1b[0;31mweb:"));
}

#[test]
fn nested_leaves_out_neither_sets_nor_binary_data() {
    assert_eq!(
        print("nested", "{a: !!set {x}, b: !!binary /w==}", &Dict::new()),
        "a:\n    - x\nb:\n    b'\\xff'\n"
    );
}

#[test]
fn data_that_holds_itself_is_refused() {
    let list = List::new();
    list.push(&list);
    let error = format("nested", &list.into(), &Options::from_opts(&Dict::new())).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}
