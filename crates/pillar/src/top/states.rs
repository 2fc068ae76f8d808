//! The top files of a highstate, combined by `top_file_merging_strategy`.

use std::collections::{HashMap, HashSet};

use brine_runtime::{Context, View};
use brine_value::{Data, Error, FromValue, Result, Str, Value, bail};
use indexmap::map::Entry;
use indexmap::{IndexMap, IndexSet};

use super::Matches;
use super::file::{Section, TopFile};
use super::rule::{Item, Rule, Site};

/// Each environment with its top file, if it has one, then the files that that includes.
type Tops = IndexMap<Str, Vec<TopFile>>;

/// Each environment's rules, by target.
type Merged = IndexMap<Str, IndexMap<Value, Rule>>;

/// An attachment that gives the states which a master assigns by its `master_tops`, as lists by environment.
pub struct MasterTops(pub fn(&View) -> Result<Data>);

/// The SLS names of a run, with the lines of the top files that list them.
pub struct Assigned {
    pub matches: Matches,
    sites: HashMap<(Str, Str), Site>,
}

impl Assigned {
    /// Names that come from no top file.
    pub fn directly(saltenv: Str, names: Vec<Str>) -> Self {
        Self { matches: vec![(saltenv, names)], sites: HashMap::new() }
    }

    /// Adds the line that lists `name` to an error.
    pub fn locate(&self, saltenv: &Str, name: &Str, error: Error) -> Error {
        match self.sites.get(&(saltenv.clone(), name.clone())) {
            Some(site) => site.locate(error),
            None => error,
        }
    }
}

/// What the top files give this minion. With `saltenv`, only that environment's file and section count.
/// `top_file` takes the place of the `state_top` setting.
pub fn state_matches(context: &Context, saltenv: Option<&str>, top_file: Option<&str>) -> Result<Assigned> {
    let environments = environments(context)?;
    let only = saltenv.map(Str::from).or_else(|| setting(context, "state_top_saltenv"));
    let location = top_file.map(Str::from).or_else(|| setting(context, "state_top"));
    let mut tops = Tops::new();
    for name in only.map_or_else(|| environments.clone(), |name| [name].into()) {
        let files =
            load(&context.with_saltenv(name.clone()), &name, location.as_deref().unwrap_or("top.sls"))?;
        tops.insert(name, files);
    }

    let mut matcher =
        Matcher { view: context, environments, matches: IndexMap::new(), sites: HashMap::new() };
    for (name, rules) in merge(context, &tops, saltenv.is_some())? {
        if saltenv.is_none_or(|wanted| wanted == &*name) {
            rules.values().try_for_each(|rule| matcher.apply(&name, rule))?;
        }
    }
    matcher.add_master_tops()?;
    Ok(Assigned { matches: matcher.matches.into_iter().collect(), sites: matcher.sites })
}

fn setting(view: &View, name: &str) -> Option<Str> {
    view.opts().get(name).filter(Value::is_true).map(|value| value.to_str())
}

/// Those in `env_order`; without it, `base`, those in `file_roots`, then any others that are served.
fn environments(view: &View) -> Result<IndexSet<Str>> {
    let served: Vec<Str> = view.files().environments()?.into_iter().map(Str::from).collect();
    if let Some(order) = view.opts().get("env_order").filter(Value::is_true) {
        return Ok(Vec::<Str>::from_value(order)?.into_iter().filter(|name| served.contains(name)).collect());
    }
    let configured = view.config().file_roots().into_iter().map(|(name, _)| name);
    Ok(["base".into()].into_iter().chain(configured).chain(served).collect())
}

pub(super) fn load(view: &View, saltenv: &str, location: &str) -> Result<Vec<TopFile>> {
    let Some(main) = TopFile::fetch(view, saltenv, location)? else { return Ok(Vec::new()) };
    let included = main.includes(view, saltenv)?;
    let included = included.iter().filter_map(|name| TopFile::include(view, saltenv, name).transpose());
    [Ok(main)].into_iter().chain(included).collect()
}

