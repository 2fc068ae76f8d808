//! Tells a loop from a chain. A file may see the results of its own reactions, but not without end.

use std::collections::HashMap;

use brine_protocol::event::Lineage;
use brine_value::{Error, ErrorKind, Str};

/// How often one file may appear in a chain of reactions.
const MAX_ROUNDS: usize = 10;
/// How often one file may answer its own reactions to one event, in all chains. It stops a loop that branches.
const MAX_RETURNS: usize = 1000;
/// Beyond this many first events, the counts start afresh.
const MAX_ROOTS: usize = 10_000;

/// The lineage of an event that no reaction caused. `number` tells it from any other.
pub(crate) fn beginning(number: i64) -> Lineage {
    Lineage { root: number, steps: Vec::new() }
}

/// For one file.
#[derive(Default)]
pub(crate) struct LoopGuard {
    /// By the event that began it all.
    returns: HashMap<i64, usize>,
}

impl LoopGuard {
    /// The lineage of the reactions that `file` has for this event, unless they would carry on a loop.
    /// Only the first refusal for a loop has an error.
    pub fn admit(&mut self, file: &Str, tag: &str, mut lineage: Lineage) -> Result<Lineage, Option<Error>> {
        let rounds = lineage.steps.iter().filter(|step| *step == file).count();
        let last = lineage.steps.iter().rposition(|step| step == file);
        lineage.steps.push(file.clone());
        let Some(last) = last else { return Ok(lineage) };
        if self.returns.len() >= MAX_ROOTS {
            self.returns.clear();
        }
        let returns = self.returns.entry(lineage.root).or_default();
        if *returns > MAX_RETURNS {
            return Err(None);
        }
        if rounds < MAX_ROUNDS && *returns < MAX_RETURNS {
            *returns += 1;
            return Ok(lineage);
        }
        *returns = MAX_RETURNS + 1;
        let message =
            format!("A reaction loop was stopped at the event {tag}: {}", lineage.steps[last..].join(" -> "));
        Err(Some(
            Error::new(ErrorKind::Limit, message)
                .with_hint("narrow the tag, or have the file test 'data' before it reacts"),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many reactions start, and how many loops are named, if each reaction causes `branches` events.
    fn run(branches: usize) -> (usize, usize) {
        let (mut guard, mut waiting) =
            (LoopGuard::default(), std::collections::VecDeque::from([beginning(1)]));
        let (mut started, mut named) = (0, 0);
        while let Some(lineage) = waiting.pop_front() {
            match guard.admit(&"file".into(), "tag", lineage) {
                Ok(lineage) => {
                    started += 1;
                    waiting.extend(vec![lineage; branches]);
                }
                Err(error) => named += usize::from(error.is_some()),
            }
        }
        (started, named)
    }

    #[test]
    fn a_loop_ends_however_it_branches() {
        assert_eq!([0, 1, 50].map(run), [(1, 0), (MAX_ROUNDS, 1), (1 + MAX_RETURNS, 1)]);
    }
}
