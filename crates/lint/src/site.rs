//! The trees and settings under examination.

use std::fs::File;
use std::io::ErrorKind::PermissionDenied;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use brine_config::{Config, Role};
use brine_render::Renderers;
use brine_roots::Roots;
use brine_runtime::{FileServer, Registry, Rendered, Source, Template, View};
use brine_value::{Data, Dict, Error, ErrorKind, Place, Result, Str, Value, bail};
use indexmap::IndexSet;

use crate::guard::Guard;
use crate::layout;
use crate::names::Names;
use crate::recorder::{Tree, Unchanged};
use crate::rules::dialect::reactor_files;

#[derive(Default)]
pub struct Inputs {
    /// Trees, or files and folders within them.
    pub paths: Vec<PathBuf>,
    /// A master's or a minion's. Its roots count, and the paths then only narrow the report.
    pub config: Option<Config>,
    pub file_roots: Vec<PathBuf>,
    pub pillar_roots: Vec<PathBuf>,
    /// Files, or YAML itself, to lay over the pillar.
    pub pillar: Vec<String>,
    pub saltenv: Option<String>,
    /// A folder for caches. With it, templates may run commands and Python, and git remotes are fetched.
    pub scratch: Option<PathBuf>,
}

pub struct Site {
    pub(crate) config: Config,
    pub(crate) registry: Arc<Registry>,
    pub(crate) names: Arc<Names>,
    pub(crate) renderers: Arc<Renderers>,
    pub(crate) files: Arc<dyn FileServer>,
    pub(crate) pillar: Vec<String>,
    pub(crate) example_pillar: Option<PathBuf>,
    /// The files and folders that the report is about. Empty is everything.
    pub(crate) focus: Vec<PathBuf>,
    pub(crate) reactor_place: Option<Place>,
    pub(crate) is_configured: bool,
    pub(crate) runs_commands: bool,
    /// The files of the states, and of the pillar.
    listed: [OnceLock<Result<Vec<TreeFile>>>; 2],
}

/// A file under a root.
pub(crate) struct TreeFile {
    pub saltenv: Str,
    pub name: String,
    pub path: PathBuf,
}

impl Site {
    pub fn new(mut registry: Registry, inputs: Inputs) -> Result<Self> {
        let paths = inputs.paths.iter().map(|path| existing(path)).collect::<Result<Vec<_>>>()?;
        let mut config = match &inputs.config {
            // Only a minion reads the `grains` file beside its settings.
            Some(given) => {
                let directory = given.directory().filter(|_| given.role() == Role::Minion);
                Config::restore(Role::Minion, &given.all_given(), directory.map(Path::to_owned))?
            }
            None => Config::default(),
        };
        let roots = choose_roots(&mut config, &inputs, &paths)?;
        config.set("file_client", "local");
        config.set("__cli", "salt-call");
        inputs.saltenv.iter().for_each(|saltenv| config.set("saltenv", saltenv.as_str()));
        if let Some(scratch) = &inputs.scratch {
            let trees =
                config.file_roots().into_iter().flat_map(|(_, roots)| roots).map(|root| text_of(&root));
            let folders = config.texts("module_dirs").into_iter().chain(trees).collect::<Vec<_>>();
            config.set("module_dirs", Data::list(folders));
            config.set("root_dir", text_of(scratch));
        }

        let (names, runs_commands) = (Arc::new(Names::new(&registry, &config)), inputs.scratch.is_some());
        let python = registry.extensions.take().filter(|_| runs_commands);
        registry.extensions = Some(Box::new(Guard { names: names.clone(), python }));
        let (renderers, files): (_, Arc<dyn FileServer>) = match runs_commands {
            true => (Renderers::new(), brine_fileserver::configured(&config)),
            false => (Renderers::new().with("gpg", Unchanged), Arc::new(Roots::files(&config))),
        };
        let has_pillar =
            !inputs.pillar.is_empty() || config.pillar_roots().iter().any(|(_, it)| !it.is_empty());
        let is_whole = |path: &PathBuf| roots.iter().any(|root| root.starts_with(path));
        Ok(Self {
            example_pillar: roots
                .first()
                .filter(|_| !has_pillar)
                .and_then(|root| layout::example_pillar(root)),
            focus: if paths.iter().all(is_whole) && inputs.config.is_none() { Vec::new() } else { paths },
            registry: Arc::new(registry),
            renderers: Arc::new(renderers),
            pillar: inputs.pillar,
            reactor_place: inputs.config.as_ref().and_then(|given| given.place_of("reactor")).cloned(),
            is_configured: inputs.config.is_some(),
            config,
            names,
            files,
            runs_commands,
            listed: Default::default(),
        })
    }

