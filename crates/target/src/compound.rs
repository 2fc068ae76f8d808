//! Compound expressions, such as `web* and not G@os:Debian`, and the nodegroups that they name.

use std::iter::Peekable;
use std::vec;

use brine_text::suggest;
use brine_value::{Data, Error, ErrorKind, Result, bail};

use crate::{Term, check_regex_size};

/// Parentheses, `not`s and nodegroups within each other.
const MAX_NESTING: usize = 100;

/// Words once every nodegroup is expanded.
const MAX_WORDS: usize = 1_000_000;

/// Each takes some 8 KiB once it is compiled.
const MAX_REGEXES: usize = 10_000;

const OPERATORS: [&str; 5] = ["and", "or", "not", "(", ")"];

type Words = Peekable<vec::IntoIter<String>>;

pub(crate) fn parse(expression: &Data, nodegroups: &Data) -> Result<Term> {
    let mut parser =
        Parser { nodegroups, open_groups: Vec::new(), nesting: 0, words_seen: 0, regexes: 0, regex_bytes: 0 };
    let words = parser.split(expression)?;
    parser.whole(words).map_err(|error| match error.kind() {
        ErrorKind::Syntax => error
            .reword(ErrorKind::Invocation, |cause| format!("Invalid compound target: {expression}: {cause}")),
        _ => error,
    })
}

struct Parser<'a> {
    nodegroups: &'a Data,
    open_groups: Vec<String>,
    nesting: usize,
    words_seen: usize,
    regexes: usize,
    regex_bytes: usize,
}

impl Parser<'_> {
    fn split(&mut self, expression: &Data) -> Result<Vec<String>> {
        let words: Vec<_> = match expression {
            Data::List(words) => words.iter().map(Data::to_string).collect(),
            Data::Map(_) | Data::None => {
                bail!(Invocation, "The target {expression} is neither text nor a list")
            }
            text => text.to_string().split_whitespace().map(str::to_owned).collect(),
        };
        self.words_seen += words.len();
        if self.words_seen > MAX_WORDS {
            bail!(Limit, "The target has more than {MAX_WORDS} words once its nodegroups are expanded");
        }
        Ok(words)
    }

    fn whole(&mut self, words: Vec<String>) -> Result<Term> {
        let mut words = words.into_iter().peekable();
        let term = self.alternatives(&mut words)?;
        match words.next().as_deref() {
            None => Ok(term),
            Some(")") => Err(syntax("a ')' closes nothing")),
            Some(word) => bail!(Syntax, "'and' or 'or' is missing before '{word}'"),
        }
    }

    fn alternatives(&mut self, words: &mut Words) -> Result<Term> {
        let mut terms = vec![self.conjunction(words)?];
        while words.next_if_eq("or").is_some() {
            terms.push(self.conjunction(words)?);
        }
        Ok(Term::Any(terms))
    }

    /// `a not b` is short for `a and not b`.
    fn conjunction(&mut self, words: &mut Words) -> Result<Term> {
        let mut terms = vec![self.operand(words)?];
        while words.next_if_eq("and").is_some() || words.peek().is_some_and(|word| word == "not") {
            terms.push(self.operand(words)?);
        }
        Ok(Term::All(terms))
    }

    fn operand(&mut self, words: &mut Words) -> Result<Term> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            bail!(Limit, "The target is nested more than {MAX_NESTING} levels deep");
        }
        let term = match words.next().as_deref() {
            None => bail!(Syntax, "it ends where a match should follow"),
            Some("not") => Term::Not(Box::new(self.operand(words)?)),
            Some("(") => {
                let inner = self.alternatives(words)?;
                words.next_if_eq(")").ok_or_else(|| syntax("a '(' is not closed"))?;
                inner
            }
            Some(word @ ("and" | "or" | ")")) => bail!(Syntax, "a match is missing before '{word}'"),
            Some(word) => self.word(word)?,
        };
        self.nesting -= 1;
        Ok(term)
    }

    fn word(&mut self, word: &str) -> Result<Term> {
        let Some((engine, delimiter, pattern)) = split_engine(word) else {
            return Ok(Term::Glob(word.into()));
        };
        let kind = match engine {
            'G' => "grain",
            'P' => "grain_pcre",
            'I' => "pillar",
            'J' => "pillar_pcre",
            'L' => "list",
            'S' => "ipcidr",
            'E' => "pcre",
            'N' => return self.nodegroup(pattern),
            _ => {
                bail!(Invocation, "Unrecognized target engine \"{engine}\" for target expression \"{word}\"")
            }
        };
        if kind.ends_with("pcre") {
            (self.regexes, self.regex_bytes) = (self.regexes + 1, self.regex_bytes + pattern.len());
            if self.regexes > MAX_REGEXES {
                bail!(Limit, "The target has more than {MAX_REGEXES} regular expressions");
            }
            check_regex_size(self.regex_bytes)?;
        }
        Term::parse(kind, pattern, delimiter.encode_utf8(&mut [0; 4]))
    }

    fn nodegroup(&mut self, name: &str) -> Result<Term> {
        if self.open_groups.iter().any(|open| open == name) {
            bail!(Invocation, "Failed nodegroup expansion: illegal nested nodegroup \"{name}\"");
        }
        let groups = self.nodegroups.as_map().unwrap_or_default();
        let Some((_, definition)) = groups.iter().find(|(key, _)| &*key.thaw().to_str() == name) else {
            let message = format!("Failed nodegroup expansion: unknown nodegroup \"{name}\"");
            let error = Error::new(ErrorKind::Invocation, message);
            return Err(match suggest::closest(name, groups.iter().filter_map(|(key, _)| key.as_str())) {
                Some(known) => error.with_hint(format!("did you mean '{known}'?")),
                None => error,
            });
        };
        let words = self.split(definition)?;
        if words.iter().all(|word| is_bare(word)) {
            return members(&words);
        }
        self.open_groups.push(name.into());
        let term = self.whole(words)?;
        self.open_groups.pop();
        Ok(term)
    }
}

fn syntax(cause: &str) -> Error {
    Error::new(ErrorKind::Syntax, cause).with_hint("put a space on each side of every parenthesis")
}

/// The letter, delimiter and pattern of `G@os:Debian` or `G|@os|Debian`.
fn split_engine(word: &str) -> Option<(char, char, &str)> {
    let mut rest = word.chars();
    let engine = rest.next().filter(|letter| "GPIJLNSERTM".contains(*letter))?;
    let second = rest.next()?;
    let (delimiter, pattern) = match rest.as_str().strip_prefix('@') {
        Some(pattern) if "GPIJ".contains(engine) => (second, pattern),
        _ if second == '@' => (':', rest.as_str()),
        _ => return None,
    };
    (!pattern.is_empty()).then_some((engine, delimiter, pattern))
}

fn is_bare(word: &str) -> bool {
    !OPERATORS.contains(&word) && !word.contains('*') && split_engine(word).is_none()
}

/// A nodegroup that only lists minions. A member with brackets or the like is a regular expression.
fn members(words: &[String]) -> Result<Term> {
    let (patterns, ids): (Vec<_>, Vec<_>) =
        words.iter().partition(|word| word.contains(['(', '[', '{', '\\', '?', '}', ']', ')']));
    let ids = Term::List(ids.into_iter().flat_map(|word| word.split(',')).map(str::to_owned).collect());
    let patterns = patterns.into_iter().map(|pattern| Term::parse("pcre", pattern, ":"));
    Ok(Term::Any([Ok(ids)].into_iter().chain(patterns).collect::<Result<_>>()?))
}
