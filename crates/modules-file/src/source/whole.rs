//! A source read into memory, for states of other crates that install it in a way of their own.

use brine_runtime::prelude::*;

use super::checksum::Names;
use super::web::Policy;
use super::{SourceArguments, template};

/// The arguments of `file.managed` that have these names.
pub struct WholeSource {
    pub source: Value,
    pub source_hash: Value,
    pub source_hash_name: Option<Str>,
    pub template: Option<Str>,
    pub context: Value,
    pub defaults: Value,
}

impl WholeSource {
    /// Fetches, verifies and renders it. A template also sees `variables`.
    pub fn read(self, view: &View, variables: Dict) -> Result<Vec<u8>> {
        let Self { source, source_hash, source_hash_name, .. } = self;
        let arguments = SourceArguments { source, source_hash, source_hash_name };
        let (source, source_hash) = arguments.choose(view, &view.saltenv(), Policy::default())?;
        if source.is_web() && !source_hash.is_true() {
            return Err(source.unverifiable());
        }
        let source_hash_name = arguments.source_hash_name.as_deref();
        let names = Names { source_hash_name, target: "", source: &source.url };
        let mut content = source.verified(view, &source_hash, &names)?;
        if let Some(engine) = self.template {
            variables.update(&template::variables(&self.defaults, &self.context)?);
            content = template::rendered(view, &engine, &source, content, variables)?;
        }
        Ok(content.bytes()?.into_owned())
    }
}
