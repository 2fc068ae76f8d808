//! The log, on the console and in a file or syslog, by Salt's settings.

mod format;
mod levels;
mod syslog;

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use brine_config::Config;
use brine_value::Result;
use log::{Level, LevelFilter, Log, Metadata, Record};

use self::format::Format;
use self::levels::GranularLevels;
pub use self::levels::{LEVEL_NAMES, is_level};
use self::syslog::Syslog;
use crate::cli::live;

/// The target of warnings that no level hides.
const INSISTENT: &str = "brine::security";

/// `console` and `file` are levels. Nothing is opened until there is a line to write.
pub fn start(config: &Config, console: Option<&str>, file: Option<&str>, place: &Path) -> Result<()> {
    let console_dates =
        if config.given("log_datefmt_console").is_some() { "log_datefmt_console" } else { "log_datefmt" };
    let logger = Logger {
        console: (levels::filter(console), Format::new(config, "log_fmt_console", console_dates)?),
        file: (levels::filter(file), Format::new(config, "log_fmt_logfile", "log_datefmt_logfile")?),
        granular: GranularLevels::new(config),
        destination: match Syslog::parse(place)? {
            Some(syslog) => Destination::Syslog(syslog),
            None => Destination::File(place.to_owned()),
        },
    };
    let is_verbose = logger.console.0 > LevelFilter::Info;
    log::set_max_level(logger.console.0.max(logger.file.0));
    // The demo runs several commands in one process; the first logger serves them all.
    _ = log::set_boxed_logger(Box::new(logger));
    if is_verbose {
        log::warn!("Insecure logging configuration detected! Sensitive data may be logged.");
    }
    for name in ["log_rotate_max_bytes", "log_rotate_backup_count"] {
        if config.given(name).is_some_and(|value| value.is_true()) {
            log::warn!("'{name}' is only supported on Windows");
        }
    }
    Ok(())
}

/// Whether a `log_file` names a file, and not a syslog.
pub fn is_file(place: &Path) -> bool {
    matches!(Syslog::parse(place), Ok(None))
}

/// Logs a warning, whatever the levels are.
pub fn insist(message: &str) {
    log::logger()
        .log(&Record::builder().target(INSISTENT).level(Level::Warn).args(format_args!("{message}")).build());
}

struct Logger {
    console: (LevelFilter, Format),
    file: (LevelFilter, Format),
    granular: GranularLevels,
    destination: Destination,
}

enum Destination {
    File(PathBuf),
    Syslog(Syslog),
}

/// Opens the file for each line: most commands log nothing, and rotation then needs no signal.
fn append(path: &Path, line: &str) -> io::Result<()> {
    let open = || File::options().append(true).create(true).mode(0o640).open(path);
    let make = |folder| DirBuilder::new().recursive(true).mode(0o755).create(folder);
    let mut file = open().or_else(|_| path.parent().map_or(Ok(()), make).and_then(|()| open()))?;
    file.write_all(line.as_bytes())
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        // Libraries' debug lines can hold what passes through them.
        (metadata.target().starts_with("brine") || metadata.level() <= Level::Warn)
            && metadata.level() <= self.granular.level_of(metadata.target())
    }

    fn log(&self, record: &Record) {
        let is_wanted = |level: LevelFilter| {
            record.target() == INSISTENT || (record.level() <= level && self.enabled(record.metadata()))
        };
        // A log that cannot be written must not stop the work that it describes.
        if is_wanted(self.console.0) {
            let line = self.console.1.line(record) + "\n";
            _ = live::aside(|| io::stderr().write_all(line.as_bytes()));
        }
        if is_wanted(self.file.0) {
            let line = self.file.1.line(record);
            match &self.destination {
                Destination::File(path) => drop(append(path, &(line + "\n"))),
                Destination::Syslog(syslog) => syslog.send(record.level(), &line),
            }
        }
    }

    fn flush(&self) {}
}
