//! Real daemons on loopback, each fleet in a temporary folder of its own.

mod daemons;
mod delivery;
mod demo;
mod exec;
mod faults;
mod git;
mod jobs;
mod keys;
mod masters;
mod mine;
mod operator;
mod pillar_cache;
mod python;
mod rig;
mod runners;
mod saltutil;
mod security;
mod states;
mod transfer;
mod wire;
