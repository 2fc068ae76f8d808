//! The matching of `difflib.SequenceMatcher`: take the longest common run, then match each side of it.

use std::collections::HashMap;
use std::ops::Range;

/// From this many lines up, one that makes more than 1% of the new text starts no match.
const POPULARITY_APPLIES_FROM: usize = 200;

/// The search is quadratic at worst. Past this many steps, what remains is matched at its ends only.
const MAX_STEPS: usize = 50_000_000;

/// Lines of the old text that give way to lines of the new. Either range may be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The changes that turn `old` into `new`, in order.
pub fn changes(old: &[&str], new: &[&str]) -> Vec<Change> {
    let mut matcher = Matcher::new(old, new);
    let mut changes = Vec::new();
    let mut pending = vec![Change { old: 0..old.len(), new: 0..new.len() }];
    while let Some(region) = pending.pop() {
        let run = matcher.longest_run(&region);
        if run.length > 0 {
            let (old_end, new_end) = (run.old + run.length, run.new + run.length);
            pending.push(Change { old: old_end..region.old.end, new: new_end..region.new.end });
            pending.push(Change { old: region.old.start..run.old, new: region.new.start..run.new });
        } else if !region.old.is_empty() || !region.new.is_empty() {
            changes.push(region);
        }
    }
    changes
}

/// Equal lines, by where they start in each text.
#[derive(Clone, Copy)]
struct Run {
    old: usize,
    new: usize,
    length: usize,
}

/// Lines are numbered by content, so that comparing two is cheap.
struct Matcher {
    old: Vec<usize>,
    new: Vec<usize>,
    /// For each content, where it occurs in the new text.
    occurrences: Vec<Vec<usize>>,
    /// For each new line, the latest run that ended there: the step that found it, and its length.
    runs: Vec<(usize, usize)>,
    /// Counts the old lines visited, leaving a gap between searches.
    row: usize,
    steps: usize,
}

impl Matcher {
    fn new<'a>(old: &[&'a str], new: &[&'a str]) -> Self {
        let mut numbers = HashMap::new();
        let mut number = |line: &&'a str| {
            let next = numbers.len();
            *numbers.entry(*line).or_insert(next)
        };
        let old: Vec<usize> = old.iter().map(&mut number).collect();
        let new: Vec<usize> = new.iter().map(&mut number).collect();
        let mut occurrences = vec![Vec::new(); numbers.len()];
        for (index, &content) in new.iter().enumerate() {
            occurrences[content].push(index);
        }
        if new.len() >= POPULARITY_APPLIES_FROM {
            occurrences.iter_mut().filter(|places| places.len() > new.len() / 100 + 1).for_each(Vec::clear);
        }
        Self { runs: vec![(0, 0); new.len()], old, new, occurrences, row: 0, steps: 0 }
    }

    fn longest_run(&mut self, region: &Change) -> Run {
        let empty_at = |old, new| Run { old, new, length: 0 };
        let start = empty_at(region.old.start, region.new.start);
        if self.steps <= MAX_STEPS {
            let found = self.search(region).unwrap_or(start);
            if self.steps <= MAX_STEPS {
                return self.extend(found, region);
            }
        }
        match self.extend(start, region) {
            Run { length: 0, .. } => self.extend(empty_at(region.old.end, region.new.end), region),
            prefix => prefix,
        }
    }

    /// Of the longest runs without a popular line, the earliest.
    fn search(&mut self, region: &Change) -> Option<Run> {
        let mut best: Option<Run> = None;
        self.row += 1;
        for old in region.old.clone() {
            self.row += 1;
            let places = &self.occurrences[self.old[old]];
            let within = places.partition_point(|&new| new < region.new.start)
                ..places.partition_point(|&new| new < region.new.end);
            self.steps += 1 + within.len();
            if self.steps > MAX_STEPS {
                return None;
            }
            // Backwards, so that the previous row's run is read before this row overwrites it.
            let mut longest = (0, 0);
            for &new in places[within].iter().rev() {
                let previous = new.checked_sub(1).map(|before| self.runs[before]);
                let length = 1 + previous.filter(|&(row, _)| row + 1 == self.row).map_or(0, |run| run.1);
                self.runs[new] = (self.row, length);
                if length >= longest.0 {
                    longest = (length, new);
                }
            }
            let (length, new) = longest;
            if length > best.map_or(0, |run| run.length) {
                best = Some(Run { old: old + 1 - length, new: new + 1 - length, length });
            }
        }
        best
    }

    /// Takes in the equal lines on both sides, popular or not.
    fn extend(&self, run: Run, region: &Change) -> Run {
        let before = self.old[region.old.start..run.old].iter().rev();
        let before = before.zip(self.new[region.new.start..run.new].iter().rev());
        let before = before.take_while(|(a, b)| a == b).count();
        let onwards = self.old[run.old..region.old.end].iter().zip(&self.new[run.new..region.new.end]);
        let onwards = onwards.take_while(|(a, b)| a == b).count();
        Run { old: run.old - before, new: run.new - before, length: before + onwards }
    }
}
