//! What a secret replaces in a file is usually the former secret, which nobody has marked.

use crate::MASK;

/// In a unified diff whose secrets are masked, also masks the removed lines that one of those replaces.
pub(crate) fn hide_replaced(text: String) -> String {
    if !text.contains("\n@@ ") {
        return text;
    }
    let is_changed = |line: &str| line.starts_with(['-', '+', '\\']);
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let mut hidden = String::with_capacity(text.len());
    for block in lines.chunk_by(|first, second| is_changed(first) && is_changed(second)) {
        let adds_secret = block.iter().any(|line| line.starts_with('+') && line.contains(MASK));
        for line in block {
            match adds_secret && line.starts_with('-') {
                true => hidden.extend(["-", MASK, "\n"]),
                false => hidden.push_str(line),
            }
        }
    }
    hidden
}
