//! Commands that say for themselves whether they changed anything.

use brine_runtime::prelude::*;
use brine_text::shell;
use brine_value::json;

/// Replaces the comment and the changes by those that the command printed: a JSON object, or a last line
/// of `name=value` pairs.
pub fn reinterpret(outcome: Outcome) -> Outcome {
    let report = outcome.changes;
    let text = |stream| report.get(stream).map(|text| text.to_string()).unwrap_or_default();
    let stdout = text("stdout");
    if stdout.is_empty() {
        return Outcome::new(outcome.result, text("stderr"));
    }
    let (said, other_output) = match json::load(&stdout) {
        Ok(Value::Dict(said)) => (said, ""),
        Ok(_) => return Outcome::failed("script JSON output must be a JSON object (e.g., {})!"),
        Err(_) => {
            let (before, last_line) = stdout.trim_end().rsplit_once('\n').unwrap_or(("", &stdout));
            let Some(said) = parse_pairs(last_line) else {
                let comment =
                    "Failed parsing script output! Stdout must be JSON or a line of name=value pairs.";
                return Outcome::failed(comment).with_changes(report);
            };
            // Of a single line, Salt keeps all but the last character.
            let clipped = stdout.char_indices().last().map_or("", |(last, _)| &stdout[..last]);
            (said, if before.is_empty() { clipped } else { before })
        }
    };
    let changed = said.get("changed").map_or("no".into(), |changed| changed.to_string());
    let comment = said.remove("comment").map(|comment| comment.to_string()).unwrap_or_default();
    match changed.to_lowercase().as_str() {
        "true" | "yes" | "1" => {}
        "false" | "no" | "0" => return Outcome::new(outcome.result, comment),
        _ => return Outcome::failed(format!("Failed parsing boolean value: {changed}")).with_changes(report),
    }
    for (key, value) in report.pairs() {
        if !said.contains(&key) {
            said.insert(key, value);
        }
    }
    said.insert("stdout", other_output);
    Outcome::new(outcome.result, comment).with_changes(said)
}

fn parse_pairs(line: &str) -> Option<Dict> {
    let words = shell::split(line).ok()?;
    words.iter().map(|word| word.split_once('=')).collect()
}
