//! One package as pip is asked for it: a name with versions, a wheel, a path or a URL.

use brine_runtime::prelude::*;
use brine_text::path::basename;

use super::environment::Packages;
use super::version::{Clause, Stage};

const ARCHIVES: [&str; 5] = [".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2"];

#[derive(Clone, Debug)]
pub struct Requirement {
    pub text: String,
    /// Normalized. A path or URL may not tell it.
    pub name: Option<String>,
    clauses: Vec<Clause>,
}

/// The spelling under which Python compares package names.
pub fn normalize(name: &str) -> String {
    let mut letters: Vec<char> = name.to_lowercase().replace(['_', '.'], "-").chars().collect();
    letters.dedup_by(|a, b| (*a, *b) == ('-', '-'));
    letters.into_iter().collect()
}

/// Salt writes `foo>=1;<2`, as its commas part packages. A semicolon before a marker stays.
pub fn with_commas(text: &str) -> String {
    let mut pieces = text.split(';');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces
        .fold(first, |joined, piece| joined + if Clause::parse(piece).is_some() { "," } else { ";" } + piece)
}

fn split_name(text: &str) -> (&str, &str) {
    let is_in_name = |character: char| character.is_ascii_alphanumeric() || "-_.".contains(character);
    text.split_at(text.find(|character| !is_in_name(character)).unwrap_or(text.len()))
}

impl Requirement {
    pub fn parse(text: &str) -> Result<Self> {
        let whole = with_commas(text.trim());
        let unmarked = whole.split(';').next().unwrap_or_default().trim();
        let (name, rest) = split_name(unmarked);
        let rest = rest.trim_start();
        let rest =
            rest.strip_prefix('[').and_then(|extras| extras.split_once(']')).map_or(rest, |split| split.1);
        let rest = rest.trim().trim_start_matches('(').trim_end_matches(')');
        let found =
            |name: Option<&str>, clauses| Self { text: text.into(), name: name.map(normalize), clauses };

        if unmarked.ends_with(".whl") && !rest.starts_with('@') {
            let mut parts = basename(unmarked).split('-');
            let (name, version) = (parts.next(), parts.next());
            let pin = version.and_then(|version| Clause::parse(&format!("=={version}")));
            return Ok(found(name, pin.into_iter().collect()));
        }
        let is_archive = ARCHIVES.iter().any(|suffix| unmarked.ends_with(suffix));
        if !rest.starts_with('@') && (unmarked.contains('/') || unmarked.starts_with('.') || is_archive) {
            return Ok(found(unmarked.split_once("egg=").map(|(_, egg)| split_name(egg).0), Vec::new()));
        }
        let clauses = match rest.is_empty() || rest.starts_with('@') {
            true => Some(Vec::new()),
            false => rest.split(',').map(Clause::parse).collect(),
        };
        match clauses.filter(|_| name.starts_with(char::is_alphanumeric)) {
            Some(clauses) => Ok(found(Some(name), clauses)),
            None if text.contains('=')
                && !["==", ">=", "<=", "!=", "~="].iter().any(|sign| text.contains(sign)) =>
            {
                bail!(
                    Execution,
                    "Invalid version specification in package {text}. '=' is not supported, use '==' instead."
                )
            }
            None => bail!(Execution, "pip raised an exception while parsing '{text}': Invalid requirement"),
        }
    }

    pub fn allows(&self, version: &str) -> bool {
        self.clauses.iter().all(|clause| clause.allows(version))
    }

    /// Whether one of its versions is of this stage, which asks for such releases.
    pub fn mentions(&self, stage: Stage) -> bool {
        self.clauses.iter().filter_map(Clause::bound).any(|bound| bound.stage == stage)
    }

    /// The installed version, if that will do.
    pub fn met_by<'a>(&self, packages: &'a Packages) -> Option<&'a String> {
        packages.get(self.name.as_ref()?).filter(|version| self.allows(version))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_found_in_every_form() {
        for (text, name) in [
            ("Zope._Interface[a,b] (>=1, <2) ; os_name == 'posix'", Some("zope-interface")),
            ("tool @ https://example.org/other-1-py3-none-any.whl", Some("tool")),
            ("git+https://example.org/x.git@v1#egg=tool&subdirectory=y", Some("tool")),
            ("/srv/my_tool-1.0-py3-none-any.whl", Some("my-tool")),
            ("git+ssh://git@example.org/x.git", None),
            ("tool-1.0.tar.gz", None),
        ] {
            assert_eq!(Requirement::parse(text).unwrap().name.as_deref(), name, "{text}");
        }
    }

    #[test]
    fn options_and_broken_versions_are_refused() {
        for text in ["", "--user", "a b", "a>=", "é", "a=1"] {
            assert!(Requirement::parse(text).is_err(), "{text}");
        }
    }
}
