//! The `fileserver` runner: what the master serves, and its copies of git remotes.

use brine_fileserver::{Backend, Layers, Purpose, Remote, update_all};
use brine_protocol::client::{Answer, Command};
use brine_runtime::prelude::*;
use brine_runtime::{FileServer, Listing};
use brine_text::glob;
use brine_value::{Data, FromValue};

pub static MODULE: Module = Module::new(
    "fileserver",
    &[
        &CLEAR_CACHE,
        &CLEAR_FILE_LIST_CACHE,
        &CLEAR_LOCK,
        &DIR_LIST,
        &DRIFT,
        &EMPTY_DIR_LIST,
        &ENVS,
        &FILE_LIST,
        &LOCK,
        &SYMLINK_LIST,
        &UPDATE,
    ],
);

/// A list, or one text with commas.
fn names(given: Option<Vec<Str>>) -> Vec<Str> {
    given.iter().flatten().flat_map(|names| names.split(',')).map(Str::from).collect()
}

fn backends(view: &View, backend: Option<Vec<Str>>) -> Vec<Backend> {
    Backend::select(view.config(), &names(backend))
}

fn server(view: &View, backend: Option<Vec<Str>>) -> Layers {
    Layers(backends(view, backend).iter().map(|backend| backend.open(view.config())).collect())
}

fn listing(view: &View, saltenv: &Value, backend: Option<Vec<Str>>) -> Result<Listing> {
    server(view, backend).list(&saltenv.to_str(), "")
}

fn remotes(view: &View, backend: Option<Vec<Str>>) -> Result<Vec<Remote>> {
    let has_git = backends(view, backend).contains(&Backend::Git);
    if has_git { Remote::all(view.config(), Purpose::Files) } else { Ok(Vec::new()) }
}

/// Lists the environments. `backend` names some backends or, each after a minus, leaves some out.
/// With `sources`, the answer is by backend.
///
///     salt-run fileserver.envs backend=-roots
#[function]
fn envs(view: &View, backend: Option<Vec<Str>>, #[default(false)] sources: bool) -> Result<Value> {
    if !sources {
        return server(view, backend).environments().map(Value::from);
    }
    let of =
        |backend: &Backend| backend.open(view.config()).environments().map(|names| (backend.name(), names));
    backends(view, backend).iter().map(of).collect::<Result<Dict>>().map(Value::from)
}

/// Lists the state and pillar trees that differ between a cluster's masters, with the masters that agree and the
/// files that differ. Each master looks at its own every `loop_interval`.
///
///     salt-run fileserver.drift
#[function]
fn drift(view: &View) -> Result<Value> {
    match crate::ask(view, Command::AskDuty { name: "trees".into(), request: Data::None })?
        .next()
        .transpose()?
    {
        Some(Answer::Data { data }) => Ok(data.thaw()),
        _ => bail!(Execution, "The master did not compare the trees"),
    }
}

/// Lists the files of an environment.
///
///     salt-run fileserver.file_list saltenv=dev backend=gitfs
#[function]
fn file_list(
    view: &View,
    #[default("base")] saltenv: Value,
    backend: Option<Vec<Str>>,
) -> Result<Vec<String>> {
    Ok(listing(view, &saltenv, backend)?.files)
}

/// Lists the folders of an environment.
///
///     salt-run fileserver.dir_list
#[function]
fn dir_list(
    view: &View,
    #[default("base")] saltenv: Value,
    backend: Option<Vec<Str>>,
) -> Result<Vec<String>> {
    Ok(listing(view, &saltenv, backend)?.directories)
}

/// Lists the empty folders of an environment. Git has none.
///
///     salt-run fileserver.empty_dir_list
#[function]
fn empty_dir_list(
    view: &View,
    #[default("base")] saltenv: Value,
    backend: Option<Vec<Str>>,
) -> Result<Vec<String>> {
    Ok(listing(view, &saltenv, backend)?.empty_directories)
}

/// Gives the links of an environment, each with its target.
///
///     salt-run fileserver.symlink_list
#[function]
fn symlink_list(view: &View, #[default("base")] saltenv: Value, backend: Option<Vec<Str>>) -> Result<Dict> {
    Ok(listing(view, &saltenv, backend)?.symlinks.into_iter().collect())
}

