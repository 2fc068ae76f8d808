//! Files and lists that come from elsewhere. Only a real run may download them.

use brine_runtime::prelude::*;

/// Copies a `salt://` file or a URL to this machine, and returns its path.
pub fn fetch(context: &Context, source: &str, saltenv: Option<Str>) -> Result<Option<String>> {
    let path = context.call("cp.cache_file", args![source, saltenv.unwrap_or_else(|| context.saltenv())])?;
    Ok(path.as_str().filter(|path| !path.is_empty()).map(Into::into))
}

/// Whether [`at_hand`] can tell if the source exists.
pub fn needs_no_download(source: &str) -> bool {
    source.starts_with('/') || (source.starts_with("salt://") && !source.contains('?'))
}

/// The path of a source that needs no download.
pub fn at_hand(view: &View, source: &str) -> Result<Option<String>> {
    let Some(path) = source.strip_prefix("salt://") else {
        return Ok(source.starts_with('/').then(|| source.into()));
    };
    Ok(view.files().fetch(&view.saltenv(), path)?.map(|file| file.local_path.to_string_lossy().into()))
}

/// For a state that can only be sure after a download. A dry run reports `guess`, which was planned
/// from what is at hand; a real one downloads and plans again.
pub fn after_fetching(guess: Plan, replan: impl FnOnce(&Context) -> Result<Plan> + 'static) -> Plan {
    let (preview, expected) = guess.preview();
    Plan::change(preview, move |context| replan(context)?.apply(context)).creating(expected)
}
