//! The order of a run: among the steps whose requisites are done, the lowest `order` goes next.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use brine_value::Value;

use super::Chunk;
use super::graph::Graph;

/// How far past every numbered state `order: last` lies. Negative orders count back from there.
const LAST: f64 = 1_000_000.0;

/// The names of one state share an `order`, and differ by one part in this many.
const NAMES_PER_ORDER: f64 = 10_000.0;

/// Every step that no cycle holds back. Each chunk's final `order` is written to its low data.
pub fn sort(chunks: &[Chunk], graph: &Graph) -> Vec<usize> {
    let mut ranks = Ranks::new(chunks, graph);
    let mut unmet: Vec<_> = graph.steps.iter().map(|step| step.needs.len()).collect();
    let free = (0..unmet.len()).filter(|&step| unmet[step] == 0);
    let mut ready: BinaryHeap<_> = free.map(|step| Reverse(ranks.candidate(step))).collect();
    let mut order = Vec::with_capacity(unmet.len());
    while let Some(Reverse(Candidate { step, .. })) = ready.pop() {
        order.push(step);
        for dependant in graph.dependants[step].iter().map(|edge| edge.step()) {
            unmet[dependant] -= 1;
            if unmet[dependant] == 0 {
                ready.push(Reverse(ranks.candidate(dependant)));
            }
        }
    }
    order
}

struct Ranks<'a> {
    chunks: &'a [Chunk],
    graph: &'a Graph,
    /// Past every numbered state: the order of one that has none.
    unnumbered: f64,
    /// A chunk's order as written, and once it is ready to run, as it finally is.
    orders: Vec<Option<f64>>,
    is_final: Vec<bool>,
}

impl<'a> Ranks<'a> {
    fn new(chunks: &'a [Chunk], graph: &'a Graph) -> Self {
        let written: Vec<_> = chunks.iter().map(|chunk| chunk.low.get("order")).collect();
        let numbers = written.iter().filter_map(|order| order.as_ref()?.as_int());
        let unnumbered =
            numbers.fold(1, |past, order| if order >= past { order.saturating_add(100) } else { past });
        let unnumbered = unnumbered as f64;
        let number = |order: Value| match order.as_str() {
            Some("first") => 0.0,
            Some("last") => unnumbered + LAST,
            _ => order.as_float().unwrap_or(unnumbered),
        };
        let orders = written.into_iter().map(|order| order.map(number)).collect();
        Self { chunks, graph, unnumbered, orders, is_final: vec![false; chunks.len()] }
    }

    /// A step takes the order of a dependant that is due sooner, so that it does not hold that one back.
    fn candidate(&mut self, step: usize) -> Candidate<'a> {
        let chunk = self.graph.steps[step].chunk;
        let own = self.finalize(chunk);
        let (mut urgency, mut weightiest) = (own, None);
        for edge in &self.graph.dependants[step] {
            if weightiest <= Some(edge.kind) {
                weightiest = Some(edge.kind);
                urgency =
                    self.orders[self.graph.steps[edge.step()].chunk].map_or(urgency, |it| urgency.min(it));
            }
        }
        Candidate { urgency, own, chunk: &self.chunks[chunk], step }
    }

    fn finalize(&mut self, position: usize) -> f64 {
        let mut order = self.orders[position].unwrap_or(self.unnumbered);
        if std::mem::replace(&mut self.is_final[position], true) {
            return order;
        }
        let Chunk { low, name_number, .. } = &self.chunks[position];
        order += *name_number as f64 / NAMES_PER_ORDER;
        if order < 0.0 {
            order += self.unnumbered + LAST;
        }
        match low.get("order") {
            Some(written) if *name_number == 0 && written.as_float() == Some(order) => {}
            written if *name_number > 0 || matches!(written, Some(Value::Float(_))) => {
                low.insert("order", order)
            }
            _ => low.insert("order", order as i64),
        }
        self.orders[position] = Some(order);
        order
    }
}

/// A step that could run next. Ties go by the alphabet.
struct Candidate<'a> {
    urgency: f64,
    own: f64,
    chunk: &'a Chunk,
    step: usize,
}

impl Candidate<'_> {
    fn label(&self) -> impl Iterator<Item = u8> {
        self.chunk.module.bytes().chain(self.chunk.name.bytes()).chain(self.chunk.function.bytes())
    }
}

impl Ord for Candidate<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.urgency.total_cmp(&other.urgency))
            .then_with(|| self.own.total_cmp(&other.own))
            .then_with(|| self.label().cmp(other.label()))
            .then_with(|| (&self.chunk.tag, self.step).cmp(&(&other.chunk.tag, other.step)))
    }
}

impl PartialOrd for Candidate<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Candidate<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Candidate<'_> {}
