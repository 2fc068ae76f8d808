//! From SLS files to an ordered program. Nothing here runs a state.
//!
//! [`Gatherer`] renders files into [`High`] data, and [`High::compile`] takes that through `extend`, the
//! structural checks, the `_in` requisites and `exclude` to low chunks, their graph and their order.

mod cycle;
mod exclude;
mod extend;
mod findings;
mod gather;
mod graph;
mod high;
mod index;
mod low;
mod order;
mod parse;
mod reverse;
mod survey;
mod verify;

use std::rc::Rc;

use brine_runtime::View;
use brine_value::{Dict, Error, Str, Value};

pub use findings::{Sources, Spot};
pub use gather::Gatherer;
pub use graph::{Need, Step};
pub use high::High;
pub use index::Index;
pub use low::Chunk;
pub use survey::{Fault, Reference, Survey};

pub use crate::keywords::Requisite;

/// Everything found wrong in one stage. With any of these, nothing runs.
pub type Mistakes = Vec<Error>;

/// States, what each waits for, and the order in which they run.
pub struct Program {
    pub chunks: Vec<Chunk>,
    /// One for each chunk, at the same position, then a dry check for each target of a `prereq`.
    pub steps: Vec<Step>,
    /// Positions in `steps`. Every step comes after all that it needs.
    pub order: Vec<usize>,
    pub sources: Rc<Sources>,
}

impl Program {
    /// One state alone, whose requisites are not looked up.
    pub fn of_one(low: Dict) -> Self {
        let steps = vec![Step { chunk: 0, is_check: false, needs: Vec::new() }];
        Self { chunks: vec![Chunk::from_low(low)], steps, order: vec![0], sources: Rc::default() }
    }

    /// What `state.show_lowstate` prints. The target of a `prereq` appears for its check too.
    pub fn lowstate(&self) -> Vec<Value> {
        self.order.iter().map(|&step| self.chunk_of(step).low.clone().into()).collect()
    }

    /// The steps that one ID takes: each of its states, after all that it needs.
    pub fn order_for(&self, id: &str) -> Vec<usize> {
        let mut order = Vec::new();
        let mut needs_seen: Vec<Option<usize>> = vec![None; self.steps.len()];
        for &start in self.order.iter().filter(|&&step| &*self.chunk_of(step).id == id) {
            let mut path = Vec::from_iter(needs_seen[start].is_none().then_some(start));
            while let Some(&step) = path.last() {
                let seen = needs_seen[step].unwrap_or(0);
                needs_seen[step] = Some(seen + 1);
                match self.steps[step].needs.get(seen).map(|need| need.step()) {
                    Some(need) => path.extend(needs_seen[need].is_none().then_some(need)),
                    None => order.extend(path.pop()),
                }
            }
        }
        order
    }

    pub fn chunk_of(&self, step: usize) -> &Chunk {
        &self.chunks[self.steps[step].chunk]
    }
}

impl High {
    /// Takes every stage in turn, stopping after the first that finds a mistake.
    pub fn compile(mut self, view: &View) -> Result<Program, Mistakes> {
        self.findings.check()?;
        extend::apply(&mut self);
        self.verify()?;
        reverse::apply(&mut self, &disabled_requisites(view));
        self.findings.check()?;
        exclude::apply(&mut self);
        self.compile_as_written(view)
    }

    /// Checks the shape of every declaration.
    pub fn verify(&mut self) -> Result<(), Mistakes> {
        verify::check(self);
        self.findings.check()
    }

    /// Orders verified data without regard to `extend`, `exclude`, `use` or the `_in` requisites.
    pub fn compile_as_written(self, view: &View) -> Result<Program, Mistakes> {
        let Self { bodies, mut findings, .. } = self;
        let chunks = low::chunks(bodies, &mut findings);
        findings.check()?;
        link(view, chunks, findings)
    }
}

/// Orders chunks that were compiled elsewhere.
pub fn from_lows(view: &View, lows: Vec<Dict>) -> Result<Program, Mistakes> {
    link(view, lows.into_iter().map(Chunk::from_low).collect(), findings::Findings::default())
}

fn link(view: &View, chunks: Vec<Chunk>, mut findings: findings::Findings) -> Result<Program, Mistakes> {
    chunks.iter().for_each(|chunk| chunk.demote_idle_watches(view));
    let graph = graph::build(&chunks, &disabled_requisites(view), &mut findings);
    let order = order::sort(&chunks, &graph);
    if order.len() < graph.steps.len() {
        cycle::report(&chunks, &graph, &mut findings);
    }
    findings.check()?;
    Ok(Program { chunks, steps: graph.steps, order, sources: Rc::new(findings.sources) })
}

fn disabled_requisites(view: &View) -> Vec<Str> {
    let setting = view.opts().get("disabled_requisites").filter(Value::is_true);
    setting.iter().flat_map(Value::one_or_many).map(|keyword| keyword.to_str()).collect()
}

/// The first entry of a dict, which is how SLS files spell a pair: `- pkg: vim`.
pub fn first_entry(value: &Value) -> Option<(Value, Value)> {
    value.as_dict()?.entries().first().map(|(key, value)| (key.clone(), value.clone()))
}
