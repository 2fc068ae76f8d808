//! The fstab.

use brine_runtime::prelude::*;
use brine_toolkit::arguments::warn_of_unused;

use super::escape;
use super::options::Options;
use crate::line_file::LineFile;
use crate::words::one_word;

const COLUMNS: [&str; 6] = ["device", "name", "fstype", "opts", "dump", "pass_num"];

/// Their device does not tell one mount from another.
const KNOWN_BY_MOUNT_POINT: [&str; 14] = [
    "btrfs",
    "ceph",
    "cgroup",
    "debugfs",
    "devtmpfs",
    "fusectl",
    "glusterfs",
    "nfs",
    "nfs4",
    "none",
    "proc",
    "securityfs",
    "sysfs",
    "tmpfs",
];

/// In the order of [`COLUMNS`].
pub struct Entry([String; 6]);

#[derive(Clone, Copy, PartialEq)]
pub enum Edit {
    Present,
    New,
    Change,
}

impl Edit {
    pub fn word(self) -> &'static str {
        match self {
            Self::Present => "present",
            Self::New => "new",
            Self::Change => "change",
        }
    }

    /// Adds to the report of a mount or of swap space.
    pub fn report(self, outcome: &mut Outcome) {
        let (change, sentence) = match self {
            Self::Present => (None, ". Entry already exists in the fstab."),
            Self::New => (Some("new"), ". Added new entry to the fstab."),
            Self::Change => (Some("update"), ". Updated the entry in the fstab."),
        };
        outcome.comment += sentence;
        change.into_iter().for_each(|change| outcome.changes.insert("persist", change));
    }
}

impl Entry {
    pub fn new(columns: [&str; 6]) -> Result<Self> {
        let columns = columns.map(escape);
        columns.iter().try_for_each(|column| one_word(column).map(drop))?;
        Ok(Self(columns))
    }

    fn parse(line: &str) -> Option<Self> {
        let words: Vec<_> = line.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
        (words.len() >= 4)
            .then(|| Self(std::array::from_fn(|index| (*words.get(index).unwrap_or(&"0")).into())))
    }

    fn line(&self) -> String {
        let [device, point, kind, options, dump, pass] = &self.0;
        format!("{device}\t\t{point}\t{kind}\t{options}\t{dump} {pass}")
    }

    /// The order of options does not count.
    fn agrees_on(&self, other: &Self, columns: &[&str]) -> bool {
        let sorted = |options: &str| {
            let mut options: Vec<String> = options.split(',').map(Into::into).collect();
            options.sort();
            options
        };
        let mut pairs =
            COLUMNS.iter().zip(self.0.iter().zip(&other.0)).filter(|(column, _)| columns.contains(column));
        pairs
            .all(|(column, (own, other))| own == other || (*column == "opts" && sorted(own) == sorted(other)))
    }

    fn is_at(&self, point: &str, device: Option<&str>) -> bool {
        let [own_device, own_point, ..] = &self.0;
        *own_point == escape(point) && device.is_none_or(|device| *own_device == escape(device))
    }
}

pub struct Fstab(LineFile);

impl Fstab {
    pub fn read(path: &str) -> Result<Self> {
        LineFile::read(path).map(Self)
    }

    pub fn save(&self, context: &Context) -> Result<()> {
        if !self.0.exists {
            bail!(Execution, "Bad config file \"{}\"", self.0.path.display());
        }
        self.0.save(context)
    }

    pub fn has(&self, point: &str, device: Option<&str>) -> bool {
        self.0.lines.iter().filter_map(|line| Entry::parse(line)).any(|entry| entry.is_at(point, device))
    }

    pub fn remove(&mut self, point: &str, device: Option<&str>) {
        self.0.lines.retain(|line| !Entry::parse(line).is_some_and(|entry| entry.is_at(point, device)));
    }

    /// Rewrites the entries that agree in the columns `match_on`, unless `keeps_old`, or adds one.
    pub fn set(&mut self, entry: &Entry, match_on: &[String], keeps_old: bool) -> Result<Edit> {
        let [_, _, kind, ..] = &entry.0;
        let key: Vec<&str> = match match_on {
            [only] if only == "auto" && KNOWN_BY_MOUNT_POINT.contains(&kind.as_str()) => vec!["name"],
            [only] if only == "auto" => vec!["device"],
            columns => columns.iter().map(String::as_str).collect(),
        };
        if key.is_empty() || key.iter().any(|column| !COLUMNS.contains(column)) {
            bail!(Execution, "Unrecognized keys in match_on: \"{}\"", key.join(", "));
        }
        let mut edit = None;
        for line in &mut self.0.lines {
            match Entry::parse(line).filter(|old| old.agrees_on(entry, &key)) {
                Some(old) if keeps_old || old.agrees_on(entry, &COLUMNS) => {
                    edit = edit.or(Some(Edit::Present))
                }
                Some(_) => (*line, edit) = (entry.line(), Some(Edit::Change)),
                None => {}
            }
        }
        self.0.lines.extend(edit.is_none().then(|| entry.line()));
        Ok(edit.unwrap_or(Edit::New))
    }
}

/// Returns the entries of the fstab, by mount point. One that is listed again gains an underscore.
///
///     salt '*' mount.fstab
#[function]
pub fn fstab(#[default("/etc/fstab")] config: &str) -> Result<Dict> {
    let entries = Dict::new();
    for entry in Fstab::read(config)?.0.lines.iter().filter_map(|line| Entry::parse(line)) {
        let Entry([device, mut point, kind, options, dump, pass]) = entry;
        while entries.contains(point.as_str()) {
            point.push('_');
        }
        let options: List = options.split(',').collect();
        entries.insert(
            point,
            dict! { "device" => device, "fstype" => kind, "opts" => options, "dump" => dump, "pass" => pass },
        );
    }
    Ok(entries)
}

/// Adds or updates an entry of the fstab, and answers `new`, `change` or `present`.
///
/// `match_on` names the columns by which the old entry is found; `not_change` leaves that as it is.
///
///     salt '*' mount.set_fstab /srv/data /dev/sdb1 ext4
#[function]
pub fn set_fstab(
    context: &Context,
    name: &str,
    device: &str,
    fstype: &str,
    #[default("defaults")] opts: Options,
    #[default(0)] dump: &str,
    #[default(0)] pass_num: &str,
    #[default("/etc/fstab")] config: &str,
    #[default(false)] test: bool,
    #[default("auto")] match_on: Vec<String>,
    #[default(false)] not_change: bool,
    kwargs: Keywords,
) -> Result<&'static str> {
    warn_of_unused(context, &kwargs);
    let mut fstab = Fstab::read(config)?;
    let edit = fstab.set(
        &Entry::new([device, name, fstype, &opts.joined(), dump, pass_num])?,
        &match_on,
        not_change,
    )?;
    if edit != Edit::Present && !test {
        fstab.save(context)?;
    }
    Ok(edit.word())
}

/// Removes the entry of `device` at the mount point `name` from the fstab.
///
///     salt '*' mount.rm_fstab /srv/data /dev/sdb1
#[function]
pub fn rm_fstab(
    context: &Context,
    name: &str,
    device: Value,
    #[default("/etc/fstab")] config: &str,
) -> Result<bool> {
    let (mut fstab, device) = (Fstab::read(config)?, (!device.is_none()).then(|| device.to_str()));
    if fstab.has(name, device.as_deref()) {
        fstab.remove(name, device.as_deref());
        fstab.save(context)?;
    }
    Ok(true)
}
