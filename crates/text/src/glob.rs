//! Python's `fnmatch` and `glob`.

use std::fs;
use std::path::{Path, PathBuf};

/// Whether the text has a character that is special in a pattern.
pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// Python's `fnmatch`: `*` matches slashes and newlines too, and case matters.
pub fn matches(mut pattern: &str, mut text: &str) -> bool {
    // Only the latest star ever needs to take more, which keeps the time polynomial.
    let mut retry = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            if rest.is_empty() {
                return true;
            }
            pattern = rest;
            retry = Some((pattern, text));
            continue;
        }
        let Some((c, rest)) = split_first(text) else { return pattern.is_empty() };
        if let Some(after) = match_one(pattern, c) {
            (pattern, text) = (after, rest);
        } else if let Some((after_star, (_, shorter))) =
            retry.and_then(|(at, text)| Some((at, split_first(text)?)))
        {
            (pattern, text) = (after_star, shorter);
            retry = Some((pattern, text));
        } else {
            return false;
        }
    }
}

fn split_first(text: &str) -> Option<(char, &str)> {
    let mut chars = text.chars();
    Some((chars.next()?, chars.as_str()))
}

/// The rest of the pattern, if its first element matches `c`.
fn match_one(pattern: &str, c: char) -> Option<&str> {
    let (first, rest) = split_first(pattern)?;
    if first == '[' {
        let members = rest.strip_prefix('!').unwrap_or(rest);
        let is_negated = members.len() < rest.len();
        // A bracket that comes first is a member, and one that never closes is an ordinary character.
        if let Some((end, _)) = members.match_indices(']').find(|&(index, _)| index > 0) {
            return (set_contains(&members[..end], c) != is_negated).then(|| &members[end + 1..]);
        }
    }
    (first == '?' || first == c).then_some(rest)
}

fn set_contains(mut members: &str, c: char) -> bool {
    while let Some((low, rest)) = split_first(members) {
        let (high, rest) = rest.strip_prefix('-').and_then(split_first).unwrap_or((low, rest));
        if (low..=high).contains(&c) {
            return true;
        }
        members = rest;
    }
    false
}

/// Python's `glob.glob`, sorted. A wildcard matches neither a slash nor a leading dot.
pub fn expand(pattern: impl AsRef<Path>) -> Vec<PathBuf> {
    let pattern = pattern.as_ref();
    let mut found = vec![PathBuf::new()];
    for component in pattern {
        match component.to_str().filter(|name| is_pattern(name)) {
            Some(name) => found = found.iter().flat_map(|directory| children(directory, name)).collect(),
            None => found.iter_mut().for_each(|path| path.push(component)),
        }
    }
    if pattern.as_os_str().as_encoded_bytes().ends_with(b"/") {
        found.iter_mut().for_each(|path| path.push(""));
    }
    found.retain(|path| path.symlink_metadata().is_ok());
    found.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    found
}

/// As in Python, a directory that cannot be read has no matches.
fn children(directory: &Path, pattern: &str) -> Vec<PathBuf> {
    let is_wanted =
        |name: &str| (pattern.starts_with('.') || !name.starts_with('.')) && matches(pattern, name);
    let entries = fs::read_dir(Path::new(".").join(directory)).into_iter().flatten().flatten();
    let names = entries.map(|entry| entry.file_name()).filter(|name| is_wanted(&name.to_string_lossy()));
    names.map(|name| directory.join(name)).collect()
}
