//! The answer to "can I switch?", as text and JSON.

use std::collections::BTreeSet;

use brine_value::{Place, Result, Str, dict};

use super::{Item, Level, Report};
use crate::report::{counted, describe_place, dump, located, printable};

const PLACES_NAMED: usize = 3;

const LEVELS: [(Level, &str, &str); 3] = [
    (Level::Lacking, "lacking", "Brine lacks these"),
    (Level::Unknown, "unknown", "These could not be checked"),
    (Level::Different, "different", "Brine treats these differently, in the cases named"),
];

impl Report {
    pub fn can_switch(&self) -> bool {
        self.count(Level::Lacking) == 0 && self.errors.is_empty()
    }

    fn count(&self, level: Level) -> usize {
        self.items.keys().filter(|item| item.level == level).count()
    }

    fn verdict(&self) -> &'static str {
        match (self.can_switch(), self.count(Level::Unknown)) {
            (false, _) => "no",
            (true, 0) if !self.files.is_empty() => "yes",
            (true, _) => "probably",
        }
    }

    pub fn text(&self) -> String {
        let mut blocks = Vec::new();
        for (level, _, heading) in LEVELS.into_iter().filter(|(level, ..)| self.count(*level) > 0) {
            blocks.push(format!("{heading}:"));
            blocks.extend(self.items.iter().filter(|(item, _)| item.level == level).map(describe));
        }
        blocks.extend((!self.errors.is_empty()).then(|| self.describe_errors()));
        let counts = LEVELS.map(|(level, name, _)| format!("{} {name}", self.count(level))).join(", ");
        let counts = match self.errors.len() {
            0 => counts,
            errors => format!("{}, {counts}", counted(errors, "error")),
        };
        let answer = match self.verdict() {
            "no" => "Not yet",
            "yes" => "Yes",
            _ if self.files.is_empty() => "Probably, but no tree was found here, so check the master too",
            _ => "Probably",
        };
        blocks.push(format!(
            "Can you switch? {answer}: {counts}, in the settings and {}.",
            counted(self.files.len(), "file")
        ));
        blocks.join("\n\n")
    }

    fn describe_errors(&self) -> String {
        let places = self.errors.iter().filter_map(|(place, _)| place.clone()).collect();
        let heading = format!(
            "The trees have {} that a run would fail on, even if an older Salt does not. `brine lint` says what to do:",
            counted(self.errors.len(), "error")
        );
        with_places(vec![heading], &places)
    }

    pub fn json(&self) -> Result<String> {
        let items = self.items.iter().map(|(item, places)| {
            dict! {
                "level" => LEVELS.iter().find(|(level, ..)| *level == item.level).map(|(_, name, _)| *name),
                "kind" => item.kind,
                "name" => &item.name,
                "detail" => &item.detail,
                "places" => Vec::from_iter(as_places(places).map(|place| describe_place(Some(&place)))),
            }
        });
        dump(
            dict! { "version" => 1, "verdict" => self.verdict(), "files" => self.files.len(), "errors" => self.errors.len(), "items" => Vec::from_iter(items) },
        )
    }
}

fn as_places(places: &BTreeSet<(Str, u32)>) -> impl Iterator<Item = Place> {
    places.iter().map(|(file, line)| Place::new(file.clone(), *line))
}

fn describe((item, places): (&Item, &BTreeSet<(Str, u32)>)) -> String {
    let mut lines = vec![format!("  {} '{}'", item.kind, item.name)];
    lines.extend(item.detail.lines().map(|line| format!("    {line}")));
    with_places(lines, places)
}

fn with_places(mut lines: Vec<String>, places: &BTreeSet<(Str, u32)>) -> String {
    lines.extend(as_places(places).take(PLACES_NAMED).map(|place| format!("    --> {}", located(&place))));
    lines.extend(
        (places.len() > PLACES_NAMED).then(|| format!("    and {} more", places.len() - PLACES_NAMED)),
    );
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}
