//! XML that was received. Names lose their prefixes, since vendors put release numbers in namespaces.

use std::fmt::Display;
use std::iter;
use std::ops::Range;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::request::escape;
use crate::session::BASE;
use crate::{Error, Result};

pub const MAX_DEPTH: usize = 64;
/// Elements, attributes and texts.
pub const MAX_NODES: usize = 4_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Document,
    Element,
    Attribute,
    Text,
}

#[derive(Debug)]
struct Entry {
    kind: Kind,
    /// In a default namespace other than NETCONF's.
    is_foreign: bool,
    parent: u32,
    /// One past its last descendant.
    end: u32,
    name: Box<str>,
    value: Box<str>,
}

/// Nodes in the order of the text.
#[derive(Debug)]
pub struct Document {
    entries: Vec<Entry>,
    /// Where the root element lies in the text.
    pub(crate) span: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spacing {
    Kept,
    Trimmed,
    /// As XPath's `normalize-space`. A reply's `output` is left alone.
    Normalized,
}

fn malformed(cause: impl Display) -> Error {
    Error::Garbled(format!("malformed XML: {cause}"))
}

impl Document {
    /// Comments and the blanks between elements are dropped. A `DOCTYPE` is refused, so no entity expands.
    pub fn parse(text: &str) -> Result<Self> {
        let body = text.trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n']);
        let skipped = text.len() - body.len();
        let mut reader = Reader::from_str(body);
        reader.config_mut().expand_empty_elements = true;
        let mut document = Self { entries: Vec::new(), span: 0..0 };
        document.push(Kind::Document, 0, "", "")?;
        let (mut open, mut characters) = (vec![0], String::new());
        loop {
            let (position, parent) = (skipped + reader.buffer_position() as usize, open[open.len() - 1]);
            match reader.read_event().map_err(malformed)? {
                Event::Start(_) if open.len() > MAX_DEPTH => {
                    return Err(malformed(format!("elements nest more than {MAX_DEPTH} deep")));
                }
                Event::Start(_) if parent == 0 && document.entries.len() > 1 => {
                    return Err(malformed("there is a second root element"));
                }
                Event::Start(tag) => {
                    document.add_text(parent, &mut characters, false)?;
                    if parent == 0 {
                        document.span.start = position;
                    }
                    open.push(document.add_element(parent, &tag)?);
                }
                Event::End(_) if parent == 0 => return Err(malformed("an end tag has no start")),
                Event::End(_) => {
                    document.add_text(parent, &mut characters, true)?;
                    document.entries[parent as usize].end = document.entries.len() as u32;
                    document.span.end = skipped + reader.buffer_position() as usize;
                    open.pop();
                }
                Event::Text(text) => characters.push_str(&text.xml10_content()),
                Event::CData(text) => characters.push_str(&text.xml10_content()),
                Event::GeneralRef(name) => {
                    let reference = format!("&{};", name.xml10_content());
                    characters.push_str(&quick_xml::escape::unescape(&reference).map_err(malformed)?);
                }
                Event::DocType(_) => return Err(malformed("a DOCTYPE is not allowed")),
                Event::Eof if parent != 0 => {
                    return Err(malformed(format!("<{}> is not closed", document.node(parent).name())));
                }
                Event::Eof if document.entries.len() == 1 => return Err(malformed("there is no element")),
                Event::Eof => break,
                _ => {}
            }
        }
        document.add_text(0, &mut characters, false)?;
        document.entries[0].end = document.entries.len() as u32;
        Ok(document)
    }

    fn push(&mut self, kind: Kind, parent: u32, name: &str, value: &str) -> Result<u32> {
        if self.entries.len() >= MAX_NODES {
            return Err(malformed(format!("there are more than {MAX_NODES} nodes")));
        }
        let (index, name, value) = (self.entries.len() as u32, name.into(), value.into());
        self.entries.push(Entry { kind, is_foreign: false, parent, end: index + 1, name, value });
        Ok(index)
    }

    fn add_element(&mut self, parent: u32, tag: &BytesStart) -> Result<u32> {
        let index = self.push(Kind::Element, parent, local(tag.name().0), "")?;
        let mut is_foreign = self.entries[parent as usize].is_foreign;
        // The search for duplicates would take quadratic time.
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(malformed)?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(malformed)?;
            match attribute.key.0 {
                "xmlns" => is_foreign = value != BASE,
                name if name.starts_with("xmlns:") => {}
                name => _ = self.push(Kind::Attribute, index, local(name), &value)?,
            }
        }
        self.entries[index as usize].is_foreign = is_foreign && !tag.name().0.starts_with("nc:");
        Ok(index)
    }

