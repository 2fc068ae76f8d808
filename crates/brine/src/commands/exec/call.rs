//! The function, or the several functions, that a command line names.

use brine_protocol::Call;
use brine_value::{Result, bail};
use brine_yaml::argument::parse_all_except;

use super::flags::Flags;

pub const HELP_FUNCTION: &str = "sys.doc";

pub fn parse(flags: &Flags) -> Result<Call> {
    let call = |function, words: &[String]| Call::new(function, &parse_all_except(words, &flags.no_parse));
    let named = flags.function.as_deref().unwrap_or_default();
    if flags.doc && named != HELP_FUNCTION {
        return call(
            HELP_FUNCTION,
            &flags.function.iter().chain(&flags.arguments).cloned().collect::<Vec<_>>(),
        );
    }
    let functions: Vec<_> = named.split(',').collect();
    if functions.len() == 1 {
        return call(named, &flags.arguments);
    }
    let groups = share_out(&flags.arguments, &flags.args_separator, functions.len());
    if groups.len() < functions.len() {
        bail!(Invocation, "Cannot execute compound command without defining all arguments.");
    }
    if groups.len() > functions.len() {
        bail!(Invocation, "Cannot execute compound command with more arguments than commands.");
    }
    let parts = functions.into_iter().zip(&groups).map(|(function, words)| call(function, words));
    Ok(Call::compound(&parts.collect::<Result<Vec<_>>>()?))
}

/// The words for each function. Where enough separators stand alone, those inside a word are just text.
fn share_out(words: &[String], separator: &str, functions: usize) -> Vec<Vec<String>> {
    let whole: Vec<_> = words.split(|word| word == separator).map(<[_]>::to_vec).collect();
    if whole.len() == functions {
        return whole;
    }
    let (mut groups, mut group) = (Vec::new(), Vec::new());
    for (place, piece) in words.iter().flat_map(|word| word.split(separator).enumerate()) {
        if place > 0 {
            groups.push(std::mem::take(&mut group));
        }
        group.extend((!piece.is_empty()).then(|| piece.to_owned()));
    }
    groups.push(group);
    groups
}
