//! Salt, rebuilt as one binary.

fn main() {}
