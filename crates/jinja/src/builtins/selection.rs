//! Filters that apply another filter, a test or a lookup to each item.

use std::iter;

use brine_value::{Args, Result, Value, bail};

use super::attributes::Path;
use crate::{Library, Runtime, generator, iterate, text, truth};

pub static LIBRARY: Library = Library {
    filters: &[
        ("map", |runtime, value, args| each(&value, || mapping(runtime, args))),
        ("select", |runtime, value, args| each(&value, || selecting(runtime, args, false, true))),
        ("reject", |runtime, value, args| each(&value, || selecting(runtime, args, false, false))),
        ("selectattr", |runtime, value, args| each(&value, || selecting(runtime, args, true, true))),
        ("rejectattr", |runtime, value, args| each(&value, || selecting(runtime, args, true, false))),
    ],
    ..Library::EMPTY
};

/// What an item becomes, if it is kept.
type Step<'a> = Box<dyn Fn(Value) -> Result<Option<Value>> + 'a>;

/// Any false value counts as no items, and then the arguments are not even looked at.
fn each<'a>(value: &Value, prepare: impl FnOnce() -> Result<Step<'a>>) -> Result<Value> {
    let start = || Ok(if truth(value)? { Some((prepare()?, iterate(value)?)) } else { None });
    Ok(match start() {
        Ok(Some((step, items))) => {
            generator("generator", items.filter_map(|item| item.and_then(&step).transpose()))
        }
        Ok(None) => generator("generator", iter::empty()),
        Err(failure) => generator("generator", [Err(failure)]),
    })
}

fn take_first(args: &mut Args) -> Option<Value> {
    (!args.positional.is_empty()).then(|| args.positional.remove(0))
}

fn mapping<'a>(runtime: &'a Runtime, mut args: Args) -> Result<Step<'a>> {
    if let Some(name) = take_first(&mut args) {
        let filter = runtime.settings.libraries.filter(&text(&name)?)?;
        return Ok(Box::new(move |item| runtime.nested(|| filter(runtime, item, args.clone())).map(Some)));
    }
    let Some(attribute) = args.take("attribute") else { bail!(Syntax, "map requires a filter argument") };
    let path = Path::new(Some(attribute), args.take("default"));
    if let Some((name, _)) = args.named.first() {
        bail!(Syntax, "Unexpected keyword argument '{name}'");
    }
    Ok(Box::new(move |item| path.follow(runtime, &item).map(Some)))
}

fn selecting<'a>(runtime: &'a Runtime, mut args: Args, by_attribute: bool, wanted: bool) -> Result<Step<'a>> {
    if by_attribute && args.positional.is_empty() {
        bail!(Syntax, "Missing parameter for attribute name");
    }
    let path = Path::new(by_attribute.then(|| take_first(&mut args)).flatten(), None);
    let test =
        take_first(&mut args).map(|name| runtime.settings.libraries.test(&text(&name)?)).transpose()?;
    Ok(Box::new(move |item| {
        runtime.step()?;
        let tested = path.follow(runtime, &item)?;
        let holds = match test {
            Some(test) => test(runtime, tested, args.clone())?,
            None => truth(&tested)?,
        };
        Ok((holds == wanted).then_some(item))
    }))
}
