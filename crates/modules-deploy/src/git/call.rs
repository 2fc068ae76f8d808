//! The arguments with which most `git` functions end.

use brine_runtime::prelude::*;

use super::queries::{Caller, Options};
use super::run::{Git, Identities, Runner};

#[derive(Params)]
pub struct Call {
    #[group]
    pub options: Options,
    #[group]
    caller: Caller,
}

impl Call {
    pub fn at(self, view: &View, cwd: &str) -> Prepared {
        Prepared::new(self.caller.git(view, cwd), self.options)
    }
}

/// As [`Call`], with SSH keys.
#[derive(Params)]
pub struct KeyedCall {
    #[group]
    options: Options,
    #[group]
    runner: Runner,
    #[default(None)]
    identity: Identities,
    #[default(false)]
    _ignore_retcode: bool,
    #[default("base")]
    saltenv: Str,
    output_encoding: Option<String>,
}

impl KeyedCall {
    pub fn at(self, view: &View, cwd: &str) -> Prepared {
        let git = Git::new(view, cwd, self.runner, self.output_encoding);
        Prepared::new(git.with_identities(self.identity, Some(self.saltenv)), self.options)
    }
}

pub struct Prepared {
    pub git: Git,
    pub options: Options,
}

impl Prepared {
    pub fn new(git: Git, options: Options) -> Self {
        Self { git: options.on(git), options }
    }

    pub fn merging_output(self) -> Self {
        Self { git: self.git.merging_output(), ..self }
    }

    /// Runs git with the caller's `opts` between `verb` and `operands`.
    pub fn change(&self, context: &Context, verb: &[&str], operands: &[Option<&str>]) -> Result<String> {
        self.git.change(context, &self.options.between(verb, operands))
    }
}
