//! The `saltutil` functions that act on the minion itself.

pub(crate) mod history;
mod jobs;

use std::sync::Arc;

use brine_protocol::{Reply, Request};
use brine_runtime::Node;
use brine_runtime::prelude::*;
use brine_value::Data;

use crate::upstream;

pub static MODULE: Module = Module::new(
    "saltutil",
    &[
        &CLEAR_CACHE,
        &MMODULE,
        &REFRESH_MATCHERS,
        &REFRESH_PILLAR,
        &REGEN_KEYS,
        &REVOKE_AUTH,
        &history::CLEAR_JOB_CACHE,
        &history::FIND_CACHED_JOB,
        &jobs::FIND_JOB,
        &jobs::IS_RUNNING,
        &jobs::KILL_ALL_JOBS,
        &jobs::KILL_JOB,
        &jobs::RUNNING,
        &jobs::SIGNAL_JOB,
        &jobs::TERM_ALL_JOBS,
        &jobs::TERM_JOB,
    ],
)
.aliases(&[("pillar_refresh", &REFRESH_PILLAR)]);

/// The folders of `cachedir` that hold copies. The rest holds the only one, such as the spool and backups.
const COPIES: [&str; 5] = ["extmods", "extrn_files", "files", history::FOLDER, "served"];

/// Renews the minion's copy of its pillar, which `pillar.get` reads and pillar targets match.
/// It always waits for the new copy, whatever `wait` says. `clean_cache` also empties the master's
/// `pillar_cache` for this minion.
///
///     salt '*' saltutil.refresh_pillar
#[function]
pub fn refresh_pillar(
    context: &Context,
    #[default(false)] _wait: Value,
    #[default(30)] _timeout: Value,
    #[default(true)] clean_cache: bool,
) -> Result<bool> {
    let pillar = &context.node().pillar;
    if clean_cache { pillar.refresh_uncached(context) } else { pillar.refresh(context) }?;
    if context.config().text("__cli").as_deref() == Some("salt-call") {
        crate::pillar::refresh_running_minion(context);
    }
    Ok(true)
}

/// Returns `True`. Matchers are built in, so there is nothing to load again.
///
///     salt '*' saltutil.refresh_matchers
#[function]
fn refresh_matchers() -> Result<bool> {
    Ok(true)
}

/// Removes the files that the minion has fetched or synced, and the returns that `cache_jobs` kept.
/// Returns that are still to be delivered stay, and so do the backups of managed files.
///
///     salt '*' saltutil.clear_cache
#[function]
fn clear_cache(context: &Context) -> Result<bool> {
    for name in COPIES {
        context.writer().remove(context.config().path("cachedir").join(name))?;
    }
    context.reload_extensions();
    Ok(true)
}

/// Removes the minion's key pair and its copy of the master's key. When it is next started it makes a new
/// pair, which has to be accepted in place of the old one.
///
///     salt web1 saltutil.regen_keys
#[function]
fn regen_keys(context: &Context) -> Result<()> {
    for name in ["minion.pem", "minion.pub", "minion_master.pub"] {
        context.writer().remove(context.config().path("pki_dir").join(name))?;
    }
    Ok(())
}

/// Has the master delete this minion's key, with its grains, pillar and mine. It gives `False` where the
/// master's `allow_minion_key_revoke` is off.
///
///     salt-call saltutil.revoke_auth
#[function]
fn revoke_auth(context: &Context, #[default(false)] preserve_minion_cache: bool) -> Result<bool> {
    if preserve_minion_cache {
        bail!(Invocation, "Brine does not support preserve_minion_cache: a minion's data goes with its key");
    }
    match upstream(context)?.ask(Request::RevokeKey {})? {
        Reply::Done {} => Ok(true),
        Reply::Refused { message } => {
            log::warn!("{message}");
            Ok(false)
        }
        other => other.unexpected(),
    }
}

/// Calls a function with the `_modules` of one environment of this machine's `file_roots`, which need not
/// have been synced. It is meant for pillar files.
///
///     salt-call saltutil.mmodule base test.ping
#[function]
fn mmodule(context: &Context, saltenv: &str, fun: &str, args: Rest, kwargs: Keywords) -> Result<Value> {
    let mut config = context.config().clone();
    let Some((_, roots)) = config.file_roots().into_iter().find(|(name, _)| &**name == saltenv) else {
        bail!(Invocation, "There is no environment '{saltenv}' in file_roots");
    };
    config
        .set("module_dirs", Data::list(roots.iter().map(|root| root.join("_modules").display().to_string())));
    let node = Node { config: Arc::new(config), ..context.node().clone() };
    let args = Args { positional: args.0, ..Args::from_dict(&kwargs.0) };
    Context::within(node, context.job().clone(), context.call_depth()).call(fun, args)
}
