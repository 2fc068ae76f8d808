//! `include_pat` and `exclude_pat`: globs, or regular expressions after `E@`.

use brine_runtime::prelude::*;
use brine_text::glob;
use brine_text::regex::{Flags, Regex};
use brine_value::FromValue;

#[derive(Clone, Default)]
pub struct Patterns(Vec<Pattern>);

#[derive(Clone)]
enum Pattern {
    Glob(Str),
    Regex(Regex),
}

impl FromValue for Patterns {
    fn from_value(value: Value) -> Result<Self> {
        let pattern = |text: Str| match text.strip_prefix("E@") {
            Some(regex) => Regex::new(regex, Flags::NONE).map(Pattern::Regex),
            None => Ok(Pattern::Glob(text)),
        };
        let texts: Vec<Str> = if value.is_true() { Vec::from_value(value)? } else { Vec::new() };
        texts.into_iter().map(pattern).collect::<Result<_>>().map(Self)
    }
}

impl Patterns {
    pub fn matches(&self, path: &str) -> Result<bool> {
        self.0.iter().try_fold(false, |matched, pattern| match pattern {
            _ if matched => Ok(true),
            Pattern::Glob(pattern) => Ok(glob::matches(pattern, path)),
            Pattern::Regex(regex) => regex.is_match(path),
        })
    }
}

#[derive(Params)]
pub struct Filter {
    #[default(None)]
    include_pat: Patterns,
    #[default(None)]
    pub exclude_pat: Patterns,
}

impl Filter {
    pub fn new(include_pat: Patterns, exclude_pat: Patterns) -> Self {
        Self { include_pat, exclude_pat }
    }

    pub fn admits(&self, path: &str) -> Result<bool> {
        let is_included = self.include_pat.0.is_empty() || self.include_pat.matches(path)?;
        Ok(is_included && !self.exclude_pat.matches(path)?)
    }
}
