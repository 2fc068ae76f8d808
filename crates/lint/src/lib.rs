//! Finds mistakes in a state tree, and explains it.
