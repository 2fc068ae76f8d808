//! Python's regular expressions, diffs, globs and other text tools.

pub mod suggest;
