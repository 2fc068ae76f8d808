//! Comments that silence findings: `# brine: ignore[rule]` and `# brine: ignore-file[rule]`.

use std::collections::HashMap;
use std::path::Path;

use brine_text::suggest;
use brine_value::{Place, Str};

use crate::finding::Finding;
use crate::rules::{self, BAD_SUPPRESSION};
use crate::site::read_text;

struct Comment {
    place: Place,
    /// `None` is the whole file.
    covers: Option<u32>,
    /// Empty is every rule.
    rules: Vec<String>,
}

/// Drops the findings that a comment covers, and adds one for each comment that names no rule.
pub fn apply(findings: &mut Vec<Finding>) {
    let mut files: HashMap<Str, Vec<Comment>> = HashMap::new();
    findings.retain(|finding| {
        !finding.marks.iter().map(|mark| &mark.place).any(|place| {
            let comments = files.entry(place.file.clone()).or_insert_with(|| comments_of(&place.file));
            comments.iter().any(|comment| {
                let is_named =
                    comment.rules.is_empty() || comment.rules.iter().any(|it| it == finding.rule.name);
                is_named && comment.covers.is_none_or(|line| line == place.line)
            })
        })
    });
    for comment in files.values().flatten() {
        for name in comment.rules.iter().filter(|name| rules::find(name).is_none()) {
            let fix = match suggest::closest(name, rules::ALL.iter().map(|rule| rule.name)) {
                Some(meant) => format!("did you mean '{meant}'?"),
                None => "`brine lint --rules` lists them".into(),
            };
            findings.push(
                BAD_SUPPRESSION
                    .finding(format!("There is no rule '{name}'"), fix)
                    .at(Some(comment.place.clone())),
            );
        }
    }
}

fn comments_of(file: &Str) -> Vec<Comment> {
    let text = read_text(Path::new(&**file)).unwrap_or_default();
    let read = |(line, source): (u32, &str)| {
        let (before, after) = source.split_once("brine: ignore")?;
        let code = before.trim_end().trim_end_matches('-').strip_suffix('#')?.trim_end_matches('{');
        let stands_alone = code.trim().is_empty();
        let (covers, after) = match after.strip_prefix("-file") {
            Some(after) => (None, after),
            None => (Some(line + u32::from(stands_alone)), after),
        };
        let listed =
            after.trim_start().strip_prefix('[').map(|rest| rest.split(']').next().unwrap_or_default());
        let rules =
            listed.iter().flat_map(|names| names.split(',')).map(|name| name.trim().to_owned()).collect();
        Some(Comment {
            place: Place { file: file.clone(), line, source: Some(source.into()) },
            covers,
            rules,
        })
    };
    (1..).zip(text.lines()).filter_map(read).collect()
}
