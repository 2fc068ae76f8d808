//! Findings as text, JSON and SARIF.

mod sarif;
mod text;

use std::path::Path;

use brine_value::{Dict, Place, Result, Value, dict, json};

pub use self::sarif::sarif;
pub use self::text::text;
use crate::finding::{Finding, Mark, Severity};

/// From the current folder, for a file within it.
pub(crate) fn shown(file: &str) -> String {
    let current = std::env::current_dir().unwrap_or_default();
    let within = Path::new(file).strip_prefix(&current).ok().filter(|_| current.parent().is_some());
    within.map_or_else(|| file.into(), |path| path.display().to_string())
}

pub(crate) fn located(place: &Place) -> String {
    match place.line {
        0 => shown(&place.file),
        line => format!("{}:{line}", shown(&place.file)),
    }
}

/// A tree's text must not reach a terminal as commands for it.
pub(crate) fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect()
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn dump(value: Dict) -> Result<String> {
    json::dump(&value.into(), &json::Style { indent: Some(2), ensure_ascii: false, ..json::Style::default() })
}

fn count(findings: &[Finding], severity: Severity) -> usize {
    findings.iter().filter(|finding| finding.severity == severity).count()
}

pub(crate) fn describe_place(place: Option<&Place>) -> Dict {
    let line = place.map(|place| place.line).filter(|line| *line > 0);
    dict! { "file" => place.map(|place| shown(&place.file)), "line" => line }
}

pub fn json(findings: &[Finding]) -> Result<String> {
    let describe_mark = |mark: Option<&Mark>| {
        let description = describe_place(mark.map(|mark| &mark.place));
        description.insert("label", mark.map(|mark| &mark.label).filter(|label| !label.is_empty()));
        description
    };
    let describe = |finding: &Finding| {
        let description = dict! {
            "rule" => finding.rule.name,
            "severity" => finding.severity.name(),
            "message" => &finding.message,
            "fix" => &finding.fix,
        };
        description.update(&describe_mark(finding.marks.first()));
        description
            .insert("related", Vec::from_iter(finding.marks.iter().skip(1).map(Some).map(describe_mark)));
        description.insert("minions", Vec::from_iter(&finding.minions));
        Value::from(description)
    };
    dump(dict! {
        "version" => 1,
        "errors" => count(findings, Severity::Error),
        "warnings" => count(findings, Severity::Warning),
        "notes" => count(findings, Severity::Note),
        "findings" => Vec::from_iter(findings.iter().map(describe)),
    })
}
