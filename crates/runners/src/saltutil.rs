//! The `saltutil` runner: copying the state tree's Python to the master.

use brine_modules_core::{SyncFilter, sync_kind};
use brine_runtime::prelude::*;

#[derive(Params)]
struct Wanted {
    #[default("base")]
    saltenv: Vec<Str>,
    #[group]
    filter: SyncFilter,
}

impl Wanted {
    fn sync(&self, context: &Context, kind: &str) -> Result<Vec<String>> {
        sync_kind(context, kind, Some(self.saltenv.clone()), &self.filter)
    }
}

/// Declares a `sync_` function for each folder of a tree, and the module that holds them.
macro_rules! module_with_syncs {
    ($($function:ident $entry:ident $folder:literal,)*) => {
        $(
            /// As `saltutil.sync_all`, for one kind of module.
            ///
            ///     salt-run saltutil.sync_runners
            #[function]
            fn $function(context: &Context, #[group] wanted: Wanted) -> Result<Vec<String>> {
                wanted.sync(context, $folder)
            }
        )*

        const FOLDERS: &[&str] = &[$($folder),*];

        pub static MODULE: Module = Module::new("saltutil", &[&SYNC_ALL, $(&$entry),*]);
    };
}

module_with_syncs! {
    sync_cache SYNC_CACHE "cache",
    sync_clouds SYNC_CLOUDS "clouds",
    sync_eauth_tokens SYNC_EAUTH_TOKENS "tokens",
    sync_engines SYNC_ENGINES "engines",
    sync_executors SYNC_EXECUTORS "executors",
    sync_fileserver SYNC_FILESERVER "fileserver",
    sync_grains SYNC_GRAINS "grains",
    sync_modules SYNC_MODULES "modules",
    sync_output SYNC_OUTPUT "output",
    sync_pillar SYNC_PILLAR "pillar",
    sync_proxymodules SYNC_PROXYMODULES "proxy",
    sync_queues SYNC_QUEUES "queues",
    sync_renderers SYNC_RENDERERS "renderers",
    sync_returners SYNC_RETURNERS "returners",
    sync_roster SYNC_ROSTER "roster",
    sync_runners SYNC_RUNNERS "runners",
    sync_sdb SYNC_SDB "sdb",
    sync_serializers SYNC_SERIALIZERS "serializers",
    sync_states SYNC_STATES "states",
    sync_thorium SYNC_THORIUM "thorium",
    sync_tops SYNC_TOPS "tops",
    sync_utils SYNC_UTILS "utils",
    sync_wheel SYNC_WHEEL "wheel",
    sync_wrapper SYNC_WRAPPER "wrapper",
}

/// Copies the tree's `_runners`, `_pillar`, `_modules` and the like to where the master loads them from,
/// removes those that the tree no longer has, and lists what it copied.
///
///     salt-run saltutil.sync_all saltenv=base,dev
#[function]
fn sync_all(context: &Context, #[group] wanted: Wanted) -> Result<Dict> {
    let key = |folder| if folder == "proxy" { "proxymodules" } else { folder };
    FOLDERS.iter().map(|&folder| Ok((key(folder), wanted.sync(context, folder)?))).collect()
}
