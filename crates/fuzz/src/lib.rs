//! Fuzz targets for Brine's parsers, as plain functions. `scripts/fuzz` runs them under libFuzzer.

mod jinja;
mod link;
mod netconf;
mod regex;
mod salt;
mod syslog;
mod target;
mod yaml;

use brine_value::{Data, Value, json};
pub use salt::master::stop as stop_master;

pub struct Target {
    pub name: &'static str,
    /// Whether the parser accepted the input. A fault is a panic, or a run that takes too much time or memory.
    pub run: fn(&[u8]) -> bool,
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: &[Target] = &[
    jinja::TARGET,
    yaml::TARGET,
    regex::TARGET,
    target::TARGET,
    link::TARGET,
    salt::TARGET,
    netconf::TARGET,
    syslog::TARGET,
];

/// The first byte of an input chooses options, and the rest is text.
fn options_and_text(input: &[u8]) -> (u8, String) {
    let (options, text) = input.split_first().unwrap_or((&0, &[]));
    (*options, String::from_utf8_lossy(text).into())
}

fn seed(options: u8, rest: impl AsRef<[u8]>) -> Vec<u8> {
    [&[options], rest.as_ref()].concat()
}

/// Seeds from a YAML list of pairs: the options, and a message.
fn packed_seeds(yaml: &str, pack: fn(&Data) -> Vec<u8>) -> Vec<Vec<u8>> {
    let listed = brine_yaml::load(yaml).and_then(|pairs| pairs.freeze()).expect("seeds are YAML");
    let packed = |pair: &Data| match pair.as_list() {
        Some([Data::Int(options), message]) => seed(*options as u8, pack(message)),
        _ => panic!("{pair} is not a seed"),
    };
    listed.as_list().unwrap_or_default().iter().map(packed).collect()
}

/// The texts of an input that has several, which NULs divide.
fn fields<const N: usize>(text: &str) -> [&str; N] {
    let mut parts = text.splitn(N, '\0');
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

fn records(lines: &str) -> impl Iterator<Item = Value> {
    lines.lines().map(|line| json::load(line).expect("recorded answers are JSON"))
}

/// Whether a step succeeded. Showing its error is part of the work.
fn accepted<T>(outcome: Result<T, impl ToString>) -> bool {
    outcome.map_err(|error| error.to_string()).is_ok()
}
