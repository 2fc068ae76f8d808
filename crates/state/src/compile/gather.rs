//! Finds and renders SLS files, following their includes.

use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use brine_pillar::sls;
use brine_pillar::top::Assigned;
use brine_runtime::{Source, Template, View};
use brine_value::{Dict, Error, ErrorKind, Result, Str, Value, dict};
use foldhash::{HashMap, HashSet};

use super::findings::Spot;
use super::high::{High, Home, Item};
use super::index::is_pattern;
use super::parse::Include;
use super::{Fault, first_entry};
use crate::dialect::Dialect;

const MAX_INCLUDE_DEPTH: usize = 500;

/// The `order` of the first state that names none.
const FIRST_ORDER: i64 = 10_000;

/// Collects the high data of one run. Each file is read once, however often it is named.
pub struct Gatherer<'a> {
    view: &'a View,
    high: High,
    /// The environments that the run was asked for.
    saltenvs: Vec<Str>,
    seen: HashSet<(Str, Str)>,
    available: HashMap<Str, Rc<[Str]>>,
    /// `None` without `state_auto_order`.
    next_order: Option<i64>,
}

/// A file to read.
struct Wanted {
    saltenv: Str,
    sls: Str,
    included_from: Vec<Str>,
    included_at: Spot,
}

impl<'a> Gatherer<'a> {
    /// Reads the SLS names or patterns of each environment.
    pub fn gather(view: &'a View, assigned: &Assigned) -> High {
        let matches = &assigned.matches;
        let mut gatherer = Self::new(view, matches.iter().map(|(saltenv, _)| saltenv.clone()).collect());
        for (saltenv, patterns) in matches {
            patterns.iter().for_each(|pattern| sls::expect(view.files(), saltenv, pattern));
            for pattern in patterns {
                if let Err(error) = gatherer.add_matching(saltenv, pattern, &[], Spot::default()) {
                    gatherer.high.findings.add(
                        Fault::MissingFile,
                        Spot::default(),
                        assigned.locate(saltenv, pattern, error),
                    );
                }
            }
        }
        gatherer.high
    }

    /// Reads a file from outside the file roots.
    pub fn gather_local(view: &'a View, path: &str, saltenv: Str) -> High {
        let mut gatherer = Self::new(view, vec![saltenv.clone()]);
        let spot = Spot::default();
        if Path::new(path).is_file() {
            let wanted = Wanted { saltenv, sls: path.into(), included_from: Vec::new(), included_at: spot };
            gatherer.add_file(wanted, path, Path::new(path));
        } else {
            let sentence = format!("Specified SLS {path} on local filesystem cannot be found.");
            gatherer.high.findings.add(Fault::MissingFile, spot, Error::new(ErrorKind::NotFound, sentence));
        }
        gatherer.high
    }

    fn new(view: &'a View, saltenvs: Vec<Str>) -> Self {
        let is_ordered = view.opts().get("state_auto_order").is_none_or(|flag| flag.is_true());
        Self {
            view,
            high: High::default(),
            saltenvs,
            seen: HashSet::default(),
            available: HashMap::default(),
            next_order: is_ordered.then_some(FIRST_ORDER),
        }
    }

    fn add_matching(&mut self, saltenv: &Str, pattern: &Str, includers: &[Str], at: Spot) -> Result<()> {
        let mut names = if is_pattern(pattern) { self.matching(saltenv, pattern)? } else { Vec::new() };
        if names.is_empty() {
            names.push(pattern.clone());
        }
        names.iter().for_each(|sls| sls::expect(self.view.files(), saltenv, sls));
        for sls in names {
            self.view.job().cancel.check()?;
            if self.seen.contains(&(saltenv.clone(), sls.clone())) {
                continue;
            }
            let wanted =
                Wanted { saltenv: saltenv.clone(), sls, included_from: includers.to_vec(), included_at: at };
            match sls::locate(self.view.files(), saltenv, &wanted.sls)? {
                Some((name, file)) => self.add_file(wanted, &name, &file.local_path),
                None => return Err(self.missing(&wanted)?),
            }
        }
        Ok(())
    }

