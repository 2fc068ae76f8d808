//! Writes values as Salt's `safe_dump` does.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::fmt::Write;

use brine_text::base64;
use brine_value::limits::{MAX_DEPTH, MAX_TEXT};
use brine_value::{Dict, Result, Str, Value, bail, float_repr};

use crate::event::Shape;
use crate::libyaml::{Emitter, Scalar};
use crate::scalar::Kind;

/// The options of Salt's `safe_dump`, with its defaults.
#[derive(Clone, Debug)]
pub struct Style {
    /// Whether containers are written in brackets. With none, only those that hold nothing but scalars are.
    pub flow: Option<bool>,
    pub sort_keys: bool,
    /// Whether `sort_keys` applies to ordered dicts too, as it does in Salt's serializer modules.
    pub sort_ordered_dicts: bool,
    /// The column past which lines fold: 80 if none.
    pub width: Option<usize>,
    /// Spaces a level, from 2 to 9.
    pub indent: Option<usize>,
    pub allow_unicode: bool,
    pub explicit_start: bool,
    pub explicit_end: bool,
    pub canonical: bool,
    /// One of `'`, `"`, `|` and `>`, to write every scalar in that style.
    pub default_style: Option<char>,
}

impl Default for Style {
    fn default() -> Self {
        Self {
            flow: None,
            sort_keys: true,
            sort_ordered_dicts: false,
            width: None,
            indent: None,
            allow_unicode: true,
            explicit_start: false,
            explicit_end: false,
            canonical: false,
            default_style: None,
        }
    }
}

/// One YAML document. A container that appears twice gets an anchor.
pub fn dump(value: &Value, style: &Style) -> Result<String> {
    let mut graph = Graph { style, containers: Vec::new(), positions: HashMap::default(), anchors: 0 };
    let root = graph.add(value, 0)?;
    let mut emitter = Emitter::new(style)?;
    graph.emit(&root, &mut emitter)?;
    emitter.finish(style.explicit_end).map(escape_astral)
}

enum Node {
    Scalar(Kind, Str),
    /// The first appearance of the container at this position of the graph.
    Container(usize),
    Alias(usize),
}

struct Container {
    /// Held, so that no later container can be given its id.
    value: Value,
    /// Keys and values alternate in a mapping.
    members: Vec<Node>,
    anchor: Option<CString>,
}

/// Whether a container needs an anchor is known only once the whole value has been walked.
struct Graph<'a> {
    style: &'a Style,
    containers: Vec<Container>,
    positions: HashMap<usize, usize, foldhash::fast::RandomState>,
    anchors: usize,
}

impl Graph<'_> {
    fn add(&mut self, value: &Value, depth: usize) -> Result<Node> {
        if depth > MAX_DEPTH {
            bail!(Limit, "The data is nested more than {MAX_DEPTH} levels deep");
        }
        let id = match value {
            Value::List(list) => list.id(),
            Value::Tuple(tuple) => tuple.id(),
            Value::Dict(dict) | Value::Set(dict) => dict.id(),
            Value::Object(object) if let Some(plain) = object.to_plain() => return self.add(&plain, depth),
            _ => return Ok(scalar_node(value)),
        };
        let is_empty_tuple = matches!(value, Value::Tuple(items) if items.is_empty());
        if let Some(&position) = self.positions.get(&id).filter(|_| !is_empty_tuple) {
            self.containers[position].anchor.get_or_insert_with(|| {
                self.anchors += 1;
                CString::new(format!("id{:03}", self.anchors)).unwrap_or_default()
            });
            return Ok(Node::Alias(position));
        }
        let position = self.containers.len();
        self.positions.insert(id, position);
        self.containers.push(Container { value: value.clone(), members: Vec::new(), anchor: None });
        let members = match value {
            Value::Dict(dict) | Value::Set(dict) => {
                self.keys_and_values(dict, matches!(value, Value::Set(_)))
            }
            _ => value.to_vec().unwrap_or_default(),
        };
        let members = members.iter().map(|member| self.add(member, depth + 1)).collect::<Result<_>>()?;
        self.containers[position].members = members;
        Ok(Node::Container(position))
    }

    fn keys_and_values(&self, dict: &Dict, is_set: bool) -> Vec<Value> {
        // Keys of types that do not compare stay in their order.
        let sorts = self.style.sort_keys && (self.style.sort_ordered_dicts || !dict.is_ordered_dict());
        let sorted = sorts.then(|| Value::sort_by_key(dict.pairs(), |(key, _)| key));
        let pairs = sorted.and_then(Result::ok).unwrap_or_else(|| dict.pairs());
        pairs.into_iter().flat_map(|(key, value)| [key, if is_set { Value::None } else { value }]).collect()
    }

    fn emit(&self, node: &Node, emitter: &mut Emitter) -> Result<()> {
        if emitter.written() > MAX_TEXT {
            bail!(Limit, "The YAML is longer than {MAX_TEXT} bytes");
        }
        match node {
            Node::Scalar(kind, text) => self.emit_scalar(*kind, text, emitter),
            Node::Container(position) => self.emit_container(&self.containers[*position], emitter),
            Node::Alias(position) => {
                emitter.alias(self.containers[*position].anchor.as_deref().unwrap_or_default())
            }
        }
    }

    fn emit_container(&self, container: &Container, emitter: &mut Emitter) -> Result<()> {
        let (shape, tag, is_implied) = match container.value {
            Value::Dict(_) => (Shape::Mapping, c"tag:yaml.org,2002:map", true),
            Value::Set(_) => (Shape::Mapping, c"tag:yaml.org,2002:set", false),
            _ => (Shape::Sequence, c"tag:yaml.org,2002:seq", true),
        };
        let is_simple = |node: &Node| matches!(node, Node::Scalar(kind, _) if self.style_of(*kind).is_none());
        let is_flow = self.style.flow.unwrap_or_else(|| container.members.iter().all(is_simple));
        emitter.start(shape, container.anchor.as_ref(), tag, is_implied, is_flow)?;
        container.members.iter().try_for_each(|member| self.emit(member, emitter))?;
        emitter.end(shape)
    }

    fn style_of(&self, kind: Kind) -> Option<char> {
        if kind == Kind::Binary { Some('|') } else { self.style.default_style }
    }

    fn emit_scalar(&self, kind: Kind, text: &str, emitter: &mut Emitter) -> Result<()> {
        let padded = (self.style.allow_unicode && text.contains(is_astral)).then(|| pad_astral(text));
        emitter.scalar(&Scalar {
            tag: tag_of(kind),
            text: padded.as_deref().unwrap_or(text),
            implied_when_plain: Kind::of_plain(text) == kind,
            implied_when_quoted: kind == Kind::Text,
            style: match self.style_of(kind) {
                _ if padded.is_some() => Some('"'),
                // libyaml would fold such a line, and a reader keeps the breaks around one.
                Some('>') if has_indented_line(text) => Some('|'),
                style => style,
            },
        })
    }
}

