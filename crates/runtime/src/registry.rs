//! Functions by name. This is how templates, states and modules reach each other without a cycle.

use brine_text::suggest;
use brine_value::{Error, ErrorKind, Result};

use crate::{Extensions, Function, Kind, Lookup, View};

type Condition = fn(&View) -> Result<(), String>;

/// A table of functions under one name. Several tables may share a name.
pub struct Module {
    pub name: &'static str,
    functions: &'static [&'static Function],
    aliases: &'static [(&'static str, &'static Function)],
    condition: Option<Condition>,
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
    pub const fn when(self, condition: Condition) -> Self {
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

    /// As [`Self::entries`], by `module.function`.
    pub fn full_names(&self) -> impl Iterator<Item = (String, &'static Function)> {
        self.entries().map(|(name, function)| (format!("{}.{name}", self.name), function))
    }

    fn check(&self, view: &View) -> Result<(), String> {
        self.condition.map_or(Ok(()), |condition| condition(view))
    }
}

/// The modules of one kind: the built-in ones, under the user's own.
pub struct Namespace {
    pub(crate) kind: Kind,
    modules: Vec<&'static Module>,
    /// The names of modules that were taken away, each with the reason.
    withheld: Vec<(&'static str, &'static str)>,
}

impl Namespace {
    pub fn add(&mut self, modules: &[&'static Module]) {
        self.modules.extend(modules);
    }

    /// Adds modules whose functions come before any others of the same name.
    pub fn add_first(&mut self, modules: &[&'static Module]) {
        self.modules.splice(..0, modules.iter().copied());
    }

    /// Takes modules away. A user's own module, or one that is added later, can still supply their names.
    pub fn withhold(&mut self, is_withheld: impl Fn(&Module) -> bool, reason: &'static str) {
        let taken = self.modules.extract_if(.., |module| is_withheld(module));
        self.withheld.extend(taken.map(|module| (module.name, reason)));
    }

    fn withheld(&self, function: &str) -> Option<Error> {
        let (name, reason) =
            self.withheld.iter().find(|(name, _)| function.split('.').next() == Some(name))?;
        Some(Error::new(ErrorKind::Unavailable, format!("'{function}' is not available: '{name}' {reason}")))
    }

    /// Every built-in module, whether or not it works on this machine.
    pub fn modules(&self) -> &[&'static Module] {
        &self.modules
    }

    /// The function called `module.function`, if it exists and works on this machine.
    pub fn get(&self, view: &View, name: &str) -> Option<&'static Function> {
        self.look_up(view, name).ok().flatten()
    }

    /// See [`Module::failing_plainly`].
    pub fn fails_plainly(&self, name: &str) -> bool {
        self.modules.iter().any(|module| module.fails_plainly && name.split('.').next() == Some(module.name))
    }

    /// As [`Self::get`], failing with Salt's sentence and the likely cause.
    pub fn find(&self, view: &View, name: &str) -> Result<&'static Function> {
        self.look_up(view, name)?.ok_or_else(|| {
            let error = Error::new(ErrorKind::Unavailable, format!("'{name}' is not available."));
            let known = self.modules.iter().flat_map(|module| module.full_names()).map(|(name, _)| name);
            match suggest::closest(name, known) {
                Some(known) => error.with_hint(format!("did you mean '{known}'?")),
                None => error,
            }
        })
    }

    /// Brine's own function, even where a user's module replaces it.
    pub fn built_in(&self, view: &View, name: &str) -> Lookup {
        let (module_name, function_name) = name.split_once('.').unwrap_or((name, ""));
        let mut refusal = Ok(None);
        for module in self.modules.iter().filter(|module| module.name == module_name) {
            let Some((_, function)) = module.entries().find(|(name, _)| *name == function_name) else {
                continue;
            };
            let Err(reason) = module.check(view) else { return Ok(Some(function)) };
            let message = format!("'{module_name}' __virtual__ returned False: {reason}");
            refusal = Err(Error::new(ErrorKind::Unavailable, message));
        }
        self.withheld(name).map_or(refusal, Err)
    }

    fn look_up(&self, view: &View, name: &str) -> Lookup {
        let built_in = self.built_in(view, name);
        // A hook that a built-in module lacks is no reason to look further afield.
        let is_hook = |(module, _)| self.modules.iter().any(|known| known.name == module);
        let is_built_in = matches!(built_in, Ok(Some(_)))
            || name.split_once(".mod_").is_some_and(is_hook)
            || self.withheld(name).is_some();
        match (view.find_extension(self.kind, name, is_built_in), built_in) {
            (Ok(None), built_in) | (Err(_), built_in @ Ok(Some(_))) => built_in,
            (own, _) => own,
        }
    }

    /// The functions that work on this machine, sorted by full name.
    pub fn available(&self, view: &View) -> Vec<(String, &'static Function)> {
        self.starting_with(view, "")
    }

    /// Those of [`Self::available`] whose names start with `prefix`. Users' other files stay unread.
    pub fn starting_with(&self, view: &View, prefix: &str) -> Vec<(String, &'static Function)> {
        let mut all = view.list_extensions(self.kind, prefix);
        let working = self.modules.iter().filter(|module| module.check(view).is_ok());
        all.extend(working.flat_map(|module| module.full_names()));
        all.retain(|(name, _)| name.starts_with(prefix));
        all.sort_by(|a, b| a.0.cmp(&b.0));
        all.dedup_by(|a, b| a.0 == b.0);
        all
    }
}

pub struct Registry {
    /// Execution modules.
    pub functions: Namespace,
    /// State modules. Hooks such as `mod_watch` are entries too.
    pub states: Namespace,
    /// The functions behind `salt-run`.
    pub runners: Namespace,
    /// The functions that manage the master itself, such as its keys.
    pub wheel: Namespace,
    /// External pillars. Each has the one function `ext_pillar`.
    pub pillars: Namespace,
    /// Each has `returner` for a job's return, `event_return` for the master's events, or both.
    pub returners: Namespace,
    pub extensions: Option<Box<dyn Extensions>>,
}

impl Default for Registry {
    fn default() -> Self {
        let empty = |kind| Namespace { kind, modules: Vec::new(), withheld: Vec::new() };
        Self {
            functions: empty(Kind::MODULES),
            states: empty(Kind::STATES),
            runners: empty(Kind::RUNNERS),
            wheel: empty(Kind::WHEEL),
            pillars: empty(Kind::PILLAR),
            returners: empty(Kind::RETURNERS),
            extensions: None,
        }
    }
}
