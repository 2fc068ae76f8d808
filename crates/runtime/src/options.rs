//! Salt's `opts`, as templates and `config.get` see it.

use std::rc::Rc;
use std::sync::Arc;

use brine_config::Config;
use brine_value::{Dict, LazyEntries, Str, Value};

/// `own` over the settings, which are thawed only as they are read.
pub fn over_settings(own: Dict, config: Arc<Config>) -> Dict {
    own.with_lazy(Rc::new(Settings(config)))
}

struct Settings(Arc<Config>);

impl LazyEntries for Settings {
    fn load(&self, key: &str) -> Vec<(Str, Value)> {
        self.0.get(key).map(|setting| (key.into(), setting.thaw())).into_iter().collect()
    }

    fn load_rest(&self) -> Vec<(Str, Value)> {
        self.0.all().into_iter().map(|(name, setting)| (name, setting.thaw())).collect()
    }
}
