//! Builds values from the parser's events, in one pass.

use std::collections::HashMap;

use brine_value::limits::{MAX_DEPTH, MAX_ITEMS, MAX_TEXT};
use brine_value::{Dict, Entries, Error, ErrorKind, List, Place, Result, Str, Value};

use crate::ahead::{Events, with_events};
use crate::event::{Event, STANDARD_TAGS, Shape};
use crate::scalar::{Dialect, Kind, unknown_tag};
use crate::{Marks, syntax_error};

/// Salt's `safe_load`. The places of an error have an empty file.
pub fn load(text: &str) -> Result<Value> {
    load_marked(text).map(|(value, _)| value)
}

/// [`load`], with the line of every item and key.
pub fn load_marked(text: &str) -> Result<(Value, Marks)> {
    load_as(Dialect::Salt, text)
}

/// YAML without Salt's rules: `0644` is octal, and the last of two equal keys wins.
pub fn load_standard(text: &str) -> Result<Value> {
    load_as(Dialect::Standard, text).map(|(value, _)| value)
}

fn load_as(dialect: Dialect, text: &str) -> Result<(Value, Marks)> {
    with_events(text, |events| build(dialect, text, events))
}

fn build<'text>(dialect: Dialect, text: &'text str, events: Events<'text>) -> Result<(Value, Marks)> {
    let mut loader = Loader {
        dialect,
        text,
        events,
        anchors: HashMap::new(),
        marks: Marks::default(),
        open_lines: Vec::new(),
        size: Size::default(),
        deepest: 0,
        first_mistake: None,
    };
    let value = loader.document()?;
    loader.first_mistake.map_or(Ok((value, loader.marks)), Err)
}

/// How much a value holds once its aliases are expanded.
#[derive(Clone, Copy, Default)]
struct Size {
    items: usize,
    bytes: usize,
}

struct Anchor {
    line: u32,
    /// None until the anchored node ends.
    value: Option<Value>,
    size: Size,
    height: usize,
}

struct Loader<'text> {
    dialect: Dialect,
    text: &'text str,
    events: Events<'text>,
    anchors: HashMap<String, Anchor>,
    marks: Marks,
    /// The lines of the members of every container that has not ended yet.
    open_lines: Vec<u32>,
    size: Size,
    /// The greatest depth reached within the innermost anchored node.
    deepest: usize,
    /// A value that cannot be built. Bad syntax further on often is the cause, so that is reported first.
    first_mistake: Option<Error>,
}

