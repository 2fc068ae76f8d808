//! Functions that write or edit the text of a file.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use brine_host::{Access, open_regular};
use brine_runtime::prelude::*;

use crate::edit::block::{AtEnds, AtMatch, Block, Markers};
use crate::edit::comment::{Direction, Lines};
use crate::edit::line::LineEdit;
use crate::edit::replace::{Reading, Substitution};
use crate::edit::{self, BackupSuffix, Edit};
use crate::source::template;
use crate::{diff, paths};

pub static MODULE: Module = Module::new(
    "file",
    &[
        &APPEND,
        &APPLY_TEMPLATE_ON_CONTENTS,
        &BLOCKREPLACE,
        &COMMENT,
        &COMMENT_LINE,
        &LINE,
        &PREPEND,
        &REPLACE,
        &UNCOMMENT,
        &WRITE,
    ],
);

/// The lines to write. Those that hold `=` are easier to give by keyword, as `args`.
fn lines(args: Rest, kwargs: &Keywords) -> Vec<Str> {
    let by_keyword = kwargs.0.get("args").map(|lines| lines.one_or_many());
    by_keyword.unwrap_or(args.0).iter().map(Value::to_str).collect()
}

/// Replaces the contents of a file with the given lines.
///
///     salt '*' file.write /etc/motd 'First line' 'Second line'
#[function]
pub fn write(context: &Context, path: &str, args: Rest, kwargs: Keywords) -> Result<String> {
    let (path, lines) = (paths::expand(context, path), lines(args, &kwargs));
    context.writer().replace_file(&path, edit::addition(b"", &lines), Access::KEEP)?;
    Ok(format!("Wrote {} lines to \"{path}\"", lines.len()))
}

/// Adds lines to the end of a file.
///
///     salt '*' file.append /etc/motd 'Last line'
#[function]
pub fn append(context: &Context, path: &str, args: Rest, kwargs: Keywords) -> Result<String> {
    let (path, lines) = (paths::expand(context, path), lines(args, &kwargs));
    let ((mut file, found), mut last) = (open_regular(&path)?, Vec::new());
    let read =
        file.seek(SeekFrom::Start(found.len().saturating_sub(1))).and_then(|_| file.read_to_end(&mut last));
    read.map_err(|error| Error::io(format_args!("read {path}"), error))?;
    context.writer().append(&path, edit::addition(&last, &lines).as_bytes())?;
    Ok(format!("Wrote {} lines to \"{path}\"", lines.len()))
}

/// Adds lines to the start of a file, creating it if need be.
///
///     salt '*' file.prepend /etc/motd 'First line'
#[function]
pub fn prepend(context: &Context, path: &str, args: Rest, kwargs: Keywords) -> Result<String> {
    let (path, lines) = (paths::expand(context, path), lines(args, &kwargs));
    Edit::open_or_start(&path, BackupSuffix(None))?
        .rewrite(|old| Ok(edit::addition(b"", &lines) + old))?
        .apply(context)?;
    Ok(format!("Prepended {} lines to \"{path}\"", lines.len()))
}

/// Replaces what a regular expression matches in a file, and returns the diff. The state `file.replace`
/// describes the arguments. `dry_run` changes nothing, and `search_only` says whether there is a match.
///
///     salt '*' file.replace /etc/app.conf pattern='^port=.*' repl='port=8080'
#[function]
pub fn replace(
    context: &Context,
    path: &str,
    #[group] substitution: Substitution,
    #[default(false)] dry_run: bool,
    #[default(false)] search_only: bool,
    #[default(true)] show_changes: bool,
    #[default(false)] ignore_if_missing: bool,
    #[default(true)] _preserve_inode: bool,
    #[group] reading: Reading,
) -> Result<Value> {
    let Some(path) = edit::existing(context, path, ignore_if_missing)? else { return Ok(false.into()) };
    if search_only {
        return substitution.is_found(&path, &reading).map(Value::from);
    }
    let (edit, diff) = substitution.plan(&path, &reading)?;
    if !dry_run {
        edit.apply(context)?;
    }
    Ok(if show_changes { diff.into() } else { edit.is_change().into() })
}

