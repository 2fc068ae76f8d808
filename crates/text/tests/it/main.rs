//! The text crate against Python's answers, and against random input.

mod properties;
mod recorded;
