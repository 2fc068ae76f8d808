//! The `saltutil` module: refreshing what a minion keeps, and syncing the Python in the state tree.

mod sync;

use brine_runtime::prelude::*;

use self::sync::{Filter, Offer};

/// Declares a `sync_` function for each kind of extension, and the module that holds them.
macro_rules! module_with_syncs {
    ($($function:ident $entry:ident $kind:literal,)*) => {
        $(
            /// As `saltutil.sync_all`, for one kind of module.
            ///
            ///     salt '*' saltutil.sync_modules
            #[function]
            fn $function(context: &Context, saltenv: Option<Vec<Str>>, #[default(true)] _refresh: bool, #[group] filter: Filter) -> Result<Vec<String>> {
                Offer::of(context, saltenv)?.sync(context, $kind, &filter)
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

/// Copies the tree's `_modules`, `_states`, `_grains` and the like to this minion, removes those that the
/// tree no longer has, and lists what it copied. It reads `saltenv`, or else the environments that the top
/// file gives this minion. `refresh` then refreshes the grains and the pillar.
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
    let (offer, copied) = (Offer::of(context, saltenv)?, Dict::new());
    for (function, kind) in KINDS.iter().filter(|(_, kind)| is_masterless || !MASTER_KINDS.contains(kind)) {
        copied.insert(function.trim_start_matches("sync_"), offer.sync(context, kind, &filter)?);
    }
    if refresh {
        refresh_grains(context, true, false)?;
    }
    Ok(copied)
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
) -> Result<Vec<String>> {
    let copied = Offer::of(context, saltenv)?.sync(context, "grains", &filter)?;
    if refresh {
        refresh_grains(context, true, false)?;
    }
    Ok(copied)
}

/// As `saltutil.sync_all`, for `_sdb` alone.
///
///     salt '*' saltutil.sync_sdb
#[function]
fn sync_sdb(context: &Context, saltenv: Option<Vec<Str>>, #[group] filter: Filter) -> Result<Vec<String>> {
    Offer::of(context, saltenv)?.sync(context, "sdb", &filter)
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

/// Makes this job load the tree's Python afresh. Every later job does so anyway.
///
///     salt '*' saltutil.refresh_modules
#[function]
fn refresh_modules(view: &View, _kwargs: Keywords) -> Result<bool> {
    view.reload_extensions();
    Ok(true)
}