fn has_indented_line(text: &str) -> bool {
    text.split(['\n', '\u{85}', '\u{2028}', '\u{2029}']).any(|line| line.starts_with([' ', '\t']))
}

fn tag_of(kind: Kind) -> &'static CStr {
    match kind {
        Kind::Null => c"tag:yaml.org,2002:null",
        Kind::Bool => c"tag:yaml.org,2002:bool",
        Kind::Int => c"tag:yaml.org,2002:int",
        Kind::Float => c"tag:yaml.org,2002:float",
        Kind::Binary => c"tag:yaml.org,2002:binary",
        _ => c"tag:yaml.org,2002:str",
    }
}

fn scalar_node(value: &Value) -> Node {
    match value {
        Value::None => Node::Scalar(Kind::Null, "null".into()),
        Value::Bool(flag) => Node::Scalar(Kind::Bool, flag.to_string().into()),
        Value::Int(_) | Value::BigInt(_) => Node::Scalar(Kind::Int, value.to_str()),
        Value::Float(float) => Node::Scalar(Kind::Float, float_text(*float).into()),
        Value::Str(text) | Value::Markup(text) => Node::Scalar(Kind::Text, text.clone()),
        Value::Bytes(bytes) => Node::Scalar(Kind::Binary, base64::encode_lines(bytes).into()),
        // Salt's spelling for whatever is not plain data.
        _ => Node::Scalar(Kind::Null, "NULL".into()),
    }
}

fn float_text(float: f64) -> String {
    let text = float_repr(float);
    match text.as_str() {
        "nan" | "inf" => format!(".{text}"),
        "-inf" => "-.inf".into(),
        // Without a point, YAML 1.1 reads `1e+17` as text.
        _ if !text.contains('.') => text.replace('e', ".0e"),
        _ => text,
    }
}

/// Salt's libyaml writes a character from U+10000 up as `\U0001F600`, and libyaml-rs writes it as it is.
/// Padding each to the width of its escape makes lines fold at the same places.
const ASTRAL_PADDING: &str = ".........";

fn is_astral(c: char) -> bool {
    c > '\u{ffff}'
}

fn pad_astral(text: &str) -> String {
    let mut padded = String::new();
    for c in text.chars() {
        padded.push(c);
        padded += if is_astral(c) { ASTRAL_PADDING } else { "" };
    }
    padded
}

fn escape_astral(emitted: String) -> String {
    if !emitted.contains(is_astral) {
        return emitted;
    }
    let (mut escaped, mut chars) = (String::new(), emitted.chars());
    while let Some(c) = chars.next() {
        if is_astral(c) {
            _ = write!(escaped, "\\U{:08X}", u32::from(c));
            chars.nth(ASTRAL_PADDING.len() - 1);
        } else {
            escaped.push(c);
        }
    }
    escaped
}
