//! Salt's `LooseVersion`.

use std::cmp::Ordering;

/// Orders versions by their runs of digits, of lowercase letters and of anything else but dots.
pub fn compare(a: &str, b: &str) -> Ordering {
    let (a, b) = (components(a), components(b));
    if a.iter().chain(&b).all(|part| is_number(part)) {
        let magnitude = |part: &&str| (significant(part).len(), significant(part).to_owned());
        return a.iter().map(magnitude).cmp(b.iter().map(magnitude));
    }
    // Once there is a word, Salt compares all parts as text, with numbers padded to eight digits.
    let padded =
        |part: &&str| if is_number(part) { format!("{:0>8}", significant(part)) } else { (*part).into() };
    a.iter().map(padded).cmp(b.iter().map(padded))
}

fn is_number(part: &str) -> bool {
    part.starts_with(|c: char| c.is_ascii_digit())
}

fn significant(digits: &str) -> &str {
    digits.trim_start_matches('0')
}

fn components(version: &str) -> Vec<&str> {
    let class = |c: char| (c.is_ascii_digit(), c.is_ascii_lowercase());
    let mut parts = Vec::new();
    for mut rest in version.split('.') {
        while let Some(first) = rest.chars().next() {
            let (part, after) = rest.split_at(rest.find(|c| class(c) != class(first)).unwrap_or(rest.len()));
            parts.push(part);
            rest = after;
        }
    }
    parts
}
