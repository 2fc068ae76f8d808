//! Filters on text.

use brine_text::wrap::Wrapper;
use brine_text::{lines, pprint, size};
use brine_value::{Args, Dict, Result, Value, args, bail};

use super::{flag, given, integer_or, no_arguments, soft_text};
use crate::access::text_like;
use crate::markup::{self, escaped, is_markup};
use crate::operators::Arithmetic;
use crate::undefined::refuse_undefined;
use crate::{Library, Runtime, bind, methods, text, truth};

pub static LIBRARY: Library = Library {
    filters: &[
        ("string", |_, value, args| no_arguments("string", args).and(soft_text(value))),
        ("lower", |_, value, args| methods::call(&soft_text(value)?, "lower", args)),
        ("upper", |_, value, args| methods::call(&soft_text(value)?, "upper", args)),
        ("capitalize", |_, value, args| methods::call(&soft_text(value)?, "capitalize", args)),
        ("center", center),
        ("format", format),
        ("indent", indent),
        ("pprint", |_, value, args| no_arguments("pprint", args).map(|()| pprint::format(&value, 1).into())),
        ("replace", replace),
        ("title", title),
        ("trim", trim),
        ("truncate", truncate),
        ("wordcount", count_words),
        ("wordwrap", wrap_words),
    ],
    ..Library::EMPTY
};

fn center(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [width]) = bind("center", args, [], ["width"])?;
    methods::call(&soft_text(value)?, "center", args![integer_or(width, 80)?])
}

fn trim(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [characters]) = bind("trim", args, [], ["chars"])?;
    methods::call(&soft_text(value)?, "strip", args![characters])
}

fn format(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let values = match (args.positional.is_empty(), args.named.is_empty()) {
        (_, true) => Value::tuple(args.positional),
        (true, false) => Dict::from_iter(args.named).into(),
        (false, false) => bail!(Syntax, "can't handle positional and keyword arguments at the same time"),
    };
    Arithmetic::Modulo.apply(&soft_text(value)?, &values)
}

fn replace(runtime: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([old, new], [count]) = bind("replace", args, ["old", "new"], ["count"])?;
    let subject = match runtime.autoescape.get() && [&value, &old, &new].into_iter().any(is_markup) {
        true => Value::Markup(escaped(&value)?),
        false => Value::Str(text(&value)?),
    };
    methods::call(&subject, "replace", args![soft_text(old)?, soft_text(new)?, integer_or(count, -1)?])
}

/// Unlike the method, it starts a word only after white space, a hyphen or an opening bracket.
fn title(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("title", args)?;
    let mut titled = String::new();
    for word in text(&value)?.split_inclusive(|c| lines::is_space(c) || "-({[<".contains(c)) {
        let mut rest = word.chars();
        titled.extend(rest.next().into_iter().flat_map(char::to_uppercase));
        titled += &rest.as_str().to_lowercase();
    }
    Ok(titled.into())
}

fn indent(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [width, first, blank]) = bind("indent", args, [], ["width", "first", "blank"])?;
    let margin = match width.unwrap_or(Value::Int(4)) {
        Value::Str(margin) | Value::Markup(margin) => margin,
        width => Arithmetic::Multiply.apply(&" ".into(), &width)?.to_str(),
    };
    if refuse_undefined(&value)?.as_str().is_none() {
        bail!(Type, "unsupported operand type(s) for +=: '{}' and 'str'", value.type_name());
    }
    let (first, blank, source) = (flag(first)?, flag(blank)?, format!("{value}\n"));
    let mut indented = String::new();
    for (index, line) in lines::split(&source, false).into_iter().enumerate() {
        let is_indented = if index == 0 { first } else { blank || !line.is_empty() };
        indented.extend([if index > 0 { "\n" } else { "" }, if is_indented { &margin } else { "" }, line]);
        size::check(indented.len())?;
    }
    Ok(text_like(&value, indented))
}

fn truncate(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [length, kill_words, end, leeway]) =
        bind("truncate", args, [], ["length", "killwords", "end", "leeway"])?;
    let (length, leeway) = (integer_or(length, 255)?, integer_or(leeway, 5)?);
    let end = end.unwrap_or_else(|| "...".into());
    let end_length = crate::length(&end)? as i64;
    if length < end_length {
        bail!(Value, "expected length >= {end_length}, got {length}");
    }
    if leeway < 0 {
        bail!(Value, "expected leeway >= 0, got {leeway}");
    }
    if crate::length(&value)? as i64 <= length.saturating_add(leeway) {
        return Ok(value);
    }
    let mut kept: String = text(&value)?.chars().take((length - end_length) as usize).collect();
    if !flag(kill_words)? {
        kept.truncate(kept.rfind(' ').unwrap_or(kept.len()));
    }
    Arithmetic::Add.apply(&text_like(&value, kept), &end)
}

fn count_words(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    no_arguments("wordcount", args)?;
    let text = text(&value)?;
    Ok(text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).count().into())
}

fn wrap_words(runtime: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([], [width, break_long_words, separator, break_on_hyphens]) =
        bind("wordwrap", args, [], ["width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let width = integer_or(width, 79)?;
    if width <= 0 {
        bail!(Value, "invalid width {width} (must be > 0)");
    }
    let unless_refused = |argument: Option<Value>| argument.as_ref().map_or(Ok(true), truth);
    let wrapper = Wrapper {
        width: width as usize,
        break_long_words: unless_refused(break_long_words)?,
        break_on_hyphens: unless_refused(break_on_hyphens)?,
    };
    let mut wrapped = Vec::new();
    for paragraph in lines::split(&text(&value)?, false) {
        let mut lines = wrapper.wrap(paragraph).into_iter();
        wrapped.extend([lines.next().unwrap_or_default()].into_iter().chain(lines).map(Value::from));
    }
    markup::join(&wrapped, &given(separator).unwrap_or_else(|| runtime.settings.newline.into()), false)
}
