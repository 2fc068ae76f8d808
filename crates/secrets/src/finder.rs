//! The search for a fixed set of secrets, in one pass over a text.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use brine_text::codec::text_or_bytes;
use brine_value::{Data, Error, Result, Str, Value};

use crate::{MASK, MIN_LENGTH, diff, forms};

/// Of all the ways of writing all the secrets. The automaton is some ten times as large.
const MAX_FORM_BYTES: usize = 16 << 20;

/// Outputters and scripts find their way by these keys, and a mask in their place would spell out the secret.
const FIELDS: [&str; 12] = [
    "__run_num__",
    "changes",
    "comment",
    "duration",
    "outputter",
    "result",
    "retcode",
    "return",
    "start_time",
    "stderr",
    "stdout",
    "success",
];

/// Cloning is cheap. With no secrets it looks at nothing.
#[derive(Clone, Default)]
pub struct Finder(Search);

#[derive(Clone, Default)]
enum Search {
    #[default]
    Nothing,
    Forms(Arc<AhoCorasick>),
    /// There were too many forms for an automaton, so no text can be trusted.
    Everything,
}

impl Finder {
    /// For the values in `secrets`, at any depth.
    pub fn new(secrets: &Data) -> Self {
        let (mut all, mut bytes) = (BTreeSet::new(), 0);
        forms::each_value(secrets, &mut |secret| {
            if bytes + secret.len() > MAX_FORM_BYTES {
                bytes += secret.len();
                return;
            }
            for form in forms::of(secret) {
                let length = form.len();
                bytes += if all.insert(form) { length } else { 0 };
            }
        });
        match bytes {
            0 => return Self::default(),
            1..=MAX_FORM_BYTES => {}
            _ => return Self(Search::Everything),
        }
        // A DFA searches faster, but is far dearer to build, and most finders see little text.
        let built =
            AhoCorasick::builder().kind(Some(aho_corasick::AhoCorasickKind::ContiguousNFA)).build(all);
        Self(built.map_or(Search::Everything, |automaton| Search::Forms(automaton.into())))
    }

