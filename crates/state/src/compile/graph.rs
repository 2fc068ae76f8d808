//! The graph of requisites.

use brine_value::{Str, Value};
use foldhash::HashMap;

use super::findings::{Findings, Spot};
use super::index::{Index, is_pattern};
use super::{Chunk, Fault, Reference, first_entry};
use crate::keywords::Requisite;

/// Pairs of a state and one that it depends on. `sls:` and wildcard requisites multiply them.
pub const MAX_NEEDS: usize = 20_000_000;

pub fn refuse_pairs(findings: &mut Findings, spot: Spot) {
    let sentence = format!("The requisites join more than {MAX_NEEDS} pairs of states");
    let hint = "let one 'test.nop' state require the many, and let the others require that one";
    findings.mistake(spot, sentence, hint);
}

/// The running of a chunk, or the dry check that tells a `prereq` whether it would change anything.
pub struct Step {
    pub chunk: usize,
    pub is_check: bool,
    pub needs: Vec<Need>,
}

/// One end of an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Need {
    step: u32,
    pub kind: Requisite,
}

impl Need {
    /// Two of these are held for each edge, so they are kept narrow.
    fn new(step: usize, kind: Requisite) -> Self {
        Self { step: step as u32, kind }
    }

    pub fn step(self) -> usize {
        self.step as usize
    }
}

pub struct Graph {
    pub steps: Vec<Step>,
    /// For each step, those that need it, in the order of their declaration.
    pub dependants: Vec<Vec<Need>>,
    /// The step that checks a chunk.
    checks: HashMap<usize, usize>,
    edges: usize,
}

pub fn build(chunks: &[Chunk], disabled: &[Str], findings: &mut Findings) -> Graph {
    let mut graph = Graph {
        steps: (0..chunks.len()).map(|chunk| Step { chunk, is_check: false, needs: Vec::new() }).collect(),
        dependants: vec![Vec::new(); chunks.len()],
        checks: HashMap::default(),
        edges: 0,
    };
    let index = Index::new(chunks);
    'chunks: for (position, chunk) in chunks.iter().enumerate() {
        for kind in Requisite::ALL {
            let Some(references) = chunk.low.get(kind.keyword()).filter(Value::is_true) else { continue };
            if disabled.iter().any(|name| &**name == kind.keyword()) {
                log::warn!("The {} requisite has been disabled, Ignoring.", kind.keyword());
                continue;
            }
            let Some(targets) = resolve(chunk, kind, &references, &index, findings) else { continue 'chunks };
            targets.into_iter().for_each(|target| graph.add(chunks, position, kind, target));
            if graph.edges > MAX_NEEDS {
                refuse_pairs(findings, chunk.spot_of(kind.keyword()));
                return graph;
            }
        }
    }
    graph
}

/// The chunks that one requisite names, each once. `None` once a mistake is recorded, but in a survey.
fn resolve(
    chunk: &Chunk,
    kind: Requisite,
    references: &Value,
    index: &Index,
    findings: &mut Findings,
) -> Option<impl IntoIterator<Item = usize> + use<>> {
    let mut targets = indexmap::IndexSet::<usize, foldhash::fast::RandomState>::default();
    for (position, reference) in references.one_or_many().iter().enumerate() {
        let (target_kind, name) = first_entry(reference).unwrap_or_else(|| ("id".into(), reference.clone()));
        let target_kind = target_kind.to_str();
        let target_kind = target_kind.split('.').next().unwrap_or_default();
        let (keyword, state, sls) = (kind.keyword(), &chunk.name, chunk.sls_name());
        let (fault, sentence, hint) = match name.as_str() {
            None if name.is_none() => continue,
            None => (
                Fault::Malformed,
                format!(
                    "Requisite [{keyword}: {target_kind}] in state [{state}] in SLS [{sls}] must have a \
                     string as the value"
                ),
                "put the name in quotes".into(),
            ),
            Some(name) => {
                let found = index.find(target_kind, name);
                if !found.is_empty() || (target_kind == "sls" && is_pattern(name)) {
                    targets.extend(found);
                    continue;
                }
                let sentence = format!(
                    "Referenced state does not exist for requisite [{keyword}: ({target_kind}: {name})] in \
                     state [{state}] in SLS [{sls}]"
                );
                let reference = Reference { keyword, kind: target_kind.into(), name: name.into() };
                (
                    Fault::MissingTarget(reference),
                    sentence,
                    findings.advise(|| index.advice(target_kind, name)),
                )
            }
        };
        let in_list = references.as_list().map(|list| Spot::item(list, position));
        let spots = Spot::within(reference).into_iter().chain(in_list).chain([chunk.spot_of(keyword)]);
        findings.fault(fault, findings.sources.first_known(spots), sentence, hint);
        if !findings.is_survey() {
            return None;
        }
    }
    Some(targets)
}

impl Graph {
    fn add(&mut self, chunks: &[Chunk], chunk: usize, kind: Requisite, target: usize) {
        let own_check = self.checks.get(&chunk).copied();
        if kind != Requisite::Prereq {
            own_check.into_iter().chain([chunk]).for_each(|step| self.join(target, step, kind));
            return;
        }
        chunks[chunk].low.insert("__prerequiring__", true);
        chunks[target].low.insert("__prereq__", true);
        let check = self.check_of(target);
        self.join(check, chunk, Requisite::Prereq);
        self.join(chunk, target, Requisite::Require);
        if let Some(own_check) = own_check {
            self.join(check, own_check, Requisite::Prereq);
        }
    }

    /// A check waits for whatever its chunk waits for, except the states that the check is for.
    fn check_of(&mut self, chunk: usize) -> usize {
        if let Some(&check) = self.checks.get(&chunk) {
            return check;
        }
        let check = self.steps.len();
        self.checks.insert(chunk, check);
        self.steps.push(Step { chunk, is_check: true, needs: Vec::new() });
        self.dependants.push(Vec::new());
        for need in self.steps[chunk].needs.clone().into_iter().filter(|need| need.kind != Requisite::Prereq)
        {
            self.join(need.step(), check, need.kind);
        }
        check
    }

    /// Undoes every [`Self::join`] of two steps.
    pub fn cut(&mut self, before: usize, after: usize) {
        self.steps[after].needs.retain(|need| need.step() != before);
        self.dependants[before].retain(|need| need.step() != after);
    }

    fn join(&mut self, before: usize, after: usize, kind: Requisite) {
        self.steps[after].needs.push(Need::new(before, kind));
        self.dependants[before].push(Need::new(after, kind));
        self.edges += 1;
    }
}
