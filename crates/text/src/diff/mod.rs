//! Python's `difflib`.

mod matcher;

use std::fmt::Write;
use std::ops::Range;

pub use matcher::{Change, changes};

/// A unified diff of two texts, whose lines end at LF. It is empty if they are equal.
/// As in Python, a last line without a newline runs into whatever follows it.
pub fn unified(old: &str, new: &str, from: &str, to: &str, context: usize) -> String {
    let lines = |text| str::split_inclusive(text, '\n').collect::<Vec<_>>();
    unified_lines(&lines(old), &lines(new), from, to, context)
}

/// A unified diff of lines that carry their own endings.
pub fn unified_lines(old: &[&str], new: &[&str], from: &str, to: &str, context: usize) -> String {
    let changes = changes(old, new);
    if changes.is_empty() {
        return String::new();
    }
    let mut out = format!("--- {from}\n+++ {to}\n");
    for hunk in changes.chunk_by(|a, b| b.old.start - a.old.end <= context.saturating_mul(2)) {
        write_hunk(&mut out, hunk, old, new, context);
    }
    out
}

fn write_hunk(out: &mut String, hunk: &[Change], old: &[&str], new: &[&str], context: usize) {
    let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { return };
    let before = context.min(first.old.start);
    let after = context.min(old.len() - last.old.end);
    let old_span = first.old.start - before..last.old.end + after;
    let new_span = first.new.start - before..last.new.end + after;
    _ = writeln!(out, "@@ -{} +{} @@", describe(&old_span), describe(&new_span));
    let mut write = |mark, lines: &[&str]| lines.iter().for_each(|line| out.extend([mark, *line]));
    let mut position = old_span.start;
    for change in hunk {
        write(" ", &old[position..change.old.start]);
        write("-", &old[change.old.clone()]);
        write("+", &new[change.new.clone()]);
        position = change.old.end;
    }
    write(" ", &old[position..old_span.end]);
}

fn describe(span: &Range<usize>) -> String {
    match span.len() {
        0 => format!("{},0", span.start),
        1 => (span.start + 1).to_string(),
        length => format!("{},{length}", span.start + 1),
    }
}
