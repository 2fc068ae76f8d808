//! Python's `re`, on fancy-regex. Positions are byte offsets.

mod class;
mod cursor;
mod flags;
mod replacement;
mod translate;

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use brine_value::{Error, ErrorKind, Result, str_repr};
use fancy_regex::{RegexBuilder, RegexInput};
pub use flags::Flags;
pub use replacement::Replacement;
use translate::{Subject, translate};

const MAX_BACKTRACKS: usize = 100_000_000;

/// A checked pattern. It compiles on first use, and clones share that work.
#[derive(Clone)]
pub struct Regex(Arc<Shared>);

struct Shared {
    pattern: String,
    flags: Flags,
    group_count: usize,
    names: Vec<(String, usize)>,
    is_always_empty: bool,
    /// By mode, then by each fact about the subject.
    engines: [[[LazyEngine; 2]; 2]; 3],
}

type LazyEngine = OnceLock<Result<Box<fancy_regex::Regex>>>;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Plain,
    ToEnd,
    NotEmpty,
}

impl Regex {
    pub fn new(pattern: &str, flags: Flags) -> Result<Self> {
        let translation = translate(pattern, flags, Subject::default())?;
        Ok(Self(Arc::new(Shared {
            pattern: pattern.into(),
            flags,
            group_count: translation.group_count,
            names: translation.names,
            is_always_empty: translation.is_always_empty,
            engines: Default::default(),
        })))
    }

    pub fn pattern(&self) -> &str {
        &self.0.pattern
    }

    /// The number of capturing groups.
    pub fn group_count(&self) -> usize {
        self.0.group_count
    }

    /// The named groups and their numbers, in order.
    pub fn group_names(&self) -> &[(String, usize)] {
        &self.0.names
    }

    pub fn group_number(&self, name: &str) -> Option<usize> {
        self.0.names.iter().find(|(known, _)| known == name).map(|&(_, number)| number)
    }

    /// Whether [`Self::search`] finds anything.
    pub fn is_match(&self, text: &str) -> Result<bool> {
        self.engine(Mode::Plain, self.subject(text))?.is_match(text).map_err(|cause| self.failure(&cause))
    }

