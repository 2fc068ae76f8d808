//! XML to send. Values are escaped and names are checked, so no argument can become markup.

use crate::{Document, Error, Result};

#[derive(Clone, Debug)]
pub struct Element {
    name: String,
    attributes: Vec<(String, String)>,
    content: Vec<Content>,
}

#[derive(Clone, Debug)]
enum Content {
    Text(String),
    Child(Element),
    /// One well-formed element.
    Markup(String),
}

impl Element {
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), attributes: Vec::new(), content: Vec::new() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn get(&self, attribute: &str) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| name == attribute).map(|(_, value)| &**value)
    }

    pub fn attribute(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        let name = name.into();
        self.attributes.retain(|(other, _)| *other != name);
        self.attributes.push((name, value.into()));
        self
    }

    pub fn text(mut self, text: impl Into<String>) -> Self {
        self.content.push(Content::Text(text.into()));
        self
    }

    pub fn child(mut self, child: Self) -> Self {
        self.content.push(Content::Child(child));
        self
    }

    /// Adds `<name>text</name>`.
    pub fn leaf(self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.child(Self::new(name).text(text))
    }

    /// Adds `<name/>`.
    pub fn flag(self, name: impl Into<String>) -> Self {
        self.child(Self::new(name))
    }

    pub fn flag_if(self, wanted: bool, name: &str) -> Self {
        if wanted { self.flag(name) } else { self }
    }

    /// Adds a user's document as it was written, inside a `wrapper` unless that is the name of its root.
    pub fn document(mut self, text: &str, wrapper: &str) -> Result<Self> {
        let document = Document::parse(text).map_err(|error| Error::Invalid(error.to_string()))?;
        let markup = Content::Markup(text[document.span.clone()].into());
        self.content.push(match document.root().name() == wrapper {
            true => markup,
            false => Content::Child(Self { content: vec![markup], ..Self::new(wrapper) }),
        });
        Ok(self)
    }

    pub fn to_xml(&self) -> Result<String> {
        let mut xml = String::new();
        self.write(&mut xml).map(|()| xml)
    }

    fn write(&self, xml: &mut String) -> Result<()> {
        xml.extend(["<", checked(&self.name)?]);
        for (name, value) in &self.attributes {
            xml.extend([" ", checked(name)?, "=\""]);
            escape(legal(value)?, true, xml);
            xml.push('"');
        }
        if self.content.is_empty() {
            xml.push_str("/>");
            return Ok(());
        }
        xml.push('>');
        for content in &self.content {
            match content {
                Content::Text(text) => escape(legal(text)?, false, xml),
                Content::Child(child) => child.write(xml)?,
                Content::Markup(markup) => xml.push_str(legal(markup)?),
            }
        }
        xml.extend(["</", &self.name, ">"]);
        Ok(())
    }
}

fn checked(name: &str) -> Result<&str> {
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c));
    if is_name {
        Ok(name)
    } else {
        Err(Error::Invalid(format!("Invalid tag name '{}'", name.escape_debug())))
    }
}

fn legal(text: &str) -> Result<&str> {
    match text.chars().find(|&c| (c < ' ' && !"\t\n\r".contains(c)) || matches!(c, '\u{fffe}' | '\u{ffff}')) {
        Some(c) => Err(Error::Invalid(format!("XML cannot carry the character U+{:04X}", u32::from(c)))),
        None => Ok(text),
    }
}

/// Gives ASCII, which every device reads alike whatever encoding it assumes.
pub(crate) fn escape(text: &str, in_attribute: bool, xml: &mut String) {
    for c in text.chars() {
        match c {
            '&' => xml.push_str("&amp;"),
            '<' => xml.push_str("&lt;"),
            '>' => xml.push_str("&gt;"),
            '"' if in_attribute => xml.push_str("&quot;"),
            '\n' | '\t' if !in_attribute => xml.push(c),
            ' '..='~' => xml.push(c),
            _ => xml.push_str(&format!("&#{};", u32::from(c))),
        }
    }
}
