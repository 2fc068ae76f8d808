//! All of apt's source files. What is not edited is kept as it is written.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use brine_runtime::prelude::*;

use super::entry::Entry;
use crate::pkg::repositories::{files_in, read_text, write_public};

pub const MAIN_FILE: &str = "/etc/apt/sources.list";
pub const FOLDER: &str = "/etc/apt/sources.list.d";

pub fn holds_stanzas(file: &str) -> bool {
    file.ends_with(".sources")
}

/// A line or a stanza.
#[derive(Clone)]
pub struct Piece {
    pub file: String,
    pub text: String,
    pub entry: Option<Entry>,
}

impl Piece {
    fn read(file: &str, text: String) -> Self {
        let entry = if holds_stanzas(file) { Entry::from_stanza(&text) } else { Entry::from_line(&text) };
        Self { file: file.into(), text, entry }
    }

    pub fn new(file: &str, entry: &Entry) -> Self {
        Self::read(file, String::new()).with(entry)
    }

    pub fn with(&self, entry: &Entry) -> Self {
        let text =
            if holds_stanzas(&self.file) { entry.to_stanza(&self.text) } else { entry.to_line() + "\n" };
        Self::read(&self.file, text)
    }

    /// Whether apt reads anything here.
    pub fn is_active(&self) -> bool {
        self.text.lines().map(str::trim).any(|line| !line.is_empty() && !line.starts_with('#'))
    }
}

#[derive(Default)]
pub struct Sources {
    pub pieces: Vec<Piece>,
    edited: BTreeSet<String>,
}

impl Sources {
    /// `also` may lie where apt does not look.
    pub fn read(also: Option<&str>) -> Result<Self> {
        let mut files = files_in(FOLDER, &[".list", ".sources"]);
        files.insert(0, MAIN_FILE.into());
        files.extend(also.filter(|also| files.iter().all(|file| file != also)).map(Into::into));
        let mut sources = Self::default();
        for file in files.iter().filter(|file| Path::new(file).is_file()) {
            let text = read_text(file)?;
            let lines: Vec<_> = text.lines().map(|line| format!("{line}\n")).collect();
            let texts = match holds_stanzas(file) {
                true => lines.split(|line| line.trim().is_empty()).map(<[_]>::concat).collect(),
                false => lines,
            };
            let texts = texts.into_iter().filter(|text| !text.is_empty());
            sources.pieces.extend(texts.map(|text| Piece::read(file, text)));
        }
        Ok(sources)
    }

    pub fn entries(&self) -> impl Iterator<Item = (usize, &Piece, &Entry)> {
        self.pieces
            .iter()
            .enumerate()
            .filter_map(|(index, piece)| Some((index, piece, piece.entry.as_ref()?)))
    }

    /// Replaces each piece for which `edit` has an answer.
    pub fn edit(&mut self, mut edit: impl FnMut(usize, &Piece) -> Option<Vec<Piece>>) {
        for (index, piece) in std::mem::take(&mut self.pieces).into_iter().enumerate() {
            match edit(index, &piece) {
                Some(replacements) => {
                    self.edited.insert(piece.file);
                    replacements.into_iter().for_each(|replacement| self.push(replacement));
                }
                None => self.pieces.push(piece),
            }
        }
    }

    pub fn push(&mut self, piece: Piece) {
        self.edited.insert(piece.file.clone());
        self.pieces.push(piece);
    }

    /// Writes the edited files, and says of each whether it was removed for holding no source.
    pub fn save(&self, context: &Context) -> Result<BTreeMap<&str, bool>> {
        let pieces_of = |file| self.pieces.iter().filter(move |piece| piece.file == file);
        let is_spent = |file: &str| {
            file.starts_with(FOLDER)
                && self.pieces.iter().all(|it| it.file != file || (it.entry.is_none() && !it.is_active()))
        };
        let files: BTreeMap<_, _> = self.edited.iter().map(|file| (file.as_str(), is_spent(file))).collect();
        // Writing comes first, so that a failure cannot lose an entry that is moving.
        for (&file, _) in files.iter().filter(|(_, is_spent)| !**is_spent) {
            let texts: Vec<_> = pieces_of(file).map(|piece| piece.text.as_str()).collect();
            write_public(context, file, texts.join(if holds_stanzas(file) { "\n" } else { "" }))?;
        }
        for (file, _) in files.iter().filter(|(_, is_spent)| **is_spent) {
            context.writer().remove(file)?;
        }
        Ok(files)
    }
}
