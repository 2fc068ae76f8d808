//! The `reactor` setting: which files react to which tags.

use brine_config::Config;
use brine_value::{Data, Error, ErrorKind, Result, Str, bail};

/// One file under one tag. Each is worked on by itself, so none waits for another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rule {
    pub pattern: Str,
    /// `salt://...`, or a path that may be a glob.
    pub source: Str,
}

impl Rule {
    pub fn name(&self) -> String {
        format!("{} -> {}", self.pattern, self.source)
    }

    pub fn matches(&self, tag: &str) -> bool {
        brine_text::glob::matches(&self.pattern, tag)
    }
}

/// The setting's entries as they are written: each maps one tag to a file, or to a list of them.
pub(crate) fn entries(config: &Config) -> Result<Vec<Data>> {
    let setting = match config.get("reactor").unwrap_or_default() {
        Data::Str(path) if !path.is_empty() => {
            let text = String::from_utf8_lossy(&brine_host::read_regular(&*path)?).into_owned();
            let unreadable = |cause: &str| format!("Failed to parse YAML in reactor map {path}: {cause}");
            brine_yaml::load(&text).map_err(|error| error.reword(ErrorKind::Config, unreadable))?.freeze()?
        }
        setting => setting,
    };
    match setting.as_list() {
        Some(entries) => Ok(entries.to_vec()),
        None if !setting.is_true() => Ok(Vec::new()),
        None => Err(Error::new(ErrorKind::Config, "The setting 'reactor' is not a list")
            .with_hint("put '- ' before each tag")),
    }
}

/// Each file, or pattern of files, that the setting lists.
pub fn sources(config: &Config) -> Result<Vec<Str>> {
    let rules = entries(config)?.iter().map(of_entry).collect::<Result<Vec<_>>>()?;
    Ok(rules.into_iter().flatten().map(|rule| rule.source).collect())
}

/// A bad entry is logged, and leaves the others.
pub(crate) fn rules(entries: &[Data]) -> Vec<Rule> {
    let mut all = Vec::new();
    for rule in entries
        .iter()
        .flat_map(|entry| of_entry(entry).inspect_err(|error| log::error!("{error}")).unwrap_or_default())
    {
        if !all.contains(&rule) {
            all.push(rule);
        }
    }
    all
}

pub(crate) fn of_entry(entry: &Data) -> Result<Vec<Rule>> {
    let Some([(Data::Str(pattern), files)]) = entry.as_map() else {
        bail!(Config, "The reactor entry {entry} is not one tag with its files");
    };
    let rule = |file: &Data| match file {
        Data::Str(source) => Ok(Rule { pattern: pattern.clone(), source: source.clone() }),
        other => {
            bail!(Config, "The reactor entry '{pattern}' lists {other}, which is not the name of a file")
        }
    };
    files.one_or_many().iter().map(rule).collect()
}
