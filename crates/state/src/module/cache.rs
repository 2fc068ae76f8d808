//! `cache=True`: running again what an earlier run compiled.

use std::path::PathBuf;

use brine_runtime::prelude::*;

use super::session::{Answer, Session};
use crate::compile::High;
use crate::store;

const SUFFIX: &str = ".cache.brine";

/// Rendered states hold secrets, so none are stored until some run asks for it. From then on every run
/// keeps the copy fresh, until `state.clear_cache`.
pub struct Cache<'a> {
    session: &'a Session,
    path: PathBuf,
}

impl<'a> Cache<'a> {
    pub fn new(session: &'a Session) -> Result<Self> {
        let name = session.option("cache_name").map_or_else(|| "highstate".into(), |name| name.to_str());
        if name.contains(['/', '\0']) {
            bail!(Invocation, "'cache_name' is a name, not a path: {name:?}");
        }
        Ok(Self { session, path: session.context.config().path("cachedir").join(format!("{name}{SUFFIX}")) })
    }

    pub fn or_gather(&self, gather: impl FnOnce() -> Answer<High>) -> Answer<High> {
        let is_wanted = self.session.option("cache").is_some();
        if is_wanted && let Some(stored) = store::read(&self.path)? {
            return Ok(High::from_data(&stored.into()));
        }
        let high = gather()?;
        if !high.is_empty() && (is_wanted || self.path.exists()) {
            store::write(&self.session.context, &self.path, &high.to_dict())?;
        }
        Ok(high)
    }
}

/// Removes what `cache=True` stored, and lists those files.
///
///     salt '*' state.clear_cache
#[function]
pub fn clear_cache(context: &Context) -> Result<Vec<String>> {
    let directory = context.config().path("cachedir");
    let mut names = store::names_in(&directory)?;
    names.retain(|name| name.ends_with(SUFFIX));
    for name in &names {
        context.writer().remove(directory.join(name))?;
    }
    Ok(names)
}
