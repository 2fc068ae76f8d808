//! The `aliases` functions and the `alias` states: where local mail goes.

use brine_runtime::prelude::*;
use brine_toolkit::tool;
use brine_value::FromValue;

use crate::line_file::LineFile;
use crate::words::one_line;

pub static FUNCTIONS: Module =
    Module::new("aliases", &[&LIST_ALIASES, &GET_TARGET, &HAS_TARGET, &SET_TARGET, &RM_ALIAS]);
pub static STATES: Module = Module::new("alias", &[&PRESENT, &ABSENT]).failing_plainly();

/// A line, with the indented ones that continue it.
struct Entry(String);

impl Entry {
    /// The alias, its target, and any comment with the space before it.
    fn parts(&self) -> Option<(&str, String, &str)> {
        let (alias, rest) = self.0.split_once(':').filter(|(alias, _)| !alias.contains('#'))?;
        let mut marks = rest.match_indices('#').map(|(index, _)| rest.split_at(index).0);
        let target = marks.find(|before| before.ends_with(char::is_whitespace)).unwrap_or(rest).trim_end();
        let lines: Vec<_> = target.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let comment = rest.strip_prefix(target)?.lines().next().unwrap_or_default().trim_end();
        Some((alias.trim(), lines.join(" "), comment))
    }
}

struct Aliases {
    file: LineFile,
    entries: Vec<Entry>,
}

impl Aliases {
    fn read(view: &View) -> Result<Self> {
        let (file, mut entries) = (LineFile::configured(view, "aliases.file")?, Vec::<Entry>::new());
        for line in &file.lines {
            let continues =
                line.starts_with([' ', '\t']) && !line.trim().is_empty() && !line.trim().starts_with('#');
            match entries
                .last_mut()
                .filter(|last| continues && !last.0.is_empty() && !last.0.starts_with('#'))
            {
                Some(last) => last.0.extend(["\n", line]),
                None => entries.push(Entry(line.clone())),
            }
        }
        Ok(Self { file, entries })
    }

    fn target(&self, alias: &str) -> Option<String> {
        self.entries
            .iter()
            .filter_map(Entry::parts)
            .rfind(|(name, ..)| *name == alias)
            .map(|(_, target, _)| target)
    }

    /// Gives an alias its target, or with none removes it, and has the mail server read the file.
    fn save_with(mut self, context: &Context, alias: &str, mut target: Option<&str>) -> Result<()> {
        let edit = |entry: &Entry| match entry.parts() {
            Some((name, _, comment)) if name == alias => {
                target.take().map(|target| format!("{alias}: {target}{comment}"))
            }
            _ => Some(entry.0.clone()),
        };
        self.file.lines = self.entries.iter().filter_map(edit).collect();
        self.file.lines.extend(target.map(|target| format!("{alias}: {target}")));
        self.file.save(context)?;
        tool::command(context, "newaliases").map_or(Ok(()), |command| tool::run(context, &command).map(drop))
    }
}

/// One address or a list of them, as the file has it.
fn written(alias: &str, target: &Value) -> Result<String> {
    let target = Vec::<String>::from_value(target.clone())?.join(", ");
    for (what, text) in [("alias", alias), ("target", target.trim())] {
        if one_line(text)?.is_empty() {
            bail!(Invocation, "{what} can not be an empty string");
        }
    }
    if alias.contains([':', '#']) {
        bail!(Invocation, "An alias cannot hold ':' or '#': {alias}");
    }
    Ok(target.trim().into())
}

/// Returns the target of each alias in the file that the option `aliases.file` names.
///
///     salt '*' aliases.list_aliases
#[function(output = "yaml")]
fn list_aliases(view: &View) -> Result<Dict> {
    Ok(Aliases::read(view)?
        .entries
        .iter()
        .filter_map(Entry::parts)
        .map(|(alias, target, _)| (alias, target))
        .collect())
}

/// Returns the target of an alias, or nothing.
///
///     salt '*' aliases.get_target root
#[function(output = "txt")]
fn get_target(view: &View, alias: &str) -> Result<String> {
    Ok(Aliases::read(view)?.target(alias).unwrap_or_default())
}

/// Says whether an alias has exactly this target.
///
///     salt '*' aliases.has_target root ops@example.com
#[function(output = "txt")]
fn has_target(view: &View, alias: &str, target: Value) -> Result<bool> {
    Ok(Aliases::read(view)?.target(alias) == Some(written(alias, &target)?))
}

/// Sets the target of an alias: an address or a list of them.
///
///     salt '*' aliases.set_target root ops@example.com
#[function(output = "txt")]
fn set_target(context: &Context, alias: &str, target: Value) -> Result<bool> {
    let (aliases, target) = (Aliases::read(context)?, written(alias, &target)?);
    if aliases.target(alias).as_ref() != Some(&target) {
        aliases.save_with(context, alias, Some(&target))?;
    }
    Ok(true)
}

/// Removes an alias.
///
///     salt '*' aliases.rm_alias webmaster
#[function(output = "txt")]
fn rm_alias(context: &Context, alias: &str) -> Result<bool> {
    let aliases = Aliases::read(context)?;
    if aliases.target(alias).is_some() {
        aliases.save_with(context, alias, None)?;
    }
    Ok(true)
}

/// Sends the mail for `name` to `target`: an address or a list of them.
///
///     root:
///       alias.present:
///         - target: ops@example.com
#[state]
fn present(view: &View, name: String, target: Value) -> Result<Plan> {
    if has_target(view, &name, target.clone())? {
        return Ok(Plan::satisfied(format!("Alias {name} already present")));
    }
    Ok(Plan::change(
        Outcome::pending(format!("Alias {name} -> {target} is set to be added")),
        move |context| {
            set_target(context, &name, target.clone())?;
            Ok(Outcome::succeeded(format!("Set email alias {name} -> {target}"))
                .with_changes(dict! { "alias" => name }))
        },
    ))
}

/// Keeps the alias `name` out of the file.
///
///     webmaster:
///       alias.absent
#[state]
fn absent(view: &View, name: String) -> Result<Plan> {
    if Aliases::read(view)?.target(&name).is_none() {
        return Ok(Plan::satisfied(format!("Alias {name} already absent")));
    }
    Ok(Plan::change(Outcome::pending(format!("Alias {name} is set to be removed")), move |context| {
        rm_alias(context, &name)?;
        Ok(Outcome::succeeded(format!("Removed alias {name}")).with_changes(dict! { "alias" => name }))
    }))
}
