//! What a template can see and load.

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::time::Duration;

use brine_jinja::{Embedder, Named, Runtime, Syntax, bind};
use brine_value::{Args, Dict, Error, ErrorKind, Result, Str, Value};

use super::cache::Cache;
use super::location::{self, LastLoaded};
use super::{finalizer, functions};
use crate::Step;
use crate::source::{self, BYTE_ORDER_MARK};

/// What every template has.
const VARIABLES: &[&str] = &["salt", "grains", "pillar", "opts", "saltenv"];

pub(super) struct Environment<'a> {
    step: &'a Step<'a>,
    cache: &'a Cache,
    /// For the templates that it loads.
    syntax: Syntax,
    last_loaded: RefCell<Option<LastLoaded>>,
    salt: OnceCell<Value>,
}

/// State files share a copy of the pillar, so what they do to `pillar` is not seen by `pillar.get`.
/// It holds the original, and the copy.
#[derive(Default)]
struct PillarCopy(RefCell<Option<(Dict, Dict)>>);

impl<'a> Environment<'a> {
    pub fn new(step: &'a Step<'a>, cache: &'a Cache, syntax: Syntax) -> Self {
        let syntax = Syntax { omitted_line: None, ..syntax };
        Self { step, cache, syntax, last_loaded: RefCell::default(), salt: OnceCell::new() }
    }

    fn pillar(&self) -> Result<Dict> {
        let pillar = self.step.context.pillar()?;
        if !self.step.makes_data {
            return Ok(pillar.clone());
        }
        let cached = self.step.context.cache::<PillarCopy>();
        let kept = cached.0.take().filter(|(original, _)| original.id() == pillar.id());
        let (original, copy) = kept.unwrap_or_else(|| (pillar.clone(), pillar.deep_copy()));
        cached.0.replace(Some((original, copy.clone())));
        Ok(copy)
    }
}

impl Embedder for Environment<'_> {
    fn variable(&self, name: &str) -> Result<Option<Value>> {
        let Step { context, template, makes_data, .. } = *self.step;
        if let Some(given) = template.variables.get(name) {
            return Ok(Some(given));
        }
        Ok(Some(match name {
            "salt" => self.salt.get_or_init(|| functions::salt(context)).clone(),
            "grains" => context.grains().into(),
            "pillar" => self.pillar()?.into(),
            "opts" => context.opts().into(),
            "saltenv" => template.saltenv.into(),
            "proxy" if makes_data => Dict::new().into(),
            _ if !location::VARIABLES.contains(&name) => return Ok(None),
            _ if makes_data => return Ok(location::variable(template, name)),
            _ => return Ok(location::variable_of_file(template, name)),
        }))
    }

    fn variable_names(&self) -> Vec<Str> {
        let locations = if self.step.makes_data { location::VARIABLES } else { &[] };
        let own = VARIABLES.iter().chain(locations).map(|&name| name.into());
        own.chain(self.step.template.variables.keys().iter().map(Value::to_str)).collect()
    }

    fn load(&self, name: &str) -> Result<Named> {
        let last_directory = self.last_loaded.borrow().as_ref().map(|last| last.directory.clone());
        let directory = last_directory.or(self.variable("tpldir")?.map(|directory| directory.to_str()));
        let (path, loaded) = LastLoaded::resolve(name, directory)?;
        self.last_loaded.replace(Some(loaded));
        let saltenv = self.step.template.saltenv;
        let Some(file) = self.step.context.files().fetch(saltenv, &path)? else {
            let hint = format!("there is no template {path} in the roots of '{saltenv}'");
            return Err(Error::new(ErrorKind::NotFound, name).with_hint(hint));
        };
        let source = source::read_file(&path, &file.local_path)?;
        self.cache.compile(&path, source.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&source), &self.syntax)
    }

    fn module_variables(&self) -> Vec<(Str, Value)> {
        self.last_loaded.borrow().as_ref().map(LastLoaded::variables).unwrap_or_default()
    }

    fn print(&self, value: &Value) -> Result<String> {
        finalizer::print(value)
    }

    fn check_cancelled(&self) -> Result<()> {
        self.step.context.job().cancel.check()
    }

    fn timed(&self, label: &Value, elapsed: Duration) {
        log::debug!("Time (in seconds) to render profile block '{label}': {}", elapsed.as_secs_f64());
    }

    fn state(&self) -> &dyn Any {
        self.step.context
    }
}

/// The variables that the template was given, as plain data.
pub(super) fn show_full_context(runtime: &Runtime, args: Args) -> Result<Value> {
    bind("show_full_context", args, [], [])?;
    let (embedder, all) = (runtime.embedder(), Dict::new());
    for name in embedder.variable_names() {
        all.insert(&name, embedder.variable(&name)?.unwrap_or_default().freeze()?.thaw());
    }
    Ok(all.into())
}
