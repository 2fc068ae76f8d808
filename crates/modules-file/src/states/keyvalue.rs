//! `file.keyvalue`: settings in a file of `key=value` lines.

use std::path::Path;

use brine_runtime::prelude::*;
use brine_text::lines;

use super::await_file;
use crate::edit::{BackupSuffix, Edit};
use crate::paths;

#[derive(Params)]
pub struct Settings {
    name: String,
    key: Option<Str>,
    value: Option<Value>,
    #[default(None)]
    key_values: Value,
    #[default("=")]
    separator: Str,
    #[default(false)]
    append_if_not_found: bool,
    #[default(false)]
    prepend_if_not_found: bool,
    #[default(false)]
    search_only: bool,
    #[default(true)]
    show_changes: bool,
    #[default(false)]
    ignore_if_missing: bool,
    #[default(1)]
    count: i64,
    uncomment: Option<Str>,
    #[default(false)]
    key_ignore_case: bool,
    #[default(false)]
    value_ignore_case: bool,
    #[default(false)]
    create_if_missing: bool,
    #[default(false)]
    prune: bool,
}

struct Setting {
    key: Str,
    value: Value,
    /// How many more lines should set it. Negative is any number.
    wanted: i64,
}

/// The new lines, with Salt's account of them.
#[derive(Default)]
struct Revision {
    lines: Vec<String>,
    diff: Vec<String>,
    changed: usize,
    pruned: Vec<String>,
}

/// Sets `key` to `value`, or each of `key_values`, in a file of `key=value` lines.
///
/// `count` lines may set each key, and further ones are removed; -1 allows any number. `uncomment` is the
/// characters to take off the start of a line that sets a key. A key that is missing is added only with
/// `append_if_not_found` or `prepend_if_not_found`. `prune` removes the lines of all other keys.
///
///     /etc/ssh/sshd_config:
///       file.keyvalue:
///         - key: PermitRootLogin
///         - value: 'no'
///         - separator: ' '
///         - uncomment: '# '
#[state]
pub fn keyvalue(view: &View, #[group] mut settings: Settings) -> Result<Plan> {
    let name = paths::target(view, &settings.name, "keyvalue")?;
    let mut wanted = settings.wanted()?;
    if !Path::new(&name).exists() {
        match await_file(view, &name, format!("unable to open {name}")) {
            Plan::Settled { .. } if settings.create_if_missing => settings.append_if_not_found = true,
            Plan::Settled { outcome, .. } => {
                return Ok(Outcome::new(Some(settings.ignore_if_missing), outcome.comment).into());
            }
            pending => return Ok(pending),
        }
    }
    let mut revision = Revision::default();
    let edit = Edit::open_or_start(&name, BackupSuffix(None))?.rewrite(|text| {
        lines::split_ascii(text, true)
            .into_iter()
            .for_each(|line| settings.revise(line, &mut wanted, &mut revision));
        settings.add_missing(&wanted, &mut revision);
        Ok(revision.lines.concat())
    })?;
    let Revision { mut diff, changed, pruned, .. } = revision;
    let deleted = pruned.len();
    if changed + deleted == 0 {
        return Ok(Plan::satisfied(""));
    }
    let after_first = diff.len().min(1);
    diff.splice(after_first..after_first, pruned.iter().rev().map(|line| format!("- {line}")));
    let mut foreseen =
        format!("File {name} is set to be changed ({changed} lines modified, {deleted} deleted)");
    let changes = Dict::new();
    if settings.show_changes {
        changes.insert("diff", diff.concat());
        foreseen += &format!("\nPredicted diff:\n\r\t\t{}", diff.join("\r\t\t"));
    }
    let done = Outcome::succeeded(format!("Changed {changed}, deleted {deleted} lines"))
        .with_changes(changes.copy());
    let plan = Plan::change(Outcome::pending(foreseen).with_changes(changes), move |context| {
        edit.apply(context).map(|()| done)
    });
    Ok(plan.creating(paths::new_file(&name)))
}

