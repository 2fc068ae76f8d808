//! Common slips of the pen, which the parsers report by their effects. The lines around a finding show the cause.

use std::path::Path;

use brine_state::inspect::is_runners_keyword;
use brine_value::Place;

use super::{DUPLICATE_ID, MALFORMED, NO_EFFECT, TEMPLATE_SYNTAX, YAML_SYNTAX};
use crate::finding::Finding;
use crate::scan::is_identifier;
use crate::site::{next_line, read_text};

/// A fix, and the line to show if that is another.
type Advice = (String, Option<Place>);

/// With a fix for the slip, where one is recognised.
pub fn explained(mut finding: Finding) -> Finding {
    let advice = match finding.rule {
        rule if *rule == TEMPLATE_SYNTAX => in_tag(&finding),
        rule if *rule == YAML_SYNTAX => tight_dash(&finding).or_else(|| stripped_line_end(&finding)),
        rule if *rule == MALFORMED => beside_function(&finding)
            .or_else(|| bare_functions(&finding))
            .or_else(|| tight_dash(&finding))
            .or_else(|| stripped_line_end(&finding)),
        rule if *rule == DUPLICATE_ID => in_loop(&finding),
        rule if *rule == NO_EFFECT && finding.message.starts_with("The name of") => {
            let value = finding.line().split_once("name:").map_or("...", |(_, value)| value.trim());
            Some((format!("put it in quotes, as `- name: \"{value}\"`"), None))
        }
        _ => None,
    };
    let Some((fix, place)) = advice else { return finding };
    finding.fix = fix;
    if place.is_some() {
        finding.marks.clear();
    }
    finding.at(place)
}

fn content(place: &Place) -> &str {
    place.source.as_deref().unwrap_or_default().trim()
}

fn in_tag(finding: &Finding) -> Option<Advice> {
    finding.line().split("{%").skip(1).find_map(|tag| {
        let tag = tag.trim_start_matches(['-', '+', ' ']);
        if ["else if ", "elseif ", "elsif "].iter().any(|slip| tag.starts_with(slip)) {
            return Some(("write `{% elif ... %}`".into(), None));
        }
        let name = tag.split_once('=')?.0.trim();
        (is_identifier(name) && finding.message.contains(&format!("unknown tag '{name}'")))
            .then(|| (format!("write `{{% set {name} = ... %}}`"), None))
    })
}

/// `-user: root`.
fn tight_dash(finding: &Finding) -> Option<Advice> {
    let below =
        finding.place().filter(|_| finding.message.ends_with("not formed as a list")).and_then(next_line);
    finding.marks.iter().take(2).map(|mark| mark.place.clone()).chain(below).find_map(|place| {
        let (key, _) = content(&place).strip_prefix('-')?.split_once(':')?;
        let fix = is_identifier(key).then(|| format!("add a space after the dash, as in `- {key}:`"))?;
        Some((fix, Some(place)))
    })
}

/// `require:` in the column of `pkg.installed:`.
fn beside_function(finding: &Finding) -> Option<Advice> {
    let (key, _) = finding.line().trim().split_once(':')?;
    let is_misplaced = ["No function declared", "State '"].iter().any(|it| finding.message.starts_with(it));
    (is_misplaced && key != "test" && is_runners_keyword(key))
        .then(|| (format!("indent it under the state as `- {key}:`"), None))
}

/// YAML joins two lines with no colons into one text.
fn bare_functions(finding: &Finding) -> Option<Advice> {
    let first = next_line(finding.place().filter(|_| finding.message.contains("has whitespace"))?)?;
    let is_bare = |place: &Place| {
        content(place)
            .split_once('.')
            .is_some_and(|(module, name)| is_identifier(module) && is_identifier(name))
    };
    let fix = format!("end each function with `: []`, as in `{}: []`", content(&first));
    (is_bare(&first) && is_bare(&next_line(&first)?)).then_some((fix, Some(first)))
}

/// One line has given a key twice.
fn in_loop(finding: &Finding) -> Option<Advice> {
    let [again, first, ..] = &finding.marks[..] else { return None };
    let fix =
        "a loop writes this line more than once; put the loop's variable in the ID, as in `user-{{ name }}:`";
    (finding.message.contains("written twice")
        && again.place == first.place
        && content(&again.place).ends_with(':'))
    .then(|| (fix.into(), Some(again.place.clone())))
}

/// A `-%}` beside the line, which takes the line end and the next line's indentation.
fn stripped_line_end(finding: &Finding) -> Option<Advice> {
    let place = finding.place()?;
    let text = read_text(Path::new(&*place.file))?;
    let lines: Vec<_> = text.lines().collect();
    let at = |number: u32| lines.get((number as usize).checked_sub(1)?).copied();
    let is_yaml = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with("{%");
    let indent = |line: &str| line.len() - line.trim_start().len();
    (place.line.saturating_sub(1)..=place.line + 1).find_map(|number| {
        let tag = at(number).filter(|line| line.trim_end().ends_with("-%}"))?;
        let next = at(number + 1).filter(is_yaml)?;
        let reaches_back = tag.trim_start().starts_with("{%-") && at(number - 1).filter(is_yaml).is_some();
        let harm = match is_yaml(&tag) || reaches_back {
            true => "joins the next line to the one before",
            false if indent(tag) != indent(next) => "takes away the next line's indentation",
            false => return None,
        };
        Some((
            format!("this `-%}}` {harm}; write `%}}`"),
            Some(Place::quoting(place.file.clone(), number, &text)),
        ))
    })
}
