//! One job's dealings with Python: which files there are, what they define, and calls into them.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;

use brine_runtime::{Context, Function, Kind};
use brine_value::{
    Args, Data, Dict, Error, ErrorKind, FromValue, Result, Value, args, bail, dict, list, merge,
};

use foldhash::{HashMap, HashSet};

use crate::bundle;
use crate::catalog::{self, File, Module, Origin, Status};
use crate::interpreter::Interpreter;
use crate::kept_grains::KeptGrains;
use crate::signature::Signatures;

type Files = Rc<[Rc<File>]>;

pub struct Session {
    signatures: Signatures,
    interpreter: RefCell<Option<Rc<Interpreter>>>,
    tree: RefCell<HashMap<Kind, Files>>,
    installed: RefCell<HashMap<Kind, Files>>,
    grains: RefCell<Option<Dict>>,
    /// The state modules whose `mod_init` has answered true.
    initialised: RefCell<HashSet<String>>,
    /// Tells the child when to read its files again.
    generation: Cell<i64>,
    /// The `__context__` that the interpreter is to start with.
    inherited: RefCell<Option<Data>>,
}

pub struct Found {
    pub file: Rc<File>,
    pub function: &'static Function,
}

impl Session {
    pub fn new(signatures: Signatures) -> Self {
        Self {
            signatures,
            interpreter: RefCell::default(),
            tree: RefCell::default(),
            installed: RefCell::default(),
            grains: RefCell::default(),
            initialised: RefCell::default(),
            generation: Cell::new(0),
            inherited: RefCell::default(),
        }
    }

    pub fn reload(&self) {
        self.tree.take();
        self.installed.take();
        self.grains.take();
        self.generation.set(self.generation.get() + 1);
    }

    /// A copy of `__context__`. A job that has not needed Python has none, and still starts no interpreter.
    pub fn memory(&self, context: &Context) -> Option<Data> {
        let Some(interpreter) = self.running_interpreter() else { return self.inherited.borrow().clone() };
        let copy = interpreter.ask(self, context, &list!["copy_context"].into()).and_then(|it| it.freeze());
        copy.inspect_err(|error| log::error!("Cannot copy __context__: {error}")).ok()
    }

    pub fn inherit(&self, memory: Data) {
        self.inherited.replace(Some(memory));
    }

    /// The error is why a file that could have supplied the function did not load.
    pub fn find(
        &self,
        context: &Context,
        kind: Kind,
        name: &str,
        is_built_in: bool,
    ) -> Result<Option<Found>> {
        let from_tree = self.search(context, kind, &self.tree_files(context, kind), name);
        if is_built_in || matches!(from_tree, Ok(Some(_))) {
            return from_tree;
        }
        match self.search(context, kind, &self.installed_files(context, kind), name) {
            Ok(None) => from_tree,
            installed => installed,
        }
    }

    pub fn list(&self, context: &Context, kind: Kind, prefix: &str) -> Vec<(String, &'static Function)> {
        let (tree, installed) = (self.tree_files(context, kind), self.installed_files(context, kind));
        let mut all = Vec::new();
        let files = tree.iter().chain(installed.iter());
        for file in files.filter(|file| file.origin != Origin::Salt && file.may_supply_prefix(prefix)) {
            let Status::Loaded(module) = self.load(context, kind, file) else { continue };
            for name in &module.names {
                all.extend(
                    module.functions.iter().map(|&function| (format!("{name}.{}", function.name), function)),
                );
            }
        }
        all
    }

    pub fn call(&self, context: &Context, kind: Kind, name: &str, args: Args) -> Result<Value> {
        let Some(Found { file, function }) = self.find(context, kind, name, false)? else {
            bail!(Unavailable, "'{name}' is not available.");
        };
        announce(&file, name);
        let named: Dict = args.named.into_iter().collect();
        let request =
            list!["call", self.address(context, kind, &file), function.name, args.positional, named];
        let answer = self.ask(context, request.into());
        context.host().accounts().forget();
        answer
    }

