//! The table of rules. `--rules`, SARIF and the table in docs/lint.md all come from it.

pub(crate) mod branches;
pub(crate) mod compiler;
pub(crate) mod dialect;
pub(crate) mod functions;
pub(crate) mod hidden;
pub(crate) mod paths;
pub(crate) mod rendering;
pub(crate) mod slips;
pub(crate) mod sources;
pub(crate) mod top;
mod values;
pub(crate) mod yaml;

use brine_state::compile::{Chunk, Sources};
use brine_value::{Place, Value};

use crate::bench::Bench;
use crate::finding::{Rule, Severity};
use crate::lint::Occasion;
use crate::site::next_line;

macro_rules! rules {
    ($($constant:ident $name:literal $severity:ident $summary:literal)*) => {
        $(pub(crate) static $constant: Rule = Rule { name: $name, severity: Severity::$severity, summary: $summary };)*
        pub static ALL: &[&Rule] = &[$(&$constant),*];
    };
}

rules! {
    TEMPLATE_SYNTAX "template-syntax" Error "Jinja that does not parse, or a filter that does not exist"
    UNDEFINED_VARIABLE "undefined-variable" Error "A template uses a variable or a key that has no value"
    YAML_SYNTAX "yaml-syntax" Error "Text that is not YAML, once Jinja has run"
    RENDER_ERROR "render-error" Error "Any other reason why a file does not render"
    MALFORMED "malformed" Error "YAML that does not have the shape of states, a top file or pillar"
    DUPLICATE_ID "duplicate-id" Error "One ID or key in two places"
    UNKNOWN_FUNCTION "unknown-function" Error "A function that neither Brine, Salt nor the tree has"
    UNKNOWN_ARGUMENT "unknown-argument" Error "An argument that the function refuses or ignores"
    MISSING_ARGUMENT "missing-argument" Error "A state lacks an argument that it needs"
    INVALID_ARGUMENT "invalid-argument" Error "A value that the state cannot use, such as a relative path, or arguments that exclude each other"
    MISSING_REQUISITE "missing-requisite" Error "A requisite or an `extend` names no state"
    MISSING_INCLUDE "missing-include" Warning "A requisite names a state in a file that is not included"
    REQUISITE_CYCLE "requisite-cycle" Error "States that wait for each other"
    MISSING_SLS "missing-sls" Error "A top file or an `include` names no file"
    MISSING_SOURCE "missing-source" Error "A `salt://` source that is not in the roots"
    BAD_TARGET "bad-target" Error "A target in a top file that can match no minion"
    WRONG_DIALECT "wrong-dialect" Error "A state, pillar, reactor or orchestration file used as another of these"
    HIDDEN_FILE "hidden-file" Warning "A file that is never served, because another has its name"
    YAML_TRAP "yaml-trap" Warning "A value that YAML does not read as it looks, such as `no`, `22:22` or `3.10`"
    UNDER_INDENTED "under-indented" Warning "Keys that stand beside an argument, and were meant to be under it"
    PATH_CONFLICT "path-conflict" Warning "Two states that undo each other's work on one path"
    NO_EFFECT "no-effect" Warning "Something that the compiler passes over"
    BAD_SUPPRESSION "bad-suppression" Warning "A comment that silences a rule that does not exist"
    UNSUPPORTED "unsupported" Note "A function or renderer that Salt has and Brine lacks"
    NOT_JUDGED "not-judged" Note "A file that needs a command, Python or data that lint does not have"
}

pub fn find(name: &str) -> Option<&'static Rule> {
    ALL.iter().copied().find(|rule| rule.name == name)
}

/// One compiled state, as the rules see it.
pub(crate) struct State<'a> {
    pub bench: &'a Bench<'a>,
    pub chunk: &'a Chunk,
    pub sources: &'a Sources,
    pub occasion: Occasion,
    pub is_from_top: bool,
}

impl State<'_> {
    pub fn function(&self) -> String {
        format!("{}.{}", self.chunk.module, self.chunk.function)
    }

    /// The line of its function. YAML knows only that of the ID for a function with no colon after it.
    pub fn place(&self) -> Option<Place> {
        let place = self.sources.place(self.chunk.spot())?;
        let function = self.function();
        let is_short = |next: &Place| {
            next.source.as_deref().and_then(|line| line.split_whitespace().next()) == Some(&function)
        };
        Some(next_line(&place).filter(is_short).unwrap_or(place))
    }

    pub fn place_of(&self, argument: &str) -> Option<Place> {
        self.sources.place(self.chunk.spot_of(argument))
    }
}

/// Its value is worked out during the run.
pub(crate) fn is_slot(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.starts_with("__slot__:"))
}

/// An argument that is neither empty nor a slot.
pub(crate) fn known(chunk: &Chunk, argument: &str) -> Option<Value> {
    chunk.low.get(argument).filter(|value| value.is_true() && !is_slot(value))
}

/// Whether something decides, during the run, if the state is called at all.
pub(crate) fn is_conditional(chunk: &Chunk) -> bool {
    const CONDITIONS: [&str; 9] = [
        "onlyif",
        "unless",
        "creates",
        "onchanges",
        "onchanges_any",
        "onfail",
        "onfail_any",
        "onfail_all",
        "prereq",
    ];
    CONDITIONS.iter().any(|keyword| chunk.low.contains(*keyword))
}
