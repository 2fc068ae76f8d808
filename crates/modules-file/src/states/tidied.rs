//! `file.tidied`: removing old or large files.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use brine_host::Links;
use brine_runtime::prelude::*;
use brine_text::regex::{Flags, Regex};
use jiff::{Timestamp, ZonedDateTime};

use super::await_file;
use crate::paths;
use crate::walk::{Entry, walk};

#[derive(Params)]
pub struct Tidying {
    name: String,
    #[default(0)]
    age: f64,
    matches: Option<Vec<Str>>,
    #[default(false)]
    rmdirs: bool,
    #[default(0)]
    size: Str,
    exclude: Option<Vec<Str>>,
    #[default(false)]
    full_path_match: bool,
    #[default(false)]
    followlinks: bool,
    #[default("atime")]
    time_comparison: Str,
    #[default("OR")]
    age_size_logical_operator: Str,
    age_size_only: Option<Str>,
    #[default(true)]
    rmlinks: bool,
    _kwargs: Keywords,
}

/// Removes from a folder the files whose names match one of `matches` and none of `exclude`, and that are
/// at least `age` days old or at least `size` bytes long.
///
/// Both default to 0, which every file reaches: to go by one alone, set `age_size_only` to `age` or `size`,
/// or `age_size_logical_operator` to `AND`. Age is counted from `atime`, `ctime` or `mtime`, as
/// `time_comparison` says. With `rmdirs`, folders that match are removed with all that they hold.
///
///     /var/log/app:
///       file.tidied:
///         - matches: ['.*\.gz$']
///         - age: 30
///         - age_size_only: age
#[state]
pub fn tidied(view: &View, #[group] tidying: Tidying) -> Result<Plan> {
    let name = paths::target(view, &tidying.name, "tidied")?;
    if !Path::new(&name).is_dir() {
        return Ok(await_file(view, &name, format!("{name} does not exist or is not a directory.")));
    }
    let compile = |patterns: &[Str]| {
        patterns.iter().map(|pattern| Regex::new(pattern, Flags::NONE)).collect::<Result<Vec<_>>>()
    };
    let matches = compile(tidying.matches.as_deref().unwrap_or(&[".*".into()]))?;
    let exclude = compile(tidying.exclude.as_deref().unwrap_or_default())?;
    let mut entries = walk(view, Path::new(&name), None, Links::follow_if(tidying.followlinks))?;
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.depth));
    let (mut doomed, now, size) = (Vec::new(), ZonedDateTime::now(), bytes(&tidying.size)?);
    for entry in entries {
        let subject =
            if tidying.full_path_match { entry.path.to_string_lossy().into() } else { entry.name() };
        if tidying.is_due(&entry, &now, size)?
            && any_matches(&matches, &subject)?
            && !any_matches(&exclude, &subject)?
        {
            doomed.push(entry.path);
        }
    }
    if doomed.is_empty() {
        return Ok(Plan::satisfied(format!("Nothing to remove from directory {name}")));
    }
    let changes = dict! { "removed" => doomed.clone() };
    Ok(Plan::change(
        Outcome::pending(format!("{name} is set for tidy")).with_changes(changes.copy()),
        move |context| {
            doomed.iter().try_for_each(|path| context.writer().remove(path).map(drop))?;
            let comment = format!("Removed {} files or directories from directory {name}", doomed.len());
            Ok(Outcome::succeeded(comment).with_changes(changes))
        },
    ))
}

fn any_matches(patterns: &[Regex], text: &str) -> Result<bool> {
    patterns.iter().try_fold(false, |found, pattern| Ok(found || pattern.match_start(text)?.is_some()))
}

/// `10k` and `10KiB` count in powers of 1024, and `10kB` in powers of 1000.
fn bytes(size: &str) -> Result<f64> {
    let lower = size.trim().to_lowercase();
    let (number, unit) =
        lower.split_at(lower.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(lower.len()));
    let mut letters = unit.trim_start().chars();
    let power = letters.next().map_or(Some(0), |letter| "bkmgtpezy".find(letter));
    match (number.parse::<f64>(), power, letters.as_str()) {
        (Ok(number), Some(power), "" | "ib") => Ok(number * 1024f64.powi(power as i32)),
        (Ok(number), Some(power), "b") => Ok(number * 1000f64.powi(power as i32)),
        _ => bail!(Invocation, "Invalid argument 'size': '{size}' is not a size such as 4096 or 10M"),
    }
}

impl Tidying {
    /// A word that is not understood is refused, since any guess could remove too much.
    fn is_due(&self, entry: &Entry, now: &ZonedDateTime, size: f64) -> Result<bool> {
        let found = &entry.metadata;
        let seconds = match &*self.time_comparison.to_lowercase() {
            "atime" => found.atime(),
            "ctime" => found.ctime(),
            "mtime" => found.mtime(),
            other => bail!(
                Invocation,
                "Invalid argument 'time_comparison': '{other}' is not atime, ctime or mtime"
            ),
        };
        let date = Timestamp::from_second(seconds)
            .map_or(now.date(), |time| time.to_zoned_datetime(now.time_zone().clone()).date());
        let is_old = f64::from((now.date() - date).get_days().abs()) >= self.age;
        let is_large = if found.is_file() { found.len() as f64 } else { 0.0 } >= size;
        let rule = self
            .age_size_only
            .as_deref()
            .filter(|only| !only.is_empty())
            .unwrap_or(&self.age_size_logical_operator);
        let is_reached = match &*rule.to_lowercase() {
            "age" => is_old,
            "size" => is_large,
            "and" => is_old && is_large,
            "or" => is_old || is_large,
            other => bail!(
                Invocation,
                "'{other}' is not valid for age_size_only (age, size) or age_size_logical_operator (AND, OR)"
            ),
        };
        Ok(is_reached && (self.rmdirs || !found.is_dir()) && (self.rmlinks || !found.is_symlink()))
    }
}
