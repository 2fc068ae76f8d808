//! Matches the arguments of a filter, test, function or method to its parameters.

use brine_text::suggest;
use brine_value::{Args, Error, ErrorKind, Result, Value, bail};

/// Binds as Python does, to the `required` parameters and then the `optional` ones.
pub fn bind<const REQUIRED: usize, const OPTIONAL: usize>(
    function: &str,
    args: Args,
    required: [&str; REQUIRED],
    optional: [&str; OPTIONAL],
) -> Result<([Value; REQUIRED], [Option<Value>; OPTIONAL])> {
    let mut first = [const { None }; REQUIRED];
    let mut rest = [const { None }; OPTIONAL];
    fill(function, args, (&required, &mut first), (&optional, &mut rest))?;
    Ok((first.map(Option::unwrap_or_default), rest))
}

/// Parameter names, and a place for the value of each.
type Parameters<'a> = (&'a [&'a str], &'a mut [Option<Value>]);

fn fill(function: &str, args: Args, required: Parameters, optional: Parameters) -> Result<()> {
    let (most, given) = (required.0.len() + optional.0.len(), args.positional.len());
    if given > most {
        bail!(Type, "{function}() takes at most {most} argument(s) ({given} given)");
    }
    let names = required.0.iter().chain(optional.0);
    for (slot, value) in required.1.iter_mut().chain(optional.1.iter_mut()).zip(args.positional) {
        *slot = Some(value);
    }
    for (name, value) in args.named {
        let slots = required.1.iter_mut().chain(optional.1.iter_mut());
        match names.clone().zip(slots).find(|(known, _)| **known == &*name) {
            Some((_, slot @ None)) => *slot = Some(value),
            Some(_) => bail!(Type, "{function}() got multiple values for argument '{name}'"),
            None => {
                let message = format!("{function}() got an unexpected keyword argument '{name}'");
                return Err(suggesting(Error::new(ErrorKind::Type, message), &name, names));
            }
        }
    }
    match required.0.iter().zip(required.1).find(|(_, slot)| slot.is_none()) {
        Some((name, _)) => bail!(Type, "{function}() missing 1 required positional argument: '{name}'"),
        None => Ok(()),
    }
}

/// Adds a hint if `word` looks like a misspelling of something `known`.
pub(crate) fn suggesting<T: AsRef<str>>(
    error: Error,
    word: &str,
    known: impl IntoIterator<Item = T>,
) -> Error {
    match suggest::closest(word, known) {
        Some(closest) => error.with_hint(format!("did you mean '{}'?", closest.as_ref())),
        None => error,
    }
}