impl Loader<'_> {
    fn document(&mut self) -> Result<Value> {
        let (Event::DocumentStart, _) = self.next()? else { return Ok(Value::None) };
        let (event, line) = self.next()?;
        let value = self.node(event, line, 0)?;
        if let (Event::DocumentStart, line) = self.next()? {
            let message = "expected a single document in the stream, but found another document";
            return Err(self.error(ErrorKind::Syntax, message, line).with_hint("remove this `---`"));
        }
        Ok(value)
    }

    fn next(&mut self) -> Result<(Event, u32)> {
        (self.events)().map_err(|fault| syntax_error::explain(fault, self.text))
    }

    fn next_member(&mut self) -> Result<Option<(Event, u32)>> {
        Ok(Some(self.next()?).filter(|(event, _)| !matches!(event, Event::End)))
    }

    fn node(&mut self, mut event: Event, line: u32, depth: usize) -> Result<Value> {
        if let Event::Scalar { properties, .. } | Event::Start(_, properties) = &mut event
            && let Some(name) = properties.anchor.take()
        {
            return self.anchored(name, event, line, depth);
        }
        match event {
            Event::Alias(name) => self.alias(&name, line, depth),
            Event::Scalar { properties, text, is_plain } => {
                self.grow(Size { items: 1, bytes: text.len() }, depth, line)?;
                let value = scalar(properties.tag.as_deref(), text, is_plain, self.dialect);
                Ok(self.or_note(value, line))
            }
            Event::Start(shape, properties) => {
                self.grow(Size { items: 1, bytes: 0 }, depth, line)?;
                let value = match shape {
                    Shape::Sequence => self.sequence(depth + 1)?,
                    Shape::Mapping => self.mapping(depth + 1)?,
                };
                let value = apply_tag(properties.tag.as_deref(), value);
                Ok(self.or_note(value, line))
            }
            Event::DocumentStart | Event::End => Ok(Value::None),
        }
    }

    fn anchored(&mut self, name: String, event: Event, line: u32, depth: usize) -> Result<Value> {
        let unfinished = Anchor { line, value: None, size: Size::default(), height: 0 };
        if let Some(first) = self.anchors.insert(name.clone(), unfinished) {
            let error = self.error(ErrorKind::Syntax, "found duplicate anchor", line);
            return Err(error.at(self.place(first.line)).with_hint(format!("rename one &{name}")));
        }
        let (before, outer_deepest) = (self.size, std::mem::replace(&mut self.deepest, depth));
        let value = self.node(event, line, depth)?;
        let size = Size { items: self.size.items - before.items, bytes: self.size.bytes - before.bytes };
        self.anchors
            .insert(name, Anchor { line, value: Some(value.clone()), size, height: self.deepest - depth });
        self.deepest = self.deepest.max(outer_deepest);
        Ok(value)
    }

    fn alias(&mut self, name: &str, line: u32, depth: usize) -> Result<Value> {
        let Some(anchor) = self.anchors.get(name) else {
            let hint = format!("no &{name} comes before it; to start text with *, put it in quotes");
            return Err(self.error(ErrorKind::Syntax, "found undefined alias", line).with_hint(hint));
        };
        let Some(value) = anchor.value.clone() else {
            return Err(self.error(ErrorKind::Limit, format!("The value &{name} holds itself"), line));
        };
        self.grow(anchor.size, depth + anchor.height, line)?;
        Ok(value)
    }

    fn grow(&mut self, added: Size, depth: usize, line: u32) -> Result<()> {
        self.size.items += added.items;
        self.size.bytes += added.bytes;
        self.deepest = self.deepest.max(depth);
        let message = if depth > MAX_DEPTH {
            format!("The YAML is nested more than {MAX_DEPTH} levels deep")
        } else if self.size.items > MAX_ITEMS {
            format!("The YAML has more than {MAX_ITEMS} items once its aliases are expanded")
        } else if self.size.bytes > MAX_TEXT {
            format!("The YAML has more than {MAX_TEXT} bytes of text once its aliases are expanded")
        } else {
            return Ok(());
        };
        Err(self.error(ErrorKind::Limit, message, line))
    }

    fn sequence(&mut self, depth: usize) -> Result<Value> {
        let (mut items, first) = (Vec::new(), self.open_lines.len());
        while let Some((event, line)) = self.next_member()? {
            items.push(self.node(event, line, depth)?);
            self.open_lines.push(line);
        }
        let list = List::from(items);
        self.marks.record(list.id(), (&list).into(), self.open_lines.drain(first..));
        Ok(list.into())
    }

    fn mapping(&mut self, depth: usize) -> Result<Value> {
        // Most mappings in a state file are one argument.
        let mut entries = Entries::with_capacity_and_hasher(1, Default::default());
        let first = self.open_lines.len();
        let mut merged = Vec::new();
        while let Some((event, line)) = self.next_member()? {
            let key = match special_key(&event) {
                Some(Kind::Merge) => None,
                Some(_) => Some("=".into()),
                None => Some(self.node(event, line, depth)?),
            };
            let (event, value_line) = self.next()?;
            let value = self.node(event, value_line, depth)?;
            match key {
                Some(key) => self.add_entry(&mut entries, (key, value), line),
                None => match merge_sources(&value) {
                    Ok(sources) => merged.extend(sources),
                    Err(error) => self.note(error, value_line),
                },
            }
        }
        if !merged.is_empty() {
            entries = self.merge(&merged, entries, first);
        }
        let dict = Dict::from(entries);
        self.marks.record(dict.id(), (&dict).into(), self.open_lines.drain(first..));
        Ok(dict.into())
    }

    /// Puts the entries of `sources` that `own` does not override ahead of `own`.
    fn merge(&mut self, sources: &[Dict], own: Entries, first_line: usize) -> Entries {
        let own_lines = self.open_lines.split_off(first_line);
        let mut entries = Entries::default();
        for source in sources {
            for (index, entry) in source.pairs().into_iter().enumerate() {
                if !own.contains_key(&entry.0) {
                    let line = self.marks.line(source.id(), index).unwrap_or(1);
                    self.add_entry(&mut entries, entry, line);
                }
            }
        }
        entries.extend(own);
        self.open_lines.extend(own_lines);
        entries
    }

    /// Adds to the innermost open mapping, whose lines are the last of `open_lines`.
    fn add_entry(&mut self, entries: &mut Entries, (key, value): (Value, Value), line: u32) {
        if self.first_mistake.is_some() {
            return;
        }
        if matches!(key, Value::List(_) | Value::Dict(_) | Value::Set(_)) {
            let hint = "a key cannot be a list or a dict; `{{ }}` that Jinja did not render reads as one";
            return self.note(mapping_error(&format!("found unacceptable key {key}")).with_hint(hint), line);
        }
        let (index, replaced) = entries.insert_full(key.clone(), value);
        if replaced.is_none() {
            return self.open_lines.push(line);
        }
        if self.dialect == Dialect::Standard {
            return;
        }
        let earlier = self.open_lines[self.open_lines.len() - entries.len() + index];
        let error = mapping_error(&format!("found conflicting ID '{key}'"))
            .with_hint("these two places use the same key; rename or remove one");
        self.first_mistake = Some(error.at(self.place(line)).at(self.place(earlier)));
    }

    fn or_note(&mut self, value: Result<Value>, line: u32) -> Value {
        value.map_err(|error| self.note(error, line)).unwrap_or_default()
    }

    fn note(&mut self, error: Error, line: u32) {
        if self.first_mistake.is_none() {
            self.first_mistake = Some(error.at(self.place(line)));
        }
    }

    fn place(&self, line: u32) -> Place {
        Place::quoting("", line, self.text)
    }

    fn error(&self, kind: ErrorKind, message: impl Into<String>, line: u32) -> Error {
        Error::new(kind, message).at(self.place(line))
    }
}

