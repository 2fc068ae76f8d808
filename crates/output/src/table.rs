//! The `table` outputter: each list as a ruled table, under the keys that lead to it.

use brine_value::{Dict, Result, Value};

use crate::Options;
use crate::nested::sorted_pairs;
use crate::palette::Color;

/// A cell's text wraps at the first space that would bring it to this width.
const WRAP_WIDTH: usize = 50;
const STEP: usize = 4;

pub(crate) fn format(data: &Value, options: &Options) -> Result<String> {
    let mut out = String::new();
    match (data.as_dict(), data.to_vec()) {
        (Some(dict), _) => add_sections(&mut out, dict, 0, options),
        (None, items) => add_table(&mut out, &items.unwrap_or_default(), STEP, options),
    }
    Ok(out)
}

fn add_sections(out: &mut String, dict: &Dict, indent: usize, options: &Options) {
    for (key, value) in sorted_pairs(dict) {
        let heading = options.palette.paint(Color::DarkGray, options.harmless(&key.to_str()));
        *out += &format!("{:indent$}{heading}:\n", "");
        options.palette.line(out, indent, Color::DarkGray, "----------");
        match (value.as_dict(), value.to_vec()) {
            (Some(inner), _) => add_sections(out, inner, indent + STEP, options),
            (None, items) => add_table(out, &items.unwrap_or_default(), indent + STEP, options),
        }
    }
}

fn add_table(out: &mut String, items: &[Value], indent: usize, options: &Options) {
    let wrapped = |row: Vec<Value>| row.iter().map(|cell| wrap(&options.harmless(&cell.to_str()))).collect();
    let rows: Vec<Vec<Vec<String>>> = rows(items).into_iter().map(wrapped).collect();
    let Some(columns) = rows.iter().map(Vec::len).max().filter(|&count| count > 0) else { return };
    let width = |column: usize| {
        let lines = rows.iter().filter_map(|row| row.get(column)).flatten();
        lines.map(|line| line.chars().count()).max().unwrap_or_default()
    };
    let widths: Vec<usize> = (0..columns).map(width).collect();
    let rule = "-".repeat(widths.iter().map(|width| width + " | ".len()).sum::<usize>() + 1);
    options.palette.line(out, indent, Color::LightGray, &rule);
    for row in &rows {
        for line in 0..row.iter().map(Vec::len).max().unwrap_or_default() {
            let text =
                |column: usize| row.get(column).and_then(|cell| cell.get(line)).map_or("", String::as_str);
            let cells: Vec<_> =
                widths.iter().enumerate().map(|(column, &width)| centre(text(column), width)).collect();
            options.palette.line(out, indent, Color::White, format_args!("| {} |", cells.join(" | ")));
        }
        options.palette.line(out, indent, Color::LightGray, &rule);
    }
}

/// Dicts go under a row of the first one's keys.
fn rows(items: &[Value]) -> Vec<Vec<Value>> {
    let Some(first) = items.first().and_then(Value::as_dict) else {
        return items.iter().map(Value::one_or_many).collect();
    };
    let keys: Vec<_> = sorted_pairs(first).into_iter().map(|(key, _)| key).collect();
    let cells = |item: &Value| keys.iter().map(|key| item.get(key).unwrap_or_else(|| "".into())).collect();
    let labels: Vec<Value> = keys.iter().map(|key| label(&key.to_str()).into()).collect();
    [labels].into_iter().chain(items.iter().map(cells)).collect()
}

/// `first_name` as `First Name`.
fn label(key: &str) -> String {
    let mut label = String::new();
    for letter in key.replace('_', " ").chars() {
        match label.ends_with(char::is_alphabetic) {
            true => label.extend(letter.to_lowercase()),
            false => label.extend(letter.to_uppercase()),
        }
    }
    label
}

fn wrap(text: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for paragraph in text.split('\n') {
        let mut words = paragraph.split(' ');
        let mut line = words.next().unwrap_or_default().to_owned();
        for word in words {
            if line.chars().count() + word.chars().count() >= WRAP_WIDTH {
                lines.push(std::mem::take(&mut line));
            } else {
                line.push(' ');
            }
            line += word;
        }
        lines.push(line);
    }
    lines
}

/// As Python's `str.center`, which puts an odd space on the left when the width is odd.
fn centre(text: &str, width: usize) -> String {
    let spare = width - text.chars().count();
    let left = spare / 2 + (spare & width & 1);
    format!("{}{text}{}", " ".repeat(left), " ".repeat(spare - left))
}