    fn add_file(&mut self, wanted: Wanted, name: &str, path: &Path) {
        let Wanted { saltenv, sls, included_from, included_at } = wanted;
        self.seen.insert((saltenv.clone(), sls.clone()));
        let source = Source::File(path);
        let template = Template { name, source, saltenv: &saltenv, sls: Some(&sls), variables: Dict::new() };
        let rendered = match self.view.render_data(&template, None) {
            Ok(rendered) => rendered,
            Err(error) => {
                let error = match Dialect::of_failure(&error) {
                    Some(found) => found.explain(Dialect::State, &sls, error),
                    None => error,
                };
                let sentence = |cause: &str| format!("Rendering SLS '{saltenv}:{sls}' failed: {cause}");
                return self.high.findings.add(
                    Fault::Unrendered,
                    included_at,
                    error.reword(ErrorKind::Render, sentence),
                );
            }
        };
        let data = rendered.data.clone();
        self.high.findings.sources.add(rendered, included_at);
        let Some(data) = data.as_dict() else {
            if data.is_true() {
                let sentence = format!("SLS {sls} does not render to a dictionary");
                let hint = format!("{name} gives only one {}; start each state with 'ID:'", data.type_name());
                self.high.findings.mistake(included_at, sentence, hint);
            }
            return;
        };

        let home = Rc::new(Home { sls: Some(sls), saltenv: Some(saltenv), included_from });
        let first = self.high.bodies.len();
        let includes = self.high.read(data, &home);
        let own = first..self.high.bodies.len();
        for included in includes.iter().filter_map(|include| include.entry.as_str()) {
            if let Some(absolute) = resolve_relative(included, home.sls_name(), name.ends_with("/init.sls")) {
                sls::expect(self.view.files(), home.saltenv_name(), &absolute);
            }
        }
        for include in includes {
            if let Err(error) = self.include(&home, name, &include) {
                let fault =
                    if error.kind() == ErrorKind::NotFound { Fault::MissingFile } else { Fault::Malformed };
                self.high.findings.add(fault, include.spot, error);
            }
        }
        self.number(own);
    }

    fn include(&mut self, home: &Home, file_name: &str, include: &Include) -> Result<()> {
        let (sls, own_saltenv) = (home.sls_name(), home.saltenv_name());
        let (saltenv, name) = match first_entry(&include.entry) {
            Some((saltenv, name)) => (saltenv.to_str(), name),
            None => (own_saltenv.into(), include.entry.clone()),
        };
        let Some(name) = name.as_str() else {
            let entry = &include.entry;
            let sentence =
                format!("Badly formatted include {entry} found in include in SLS '{own_saltenv}:{sls}'");
            let hint = "each item of 'include' is an SLS name, or 'saltenv: name'";
            return Err(Error::new(ErrorKind::Render, sentence).with_hint(hint));
        };
        if home.included_from.len() >= MAX_INCLUDE_DEPTH {
            let sentence = format!("Includes are nested more than {MAX_INCLUDE_DEPTH} deep at '{name}'");
            return Err(Error::new(ErrorKind::Limit, sentence));
        }
        let Some(absolute) = resolve_relative(name, sls, file_name.ends_with("/init.sls")) else {
            let sentence = format!(
                "Attempted relative include of '{name}' within SLS '{own_saltenv}:{sls}' goes beyond top \
                 level package "
            );
            return Err(Error::new(ErrorKind::Render, sentence).with_hint("use fewer leading dots"));
        };
        let saltenv =
            if &*saltenv == "_xenv" { self.only_saltenv_with(&absolute, own_saltenv)? } else { saltenv };
        if &*saltenv != own_saltenv && !self.exists(&saltenv)? {
            let sentence = format!(
                "Nonexistent saltenv '{saltenv}' found in include of '{name}' within SLS \
                 '{own_saltenv}:{sls}'"
            );
            return Err(Error::new(ErrorKind::NotFound, sentence).with_hint("add it to 'file_roots'"));
        }
        let includers: Vec<_> = home.sls.iter().chain(&home.included_from).cloned().collect();
        self.add_matching(&saltenv, &absolute, &includers, include.spot)
    }

