//! State, orchestration and reactor files share a syntax. This tells them apart, for when one is used as another.

use brine_value::{Error, Value};

/// How a reaction's function begins. `cmd` is an old name for `local`, and a state module too.
const REACTION_KINDS: [&str; 4] = ["local", "runner", "wheel", "caller"];
/// The variables that only a reactor file is given.
const EVENT_VARIABLES: [&str; 2] = ["data", "tag"];

/// In the order of how surely one declaration gives a whole file away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dialect {
    State,
    Orchestration,
    Reactor,
}

impl Dialect {
    /// The kind of file that rendered SLS data looks like. `None` if it declares nothing.
    pub fn of(data: &Value) -> Option<Self> {
        let bodies = data.as_dict()?.values();
        let functions = bodies.into_iter().flat_map(|body| match body.as_dict() {
            Some(declarations) => declarations.keys(),
            None => vec![body],
        });
        functions.filter_map(|function| Self::of_function(function.as_str()?)).max()
    }

    /// The kind of file that holds a declaration such as `local.state.apply`, `salt.state` or `pkg`.
    pub fn of_function(function: &str) -> Option<Self> {
        let (module, rest) = function.split_once('.').unwrap_or((function, ""));
        match module {
            _ if module.starts_with("__") => None,
            _ if REACTION_KINDS.contains(&module) => Some(Self::Reactor),
            "cmd" if rest.contains('.') => Some(Self::Reactor),
            "salt" => Some(Self::Orchestration),
            _ => Some(Self::State),
        }
    }

    /// The kind of file that fails to render in this way when it is given no event.
    pub fn of_failure(error: &Error) -> Option<Self> {
        let is_missed = |name: &&str| error.message().contains(&format!("variable '{name}' is undefined"));
        EVENT_VARIABLES.iter().any(is_missed).then_some(Self::Reactor)
    }

    /// Says what the file looks like and how to run it. `None` if it is used as what it is.
    /// `sls` is its name as `state.apply` takes it, such as `web.nginx`.
    pub fn advice(self, used_as: Self, sls: &str) -> Option<String> {
        let (kind, way) = match (self, used_as) {
            _ if self == used_as => return None,
            (Self::Reactor, _) => {
                let path = sls.replace('.', "/");
                let way = format!(
                    "the master runs it for an event: list salt://{path}.sls under a tag in its 'reactor' setting"
                );
                ("a reactor file", way)
            }
            (Self::Orchestration, Self::Reactor) => (
                "an orchestration file",
                format!("start it from a reaction: 'runner.state.orchestrate' with '- mods: {sls}'"),
            ),
            (Self::Orchestration, _) => {
                ("an orchestration file", format!("run it on the master: salt-run state.orchestrate {sls}"))
            }
            (Self::State, Self::Reactor) => (
                "a state file",
                format!("apply it from a reaction: 'local.state.apply' with a '- tgt:' and '- arg: [{sls}]'"),
            ),
            (Self::State, _) => (
                "a state file",
                format!(
                    "as an orchestration it changes the master itself; for minions, run: salt TARGET state.apply {sls}"
                ),
            ),
        };
        Some(format!("'{sls}' looks like {kind}; {way}"))
    }

    /// `error`, with [`Self::advice`] as its hint if there is any.
    pub fn explain(self, used_as: Self, sls: &str, error: Error) -> Error {
        self.advice(used_as, sls).into_iter().fold(error, Error::with_hint)
    }
}