    /// Python's `re.search`.
    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.run(Mode::Plain, self.subject(text), RegexInput::new(text))
    }

    /// Python's `re.match`.
    pub fn match_start<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.run(Mode::Plain, self.subject(text), RegexInput::new(text).anchored(true))
    }

    /// Python's `re.fullmatch`.
    pub fn full_match<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.run(Mode::ToEnd, self.subject(text), RegexInput::new(text).anchored(true))
    }

    /// Python's `re.finditer`.
    pub fn find_iter<'t>(&self, text: &'t str) -> impl Iterator<Item = Result<Match<'t>>> {
        let subject = self.subject(text);
        let mut previous = Some(None);
        std::iter::from_fn(move || {
            let found = self.find_after(text, subject, previous.take()?).transpose()?;
            previous = found.as_ref().ok().map(|found| Some(found.range()));
            Some(found)
        })
    }

    pub fn find_all<'t>(&self, text: &'t str) -> Result<Vec<Match<'t>>> {
        self.find_iter(text).collect()
    }

    /// Python's `re.subn`: the new text and the number of replacements. A `count` of 0 replaces all.
    pub fn replace(&self, text: &str, template: &str, count: usize) -> Result<(String, usize)> {
        let replacement = Replacement::new(template, self)?;
        self.replace_with(text, count, |found, out| replacement.expand(found, out))
    }

    /// As [`Self::replace`], with `write` appending what replaces each match.
    pub fn replace_with(
        &self,
        text: &str,
        count: usize,
        mut write: impl FnMut(&Match, &mut String) -> Result<()>,
    ) -> Result<(String, usize)> {
        let (mut out, mut position, mut replaced) = (String::with_capacity(text.len()), 0, 0);
        for found in self.find_iter(text).take(zero_as_all(count)) {
            let found = found?;
            out += &text[position..found.start()];
            write(&found, &mut out)?;
            position = found.end();
            replaced += 1;
        }
        Ok((out + &text[position..], replaced))
    }

    /// Python's `re.split`. Captured groups are kept, as `None` where they took no part.
    /// A `max_splits` of 0 splits at every match.
    pub fn split<'t>(&self, text: &'t str, max_splits: usize) -> Result<Vec<Option<&'t str>>> {
        let (mut parts, mut position) = (Vec::new(), 0);
        for found in self.find_iter(text).take(zero_as_all(max_splits)) {
            let found = found?;
            parts.push(Some(&text[position..found.start()]));
            parts.extend(found.groups());
            position = found.end();
        }
        parts.push(Some(&text[position..]));
        Ok(parts)
    }

    /// An empty match may follow any match but an empty one, which a longer one may follow in the same place.
    fn find_after<'t>(
        &self,
        text: &'t str,
        subject: Subject,
        previous: Option<Range<usize>>,
    ) -> Result<Option<Match<'t>>> {
        let from = |position| RegexInput::new(text).from_pos(position);
        let mut position = previous.as_ref().map_or(0, |range| range.end);
        if previous.is_some_and(|range| range.is_empty()) {
            let Some(next) = text[position..].chars().next() else { return Ok(None) };
            if !self.0.is_always_empty
                && let Some(found) = self.run(Mode::NotEmpty, subject, from(position).anchored(true))?
            {
                return Ok(Some(found));
            }
            position += next.len_utf8();
        }
        self.run(Mode::Plain, subject, from(position))
    }

    fn subject(&self, text: &str) -> Subject {
        // A fact that the pattern cannot depend on is left out, so that one engine serves all texts.
        Subject {
            is_ascii: self.0.pattern.contains('\\') && text.is_ascii(),
            lacks_final_newline: self.0.pattern.contains('$') && !text.ends_with('\n'),
        }
    }

    fn run<'t>(&self, mode: Mode, subject: Subject, input: RegexInput<'t, str>) -> Result<Option<Match<'t>>> {
        let text = input.haystack();
        let captures =
            self.engine(mode, subject)?.captures_input(input).map_err(|cause| self.failure(&cause))?;
        Ok(captures.map(|captures| {
            let spans = (0..=self.0.group_count).map(|number| Some(captures.get(number)?.range())).collect();
            Match { regex: self.clone(), text, spans }
        }))
    }

    fn engine(&self, mode: Mode, subject: Subject) -> Result<&fancy_regex::Regex> {
        let by_subject = &self.0.engines[mode as usize];
        let engine = by_subject[usize::from(subject.is_ascii)][usize::from(subject.lacks_final_newline)]
            .get_or_init(|| {
                let pattern = translate(&self.0.pattern, self.0.flags, subject)?.pattern;
                let pattern = if mode == Mode::ToEnd { format!(r"(?:{pattern})\z") } else { pattern };
                let mut builder = RegexBuilder::new(&pattern);
                builder.backtrack_limit(MAX_BACKTRACKS).find_not_empty(mode == Mode::NotEmpty);
                builder.build().map(Box::new).map_err(|cause| self.failure(&cause))
            });
        engine.as_deref().map_err(Error::clone)
    }

    fn failure(&self, cause: &fancy_regex::Error) -> Error {
        let pattern = str_repr(&self.0.pattern);
        Error::new(ErrorKind::Limit, format!("The regular expression {pattern} is too complex: {cause}"))
    }
}

impl fmt::Debug for Regex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "re.compile({})", str_repr(&self.0.pattern))
    }
}

fn zero_as_all(count: usize) -> usize {
    if count == 0 { usize::MAX } else { count }
}

#[derive(Clone, Debug)]
pub struct Match<'t> {
    regex: Regex,
    text: &'t str,
    spans: Vec<Option<Range<usize>>>,
}

impl<'t> Match<'t> {
    pub fn range(&self) -> Range<usize> {
        self.span(0).unwrap_or_default()
    }

    pub fn start(&self) -> usize {
        self.range().start
    }

    pub fn end(&self) -> usize {
        self.range().end
    }

    pub fn as_str(&self) -> &'t str {
        &self.text[self.range()]
    }

    /// Where a group matched. Group 0 is the whole match.
    pub fn span(&self, number: usize) -> Option<Range<usize>> {
        self.spans.get(number)?.clone()
    }

    /// `None` for a group that took no part in the match.
    pub fn group(&self, number: usize) -> Option<&'t str> {
        self.text.get(self.span(number)?)
    }

    pub fn named(&self, name: &str) -> Option<&'t str> {
        self.group(self.regex.group_number(name)?)
    }

    /// Every group from 1 up.
    pub fn groups(&self) -> Vec<Option<&'t str>> {
        (1..self.spans.len()).map(|number| self.group(number)).collect()
    }

    /// What a replacement template gives for this match.
    pub fn expand(&self, template: &str) -> Result<String> {
        let mut out = String::new();
        Replacement::new(template, &self.regex)?.expand(self, &mut out)?;
        Ok(out)
    }
}

/// Python's `re.escape`.
pub fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        out.extend("()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(c).then_some('\\'));
        out.push(c);
    }
    out
}
