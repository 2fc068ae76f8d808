//! The steps of a YAML stream, as libyaml parses and emits them.

use brine_value::Str;

/// What `!!` stands for in a tag.
pub(crate) const STANDARD_TAGS: &str = "tag:yaml.org,2002:";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Sequence,
    Mapping,
}

/// What may be written before a node.
pub(crate) struct Properties {
    pub anchor: Option<String>,
    pub tag: Option<String>,
}

pub(crate) enum Event {
    DocumentStart,
    Alias(String),
    /// `is_plain` says that the look of the text decides its type.
    Scalar {
        properties: Properties,
        text: Str,
        is_plain: bool,
    },
    Start(Shape, Properties),
    /// The end of a sequence, a mapping or the stream.
    End,
}

/// Why libyaml could not read on. Lines count from 1.
pub(crate) enum Fault {
    Character { problem: String, code: i32, offset: usize },
    Token { problem: String, line: u32, context: Option<(String, u32)> },
    Grammar { problem: String, line: u32, context: Option<(String, u32)> },
}
