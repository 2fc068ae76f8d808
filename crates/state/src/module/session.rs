//! What the `state.*` functions share: their options, the lock, the pillar, and the shape of a refusal.

use std::cell::Cell;
use std::sync::Arc;

use brine_config::Role;
use brine_pillar::top::{self, Assigned};
use brine_runtime::prelude::*;
use brine_runtime::{FileServer, Node, PillarRequest};
use brine_text::suggest;
use brine_value::FromValue;

use super::lock::{self, Lock};
use crate::compile::{Gatherer, High, Mistakes, Program};
use crate::dialect::Dialect;
use crate::run::{self, Mode, Results};

pub const COMPILER_ERROR: i32 = 1;
const STATE_FAILURE: i32 = 2;
const PILLAR_FAILURE: i32 = 5;

/// What a run reads from `**kwargs`.
const OPTIONS: [&str; 19] = [
    "cache",
    "cache_name",
    "concurrent",
    "env",
    "exclude",
    "force",
    "localconfig",
    "mock",
    "orchestration_jid",
    "pillar",
    "pillar_enc",
    "pillarenv",
    "queue",
    "saltenv",
    "state_events",
    "sync_mods",
    "terse",
    "test",
    "whitelist",
];

/// The state modules that an orchestration often uses between its steps.
const GLUE: [&str; 6] = ["cmd", "event", "http", "loop", "module", "test"];

/// Why a function stops short.
pub enum Refusal {
    /// Answered as a list of sentences, with this exit status.
    Listed(Vec<String>, i32),
    Raised(Error),
}

pub type Answer<T = Value> = Result<T, Refusal>;

impl Refusal {
    pub fn listing(sentences: Vec<String>) -> Self {
        Self::Listed(sentences, COMPILER_ERROR)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Raised(error)
    }
}

impl From<Mistakes> for Refusal {
    fn from(mistakes: Mistakes) -> Self {
        Self::listing(mistakes.iter().map(Error::to_string).collect())
    }
}

/// Runs the body of a function, and gives its refusal Salt's shape.
pub fn answer(context: &Context, body: impl FnOnce() -> Answer) -> Result<Value> {
    match body() {
        Ok(value) => Ok(value),
        Err(Refusal::Raised(error)) => Err(error),
        Err(Refusal::Listed(sentences, retcode)) => {
            context.set_retcode(retcode);
            Ok(sentences.into())
        }
    }
}

/// Where a run takes its files from, if no environment is chosen.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    AnySaltenv,
    /// From `base`, as the functions that take SLS names do. The pillar is rendered for it too.
    OneSaltenv,
}

/// A program that has run. Freeing it takes a tenth as long as a quiet run, so that waits until the job has answered.
#[derive(Default)]
struct Spent(Cell<Option<Program>>);

/// One call of a `state.*` function, with its own pillar and settings.
pub struct Session {
    pub context: Context,
    /// The caller's, which holds the job's exit status.
    caller: Context,
    options: Dict,
    mode: Mode,
    pillar: PillarRequest,
    _lock: Option<Lock>,
}

impl Session {
    pub fn for_running(
        context: &Context,
        test: Option<Value>,
        queue: Option<Value>,
        options: &Dict,
    ) -> Answer<Self> {
        Self::for_running_in(Scope::AnySaltenv, context, test, queue, options)
    }

    /// Takes the lock first, so that a queued run sees the files and pillar of its turn.
    pub fn for_running_in(
        scope: Scope,
        context: &Context,
        test: Option<Value>,
        queue: Option<Value>,
        options: &Dict,
    ) -> Answer<Self> {
        let is_concurrent = options.get("concurrent").is_some_and(|flag| flag.is_true());
        let lock =
            lock::acquire(context, queue, is_concurrent)?.map_err(|holder| Refusal::listing(vec![holder]))?;
        Ok(Self { _lock: lock, ..Self::new(scope, context, test, options)? })
    }

    pub fn for_showing(context: &Context, test: Option<Value>, options: &Dict) -> Result<Self> {
        Self::for_showing_in(Scope::AnySaltenv, context, test, options)
    }

    /// For compiling only, which can go on beside a run. A broken pillar is an error.
    pub fn for_showing_in(
        scope: Scope,
        context: &Context,
        test: Option<Value>,
        options: &Dict,
    ) -> Result<Self> {
        let session = Self::new(scope, context, test, options)?;
        let errors = session.pillar_errors()?;
        if !errors.is_empty() {
            context.set_retcode(PILLAR_FAILURE);
            bail!(
                Execution,
                "Pillar failed to render. Additional info follows:\n\n- {}",
                errors.join("\n- ")
            );
        }
        Ok(session)
    }

