//! What the runner would say of a state's arguments, for tools that run nothing.

use brine_runtime::{Function, View};
use brine_text::suggest;
use brine_value::Str;

use super::notices::is_passed_on;
use crate::compile::Chunk;
use crate::keywords;

/// An argument that neither the state's function nor the runner declares.
pub struct Stray {
    pub key: Str,
    /// Whether the state fails for it. Otherwise it falls into `**kwargs`.
    pub is_refused: bool,
    pub meant: Option<&'static str>,
}

/// Whether any state may be given it, whatever its function declares.
pub fn is_runners_keyword(key: &str) -> bool {
    keywords::is_global(key) || key == "test"
}

pub fn stray_arguments(view: &View, chunk: &Chunk, function: &'static Function) -> Vec<Stray> {
    let is_refused = !function.takes_any();
    let is_known = |key: &str| {
        function.takes(key)
            || is_runners_keyword(key)
            || (!is_refused && (key == "name" || is_passed_on(view, chunk, key)))
    };
    let describe = |key: Str| {
        let own = function.params().iter().filter(|param| param.is_named()).map(|param| param.name);
        Stray { meant: suggest::closest(&key, own.chain(keywords::suggestions())), key, is_refused }
    };
    chunk.low.keys().iter().map(|key| key.to_str()).filter(|key| !is_known(key)).map(describe).collect()
}
