//! Terms such as `os:Debian`, which look into grains or pillar.

use std::collections::HashMap;

use brine_text::glob;
use brine_text::regex::{Flags, Regex};
use brine_value::{Dict, Error, ErrorKind, Result, traverse};
use parking_lot::Mutex;

pub(crate) enum Comparison {
    Glob,
    Regex,
    Exact,
}

pub(crate) struct Lookup {
    expression: String,
    delimiter: String,
    comparison: Comparison,
    /// Where the path ends and the pattern starts depends on the data, so patterns compile on first use.
    regexes: Mutex<HashMap<String, Option<Regex>>>,
}

impl Lookup {
    pub fn new(expression: &str, delimiter: &str, comparison: Comparison) -> Result<Self> {
        if delimiter.is_empty() || !expression.contains(delimiter) {
            let message = format!("Got insufficient arguments for the match statement '{expression}'");
            return Err(
                Error::new(ErrorKind::Invocation, message).with_hint(format!("write key{delimiter}value"))
            );
        }
        Ok(Self {
            expression: expression.into(),
            delimiter: delimiter.into(),
            comparison,
            regexes: Mutex::default(),
        })
    }

    pub fn exact(self) -> Self {
        Self { comparison: Comparison::Exact, ..self }
    }

    pub fn matches(&self, data: &Dict) -> bool {
        traverse::matches(&data.into(), &self.expression, &self.delimiter, &|pattern, text| match self
            .comparison
        {
            Comparison::Glob => glob::matches(pattern, text),
            Comparison::Regex => self.regex_matches(pattern, text),
            Comparison::Exact => pattern == text,
        })
    }

    fn regex_matches(&self, pattern: &str, text: &str) -> bool {
        let report = |error: &Error| log::error!("Invalid regex '{pattern}' in match: {error}");
        let mut regexes = self.regexes.lock();
        let compile = || Regex::new(pattern, Flags::default()).inspect_err(report).ok();
        let regex = regexes.entry(pattern.into()).or_insert_with(compile);
        regex.as_ref().is_some_and(|regex| matches!(regex.match_start(text).inspect_err(report), Ok(Some(_))))
    }
}
