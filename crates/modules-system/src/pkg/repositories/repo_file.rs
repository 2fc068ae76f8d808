//! The `.repo` files of dnf, yum and zypper. Sections that are not edited are kept as they are written.

use brine_runtime::prelude::*;
use brine_value::FromValue;

use super::{files_in, read_text};
use crate::arguments::Switch;

pub struct Section {
    /// Empty for what comes before the first section.
    pub name: String,
    pub text: String,
}

pub struct RepoFile {
    pub path: String,
    pub sections: Vec<Section>,
}

impl RepoFile {
    pub fn read(path: &str) -> Result<Self> {
        let mut sections = Vec::new();
        let mut section = Section { name: String::new(), text: String::new() };
        for line in read_text(path)?.lines() {
            if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
                sections.push(std::mem::replace(
                    &mut section,
                    Section { name: name.into(), text: String::new() },
                ));
            }
            section.text.extend([line, "\n"]);
        }
        sections.push(section);
        Ok(Self { path: path.into(), sections })
    }

    pub fn read_all(folders: &[String]) -> Result<Vec<Self>> {
        folders.iter().flat_map(|folder| files_in(folder, &[".repo"])).map(|path| Self::read(&path)).collect()
    }

    pub fn repositories(&self) -> impl Iterator<Item = &Section> {
        self.sections.iter().filter(|section| !section.name.is_empty())
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.repositories().find(|section| section.name == name)
    }

    pub fn text(&self) -> String {
        self.sections.iter().map(|section| section.text.as_str()).collect()
    }
}

impl Section {
    pub fn options(&self) -> Dict {
        let mut options = Vec::<(String, String)>::new();
        for line in self.text.lines().skip(1) {
            let content = line.trim();
            match (options.last_mut(), content.split_once(['=', ':'])) {
                _ if content.is_empty() || content.starts_with(['#', ';']) => {}
                (Some((_, value)), _) if line.starts_with([' ', '\t']) => value.extend(["\n", content]),
                (_, Some((name, value))) => options.push((name.trim().to_lowercase(), value.trim().into())),
                _ => {}
            }
        }
        options.into_iter().collect()
    }

    pub fn comments(&self) -> Vec<&str> {
        self.text.lines().filter_map(|line| line.trim().strip_prefix('#')).map(str::trim_start).collect()
    }
}

/// An option's value as a file holds it. Lists have an item a line.
pub fn spell(value: &Value) -> String {
    match (value, value.to_vec()) {
        (Value::Bool(flag), _) => u8::from(*flag).to_string(),
        (_, Some(items)) => items.iter().map(spell).collect::<Vec<_>>().join("\n"),
        _ => value
            .to_str()
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .collect::<Vec<_>>()
            .join("\n"),
    }
}

/// Whether two values of an option mean the same.
pub fn agree(left: &Value, right: &Value) -> bool {
    let is_on = |value: &Value| {
        Switch::from_value(value.clone()).is_ok_and(|switch| switch.0)
            || matches!(value.as_str(), Some("yes" | "on"))
    };
    match (left, right) {
        (Value::Bool(_), _) | (_, Value::Bool(_)) => is_on(left) == is_on(right),
        _ => spell(left) == spell(right),
    }
}
