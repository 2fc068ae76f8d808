//! Files served from `file_roots` and `pillar_roots`.
//!
//! Paths and environment names can come from other machines. Neither can lead out of a root, and
//! only regular files are served. A link that the operator put in a root is followed wherever it
//! leads, unless `fileserver_followsymlinks` is off.

mod ignore;
mod walk;

use std::fs;
use std::io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use brine_config::Config;
use brine_runtime::{FileServer, Listing, ServedFile};
use brine_value::{Error, Result, Str};

use crate::ignore::Ignored;

/// The environment that stands for any other, and the part of its roots that takes that one's name.
const ANY_ENVIRONMENT: &str = "__env__";

pub struct Roots {
    environments: Vec<(Str, Vec<PathBuf>)>,
    /// A pattern that does not compile fails every request, rather than exposing what it was to hide.
    ignored: Result<Ignored>,
    follow_links: bool,
    list_links: bool,
}

impl Roots {
    pub fn files(config: &Config) -> Self {
        let mut environments = config.file_roots();
        environments.sort();
        Self {
            environments,
            ignored: Ignored::new(config),
            follow_links: config.flag("fileserver_followsymlinks"),
            list_links: !config.flag("fileserver_ignoresymlinks"),
        }
    }

    pub fn pillar(config: &Config) -> Self {
        let ignored = Ok(Ignored::default());
        Self { environments: config.pillar_roots(), ignored, follow_links: true, list_links: true }
    }

    /// The directories of an environment, in the order in which they are searched.
    pub fn directories(&self, saltenv: &str) -> Vec<PathBuf> {
        let named =
            |wanted| self.environments.iter().find(|(name, _)| &**name == wanted).map(|(_, roots)| roots);
        if let Some(roots) = named(saltenv) {
            return roots.clone();
        }
        let stays_below =
            !saltenv.contains('\0') && saltenv.split('/').all(|part| !matches!(part, "" | "." | ".."));
        let templates = named(ANY_ENVIRONMENT).filter(|_| stays_below).into_iter().flatten();
        templates.map(|root| root.to_string_lossy().replace(ANY_ENVIRONMENT, saltenv).into()).collect()
    }

    fn ignored(&self) -> Result<&Ignored> {
        self.ignored.as_ref().map_err(Error::clone)
    }

    fn serve(&self, root: &Path, relative: &str) -> Result<Option<ServedFile>> {
        let local_path = root.join(relative);
        let metadata = match fs::metadata(&local_path) {
            Ok(metadata) => metadata,
            Err(cause) if matches!(cause.kind(), NotFound | NotADirectory | InvalidFilename) => {
                return Ok(None);
            }
            Err(cause) => return Err(Error::io(format_args!("read {}", local_path.display()), cause)),
        };
        let is_served = metadata.is_file()
            && !self.ignored()?.covers(relative)?
            && !self.ignored()?.covers(&local_path.to_string_lossy())?
            && (self.follow_links || leads_into(root, &local_path));
        Ok(is_served.then(|| ServedFile { local_path, mode: metadata.mode() & 0o7777 }))
    }
}

impl FileServer for Roots {
    fn environments(&self) -> Result<Vec<String>> {
        Ok(self.environments.iter().map(|(name, _)| name.to_string()).collect())
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<ServedFile>> {
        let Some(relative) = beneath_root(path) else { return Ok(None) };
        self.directories(saltenv).iter().find_map(|root| self.serve(root, &relative).transpose()).transpose()
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        walk::list(self, &self.directories(saltenv), prefix.trim_start_matches('/'))
    }
}

/// `path` without its dots, if it is relative and never climbs above where it starts.
fn beneath_root(path: &str) -> Option<String> {
    if path.starts_with('/') || path.contains('\0') {
        return None;
    }
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// Whether `path` exists and, with every link resolved, lies in `root`.
fn leads_into(root: &Path, path: &Path) -> bool {
    matches!((fs::canonicalize(root), fs::canonicalize(path)), (Ok(root), Ok(path)) if path.starts_with(&root))
}
