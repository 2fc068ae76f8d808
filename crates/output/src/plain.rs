//! The outputters that print little beyond the values themselves.

use std::fmt::Write;

use brine_text::{lines, pprint};
use brine_value::{Result, Value};

use crate::Options;
use crate::nested::{self, sorted_pairs};
use crate::options::Indent;
use crate::palette::Color;

/// Each line of each answer after the id of its minion, for grep.
pub(crate) fn txt(data: &Value, _: &Options) -> Result<String> {
    let Value::Dict(answers) = data else {
        return Ok(data.as_str().map_or_else(|| pprint::format(data, 1), str::to_owned));
    };
    let mut out = String::new();
    for (minion, answer) in answers.pairs() {
        let text = answer.to_str();
        for line in lines::split(&text, false) {
            _ = writeln!(out, "{minion}: {line}");
        }
    }
    Ok(out)
}

pub(crate) fn pprint(data: &Value, options: &Options) -> Result<String> {
    Ok(pprint::format(data, if let Indent::Spaces(spaces) = options.indent { spaces } else { 1 }))
}

/// Each answer, or each item of a list, on a line of its own.
pub(crate) fn values_only(data: &Value, options: &Options) -> Result<String> {
    let Value::Dict(answers) = data else { return nested::format(data, options) };
    let mut out = String::new();
    for answer in answers.values() {
        for item in answer.as_list().map_or_else(|| vec![answer.clone()], |items| items.to_vec()) {
            _ = writeln!(out, "{item}");
        }
    }
    Ok(out)
}

/// Why minions gave no answer, in red.
pub(crate) fn no_return(data: &Value, options: &Options) -> Result<String> {
    let mut out = String::new();
    add_reasons(&mut out, data, 0, options);
    Ok(out)
}

fn add_reasons(out: &mut String, value: &Value, indent: usize, options: &Options) {
    let paint = |color, text: &str| {
        options.palette.paint(color, format_args!("{:indent$}{}", "", options.harmless(text)))
    };
    if let Some(text) = value.as_str() {
        text.split('\n').for_each(|line| _ = writeln!(out, "{}", paint(Color::Red, line)));
    }
    for (key, inner) in value.as_dict().map(sorted_pairs).unwrap_or_default() {
        _ = writeln!(out, "{}:", paint(Color::Cyan, &key.to_str()));
        add_reasons(out, &inner, indent + 4, options);
    }
}
