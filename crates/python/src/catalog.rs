//! The Python files of one kind, and which of them could supply a module, judged without running any.

use std::cell::{OnceCell, RefCell};
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use brine_config::Config;
use brine_runtime::{Context, Function, Kind};
use brine_value::Error;

/// Where a file came from. Only the first can replace a built-in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The state tree, or a folder in the settings.
    Tree,
    /// A Salt extension installed in the interpreter, or Brine's own bundle.
    Installed,
    /// Salt itself, by `salt_fallback`.
    Salt,
}

pub struct File {
    pub stem: String,
    pub path: PathBuf,
    pub origin: Origin,
    pub status: RefCell<Status>,
    /// The lines of its source in which it could choose its own name.
    renaming_lines: OnceCell<String>,
}

#[derive(Clone, Default)]
pub enum Status {
    #[default]
    Unread,
    /// Its `__virtual__` may ask for modules, itself among them.
    Loading,
    Loaded(Rc<Module>),
    Refused {
        name: String,
        why: Error,
    },
}

pub struct Module {
    /// Its name and aliases.
    pub names: Vec<String>,
    pub functions: Vec<&'static Function>,
}

impl File {
    pub fn may_supply(&self, module: &str) -> bool {
        self.stem == module || self.may_rename_to(|quote| format!("{quote}{module}{quote}"))
    }

    /// Whether the full name of one of its functions could start with `prefix`.
    pub fn may_supply_prefix(&self, prefix: &str) -> bool {
        match prefix.split_once('.') {
            Some((module, _)) => self.may_supply(module),
            None => self.stem.starts_with(prefix) || self.may_rename_to(|quote| format!("{quote}{prefix}")),
        }
    }

    fn may_rename_to(&self, quoted: impl Fn(char) -> String) -> bool {
        let lines = self.renaming_lines.get_or_init(|| {
            let source = brine_host::read_regular(&self.path).unwrap_or_default();
            let source = String::from_utf8_lossy(&source);
            let could_rename = |line: &&str| line.contains("__virtual") || line.contains("return");
            let renaming = Some(&source).filter(|source| source.contains("__virtual"));
            renaming.iter().flat_map(|source| source.lines()).filter(could_rename).collect()
        });
        ['"', '\''].into_iter().any(|quote| lines.contains(&quoted(quote)))
    }

    /// As the user knows it: `_modules/nginx.py`.
    pub fn shown(&self, context: &Context) -> String {
        match self.path.strip_prefix(context.config().path("extension_modules")) {
            Ok(synced) => format!("_{}", synced.display()),
            Err(_) => self.path.display().to_string(),
        }
    }
}

/// The user's folders, in Salt's order of precedence.
pub fn tree_folders(config: &Config, kind: Kind) -> Vec<PathBuf> {
    let listed = |setting| config.texts(setting).into_iter().map(|folder| PathBuf::from(&*folder));
    let by_kind =
        listed("module_dirs").flat_map(|it| [it.join(kind.folder), it.join(format!("_{}", kind.folder))]);
    by_kind.chain(listed(kind.setting)).chain([config.path("extension_modules").join(kind.folder)]).collect()
}

/// Modules and packages by name. An earlier folder hides the same name in a later one.
pub fn scan(folders: &[PathBuf], origin: Origin) -> Vec<Rc<File>> {
    let mut files: Vec<_> = (folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten())
        .filter_map(|entry| module_at(&entry.ok()?.path()))
        .collect();
    files.sort_by(|a, b| a.0.cmp(&b.0));
    files.dedup_by(|later, earlier| later.0 == earlier.0);
    let file = |(stem, path)| File {
        stem,
        path,
        origin,
        status: RefCell::default(),
        renaming_lines: OnceCell::new(),
    };
    files.into_iter().map(file).map(Rc::new).collect()
}

/// The files in `folders` that could supply a module.
pub fn suppliers(folders: &[PathBuf], module: &str) -> Vec<PathBuf> {
    scan(folders, Origin::Tree)
        .iter()
        .filter(|file| file.may_supply(module))
        .map(|file| file.path.clone())
        .collect()
}

fn module_at(path: &Path) -> Option<(String, PathBuf)> {
    let name = path.file_name()?.to_str().filter(|name| !name.starts_with(['_', '.']))?;
    match name.strip_suffix(".py") {
        Some(stem) => Some((stem.into(), path.into())),
        None => Some((name.into(), path.join("__init__.py"))).filter(|(_, package)| package.is_file()),
    }
}
