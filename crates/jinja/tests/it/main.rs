//! Tests of the language, with no Salt around it.

mod diagnostics;
mod fixture;
mod limits;
mod properties;
mod recorded;
