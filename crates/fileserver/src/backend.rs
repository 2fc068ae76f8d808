//! The `fileserver_backend` setting.

use std::sync::Arc;

use brine_config::Config;
use brine_roots::Roots;
use brine_runtime::FileServer;
use brine_value::Str;

use crate::Layers;
use crate::gitfs::GitFs;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Roots,
    Git,
}

/// The files behind `salt://` on a master, or on a minion without one.
pub fn configured(config: &Config) -> Arc<dyn FileServer> {
    Arc::new(Layers(Backend::select(config, &[]).iter().map(|backend| backend.open(config)).collect()))
}

impl Backend {
    /// The backends with these names. With none, or only names after a minus, the configured ones but for those.
    pub fn select(config: &Config, names: &[Str]) -> Vec<Self> {
        let excluded: Option<Vec<&str>> = names.iter().map(|name| name.strip_prefix('-')).collect();
        let Some(excluded) = excluded else { return Self::all_named(names) };
        let (mut backends, excluded) =
            (Self::all_named(&config.texts("fileserver_backend")), Self::all_named(&excluded));
        backends.retain(|backend| !excluded.contains(backend));
        backends
    }

    fn all_named(names: &[impl AsRef<str>]) -> Vec<Self> {
        let mut backends = Vec::new();
        for name in names {
            let backend = match name.as_ref() {
                "roots" => Self::Roots,
                "gitfs" | "git" => Self::Git,
                other => {
                    log::warn!(
                        "The file server backend '{other}' is not supported; Brine has roots and gitfs"
                    );
                    continue;
                }
            };
            if !backends.contains(&backend) {
                backends.push(backend);
            }
        }
        backends
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Roots => "roots",
            Self::Git => "gitfs",
        }
    }

    pub fn open(self, config: &Config) -> Arc<dyn FileServer> {
        match self {
            Self::Roots => Arc::new(Roots::files(config)),
            Self::Git => Arc::new(GitFs::new(config)),
        }
    }
}
