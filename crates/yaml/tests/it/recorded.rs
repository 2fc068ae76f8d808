//! The answers that `record_yaml.py` took from Salt.

use brine_value::{Dict, FromValue, Result, Value, json};
use brine_yaml::{Style, argument};

fn field<T: FromValue>(case: &Value, name: &str) -> T {
    T::from_value(case.get(name).unwrap_or_default()).unwrap()
}

/// Runs every case of one kind, and lists all that differ.
fn check(kind: &str, work: impl Fn(&str, &Value) -> Result<Value>) {
    let cases = include_str!("../answers.jsonl").lines().map(|line| json::load(line).unwrap());
    let cases: Vec<_> = cases.filter(|case| field::<String>(case, "kind") == kind).collect();
    assert!(!cases.is_empty());
    let differences: Vec<_> = (cases.iter())
        .map(|case| (case, work(&field::<String>(case, "text"), &field(case, "style"))))
        .filter(|(case, answer)| !agrees(case, answer))
        .map(|(case, answer)| format!("{case}\n  Brine: {:?}", answer.map_err(|error| error.to_string())))
        .collect();
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
}

fn agrees(case: &Value, answer: &Result<Value>) -> bool {
    match answer {
        Ok(value) => {
            case.get("repr") == Some(value.repr().into()) || case.get("dumped").as_ref() == Some(value)
        }
        Err(error) => {
            field::<Option<String>>(case, "problem").is_some_and(|problem| error.message().contains(&problem))
                && field::<Option<u32>>(case, "line").is_none_or(|line| error.places()[0].line == line)
        }
    }
}

#[test]
fn loads_as_salt_does() {
    check("load", |text, _| brine_yaml::load(text));
}

#[test]
fn loads_as_the_standard_says() {
    check("standard", |text, _| brine_yaml::load_standard(text));
}

#[test]
fn dumps_as_salt_does() {
    check("dump", |text, style| {
        let style = Style {
            flow: field(style, "default_flow_style"),
            sort_keys: field::<Option<bool>>(style, "sort_keys").unwrap_or(true),
            sort_ordered_dicts: false,
            width: field(style, "width"),
            indent: field(style, "indent"),
            allow_unicode: field::<Option<bool>>(style, "allow_unicode").unwrap_or(true),
            explicit_start: field(style, "explicit_start"),
            explicit_end: field(style, "explicit_end"),
            canonical: field(style, "canonical"),
            default_style: field::<Option<String>>(style, "default_style").and_then(|mut mark| mark.pop()),
        };
        brine_yaml::dump(&json::load(text)?, &style).map(Value::from)
    });
}

#[test]
fn dumps_anchors_sets_and_bytes_as_salt_does() {
    check("redump", |text, _| brine_yaml::dump(&brine_yaml::load(text)?, &Style::default()).map(Value::from));
}

#[test]
fn loads_json_as_python_does() {
    check("json-load", |text, _| json::load(text));
}

#[test]
fn dumps_json_as_python_does() {
    check("json-dump", |text, style| {
        let separators: Option<Vec<String>> = field(style, "separators");
        let style = json::Style {
            indent: field(style, "indent"),
            sort_keys: field(style, "sort_keys"),
            ensure_ascii: field::<Option<bool>>(style, "ensure_ascii").unwrap_or(true),
            separators: separators.map(|pair| (pair[0].clone(), pair[1].clone())),
        };
        json::dump(&json::load(text)?, &style).map(Value::from)
    });
}

#[test]
fn parses_arguments_as_salt_does() {
    check("argument", |text, _| {
        let args = argument::parse_all(&[text.into()]);
        Ok(Value::tuple([args.positional.into(), args.named.into_iter().collect::<Dict>().into()]))
    });
}