    fn new(scope: Scope, caller: &Context, test: Option<Value>, options: &Dict) -> Result<Self> {
        warn_of_slips(options);
        let given = |name: &str| options.get(name).filter(|value| !value.is_none());
        let mut context = match given("localconfig") {
            Some(path) => with_settings(caller, &String::from_value(path)?)?,
            None => caller.clone(),
        };
        let saltenv = given("saltenv").map(|name| name.to_str());
        if let Some(saltenv) = &saltenv {
            if context.config().flag("lock_saltenv")
                && context.config().text("saltenv").as_ref() != Some(saltenv)
            {
                bail!(Execution, "lock_saltenv is enabled, saltenv cannot be changed");
            }
            context = context.with_option("saltenv", saltenv);
        }
        let implied = || saltenv.clone().filter(|_| context.config().flag("pillarenv_from_saltenv"));
        let pillarenv = given("pillarenv").map(|name| name.to_str()).or_else(implied);
        if let Some(pillarenv) = &pillarenv {
            context = context.with_option("pillarenv", pillarenv);
        }
        if let Some(wanted) = given("state_events") {
            context = context.with_option("state_events", wanted);
        }
        let overrides = pillar_overrides(&context, given("pillar"), given("pillar_enc"))?;
        let mut pillar = PillarRequest { saltenv, pillarenv, overrides };
        if scope == Scope::OneSaltenv && chosen_saltenv(&context).is_none() {
            context = context.with_option("saltenv", "base");
            // A `pillarenv` in the settings outranks one that only this default would imply.
            pillar.pillarenv = pillar.pillarenv.or_else(|| context.config().text("pillarenv"));
            pillar.saltenv = Some("base".into());
        }
        context = context.with_pillar(context.compile_pillar(&pillar)?);

        let is_dry = is_dry(&context, test.or_else(|| miscased_test(options)))?;
        let mode = Mode { is_dry, is_mock: given("mock").is_some_and(|flag| flag.is_true()) };
        let (context, caller) = (context.with_option("test", is_dry), caller.clone());
        Ok(Self { context, caller, options: options.clone(), mode, pillar, _lock: None })
    }

    /// Serves `salt://` from elsewhere.
    pub fn with_files(self, files: Arc<dyn FileServer>) -> Result<Self> {
        let old = &self.context;
        let context = old.on(Node { files, ..old.node().clone() });
        context.grains().update(old.grains());
        let context = context.with_pillar(old.pillar()?.clone()).with_option("test", self.mode.is_dry);
        Ok(Self { context, ..self })
    }

    /// Stops at a pillar that failed to render.
    pub fn with_sound_pillar(self) -> Answer<Self> {
        let errors = self.pillar_errors()?;
        if errors.is_empty() {
            return Ok(self);
        }
        let heading = "Pillar failed to render with the following messages:".to_owned();
        Err(Refusal::Listed([vec![heading], errors].concat(), PILLAR_FAILURE))
    }

    fn pillar_errors(&self) -> Result<Vec<String>> {
        let errors = self
            .context
            .pillar()?
            .get("_errors")
            .filter(|errors| errors.is_true() && self.option("force").is_none());
        Ok(errors.iter().flat_map(Value::one_or_many).map(|error| error.to_string()).collect())
    }

    /// An option from `**kwargs`, unless it is empty or false.
    pub fn option(&self, name: &str) -> Option<Value> {
        self.options.get(name).filter(Value::is_true)
    }

    pub fn saltenv(&self) -> Str {
        chosen_saltenv(&self.context).unwrap_or_else(|| "base".into())
    }

    pub fn top_matches(&self, top_file: Option<&str>) -> Answer<Assigned> {
        top::state_matches(&self.context, chosen_saltenv(&self.context).as_deref(), top_file)
            .map_err(|error| vec![error].into())
    }

    /// Brings the Python of these environments to the minion: `all` of it, or the kinds that are named.
    /// Says whether any of it was new.
    pub fn sync(&mut self, environments: Vec<Str>, kinds: &[Str]) -> Result<bool> {
        let mut has_copied = false;
        for kind in kinds {
            let args = args![environments.clone(); "refresh" => false];
            let copied = self.context.call(&format!("saltutil.sync_{kind}"), args)?;
            has_copied |=
                copied.as_dict().map_or(copied.is_true(), |all| all.values().iter().any(Value::is_true));
        }
        if has_copied {
            self.context.reload_grains();
            self.context = self.context.with_pillar(self.context.compile_pillar(&self.pillar)?);
        }
        Ok(has_copied)
    }

    pub fn gather(&self, assigned: &Assigned) -> Answer<High> {
        let mut high = Gatherer::gather(&self.context, assigned);
        high.check()?;
        Ok(high)
    }

    pub fn gather_named(&self, mods: &Value) -> Answer<High> {
        self.gather(&Assigned::directly(self.saltenv(), split_names(mods)))
    }

    pub fn run(&self, high: High) -> Answer {
        let program = high.compile(&self.context)?;
        if self.option("orchestration_jid").is_some() && self.context.config().role() == Role::Master {
            warn_of_plain_states(&program);
        }
        let reports = self.run_program(&program);
        if self.caller.answers_operator() {
            self.caller.cache::<Spent>().0.set(Some(program));
        }
        Ok(reports.into())
    }

    pub fn run_program(&self, program: &Program) -> Dict {
        self.conclude(run::all(&self.context, program, self.mode, &self.pillar))
    }

