//! Findings for a person to read.

use annotate_snippets::{AnnotationKind, Element, Level, Origin, Renderer, Snippet};
use indexmap::IndexMap;

use super::{count, counted, located, printable, shown};
use crate::finding::{Finding, Mark, Severity};

const MINIONS_NAMED: usize = 5;
const PLACES_OF_A_NOTE: usize = 5;

/// Errors and warnings one by one, then the notes by what they say, then the totals.
pub fn text(findings: &[Finding], has_colour: bool) -> String {
    let renderer = if has_colour { Renderer::styled() } else { Renderer::plain() };
    let mut notes: IndexMap<&str, Vec<&Finding>> = IndexMap::new();
    let mut blocks = Vec::new();
    for finding in findings {
        match finding.severity {
            Severity::Note => notes.entry(&finding.message).or_default().push(finding),
            _ => blocks.push(draw(&renderer, finding)),
        }
    }
    notes.sort_keys();
    blocks.extend(notes.values().map(|alike| list(alike)));
    let totals = [Severity::Error, Severity::Warning, Severity::Note]
        .map(|it| counted(count(findings, it), it.name()));
    blocks.push(if findings.is_empty() { "No mistakes found.".into() } else { totals.join(", ") });
    blocks.join("\n\n")
}

fn draw(renderer: &Renderer, finding: &Finding) -> String {
    let level = if finding.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let title = level.primary_title(printable(&finding.message)).id(finding.rule.name);
    let mut elements: Vec<Element> = Vec::new();
    for (position, mark) in finding.marks.iter().enumerate() {
        let (path, label) = (printable(&shown(&mark.place.file)), printable(&mark.label));
        let kind = if position == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
        elements.push(match line_of(mark) {
            Some(line) => {
                let span = kind.span(line.len() - line.trim_start().len()..line.len());
                let snippet = Snippet::source(line).line_start(mark.place.line as usize).path(path);
                snippet.annotation(span.label(Some(label).filter(|label| !label.is_empty()))).into()
            }
            None if position == 0 => Origin::path(printable(&located(&mark.place))).into(),
            None => Level::NOTE.message(format!("{label}: {}", printable(&located(&mark.place)))).into(),
        });
    }
    elements.extend(minions(finding).map(|minions| Level::NOTE.message(minions).into()));
    elements.push(Level::HELP.with_name("fix").message(printable(&finding.fix)).into());
    renderer.render(&[title.elements(elements)])
}

fn line_of(Mark { place, .. }: &Mark) -> Option<String> {
    Some(place.source.as_deref()?.trim_end().to_owned()).filter(|line| !line.is_empty())
}

fn minions(finding: &Finding) -> Option<String> {
    let named: Vec<_> = finding.minions.iter().take(MINIONS_NAMED).map(|id| printable(id)).collect();
    let more = finding.minions.len() - named.len();
    let more = if more > 0 { format!(" and {more} more") } else { String::new() };
    (!named.is_empty()).then(|| format!("on {}{more}", named.join(", ")))
}

fn list(alike: &[&Finding]) -> String {
    let Some(first) = alike.first() else { return String::new() };
    let mut lines = vec![format!("note[{}]: {}", first.rule.name, first.message)];
    let marks: Vec<_> = alike.iter().filter_map(|finding| finding.marks.first()).collect();
    let name = |mark: &&Mark| format!("  --> {} {}", located(&mark.place), mark.label).trim_end().to_owned();
    lines.extend(marks.iter().take(PLACES_OF_A_NOTE).map(name));
    if marks.len() > PLACES_OF_A_NOTE {
        lines.push(format!("  and {} more, which --format=json lists", marks.len() - PLACES_OF_A_NOTE));
    }
    lines.push(format!("  = fix: {}", first.fix));
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}