    /// Calls a state module's `mod_init` before each of its states, until that answers true.
    pub fn initialise_states(&self, context: &Context, state: &str) -> Result<()> {
        let hook = format!("{}.mod_init", state.split('.').next().unwrap_or_default());
        let is_due = !self.initialised.borrow().contains(&hook);
        if is_due
            && let Some(running) = context.running_state()
            && self.find(context, Kind::STATES, &hook, false)?.is_some()
            && self.call(context, Kind::STATES, &hook, args![&running.low])?.is_true()
        {
            self.initialised.borrow_mut().insert(hook);
        }
        Ok(())
    }

    pub fn grains(&self, context: &Context, kept: &KeptGrains) -> Dict {
        if let Some(known) = &*self.grains.borrow() {
            return known.deep_copy();
        }
        // The functions get a context of their own, with the built-in grains alone: the caller's `opts`
        // and pillar may be waiting for this answer.
        self.grains.replace(Some(Dict::new()));
        let files = self.tree_files(context, Kind::GRAINS);
        let all =
            kept.get_or(context, &files, || self.run_grains(&context.on(context.node().clone()), &files));
        self.grains.replace(Some(all.deep_copy()));
        all
    }

    /// What all the functions in `_grains` return, merged. One that fails costs only its own grains.
    fn run_grains(&self, context: &Context, files: &[Rc<File>]) -> Dict {
        let (all, deep) = (Dict::new(), context.config().flag("grains_deep_merge"));
        for file in files {
            let Status::Loaded(module) = self.load(context, Kind::GRAINS, file) else { continue };
            let names = module.names.iter().take(1);
            for name in
                names.flat_map(|name| module.functions.iter().map(move |it| format!("{name}.{}", it.name)))
            {
                match self.call(context, Kind::GRAINS, &name, args![&all]) {
                    Ok(Value::Dict(grains)) if deep => merge::update(&all, &grains, false),
                    Ok(Value::Dict(grains)) => all.update(&grains),
                    Ok(_) => {}
                    Err(error) => log::error!("Failed to load grains defined in grain file {name}: {error}"),
                }
            }
        }
        all
    }

    /// All that the child needs to load a file, which it may have to do again after a crash.
    pub fn address(&self, context: &Context, kind: Kind, file: &File) -> Dict {
        dict! {
            "kind" => kind.folder,
            "stem" => &file.stem,
            "path" => file.path.as_path(),
            "generation" => self.generation.get(),
            "synced" => context.config().path("extension_modules"),
            "utils" => catalog::tree_folders(context.config(), Kind::UTILS),
        }
    }

    fn search(&self, context: &Context, kind: Kind, files: &[Rc<File>], name: &str) -> Result<Option<Found>> {
        let (module_name, function_name) = name.split_once('.').unwrap_or((name, ""));
        let mut candidates: Vec<_> = files.iter().filter(|file| file.may_supply(module_name)).collect();
        candidates.sort_by_key(|file| file.stem != module_name);
        let mut outcome = Ok(None);
        for file in candidates {
            match self.load(context, kind, file) {
                Status::Loaded(module) if module.names.iter().any(|name| name == module_name) => {
                    if let Some(&function) = module.functions.iter().find(|it| it.name == function_name) {
                        return Ok(Some(Found { file: file.clone(), function }));
                    }
                }
                Status::Refused { name, why } if name == module_name || file.stem == module_name => {
                    outcome = Err(why)
                }
                _ => {}
            }
        }
        outcome
    }

    fn tree_files(&self, context: &Context, kind: Kind) -> Files {
        let scan = || catalog::scan(&catalog::tree_folders(context.config(), kind), Origin::Tree).into();
        self.tree.borrow_mut().entry(kind).or_insert_with(scan).clone()
    }

    fn installed_files(&self, context: &Context, kind: Kind) -> Files {
        if let Some(known) = self.installed.borrow().get(&kind) {
            return known.clone();
        }
        let files = self.scan_installed(context, kind).inspect_err(|error| log::error!("{error}"));
        let files: Files = files.unwrap_or_default().into();
        self.installed.borrow_mut().insert(kind, files.clone());
        files
    }

