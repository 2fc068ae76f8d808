//! The `file_ignore_regex` and `file_ignore_glob` settings.

use brine_config::Config;
use brine_text::glob;
use brine_text::regex::{Flags, Regex};
use brine_value::{ErrorKind, Result, Str};

#[derive(Default)]
pub(crate) struct Ignored {
    regexes: Vec<Regex>,
    globs: Vec<Str>,
}

impl Ignored {
    pub fn new(config: &Config) -> Result<Self> {
        let compile = |pattern: &Str| {
            Regex::new(pattern, Flags::default()).map_err(|error| {
                error.reword(ErrorKind::Config, |cause| {
                    format!("Unable to parse file_ignore_regex '{pattern}': {cause}")
                })
            })
        };
        let regexes = config.texts("file_ignore_regex").iter().map(compile).collect::<Result<_>>()?;
        Ok(Self { regexes, globs: config.texts("file_ignore_glob") })
    }

    pub fn covers(&self, path: &str) -> Result<bool> {
        for regex in &self.regexes {
            if regex.is_match(path)? {
                return Ok(true);
            }
        }
        Ok(self.globs.iter().any(|pattern| glob::matches(pattern, path)))
    }
}
