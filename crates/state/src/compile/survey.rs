//! Compiling past mistakes, for tools that report all of them at once. No such program is ever run.

use std::rc::Rc;

use brine_runtime::View;
use brine_value::{Error, Place, Str, Value};

use super::findings::{Findings, Spot};
use super::{Chunk, High, Index, Program, cycle, disabled_requisites, first_entry};
use super::{exclude, extend, graph, low, order, reverse, verify};

/// Each takes a search through the whole graph.
const MAX_CYCLES: usize = 50;

/// What kind of mistake the compiler found.
#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// A file did not render.
    Unrendered,
    /// A run or an `include` names a file that cannot be had.
    MissingFile,
    Malformed,
    /// With the place of the first declaration.
    DuplicateId(Str, Option<Place>),
    MissingTarget(Reference),
    /// The IDs, each of which waits by its requisite for the one before it.
    Cycle(Vec<(Str, &'static str)>),
    /// Salt passes over it in silence, and a run only logs it.
    Ignored,
}

/// The `pkg: vim` under a `require`, say.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    /// A requisite, `extend`, or `_in` for any of those requisites.
    pub keyword: &'static str,
    /// A state module, `id` or `sls`.
    pub kind: Str,
    pub name: Str,
}

pub struct Survey {
    /// The states that are sound enough to be ordered.
    pub program: Program,
    pub faults: Vec<(Fault, Error)>,
    /// Each name under an `extend`, with where it is written.
    pub extensions: Vec<(Str, Spot)>,
}

impl High {
    /// Takes every stage of [`Self::compile`], leaving out what is found wrong and going on.
    pub fn survey(mut self, view: &View) -> Survey {
        self.findings.keep_warnings();
        let extensions = self.extensions.iter().map(|(id, body)| (id.to_str(), body.spot)).collect();
        let disabled = disabled_requisites(view);
        extend::apply(&mut self);
        verify::set_aside_unsound(&mut self);
        reverse::apply(&mut self, &disabled);
        exclude::apply(&mut self);

        let Self { bodies, mut findings, .. } = self;
        let chunks = low::chunks(bodies, &mut findings);
        chunks.iter().for_each(|chunk| chunk.demote_idle_watches(view));
        let mut graph = graph::build(&chunks, &disabled, &mut findings);
        for _ in 0..MAX_CYCLES {
            let Some((before, edge)) = cycle::report(&chunks, &graph, &mut findings) else { break };
            graph.cut(before, edge.step());
        }
        let order = order::sort(&chunks, &graph);
        check_listeners(&chunks, &mut findings);
        let faults = findings.take_faults();
        let program = Program { chunks, steps: graph.steps, order, sources: Rc::new(findings.sources) };
        Survey { program, faults, extensions }
    }
}

/// A run looks these up only at its end, and only if something changed.
fn check_listeners(chunks: &[Chunk], findings: &mut Findings) {
    let index = Index::new(chunks);
    for (chunk, keyword) in chunks.iter().flat_map(|chunk| [(chunk, "listen"), (chunk, "listen_in")]) {
        for entry in
            chunk.low.get(keyword).iter().flat_map(Value::one_or_many).filter(|entry| !entry.is_none())
        {
            let (kind, name) = first_entry(&entry).unwrap_or_else(|| ("id".into(), entry.clone()));
            let (kind, name) = (kind.to_str(), name.to_str());
            if index.find(&kind, &name).is_empty() {
                let sentence = format!("Referenced state {kind}: {name} does not exist");
                let hint = findings.advise(|| index.advice(&kind, &name));
                let spots = Spot::within(&entry).into_iter().chain([chunk.spot_of(keyword)]);
                let fault = Fault::MissingTarget(Reference { keyword, kind, name });
                findings.fault(fault, findings.sources.first_known(spots), sentence, hint);
            }
        }
    }
}
