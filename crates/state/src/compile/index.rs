//! Finds the chunks that a requisite names.

use std::cell::OnceCell;

use brine_text::{glob, suggest};

use super::Chunk;

const WILDCARDS: [char; 4] = ['*', '?', '[', ']'];

pub fn is_pattern(name: &str) -> bool {
    name.contains(WILDCARDS)
}

/// A name, a module and a chunk's position. Sorted, these serve exact names and the prefixes of patterns.
type Entry<'a> = (&'a str, &'a str, usize);

/// Each table is built on first use.
pub struct Index<'a> {
    chunks: &'a [Chunk],
    by_name: OnceCell<Vec<Entry<'a>>>,
    by_file: OnceCell<Vec<Entry<'a>>>,
}

impl<'a> Index<'a> {
    pub fn new(chunks: &'a [Chunk]) -> Self {
        Self { chunks, by_name: OnceCell::new(), by_file: OnceCell::new() }
    }

    /// The positions of the chunks meant by `kind: name`, in order. The kind is a module, `id` or `sls`.
    pub fn find(&self, kind: &str, name: &str) -> Vec<usize> {
        let entries = self.table(kind);
        let module = Some(kind).filter(|kind| !matches!(*kind, "id" | "sls"));
        let mut found: Vec<_> = match name.split_once(WILDCARDS) {
            None => starting_at(entries, name, module.unwrap_or_default())
                .take_while(|entry| entry.0 == name && module.is_none_or(|module| module == entry.1))
                .map(|entry| entry.2)
                .collect(),
            Some((prefix, _)) => starting_at(entries, prefix, "")
                .take_while(|entry| entry.0.starts_with(prefix))
                .filter(|entry| module.is_none_or(|module| module == entry.1))
                .filter(|entry| entry.0 == name || glob::matches(name, entry.0))
                .map(|entry| entry.2)
                .collect(),
        };
        found.sort_unstable();
        found.dedup();
        found
    }

    /// What to tell a user whose requisite found nothing.
    pub fn advice(&self, kind: &str, name: &str) -> String {
        if let Some(&other) = self.find("id", name).first().filter(|_| kind != "sls") {
            return format!("did you mean '{}: {name}'?", self.chunks[other].module);
        }
        match suggest::closest(name, self.table(kind).iter().map(|entry| entry.0)) {
            Some(known) => format!("did you mean '{known}'?"),
            None if kind == "sls" => format!("include '{name}', and see that it declares a state"),
            None => "include the SLS that declares it".into(),
        }
    }

    fn table(&self, kind: &str) -> &[Entry<'a>] {
        match kind {
            "sls" => self.by_file.get_or_init(|| {
                self.sorted(|chunk| chunk.home.sls.iter().chain(&chunk.home.included_from).map(|sls| &**sls))
            }),
            _ => self.by_name.get_or_init(|| {
                self.sorted(|chunk| {
                    [&*chunk.id].into_iter().chain((chunk.name != chunk.id).then_some(&*chunk.name))
                })
            }),
        }
    }

    fn sorted<I: Iterator<Item = &'a str>>(&self, names_of: impl Fn(&'a Chunk) -> I) -> Vec<Entry<'a>> {
        let mut entries: Vec<_> = (self.chunks.iter().enumerate())
            .flat_map(|(position, chunk)| names_of(chunk).map(move |name| (name, &*chunk.module, position)))
            .collect();
        entries.sort_unstable();
        entries
    }
}

fn starting_at<'a, 'b>(
    entries: &'b [Entry<'a>],
    name: &str,
    module: &str,
) -> std::slice::Iter<'b, Entry<'a>> {
    entries[entries.partition_point(|entry| (entry.0, entry.1) < (name, module))..].iter()
}
