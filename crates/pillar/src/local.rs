//! The pillar as `pillar_roots` on this machine defines it, for any minion.

use std::sync::Arc;

use brine_config::{Config, Role, SALT_VERSION};
use brine_roots::Roots;
use brine_runtime::{Context, FileServer, Node, PillarRequest, PillarSource, View};
use brine_value::merge::Strategy;
use brine_value::{Data, Dict, Error, ErrorKind, Result, Str, Value};
use indexmap::IndexSet;

use crate::compiler::{Compiler, Policy};
use crate::decrypt::decrypt_configured;
use crate::external;
use crate::top::pillar as top;

pub struct LocalPillar {
    roots: Arc<Roots>,
}

/// What pillar files see as `pillar` while they render: the `pillar` setting of a minion.
struct Seed(Data);

impl PillarSource for Seed {
    fn compile(&self, _: &Context, _: &PillarRequest) -> Result<Dict> {
        Ok(self.0.thaw_dict())
    }
}

/// The environments of one request.
pub(crate) struct Selection {
    pub saltenv: Option<Str>,
    pub pillarenv: Option<Str>,
    /// Those that have roots, `base` first. `__env__` has become the one that was asked for.
    pub available: IndexSet<Str>,
}

impl Selection {
    /// The environments whose top files count.
    fn with_top_files(&self, policy: Policy) -> Vec<Str> {
        let unmerged = (policy.strategy == Strategy::None).then(|| self.saltenv.as_deref().unwrap_or("base"));
        let only = self.pillarenv.as_deref().or(unmerged);
        self.available.iter().filter(|name| only.is_none_or(|only| only == &***name)).cloned().collect()
    }

    /// A context in which to render the pillar files of `node`.
    pub fn enter(&self, context: &Context, node: Node) -> Context {
        context
            .on(node)
            .with_option("saltenv", self.saltenv.clone())
            .with_option("pillarenv", self.pillarenv.clone())
            .with_option("minion_id", &context.node().id)
            .with_option("file_client", "local")
    }
}

impl LocalPillar {
    pub fn new(config: &Config) -> Self {
        Self { roots: Arc::new(Roots::pillar(config)) }
    }

    /// The merged top files as they render for this minion, or else the list of their errors.
    pub fn show_top(&self, context: &Context, request: &PillarRequest) -> Result<Value> {
        let (selection, mut errors) = (self.select(context.config(), request)?, Vec::new());
        let context = self.own_context(context, &selection, &Data::default());
        let files =
            top::load(&context, &selection.with_top_files(Policy::new(context.config())), &mut errors);
        if !errors.is_empty() {
            return Ok(errors.iter().map(Error::to_string).collect::<Vec<_>>().into());
        }
        top::describe(&files, selection.pillarenv.as_deref()).map(Value::from)
    }

    fn select(&self, config: &Config, request: &PillarRequest) -> Result<Selection> {
        let saltenv = request.saltenv.clone().or_else(|| config.text("saltenv"));
        let pillarenv = (request.pillarenv.clone().filter(|name| !name.is_empty()))
            .or_else(|| saltenv.clone().filter(|_| config.flag("pillarenv_from_saltenv")))
            .or_else(|| config.text("pillarenv"));
        let asked_for = pillarenv.as_deref().or(saltenv.as_deref()).unwrap_or("base");
        let mut available: IndexSet<Str> = (self.roots.environments()?.iter())
            .map(|name| if name == "__env__" { asked_for } else { name }.into())
            .filter(|name: &Str| !self.roots.directories(name).is_empty())
            .collect();
        available.sort_by_key(|name| &**name != "base");
        Ok(Selection { saltenv, pillarenv, available })
    }

    /// The same minion, with the pillar's files behind `salt://` and its imports.
    fn own_context(&self, context: &Context, selection: &Selection, seed: &Data) -> Context {
        let (files, pillar) = (self.roots.clone(), Arc::new(Seed(seed.clone())));
        selection.enter(context, Node { files, pillar, ..context.node().clone() })
    }
}

impl PillarSource for LocalPillar {
    fn compile(&self, context: &Context, request: &PillarRequest) -> Result<Dict> {
        let (pillar, errors) = self.compile_apart(context, request)?;
        report(&pillar, &errors, Policy::new(context.config()));
        Ok(pillar)
    }
}

