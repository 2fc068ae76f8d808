//! "Did you mean ...?"

/// The candidate that `word` is most likely a misspelling of, if any is close enough.
pub fn closest<T: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = T>) -> Option<T> {
    let slips_allowed = if word.len() > 8 { 2 } else { usize::from(word.len() > 2) };
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().len().abs_diff(word.len()) <= slips_allowed)
        .map(|candidate| (strsim::osa_distance(word, candidate.as_ref()), candidate))
        .filter(|(slips, _)| (1..=slips_allowed).contains(slips))
        .min_by_key(|(slips, _)| *slips)
        .map(|(_, candidate)| candidate)
}
