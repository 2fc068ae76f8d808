//! Keeps templates from running anything but functions that are known to only read.
//!
//! Every call by name passes the registry's extensions first, a call that one function makes of another too.
//! The guard takes that seat, and answers for each function that is not listed here.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, LazyLock};

use brine_runtime::{Context, Extensions, Function, Kind, Lookup, Param, ParamKind, Plan};
use brine_value::{Args, Data, Dict, Error, ErrorKind, Result, Value};

use crate::names::{Names, Standing};

/// Their answers come from their arguments, the grains, the pillar, the settings and the roots alone.
#[rustfmt::skip]
const PURE: &[(&str, &[&str])] = &[
    ("config", &["backup_mode", "dot_vals", "get", "items", "manage_mode", "merge", "option", "valid_fileproto"]),
    ("cp", &["envs", "list_master", "list_master_dirs", "list_master_symlinks", "list_states"]),
    ("defaults", &["deepcopy", "get", "merge", "update"]),
    ("file", &["basename", "dirname", "join", "normpath", "pardir"]),
    ("grains", &["equals", "fetch", "filter_by", "get", "has_value", "item", "items", "ls"]),
    ("hashutil", &["base64_b64decode", "base64_b64encode", "base64_decodestring", "base64_encodestring", "digest",
        "hmac_compute", "hmac_signature", "md5_digest", "sha256_digest", "sha512_digest"]),
    ("jinja", &["import_json", "import_yaml", "load_map"]),
    ("log", &["critical", "debug", "error", "exception", "info", "warning"]),
    ("match", &["compound", "filter_by", "glob", "grain", "grain_pcre", "ifelse", "ipcidr", "list", "pcre", "pillar",
        "pillar_pcre", "search_by"]),
    ("network", &["calc_net", "convert_cidr", "ip_in_subnet", "is_loopback", "is_private", "reverse_ip"]),
    ("pillar", &["data", "fetch", "file_exists", "filter_by", "get", "item", "items", "keys", "ls", "obfuscate", "raw"]),
    ("random", &["get_str", "hash", "rand_int", "sample", "seed", "shuffle", "str_encode"]),
    ("slsutil", &["banner", "boolstr", "deserialize", "dir_exists", "file_exists", "findup", "merge", "merge_all",
        "path_exists", "renderer", "serialize", "update"]),
    ("test", &["arg", "echo", "false", "ping", "rand_str", "random_hash", "true", "version"]),
];

/// As pure, for a `salt://` path.
const SERVED: [&str; 4] = ["cp.cache_file", "cp.get_file_str", "cp.hash_file", "cp.stat_file"];

/// Functions and filters that only look at the linting host, where a minion may see otherwise.
#[rustfmt::skip]
const LOOKING: [&str; 11] = [
    "cmd.has_exec", "cmd.which", "cmd.which_bin", "file.directory_exists", "file.file_exists", "file.is_link",
    "file.path_exists_glob", "is_bin_file", "is_empty", "is_text_file", "which",
];

/// External pillars that only read files.
const PURE_PILLARS: [&str; 2] = ["file_tree.ext_pillar", "stack.ext_pillar"];

/// The sentence of an error for something that was not run begins so.
pub const WITHHELD: &str = "lint does not run ";

static STAND_IN: LazyLock<Function> = LazyLock::new(|| {
    Function::extension("stand_in", "", None, vec![Param { name: "kwargs", kind: ParamKind::Keywords }])
});

/// What the templates of one context have asked for since this was last emptied.
#[derive(Default)]
pub struct Calls {
    pub withheld: RefCell<Option<String>>,
    pub last_unknown: RefCell<Option<String>>,
    pub has_looked_at_host: Cell<bool>,
}

pub struct Guard {
    pub names: Arc<Names>,
    /// With it, templates may run anything that Brine or the tree has.
    pub python: Option<Box<dyn Extensions>>,
}

fn is_pure(name: &str) -> bool {
    let (module, function) = name.split_once('.').unwrap_or_default();
    PURE.iter().any(|(known, functions)| *known == module && functions.contains(&function))
}

fn withhold(context: &Context, what: String) -> Error {
    let error = Error::new(ErrorKind::Execution, format!("{WITHHELD}{what}"));
    context.cache::<Calls>().withheld.replace(Some(what));
    error
}

/// For [`brine_render::FilterGate`].
pub fn admit_filter(context: &Context, filter: &str) -> Result<()> {
    context.cache::<Calls>().has_looked_at_host.set(true);
    if LOOKING.contains(&filter) { Ok(()) } else { Err(withhold(context, format!("the filter '{filter}'"))) }
}