    /// Whether some of its files are in git, or elsewhere that is not read.
    pub(crate) fn has_unread_files(&self) -> bool {
        !self.runs_commands
            && self.config.texts("fileserver_backend").iter().any(|backend| &**backend != "roots")
    }

    /// Whether a path starts with a folder that no root has anything in, as for another formula or a submodule.
    pub(crate) fn lacks_package(&self, path: &str) -> bool {
        let package = path.split('/').next().unwrap_or_default();
        let has =
            |root: &PathBuf| root.join(package).read_dir().is_ok_and(|mut entries| entries.next().is_some());
        !self.config.file_roots().iter().flat_map(|(_, roots)| roots).any(has)
    }

    pub(crate) fn roots(&self, tree: Tree) -> Vec<(Str, Vec<PathBuf>)> {
        let roots = if tree == Tree::States { self.config.file_roots() } else { self.config.pillar_roots() };
        let only = self.config.text("saltenv").filter(|_| tree == Tree::States);
        let is_wanted = |name: &Str| &**name != "__env__" && only.as_ref().is_none_or(|only| only == name);
        roots.into_iter().filter(|(name, _)| is_wanted(name)).collect()
    }

    /// Every file but the dotted ones, root by root. A name can therefore come twice.
    pub(crate) fn files_of(&self, tree: Tree) -> Result<&[TreeFile]> {
        self.listed[tree as usize].get_or_init(|| self.list(tree)).as_deref().map_err(Error::clone)
    }

    /// The file server passes over what it may not read, and a verdict on the rest would mislead.
    pub(crate) fn check_readable(&self) -> Result<()> {
        self.files_of(Tree::States)?;
        self.files_of(Tree::Pillar)?;
        for source in brine_reactor::sources(&self.config).unwrap_or_default() {
            check_permitted(Path::new(&*source))?;
            reactor_files(self, &source).iter().try_for_each(|path| check_permitted(path))?;
        }
        self.pillar.iter().try_for_each(|given| check_permitted(Path::new(given)))
    }

    fn list(&self, tree: Tree) -> Result<Vec<TreeFile>> {
        let is_shown =
            |name: &String| !name.split('/').any(|part| part.starts_with('.') || part == "lost+found");
        let mut found = Vec::new();
        for (saltenv, roots) in self.roots(tree) {
            for root in roots {
                let mut config = self.config.clone();
                config.set("file_roots", Data::map([("base", Data::list([text_of(&root)]))]));
                check_permitted(&root)?;
                let listing = Roots::files(&config).list("base", "")?;
                for name in listing.directories.iter().chain(&listing.files).filter(|name| is_shown(name)) {
                    check_permitted(&root.join(name))?;
                }
                let shown = listing.files.into_iter().filter(is_shown);
                found.extend(shown.map(|name| TreeFile {
                    saltenv: saltenv.clone(),
                    path: root.join(&name),
                    name,
                }));
            }
        }
        Ok(found)
    }
}

/// The settings of each role that a folder has. The one whose roots hold the trees comes first.
pub fn configs(directory: &Path) -> Result<Vec<Config>> {
    let directory = &existing(directory)?;
    let is_there = |role: &Role| {
        [role.name().into(), format!("{}.d", role.name())].iter().any(|name| directory.join(name).exists())
    };
    let roles = [Role::Master, Role::Minion].into_iter().filter(is_there);
    let mut configs = roles.map(|role| Config::load(role, directory)).collect::<Result<Vec<_>>>()?;
    if configs.is_empty() {
        let error = Error::new(
            ErrorKind::Config,
            format!("{} has no settings of a master or a minion", directory.display()),
        );
        return Err(error.with_hint("name a folder such as /etc/salt, which holds 'master' or 'minion'"));
    }
    configs.sort_by_key(|config| {
        config.role() == Role::Master || config.text("file_client").as_deref() != Some("local")
    });
    Ok(configs)
}

