//! Real daemons on loopback, each fleet in a temporary folder of its own.

mod daemons;
mod demo;
mod jobs;
mod keys;
mod mine;
mod python;
mod rig;
mod security;
mod states;