/// Inserts, replaces or deletes one line of a file, and returns the diff. The state `file.line` describes
/// the arguments. With `quiet`, a missing file is no error.
///
///     salt '*' file.line /etc/app.conf content='workers = 4' match='^workers' mode=replace
#[function]
pub fn line(context: &Context, path: &str, #[group] line: LineEdit) -> Result<Value> {
    let path = paths::expand(context, path);
    match Path::new(&path).is_file() {
        false if line.quiet => Ok(false.into()),
        false => bail!(Execution, "File \"{path}\" does not exists or is not a file."),
        true => {
            let edit = line.plan(&path)?;
            if !context.opts().get("test").is_some_and(|test| test.is_true()) {
                edit.apply(context)?;
            }
            Ok(line.report(&edit))
        }
    }
}

/// Replaces the lines between two markers, and returns the diff. The state `file.blockreplace` describes
/// the arguments.
///
///     salt '*' file.blockreplace /etc/hosts content='"10.0.0.5 db\n"' append_if_not_found=True
#[function]
pub fn blockreplace(
    context: &Context,
    path: &str,
    #[group] markers: Markers,
    #[default("")] content: String,
    #[group] at_ends: AtEnds,
    #[default(".bak")] backup: BackupSuffix,
    #[default(false)] dry_run: bool,
    #[default(true)] show_changes: bool,
    #[default(false)] append_newline: Option<bool>,
    #[group] at_match: AtMatch,
) -> Result<Value> {
    let path = edit::existing(context, path, false)?.unwrap_or_default();
    let edit = Block { markers, content, append_newline, at_ends, at_match }.plan(&path, backup)?;
    if !dry_run {
        edit.apply(context)?;
    }
    Ok(edit.report(show_changes))
}

/// Comments out the lines that start with a match of `regex`, or with `cmnt=False` uncomments them. It
/// returns a diff of those lines alone, or false if there are none.
///
///     salt '*' file.comment_line /etc/fstab '^/dev/sdb1'
#[function]
pub fn comment_line(
    context: &Context,
    path: &str,
    #[group] lines: Lines,
    #[default(true)] cmnt: bool,
    #[default(".bak")] backup: BackupSuffix,
) -> Result<Value> {
    let path = edit::existing(context, path, false)?.unwrap_or_default();
    let edit = lines.plan(&path, if cmnt { Direction::Comment } else { Direction::Uncomment }, backup)?;
    edit.apply(context)?;
    let is_newline = |byte: &u8| *byte == b'\n';
    let pairs = edit.old.split_inclusive(is_newline).zip(edit.new.split_inclusive(is_newline));
    let (old, new): (Vec<_>, Vec<_>) = pairs.filter(|(old, new)| old != new).unzip();
    Ok(if edit.is_change() { diff::of_edit(&old.concat(), &new.concat()).into() } else { false.into() })
}

/// Comments out the lines that start with a match of `regex`.
///
///     salt '*' file.comment /etc/fstab '^/dev/sdb1'
#[function]
pub fn comment(
    context: &Context,
    path: &str,
    #[group] lines: Lines,
    #[default(".bak")] backup: BackupSuffix,
) -> Result<Value> {
    comment_line(context, path, lines, true, backup)
}

/// Uncomments the lines in which a match of `regex` follows `char`.
///
///     salt '*' file.uncomment /etc/locale.gen en_GB.UTF-8
#[function]
pub fn uncomment(
    context: &Context,
    path: &str,
    #[group] lines: Lines,
    #[default(".bak")] backup: BackupSuffix,
) -> Result<Value> {
    comment_line(context, path, lines, false, backup)
}

/// Renders text as a template, with `defaults` and `context` as its variables.
///
///     salt '*' file.apply_template_on_contents 'Hello {{ who }}' jinja '{who: you}' '{}' base
#[function]
pub fn apply_template_on_contents(
    caller: &Context,
    contents: &str,
    template: &str,
    context: Value,
    defaults: Value,
    saltenv: Str,
) -> Result<String> {
    template::render_text(
        &caller.with_saltenv(saltenv),
        template,
        contents,
        template::variables(&defaults, &context)?,
    )
}
