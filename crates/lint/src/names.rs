//! Who has a function: Brine, the tree's own Python, only Salt, or nobody. The linting host has no say.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use brine_config::Config;
use brine_runtime::{Function, Kind, Registry};
use parking_lot::Mutex;

/// Written by tests/reference/record_names.py.
const SALT_NAMES: &str = include_str!("salt-names.tsv");

#[derive(Clone, Copy)]
pub enum Standing {
    BuiltIn(&'static Function),
    Custom,
    SaltOnly,
    Unknown,
}

pub struct Names {
    built_in: HashMap<Kind, BTreeMap<String, &'static Function>>,
    /// By folder and module, the functions that Brine lacks. `None` is all of them.
    salts: HashMap<(&'static str, &'static str), Option<&'static str>>,
    folders: HashMap<Kind, Vec<PathBuf>>,
    /// The text of the files that could supply each module that was asked about.
    custom: Mutex<HashMap<(Kind, String), Vec<String>>>,
}

impl Names {
    pub fn new(registry: &Registry, config: &Config) -> Self {
        let namespaces = [
            (Kind::MODULES, &registry.functions),
            (Kind::STATES, &registry.states),
            (Kind::RUNNERS, &registry.runners),
            (Kind::WHEEL, &registry.wheel),
            (Kind::PILLAR, &registry.pillars),
            (Kind::RETURNERS, &registry.returners),
        ];
        let built_in = namespaces.map(|(kind, namespace)| {
            // In reverse, so that the first of two functions with one name stays.
            (kind, namespace.modules().iter().rev().flat_map(|module| module.full_names()).collect())
        });
        let salts = SALT_NAMES.lines().filter_map(|row| {
            let mut cells = row.split('\t');
            Some(((cells.next()?, cells.next()?), cells.next()))
        });
        let folders = Kind::ALL.map(|kind| (kind, python_folders(config, kind)));
        Self {
            built_in: built_in.into(),
            salts: salts.collect(),
            folders: folders.into(),
            custom: Mutex::default(),
        }
    }

    pub fn standing(&self, kind: Kind, name: &str) -> Standing {
        let (module, function) = name.split_once('.').unwrap_or((name, ""));
        let built_in = self.built_in(kind, name);
        let supplies = |source: &String| built_in.is_none() || source.contains(&format!("def {function}("));
        match (built_in, self.salts.get(&(kind.folder, module))) {
            _ if self.with_sources(kind, module, |sources| sources.iter().any(supplies)) => Standing::Custom,
            (Some(function), _) => Standing::BuiltIn(function),
            (None, Some(None)) => Standing::SaltOnly,
            (None, Some(Some(lacking))) if lacking.split(' ').any(|it| it == function) => Standing::SaltOnly,
            _ => Standing::Unknown,
        }
    }

    pub fn built_in(&self, kind: Kind, name: &str) -> Option<&'static Function> {
        self.built_in.get(&kind)?.get(name).copied()
    }

    /// The full name of every built-in function, sorted.
    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &str> {
        self.built_in.get(&kind).into_iter().flat_map(BTreeMap::keys).map(String::as_str)
    }

    /// The built-in functions of one module, without its name.
    pub fn functions_of(&self, kind: Kind, module: &str) -> Vec<&str> {
        self.all(kind).filter_map(|name| name.strip_prefix(module)?.strip_prefix('.')).collect()
    }

    pub fn is_custom(&self, kind: Kind, module: &str) -> bool {
        self.with_sources(kind, module, |sources| !sources.is_empty())
    }

    /// `folder` is Salt's for that kind of module, such as `engines`.
    pub fn is_salts(&self, folder: &str, module: &str) -> bool {
        self.salts.contains_key(&(folder, module))
    }

    /// The folders of users' Python of one kind that exist.
    pub fn folders(&self, kind: Kind) -> &[PathBuf] {
        self.folders.get(&kind).map_or(&[], Vec::as_slice)
    }

    fn with_sources<T>(&self, kind: Kind, module: &str, ask: impl FnOnce(&[String]) -> T) -> T {
        let read = |path: PathBuf| crate::site::read_text(&path).unwrap_or_default();
        let find = || brine_python::suppliers(self.folders(kind), module).into_iter().map(read).collect();
        let mut custom = self.custom.lock();
        ask(custom.entry((kind, module.into())).or_insert_with(find))
    }
}

fn python_folders(config: &Config, kind: Kind) -> Vec<PathBuf> {
    let roots = config.file_roots().into_iter().flat_map(|(_, roots)| roots);
    let in_tree = roots.map(|root| root.join(format!("_{}", kind.folder)));
    let folders = in_tree.chain(brine_python::folders(config, kind));
    folders.filter(|folder| folder.is_dir()).collect::<indexmap::IndexSet<_>>().into_iter().collect()
}
