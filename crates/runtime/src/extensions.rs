//! The seam for users' own modules. They are trusted, not proven, so each gets a writable context.

use brine_value::{Args, Dict, Result, Value, bail};

use crate::{Context, Function, Plan, View};

/// A kind of module that a tree can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    /// In a state tree, this after an underscore.
    pub folder: &'static str,
    /// The setting that lists more folders.
    pub setting: &'static str,
}

impl Kind {
    pub const MODULES: Self = Self { folder: "modules", setting: "module_dirs" };
    pub const STATES: Self = Self { folder: "states", setting: "states_dirs" };
    pub const GRAINS: Self = Self { folder: "grains", setting: "grains_dirs" };
    pub const UTILS: Self = Self { folder: "utils", setting: "utils_dirs" };
    pub const RENDERERS: Self = Self { folder: "renderers", setting: "render_dirs" };
    pub const PILLAR: Self = Self { folder: "pillar", setting: "pillar_dirs" };

    pub const ALL: [Self; 6] =
        [Self::MODULES, Self::STATES, Self::GRAINS, Self::UTILS, Self::RENDERERS, Self::PILLAR];
}

/// The error is why a module of that name did not load.
pub type Lookup = Result<Option<&'static Function>>;

pub trait Extensions: Send + Sync {
    /// With `is_built_in`, only the user's own files are searched, as only they may replace a built-in.
    fn find(&self, context: &Context, kind: Kind, name: &str, is_built_in: bool) -> Lookup;

    /// Every function, by full name. This loads every file.
    fn list(&self, context: &Context, kind: Kind) -> Vec<(String, &'static Function)>;

    fn call(&self, context: &Context, kind: Kind, name: &str, args: Args) -> Result<Value>;

    fn plan(&self, context: &Context, name: &str, args: Args) -> Plan;

    fn grains(&self, context: &Context) -> Dict;

    /// Forgets what this job has loaded, after a sync or `reload_modules`.
    fn reload(&self, context: &Context);
}

impl View {
    fn with_extensions<T>(&self, ask: impl FnOnce(&dyn Extensions, &Context) -> T) -> Option<T> {
        self.registry().extensions.as_deref().map(|extensions| ask(extensions, &self.trusted()))
    }

    /// See [`Extensions::find`].
    pub fn find_extension(&self, kind: Kind, name: &str, is_built_in: bool) -> Lookup {
        self.with_extensions(|it, context| it.find(context, kind, name, is_built_in)).unwrap_or(Ok(None))
    }

    pub fn call_extension(&self, kind: Kind, name: &str, args: Args) -> Result<Value> {
        let call = || self.with_extensions(|it, context| it.call(context, kind, name, args));
        self.nested(name, || call().unwrap_or_else(|| bail!(Unavailable, "'{name}' is not available.")))
    }

    /// See [`Extensions::reload`].
    pub fn reload_extensions(&self) {
        self.with_extensions(|it, context| it.reload(context));
    }

    pub(crate) fn list_extensions(&self, kind: Kind) -> Vec<(String, &'static Function)> {
        self.with_extensions(|it, context| it.list(context, kind)).unwrap_or_default()
    }

    pub(crate) fn add_custom_grains(&self, grains: &Dict) {
        let Some(written) = self.node().grains.written() else { return };
        let custom = self.with_extensions(|it, context| it.grains(context)).unwrap_or_default();
        for (name, value) in custom.pairs().into_iter().filter(|(name, _)| !written.contains(name)) {
            grains.insert(name, value);
        }
    }
}
