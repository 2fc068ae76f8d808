//! `file.append` and `file.prepend`.

use std::path::Path;

use brine_host::Access;
use brine_runtime::prelude::*;
use brine_text::regex::Flags;
use brine_text::{diff as unified, lines};

use super::{Parent, preview};
use crate::diff::{self, CONTEXT_LINES};
use crate::edit::{self, BackupSuffix, Edit, replace};
use crate::paths;
use crate::permissions::Permissions;
use crate::source::checksum::Names;
use crate::source::{Source, template};

/// Templates that give the text of an edit.
#[derive(Params)]
pub struct TextSources {
    source: Option<Str>,
    #[default(None)]
    source_hash: Value,
    #[default("jinja")]
    template: Option<Str>,
    sources: Option<Vec<Str>>,
    source_hashes: Option<Vec<Value>>,
    #[default(None)]
    defaults: Value,
    #[default(None)]
    context: Value,
}

impl TextSources {
    pub fn texts(&self, view: &View, target: &str) -> Result<Vec<String>> {
        let (sources, hashes) =
            (self.sources.as_deref().unwrap_or_default(), self.source_hashes.as_deref().unwrap_or_default());
        if self.source.is_some() && !sources.is_empty() {
            bail!(Invocation, "source and sources are mutually exclusive");
        }
        if self.source_hash.is_true() && !hashes.is_empty() {
            bail!(Invocation, "source_hash and source_hashes are mutually exclusive");
        }
        let listed = sources.iter().zip(hashes.iter().cloned().chain(std::iter::repeat(Value::None)));
        let all = self.source.iter().map(|source| (source, self.source_hash.clone())).chain(listed);
        all.map(|(url, hash)| self.text(view, target, url, &hash)).collect()
    }

    fn text(&self, view: &View, target: &str, url: &Str, hash: &Value) -> Result<String> {
        let source = Source::parse(url, &view.saltenv())?;
        let content = source.verified(view, hash, &Names { source_hash_name: None, target, source: url });
        let mut content = content.map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                error.reword(ErrorKind::Execution, |_| format!("Failed to load template file {url}"))
            }
            _ => error,
        })?;
        if let Some(engine) = self.template.as_deref().filter(|engine| !matches!(*engine, "" | "False")) {
            let variables = template::variables(&self.defaults, &self.context)?;
            content = template::rendered(view, engine, &source, content, variables)?;
        }
        Ok(edit::utf8(source.redacted(), &content.bytes()?)?.into())
    }
}

#[derive(Params)]
pub struct Addition {
    name: String,
    text: Option<Value>,
    #[default(false)]
    makedirs: bool,
    #[group]
    sources: TextSources,
}

/// Adds each piece of `text`, or each rendered source, to the end of a file unless it is already there.
/// The file is created if it is missing.
///
/// A piece counts as there whatever its spacing, unless `ignore_whitespace` is false.
///
///     /etc/hosts.allow:
///       file.append:
///         - text: 'sshd: 10.0.0.0/8'
#[state]
pub fn append(
    view: &View,
    #[group] mut addition: Addition,
    #[default(true)] ignore_whitespace: bool,
    #[default(true)] show_changes: bool,
) -> Result<Plan> {
    let (edit, mut pieces) = addition.open(view, "append")?;
    let old = diff::readable(&edit.old);
    pieces.retain(|piece| match ignore_whitespace {
        true => !holds_words(&old, piece),
        false => {
            !old.contains(piece) && !replace::search(&edit.old, piece, Flags::MULTILINE).unwrap_or(false)
        }
    });
    let added = lines_of(&pieces);
    let (name, more) = (addition.name.clone(), edit::addition(&edit.old, &added));
    let diff = if show_changes { appended_diff(&old, &added) } else { diff::HIDDEN.into() };
    let comment = format!("Appended {} lines", added.len());
    Ok(addition.plan(view, added.len(), diff, comment, move |context| {
        context.writer().append(name, more.as_bytes())
    }))
}