    /// Resolves `_xenv: name` among the environments of the run.
    fn only_saltenv_with(&mut self, pattern: &str, own: &str) -> Result<Str> {
        let mut holders = Vec::new();
        for saltenv in self.saltenvs.clone() {
            if !self.matching(&saltenv, pattern)?.is_empty() {
                holders.push(saltenv);
            }
        }
        let sentence = match holders.as_slice() {
            [only] => return Ok(only.clone()),
            [] => unknown_include("_xenv", pattern, &self.saltenvs.join(", ")),
            _ if holders.iter().any(|saltenv| &**saltenv == own) => return Ok(own.into()),
            _ => format!(
                "Ambiguous include: Specified SLS _xenv: {pattern} is available on the salt master in \
                 multiple available saltenvs: {}",
                holders.join(", ")
            ),
        };
        Err(Error::new(ErrorKind::NotFound, sentence))
    }

    /// Gives the states of a file their place in line, after those of its includes.
    fn number(&mut self, bodies: Range<usize>) {
        let (Some(next), Some(bodies)) = (&mut self.next_order, self.high.bodies.get_range_mut(bodies))
        else {
            return;
        };
        let key = Value::from("order");
        for declaration in bodies.values_mut().flat_map(|body| &mut body.declarations) {
            if declaration.malformed.is_none() && !declaration.arguments().any(|(name, ..)| name == key) {
                declaration.items.push(Item::new(dict! { &key => *next }, declaration.spot));
                *next += 1;
            }
        }
    }

    fn missing(&mut self, wanted: &Wanted) -> Result<Error> {
        let Wanted { saltenv, sls, included_from, .. } = wanted;
        let sentence = if included_from.is_empty() {
            if !self.exists(saltenv)? {
                let sentence = format!("No matching salt environment for environment '{saltenv}' found");
                self.high.findings.fault(
                    Fault::MissingFile,
                    Spot::default(),
                    sentence,
                    "add it to 'file_roots'",
                );
            }
            format!("No matching sls found for '{sls}' in env '{saltenv}'")
        } else if self.saltenvs.contains(saltenv) {
            format!(
                "Specified SLS {sls} in saltenv {saltenv} is not available on the salt master or through a \
                 configured fileserver"
            )
        } else {
            unknown_include(saltenv, sls, saltenv)
        };
        let error = Error::new(ErrorKind::NotFound, sentence);
        let available = self.available(saltenv)?;
        Ok(match sls::advice_on_missing(self.view.files(), saltenv, sls, &available) {
            Some(hint) => error.with_hint(hint),
            None => error,
        })
    }

    fn exists(&self, saltenv: &str) -> Result<bool> {
        let is_served = |known: &String| known == saltenv || known == "__env__";
        Ok(saltenv == "base" || self.view.files().environments()?.iter().any(is_served))
    }

    fn matching(&mut self, saltenv: &Str, pattern: &str) -> Result<Vec<Str>> {
        let available = self.available(saltenv)?;
        Ok(available.iter().filter(|name| brine_text::glob::matches(pattern, name)).cloned().collect())
    }

    fn available(&mut self, saltenv: &Str) -> Result<Rc<[Str]>> {
        if let Some(names) = self.available.get(saltenv) {
            return Ok(names.clone());
        }
        let names: Rc<[Str]> = sls::list(self.view.files(), saltenv)?.into();
        self.available.insert(saltenv.clone(), names.clone());
        Ok(names)
    }
}

fn unknown_include(saltenv: &str, sls: &str, searched: &str) -> String {
    format!(
        "Unknown include: Specified SLS {saltenv}: {sls} is not available on the salt master in saltenv(s): \
         {searched} "
    )
}

/// The full name for `name` as written in `sls`. Each leading dot climbs one level; `None` is too far.
fn resolve_relative(name: &str, sls: &str, is_init: bool) -> Option<Str> {
    let rest = name.trim_start_matches('.');
    let levels = name.len() - rest.len();
    if levels == 0 {
        return Some(name.into());
    }
    let mut parts: Vec<_> = sls.split('.').chain(is_init.then_some("init")).collect();
    parts.truncate(parts.len().checked_sub(levels)?);
    parts.push(rest);
    Some(parts.join(".").into())
}