    /// One that finds in `data` what this does, and the secrets in `more` too.
    pub fn with(&self, more: &Data, data: &Data) -> Self {
        if more.is_true() {
            Self::new(&Data::list([more.clone(), self.found_in(data)]))
        } else {
            self.clone()
        }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self.0, Search::Nothing)
    }

    pub fn text(&self, text: String) -> String {
        self.changed_text(&text).unwrap_or(text)
    }

    /// Keys too, since a state's key holds its name.
    pub fn data(&self, data: &Data) -> Data {
        let changed = if self.is_empty() { None } else { self.changed(data) };
        changed.unwrap_or_else(|| data.clone())
    }

    /// It fails only as [`Value::freeze`] does.
    pub fn value(&self, value: &Value) -> Result<Value> {
        let changed = if self.is_empty() { None } else { self.changed(&value.freeze()?) };
        Ok(changed.map_or_else(|| value.clone(), |data| data.thaw()))
    }

    pub fn error(&self, error: Error) -> Error {
        let (kind, hint) = (error.kind(), error.hint().and_then(|hint| self.changed_text(hint)));
        let error = self.excerpts(error).reword(kind, |message| self.text(message.into()));
        hint.into_iter().fold(error, Error::with_hint)
    }

    /// Only the lines that an error quotes. Printing cuts a long one short, maybe in the middle of a secret.
    pub fn excerpts(&self, mut error: Error) -> Error {
        for source in error.places_mut().iter_mut().filter_map(|place| place.source.as_mut()) {
            *source = self.changed_text(source).map_or_else(|| source.clone(), Str::from);
        }
        error
    }

    /// A list of the secrets in `data`, as they are written there, or `None`. Whoever is given `data` can be given
    /// this too, and learns no other secret from it.
    pub fn found_in(&self, data: &Data) -> Data {
        let mut found = BTreeSet::new();
        if !self.is_empty() {
            self.collect(data, &mut found);
        }
        if found.is_empty() { Data::None } else { Data::list(found.into_iter().map(plain)) }
    }

    fn collect(&self, data: &Data, found: &mut BTreeSet<Vec<u8>>) {
        match data {
            Data::List(items) => items.iter().for_each(|item| self.collect(item, found)),
            Data::Map(entries) => {
                entries.iter().flat_map(|(key, value)| [key, value]).for_each(|it| self.collect(it, found));
            }
            scalar => forms::each_value(scalar, &mut |text| {
                let mut seen = HashSet::new();
                self.search(text, |form, span| found.extend(seen.insert(form).then(|| text[span].to_vec())));
            }),
        }
    }

    /// Gives the number and the place of each form, in the order of their ends. They may overlap.
    fn search(&self, text: &[u8], mut take: impl FnMut(usize, Range<usize>)) {
        match &self.0 {
            Search::Forms(automaton) => {
                automaton
                    .find_overlapping_iter(text)
                    .for_each(|it| take(it.pattern().as_usize(), it.range()));
            }
            Search::Everything if text.len() >= MIN_LENGTH => take(0, 0..text.len()),
            _ => {}
        }
    }

    /// Secrets that overlap or touch get one mask, so that neither leaves a part of the other.
    fn changed_bytes(&self, text: &[u8]) -> Option<Vec<u8>> {
        let mut spans: Vec<Range<usize>> = Vec::new();
        self.search(text, |_, mut span| {
            while let Some(last) = spans.pop_if(|last| last.end >= span.start) {
                span.start = span.start.min(last.start);
            }
            spans.push(span);
        });
        let (end, mut hidden, mut done) = (spans.last()?.end, Vec::new(), 0);
        for span in spans {
            hidden.extend_from_slice(&text[done..span.start]);
            hidden.extend_from_slice(MASK.as_bytes());
            done = span.end;
        }
        hidden.extend_from_slice(&text[end..]);
        Some(hidden)
    }

    fn changed_text(&self, text: &str) -> Option<String> {
        Some(diff::hide_replaced(String::from_utf8_lossy(&self.changed_bytes(text.as_bytes())?).into_owned()))
    }

    /// `None` if it holds no secret. What holds none is shared with the original.
    fn changed(&self, data: &Data) -> Option<Data> {
        match data {
            Data::Str(text) => self.changed_text(text).map(Data::from),
            Data::Bytes(bytes) => self.changed_bytes(bytes).map(|hidden| Data::Bytes(hidden.into())),
            Data::Int(_) | Data::BigInt(_) => self.changed_text(&data.to_string()).map(Data::from),
            Data::List(items) => replaced(items, |item| self.changed(item)).map(Data::List),
            Data::Map(entries) => self.changed_map(entries),
            Data::None | Data::Bool(_) | Data::Float(_) => None,
        }
    }

    fn changed_map(&self, entries: &[(Data, Data)]) -> Option<Data> {
        let mut uses: HashMap<String, usize> = HashMap::new();
        let change = |(key, value): &(Data, Data)| {
            let is_field = key.as_str().is_some_and(|key| FIELDS.contains(&key));
            let new_key = self.changed(key).filter(|_| !is_field).map(|key| {
                // Keys that differed only in their secrets must still differ.
                let key = key.to_string();
                match *uses.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1) {
                    1 => key.into(),
                    count => Data::from(key.replacen(MASK, &format!("{MASK}({count})"), 1)),
                }
            });
            match (new_key, self.changed(value)) {
                (None, None) => None,
                (new_key, new) => {
                    Some((new_key.unwrap_or_else(|| key.clone()), new.unwrap_or_else(|| value.clone())))
                }
            }
        };
        replaced(entries, change).map(Data::Map)
    }
}

pub(crate) fn plain(bytes: Vec<u8>) -> Data {
    text_or_bytes(bytes).freeze().unwrap_or_default()
}

fn replaced<T: Clone>(items: &[T], mut change: impl FnMut(&T) -> Option<T>) -> Option<Arc<[T]>> {
    let mut copy: Option<Vec<T>> = None;
    for (index, item) in items.iter().enumerate() {
        if let Some(new) = change(item) {
            copy.get_or_insert_with(|| items.to_vec())[index] = new;
        }
    }
    copy.map(Into::into)
}
