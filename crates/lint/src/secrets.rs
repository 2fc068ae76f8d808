//! Keeps marked secrets out of findings.

use std::path::Path;

use brine_runtime::Rendered;
use brine_secrets::{Finder, MASK, Secrets};
use brine_value::{Data, Place, Result};

use crate::finding::Finding;
use crate::rules::YAML_TRAP;
use crate::site::read_text;

/// File by file, since values that are overridden, or meant for another minion, are quoted too.
pub fn mark_pillar_file(secrets: &Secrets, outcome: &Result<Rendered>) {
    match outcome {
        _ if !secrets.has_patterns() => {}
        Ok(rendered) => secrets.mark_listed(&rendered.data.freeze().unwrap_or_default()),
        // Its keys have no paths, so any value that the error quotes may be a listed one.
        Err(error) => {
            let lines = error.places().iter().filter_map(line_at).filter(|line| !line.contains('{'));
            for line in lines {
                let value = line.split_once(": ").map(|(_, value)| value.trim().trim_matches(['"', '\'']));
                secrets.mark(&value.map(Data::from).unwrap_or_default());
            }
        }
    }
}

fn line_at(place: &Place) -> Option<String> {
    let read = || {
        let text = read_text(Path::new(&*place.file))?;
        text.lines().nth((place.line as usize).checked_sub(1)?).map(str::to_owned)
    };
    place.source.as_deref().map(str::to_owned).or_else(read)
}

/// Gives each mark its line too, so that no report reads one from the disk.
pub fn hide(finder: &Finder, finding: &mut Finding) {
    // A number that YAML misreads is marked as it was read, and quoted as it was written.
    let is_misread = *finding.rule == YAML_TRAP && finder.text(finding.message.clone()) != finding.message;
    let written = finding.message.split(' ').nth(2).filter(|_| is_misread).map(str::to_owned);
    let hidden = |text: &str| {
        finder.text(written.as_ref().map_or_else(|| text.to_owned(), |word| text.replace(word, MASK)))
    };
    finding.message = hidden(&finding.message);
    finding.fix = hidden(&finding.fix);
    for mark in &mut finding.marks {
        mark.label = hidden(&mark.label);
        mark.place.source = line_at(&mark.place).map(|line| hidden(&line).into());
    }
}
