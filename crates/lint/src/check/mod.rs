//! `brine check`: what a Salt installation uses that Brine lacks or treats differently.

mod differences;
mod python;
mod settings;
mod trees;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};

use brine_config::{Config, Role};
use brine_runtime::{Job, Kind};
use brine_value::{Place, Result, Str};

pub use self::settings::Abilities;
use crate::bench::Subject;
use crate::names::Standing;
use crate::rules::functions::noun;
use crate::site::Site;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    /// It stands in the way of switching.
    Lacking,
    /// It could not be looked into.
    Unknown,
    Different,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Item {
    level: Level,
    /// Such as `setting` or `state`.
    kind: &'static str,
    name: String,
    detail: String,
}

/// Each item, with every file and line that uses it.
#[derive(Default)]
pub struct Report {
    items: BTreeMap<Item, BTreeSet<(Str, u32)>>,
    files: BTreeSet<Str>,
    /// What lint finds: each error's place, and its message.
    errors: BTreeSet<(Option<(Str, u32)>, String)>,
}

struct Checker<'a> {
    site: &'a Site,
    report: &'a mut Report,
}

impl Report {
    /// Adds what one role's settings, and the trees that they serve, use.
    pub fn add(
        &mut self,
        site: &Site,
        config: Option<&Config>,
        subjects: &[Subject],
        abilities: &Abilities,
        job: &Job,
    ) -> Result<()> {
        let mut checker = Checker { site, report: self };
        if let Some(config) = config {
            checker.settings(config, abilities);
        }
        let serves_trees = |config: &Config| {
            config.role() == Role::Master || config.text("file_client").as_deref() == Some("local")
        };
        if config.is_none_or(serves_trees) {
            checker.trees(subjects, job)?;
        }
        Ok(())
    }
}

impl Checker<'_> {
    fn note(
        &mut self,
        level: Level,
        kind: &'static str,
        name: &str,
        detail: impl Into<String>,
        place: Option<&Place>,
    ) {
        let item = Item { level, kind, name: name.into(), detail: detail.into() };
        self.report
            .items
            .entry(item)
            .or_default()
            .extend(place.map(|place| (place.file.clone(), place.line)));
    }

    /// A function by its full name, or a renderer.
    fn function(&mut self, kind: Kind, name: &str, place: Option<&Place>) {
        let has_fallback = self.site.config.flag("salt_fallback");
        let (level, detail) = match self.site.names.standing(kind, name) {
            Standing::BuiltIn(_) | Standing::Custom => return,
            Standing::SaltOnly if has_fallback => {
                (Level::Different, "It runs from the installed Salt, by `salt_fallback`.")
            }
            Standing::SaltOnly => {
                (Level::Lacking, "Replace it, or keep Salt installed and set `salt_fallback: True`.")
            }
            Standing::Unknown => (
                Level::Unknown,
                "Neither Salt nor the tree has it. If an extension does, see `python_interpreter`.",
            ),
        };
        self.note(level, noun(kind), name, detail, place);
    }
}
