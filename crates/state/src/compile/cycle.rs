//! Names the states that wait for each other.

use brine_value::{Error, ErrorKind, dict};

use super::findings::{Findings, Spot};
use super::graph::{Graph, Need};
use super::{Chunk, Fault};
use crate::keywords::Requisite;

const PLACES_NAMED: usize = 12;

/// Reports one cycle, if there is any, and gives an edge of it with the step that this leaves.
pub fn report(chunks: &[Chunk], graph: &Graph, findings: &mut Findings) -> Option<(usize, Need)> {
    let cycle = find(graph);
    let closing = *cycle.last()?;
    let chunk_of = |step: usize| &chunks[graph.steps[step].chunk];
    let (mut links, mut spots, mut path) = (Vec::new(), Vec::new(), Vec::new());
    for (before, edge) in cycle {
        let dependant = chunk_of(edge.step());
        // The target of a `prereq` is made to require the state that names it.
        let is_implied = edge.kind == Requisite::Require && !dependant.low.contains("require");
        let keyword = if is_implied { Requisite::Prereq } else { edge.kind }.keyword();
        links.push(format!("({}, '{keyword}', {})", describe(dependant), describe(chunk_of(before))));
        spots.push(dependant.spot_of(keyword));
        path.push((dependant.id.clone(), keyword));
    }
    let error =
        Error::new(ErrorKind::Render, format!("Recursive requisites were found: {}", links.join(", ")))
            .with_hint("each of these states waits for the one before it; remove one of the requisites");
    let places = spots.into_iter().take(PLACES_NAMED).filter_map(|spot| findings.sources.place(spot));
    let error = places.fold(error, Error::at);
    findings.add(Fault::Cycle(path), Spot::default(), error);
    Some(closing)
}

fn describe(chunk: &Chunk) -> String {
    let description = dict! { "SLS" => chunk.home.sls.clone(), "ID" => &chunk.id };
    if chunk.name != chunk.id {
        description.insert("NAME", &chunk.name);
    }
    format!("{description:?}")
}

/// The first cycle that a depth-first search meets, as each step with the edge that leaves it.
fn find(graph: &Graph) -> Vec<(usize, Need)> {
    let mut is_on_path = vec![false; graph.steps.len()];
    let mut edges_followed = vec![0; graph.steps.len()];
    for start in 0..graph.steps.len() {
        let mut path = vec![start];
        while let Some(&step) = path.last() {
            let edge = graph.dependants[step].get(edges_followed[step]);
            is_on_path[step] = edge.is_some();
            let Some(next) = edge.map(|edge| edge.step()) else {
                path.pop();
                continue;
            };
            edges_followed[step] += 1;
            if is_on_path[next] {
                let cycle = path.into_iter().skip_while(|&step| step != next);
                return cycle.map(|step| (step, graph.dependants[step][edges_followed[step] - 1])).collect();
            }
            path.push(next);
        }
    }
    Vec::new()
}
