//! Why a state applies to a minion: the top entry, the includes, and what changed it from elsewhere.

use brine_pillar::top::Entry;
use brine_state::compile::{Chunk, Survey};
use brine_text::{glob, suggest};
use brine_value::Place;

use crate::bench::Bench;
use crate::recorder::Tree;
use crate::report::{located, printable};

const STATES_SHOWN: usize = 200;

pub fn explain(bench: &Bench, survey: &Survey, wanted: &str, is_highstate: bool) -> (String, bool) {
    let entries = if is_highstate { bench.top_entries(Tree::States, &mut Vec::new()) } else { Vec::new() };
    let chunks = &survey.program.chunks;
    let having = |test: &dyn Fn(&Chunk) -> bool| {
        Vec::from_iter((0..chunks.len()).filter(|&position| test(&chunks[position])))
    };
    let mut found = having(&|chunk| &*chunk.id == wanted || &*chunk.name == wanted);
    if found.is_empty() {
        found = having(&|chunk| chunk.sls_name() == wanted);
    }
    let mut blocks: Vec<_> =
        found.iter().take(STATES_SHOWN).map(|&position| describe(survey, position, &entries)).collect();
    blocks.extend(
        (found.len() > STATES_SHOWN).then(|| vec![format!("and {} more", found.len() - STATES_SHOWN)]),
    );
    if found.is_empty() {
        blocks.push(absence(bench, chunks, &entries, wanted));
    }
    let text = |lines: &Vec<String>| lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n");
    (blocks.iter().map(text).collect::<Vec<_>>().join("\n\n"), !found.is_empty())
}

fn at(place: Option<&Place>) -> String {
    place.map(|place| format!(", at {}", located(place))).unwrap_or_default()
}

/// Each entry that lists `sls`, with that line.
fn listing<'a>(entries: &'a [Entry], sls: &'a str) -> impl Iterator<Item = (&'a Entry, Option<&'a Place>)> {
    entries.iter().filter_map(move |entry| {
        let (_, place) = entry.names.iter().find(|(name, _)| glob::matches(name, sls))?;
        Some((entry, place.as_ref()))
    })
}

fn describe(survey: &Survey, position: usize, entries: &[Entry]) -> Vec<String> {
    let (program, chunk) = (&survey.program, &survey.program.chunks[position]);
    let name = if chunk.name == chunk.id { String::new() } else { format!(" {}", chunk.name) };
    let mut lines = vec![format!("{}: {}.{}{name}", chunk.id, chunk.module, chunk.function)];

    let includers =
        chunk.low.get("__sls_included_from__").and_then(|names| names.to_vec()).unwrap_or_default();
    let mut files = vec![chunk.sls_name().to_owned()];
    files.extend(includers.iter().map(ToString::to_string));
    let trail: Vec<_> = program.sources.trail(chunk.spot()).collect();
    let saltenv = chunk.low.get("__env__").unwrap_or_default().to_str();
    for sls in files.iter().rev() {
        for (entry, place) in
            listing(entries, sls).filter(|(it, _)| matches!(it.applies, Ok(true)) && it.saltenv == saltenv)
        {
            lines.push(format!(
                "  the top file gives '{sls}' to '{}' in {}{}",
                entry.target,
                entry.saltenv,
                at(place)
            ));
        }
    }
    for (step, pair) in files.windows(2).enumerate().rev() {
        lines.push(format!("  '{}' includes '{}'{}", pair[1], pair[0], at(trail.get(step + 1))));
    }
    lines.push(format!("  '{}' declares it{}", chunk.sls_name(), at(trail.first())));
    for (_, spot) in survey.extensions.iter().filter(|(name, _)| *name == chunk.id || *name == chunk.name) {
        lines.push(format!("  it is extended{}", at(program.sources.place(*spot).as_ref())));
    }
    for key in
        chunk.low.keys().iter().map(|key| key.to_str()).filter(|key| chunk.spot_of(key) != chunk.spot())
    {
        let place = program.sources.place(chunk.spot_of(&key));
        if place.as_ref().zip(trail.first()).is_some_and(|(place, own)| place.file != own.file) {
            lines.push(format!("  its '{key}' comes from another file{}", at(place.as_ref())));
        }
    }
    for need in &program.steps[position].needs {
        let other = program.chunk_of(need.step());
        lines.push(format!("  it waits for '{}: {}', by {}", other.module, other.id, need.kind.keyword()));
    }
    lines
}

fn absence(bench: &Bench, chunks: &[Chunk], entries: &[Entry], wanted: &str) -> Vec<String> {
    let mut lines =
        vec![format!("No state of '{}' has the ID, name or SLS '{wanted}'.", bench.context.node().id)];
    for (entry, place) in listing(entries, wanted) {
        let outcome = if matches!(entry.applies, Ok(true)) {
            "but it declares no state itself"
        } else {
            "which does not match"
        };
        lines.push(format!("  the top file gives it to '{}'{}, {outcome}", entry.target, at(place)));
    }
    let known = chunks.iter().flat_map(|chunk| [&*chunk.id, &*chunk.name, chunk.sls_name()]);
    lines.extend(suggest::closest(wanted, known).map(|meant| format!("  did you mean '{meant}'?")));
    lines
}
