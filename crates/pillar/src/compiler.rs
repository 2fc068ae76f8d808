//! Rendering the pillar files of one environment, with their includes, and merging them.

use std::collections::{HashMap, HashSet};

use brine_config::{Config, Role};
use brine_runtime::{Rendered, View};
use brine_value::merge::{self, Strategy};
use brine_value::{Dict, Error, ErrorKind, Result, Str, Value, traverse};

use crate::sls;
use crate::top::pillar::{Assigned, Site};

const MAX_INCLUDE_DEPTH: usize = 100;

/// The settings that say how pillar data combines, and how much an error may tell.
#[derive(Clone, Copy)]
pub(crate) struct Policy {
    pub strategy: Strategy,
    merge_lists: bool,
    includes_override: bool,
    /// `pillar_safe_render_error` is in force: errors use Salt's sentence that gives no cause.
    safe_sentence: bool,
    /// The errors go to another machine, which must not learn what the pillar files hold.
    pub hides_sources: bool,
}

impl Policy {
    pub fn new(config: &Config) -> Self {
        let name = config.text("pillar_source_merging_strategy").unwrap_or_else(|| "smart".into());
        let strategy = Strategy::from_name(&name).unwrap_or_else(|| {
            log::warn!("Unknown merging strategy '{name}', fallback to recurse");
            Strategy::Recurse
        });
        let safe = config.get("pillar_safe_render_error").map(|safe| safe.is_true());
        Self {
            strategy,
            merge_lists: config.flag("pillar_merge_lists"),
            includes_override: config.flag("pillar_includes_override_sls"),
            safe_sentence: safe.unwrap_or(true),
            hides_sources: safe.unwrap_or(config.role() == Role::Master),
        }
    }

    pub fn merge(self, dest: &Dict, source: &Dict) {
        merge::merge_into(dest, source, self.strategy, self.merge_lists);
    }
}

pub(crate) struct Compiler<'a> {
    view: &'a View,
    saltenv: &'a str,
    policy: Policy,
    optional: &'a HashSet<Str>,
    /// Each file's own data, without its includes. A second include gets this, which also ends cycles.
    rendered: HashMap<Str, Option<Dict>>,
    depth: usize,
    errors: &'a mut Vec<Error>,
}

/// One entry under `include`.
struct Include {
    name: Str,
    key: Option<Str>,
    defaults: Option<Dict>,
}

