//! Filters that write URLs, or find them in text.

use brine_text::lines::is_space;
use brine_text::url;
use brine_value::{Args, Result, Str, Value, args, bail};

use super::{flag, given, integer_or, no_arguments};
use crate::markup::{escaped, markup_if};
use crate::{Runtime, bind, collect, iterate, methods, require, text};

pub fn encode(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("urlencode", args)?;
    let pairs = match require(&value)? {
        Value::Dict(_) => methods::call(&value, "items", args![])?,
        _ if value.as_bytes().is_none() && iterate(&value).is_ok() => value,
        _ => return quote(&value, false).map(Value::from),
    };
    let field = |pair: Value| match &collect(&pair)?[..] {
        [name, content] => Ok(format!("{}={}", quote(name, true)?, quote(content, true)?)),
        _ => bail!(Value, "urlencode takes a string, a dict or a list of pairs"),
    };
    Ok(collect(&pairs)?.into_iter().map(field).collect::<Result<Vec<_>>>()?.join("&").into())
}

fn quote(value: &Value, in_query: bool) -> Result<String> {
    let printed = text(value)?;
    Ok(url::quote(value.as_bytes().unwrap_or(printed.as_bytes()), in_query))
}

pub fn urlize(runtime: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [limit, nofollow, target, relations, schemes]) =
        bind("urlize", args, [], ["trim_url_limit", "nofollow", "target", "rel", "extra_schemes"])?;
    let relations = given(relations).map_or(Ok("".into()), |relations| escaped(&relations))?;
    let mut relations: Vec<_> = relations.split_whitespace().chain(["noopener"]).collect();
    relations.extend(flag(nofollow)?.then_some("nofollow"));
    relations.sort_unstable();
    relations.dedup();
    let mut attributes = format!(" rel=\"{}\"", relations.join(" "));
    if let Some(target) = target.filter(Value::is_true) {
        attributes += &format!(" target=\"{}\"", escaped(&target)?);
    }
    let schemes = given(schemes).map_or(Ok(Vec::new()), |schemes| collect(&schemes))?;
    let linker = Linker {
        attributes,
        limit: usize::try_from(integer_or(limit, i64::MAX)?).unwrap_or(0),
        schemes: schemes.iter().map(Value::to_str).collect(),
    };
    let mut linked = String::new();
    for piece in escaped(&value)?.split_inclusive(is_space) {
        let word = piece.trim_end_matches(is_space);
        let (start, end) = without_punctuation(word);
        let middle = &word[start..end];
        linked.extend([&word[..start], linker.link(middle).as_deref().unwrap_or(middle), &piece[end..]]);
    }
    Ok(markup_if(runtime.autoescape.get(), linked))
}

/// Where an escaped word starts and ends, less the brackets and stops around it. It keeps a bracket that it opened.
fn without_punctuation(word: &str) -> (usize, usize) {
    let mut middle = word;
    while let Some(rest) = ["(", "&lt;"].iter().find_map(|mark| middle.strip_prefix(mark)) {
        middle = rest;
    }
    let start = word.len() - middle.len();
    while let Some(rest) = [")", ".", ",", "&gt;"].iter().find_map(|mark| middle.strip_suffix(mark)) {
        middle = rest;
    }
    let mut end = start + middle.len();
    for (open, close) in [("(", ")"), ("&lt;", "&gt;")] {
        let (opened, closed) =
            (word[start..end].matches(open).count(), word[start..end].matches(close).count());
        let closing = word[end..].match_indices(close).take(if opened > closed { opened } else { 0 }).last();
        end += closing.map_or(0, |(offset, _)| offset + close.len());
    }
    (start, end)
}

struct Linker {
    attributes: String,
    limit: usize,
    schemes: Vec<Str>,
}

impl Linker {
    fn link(&self, word: &str) -> Option<String> {
        let attributes = &self.attributes;
        if is_web_address(word) {
            let scheme =
                if word.starts_with("http://") || word.starts_with("https://") { "" } else { "https://" };
            let shown: String = word.chars().take(self.limit).collect();
            let ellipsis = if shown.len() < word.len() { "..." } else { "" };
            return Some(format!("<a href=\"{scheme}{word}\"{attributes}>{shown}{ellipsis}</a>"));
        }
        let bare = Some(word).filter(|word| !word.contains(':') && !word.starts_with("www."));
        if let Some(address) =
            word.strip_prefix("mailto:").or(bare).filter(|address| is_mail_address(address))
        {
            return Some(format!("<a href=\"mailto:{address}\">{address}</a>"));
        }
        let has_scheme =
            self.schemes.iter().any(|scheme| word.len() > scheme.len() && word.starts_with(&**scheme));
        has_scheme.then(|| format!("<a href=\"{word}\"{attributes}>{word}</a>"))
    }
}

fn is_label(label: &str) -> bool {
    !label.is_empty() && label.chars().all(|c| c.is_alphanumeric() || "_%-".contains(c))
}

fn is_web_address(word: &str) -> bool {
    let word = word.to_lowercase();
    let after_scheme = ["https://", "http://"].iter().find_map(|scheme| word.strip_prefix(scheme));
    let announced = after_scheme.or_else(|| word.strip_prefix("www."));
    let authority = announced.unwrap_or(&word).split(['/', '?', '#']).next().unwrap_or_default();
    let host = match authority.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host,
        _ => authority,
    };
    if host.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok() {
        return after_scheme.is_some();
    }
    let top = host.rsplit('.').next().unwrap_or_default();
    let has_known_top = match announced {
        Some(_) => {
            top.starts_with("xn--") || (top.len() > 1 && top.bytes().all(|byte| byte.is_ascii_lowercase()))
        }
        None => {
            let is_generic = ["com", "net", "int", "edu", "gov", "org", "info", "mil"].contains(&top);
            is_generic && host.contains('.') && host.split('.').all(|label| label.len() > 1)
        }
    };
    has_known_top && host.split('.').all(is_label)
}

fn is_mail_address(word: &str) -> bool {
    let is_domain = |domain: &str| domain.contains('.') && domain.split('.').all(is_label);
    !word.starts_with('@') && word.rsplit_once('@').is_some_and(|(_, domain)| is_domain(domain))
}
