//! Compiled templates, found by their text, so that none is ever stale.

use std::sync::Arc;

use brine_jinja::{Libraries, Named, Syntax, Template};
use brine_value::{Result, Str};
use foldhash::HashMap;
use parking_lot::{Mutex, MutexGuard};

/// The cache starts afresh once it has this much source, so texts that were edited away do not pile up.
const MAX_SOURCE_BYTES: usize = 16 << 20;

/// What even an empty template costs.
const OVERHEAD_BYTES: usize = 256;

#[derive(Default)]
pub(super) struct Cache(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    by_source: HashMap<Str, Vec<(Syntax, Arc<Template>)>>,
    source_bytes: usize,
}

impl Cache {
    pub fn compile(&self, name: &str, source: &str, syntax: &Syntax) -> Result<Named> {
        let name = Str::from(name);
        if let Some(template) = self.find(source, syntax) {
            return Ok(Named { name, template });
        }
        let source = Str::from(source);
        let compiled = Template::compile(source.clone(), syntax, Libraries(super::LIBRARIES));
        let template = Arc::new(compiled.map_err(|mut error| {
            error.places_mut().iter_mut().for_each(|place| place.file = name.clone());
            error
        })?);
        self.keep(source, syntax.clone(), template.clone());
        Ok(Named { name, template })
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock()
    }

    fn find(&self, source: &str, syntax: &Syntax) -> Option<Arc<Template>> {
        let entries = self.entries();
        let found = entries.by_source.get(source)?.iter().find(|(known, _)| known == syntax);
        found.map(|(_, template)| template.clone())
    }

    fn keep(&self, source: Str, syntax: Syntax, template: Arc<Template>) {
        let mut entries = self.entries();
        if entries.source_bytes > MAX_SOURCE_BYTES {
            *entries = Entries::default();
        }
        entries.source_bytes += source.len() + OVERHEAD_BYTES;
        entries.by_source.entry(source).or_default().push((syntax, template));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_is_shared_only_for_the_same_text_and_options() {
        let cache = Cache::default();
        let compile = |name, source, syntax: &Syntax| cache.compile(name, source, syntax).unwrap().template;
        let (plain, trimming) = (Syntax::default(), Syntax { trim_blocks: true, ..Syntax::default() });
        let first = compile("a", "{{ 1 }}", &plain);
        assert!(Arc::ptr_eq(&first, &compile("b", "{{ 1 }}", &plain)));
        assert!(!Arc::ptr_eq(&first, &compile("a", "{{ 2 }}", &plain)));
        assert!(!Arc::ptr_eq(&first, &compile("a", "{{ 1 }}", &trimming)));
    }

    #[test]
    fn it_stays_bounded() {
        let (cache, filler) = (Cache::default(), "x".repeat(1 << 20));
        for number in 0..20 {
            cache.compile("a", &format!("{number}{filler}"), &Syntax::default()).unwrap();
        }
        assert!(cache.entries().by_source.len() < 17);
    }
}
