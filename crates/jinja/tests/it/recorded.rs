//! Templates whose output, or error, was recorded from Jinja2 by `tests/templates/record_templates.py`.

use brine_jinja::Syntax;
use brine_value::{Dict, Value, dict, json};

use crate::fixture::Fixture;

pub fn cases() -> impl Iterator<Item = Value> {
    include_str!("../templates/answers.jsonl").lines().map(|line| json::load(line).unwrap())
}

fn syntax(options: &Dict) -> Syntax {
    let text = |name| options.get(name).map(|value| value.to_string());
    let delimiter = |name, default| text(name).map_or(default, Into::into);
    let usual = Syntax::default();
    Syntax {
        block_start_string: delimiter("block_start_string", usual.block_start_string),
        block_end_string: delimiter("block_end_string", usual.block_end_string),
        variable_start_string: delimiter("variable_start_string", usual.variable_start_string),
        variable_end_string: delimiter("variable_end_string", usual.variable_end_string),
        comment_start_string: delimiter("comment_start_string", usual.comment_start_string),
        comment_end_string: delimiter("comment_end_string", usual.comment_end_string),
        line_statement_prefix: text("line_statement_prefix"),
        line_comment_prefix: text("line_comment_prefix"),
        trim_blocks: options.contains("trim_blocks"),
        lstrip_blocks: options.contains("lstrip_blocks"),
        keep_trailing_newline: options.contains("keep_trailing_newline"),
        newline_sequence: if options.contains("newline_sequence") { "\r\n" } else { "\n" },
        omitted_line: None,
    }
}

pub fn fixture(case: &Value) -> Fixture {
    let part = |name| case.get(name).and_then(|part| part.as_dict().cloned()).unwrap_or_default();
    Fixture {
        variables: dict! { "given" => "outer" },
        syntax: syntax(&part("options")),
        is_lenient: part("options").contains("lenient"),
        ..Fixture::with_files(part("files"))
    }
}

#[test]
fn templates_give_what_jinja2_gives() {
    let mut differences = Vec::new();
    for case in cases() {
        let template = case.get("template").unwrap().to_str();
        let (part, ours) = match fixture(&case).render(&template) {
            Ok((output, _)) => ("output", output),
            Err(error) => ("error", error.message().into()),
        };
        if case.get(part) != Some(ours.as_str().into()) {
            differences.push(format!("{case}\n  but the {part} is {ours:?}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