impl LocalPillar {
    /// The pillar, and apart from it the errors that [`PillarSource::compile`] lists under `_errors`.
    pub fn compile_apart(&self, context: &Context, request: &PillarRequest) -> Result<(Dict, Vec<Error>)> {
        let config = context.config();
        let (policy, selection) = (Policy::new(config), self.select(config, request)?);
        let seed = config.get("pillar").filter(|_| config.role() == Role::Minion).unwrap_or_default();
        let context = self.own_context(context, &selection, &seed);
        let overrides = request.overrides.clone().unwrap_or_default();

        let mut errors = Vec::new();
        // Overrides always win. A master also starts from them, which puts their keys and items first.
        let mut pillar = if config.role() == Role::Master { overrides.deep_copy() } else { Dict::new() };
        if config.flag("ext_pillar_first") {
            external::merge_all(&context, policy, &pillar, &mut errors);
            merge_files(&context.with_pillar(pillar.deep_copy()), &selection, policy, &pillar, &mut errors)?;
        } else {
            merge_files(&context, &selection, policy, &pillar, &mut errors)?;
            external::merge_all(&context, policy, &pillar, &mut errors);
        }
        context.job().cancel.check()?;
        if config.flag("pillar_opts") {
            pillar.insert("master", master_settings(&context));
        }
        if seed.is_true() {
            let rendered = std::mem::replace(&mut pillar, seed.thaw_dict());
            policy.merge(&pillar, &rendered);
        }
        policy.merge(&pillar, &overrides.deep_copy());
        errors.extend(decrypt_configured(&context, &pillar));
        let secrets = context.node().secrets();
        if secrets.has_patterns() {
            secrets.mark_listed(&Value::from(&pillar).freeze()?);
        }
        let shown = |error| secrets.finder().error(quoting_less(error, secrets.has_patterns()));
        Ok((pillar, errors.into_iter().map(shown).collect()))
    }
}

/// Merges into `pillar` the SLS files that the top files give this minion.
pub(crate) fn merge_files(
    context: &Context,
    selection: &Selection,
    policy: Policy,
    pillar: &Dict,
    errors: &mut Vec<Error>,
) -> Result<()> {
    let files = top::load(context, &selection.with_top_files(policy), errors);
    let mut environments =
        top::assign(context, &files, selection.pillarenv.as_deref()).unwrap_or_else(|error| {
            let cause = error.message().to_owned();
            let sentence = |_: &str| "Error encountered while rendering pillar top file.".to_owned();
            errors.push(error.reword(ErrorKind::Render, sentence).with_hint(cause));
            Default::default()
        });

    let order = context.config().texts("env_order");
    environments.sort_by_key(|name, _| order.iter().position(|listed| listed == name).unwrap_or(order.len()));
    for (saltenv, assigned) in environments {
        if selection.available.contains(&saltenv) {
            Compiler::run(&context.with_saltenv(saltenv), policy, &assigned, pillar, errors)?;
        } else if &*saltenv != "base" {
            let message = format!("No matching pillar environment for environment '{saltenv}' found");
            errors.extend(assigned.names.values().map(|site| site.error(&message)));
        }
    }
    Ok(())
}

/// The `master` key that `pillar_opts` adds.
fn master_settings(view: &View) -> Dict {
    let settings = view.opts().copy();
    settings.remove("pillar");
    // Whoever has its password commands the fleet.
    settings.remove("store_url");
    settings.insert("saltversion", SALT_VERSION);
    settings.deep_copy()
}

/// Quotes no line twice. With listed keys it quotes no value, as a file that fails has had none of its own marked.
fn quoting_less(mut error: Error, has_listed_keys: bool) -> Error {
    let places = error.places_mut();
    places.dedup_by(|later, earlier| later.file == earlier.file && later.line == earlier.line);
    let is_plain = |key: &&str| key.chars().all(|c| c.is_alphanumeric() || " _-.'\"".contains(c));
    for place in places.iter_mut().filter(|_| has_listed_keys) {
        let key = place.source.as_deref().and_then(|line| Some(line.split_once(": ")?.0)).filter(is_plain);
        place.source = key.map(|key| format!("{key}: ...").into());
    }
    error
}

/// Logs each error in full, and lists under `_errors` as much of it as the minion may read.
pub(crate) fn report(pillar: &Dict, errors: &[Error], policy: Policy) {
    errors.iter().for_each(|error| log::error!("Pillar render error: {error}"));
    let shown =
        |error: &Error| if policy.hides_sources { error.message().to_owned() } else { error.to_string() };
    if !errors.is_empty() {
        pillar.insert("_errors", errors.iter().map(shown).collect::<Vec<_>>());
    }
}