/// Sets the roots that were given or found, and gives those of the states.
fn choose_roots(config: &mut Config, inputs: &Inputs, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let all = |folders: &[PathBuf]| folders.iter().map(|folder| existing(folder)).collect::<Result<Vec<_>>>();
    let (mut states, mut pillar) = (all(&inputs.file_roots)?, all(&inputs.pillar_roots)?);
    let finds_roots = inputs.config.is_none();
    if finds_roots && states.is_empty() {
        let current = existing(Path::new("."))?;
        let starts = if paths.is_empty() { std::slice::from_ref(&current) } else { paths };
        states.extend(starts.iter().map(|path| layout::state_root(path, &current)).collect::<IndexSet<_>>());
    }
    if finds_roots && pillar.is_empty() {
        pillar.extend(states.iter().filter_map(|root| layout::pillar_root(root)).collect::<IndexSet<_>>());
    }
    let saltenv = inputs.saltenv.as_deref().unwrap_or("base");
    for (setting, saltenv, roots) in [("file_roots", saltenv, &states), ("pillar_roots", "base", &pillar)] {
        if finds_roots || !roots.is_empty() {
            config.set(setting, Data::map([(saltenv, Data::list(roots.iter().map(|root| text_of(root))))]));
        }
    }
    Ok(states)
}

fn existing(path: &Path) -> Result<PathBuf> {
    let failed = |cause| Error::io(format_args!("read {}", path.display()), cause);
    path.metadata().map_err(failed)?;
    let absolute = std::path::absolute(path).map_err(failed)?;
    Ok(brine_text::path::normalize(&absolute.to_string_lossy()).into())
}

fn check_permitted(path: &Path) -> Result<()> {
    // To open a FIFO would wait.
    let opened =
        path.metadata().and_then(|it| (it.is_file() || it.is_dir()).then(|| File::open(path)).transpose());
    match opened {
        Err(cause) if cause.kind() == PermissionDenied => {
            let error = Error::io(format_args!("read {}", path.display()), cause);
            Err(error.with_hint("run this as an account that can read the whole tree"))
        }
        _ => Ok(()),
    }
}

pub(crate) fn text_of(path: &Path) -> Str {
    path.to_string_lossy().into()
}

/// `None` unless it is a regular file that can be read.
pub(crate) fn read_text(path: &Path) -> Option<String> {
    let bytes = brine_host::read_regular(path).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// The next line that holds more than a comment.
pub(crate) fn next_line(place: &Place) -> Option<Place> {
    let text = read_text(Path::new(&*place.file))?;
    let has_content = |line: &str| !["#", "{#"].iter().any(|it| line.starts_with(it)) && !line.is_empty();
    let (line, source) =
        (1..).zip(text.lines()).skip(place.line as usize).find(|(_, line)| has_content(line.trim()))?;
    Some(Place { file: place.file.clone(), line, source: Some(source.into()) })
}

/// What a flag such as `--grains` was given, when that is no file.
pub(crate) fn inline_mapping(flag: &str, text: &str) -> Result<Dict> {
    let unreadable = |cause: &str| format!("{flag} is neither a file nor YAML: {cause}");
    match brine_yaml::load(text).map_err(|error| error.reword(ErrorKind::Invocation, unreadable))? {
        Value::Dict(mapping) => Ok(mapping),
        _ => {
            bail!(Invocation, "{flag} takes a file, or YAML such as '{{role: web}}'; there is no file {text}")
        }
    }
}

impl TreeFile {
    /// As `state.apply` takes it.
    pub fn sls(&self) -> String {
        let stem = self.name.strip_suffix("/init.sls").or(self.name.strip_suffix(".sls"));
        stem.unwrap_or(&self.name).replace('/', ".")
    }

    pub fn render(&self, view: &View) -> Result<Rendered> {
        let (sls, source, variables) = (self.sls(), Source::File(&self.path), Dict::new());
        view.render_data(
            &Template { name: &self.name, source, saltenv: &self.saltenv, sls: Some(&sls), variables },
            None,
        )
    }
}
