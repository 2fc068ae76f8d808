//! Keeps the file server told of what a run will read, and of what it changes.

use brine_runtime::View;
use brine_value::Value;

use crate::compile::Chunk;

/// Names the files that a state takes from `salt://`, so that they can travel together.
pub(super) fn announce(view: &View, chunk: &Chunk) {
    let Some(sources) = chunk.low.get("source") else { return };
    for source in sources.one_or_many() {
        let Some(url) = source.as_str().and_then(|url| url.strip_prefix("salt://")) else { continue };
        let own = chunk.low.get("saltenv").filter(Value::is_true).or_else(|| chunk.low.get("__env__"));
        let own = own.map_or_else(|| view.saltenv(), |name| name.to_str());
        let (path, saltenv) = url.rsplit_once("?saltenv=").unwrap_or((url, &*own));
        view.files().expect(saltenv, path.trim_start_matches('/'));
    }
}

/// On the master's own machine, a state may write the files that later ones are served.
pub(super) fn note_change(view: &View, chunk: &Chunk) {
    view.files().note_change((&*chunk.module == "file").then_some(&*chunk.name));
}
