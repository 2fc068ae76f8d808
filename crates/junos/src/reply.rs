//! An answer that is not a refusal, and its forms as data.

use brine_netconf::{Document, Node};
use brine_value::{Dict, Value, dict, json, list};

use crate::fault::{Attempt, Fault};

pub struct Reply {
    pub document: Document,
    /// It holds warnings that the caller chose to pass over.
    pub is_excused: bool,
}

impl Reply {
    pub fn root(&self) -> Node<'_> {
        self.document.root()
    }

    /// The first element, or the whole reply if that is bare text. `None` if it is empty.
    pub fn body(&self) -> Option<Node<'_>> {
        let root = self.root();
        let first = root.children().find(|child| !(self.is_excused && child.name() == "rpc-error"));
        first.or((!root.text().trim().is_empty()).then_some(root))
    }

    /// The text of each `output`, a line apart.
    pub fn output(&self) -> String {
        self.root().descendants("output").map(Node::text).collect::<Vec<_>>().join("\n")
    }

    pub fn data(&self) -> Value {
        self.body().map_or_else(Dict::new, |body| dict! { body.name() => content(body) }).into()
    }

    /// Releases before 14.2 answer in XML whatever was asked for.
    pub fn json(&self) -> Attempt<Value> {
        if self.body().is_none_or(|body| body.name() != "rpc-reply") {
            return Ok(self.data());
        }
        json::load(&mended_json(self.root().text()))
            .map_err(|error| Fault::Unusable(format!("JSONLoadError(reason: {})", error.message())))
    }
}

/// Junos leaves control characters bare in strings, and may add an empty object before or after the real one.
fn mended_json(text: &str) -> String {
    let is_empty_object = |text: &str| text.chars().filter(|c| !c.is_whitespace()).eq("{}".chars());
    let mut text = text.trim();
    if let Some((first, rest)) = text.find('}').map(|end| text.split_at(end + 1))
        && is_empty_object(first)
        && !rest.is_empty()
    {
        text = rest;
    }
    if let Some((rest, last)) = text.rfind('{').map(|start| text.split_at(start))
        && is_empty_object(last)
        && !rest.is_empty()
    {
        text = rest;
    }
    let (mut mended, mut in_string, mut is_escaped) = (String::new(), false, false);
    for c in text.chars() {
        match in_string && c < ' ' {
            true => mended.push_str(&format!("\\u{:04x}", u32::from(c))),
            false => mended.push(c),
        }
        in_string ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
    }
    mended
}

/// Text is trimmed and attributes are dropped.
fn content(node: Node) -> Value {
    match node.children().next() {
        Some(_) => by_name(node, content).into(),
        None => node.text().trim().into(),
    }
}

/// The children, by name. Those that share one make a list.
pub fn by_name(node: Node, convert: fn(Node) -> Value) -> Dict {
    let children = Dict::new();
    for child in node.children() {
        match children.get(child.name()) {
            None => children.insert(child.name(), convert(child)),
            Some(Value::List(earlier)) => earlier.push(convert(child)),
            Some(first) => children.insert(child.name(), list![first, convert(child)]),
        }
    }
    children
}
