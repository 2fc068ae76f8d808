//! One process, from its folder under `/proc`. It can end at any moment, so every read may give nothing.

use std::fs;
use std::path::PathBuf;

use brine_host::Host;
use brine_text::path::basename;

use super::{TICKS_PER_SECOND, counter};

/// The kernel cuts a name to this length.
const NAME_BYTES: usize = 15;

/// The `stat` file.
pub struct Stat {
    pub name: String,
    /// In psutil's words.
    pub status: &'static str,
    fields: Vec<i64>,
}

impl Stat {
    pub fn parse(text: &str) -> Option<Self> {
        let (name, rest) = text.split_once('(')?.1.rsplit_once(')')?;
        let mut words = rest.split_whitespace();
        let status = match words.next()? {
            "R" => "running",
            "S" => "sleeping",
            "D" => "disk-sleep",
            "T" => "stopped",
            "t" => "tracing-stop",
            "Z" => "zombie",
            "X" | "x" => "dead",
            "K" => "wake-kill",
            "W" => "waking",
            "I" => "idle",
            "P" => "parked",
            _ => "?",
        };
        Some(Self {
            name: name.into(),
            status,
            fields: words.map(|word| word.parse().unwrap_or(0)).collect(),
        })
    }

    /// A field by its number in `man 5 proc_pid_stat`.
    pub fn field(&self, number: usize) -> i64 {
        number.checked_sub(4).and_then(|index| self.fields.get(index)).copied().unwrap_or_default()
    }

    pub fn seconds(&self, number: usize) -> f64 {
        self.field(number) as f64 / TICKS_PER_SECOND
    }

    /// The ticks that it has spent on a processor.
    pub fn ticks(&self) -> i64 {
        self.field(14).saturating_add(self.field(15))
    }
}

pub struct Process {
    pub pid: u32,
    pub stat: Stat,
}

/// The entries of a folder that are numbers, in order.
pub fn numbered(folder: impl AsRef<std::path::Path>) -> Vec<u32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut numbers: Vec<u32> =
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    numbers.sort_unstable();
    numbers
}

impl Process {
    pub fn find(pid: u32) -> Option<Self> {
        Some(Self { pid, stat: Stat::parse(&super::read(format!("/proc/{pid}/stat")).ok()?)? })
    }

    pub fn all() -> impl Iterator<Item = Self> {
        numbered("/proc").into_iter().filter_map(Self::find)
    }

    pub fn path(&self, file: &str) -> PathBuf {
        format!("/proc/{}/{file}", self.pid).into()
    }

    pub fn read(&self, file: &str) -> Option<String> {
        super::read(self.path(file)).ok()
    }

    pub fn link(&self, file: &str) -> Option<PathBuf> {
        fs::read_link(self.path(file)).ok()
    }

    pub fn arguments(&self) -> Vec<String> {
        let line = self.read("cmdline").unwrap_or_default();
        let line = line.strip_suffix('\0').unwrap_or(&line);
        // A program that sets its own title writes spaces between the words.
        let separator = if line.contains('\0') { '\0' } else { ' ' };
        line.split(separator).filter(|_| !line.is_empty()).map(str::to_owned).collect()
    }

    /// Its name, made whole from its command line if the kernel cut it.
    pub fn name(&self) -> String {
        let short = &self.stat.name;
        let program = (short.len() >= NAME_BYTES).then(|| self.arguments().into_iter().next()).flatten();
        program.as_deref().map(basename).filter(|name| name.starts_with(short)).unwrap_or(short).into()
    }

    pub fn user(&self, host: &Host) -> Option<String> {
        let uid = counter(&self.read("status")?, "Uid")?.try_into().ok()?;
        Some(host.accounts().user_by_id(uid).map_or_else(|| uid.to_string(), |user| user.name.clone()))
    }
}
