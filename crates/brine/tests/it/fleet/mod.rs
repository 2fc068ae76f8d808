//! Real daemons on loopback, each fleet in a temporary folder of its own.

mod autosign;
mod daemons;
mod delivery;
mod demo;
mod exec;
mod faults;
mod git;
mod jobs;
mod keys;
mod logging;
mod masters;
mod metrics;
mod mine;
mod operator;
mod pillar_cache;
mod publish;
mod python;
mod rig;
mod runners;
mod saltutil;
mod security;
mod states;
mod transfer;
mod wheel;
mod wire;
