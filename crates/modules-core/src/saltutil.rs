//! The `saltutil` module: refreshing what a minion keeps, and syncing the Python in the state tree.

mod sync;

use brine_runtime::prelude::*;

use self::sync::Offer;
pub use self::sync::SyncFilter;

/// Declares a `sync_` function for each kind of extension, and the module that holds them.
macro_rules! module_with_syncs {
    ($($function:ident $entry:ident $kind:literal $refresh:tt,)*) => {
        $(
            /// As `saltutil.sync_all`, for one kind of module.
            ///
            ///     salt '*' saltutil.sync_modules
            #[function]
            fn $function(context: &Context, saltenv: Option<Vec<Str>>, #[default($refresh)] _refresh: bool, #[group] filter: SyncFilter) -> Result<Vec<String>> {
                sync_kind(context, $kind, saltenv, &filter)
            }
        )*

        /// The key in the answer of `sync_all` after `sync_`, and the folder after `_`.
        const KINDS: &[(&str, &str)] = &[("sync_grains", "grains"), ("sync_pillar", "pillar"), ("sync_sdb", "sdb"), $((stringify!($function), $kind)),*];

        pub static MODULE: Module = Module::new(
            "saltutil",
            &[&SYNC_ALL, &SYNC_GRAINS, &SYNC_PILLAR, &SYNC_SDB, &LIST_EXTMODS, &REFRESH_GRAINS, &REFRESH_MODULES, $(&$entry),*],
        )
        .aliases(&[("sync_outputters", &SYNC_OUTPUT)]);
    };
}

// The last word is the default of `refresh`, which changes nothing here: each job loads its Python afresh.
module_with_syncs! {
    sync_beacons SYNC_BEACONS "beacons" true,
    sync_clouds SYNC_CLOUDS "clouds" true,
    sync_engines SYNC_ENGINES "engines" false,
    sync_executors SYNC_EXECUTORS "executors" true,
    sync_log_handlers SYNC_LOG_HANDLERS "log_handlers" true,
    sync_matchers SYNC_MATCHERS "matchers" false,
    sync_modules SYNC_MODULES "modules" true,
    sync_output SYNC_OUTPUT "output" true,
    sync_proxymodules SYNC_PROXYMODULES "proxy" false,
    sync_renderers SYNC_RENDERERS "renderers" true,
    sync_resources SYNC_RESOURCES "resources" true,
    sync_returners SYNC_RETURNERS "returners" true,
    sync_serializers SYNC_SERIALIZERS "serializers" true,
    sync_states SYNC_STATES "states" true,
    sync_thorium SYNC_THORIUM "thorium" false,
    sync_tops SYNC_TOPS "tops" true,
    sync_utils SYNC_UTILS "utils" true,
    sync_wrapper SYNC_WRAPPER "wrapper" true,
}

/// The kinds that a master runs itself, so that only a masterless minion syncs them.
const MASTER_KINDS: [&str; 3] = ["pillar", "tops", "wrapper"];

/// Copies the tree's `_{kind}` to the `extension_modules` of `context`, a minion's or a master's, and names
/// what it copied. With no `saltenv`, it reads the environments that the top file gives the context's id.
pub fn sync_kind(
    context: &Context,
    kind: &str,
    saltenv: Option<Vec<Str>>,
    filter: &SyncFilter,
) -> Result<Vec<String>> {
    Offer::of(context, saltenv)?.sync(context, kind, filter)
}

fn renew_pillar(context: &Context, cleans_cache: bool) -> Result<()> {
    let pillar = &context.node().pillar;
    if cleans_cache { pillar.refresh_uncached(context) } else { pillar.refresh(context) }
}

fn is_masterless(view: &View) -> bool {
    view.config().text("file_client").as_deref() == Some("local")
}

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
    #[group] filter: SyncFilter,
    #[default(false)] clean_pillar_cache: bool,
) -> Result<Dict> {
    let is_masterless = is_masterless(context);
    let (offer, copied) = (Offer::of(context, saltenv)?, Dict::new());
    for (function, kind) in KINDS.iter().filter(|(_, kind)| is_masterless || !MASTER_KINDS.contains(kind)) {
        copied.insert(function.trim_start_matches("sync_"), offer.sync(context, kind, &filter)?);
    }
    if refresh {
        refresh_grains(context, true, clean_pillar_cache)?;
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
    #[group] filter: SyncFilter,
    #[default(false)] clean_pillar_cache: bool,
) -> Result<Vec<String>> {
    let copied = sync_kind(context, "grains", saltenv, &filter)?;
    if refresh {
        refresh_grains(context, true, clean_pillar_cache)?;
    }
    Ok(copied)
}

/// As `saltutil.sync_all`, for `_sdb` alone.
///
///     salt '*' saltutil.sync_sdb
#[function]
fn sync_sdb(
    context: &Context,
    saltenv: Option<Vec<Str>>,
    #[group] filter: SyncFilter,
) -> Result<Vec<String>> {
    sync_kind(context, "sdb", saltenv, &filter)
}

/// As `saltutil.sync_all`, for `_pillar` alone, on a masterless minion.
///
///     salt-call --local saltutil.sync_pillar
#[function]
fn sync_pillar(
    context: &Context,
    saltenv: Option<Vec<Str>>,
    #[default(true)] refresh: bool,
    #[group] filter: SyncFilter,
    #[default(false)] clean_pillar_cache: bool,
) -> Result<Vec<String>> {
    if !is_masterless(context) {
        bail!(Execution, "Pillar modules can only be synced to masterless minions");
    }
    let copied = sync_kind(context, "pillar", saltenv, &filter)?;
    if refresh {
        renew_pillar(context, clean_pillar_cache)?;
    }
    Ok(copied)
}

/// Lists the modules that have been synced to this minion, by kind.
///
///     salt '*' saltutil.list_extmods
#[function]
fn list_extmods(view: &View) -> Result<Dict> {
    Ok(sync::synced(view))
}

/// Makes later jobs work the grains out afresh, and the pillar too unless `refresh_pillar=False`.
///
///     salt '*' saltutil.refresh_grains
#[function]
fn refresh_grains(
    context: &Context,
    #[default(true)] refresh_pillar: bool,
    #[default(false)] clean_pillar_cache: bool,
) -> Result<bool> {
    context.node().grains.refresh();
    context.reload_extensions();
    if refresh_pillar {
        // The master must hear the new grains, and not this job's.
        renew_pillar(&context.on(context.node().clone()), clean_pillar_cache)?;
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
