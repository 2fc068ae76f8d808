//! `log`: new lines of a file that match patterns. It follows the file through rotation.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;

use brine_host::open_regular;
use brine_runtime::prelude::*;
use brine_text::regex::{Flags, Regex};

use super::lines::Lines;
use crate::beacon::Beacon;
use crate::settings::Settings;

struct Log {
    path: Str,
    patterns: Vec<(Str, Regex)>,
    /// An event for each pattern that does not compile, until they are sent.
    complaints: Vec<Dict>,
    file: Option<File>,
    lines: Lines,
    /// Only what the file held at the first check is old news.
    has_checked: bool,
}

pub fn read(settings: &Settings) -> Result<Box<dyn Beacon>> {
    let path = settings.require("file", "Configuration for log beacon must contain file option.")?.to_str();
    settings.expect(&["file", "tags"]);
    let (mut patterns, mut complaints) = (Vec::new(), Vec::new());
    for (tag, options) in settings.sections("tags", "Each of the tags of a log beacon must hold a regex.")? {
        settings.expect_in(&options, &["regex"]);
        let Some(pattern) = options.get("regex").filter(Value::is_true) else { continue };
        match Regex::new(&pattern.to_str(), Flags::NONE) {
            Ok(pattern) => patterns.push((tag, pattern)),
            Err(error) => {
                log::error!("Beacon {} has a bad regex for the tag '{tag}': {error}", settings.name);
                complaints.push(complaint(&tag, "bad regex"));
            }
        }
    }
    Ok(Box::new(Log { path, patterns, complaints, file: None, lines: Lines::default(), has_checked: false }))
}

fn complaint(tag: &str, error: &str) -> Dict {
    dict! { "tag" => tag, "match" => "no", "raw" => "", "error" => error }
}

impl Log {
    /// Says whether the file has been read to its end and another has taken its name.
    fn read_on(&mut self, events: &mut Vec<Dict>) -> io::Result<bool> {
        let Some(file) = &mut self.file else { return Ok(false) };
        let open = file.metadata()?;
        if open.len() < file.stream_position()? {
            file.rewind()?;
            self.lines = Lines::default();
        }
        let is_read = self.lines.read(file, |line| {
            events.extend(self.patterns.iter().filter_map(
                |(tag, pattern)| match pattern.match_start(line) {
                    Ok(found) => {
                        found.map(|_| dict! { "tag" => tag, "match" => "yes", "raw" => line, "error" => "" })
                    }
                    Err(_) => Some(complaint(tag, "bad match")),
                },
            ));
        })?;
        let named = std::fs::metadata(&*self.path);
        Ok(is_read && named.is_ok_and(|named| (named.dev(), named.ino()) != (open.dev(), open.ino())))
    }
}

impl Beacon for Log {
    fn check(&mut self, _: &Context) -> Result<Vec<Dict>> {
        let path = self.path.clone();
        let failed = |cause| Error::io(format_args!("read {path}"), cause);
        let is_first = !std::mem::replace(&mut self.has_checked, true);
        if self.file.is_none() {
            let file = self.file.insert(open_regular(&*path)?.0);
            if is_first {
                file.seek(SeekFrom::End(0)).map_err(failed)?;
            }
        }
        let mut events = std::mem::take(&mut self.complaints);
        if self.read_on(&mut events).map_err(failed)? {
            (self.file, self.lines) = (None, Lines::default());
        }
        Ok(events)
    }
}
