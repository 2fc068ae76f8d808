//! YAML, JSON and arguments: against Salt's answers, at the limits, and on random input.

mod limits;
mod places;
mod properties;
mod recorded;
