//! Functions by name. This is how templates, states and modules reach each other without a cycle.

use brine_text::suggest;
use brine_value::{Error, ErrorKind, Result};

use crate::{Function, View};

/// A table of functions under one name. Several tables may share a name.
pub struct Module {
    pub name: &'static str,
    functions: &'static [&'static Function],
    aliases: &'static [(&'static str, &'static Function)],
    condition: Option<fn(&View) -> Result<(), String>>,
    fails_plainly: bool,
}

impl Module {
    pub const fn new(name: &'static str, functions: &'static [&'static Function]) -> Self {
        Self { name, functions, aliases: &[], condition: None, fails_plainly: false }
    }

    /// Further names for functions.
    pub const fn aliases(self, aliases: &'static [(&'static str, &'static Function)]) -> Self {
        Self { aliases, ..self }
    }

    /// Salt's `__virtual__`: the reason why the module cannot work on this machine, if there is one.
    /// It runs on every lookup, so it must be cheap or cached.
    pub const fn when(self, condition: fn(&View) -> Result<(), String>) -> Self {
        Self { condition: Some(condition), ..self }
    }

    /// For states whose errors are ordinary failures, which Salt reports without calling them exceptions.
    pub const fn failing_plainly(self) -> Self {
        Self { fails_plainly: true, ..self }
    }

    /// Every function and alias.
    pub fn entries(&self) -> impl Iterator<Item = (&'static str, &'static Function)> + use<> {
        self.functions.iter().map(|&function| (function.name, function)).chain(self.aliases.iter().copied())
    }

    fn check(&self, view: &View) -> Result<(), String> {
        self.condition.map_or(Ok(()), |condition| condition(view))
    }
}

/// The modules of one kind.
#[derive(Default)]
pub struct Namespace(Vec<&'static Module>);

impl Namespace {
    pub fn add(&mut self, modules: &[&'static Module]) {
        self.0.extend(modules);
    }

    /// Every module, whether or not it works on this machine.
    pub fn modules(&self) -> &[&'static Module] {
        &self.0
    }

    /// The function called `module.function`, if it exists and works on this machine.
    pub fn get(&self, view: &View, name: &str) -> Option<&'static Function> {
        self.declared(name).find(|(module, _)| module.check(view).is_ok()).map(|(_, function)| function)
    }

    /// See [`Module::failing_plainly`].
    pub fn fails_plainly(&self, name: &str) -> bool {
        self.declared(name).any(|(module, _)| module.fails_plainly)
    }

    /// As [`Self::get`], failing with Salt's sentence and the likely cause.
    pub fn find(&self, view: &View, name: &str) -> Result<&'static Function> {
        self.get(view, name).ok_or_else(|| {
            if let Some((module, Err(reason))) =
                self.declared(name).map(|(it, _)| (it.name, it.check(view))).next()
            {
                return Error::new(
                    ErrorKind::Unavailable,
                    format!("'{module}' __virtual__ returned False: {reason}"),
                );
            }
            let error = Error::new(ErrorKind::Unavailable, format!("'{name}' is not available."));
            match suggest::closest(name, self.available(view).into_iter().map(|(name, _)| name)) {
                Some(known) => error.with_hint(format!("did you mean '{known}'?")),
                None => error,
            }
        })
    }

    /// The functions that work on this machine, sorted by full name.
    pub fn available(&self, view: &View) -> Vec<(String, &'static Function)> {
        let mut all: Vec<_> = (self.0.iter().filter(|module| module.check(view).is_ok()))
            .flat_map(|module| {
                module.entries().map(|(name, function)| (format!("{}.{name}", module.name), function))
            })
            .collect();
        all.sort_by(|a, b| a.0.cmp(&b.0));
        all.dedup_by(|a, b| a.0 == b.0);
        all
    }

    fn declared(&self, name: &str) -> impl Iterator<Item = (&'static Module, &'static Function)> {
        let (module_name, function_name) = name.split_once('.').unwrap_or((name, ""));
        self.0.iter().filter(move |module| module.name == module_name).filter_map(move |&module| {
            module.entries().find(|(name, _)| *name == function_name).map(|(_, function)| (module, function))
        })
    }
}

#[derive(Default)]
pub struct Registry {
    /// Execution modules.
    pub functions: Namespace,
    /// State modules. Hooks such as `mod_watch` are entries too.
    pub states: Namespace,
}
