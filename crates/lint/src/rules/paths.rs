//! Two states that fight over one path, so that every run changes it.

use std::collections::HashMap;

use brine_state::compile::{Chunk, Program};
use brine_value::Value;

use super::{PATH_CONFLICT, is_conditional, known};
use crate::finding::Finding;

const CONTENTS: [&str; 6] =
    ["source", "contents", "contents_pillar", "contents_grains", "dataset", "dataset_pillar"];
/// Enough to find a fight, and few enough to stay linear where a loop makes thousands.
const RIVALS_COMPARED: usize = 8;

pub fn check(program: &Program) -> Vec<Finding> {
    let mut claims: HashMap<&str, Vec<(&Chunk, &str)>> = HashMap::new();
    let mut found = Vec::new();
    for chunk in program.chunks.iter().filter(|chunk| &*chunk.module == "file" && !is_conditional(chunk)) {
        let Some(wanted) = wanted_of(chunk) else { continue };
        let rivals = claims.entry(chunk.name.trim_end_matches('/')).or_default();
        let mut quarrels =
            rivals.iter().filter_map(|&(rival, its)| Some((rival, quarrel((rival, its), (chunk, wanted))?)));
        if let Some((rival, matter)) = quarrels.next() {
            let message = format!(
                "'{}' and '{}' both manage {}, and disagree on {matter}",
                rival.id, chunk.id, chunk.name
            );
            let finding = PATH_CONFLICT
                .finding(message, "let one state own the path, or change that one with 'extend'");
            let place = |chunk: &Chunk| program.sources.place(chunk.spot());
            found.push(finding.at(place(chunk)).also(place(rival), "also managed here"));
        }
        if rivals.len() < RIVALS_COMPARED {
            rivals.push((chunk, wanted));
        }
    }
    found
}

fn wanted_of(chunk: &Chunk) -> Option<&'static str> {
    Some(match &*chunk.function {
        "managed" | "serialize" => "file",
        "directory" => "folder",
        "symlink" => "link",
        // To clear a path before use, or after it, is a plan and no fight.
        "absent" if !["require", "watch", "order"].iter().any(|key| is_stated(chunk, key)) => "nothing",
        _ => return None,
    })
}

fn is_stated(chunk: &Chunk, key: &str) -> bool {
    chunk.spot_of(key) != chunk.spot()
}

fn quarrel(
    (first, first_wants): (&Chunk, &str),
    (second, second_wants): (&Chunk, &str),
) -> Option<&'static str> {
    let both = |key: &str| known(first, key).zip(known(second, key));
    let spelling = |value: Value| value.to_str().trim_start_matches('0').to_owned();
    let differs = |key: &str| both(key).is_some_and(|(one, other)| spelling(one) != spelling(other));
    match (first_wants, second_wants) {
        ("nothing", "nothing") => return None,
        ("nothing", _) | (_, "nothing") => {
            let is_in_turn = is_stated(first, "require") || is_stated(second, "require");
            return (!is_in_turn).then_some("whether it exists");
        }
        // `file.managed` and `file.directory` follow a link.
        ("link", "link") => return differs("target").then_some("its target"),
        ("link", _) | (_, "link") => return None,
        _ if first_wants != second_wants => return Some("whether it is a file or a folder"),
        _ => {}
    }
    let contents = |chunk: &Chunk| {
        let is_kept =
            chunk.low.get("replace").is_some_and(|it| !it.is_true()) || chunk.low.contains("merge_if_exists");
        CONTENTS.iter().find_map(|key| known(chunk, key).filter(|_| !is_kept))
    };
    if contents(first).zip(contents(second)).is_some_and(|(one, other)| one != other) {
        return Some("its contents");
    }
    [("mode", "its mode"), ("user", "its owner"), ("group", "its group")]
        .into_iter()
        .find(|(key, _)| differs(key))
        .map(|it| it.1)
}
