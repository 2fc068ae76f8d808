//! The `ini` states.

use brine_runtime::Expected;
use brine_runtime::prelude::*;

use super::file::{IniFile, as_written, change, partition};
use super::functions::Dialect;

pub static STATES: Module =
    Module::new("ini", &[&OPTIONS_ABSENT, &OPTIONS_PRESENT, &SECTIONS_ABSENT, &SECTIONS_PRESENT]);

const NOTHING_ASKED: &str = "No changes detected.";

/// A file changed in memory, with what a dry run and a real one say of that.
struct Edit {
    file: IniFile,
    findings: String,
    changes: Dict,
}

fn within(section: &str) -> String {
    if section.is_empty() { String::new() } else { format!(" in section {section}") }
}

impl Edit {
    fn new(file: IniFile) -> Self {
        Self { file, findings: String::new(), changes: Dict::new() }
    }

    fn note(&mut self, finding: String) {
        self.findings.extend([finding.as_str(), ".\n"]);
    }

    fn report(&self, section: &str, changes: Dict) {
        if section.is_empty() {
            self.changes.update(&changes);
        } else if !changes.is_empty() {
            self.changes.insert(section, changes);
        }
    }

    fn set(&mut self, section: &str, options: &Dict, is_spaced: bool) -> Result<Dict> {
        for (key, value) in options.pairs() {
            let is_same = self.file.document.get(section, &key.to_str()) == Some(as_written(&value));
            self.note(format!(
                "{} key {key}{}",
                if is_same { "Unchanged" } else { "Changed" },
                within(section)
            ));
        }
        self.file.update(section, options, is_spaced)
    }

    fn remove_others(&mut self, section: &str, options: &Dict) -> Dict {
        let kept = Dict::from_iter(options.keys().iter().map(|key| (key.to_str(), true)));
        let (verb, changes) = (if section.is_empty() { "Removed" } else { "Deleted" }, Dict::new());
        for key in self.file.document.options(section).keys().iter().filter(|key| !kept.contains(*key)) {
            self.note(format!("{verb} key {key}{}", within(section)));
            changes.insert(key, change(self.file.document.remove(section, &key.to_str()), Value::None));
        }
        changes
    }

    fn remove(&mut self, section: &str, key: &str) -> Option<String> {
        let value = self.file.document.remove(section, key);
        self.note(match value {
            Some(_) => format!("Deleted key {key}{}", within(section)),
            None => format!("Key {key}{} does not exist", within(section)),
        });
        value
    }

    /// `silence` is what a dry run says when it has no findings.
    fn plan(self, name: &str, silence: &str) -> Plan {
        let findings = if self.findings.is_empty() { silence.into() } else { self.findings };
        if !self.file.is_changed() {
            return Plan::satisfied("No anomaly detected").in_dry_run(findings);
        }
        let action = move |context: &Context| {
            Ok(match self.file.save(context) {
                Ok(()) => Outcome::succeeded("Changes take effect").with_changes(self.changes),
                Err(error) => Outcome::failed(error.to_string()),
            })
        };
        Plan::change(Outcome::pending(findings), action).creating([Expected::File(name.into())])
    }
}

/// Sets options in the INI file `name`, and leaves its other lines as they are. `strict` removes the options
/// and sections that are not named. `no_spaces` writes `key=value`.
///
///     /etc/app.ini:
///       ini.options_present:
///         - sections:
///             database:
///               port: 5432
#[state]
fn options_present(
    name: &str,
    sections: Option<Dict>,
    #[default("=")] separator: &str,
    #[default(false)] strict: bool,
    encoding: Option<&str>,
    #[default(false)] no_spaces: bool,
) -> Result<Plan> {
    let (mut edit, sections) =
        (Edit::new(IniFile::open(name, separator, encoding)?), sections.unwrap_or_default());
    let (loose, named) = partition(&sections);
    let changes = edit.set("", &loose, !no_spaces)?;
    if strict && !sections.is_empty() {
        changes.update(&edit.remove_others("", &loose));
        let is_unwanted = |section: &String| named.iter().all(|(name, _)| **name != **section);
        for section in edit.file.document.section_names().into_iter().filter(is_unwanted) {
            edit.note(format!("Removed section {section}"));
            changes.insert(&section, change(edit.file.document.remove_section(&section), Value::None));
        }
    }
    edit.report("", changes);
    for (section, options) in named {
        let changes = if strict { edit.remove_others(&section, &options) } else { Dict::new() };
        changes.update(&edit.set(&section, &options, !no_spaces)?);
        edit.report(&section, changes);
    }
    Ok(edit.plan(name, ""))
}

/// Removes the options that `sections` lists for each section. A name with no list is an option that belongs
/// to no section.
///
///     /etc/app.ini:
///       ini.options_absent:
///         - sections:
///             database: [password]
#[state]
fn options_absent(name: &str, sections: Option<Dict>, #[group] dialect: Dialect) -> Result<Plan> {
    let mut edit = Edit::new(dialect.open(name)?);
    for (section, keys) in sections.unwrap_or_default().pairs() {
        let section = section.to_str();
        let keys = keys.to_vec().or_else(|| keys.as_dict().map(Dict::keys));
        let (section, keys) = keys.map_or(("", vec![section.clone().into()]), |keys| (&*section, keys));
        let removed =
            keys.iter().filter_map(|key| Some((key, edit.remove(section, &key.to_str())?))).collect();
        edit.report(section, removed);
    }
    Ok(edit.plan(name, NOTHING_ASKED))
}

/// Adds the sections that are missing, with no options.
///
///     /etc/app.ini:
///       ini.sections_present:
///         - sections: [database]
#[state]
fn sections_present(name: &str, sections: Option<Vec<String>>, #[group] dialect: Dialect) -> Result<Plan> {
    let mut edit = Edit::new(dialect.open(name)?);
    for section in sections.unwrap_or_default() {
        let changes = edit.file.update(&section, &Dict::new(), true)?;
        edit.note(format!(
            "{} {section}",
            if changes.is_empty() { "Section unchanged" } else { "Created new section" }
        ));
        edit.report(&section, changes);
    }
    Ok(edit.plan(name, NOTHING_ASKED))
}

/// Removes sections with all their options.
///
///     /etc/app.ini:
///       ini.sections_absent:
///         - sections: [debug]
#[state]
fn sections_absent(name: &str, sections: Option<Vec<String>>, #[group] dialect: Dialect) -> Result<Plan> {
    let mut edit = Edit::new(dialect.open(name)?);
    for section in sections.unwrap_or_default() {
        match edit.file.document.remove_section(&section) {
            Some(options) => {
                edit.note(format!("Deleted section {section}"));
                edit.changes.insert(section, options);
            }
            None => edit.note(format!("Section {section} does not exist")),
        }
    }
    Ok(edit.plan(name, NOTHING_ASKED))
}