    /// As in libxml2, blanks count only as an element's whole content, or in one that starts with text.
    fn add_text(&mut self, parent: u32, characters: &mut String, is_last: bool) -> Result<()> {
        let is_blank = characters.trim_ascii().is_empty();
        if parent == 0 && !is_blank {
            return Err(malformed("there is text outside the root element"));
        }
        let first = || self.entries[parent as usize + 1..].iter().find(|entry| entry.kind != Kind::Attribute);
        let counts = || parent != 0 && first().map_or(is_last, |first| first.kind == Kind::Text);
        if !characters.is_empty() && (!is_blank || counts()) {
            self.push(Kind::Text, parent, "", characters)?;
        }
        characters.clear();
        Ok(())
    }

    pub fn respace(&mut self, spacing: Spacing) {
        for index in 0..self.entries.len() {
            let node = self.node(index as u32);
            let is_output = |parent: Node| parent.name() == "output" && parent.entry().parent == 1;
            self.entries[index].value = match spacing {
                _ if node.kind() != Kind::Text => continue,
                Spacing::Kept => return,
                Spacing::Trimmed => node.entry().value.trim().into(),
                Spacing::Normalized if node.parent().is_some_and(is_output) => continue,
                Spacing::Normalized => normalize_space(&node.entry().value).into(),
            };
        }
    }

    pub fn root(&self) -> Node<'_> {
        self.node(1)
    }

    pub(crate) fn node(&self, index: u32) -> Node<'_> {
        Node { document: self, index }
    }
}

pub(crate) fn normalize_space(text: &str) -> String {
    text.split_ascii_whitespace().collect::<Vec<_>>().join(" ")
}

fn local(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}

/// An element, or an attribute or text that a path selected.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(crate) document: &'a Document,
    pub(crate) index: u32,
}

impl<'a> Node<'a> {
    fn entry(self) -> &'a Entry {
        &self.document.entries[self.index as usize]
    }

    pub(crate) fn kind(self) -> Kind {
        self.entry().kind
    }

    pub fn is_element(self) -> bool {
        self.kind() == Kind::Element
    }

    pub fn name(self) -> &'a str {
        &self.entry().name
    }

    /// Whether a vendor's namespace holds it, so that NETCONF gives its name no meaning.
    pub fn is_foreign(self) -> bool {
        self.entry().is_foreign
    }

    pub fn parent(self) -> Option<Self> {
        (self.index != 0).then(|| self.document.node(self.entry().parent))
    }

    /// Attributes, texts and elements.
    pub(crate) fn parts(self) -> impl Iterator<Item = Self> {
        let within = move |index| (index < self.entry().end).then(|| self.document.node(index));
        iter::successors(within(self.index + 1), move |part| within(part.entry().end))
    }

    pub(crate) fn below(self) -> impl Iterator<Item = Self> {
        (self.index + 1..self.entry().end).map(|index| self.document.node(index))
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.parts().filter(|part| part.is_element())
    }

    pub fn child(self, name: &str) -> Option<Self> {
        self.children().find(|child| child.name() == name)
    }

    /// The elements of this name, at any depth.
    pub fn descendants(self, name: &str) -> impl Iterator<Item = Self> {
        self.below().filter(move |node| node.is_element() && node.name() == name)
    }

    pub fn attribute(self, name: &str) -> Option<&'a str> {
        self.attributes().find(|attribute| attribute.name() == name).map(Self::text)
    }

    fn attributes(self) -> impl Iterator<Item = Self> {
        self.parts().take_while(|part| part.kind() == Kind::Attribute)
    }

    /// The text before any child.
    pub fn text(self) -> &'a str {
        let first = self.parts().find(|part| part.kind() != Kind::Attribute);
        &first.unwrap_or(self).entry().value
    }

    /// The text of the first child of this name.
    pub fn text_of(self, name: &str) -> Option<&'a str> {
        self.child(name).map(Self::text)
    }

    /// The text at every depth.
    pub fn all_text(self) -> String {
        let texts = self.below().filter(|node| node.kind() == Kind::Text);
        iter::once(self).chain(texts).map(|node| &*node.entry().value).collect()
    }

    pub fn to_xml(self) -> String {
        let mut xml = String::new();
        self.write(&mut xml);
        xml
    }

    fn write(self, xml: &mut String) {
        if !self.is_element() {
            return escape(self.text(), false, xml);
        }
        xml.extend(["<", self.name()]);
        for attribute in self.attributes() {
            xml.extend([" ", attribute.name(), "=\""]);
            escape(attribute.text(), true, xml);
            xml.push('"');
        }
        let mut content = self.parts().filter(|part| part.kind() != Kind::Attribute).peekable();
        if content.peek().is_none() {
            return xml.push_str("/>");
        }
        xml.push('>');
        content.for_each(|part| part.write(xml));
        xml.extend(["</", self.name(), ">"]);
    }
}
