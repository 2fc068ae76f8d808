//! The seam for users' own modules. They are trusted, not proven, so each gets a writable context.

use brine_value::{Args, Data, Dict, Result, Value, bail};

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
    pub const RUNNERS: Self = Self { folder: "runners", setting: "runner_dirs" };
    pub const WHEEL: Self = Self { folder: "wheel", setting: "wheel_dirs" };
    pub const BEACONS: Self = Self { folder: "beacons", setting: "beacons_dirs" };
    pub const RETURNERS: Self = Self { folder: "returners", setting: "returner_dirs" };

    pub const ALL: [Self; 10] = [
        Self::MODULES,
        Self::STATES,
        Self::GRAINS,
        Self::UTILS,
        Self::RENDERERS,
        Self::PILLAR,
        Self::RUNNERS,
        Self::WHEEL,
        Self::BEACONS,
        Self::RETURNERS,
    ];
}

/// The error is why a module of that name did not load.
pub type Lookup = Result<Option<&'static Function>>;

pub trait Extensions: Send + Sync {
    /// With `is_built_in`, only the user's own files are searched, as only they may replace a built-in.
    fn find(&self, context: &Context, kind: Kind, name: &str, is_built_in: bool) -> Lookup;

    /// Functions by full name, from every file that could supply a name that starts with `prefix`.
    fn list(&self, context: &Context, kind: Kind, prefix: &str) -> Vec<(String, &'static Function)>;

    fn call(&self, context: &Context, kind: Kind, name: &str, args: Args) -> Result<Value>;

    fn plan(&self, context: &Context, name: &str, args: Args) -> Plan;

    fn grains(&self, context: &Context) -> Dict;

    /// Forgets what this job has loaded, after a sync or `reload_modules`.
    fn reload(&self, context: &Context);

    /// A copy of `__context__`, if this job has one, for a state on another thread.
    fn memory(&self, context: &Context) -> Option<Data>;

    /// Makes a copy from [`Self::memory`] this thread's `__context__`.
    fn inherit(&self, context: &Context, memory: Data);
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
        self.note_chance_to_write();
        let call = || self.with_extensions(|it, context| it.call(context, kind, name, args));
        self.nested(name, || call().unwrap_or_else(|| bail!(Unavailable, "'{name}' is not available.")))
    }

    /// See [`Extensions::reload`].
    pub fn reload_extensions(&self) {
        self.with_extensions(|it, context| it.reload(context));
    }

    /// See [`Extensions::memory`].
    pub fn extension_memory(&self) -> Option<Data> {
        self.with_extensions(|it, context| it.memory(context)).flatten()
    }

    /// See [`Extensions::inherit`].
    pub fn inherit_extension_memory(&self, memory: Data) {
        self.with_extensions(|it, context| it.inherit(context, memory));
    }

    pub(crate) fn list_extensions(&self, kind: Kind, prefix: &str) -> Vec<(String, &'static Function)> {
        self.with_extensions(|it, context| it.list(context, kind, prefix)).unwrap_or_default()
    }

    pub(crate) fn add_custom_grains(&self, grains: &Dict) {
        let Some(written) = self.node().grains.written() else { return };
        let custom = self.with_extensions(|it, context| it.grains(context)).unwrap_or_default();
        for (name, value) in custom.pairs().into_iter().filter(|(name, _)| !written.contains(name)) {
            grains.insert(name, value);
        }
    }
}
