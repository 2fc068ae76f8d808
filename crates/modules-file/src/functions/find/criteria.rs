//! The tests that `file.find` puts to each file.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use brine_host::read_regular;
use brine_runtime::prelude::*;
use brine_text::regex::{self, Flags, Regex};
use jiff::Timestamp;

use super::words;
use crate::diff;
use crate::functions::inspect::kind;
use crate::permissions::Account;

pub enum Criterion {
    Name(Regex),
    Kinds(String),
    Users(Vec<u32>),
    Groups(Vec<u32>),
    Size { least: f64, most: f64 },
    Modified { moment: f64, is_since: bool },
    Contents(Regex),
}

impl Criterion {
    /// `None` if `option` is not a test.
    pub fn parse(view: &View, option: &str, value: &str) -> Result<Option<Self>> {
        let case = Flags::IGNORECASE.when(option.starts_with('i'));
        Ok(Some(match option {
            "name" | "iname" => Self::Name(compile(&from_glob(value), case)?),
            "regex" | "iregex" => Self::Name(compile(value, case)?),
            "grep" => Self::Contents(compile(value, Flags::NONE)?),
            "type" => Self::Kinds(kinds(value)?),
            "owner" => Self::Users(ids(value, "user", |account| account.user_id(view))?),
            "group" => Self::Groups(ids(value, "group", |account| account.group_id(view))?),
            "size" => size(value).ok_or_else(|| invalid(format!("invalid size: \"{value}\"")))?,
            "mtime" => modified(value).ok_or_else(|| invalid(format!("invalid time interval: '{value}'")))?,
            _ => return Ok(None),
        }))
    }

    pub fn holds(&self, path: &Path, found: &Metadata) -> Result<bool> {
        Ok(match self {
            Self::Name(regex) => {
                regex.match_start(&path.file_name().unwrap_or_default().to_string_lossy())?.is_some()
            }
            Self::Kinds(letters) => letters.contains(kind(found.file_type()).1),
            Self::Users(ids) => ids.contains(&found.uid()),
            Self::Groups(ids) => ids.contains(&found.gid()),
            Self::Size { least, most } => (*least..=*most).contains(&(found.len() as f64)),
            Self::Modified { moment, is_since: true } => found.mtime() as f64 >= *moment,
            Self::Modified { moment, is_since: false } => found.mtime() as f64 <= *moment,
            Self::Contents(regex) => {
                found.is_file() && regex.is_match(&diff::readable(&read_regular(path)?))?
            }
        })
    }
}

pub fn invalid(message: String) -> Error {
    Error::new(ErrorKind::Value, message)
}

fn compile(pattern: &str, flags: Flags) -> Result<Regex> {
    Regex::new(pattern, flags).map_err(|_| invalid(format!("invalid regular expression: \"{pattern}\"")))
}

/// Salt's reading of a glob, in which the rest of the syntax of regular expressions works too.
fn from_glob(glob: &str) -> String {
    glob.replace('.', &regex::escape(".")).replace('?', ".?").replace('*', ".*") + "$"
}

pub fn kinds(value: &str) -> Result<String> {
    let letters: String = words(value).collect();
    match letters.chars().find(|letter| !"bcdflps".contains(*letter)) {
        Some(letter) => Err(invalid(format!("invalid file type \"{letter}\""))),
        None => Ok(letters),
    }
}

fn ids(value: &str, kind: &str, look_up: impl Fn(Account) -> Option<u32>) -> Result<Vec<u32>> {
    let id = |name: &str| look_up(name.parse().map_or_else(|_| Account::Name(name.into()), Account::Id));
    words(value).map(|name| id(name).ok_or_else(|| invalid(format!("no such {kind} \"{name}\"")))).collect()
}

/// `+10m` is at least, `-10m` at most, and `10m` anything that rounds down to it.
fn size(value: &str) -> Option<Criterion> {
    let lower = value.trim().to_lowercase();
    let unsigned = lower.trim_start_matches(['+', '-']);
    let power = unsigned.chars().last().and_then(|letter| "bkmgt".find(letter));
    let unit = 1024f64.powi(power.unwrap_or(0) as i32);
    let bytes = (unsigned[..unsigned.len() - usize::from(power.is_some())].trim().parse::<f64>().ok()?
        * unit)
        .floor();
    let (least, most) = match lower.chars().next() {
        Some('-') => (0.0, bytes),
        Some('+') => (bytes, f64::INFINITY),
        _ => (bytes, bytes + unit - 1.0),
    };
    Some(Criterion::Size { least, most })
}

/// `1w 2d` is at least so long ago, and `-3h` is within so long.
fn modified(value: &str) -> Option<Criterion> {
    const UNITS: [(char, f64); 5] =
        [('w', 604_800.0), ('d', 86_400.0), ('h', 3600.0), ('m', 60.0), ('s', 1.0)];
    let lower = value.trim().to_lowercase();
    let (mut rest, mut seconds, mut resolution) = (lower.trim_start_matches(['+', '-']), 0.0, None);
    for (letter, unit) in UNITS {
        if let Some((count, after)) = rest.split_once(letter) {
            seconds += count.trim().parse::<f64>().ok()? * unit;
            (rest, resolution) = (after, Some(unit));
        }
    }
    let resolution = resolution.filter(|_| rest.is_empty())?;
    let moment = Timestamp::now().as_second() as f64 - (seconds / resolution).floor() * resolution;
    Some(Criterion::Modified { moment, is_since: lower.starts_with('-') })
}