fn merge(view: &View, tops: &Tops, has_saltenv: bool) -> Result<Merged> {
    let strategy = setting(view, "top_file_merging_strategy").unwrap_or_else(|| "merge".into());
    let sections = match &*strategy {
        "merge" => base_first(tops),
        "merge_all" => tops.values().flatten().flat_map(TopFile::sections).collect(),
        "same" => match setting(view, "default_top") {
            None if !has_saltenv => bail!(
                Render,
                "top_file_merging_strategy set to 'same', but no default_top configuration option was set"
            ),
            default_top => own_or_default(tops, default_top.as_deref()),
        },
        _ => {
            log::warn!("Invalid top_file_merging_strategy '{strategy}', falling back to 'merge'");
            base_first(tops)
        }
    };
    let mut merged = Merged::new();
    for section in sections {
        for rule in section.rules()? {
            match merged.entry(section.saltenv.clone()).or_default().entry(rule.target.clone()) {
                Entry::Occupied(mut earlier) if &*strategy == "merge_all" => absorb(earlier.get_mut(), rule),
                entry => _ = entry.insert_entry(rule),
            }
        }
    }
    Ok(merged)
}

fn sections_for<'a>(saltenv: &'a str, files: &'a [TopFile]) -> impl Iterator<Item = Section> {
    files.iter().flat_map(TopFile::sections).filter(move |section| &*section.saltenv == saltenv)
}

/// All of `base`'s sections. Another environment speaks only for itself, and only if `base` does not.
fn base_first(tops: &Tops) -> Vec<Section> {
    let mut sections: Vec<_> = tops.get("base").into_iter().flatten().flat_map(TopFile::sections).collect();
    for (saltenv, files) in tops {
        if !sections.iter().any(|section| section.saltenv == *saltenv) {
            sections.extend(sections_for(saltenv, files).next());
        }
    }
    sections
}

/// Each environment's own section, from `default_top`'s file if it has no file of its own.
fn own_or_default(tops: &Tops, default_top: Option<&str>) -> Vec<Section> {
    let fallback = default_top.and_then(|name| tops.get(name));
    (tops.iter())
        .flat_map(|(saltenv, files)| {
            sections_for(saltenv, fallback.filter(|_| files.iter().all(TopFile::is_empty)).unwrap_or(files))
        })
        .collect()
}

fn absorb(earlier: &mut Rule, later: Rule) {
    let name = |item: &Item| if let Item::Sls(name, _) = item { Some(name.clone()) } else { None };
    let listed: HashSet<Str> = earlier.items.iter().filter_map(name).collect();
    earlier.kind = later.kind.or(earlier.kind.take());
    earlier
        .items
        .extend(later.items.into_iter().filter(|item| name(item).is_none_or(|it| !listed.contains(&it))));
}

struct Matcher<'a> {
    view: &'a View,
    environments: IndexSet<Str>,
    matches: IndexMap<Str, Vec<Str>>,
    sites: HashMap<(Str, Str), Site>,
}

impl Matcher<'_> {
    fn apply(&mut self, saltenv: &Str, rule: &Rule) -> Result<()> {
        if !rule.applies(self.view)? {
            return Ok(());
        }
        self.names(saltenv);
        for item in &rule.items {
            match item {
                Item::Sls(sls, site) => {
                    self.names(saltenv).push(sls.clone());
                    self.sites.entry((saltenv.clone(), sls.clone())).or_insert_with(|| site.clone());
                }
                Item::Foreign { saltenv, sls } if self.environments.contains(saltenv) => {
                    self.names(saltenv).push(sls.clone());
                }
                Item::Foreign { saltenv, sls } => {
                    log::warn!(
                        "The top file lists '{saltenv}: {sls}', but there is no environment '{saltenv}'"
                    );
                }
            }
        }
        Ok(())
    }

    fn add_master_tops(&mut self) -> Result<()> {
        let Some(MasterTops(ask)) = self.view.node().attachments.get() else { return Ok(()) };
        let come_first = self.view.config().flag("master_tops_first");
        for (saltenv, assigned) in ask(self.view)?.as_map().unwrap_or_default() {
            let assigned = assigned.as_list().unwrap_or_default().iter().map(|name| name.to_string().into());
            let names = self.names(&saltenv.to_string().into());
            let (listed, assigned) = (std::mem::take(names), assigned.collect());
            let both = if come_first { [assigned, listed] } else { [listed, assigned] };
            names.extend(both.into_iter().flatten().collect::<IndexSet<Str>>());
        }
        Ok(())
    }

    fn names(&mut self, saltenv: &Str) -> &mut Vec<Str> {
        self.matches.entry(saltenv.clone()).or_default()
    }
}
