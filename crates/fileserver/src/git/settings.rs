//! The parameters of a remote, over the settings that hold for all.

use std::collections::BTreeMap;
use std::path::PathBuf;

use brine_config::Config;
use brine_text::suggest;
use brine_value::{Data, Error, ErrorKind, Result, Str, bail};

const SHARED: &[&str] = &[
    "base",
    "depth",
    "disable_saltenv_mapping",
    "fallback",
    "insecure_auth",
    "passphrase",
    "password",
    "privkey",
    "proxy",
    "pubkey",
    "ref_types",
    "refspecs",
    "root",
    "ssl_verify",
    "user",
    "all_saltenvs",
    "mountpoint",
    "name",
];
const FOR_FILES: &[&str] = &["saltenv", "saltenv_blacklist", "saltenv_whitelist", "update_interval"];
const FOR_PILLAR: &[&str] = &["env"];
const FOR_ONE_SALTENV: &[&str] = &["mountpoint", "ref", "root"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Files,
    Pillar,
}

impl Purpose {
    /// What its settings start with.
    pub fn name(self) -> &'static str {
        match self {
            Self::Files => "gitfs",
            Self::Pillar => "git_pillar",
        }
    }

    /// Where its repositories are. The number is the version of their layout.
    pub fn folder(self, config: &Config) -> PathBuf {
        config.path("cachedir").join(format!("{}-1", self.name()))
    }

    fn parameters(self) -> Vec<&'static str> {
        [SHARED, if self == Self::Files { FOR_FILES } else { FOR_PILLAR }].concat()
    }
}

type Parameters = BTreeMap<Str, Data>;

pub(super) struct Settings {
    general: Parameters,
    by_saltenv: BTreeMap<Str, Parameters>,
}

impl Settings {
    /// `own` is what is written under the remote, which messages call `id`.
    pub fn new(config: &Config, purpose: Purpose, id: &str, own: Option<&Data>) -> Result<Self> {
        let global = |name: &str| config.get(&format!("{}_{name}", purpose.name()));
        let (known, place) = (purpose.parameters(), format!("{} remote '{id}'", purpose.name()));
        let own = own.map(|own| parameters(own, &known, &place)).transpose()?.unwrap_or_default();
        let mut by_saltenv: BTreeMap<Str, Parameters> = BTreeMap::new();
        for written in global("saltenv").iter().chain(own.get("saltenv")) {
            for (saltenv, written) in pairs(written, &place)? {
                by_saltenv.entry(saltenv).or_default().extend(parameters(&written, FOR_ONE_SALTENV, &place)?);
            }
        }
        let names = known.iter().chain(&["branch", "update_interval"]);
        let mut general: Parameters = names.filter_map(|&name| Some((name.into(), global(name)?))).collect();
        // With no depth given, all of history is fetched, so that any commit can be an environment.
        if config.given(&format!("{}_depth", purpose.name())).is_none() {
            general.remove("depth");
        }
        general.extend(own);
        Ok(Self { general, by_saltenv })
    }

    /// `None` for one that is empty.
    pub fn text(&self, name: &str) -> Option<Str> {
        self.general.get(name).map(as_text).filter(|text| !text.is_empty())
    }

    /// A list, or one text with commas.
    pub fn texts(&self, name: &str) -> Vec<Str> {
        match self.general.get(name).and_then(Data::as_list) {
            Some(items) => items.iter().map(as_text).collect(),
            None => {
                self.text(name).iter().flat_map(|text| text.split(',')).map(|it| it.trim().into()).collect()
            }
        }
    }

    pub fn flag(&self, name: &str) -> bool {
        self.general.get(name).is_some_and(Data::is_true)
    }

    pub fn number(&self, name: &str) -> Result<Option<u64>> {
        let invalid = |text: &str| {
            Error::new(ErrorKind::Config, format!("'{name}' must be a whole number, not '{text}'"))
        };
        self.text(name).map(|text| text.parse().map_err(|_| invalid(&text))).transpose()
    }

    /// What is written for this environment alone, even if it is empty.
    pub fn text_for(&self, saltenv: &str, name: &str) -> Option<Str> {
        self.by_saltenv.get(saltenv)?.get(name).map(as_text)
    }

    pub fn saltenvs(&self) -> impl Iterator<Item = &str> {
        self.by_saltenv.keys().map(|saltenv| &**saltenv)
    }
}

/// A branch such as `2019` or `1.5` is a number to YAML.
pub(super) fn as_text(value: &Data) -> Str {
    if matches!(value, Data::None) { "".into() } else { value.thaw().to_str() }
}

/// The entries of a dict, or of a list of dicts. No value is quoted, as it may be a password.
fn pairs(written: &Data, place: &str) -> Result<Vec<(Str, Data)>> {
    let mut pairs = Vec::new();
    for part in written.one_or_many() {
        let Some(entries) = part.as_map() else {
            let error =
                Error::new(ErrorKind::Config, format!("Invalid per-remote configuration for {place}"));
            return Err(
                error.with_hint("write '- name: value' lines under it, or remove the colon after its URL")
            );
        };
        pairs.extend(entries.iter().map(|(name, value)| (as_text(name), value.clone())));
    }
    Ok(pairs)
}

fn parameters(written: &Data, known: &[&str], place: &str) -> Result<Parameters> {
    let pairs = pairs(written, place)?;
    let Some((name, _)) = pairs.iter().find(|(name, _)| !known.contains(&&**name)) else {
        return Ok(pairs.into_iter().collect());
    };
    match suggest::closest(name, known.iter().copied()) {
        Some(meant) => {
            bail!(Config, "Invalid configuration parameter '{name}' in {place}; did you mean '{meant}'?")
        }
        None => bail!(
            Config,
            "Invalid configuration parameter '{name}' in {place}. Valid parameters are: {}.",
            known.join(", ")
        ),
    }
}
