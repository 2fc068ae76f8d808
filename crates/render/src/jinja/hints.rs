//! Advice for the slips that show in the line itself, where Jinja's sentence does not explain them.

use brine_value::{Error, ErrorKind};

const KEEP_AS_TEXT: &str =
    "if the braces are meant for another program, put them between {% raw %} and {% endraw %}";

pub(super) fn added_to(error: Error) -> Error {
    let line = error.places().first().and_then(|place| place.source.as_deref());
    let in_comment = |line| about_comment(line).filter(|_| error.hint().is_none());
    let hint = match (error.kind(), line) {
        (ErrorKind::Syntax, Some(line)) => about_syntax(error.message(), line).or_else(|| in_comment(line)),
        (ErrorKind::Undefined, Some(line)) => about_call(error.message()).or_else(|| in_comment(line)),
        _ => None,
    };
    match hint {
        Some(hint) => error.with_hint(hint),
        None => error,
    }
}

fn about_syntax(message: &str, line: &str) -> Option<&'static str> {
    let says = |words| message.contains(words);
    Some(if says("end of comment tag") && line.contains("${#") {
        "'{#' starts a Jinja comment, so put the shell's text between {% raw %} and {% endraw %}"
    } else if says("expected token ':', got '}'") && nests_braces(line) {
        "write no {{ }} inside {% %} or {{ }}: use the name alone, and join text with ~"
    } else if says("got '='") && (line.contains("if ") && !line.contains("set ")) {
        "compare with '=='"
    } else if says("unexpected '.'") && line.replace(' ', "").contains("{{.") || says("unexpected char '$'") {
        KEEP_AS_TEXT
    } else if says("unexpected char") && message.contains(['‘', '’', '“', '”']) {
        "write straight quotes, ' or \""
    } else {
        return None;
    })
}

/// Whether `{{` comes while an earlier tag or expression is still open.
fn nests_braces(line: &str) -> bool {
    line.match_indices("{{").any(|(start, _)| {
        let last = |marks: [&str; 2]| marks.map(|mark| line[..start].rfind(mark)).into_iter().max();
        last(["{{", "{%"]) > last(["}}", "%}"])
    })
}

fn about_call(message: &str) -> Option<&'static str> {
    (message.starts_with("'builtin_function_or_method object' has no"))
        .then_some("that is a function; call it with round brackets")
}

fn about_comment(line: &str) -> Option<&'static str> {
    (line.trim_start().starts_with("# "))
        .then_some("Jinja also reads lines that start with '#'; only {# #} hides text from it")
}
