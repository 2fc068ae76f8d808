//! The `saltutil` module: refreshing what a minion keeps, and looking for Python in the state tree.

use brine_runtime::prelude::*;
use brine_text::path;

const PYTHON_EXTENSIONS: [&str; 4] = [".py", ".pyx", ".so", ".zip"];

/// Which of the tree's extensions a sync leaves in or out: names with commas between, or a dict by kind.
#[derive(Params)]
struct Filter {
    extmod_whitelist: Option<Value>,
    extmod_blacklist: Option<Value>,
}

impl Filter {
    fn admits(&self, view: &View, kind: &str, name: &str) -> bool {
        let lists_it = |given: &Option<Value>, setting| {
            let names = match given.clone().or_else(|| view.opts().get(setting))? {
                Value::Str(names) => names.split(',').map(Value::from).collect(),
                by_kind => by_kind.get(kind)?.to_vec()?,
            };
            Some(names.contains(&name.into()))
        };
        lists_it(&self.extmod_whitelist, "extmod_whitelist") != Some(false)
            && lists_it(&self.extmod_blacklist, "extmod_blacklist") != Some(true)
    }
}

/// Declares a `sync_` function for each kind of extension, and the module that holds them.
macro_rules! module_with_syncs {
    ($($function:ident $entry:ident $kind:literal,)*) => {
        $(
            /// Checks that the state tree has no Python of this kind, which Brine cannot run, and returns an
            /// empty list. See `saltutil.sync_all`.
            ///
            ///     salt '*' saltutil.sync_modules
            #[function]
            fn $function(view: &View, saltenv: Option<Vec<Str>>, #[default(true)] _refresh: bool, #[group] filter: Filter) -> Result<List> {
                refuse_python(view, &[$kind], saltenv, &filter).map(|()| List::new())
            }
        )*

        /// The key in the answer of `sync_all` after `sync_`, and the folder after `_`.
        const KINDS: &[(&str, &str)] = &[("sync_grains", "grains"), ("sync_sdb", "sdb"), $((stringify!($function), $kind)),*];

        pub static MODULE: Module = Module::new(
            "saltutil",
            &[&SYNC_ALL, &SYNC_GRAINS, &SYNC_SDB, &REFRESH_GRAINS, &REFRESH_MODULES, $(&$entry),*],
        )
        .aliases(&[("sync_outputters", &SYNC_OUTPUT)]);
    };
}

module_with_syncs! {
    sync_beacons SYNC_BEACONS "beacons",
    sync_clouds SYNC_CLOUDS "clouds",
    sync_engines SYNC_ENGINES "engines",
    sync_executors SYNC_EXECUTORS "executors",
    sync_log_handlers SYNC_LOG_HANDLERS "log_handlers",
    sync_matchers SYNC_MATCHERS "matchers",
    sync_modules SYNC_MODULES "modules",
    sync_output SYNC_OUTPUT "output",
    sync_pillar SYNC_PILLAR "pillar",
    sync_proxymodules SYNC_PROXYMODULES "proxy",
    sync_renderers SYNC_RENDERERS "renderers",
    sync_resources SYNC_RESOURCES "resources",
    sync_returners SYNC_RETURNERS "returners",
    sync_serializers SYNC_SERIALIZERS "serializers",
    sync_states SYNC_STATES "states",
    sync_thorium SYNC_THORIUM "thorium",
    sync_tops SYNC_TOPS "tops",
    sync_utils SYNC_UTILS "utils",
    sync_wrapper SYNC_WRAPPER "wrapper",
}

/// The kinds that a master runs itself, so that only a masterless minion syncs them.
const MASTER_KINDS: [&str; 3] = ["pillar", "tops", "wrapper"];

/// Checks `_modules`, `_states`, `_grains` and the like for Python, in `saltenv` or in every environment.
/// Brine cannot run it, so any that `extmod_whitelist` and `extmod_blacklist` leave in is an error that
/// names it. With none there is nothing to copy, and the answer is an empty list for each kind.
/// `refresh` then refreshes the grains and the pillar.
///
///     salt '*' saltutil.sync_all
#[function]
fn sync_all(
    context: &Context,
    saltenv: Option<Vec<Str>>,
    #[default(true)] refresh: bool,
    #[group] filter: Filter,
    #[default(false)] _clean_pillar_cache: bool,
) -> Result<Dict> {
    let is_masterless = context.config().text("file_client").as_deref() == Some("local");
    let (functions, kinds): (Vec<&str>, Vec<&str>) =
        KINDS.iter().copied().filter(|(_, kind)| is_masterless || !MASTER_KINDS.contains(kind)).unzip();
    refuse_python(context, &kinds, saltenv, &filter)?;
    if refresh {
        refresh_grains(context, true, false)?;
    }
    Ok(functions.iter().map(|function| (function.trim_start_matches("sync_"), List::new())).collect())
}

/// As `saltutil.sync_all`, for `_grains` alone.
///
///     salt '*' saltutil.sync_grains
#[function]
fn sync_grains(
    context: &Context,
    saltenv: Option<Vec<Str>>,
    #[default(true)] refresh: bool,
    #[group] filter: Filter,
    #[default(false)] _clean_pillar_cache: bool,
) -> Result<List> {
    refuse_python(context, &["grains"], saltenv, &filter)?;
    if refresh {
        refresh_grains(context, true, false)?;
    }
    Ok(List::new())
}

/// As `saltutil.sync_all`, for `_sdb` alone.
///
///     salt '*' saltutil.sync_sdb
#[function]
fn sync_sdb(view: &View, saltenv: Option<Vec<Str>>, #[group] filter: Filter) -> Result<List> {
    refuse_python(view, &["sdb"], saltenv, &filter).map(|()| List::new())
}

fn refuse_python(view: &View, kinds: &[&str], saltenv: Option<Vec<Str>>, filter: &Filter) -> Result<()> {
    let environments = match saltenv {
        Some(names) => names.iter().flat_map(|names| names.split(',')).map(str::to_owned).collect(),
        None => view.files().environments()?,
    };
    let mut found = Vec::new();
    for environment in environments {
        for file in view.files().list(&environment, "_")?.files {
            let Some((folder, inner)) = file.split_once('/') else { continue };
            let (kind, (name, extension)) =
                (folder.strip_prefix('_').unwrap_or(folder), path::split_extension(inner));
            if kinds.contains(&kind)
                && PYTHON_EXTENSIONS.contains(&extension)
                && filter.admits(view, kind, &name.replace('/', "."))
            {
                found.push(format!("{environment}:{file}"));
            }
        }
    }
    if found.is_empty() {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Execution,
        format!("Brine cannot run the Python in the state tree: {}", found.join(", ")),
    )
    .with_hint("to go on without these, list them in `extmod_blacklist`"))
}

/// Makes later jobs work the grains out afresh, and the pillar too unless `refresh_pillar=False`.
///
///     salt '*' saltutil.refresh_grains
#[function]
fn refresh_grains(
    context: &Context,
    #[default(true)] refresh_pillar: bool,
    #[default(false)] _clean_pillar_cache: bool,
) -> Result<bool> {
    context.node().grains.refresh();
    if refresh_pillar {
        context.node().pillar.refresh(context)?;
    }
    Ok(true)
}

/// Returns `True`. There is nothing to reload, as each call checks afresh whether its module works here.
///
///     salt '*' saltutil.refresh_modules
#[function]
fn refresh_modules(_kwargs: Keywords) -> Result<bool> {
    Ok(true)
}
