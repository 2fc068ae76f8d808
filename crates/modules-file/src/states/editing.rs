//! States that edit part of a file: `replace`, `line`, `blockreplace`, `comment` and `uncomment`.

use std::path::Path;

use brine_runtime::prelude::*;
use brine_text::regex::{self, Flags};

use super::append::TextSources;
use super::managed::Wanted;
use super::{accumulated, await_file};
use crate::edit::block::{AtEnds, AtMatch, Block, Markers};
use crate::edit::comment::{Direction, Lines};
use crate::edit::line::LineEdit;
use crate::edit::replace::{Reading, Substitution, search};
use crate::edit::{BackupSuffix, Edit};
use crate::paths;
use crate::permissions::{Mode, Owner, Permissions};

const NO_CHANGES: &str = "No changes needed to be made";
const WOULD_CHANGE: &str = "Changes would be made";
const CHANGED: &str = "Changes were made";

/// The plan for a file that is not there to edit.
fn missing(view: &View, name: &str) -> Option<Plan> {
    (!Path::new(name).exists()).then(|| await_file(view, name, format!("{name}: file not found")))
}

fn plan(edit: Edit, diff: Value, foreseen: &str) -> Plan {
    if !edit.is_change() {
        return Plan::satisfied(NO_CHANGES);
    }
    let changes = dict! { "diff" => diff };
    Plan::change(Outcome::pending(foreseen).with_changes(changes.copy()), move |context| {
        edit.apply(context).map(|()| Outcome::succeeded(CHANGED).with_changes(changes))
    })
}

/// Replaces what a regular expression matches in a file, `count` times or everywhere.
///
/// `repl` may refer to groups, as `\1`, unless `backslash_literal` is set. If nothing matches,
/// `append_if_not_found` or `prepend_if_not_found` adds `not_found_content`, or else `repl`. The old file
/// is kept under its name and `backup`, unless that is false.
///
///     /etc/ssh/sshd_config:
///       file.replace:
///         - pattern: '^#?PermitRootLogin .*'
///         - repl: PermitRootLogin no
///         - append_if_not_found: True
#[state]
pub fn replace(
    view: &View,
    name: &str,
    #[group] substitution: Substitution,
    #[default(true)] show_changes: bool,
    #[default(false)] ignore_if_missing: bool,
    #[group] reading: Reading,
) -> Result<Plan> {
    let name = paths::target(view, name, "replace")?;
    match missing(view, &name) {
        Some(Plan::Settled { .. }) if ignore_if_missing => Ok(Plan::satisfied(NO_CHANGES)),
        Some(plan) => Ok(plan),
        None => {
            let (edit, diff) = substitution.plan(&name, &reading)?;
            Ok(plan(
                edit,
                if show_changes { diff.into() } else { true.into() },
                "Changes would have been made",
            ))
        }
    }
}

/// Inserts, replaces or deletes one line of a file.
///
/// `mode` is `replace` or `delete`, for the first line that holds `match`; `ensure`, for a line next to
/// those that hold `after` and `before`; or `insert`, which also takes `location: start` or `end` and then
/// adds the line on every run. With `create`, a missing file is made.
///
///     /etc/app.conf:
///       file.line:
///         - mode: ensure
///         - content: workers = 4
///         - after: '^\[server\]'
#[state]
pub fn line(
    view: &View,
    name: &str,
    #[group] line: LineEdit,
    #[default(false)] create: bool,
    #[group] ownership: Owner,
    file_mode: Option<Mode>,
) -> Result<Plan> {
    let name = paths::target(view, name, "line")?;
    match missing(view, &name) {
        Some(Plan::Settled { .. }) if create => {}
        Some(plan) => return Ok(plan),
        None => {}
    }
    let edit = line.plan(&name)?;
    let diff = line.report(&edit);
    let file = Wanted::new(name, None, Permissions::new(view, ownership, file_mode)).plan(view)?;
    let Plan::Change { preview, expected, action, .. } = file else {
        return Ok(plan(edit, diff, WOULD_CHANGE));
    };

    let changes = if edit.is_change() {
        dict! { "diff" => diff }
    } else {
        Dict::new()
    };
    preview
        .changes
        .pairs()
        .into_iter()
        .filter(|(key, _)| *key != "newfile")
        .for_each(|(key, value)| changes.insert(key, value));
    let preview = Outcome::pending(WOULD_CHANGE).with_changes(changes.copy());
    let action = move |context: &Context| {
        action(context)?;
        edit.apply(context).map(|()| Outcome::succeeded(CHANGED).with_changes(changes))
    };
    Ok(Plan::change(preview, action).creating(expected))
}

