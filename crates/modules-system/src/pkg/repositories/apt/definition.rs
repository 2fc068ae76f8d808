//! The source that a name and its arguments ask for, and how it relates to those that exist.

use std::collections::BTreeSet;

use brine_runtime::prelude::*;

use super::entry::{Entry, is_yes};
use super::ppa::{self, Ppa};
use super::sources::{MAIN_FILE, Piece, Sources, holds_stanzas};
use crate::arguments::{CommaList, Switch};
use crate::pkg::repositories::Settings;

/// The entry that a name alone stands for.
pub fn named(view: &View, repo: &str, settings: &Settings) -> Result<Option<Entry>> {
    Ok(match Ppa::parse(view, repo, settings)? {
        Some(ppa) => Entry::from_line(&ppa.line()),
        None => Entry::from_line(repo),
    })
}

fn same_uri(left: &str, right: &str) -> bool {
    let [left, right] = [left, right].map(|uri| ppa::canonical(uri.trim_end_matches('/')));
    left == right
}

/// Whether `entry` offers any of the one-line `sought`.
pub fn covers(entry: &Entry, sought: &Entry) -> bool {
    sought.types.iter().all(|kind| entry.types.contains(kind))
        && sought.suites.iter().all(|suite| entry.suites.contains(suite))
        && sought.uris.iter().all(|sought| entry.uris.iter().any(|uri| same_uri(uri, sought)))
        && (sought.components.is_empty() || sought.components.iter().any(|it| entry.components.contains(it)))
}

pub fn same_architectures(left: &Entry, right: &Entry) -> bool {
    BTreeSet::from_iter(left.architectures()) == BTreeSet::from_iter(right.architectures())
}

/// The entry that best answers to `sought`.
pub fn find<'a>(sources: &'a Sources, sought: &Entry) -> Option<(usize, &'a Piece, &'a Entry)> {
    sources.entries().filter(|(_, _, entry)| covers(entry, sought)).min_by_key(|(_, _, entry)| {
        (!same_architectures(entry, sought), entry.disabled, entry.components != sought.components)
    })
}

/// What is left of `entry` without `unwanted`. A stanza may have to become several.
pub fn subtract(entry: &Entry, unwanted: &Entry) -> Vec<Entry> {
    type Axis = fn(&mut Entry) -> &mut Vec<String>;
    let axes: [Axis; 4] =
        [|it| &mut it.types, |it| &mut it.uris, |it| &mut it.suites, |it| &mut it.components];
    let (mut remainder, mut unwanted, mut kept) = (entry.clone(), unwanted.clone(), Vec::new());
    for axis in axes {
        let unwanted = &*axis(&mut unwanted);
        let (hit, spared): (Vec<_>, Vec<_>) = (std::mem::take(axis(&mut remainder)).into_iter())
            .partition(|value| unwanted.is_empty() || unwanted.iter().any(|it| same_uri(it, value)));
        if !spared.is_empty() {
            *axis(&mut remainder) = spared;
            kept.push(remainder.clone());
        }
        *axis(&mut remainder) = hit;
    }
    kept
}

pub struct Definition {
    named: Entry,
    /// The name, with the arguments that override it.
    pub wanted: Entry,
    pub file: Option<String>,
    is_exclusive: bool,
    has_comment: bool,
}

/// What [`Definition::apply`] did.
pub struct Edit {
    pub old: Option<Piece>,
    pub new: Piece,
    /// What `clean_file` dropped.
    pub dropped: Vec<String>,
}

impl Edit {
    pub fn changes_nothing(&self) -> bool {
        let entries = self.old.as_ref().and_then(|old| old.entry.as_ref()).zip(self.new.entry.as_ref());
        self.dropped.is_empty() && entries.is_some_and(|(old, new)| old.is_equivalent(new))
    }
}

impl Definition {
    pub fn new(view: &View, repo: &str, settings: &Settings) -> Result<Self> {
        let ppa = Ppa::parse(view, repo, settings)?;
        if ppa.is_none() && repo.starts_with("ppa:") {
            bail!(Execution, "cannot parse \"ppa:\" style repo definitions: {repo}");
        }
        let invalid = || {
            let sentence = "is not valid. This must be the complete repo entry as seen in the sources file";
            Error::new(ErrorKind::Invocation, format!("Name {repo} {sentence}"))
        };
        let named =
            named(view, repo, settings)?.filter(|_| !repo.trim().contains('\n')).ok_or_else(invalid)?;
        let wanted = overridden(named.clone(), settings)?;
        let line = wanted.to_line();
        if line.contains('\n') || Entry::from_line(&line).as_ref() != Some(&wanted) {
            bail!(Invocation, "The arguments do not make a valid repo entry: {line}");
        }
        let file = settings.get::<String>("file")?.filter(|file| !file.is_empty());
        let is_exclusive = settings.get("clean_file")?.unwrap_or(false);
        match &file {
            None if is_exclusive && ppa.is_none() => bail!(Invocation, "'clean_file' needs 'file'"),
            Some(file) if !file.starts_with('/') => {
                bail!(Invocation, "'file' is not an absolute path: {file}")
            }
            _ => {}
        }
        let has_comment = !wanted.comment.is_empty() || settings.0.contains("comments");
        Ok(Self { named, wanted, file: file.or(ppa.map(|ppa| ppa.file())), is_exclusive, has_comment })
    }

