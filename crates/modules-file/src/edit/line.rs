//! Inserting, replacing or deleting one line, found by what it or its neighbours hold.

use brine_runtime::prelude::*;
use brine_text::lines;
use brine_text::regex::{Flags, Regex};
use jiff::ZonedDateTime;

use super::{BackupSuffix, Edit};

#[derive(Params)]
pub struct LineEdit {
    content: Option<Str>,
    match_: Option<Str>,
    mode: Option<Str>,
    location: Option<Str>,
    before: Option<Str>,
    after: Option<Str>,
    #[default(true)]
    show_changes: bool,
    #[default(false)]
    backup: bool,
    #[default(false)]
    pub quiet: bool,
    #[default(true)]
    indent: bool,
}

/// Lines with their endings. After a final newline comes an empty one, so that text can follow it.
type Lines = Vec<String>;

impl LineEdit {
    /// A missing file is taken as empty.
    pub fn plan(&self, path: &str) -> Result<Edit> {
        let suffix = self.backup.then(|| ZonedDateTime::now().strftime(".%Y-%m-%d-%H-%M-%S").to_string());
        Edit::open_or_start(path, BackupSuffix(suffix))?.rewrite(|text| self.change(text))
    }

    pub fn report(&self, edit: &Edit) -> Value {
        edit.report(self.show_changes && edit.is_change())
    }

    fn change(&self, text: &str) -> Result<String> {
        let Some(mode) = self.mode.as_deref().map(str::to_lowercase) else {
            bail!(Execution, "Mode was not defined. How to process the file?");
        };
        let mut lines: Lines = lines::split_ascii(text, true).into_iter().map(String::from).collect();
        if !ending(text).is_empty() {
            lines.push(String::new());
        }
        match (mode.as_str(), self.content.as_deref()) {
            ("delete", _) => {
                if let Some(unwanted) = self.first_match(&lines)?.map(|index| lines[index].clone()) {
                    lines.retain(|line| *line != unwanted);
                }
            }
            ("replace" | "insert" | "ensure", None) => {
                bail!(Execution, "Content can only be empty if mode is ['delete']")
            }
            ("replace", Some(content)) => {
                if let Some(index) = self.first_match(&lines)? {
                    lines[index] = self.indented(content, &lines[index]);
                }
            }
            ("insert", Some(content)) => self.insert(&mut lines, content)?,
            ("ensure", Some(content)) => self.ensure(&mut lines, content)?,
            _ => bail!(Execution, "Unknown mode: \"{mode}\""),
        }
        Ok(join(lines))
    }

    fn first_match(&self, lines: &Lines) -> Result<Option<usize>> {
        let by_content = self.content.as_deref().filter(|_| self.before.is_none() && self.after.is_none());
        let pattern = self.match_.as_deref().filter(|pattern| !pattern.is_empty()).or(by_content);
        Ok(find(lines, pattern)?.first().copied())
    }

    /// The one line that `after` finds, and the one that `before` finds.
    fn neighbours(&self, lines: &Lines) -> Result<(Option<usize>, Option<usize>)> {
        let only = |name: &str, pattern: &Option<Str>| match find(lines, pattern.as_deref())?.as_slice() {
            [_, _, ..] => bail!(Execution, "Found more than expected occurrences in \"{name}\" expression"),
            found => Ok(found.first().copied()),
        };
        Ok((only("after", &self.after)?, only("before", &self.before)?))
    }

    fn insert(&self, lines: &mut Lines, content: &str) -> Result<()> {
        match (self.location.as_deref(), lines.first(), lines.last()) {
            (Some("start"), Some(first), _) => lines.insert(0, ended_like(content, first)),
            (Some("start"), None, _) => lines.push(format!("{content}\n")),
            (Some("end"), _, Some(last)) => lines.push(self.indented(content, last)),
            (Some("end"), _, None) => lines.push(content.into()),
            (Some(other), ..) => bail!(Execution, "Unknown location: \"{other}\"; use start or end"),
            _ if self.before.is_none() && self.after.is_none() => {
                bail!(Execution, "On insert either \"location\" or \"before/after\" conditions are required.")
            }
            _ => match self.neighbours(lines)? {
                (_, Some(before)) => self.place(lines, content, before, before.checked_sub(1), before),
                (Some(after), None) => self.place(lines, content, after + 1, Some(after + 1), after),
                (None, None) => bail!(Execution, "Neither before or after was found in file"),
            },
        }
        Ok(())
    }

    fn ensure(&self, lines: &mut Lines, content: &str) -> Result<()> {
        match self.neighbours(lines)? {
            (Some(after), Some(before)) if after + 2 == before => {
                lines[after + 1] = self.indented(content, &lines[after]);
            }
            (Some(after), Some(before)) if after + 1 != before => {
                if !lines.iter().any(|line| line.trim() == content.trim()) {
                    bail!(Execution, "Found more than one line between boundaries \"before\" and \"after\".");
                }
            }
            (Some(after), _) => self.place(lines, content, after + 1, Some(after + 1), after),
            (None, Some(before)) => {
                let previous = before.checked_sub(1);
                self.place(lines, content, before, previous, previous.unwrap_or(lines.len() - 1));
            }
            (None, None) => bail!(
                Execution,
                "Wrong conditions? Unable to ensure line without knowing where to put it before and/or after."
            ),
        }
        Ok(())
    }

    /// Inserts at `index`, indented like line `model`, unless line `neighbour` is already that.
    fn place(&self, lines: &mut Lines, content: &str, index: usize, neighbour: Option<usize>, model: usize) {
        let line = self.indented(content, &lines[model]);
        let is_there = neighbour.and_then(|index| lines.get(index)).is_some_and(|present| {
            if self.indent {
                present.trim() == content.trim()
            } else {
                present.trim_end() == content.trim_end()
            }
        });
        if !is_there {
            lines.insert(index, line);
        }
    }

    fn indented(&self, content: &str, model: &str) -> String {
        let indent = &model[..model.len() - model.trim_start_matches([' ', '\t']).len()];
        if self.indent { format!("{indent}{}", content.trim_start()) } else { content.into() }
    }
}

/// The lines that hold `pattern`, as a regular expression or as it stands.
fn find(lines: &Lines, pattern: Option<&str>) -> Result<Vec<usize>> {
    let Some(pattern) = pattern.filter(|pattern| !pattern.is_empty()) else { return Ok(Vec::new()) };
    let regex = Regex::new(pattern, Flags::DOTALL)
        .map_err(|error| error.reword(ErrorKind::Execution, |cause| format!("{cause}: '{pattern}'")))?;
    let mut found = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        if line.contains(pattern) || regex.is_match(line)? {
            found.push(index);
        }
    }
    Ok(found)
}

fn ending(line: &str) -> &'static str {
    ["\r\n", "\n", "\r"].into_iter().find(|ending| line.ends_with(ending)).unwrap_or_default()
}

fn ended_like(line: &str, model: &str) -> String {
    let ending = Some(ending(model)).filter(|ending| !ending.is_empty());
    [line.trim_end(), ending.unwrap_or("\n")].concat()
}

/// Every line but the last gets an ending, like that of its neighbour.
fn join(mut lines: Lines) -> String {
    for index in 0..lines.len().saturating_sub(1) {
        if ending(&lines[index]).is_empty() {
            lines[index] = ended_like(&lines[index], &lines[index.checked_sub(1).unwrap_or(1)]);
        }
    }
    lines.concat()
}
