//! The only way that a user's text enters a statement, and the reading of answers.

use brine_runtime::prelude::*;

pub fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Means the same whatever `standard_conforming_strings` is.
pub fn literal(text: &str) -> String {
    let prefix = if text.contains('\\') { "E" } else { "" };
    format!("{prefix}'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

/// ` KEYWORDS value`, or nothing if there is no value.
pub fn clause(keywords: &str, value: Option<&str>, quote: fn(&str) -> String) -> String {
    value.map(|value| format!(" {keywords} {}", quote(value))).unwrap_or_default()
}

/// The rows of CSV with a header line.
pub fn rows(csv: &str) -> Vec<Dict> {
    let (mut records, mut record, mut field) = (Vec::new(), Vec::new(), String::new());
    let (mut characters, mut quoted) = (csv.chars().peekable(), false);
    while let Some(character) = characters.next() {
        match character {
            '"' if quoted && characters.next_if_eq(&'"').is_some() => field.push('"'),
            '"' => quoted = !quoted,
            ',' if !quoted => record.push(std::mem::take(&mut field)),
            '\n' if !quoted => {
                record.push(std::mem::take(&mut field));
                records.push(std::mem::take(&mut record));
            }
            _ => field.push(character),
        }
    }
    let Some((header, records)) = records.split_first() else { return Vec::new() };
    records.iter().map(|record| header.iter().zip(record).collect()).collect()
}
