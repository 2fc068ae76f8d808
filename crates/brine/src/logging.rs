//! The log, on the console and in a file, in Salt's formats.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use log::{Level, LevelFilter, Log, Metadata, Record};

pub const LEVEL_NAMES: [&str; 10] =
    ["all", "garbage", "trace", "debug", "profile", "info", "warning", "error", "critical", "quiet"];

pub fn start(console: Option<&str>, file: Option<&str>, path: PathBuf) {
    let logger = Logger { console: filter(console), file: filter(file), path };
    log::set_max_level(logger.console.max(logger.file));
    // The demo runs several commands in one process; the first logger serves them all.
    _ = log::set_boxed_logger(Box::new(logger));
}

pub fn is_level(name: &str) -> bool {
    LEVEL_NAMES.iter().any(|known| known.eq_ignore_ascii_case(name))
}

fn filter(name: Option<&str>) -> LevelFilter {
    match name.map(str::to_ascii_lowercase).as_deref() {
        Some("all" | "garbage" | "trace") => LevelFilter::Trace,
        Some("debug" | "profile") => LevelFilter::Debug,
        Some("info") => LevelFilter::Info,
        Some("error") => LevelFilter::Error,
        Some("critical" | "quiet") => LevelFilter::Off,
        _ => LevelFilter::Warn,
    }
}

struct Logger {
    console: LevelFilter,
    file: LevelFilter,
    path: PathBuf,
}

impl Logger {
    /// Opens the file for each line: most commands log nothing, and rotation then needs no signal.
    fn append(&self, line: &str) -> io::Result<()> {
        let open = || File::options().append(true).create(true).mode(0o640).open(&self.path);
        let mut file = open()
            .or_else(|_| self.path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| open()))?;
        file.write_all(line.as_bytes())
    }
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        // Libraries' debug lines can hold what passes through them.
        metadata.target().starts_with("brine") || metadata.level() <= Level::Warn
    }

    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let (level, message) = (record.level(), record.args());
        let name = if level == Level::Warn { "WARNING" } else { level.as_str() };
        // A log that cannot be written must not stop the work that it describes.
        if level <= self.console {
            _ = io::stderr().write_all(format!("[{name:8}] {message}\n").as_bytes());
        }
        if level <= self.file {
            let time = jiff::ZonedDateTime::now().strftime("%Y-%m-%d %H:%M:%S,%3f");
            let (source, line, pid) = (record.target(), record.line().unwrap_or(0), std::process::id());
            _ = self.append(&format!("{time} [{source:17}:{line:<4}][{name:8}][{pid}] {message}\n"));
        }
    }

    fn flush(&self) {}
}
