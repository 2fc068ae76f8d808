//! Filters that write or read HTML.

use brine_text::html;
use brine_text::lines::is_space;
use brine_value::{Args, Result, Value, args, bail, json};

use super::{given, links, no_arguments};
use crate::markup::{escaped, markup_if};
use crate::{Library, Runtime, bind, collect, is_undefined, methods, text, truth};

pub static LIBRARY: Library = Library {
    filters: &[
        ("escape", escape),
        ("e", escape),
        ("forceescape", force_escape),
        ("safe", |_, value, args| no_arguments("safe", args).and(text(&value)).map(Value::Markup)),
        ("striptags", strip_tags),
        ("tojson", to_json),
        ("urlencode", links::encode),
        ("urlize", links::urlize),
        ("xmlattr", attributes),
    ],
    ..Library::EMPTY
};

/// The named characters that `striptags` knows.
const ENTITIES: &[(&str, char)] = &[
    ("amp", '&'),
    ("lt", '<'),
    ("gt", '>'),
    ("quot", '"'),
    ("apos", '\''),
    ("nbsp", '\u{a0}'),
    ("copy", '©'),
    ("reg", '®'),
    ("trade", '™'),
    ("laquo", '«'),
    ("raquo", '»'),
    ("ndash", '–'),
    ("mdash", '—'),
    ("hellip", '…'),
    ("euro", '€'),
];

fn escape(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("escape", args)?;
    escaped(&value).map(Value::Markup)
}

fn force_escape(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("forceescape", args)?;
    Ok(Value::Markup(html::escape(&text(&value)?).into()))
}

fn strip_tags(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("striptags", args)?;
    Ok(without_tags(&text(&value)?).into())
}

pub(crate) fn without_tags(text: &str) -> String {
    let bare = without(&without(text, "<!--", "-->"), "<", ">");
    let words: Vec<_> = bare.split(is_space).filter(|word| !word.is_empty()).collect();
    unescape(&words.join(" "))
}

/// Removes each stretch from `open` to `close`.
fn without(mut text: &str, open: &str, close: &str) -> String {
    let mut kept = String::new();
    while let Some((before, inside)) = text.split_once(open)
        && let Some((_, after)) = inside.split_once(close)
    {
        kept += before;
        text = after;
    }
    kept + text
}

pub(crate) fn unescape(text: &str) -> String {
    let character = |entity: &str| match entity.strip_prefix('#') {
        Some(code) => match code.strip_prefix(['x', 'X']) {
            Some(hexadecimal) => char::from_u32(u32::from_str_radix(hexadecimal, 16).ok()?),
            None => char::from_u32(code.parse().ok()?),
        },
        None => ENTITIES.iter().find(|(name, _)| *name == entity).map(|(_, character)| *character),
    };
    let mut pieces = text.split('&');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let decoded = piece.split_once(';').and_then(|(entity, rest)| Some((character(entity)?, rest)));
        let (first, rest) = decoded.unwrap_or(('&', piece));
        plain.push(first);
        plain += rest;
    }
    plain
}

fn to_json(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [indent]) = bind("tojson", args, [], ["indent"])?;
    let indent = given(indent).map(|indent| methods::integer(&indent)).transpose()?;
    let indent = indent.map(|indent| usize::try_from(indent).unwrap_or(0));
    let json = json::dump(&value, &json::Style { indent, sort_keys: true, ..json::Style::default() })?;
    let escape = |json: String, unsafe_in_html: char| {
        json.replace(unsafe_in_html, &format!("\\u{:04x}", u32::from(unsafe_in_html)))
    };
    Ok(Value::Markup("<>&'".chars().fold(json, escape).into()))
}

fn attributes(runtime: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [leading_space]) = bind("xmlattr", args, [], ["autospace"])?;
    let mut written = String::new();
    for name in collect(&methods::call(&value, "keys", args![])?)? {
        let Some(content) = value.get(&name).filter(|it| !it.is_none() && !is_undefined(it)) else {
            continue;
        };
        let Some(text) = name.as_str() else {
            bail!(Type, "expected string or bytes-like object, got '{}'", name.type_name())
        };
        if text.contains(|c: char| c.is_ascii_whitespace() || "/>=".contains(c)) {
            bail!(Value, "Invalid character in attribute name: {name:?}");
        }
        written += &format!(" {}=\"{}\"", escaped(&name)?, escaped(&content)?);
    }
    let leading_space = leading_space.as_ref().map_or(Ok(true), truth)?;
    Ok(markup_if(
        runtime.autoescape.get(),
        if leading_space { &written } else { written.trim_start_matches(' ') },
    ))
}