fn folded(text: &str, ignore_case: bool) -> String {
    if ignore_case { text.to_lowercase() } else { text.into() }
}

impl Settings {
    fn wanted(&self) -> Result<Vec<Setting>> {
        if self.search_only {
            bail!(
                Invocation,
                "'search_only' is not supported by file.keyvalue; use test=True to see what would change"
            );
        }
        let pairs = match (&self.key, &self.value, self.key_values.as_dict()) {
            (Some(_), Some(_), Some(_)) => {
                bail!(Invocation, "file.keyvalue can not combine key_values with key and value")
            }
            (Some(key), Some(value), None) => vec![(key.into(), value.clone())],
            (.., Some(pairs)) if !pairs.is_empty() => pairs.pairs(),
            _ => {
                let fault = if self.key_values.is_true() { "is not a dictionary" } else { "is empty" };
                bail!(Invocation, "file.keyvalue key and value not supplied and key_values {fault}")
            }
        };
        Ok(pairs
            .into_iter()
            .map(|(key, value)| Setting { key: key.to_str(), value, wanted: self.count })
            .collect())
    }

    fn revise(&self, line: &str, settings: &mut [Setting], revision: &mut Revision) {
        let bare = match &self.uncomment {
            Some(marks) => line.trim_start_matches(|c| marks.contains(c)),
            None => line.trim_start(),
        };
        let fold = |text: &str| folded(text, self.key_ignore_case);
        if self.prune && !settings.iter().any(|setting| fold(bare).starts_with(&fold(&setting.key))) {
            return revision.pruned.push(line.into());
        }
        let found = bare.split_once(&*self.separator).and_then(|(key, value)| {
            Some((key, value, settings.iter_mut().find(|setting| fold(&setting.key) == fold(key))?))
        });
        let Some((key, value, setting)) = found else { return revision.lines.push(line.into()) };
        let is_equal = folded(value.trim(), self.value_ignore_case)
            == folded(setting.value.to_str().trim(), self.value_ignore_case);
        let is_commented = bare.len() < line.len();
        if if is_commented { setting.wanted <= 0 } else { is_equal && setting.wanted != 0 } {
            revision.lines.push(line.into());
        } else {
            revision.diff.push(format!("- {line}"));
            revision.changed += 1;
            if setting.wanted != 0 {
                let new = format!("{key}{}{}", self.separator, setting.value);
                revision.diff.push(match setting.value.as_str() {
                    Some(_) => format!("+ {new}\n"),
                    None => format!("+ {} (from {} type)\n", new.trim_end(), setting.value.type_name()),
                });
                revision.lines.push(new + if line.ends_with("\r\n") { "\r\n" } else { "\n" });
            }
        }
        setting.wanted -= i64::from(setting.wanted > 0);
    }

    fn add_missing(&self, settings: &[Setting], revision: &mut Revision) {
        let missing = settings.iter().filter(|setting| setting.wanted > 0);
        let mut added: Vec<_> =
            missing.map(|setting| format!("{}{}{}\n", setting.key, self.separator, setting.value)).collect();
        if added.is_empty() || !(self.append_if_not_found || self.prepend_if_not_found) {
            return;
        }
        revision.changed += added.len();
        let noted = |lines: &[String]| lines.iter().map(|line| format!("+ {line}")).collect::<Vec<_>>();
        if self.append_if_not_found {
            revision
                .diff
                .extend([vec!["- <EOF>\n".into()], noted(&added), vec!["+ <EOF>\n".into()]].concat());
            if let Some(last) = revision.lines.last_mut().filter(|last| !last.ends_with('\n')) {
                last.push('\n');
            }
            revision.lines.extend(added);
        } else {
            added.reverse();
            revision.diff.splice(..0, [vec!["  <SOF>\n".into()], noted(&added)].concat());
            revision.lines.splice(..0, added);
        }
    }
}