/// Fetches the gitfs remotes, or those whose `name` is in `remotes`. One that fails is logged.
///
///     salt-run fileserver.update backend=gitfs remotes=states,formulas
#[function]
fn update(context: &Context, backend: Option<Vec<Str>>, kwargs: Keywords) -> Result<bool> {
    if let Some(unknown) = kwargs.0.keys().iter().find(|name| name.as_str() != Some("remotes")) {
        bail!(Signature, "update() got an unexpected keyword argument '{unknown}'");
    }
    let wanted = names(FromValue::from_value(kwargs.0.get("remotes").unwrap_or_default())?);
    let is_wanted =
        |remote: &&Remote| wanted.is_empty() || remote.text("name").is_some_and(|it| wanted.contains(&it));
    update_all(remotes(context, backend)?.iter().filter(is_wanted));
    Ok(true)
}

/// Removes the master's copies of the gitfs remotes. They are fetched again when they are next needed.
///
///     salt-run fileserver.clear_cache
#[function]
fn clear_cache(context: &Context, backend: Option<Vec<Str>>) -> Result<Value> {
    let clear = || context.writer().remove(Purpose::Files.folder(context.config()));
    let sentence = |_: bool| "The gitfs fileserver cache was successfully cleared".to_owned();
    let outcome = backends(context, backend).contains(&Backend::Git).then(|| clear().map(sentence));
    Ok(summary(outcome, "cleared", "No cache was cleared"))
}

/// Answers that nothing was cleared, since Brine lists files afresh each time.
///
///     salt-run fileserver.clear_file_list_cache
#[function]
fn clear_file_list_cache(_view: &View, _saltenv: Option<Value>, _backend: Option<Value>) -> Result<Dict> {
    Ok(Dict::new())
}

/// Stops the fetching of gitfs remotes, or of those whose URL matches the glob `remote`.
///
///     salt-run fileserver.lock remote='*formula*'
#[function]
fn lock(context: &Context, backend: Option<Vec<Str>>, remote: Option<&str>) -> Result<Value> {
    Ok(summary(set_locks(context, backend, remote, true)?, "locked", "No locks were set"))
}

/// Undoes `fileserver.lock`.
///
///     salt-run fileserver.clear_lock
#[function]
fn clear_lock(context: &Context, backend: Option<Vec<Str>>, remote: Option<&str>) -> Result<Value> {
    Ok(summary(set_locks(context, backend, remote, false)?, "cleared", "No locks were removed"))
}

fn set_locks(
    context: &Context,
    backend: Option<Vec<Str>>,
    pattern: Option<&str>,
    is_locked: bool,
) -> Result<Vec<Result<String>>> {
    let mut remotes = remotes(context, backend)?;
    remotes.retain(|remote| pattern.is_none_or(|pattern| glob::matches(pattern, &remote.url)));
    let machine = context.grains().get("machine_id").unwrap_or_else(|| "no_machine_id_available".into());
    let verb = if is_locked { "Set" } else { "Removed" };
    let set = |remote: &Remote| {
        let sentence =
            format!("{verb} update lock for gitfs remote '{}' on machine_id '{machine}'", remote.id);
        remote.set_locked(is_locked).map(|has_changed| has_changed.then_some(sentence)).transpose()
    };
    Ok(remotes.iter().filter_map(set).collect())
}

/// The sentences under `key` and the failures under `errors`, or `otherwise` if there are neither.
fn summary(outcomes: impl IntoIterator<Item = Result<String>>, key: &str, otherwise: &str) -> Value {
    let (done, errors) = (List::new(), List::new());
    for outcome in outcomes {
        match outcome {
            Ok(sentence) => done.push(sentence),
            Err(error) => errors.push(error.to_string()),
        }
    }
    let lists: Dict =
        [(key, done), ("errors", errors)].into_iter().filter(|(_, list)| !list.is_empty()).collect();
    if lists.is_empty() { otherwise.into() } else { lists.into() }
}