    /// Edits `sources` in memory.
    pub fn apply(&self, sources: &mut Sources) -> Result<Edit> {
        let found = find(sources, &self.wanted).or_else(|| find(sources, &self.named));
        let new = match found {
            Some((_, piece, entry)) => self.update(piece, entry),
            None => Piece::new(self.file.as_deref().unwrap_or(MAIN_FILE), &self.wanted),
        };
        if let Some(option) = self.wanted.option_without_field().filter(|_| holds_stanzas(&new.file)) {
            bail!(Invocation, "Brine cannot write the option '{option}' to {}", new.file);
        }
        let (place, old) = found.map(|(index, piece, _)| (index, piece.clone())).unzip();
        let stays = old.as_ref().is_some_and(|old| old.file == new.file);
        let mut dropped = Vec::new();
        sources.edit(|index, piece| {
            if Some(index) == place {
                return Some(Vec::from_iter(stays.then(|| new.clone())));
            }
            let is_dropped = self.is_exclusive && Some(&piece.file) == self.file.as_ref();
            dropped.extend((is_dropped && piece.is_active()).then(|| piece.text.trim().to_owned()));
            is_dropped.then(Vec::new)
        });
        if !stays {
            sources.push(new.clone());
        }
        Ok(Edit { old, new, dropped })
    }

    fn update(&self, piece: &Piece, old: &Entry) -> Piece {
        let mut new = self.wanted.clone();
        if !self.has_comment {
            new.comment.clone_from(&old.comment);
        }
        let replaced = |old: &[String], named: &[String], wanted: &[String]| -> Vec<String> {
            let is_among = |value: &str, among: &[String]| among.iter().any(|it| same_uri(it, value));
            let is_current = old.iter().any(|value| is_among(value, wanted));
            let each = |value: &String| match !is_current && is_among(value, named) {
                true => wanted.to_vec(),
                false => vec![value.clone()],
            };
            old.iter().flat_map(each).collect()
        };
        new.types.clone_from(&old.types);
        new.uris = replaced(&old.uris, &self.named.uris, &self.wanted.uris);
        new.suites = replaced(&old.suites, &self.named.suites, &self.wanted.suites);
        if holds_stanzas(&piece.file) {
            // A stanza may serve other suites too, so it stays in its file and keeps its key.
            let unnamed = old.options.iter().filter(|(name, _)| name != "arch" && new.option(name).is_none());
            new.options.extend(unnamed.cloned().collect::<Vec<_>>());
            return piece.with(&new);
        }
        Piece::new(self.file.as_deref().unwrap_or(&piece.file), &new)
    }
}

fn overridden(mut entry: Entry, settings: &Settings) -> Result<Entry> {
    let listed = |name| {
        Ok::<_, Error>(settings.get::<CommaList>(name)?.map(|list| list.0).filter(|it| !it.is_empty()))
    };
    for (name, values) in [("uri", &mut entry.uris), ("dist", &mut entry.suites)] {
        if let Some(value) = settings.get::<String>(name)?.filter(|value| !value.is_empty()) {
            *values = vec![value];
        }
    }
    entry.components = listed("comps")?.unwrap_or(entry.components);
    if let Some(architectures) = listed("architectures")? {
        entry.set_option("arch", architectures.join(","));
    }
    if let Some(keyring) = settings.get::<String>("signedby")?.filter(|_| entry.option("signed-by").is_none())
    {
        entry.set_option("signed-by", keyring);
    }
    match settings.get::<Str>("trusted")?.map(|word| is_yes(&word)) {
        Some(true) => entry.set_option("trusted", "yes".into()),
        Some(false) => entry.options.retain(|(name, _)| name != "trusted"),
        None => {}
    }
    let enabled = settings.get::<Switch>("enabled")?.map(|enabled| !enabled.0);
    entry.disabled = settings.get::<Switch>("disabled")?.map(|it| it.0).or(enabled).unwrap_or(entry.disabled);
    if let Some(comments) = settings.get::<Vec<String>>("comments")? {
        entry.comment = comments.join(" ").trim().replace('\n', " ");
    }
    if let Some(name) = ["types", "uris", "suites", "consolidate"]
        .iter()
        .find(|name| settings.0.get(**name).is_some_and(|it| it.is_true()))
    {
        bail!(Invocation, "Brine does not support '{name}' for apt repositories");
    }
    Ok(entry)
}
