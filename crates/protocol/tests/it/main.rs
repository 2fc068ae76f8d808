//! Tests of the ids and the framing.

mod frames;
mod ids;
