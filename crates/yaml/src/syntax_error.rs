//! libyaml's complaints as errors with places and hints.

use brine_value::{Error, ErrorKind, Place};

use crate::event::Fault;

const QUOTE_IT: &str = "put the value in quotes";

pub(crate) fn explain(fault: Fault, text: &str) -> Error {
    // Salt drops the context of a bad token, and keeps that of bad grammar.
    let (message, line, context) = match fault {
        Fault::Character { problem, code, offset } => {
            let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
            (format!("unacceptable character #x{code:04x}: {problem}"), line as u32, None)
        }
        Fault::Token { problem, line, context } => (problem, line, context.map(|(_, line)| line)),
        Fault::Grammar { problem, line, context: None } => (problem, line, None),
        Fault::Grammar { problem, line, context: Some((context, start)) } => {
            (format!("{context}, {problem}"), line, Some(start))
        }
    };
    let place = Place::quoting("", line, text);
    let hint = hint(&message, place.source.as_deref().unwrap_or_default());
    let mut error = Error::new(ErrorKind::Syntax, message).at(place);
    if let Some(start) = context.filter(|&start| start != line) {
        error = error.at(Place::quoting("", start, text));
    }
    match hint {
        Some(hint) => error.with_hint(hint),
        None => error,
    }
}

fn hint(message: &str, source: &str) -> Option<String> {
    let says = |words| message.contains(words);
    Some(if says("tab character") || (says("cannot start any token") && source.contains('\t')) {
        "YAML is indented with spaces, and this line has a tab".into()
    } else if says("cannot start any token") {
        format!("to start a value with %, @ or `, {QUOTE_IT}")
    } else if says("mapping values are not allowed") {
        format!("check the indentation and the colon on the line above; if a value holds `: `, {QUOTE_IT}")
    } else if says("could not find expected ':'") {
        "a key needs a colon and a space after it; text of several lines needs `|` and indentation".into()
    } else if says("expected key") || says("expected '-' indicator") {
        "the entries of one block must start in the same column".into()
    } else if says("unexpected end of stream") {
        "a quote is not closed".into()
    } else if says("while parsing a flow") {
        format!("a bracket is not closed; if it is meant as text, {QUOTE_IT}")
    } else if says("unknown escape character") {
        "in double quotes a backslash starts an escape; use single quotes".into()
    } else if says("alphabetic or numeric character") {
        format!("to start a value with * or &, {QUOTE_IT}")
    } else {
        return None;
    })
}