/// Keeps the lines between two markers as stated, leaving the rest of the file alone.
///
/// The block is `content`, then any `file.accumulated` text, then the rendered sources. If the markers are
/// missing, one of `append_if_not_found`, `prepend_if_not_found`, `insert_before_match` and
/// `insert_after_match` says where the block goes.
///
///     /etc/hosts:
///       file.blockreplace:
///         - content: 10.0.0.5 db
///         - append_if_not_found: True
#[state]
pub fn blockreplace(
    view: &View,
    name: &str,
    #[group] markers: Markers,
    #[group] sources: TextSources,
    #[default("")] mut content: String,
    #[group] at_ends: AtEnds,
    #[default(".bak")] backup: BackupSuffix,
    #[default(true)] show_changes: bool,
    append_newline: Option<bool>,
    #[group] at_match: AtMatch,
) -> Result<Plan> {
    let name = paths::target(view, name, "blockreplace")?;
    if let Some(plan) = missing(view, &name) {
        return Ok(plan);
    }
    for chunk in accumulated::for_block(view, &name) {
        content.extend([if content.is_empty() { "" } else { "\n" }, &chunk]);
    }
    content.extend(sources.texts(view, &name)?);
    let edit = Block { markers, content, append_newline, at_ends, at_match }.plan(&name, backup).map_err(
        |error| {
            error.reword(ErrorKind::Execution, |cause| {
                format!("Encountered error managing block: {cause}. See the log for details.")
            })
        },
    )?;
    let diff = edit.report(show_changes);
    Ok(plan(edit, diff, WOULD_CHANGE))
}

/// Comments out the lines that start with a match of `regex`, by putting `char` before them.
///
///     /etc/fstab:
///       file.comment:
///         - regex: ^/dev/sdb1
#[state]
pub fn comment(
    view: &View,
    name: &str,
    #[group] lines: Lines,
    #[default(".bak")] backup: BackupSuffix,
    #[default(false)] ignore_missing: bool,
) -> Result<Plan> {
    let name = paths::target(view, name, "comment")?;
    if let Some(plan) = missing(view, &name) {
        return Ok(plan);
    }
    let edit = lines.plan(&name, Direction::Comment, backup)?;
    let (mark, (flags, body)) = (regex::escape(&lines.char), lines.unanchored());
    let commented = format!("{flags}{mark}{body}");
    if search(&edit.old, &format!(r"{flags}^(?!\s*{mark})\s*{body}"), Flags::MULTILINE)? {
        let is_done = search(&edit.new, &commented, Flags::MULTILINE)?;
        Ok(plan_comments(
            name,
            edit,
            is_done,
            ["Commented lines successfully", "Expected commented lines not found"],
        ))
    } else if search(&edit.old, &commented, Flags::MULTILINE)? {
        Ok(Plan::satisfied("Pattern already commented"))
    } else if ignore_missing {
        Ok(Plan::satisfied("Pattern not found and ignore_missing set to True"))
    } else {
        Ok(Plan::failed(format!("{body}: Pattern not found")))
    }
}

/// Takes `char` off the lines in which a match of `regex` follows it.
///
///     /etc/locale.gen:
///       file.uncomment:
///         - regex: en_GB.UTF-8
#[state]
pub fn uncomment(
    view: &View,
    name: &str,
    #[group] lines: Lines,
    #[default(".bak")] backup: BackupSuffix,
) -> Result<Plan> {
    let name = paths::target(view, name, "uncomment")?;
    if let Some(plan) = missing(view, &name) {
        return Ok(plan);
    }
    let edit = lines.plan(&name, Direction::Uncomment, backup)?;
    let (flags, body) = lines.unanchored();
    let is_done = search(&edit.new, &format!("{flags}^[ \t]*{body}"), Flags::MULTILINE)?;
    let is_anywhere =
        || search(&edit.old, &format!("{flags}{}[ \t]*{body}", regex::escape(&lines.char)), Flags::MULTILINE);
    if !edit.is_change() && is_done {
        Ok(Plan::satisfied("Pattern already uncommented"))
    } else if edit.is_change() || is_anywhere()? {
        Ok(plan_comments(
            name,
            edit,
            is_done,
            ["Uncommented lines successfully", "Expected uncommented lines not found"],
        ))
    } else {
        Ok(Plan::failed(format!("{}: Pattern not found", lines.regex)))
    }
}

fn plan_comments(name: String, edit: Edit, is_done: bool, [success, failure]: [&str; 2]) -> Plan {
    let outcome = Outcome::new(Some(is_done), if is_done { success } else { failure });
    if !edit.is_change() {
        return outcome.into();
    }
    let preview = Outcome::pending(format!("File {name} is set to be updated"))
        .with_changes(dict! { name => "updated" });
    Plan::change(preview, move |context| {
        edit.apply(context).map(|()| outcome.with_changes(dict! { "diff" => edit.diff() }))
    })
}