fn scalar_kind(tag: Option<&str>, text: &str, is_plain: bool) -> Option<Kind> {
    match tag {
        None | Some("!") => Some(if is_plain { Kind::of_plain(text) } else { Kind::Text }),
        Some(tag) => Kind::from_tag(tag),
    }
}

fn scalar(tag: Option<&str>, text: Str, is_plain: bool, dialect: Dialect) -> Result<Value> {
    match scalar_kind(tag, &text, is_plain) {
        Some(kind) => kind.construct(text, dialect),
        None => apply_tag(tag, Value::Str(text)),
    }
}

/// Recognises `<<` and `=`, which mean something only as keys.
fn special_key(event: &Event) -> Option<Kind> {
    let Event::Scalar { properties, text, is_plain } = event else { return None };
    scalar_kind(properties.tag.as_deref(), text, *is_plain)
        .filter(|kind| matches!(kind, Kind::Merge | Kind::Default))
}

/// The mappings that the value of `<<` names, in the order that their entries are added.
fn merge_sources(value: &Value) -> Result<Vec<Dict>> {
    let (sources, wanted) = match value {
        Value::List(sources) => (sources.to_vec(), "a mapping"),
        _ => (vec![value.clone()], "a mapping or list of mappings"),
    };
    let dict = |source: &Value| {
        let problem = || format!("expected {wanted} for merging, but found {}", node_name(source));
        source.as_dict().cloned().ok_or_else(|| mapping_error(&problem()))
    };
    sources.iter().rev().map(dict).collect()
}

fn apply_tag(tag: Option<&str>, value: Value) -> Result<Value> {
    let Some(tag) = tag.filter(|&tag| tag != "!") else { return Ok(value) };
    let wanted = match (tag.strip_prefix(STANDARD_TAGS), &value) {
        (Some("seq"), Value::List(_)) | (Some("map" | "omap"), Value::Dict(_)) => return Ok(value),
        (Some("set"), Value::Dict(members)) => {
            return Ok(Value::Set(members.keys().into_iter().map(|member| (member, ())).collect()));
        }
        (Some("omap" | "pairs"), Value::List(items)) => return pairs(items),
        (Some("seq" | "omap" | "pairs"), _) => "sequence",
        (Some("map" | "set"), _) => "mapping",
        _ if Kind::from_tag(tag).is_some() => "scalar",
        _ => return Err(unknown_tag(tag).with_hint("to start text with !, put it in quotes")),
    };
    Err(Error::new(ErrorKind::Value, format!("expected a {wanted} node, but found {}", node_name(&value))))
}

fn pairs(items: &List) -> Result<Value> {
    let pair = |item: &Value| match item.as_dict().map(Dict::pairs).as_deref() {
        Some([(key, value)]) => Ok(Value::tuple([key.clone(), value.clone()])),
        _ => Err(Error::new(ErrorKind::Value, format!("expected a mapping of length 1, but found {item}"))),
    };
    items.items().iter().map(pair).collect::<Result<List>>().map(Value::List)
}

fn node_name(value: &Value) -> &'static str {
    match value {
        Value::List(_) => "sequence",
        Value::Dict(_) | Value::Set(_) => "mapping",
        _ => "scalar",
    }
}

fn mapping_error(problem: &str) -> Error {
    Error::new(ErrorKind::Value, format!("while constructing a mapping, {problem}"))
}