    /// Only the interpreter knows what is installed in it, so it is asked only if the settings name one.
    fn scan_installed(&self, context: &Context, kind: Kind) -> Result<Vec<Rc<File>>> {
        let mut files = Vec::new();
        if kind == Kind::RENDERERS {
            files =
                catalog::scan(&[bundle::unpack(context)?.join("brine_host/renderers")], Origin::Installed);
        }
        let fallback = context.config().flag("salt_fallback");
        if fallback || kind == Kind::UTILS || context.config().given("python_interpreter").is_some() {
            let answer = self.ask(context, list!["folders", kind.folder, kind.setting].into())?;
            let folders = |key| Vec::<PathBuf>::from_value(answer.get(key).unwrap_or_else(|| list![].into()));
            files.extend(catalog::scan(&folders("extensions")?, Origin::Installed));
            if kind == Kind::UTILS {
                files.extend(catalog::scan(&folders("salt")?, Origin::Installed));
            } else if fallback && answer.get("has_salt").is_some_and(|has| has.is_true()) {
                files.extend(catalog::scan(&folders("salt")?, Origin::Salt));
            } else if fallback {
                log::warn!("`salt_fallback` is set, but Salt is not installed in `python_interpreter`");
            }
        }
        Ok(files)
    }

    fn load(&self, context: &Context, kind: Kind, file: &File) -> Status {
        if matches!(*file.status.borrow(), Status::Unread) {
            file.status.replace(Status::Loading);
            let status = self.read(context, kind, file).unwrap_or_else(|error| {
                let shown = file.shown(context);
                let why = error
                    .reword(ErrorKind::Unavailable, |cause| format!("Failed to import {shown}: {cause}"));
                log::log!(
                    if file.origin == Origin::Tree { log::Level::Error } else { log::Level::Debug },
                    "{why}"
                );
                Status::Refused { name: file.stem.clone(), why }
            });
            file.status.replace(status);
        }
        file.status.borrow().clone()
    }

    fn read(&self, context: &Context, kind: Kind, file: &File) -> Result<Status> {
        let answer = self.ask(context, list!["load", self.address(context, kind, file)].into())?;
        let names = Vec::<String>::from_value(answer.get("names").unwrap_or_default())?;
        let Some(functions) = answer.get("functions").and_then(|functions| functions.to_vec()) else {
            let name = names.into_iter().next().unwrap_or_default();
            let reason = answer.get("reason").filter(Value::is_true).map(|reason| format!(": {reason}"));
            let message = format!("'{name}' __virtual__ returned False{}", reason.unwrap_or_default());
            return Ok(Status::Refused { name, why: Error::new(ErrorKind::Unavailable, message) });
        };
        let functions =
            functions.iter().map(|function| self.signatures.entry(function)).collect::<Result<_>>()?;
        Ok(Status::Loaded(Rc::new(Module { names, functions })))
    }

    fn running_interpreter(&self) -> Option<Rc<Interpreter>> {
        self.interpreter.borrow().clone().filter(|interpreter| interpreter.is_alive())
    }

    fn ask(&self, context: &Context, request: Value) -> Result<Value> {
        let interpreter = match self.running_interpreter() {
            Some(interpreter) => interpreter,
            None => Rc::new(Interpreter::start(context)?),
        };
        self.interpreter.replace(Some(interpreter.clone()));
        if let Some(memory) = self.inherited.take() {
            interpreter.ask(self, context, &list!["inherit_context", memory.thaw()].into())?;
        }
        interpreter.ask(self, context, &request)
    }
}

/// Operators must be able to tell which calls still need Salt.
pub fn announce(file: &File, name: &str) {
    if file.origin == Origin::Salt {
        log::warn!("{}", fallback_notice(name));
    }
}

pub fn fallback_notice(name: &str) -> String {
    format!("'{name}' is not built into Brine, and ran from Salt's own code (salt_fallback)")
}
