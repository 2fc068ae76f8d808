//! SARIF 2.1.0, which code hosts show beside a change.

use brine_value::{Dict, Result, dict, list};

use super::{dump, shown};
use crate::finding::{Finding, Mark, Rule};
use crate::rules;

pub fn sarif(findings: &[Finding]) -> Result<String> {
    let driver = dict! {
        "name" => "brine lint",
        "version" => env!("CARGO_PKG_VERSION"),
        "rules" => Vec::from_iter(rules::ALL.iter().copied().map(rule)),
    };
    let run = dict! { "tool" => dict! { "driver" => driver }, "results" => Vec::from_iter(findings.iter().map(result)) };
    dump(
        dict! { "$schema" => "https://json.schemastore.org/sarif-2.1.0.json", "version" => "2.1.0", "runs" => list![run] },
    )
}

fn text(text: &str) -> Dict {
    dict! { "text" => text }
}

fn rule(rule: &Rule) -> Dict {
    dict! {
        "id" => rule.name,
        "shortDescription" => text(rule.summary),
        "defaultConfiguration" => dict! { "level" => rule.severity.name() },
    }
}

fn result(finding: &Finding) -> Dict {
    let related = finding.marks.iter().enumerate().skip(1).map(|(id, mark)| {
        let related = location(mark);
        related.insert("id", id);
        related
    });
    dict! {
        "ruleId" => finding.rule.name,
        "ruleIndex" => rules::ALL.iter().position(|rule| *rule == finding.rule),
        "level" => finding.severity.name(),
        "message" => text(&format!("{}\nFix: {}", finding.message, finding.fix)),
        "locations" => Vec::from_iter(finding.marks.first().map(location)),
        "relatedLocations" => Vec::from_iter(related),
        "properties" => dict! { "minions" => Vec::from_iter(&finding.minions) },
    }
}

fn location(Mark { place, label }: &Mark) -> Dict {
    let path = shown(&place.file);
    let parts: Vec<_> = path.split('/').map(|part| brine_text::url::quote(part.as_bytes(), false)).collect();
    let uri = format!("{}{}", if path.starts_with('/') { "file://" } else { "" }, parts.join("/"));
    let region = dict! { "startLine" => place.line.max(1) };
    let location = dict! { "physicalLocation" => dict! { "artifactLocation" => dict! { "uri" => uri }, "region" => region } };
    if !label.is_empty() {
        location.insert("message", text(label));
    }
    location
}