/// Adds each piece of `text`, or each rendered source, to the start of a file unless it is already there.
/// The file is created if it is missing.
///
/// With `header`, the text must be the very first lines of the file.
///
///     /etc/motd:
///       file.prepend:
///         - text: Authorised use only
///         - header: True
#[state]
pub fn prepend(
    view: &View,
    #[group] mut addition: Addition,
    #[default(None)] header: bool,
    #[default(true)] show_changes: bool,
) -> Result<Plan> {
    let (edit, mut pieces) = addition.open(view, "prepend")?;
    let mut count = 0;
    let edit = edit.rewrite(|old| {
        pieces.retain(|piece| header || !holds_words(old, piece));
        let added = lines_of(&pieces);
        if header && lines::split(old, false).starts_with(&added) {
            return Ok(old.into());
        }
        count = added.len();
        Ok(edit::addition(b"", &added) + old)
    })?;
    let diff = if show_changes { edit.diff() } else { diff::HIDDEN.into() };
    Ok(addition
        .plan(view, count, diff, format!("Prepended {count} lines"), move |context| edit.apply(context)))
}

impl Addition {
    /// The file, and the pieces of text that it should hold.
    fn open(&mut self, view: &View, function: &str) -> Result<(Edit, Vec<String>)> {
        self.name = paths::target(view, &self.name, function)?;
        let mut pieces = self.sources.texts(view, &self.name)?;
        if pieces.is_empty() {
            let Some(text) = &self.text else {
                bail!(Invocation, "No text found to {function}. Nothing {function}ed")
            };
            pieces = text.one_or_many().iter().map(Value::to_string).collect();
        }
        Ok((Edit::open_or_start(&self.name, BackupSuffix(None))?, pieces))
    }

    fn plan(
        self,
        view: &View,
        line_count: usize,
        diff: String,
        comment: String,
        write: impl FnOnce(&Context) -> Result<()> + 'static,
    ) -> Plan {
        let (is_new, name) = (!Path::new(&self.name).exists(), self.name);
        let unchanged = format!("File {name} is in correct state");
        let done = match line_count {
            0 if !is_new => return Plan::satisfied(unchanged),
            0 => Outcome::succeeded(unchanged),
            _ => Outcome::succeeded(comment).with_changes(dict! { "diff" => &diff }),
        };
        let parent = Parent::of(&name, self.makedirs, format!("{name}: file not found"));
        let (foreseen, changes) = if is_new {
            ("created", dict! { "new" => &name })
        } else {
            ("updated", dict! { "diff" => diff })
        };
        let preview =
            preview(view, format!("File {name} is set to be {foreseen}"), &Permissions::ANY, Some(&parent));
        let expected = paths::new_file(&name);
        let action = move |context: &Context| {
            if is_new {
                parent.ensure(context, Access::KEEP)?;
                context.writer().replace_file(name, "", Access::KEEP)?;
            }
            write(context).map(|()| done)
        };
        Plan::change(preview.with_changes(changes), action).creating(expected)
    }
}

fn lines_of(pieces: &[String]) -> Vec<&str> {
    pieces.iter().flat_map(|piece| lines::split(piece, false)).collect()
}

/// Whether some run of whole lines is the words of `piece`, however they are spaced.
fn holds_words(text: &str, piece: &str) -> bool {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let words: Vec<_> = piece.split_ascii_whitespace().collect();
    let is_line_end =
        |rest: &str| matches!(rest.trim_start_matches([' ', '\t', '\r']).bytes().next(), None | Some(b'\n'));
    let starts =
        std::iter::once(text).chain(text.match_indices('\n').map(|(newline, _)| &text[newline + 1..]));
    starts.filter(|start| words.is_empty() || !is_line_end(start)).any(|start| {
        words
            .iter()
            .try_fold(start, |rest, word| rest.trim_ascii_start().strip_prefix(word))
            .is_some_and(is_line_end)
    })
}

/// Salt's diff of an append has an empty line after each heading, and no final newline.
fn appended_diff(old: &str, added: &[&str]) -> String {
    let old = edit::addition(b"", &lines::split(old, false));
    let diff = unified::unified(&old, &(old.clone() + &edit::addition(b"", added)), "", "", CONTEXT_LINES);
    let spaced = diff.lines().enumerate().map(|(index, line)| match index < 2 || line.starts_with("@@") {
        true => format!("{line}\n"),
        false => line.into(),
    });
    spaced.collect::<Vec<_>>().join("\n")
}