impl Guard {
    fn find_function(&self, context: &Context, name: &str, standing: Standing) -> Option<&'static Function> {
        match standing {
            Standing::BuiltIn(_) if is_pure(name) => None,
            Standing::Unknown => {
                context.cache::<Calls>().last_unknown.replace(Some(name.into()));
                None
            }
            _ => Some(&STAND_IN),
        }
    }

    fn call_built_in(
        &self,
        context: &Context,
        function: &'static Function,
        name: &str,
        args: Args,
    ) -> Result<Value> {
        let path = args.positional.first().or(args.get("path")).and_then(Value::as_str);
        let served = path.filter(|_| SERVED.contains(&name)).and_then(|path| path.strip_prefix("salt://"));
        if let Some(path) = served.filter(|_| name == "cp.cache_file") {
            // The original does as well as a copy, and nothing is written.
            let own = args.positional.get(1).or(args.get("saltenv")).filter(|name| name.is_true());
            let own = own.map_or_else(|| context.saltenv(), Value::to_str);
            let (path, saltenv) = path.rsplit_once("?saltenv=").unwrap_or((path, &own));
            return Ok(context.files().fetch(saltenv, path)?.map_or(false.into(), |it| it.local_path.into()));
        }
        if served.is_none() {
            if !LOOKING.contains(&name) && self.python.is_none() {
                return Err(withhold(context, format!("'{name}'")));
            }
            context.cache::<Calls>().has_looked_at_host.set(true);
        }
        context.call_with(function, name, args)
    }
}

impl Extensions for Guard {
    fn find(&self, context: &Context, kind: Kind, name: &str, is_built_in: bool) -> Lookup {
        let standing = self.names.standing(kind, name);
        Ok(match (kind, standing, &self.python) {
            // Whether or not it works on this host.
            (Kind::STATES, Standing::BuiltIn(function), _) => Some(function),
            (Kind::STATES, Standing::Custom | Standing::SaltOnly, _) => Some(&STAND_IN),
            (Kind::STATES, ..) => None,
            (Kind::MODULES, Standing::Custom, Some(python))
            | (Kind::PILLAR | Kind::RENDERERS, _, Some(python)) => {
                return python.find(context, kind, name, is_built_in);
            }
            (Kind::MODULES, ..) => self.find_function(context, name, standing),
            (Kind::PILLAR, Standing::BuiltIn(_), _) if PURE_PILLARS.contains(&name) => None,
            (Kind::RENDERERS, Standing::SaltOnly, _) if is_built_in => None,
            (Kind::RENDERERS, Standing::Unknown, _) => None,
            _ => Some(&STAND_IN),
        })
    }

    /// Every module is said to exist, so that `salt.a.b` is judged by its full name, as `salt['a.b']` is.
    fn list(&self, _: &Context, _: Kind, prefix: &str) -> Vec<(String, &'static Function)> {
        Vec::from_iter(prefix.ends_with('.').then(|| (prefix.to_owned(), &*STAND_IN)))
    }

    fn call(&self, context: &Context, kind: Kind, name: &str, args: Args) -> Result<Value> {
        let module = name.split('.').next().unwrap_or_default();
        let what = match (kind, self.names.standing(kind, name), &self.python) {
            (Kind::MODULES, Standing::BuiltIn(function), _) => {
                return self.call_built_in(context, function, name, args);
            }
            (Kind::MODULES, Standing::SaltOnly, _) => format!("'{name}', which Brine lacks"),
            (.., Some(python)) => return python.call(context, kind, name, args),
            (Kind::RENDERERS, ..) => format!("the renderer '{module}'"),
            (Kind::PILLAR, ..) => format!("the external pillar '{module}'"),
            _ => format!("the custom function '{name}'"),
        };
        Err(withhold(context, what))
    }

    fn plan(&self, _: &Context, name: &str, _: Args) -> Plan {
        Plan::failed(format!("{WITHHELD}'{name}'"))
    }

    fn grains(&self, context: &Context) -> Dict {
        self.python.as_ref().map(|python| python.grains(context)).unwrap_or_default()
    }

    fn reload(&self, context: &Context) {
        self.python.iter().for_each(|python| python.reload(context));
    }

    fn memory(&self, context: &Context) -> Option<Data> {
        self.python.as_ref()?.memory(context)
    }

    fn inherit(&self, context: &Context, memory: Data) {
        if let Some(python) = &self.python {
            python.inherit(context, memory);
        }
    }
}