    /// `None` if no state has this ID.
    pub fn run_id(&self, high: High, id: &str) -> Answer<Option<Dict>> {
        let program = high.compile(&self.context)?;
        let results = run::one_id(&self.context, &program, self.mode, &self.pillar, id);
        Ok((!results.reports.is_empty()).then(|| self.conclude(results)))
    }

    /// Sets the exit status. With `terse`, the states that had nothing to do are left out.
    pub fn conclude(&self, results: Results) -> Dict {
        self.caller.set_retcode(if results.succeeded { 0 } else { STATE_FAILURE });
        if self.option("terse").is_some()
            || self.context.config().text("state_data").as_deref() == Some("terse")
        {
            let is_set = |report: &Value, key: &str| report.get(key).is_some_and(|value| value.is_true());
            results
                .reports
                .entries_mut()
                .retain(|_, report| !is_set(report, "result") || is_set(report, "changes"));
        }
        results.reports
    }
}

/// The environment that was asked for, or set in the configuration.
fn chosen_saltenv(view: &View) -> Option<Str> {
    view.opts().get("saltenv").filter(Value::is_true).map(|name| name.to_str())
}

/// A list as it is, or text split at its commas.
pub fn split_list(value: &Value) -> Vec<Value> {
    value.to_vec().unwrap_or_else(|| value.to_str().split(',').map(|item| item.trim().into()).collect())
}

pub fn split_names(value: &Value) -> Vec<Str> {
    split_list(value).iter().map(Value::to_str).collect()
}

/// Salt passes over any option that it does not know, and `tset=True` would then change the machine.
fn warn_of_slips(options: &Dict) {
    for name in options.keys() {
        match &*name.to_str() {
            "env" => log::warn!("'env' is ignored; use 'saltenv'"),
            known if OPTIONS.contains(&known) || known.starts_with("__") => {}
            known if known.eq_ignore_ascii_case("test") => {}
            unknown => match suggest::closest(unknown, OPTIONS) {
                Some(known) => log::warn!("'{unknown}' is ignored; did you mean '{known}'?"),
                None => log::warn!("'{unknown}' is ignored: state runs have no such option"),
            },
        }
    }
}

/// An orchestration may change the master, but one that does nothing else was probably meant for minions.
fn warn_of_plain_states(program: &Program) {
    let dialect = program.chunks.iter().filter_map(|chunk| Dialect::of_function(&chunk.module)).max();
    if dialect == Some(Dialect::State)
        && let Some(chunk) = program.chunks.iter().find(|chunk| !GLUE.contains(&&*chunk.module))
        && let Some(advice) = Dialect::State.advice(Dialect::Orchestration, chunk.sls_name())
    {
        log::warn!("{advice}");
    }
}

/// `Test=True` and `TEST=True` ask for a dry run too.
pub fn miscased_test(options: &Dict) -> Option<Value> {
    let is_test = |name: &Value| name.to_str().eq_ignore_ascii_case("test");
    options.pairs().into_iter().find(|(name, value)| is_test(name) && value.is_true()).map(|(_, value)| value)
}

/// Only `test=False` overrules a `test: True` in the settings, grains or pillar.
fn is_dry(context: &Context, test: Option<Value>) -> Result<bool> {
    if let Some(test) = test {
        return Ok(test.as_bool() != Some(false));
    }
    let stated = context.grains().get("test").or(context.pillar()?.get("test"));
    Ok(matches!(stated, Some(Value::Bool(true)))
        || context.opts().get("test").is_some_and(|flag| flag.is_true()))
}

fn pillar_overrides(context: &Context, pillar: Option<Value>, cipher: Option<Value>) -> Result<Option<Dict>> {
    let Some(mut pillar) = pillar else { return Ok(None) };
    if let Some(cipher) = cipher {
        pillar = brine_pillar::decrypt(context, &pillar, &cipher.to_str().to_lowercase(), true)?;
        if let Some(text) = pillar.as_str() {
            pillar = brine_yaml::load(text)?;
        }
    }
    match pillar {
        Value::Dict(overrides) => Ok(Some(overrides)),
        _ => bail!(
            Invocation,
            "Pillar data must be formatted as a dictionary, unless pillar_enc is specified."
        ),
    }
}

/// `localconfig`: the settings of a file, laid over this minion's for one run.
fn with_settings(context: &Context, path: &str) -> Result<Context> {
    let text = String::from_value(Value::bytes(brine_host::read_regular(path)?))?;
    let settings = Option::<Dict>::from_value(brine_yaml::load(&text)?)
        .map_err(|error| {
            error.reword(ErrorKind::Config, |cause| format!("Cannot use {path} as localconfig: {cause}"))
        })?
        .unwrap_or_default();
    let mut config = context.config().clone();
    for (name, value) in settings.pairs() {
        config.set(&name.to_str(), value.freeze()?);
    }
    let mut node = context.node().clone();
    if config.text("file_client").as_deref() == Some("local") {
        node.files = brine_fileserver::configured(&config);
        node.pillar = Arc::new(brine_pillar::LocalPillar::new(&config));
    }
    let node = Node { config: Arc::new(config), ..node };
    Ok(context.on(node))
}