impl Compiler<'_> {
    /// Merges the assigned files into `pillar`. A file that fails is left out and added to `errors`.
    pub fn run(
        view: &View,
        policy: Policy,
        assigned: &Assigned,
        pillar: &Dict,
        errors: &mut Vec<Error>,
    ) -> Result<()> {
        let (saltenv, optional) = (&view.saltenv(), &assigned.optional);
        let mut compiler =
            Compiler { view, saltenv, policy, optional, rendered: HashMap::new(), depth: 0, errors };
        for (pattern, site) in &assigned.names {
            let names = sls::expand(view.files(), saltenv, pattern)?;
            for name in if names.is_empty() { vec![pattern.clone()] } else { names } {
                if let Some(data) = compiler.compile(&name, Dict::new(), site)? {
                    policy.merge(pillar, &data);
                }
            }
        }
        Ok(())
    }

    /// The data of one SLS with its includes. `site` is where it was asked for.
    fn compile(&mut self, name: &Str, defaults: Dict, site: &Site) -> Result<Option<Dict>> {
        self.view.job().cancel.check()?;
        let Some(found) = sls::locate(self.view.files(), self.saltenv, name)? else {
            if !self.optional.contains(name) {
                self.errors.push(site.error(format!(
                    "Specified SLS '{name}' in environment '{}' is not available on the salt master",
                    self.saltenv
                )));
            }
            return Ok(None);
        };
        self.rendered.insert(name.clone(), None);
        let Rendered { data, origins } =
            match sls::render(self.view, &found, self.saltenv, Some(name), defaults.copy()) {
                Ok(rendered) => rendered,
                Err(error) => return Ok(self.render_failed(name, error)),
            };
        let Value::Dict(data) = data else {
            if data.is_true() {
                let error = site.error(format!("SLS '{name}' does not render to a dictionary"));
                self.errors.push(error.with_hint(format!("{} must hold 'key: value' pairs", found.0)));
            }
            return Ok(None);
        };

        let mut includes = Vec::new();
        match data.get("include") {
            None => {}
            Some(Value::List(entries)) => {
                let site = |index| Site::new(&origins, entries.id(), index);
                includes
                    .extend(entries.to_vec().into_iter().enumerate().map(|(index, it)| (it, site(index))));
                data.remove("include");
            }
            Some(_) => {
                let site = Site::new(&origins, data.id(), data.index_of("include").unwrap_or(0));
                self.errors
                    .push(site.error(format!("Include Declaration in SLS '{name}' is not formed as a list")));
            }
        }
        self.rendered.insert(name.clone(), Some(data.deep_copy()));
        let package = match found.0.ends_with("/init.sls") {
            true => name,
            false => name.rsplit_once('.').map_or("", |(package, _)| package),
        };
        let mut layers = self.include_all(name, package, includes, defaults)?;
        layers.insert(if self.policy.includes_override { 0 } else { layers.len() }, data);
        Ok(layers.into_iter().reduce(|merged, layer| {
            self.policy.merge(&merged, &layer);
            merged
        }))
    }

    fn render_failed(&mut self, name: &str, error: Error) -> Option<Dict> {
        let detailed = |cause: &str| format!("Rendering SLS '{name}' failed, render error:\n{cause}");
        let safe = |_: &str| format!("Rendering SLS '{name}' failed. Please see master log for details.");
        self.errors.push(match self.policy.safe_sentence {
            false => error.reword(ErrorKind::Render, detailed),
            true => {
                let advice = error.hint().map(|hint| format!(" ({hint})")).unwrap_or_default();
                let cause = format!("{}{advice}", error.message());
                error.reword(ErrorKind::Render, safe).with_hint(cause)
            }
        });
        None
    }

    /// As in Salt, `defaults` pass on to every later entry that is a plain name.
    fn include_all(
        &mut self,
        sls: &str,
        package: &str,
        entries: Vec<(Value, Site)>,
        mut defaults: Dict,
    ) -> Result<Vec<Dict>> {
        let mut layers = Vec::new();
        for (entry, site) in entries {
            let include = match Include::parse(&entry) {
                Some(_) if self.depth >= MAX_INCLUDE_DEPTH => {
                    self.errors
                        .push(site.error(format!("Includes are nested more than {MAX_INCLUDE_DEPTH} deep")));
                    continue;
                }
                Some(include) => include,
                None => {
                    let error =
                        site.error(format!("Include Declaration in SLS '{sls}' has an invalid entry"));
                    self.errors.push(
                        error.with_hint("write '- name', or '- name:' with 'key' or 'defaults' under it"),
                    );
                    continue;
                }
            };
            defaults = include.defaults.unwrap_or(defaults);
            for name in self.resolve(&include.name, package)? {
                self.depth += 1;
                let data = match self.rendered.get(&name) {
                    Some(known) => known.as_ref().map(Dict::deep_copy),
                    None => self.compile(&name, defaults.clone(), &site)?,
                };
                self.depth -= 1;
                if let Some(data) = data.filter(|data| !data.is_empty()) {
                    layers.push(nested_under(include.key.as_deref(), data)?);
                }
            }
        }
        Ok(layers)
    }

    /// The files that an include names. As in Salt, the name is looked up both from the top of the tree and as
    /// written. So `.app` can be two files, and `app` comes twice, which lays its own data over its includes.
    fn resolve(&self, written: &str, package: &str) -> Result<Vec<Str>> {
        let bare = written.trim_start_matches('.');
        let absolute = match written.len() - bare.len() {
            0 => written.to_owned(),
            dots => {
                let mut parts: Vec<_> = package.split('.').filter(|part| !part.is_empty()).collect();
                parts.truncate(parts.len().saturating_sub(dots - 1));
                parts.push(bare);
                parts.join(".")
            }
        };
        let (files, mut names) = (self.view.files(), Vec::new());
        for pattern in [bare, &absolute] {
            for name in sls::expand(files, self.saltenv, &pattern.replace('/', "."))? {
                if sls::locate(files, self.saltenv, &name)?.is_some() {
                    names.push(name);
                }
            }
        }
        Ok(if names.is_empty() { vec![absolute.into()] } else { names })
    }
}

impl Include {
    fn parse(entry: &Value) -> Option<Self> {
        let text =
            |value: Value| (value.as_str().is_some() || value.as_float().is_some()).then(|| value.to_str());
        let Value::Dict(entry) = entry else {
            return Some(Self { name: text(entry.clone())?, key: None, defaults: None });
        };
        let (name, options) = entry.pairs().into_iter().next()?;
        let option = |name| options.get(name).filter(Value::is_true);
        options.as_dict()?;
        Some(Self {
            name: text(name)?,
            key: option("key").map_or(Some(None), |key| text(key).map(Some))?,
            defaults: Some(option("defaults").map_or(Some(Dict::new()), |it| it.as_dict().cloned())?),
        })
    }
}

fn nested_under(key: Option<&str>, data: Dict) -> Result<Dict> {
    let Some(key) = key else { return Ok(data) };
    let outer = Dict::new();
    traverse::set(&outer, key, data.into(), ":")?;
    Ok(outer)
}
