//! Which packages the user names, and which versions will do.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::fmt;

use brine_runtime::prelude::*;
use brine_text::glob;

use super::provider::Provider;
use crate::arguments;

/// A package, with conditions on its version such as `1.2*` or `>=1.2, <2`.
#[derive(Clone, Debug)]
pub struct Target {
    pub name: String,
    pub version: Option<String>,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.version {
            Some(version) if version.starts_with(['<', '>', '=']) => write!(f, "{}{version}", self.name),
            Some(version) => write!(f, "{}={version}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// How strictly versions are matched.
#[derive(Clone, Copy, Params)]
pub struct Matching {
    /// By default, epochs count only in an ordering or where the user writes one.
    pub ignore_epoch: Option<bool>,
    /// Takes a single exact version for a minimum.
    #[default(false)]
    pub allow_updates: bool,
}

pub fn without_epoch(version: &str) -> &str {
    version.split_once(':').map_or(version, |(_, rest)| rest)
}

fn split_operator(condition: &str) -> (&str, &str) {
    let condition = condition.trim();
    let version = condition.trim_start_matches(['<', '>', '=', '!']);
    (&condition[..condition.len() - version.len()], version.trim_start())
}

impl Target {
    /// Where to get a target from `sources`.
    pub fn source(&self) -> &str {
        self.version.as_deref().unwrap_or_default()
    }

    /// The version, if it is a single one or a pattern.
    pub fn pinned(&self) -> Option<&str> {
        let (operator, version) = split_operator(self.version.as_ref().filter(|it| !it.contains(','))?);
        matches!(operator, "" | "=" | "==").then_some(version)
    }

    pub fn accepts(&self, provider: &dyn Provider, version: &str, matching: Matching) -> Result<bool> {
        if let Some((first, others)) = version.split_once(',') {
            return Ok(self.accepts(provider, first, matching)? || self.accepts(provider, others, matching)?);
        }
        let as_minimum = matching.allow_updates && self.pinned().is_some();
        for (operator, wanted) in self.version.iter().flat_map(|all| all.split(',')).map(split_operator) {
            let operator = if as_minimum { ">=" } else { operator };
            let ignore_epoch =
                matching.ignore_epoch.unwrap_or(!operator.contains(['<', '>']) && !wanted.contains(':'));
            let order = match ignore_epoch {
                true => provider.compare_versions(without_epoch(version), without_epoch(wanted)),
                false => provider.compare_versions(version, wanted),
            };
            let holds = match operator {
                "" | "=" | "==" => {
                    order == Ordering::Equal
                        || glob::matches(wanted, version)
                        || (ignore_epoch && glob::matches(wanted, without_epoch(version)))
                }
                "!=" | "<>" => order.is_ne(),
                "<" | "<<" => order.is_lt(),
                "<=" => order.is_le(),
                ">" | ">>" => order.is_gt(),
                ">=" => order.is_ge(),
                _ => bail!(Invocation, "Invalid operator '{operator}' for version comparison"),
            };
            if !holds {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The ways of naming packages.
#[derive(Clone, Params)]
pub struct Selection {
    pub pkgs: Option<Value>,
    pub sources: Option<Value>,
    pub version: Option<String>,
    #[default(true)]
    normalize: bool,
}

impl Selection {
    pub fn has_sources(&self) -> bool {
        self.sources.as_ref().is_some_and(Value::is_true)
    }

    pub fn is_empty_list(&self) -> bool {
        self.pkgs.as_ref().and_then(Value::as_list).is_some_and(List::is_empty)
    }

    /// Those in `pkgs`, else in `sources`, else in `name`. A source stands where the version would.
    pub fn targets(&self, view: &View, name: Option<&str>) -> Result<Vec<Target>> {
        let pkgs = self.pkgs.as_ref().filter(|pkgs| pkgs.is_true());
        let listed = |argument, list: &Value| {
            let text = list.as_str().map(|name| vec![(name.into(), Value::None)]);
            let entries = arguments::entries(list).or(text);
            entries
                .filter(|all| argument == "pkgs" || all.iter().all(|(_, source)| source.as_str().is_some()))
                .ok_or_else(|| {
                    Error::new(
                        ErrorKind::Invocation,
                        format!("Invalidly formatted '{argument}' parameter. See minion log."),
                    )
                    .with_hint("give a list of names, or of `name: value` entries")
                })
        };
        let entries = match (pkgs, self.sources.as_ref().filter(|_| self.has_sources())) {
            (Some(_), Some(_)) => bail!(Invocation, "Only one of \"pkgs\" and \"sources\" is permitted."),
            (Some(pkgs), None) => listed("pkgs", pkgs)?,
            (None, Some(sources)) => listed("sources", sources)?,
            (None, None) => {
                let names = name.iter().flat_map(|names| names.split(','));
                names.map(|name| (name.into(), self.version.clone().into())).collect()
            }
        };
        let provider = super::provider(view)?;
        let (mut targets, mut seen) = (Vec::new(), HashSet::new());
        for (name, version) in entries {
            let name = if self.normalize {
                provider.normalize_name(view, &name.to_str())?
            } else {
                name.to_string()
            };
            let version =
                Some(version).filter(|it| !it.is_none()).map(|it| it.to_string()).filter(|it| !it.is_empty());
            if !seen.insert(name.clone()) {
                bail!(
                    Invocation,
                    "You are passing a list of packages that contains duplicated packages names: {name}"
                );
            }
            targets.push(Target { name, version });
        }
        Ok(targets)
    }
}

#[cfg(test)]
mod tests {
    use super::super::apt::Apt;
    use super::*;

    #[test]
    fn conditions_on_a_version() {
        let accepts = |conditions: &str, version, allow_updates| {
            let target = Target { name: String::new(), version: Some(conditions.into()) };
            target.accepts(&Apt, version, Matching { ignore_epoch: None, allow_updates }).unwrap()
        };
        assert!(accepts("1.2-1", "3:1.2-1", false) && !accepts("2:1.2-1", "3:1.2-1", false));
        assert!(accepts("1.2*", "1.2.9-1", false) && !accepts("1.2*", "1.3", false));
        assert!(accepts(">= 1.2, <2, !=1.5", "1.10", false) && !accepts(">=1.2, <2, !=1.5", "1.5", false));
        assert!(accepts("1.2", "1.3", true) && !accepts("1.2", "1.1", true));
    }
}
