//! The hosts file.

use std::collections::HashMap;

use brine_runtime::prelude::*;

use crate::line_file::LineFile;
use crate::words::{one_line, one_word};

/// An address with its names, or with no address a line that is all comment.
#[derive(Default)]
pub struct Entry {
    address: String,
    pub names: Vec<String>,
    pub comment: String,
}

pub struct HostsFile {
    file: LineFile,
    is_edited: bool,
}

impl Entry {
    fn parse(line: &str) -> Self {
        let (entry, comment) = line.split_once('#').unwrap_or((line, ""));
        let mut words = entry.split_whitespace().map(String::from);
        match words.next() {
            Some(address) => Self { address, names: words.collect(), comment: comment.trim().into() },
            None => Self { comment: line.trim().into(), ..Self::default() },
        }
    }

    fn line(&self) -> String {
        let Self { address, comment, .. } = self;
        match (address.is_empty(), comment.is_empty(), self.names.join(" ")) {
            (true, ..) => comment.clone(),
            (_, true, names) => format!("{address}\t\t{names}"),
            (_, false, names) => format!("{address}\t\t{names}\t\t# {comment}"),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|own| own == name)
    }
}

impl HostsFile {
    pub fn read(view: &View) -> Result<Self> {
        Ok(Self { file: LineFile::configured(view, "hosts.file")?, is_edited: false })
    }

    pub fn save(&self, context: &Context) -> Result<()> {
        if self.is_edited { self.file.save(context) } else { Ok(()) }
    }

    pub fn edit<T>(context: &Context, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut hosts = Self::read(context)?;
        let answer = change(&mut hosts)?;
        hosts.save(context).map(|()| answer)
    }

    /// The lines of one address are gathered at the first of them.
    fn entries(&self) -> Vec<Entry> {
        let (mut entries, mut places) = (Vec::<Entry>::new(), HashMap::new());
        for entry in
            self.file.lines.iter().filter(|line| !line.trim().is_empty()).map(|line| Entry::parse(line))
        {
            let place = *places.entry(entry.address.clone()).or_insert(entries.len());
            match entries.get_mut(place).filter(|_| !entry.address.is_empty()) {
                Some(first) => {
                    first.names.extend(entry.names);
                    if !entry.comment.is_empty() {
                        first.comment = entry.comment;
                    }
                }
                None => entries.push(entry),
            }
        }
        entries
    }

    /// An address that is not listed has no names.
    pub fn entry(&self, address: &str) -> Entry {
        self.entries().into_iter().find(|entry| entry.address == address).unwrap_or_default()
    }

    pub fn addresses_of(&self, name: &str) -> Vec<String> {
        self.entries().into_iter().filter(|entry| entry.has(name)).map(|entry| entry.address).collect()
    }

    pub fn to_dict(&self) -> Dict {
        let (all, mut comments) = (Dict::new(), 0);
        for Entry { address, names, comment } in self.entries() {
            if address.is_empty() {
                all.insert(format!("comment-{comments}"), list![comment]);
                comments += 1;
            } else if comment.is_empty() {
                all.insert(address, dict! { "aliases" => names });
            } else {
                all.insert(address, dict! { "aliases" => names, "comment" => comment });
            }
        }
        all
    }

    fn set_lines(&mut self, lines: Vec<String>) {
        self.is_edited |= lines != self.file.lines;
        self.file.lines = lines;
    }

    /// Changes the entry of an address, new if need be, and lays the whole file out afresh.
    fn rewrite(&mut self, address: &str, change: impl FnOnce(&mut Entry)) {
        let mut entries = self.entries();
        if !entries.iter().any(|entry| entry.address == address) {
            entries.push(Entry { address: address.into(), ..Entry::default() });
        }
        if let Some(entry) = entries.iter_mut().find(|entry| entry.address == address) {
            change(entry);
        }
        self.set_lines(entries.iter().map(Entry::line).collect());
    }

    /// `name` may be several, with spaces between.
    pub fn add_name(&mut self, address: &str, name: &str) -> Result<()> {
        let old = self.entry(one_word(address)?);
        let new: Vec<_> = one_line(name)?.split_whitespace().filter(|name| !old.has(name)).collect();
        if !new.is_empty() {
            self.rewrite(address, |entry| entry.names.extend(new.into_iter().map(Into::into)));
        }
        Ok(())
    }

    /// Says whether the address is listed.
    pub fn set_comment(&mut self, address: &str, comment: &str) -> Result<bool> {
        let old = self.entry(address);
        let is_listed = !old.address.is_empty();
        if is_listed && old.comment != one_line(comment)? {
            self.rewrite(address, |entry| entry.comment = comment.into());
        }
        Ok(is_listed)
    }

    pub fn remove_name(&mut self, address: &str, name: &str) {
        let without_name = |line: &String| {
            let entry = Entry::parse(line);
            if entry.address != address || !entry.has(name) {
                return Some(line.clone());
            }
            let kept: String =
                entry.names.iter().filter(|own| *own != name).flat_map(|own| [own, " "]).collect();
            let mark = if entry.comment.is_empty() { "" } else { "# " };
            (!kept.is_empty()).then(|| format!("{address}\t\t{kept}{mark}{}", entry.comment))
        };
        self.set_lines(self.file.lines.iter().filter_map(without_name).collect());
    }

    pub fn set_names(&mut self, address: &str, names: &str, comment: Option<&str>) -> Result<()> {
        let entry = Entry {
            address: one_word(address)?.into(),
            names: one_line(names)?.split_whitespace().map(Into::into).collect(),
            comment: one_line(comment.unwrap_or_default())?.into(),
        };
        let mut unplaced = (!entry.names.is_empty()).then(|| entry.line());
        let replace = |line: &String| {
            if Entry::parse(line).address == address { unplaced.take() } else { Some(line.clone()) }
        };
        let mut lines: Vec<_> = self.file.lines.iter().filter_map(replace).collect();
        lines.extend(unplaced);
        self.set_lines(lines);
        Ok(())
    }
}
