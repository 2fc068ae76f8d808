//! Settings whose value depends on others.

use std::path::PathBuf;

use brine_text::{glob, path};
use brine_value::{Data, Str};

use crate::{Config, Role, as_text, as_texts};

impl Config {
    /// `None` for a setting that is used as it was written.
    pub(crate) fn derived(&self, name: &str) -> Option<Data> {
        Some(match name {
            "id" => self.id().ok()?.into(),
            "saltenv" => self.written_text(name).or_else(|| self.written_text("environment"))?.into(),
            "hash_type" => self.written_text(name)?.to_lowercase().into(),
            "auto_accept" | "open_mode" => (self.written(name)? == Data::Bool(true)).into(),
            "file_client" if self.written_text("master_type").as_deref() == Some("disable") => "local".into(),
            "nodegroups" => flatten(&self.written(name)?),
            "file_roots" | "pillar_roots" => {
                let texts =
                    |roots: Vec<PathBuf>| Data::list(roots.iter().map(|root| root.display().to_string()));
                Data::map(self.roots(name).into_iter().map(|(saltenv, roots)| (saltenv, texts(roots))))
            }
            "utils_dirs" if !self.written(name)?.is_true() => {
                Data::list([path::join(&self.location("extension_modules")?, "utils")])
            }
            "pki_dir"
            | "cachedir"
            | "sock_dir"
            | "extension_modules"
            | "pidfile"
            | "token_dir"
            | "syndic_dir"
            | "autosign_file"
            | "autoreject_file"
            | "autosign_grains_dir"
            | "sqlite_queue_dir" => self.under_root(&self.location(name)?).into(),
            "log_file" | "key_logfile" | "ssh_log_file" => {
                let location = self.location(name)?;
                if location.contains("://") { location } else { self.under_root(&location) }.into()
            }
            _ => return None,
        })
    }

    /// `location` beneath `root_dir`, unless it is there already.
    pub fn under_root(&self, location: &str) -> String {
        let root = self.written_text("root_dir").unwrap_or_else(|| "/".into());
        let root = std::path::absolute(&*root).unwrap_or_else(|_| PathBuf::from(&*root));
        let root = path::normalize(&root.to_string_lossy());
        let relative = location.strip_prefix(&root).filter(|rest| rest.starts_with('/')).unwrap_or(location);
        path::normalize(&path::join(&root, relative.trim_start_matches('/')))
    }

    pub(crate) fn roots(&self, name: &str) -> Vec<(Str, Vec<PathBuf>)> {
        let written = self.given(name).filter(|roots| roots.as_map().is_some()).cloned();
        let roots = written.or_else(|| self.default_of(name)).unwrap_or_default();
        let expand = |root: &Str| match glob::is_pattern(root) {
            true => glob::expand(&**root),
            false => vec![PathBuf::from(&**root)],
        };
        (roots.as_map().unwrap_or_default().iter())
            .map(|(saltenv, roots)| {
                (saltenv.thaw().to_str(), as_texts(roots).iter().flat_map(expand).collect())
            })
            .collect()
    }

    pub(crate) fn written_text(&self, name: &str) -> Option<Str> {
        as_text(&self.written(name)?)
    }

    /// A path before `root_dir` is applied.
    fn location(&self, name: &str) -> Option<String> {
        let written = self.written_text(name);
        let in_cache = |leaf| Some(path::join(&self.location("cachedir")?, leaf));
        match name {
            "token_dir" if self.role == Role::Master => in_cache("tokens"),
            "syndic_dir" if self.role == Role::Master => in_cache("syndics"),
            "extension_modules" if written.is_none() => in_cache("extmods"),
            // The path of a socket has a short limit.
            "sock_dir" if written.as_ref()?.len() > self.location("cachedir")?.len() + 10 => {
                in_cache(".salt-unix")
            }
            "log_file" if self.written_text("log_dir").is_some() => {
                let file = self.given(name).and_then(as_text).unwrap_or_else(|| self.role.name().into());
                Some(path::join(&self.written_text("log_dir")?, &file))
            }
            "pidfile" if self.is_per_minion(name) => {
                let (written, id) = (written?, self.id().ok()?);
                Some(format!("{}/salt/{id}/{}", path::dirname(&written), path::basename(&written)))
            }
            "pki_dir" | "cachedir" | "extension_modules" if self.is_per_minion(name) => {
                Some(format!("{}/{}", written?, self.id().ok()?))
            }
            _ => written.map(|location| location.to_string()),
        }
    }

    fn is_per_minion(&self, name: &str) -> bool {
        let listed = self.given("append_minionid_config_dirs").map(as_texts).unwrap_or_default();
        self.role == Role::Minion && listed.iter().any(|directory| &**directory == name)
    }
}

/// A map, from one or from a list of them.
fn flatten(value: &Data) -> Data {
    let parts = value.one_or_many();
    Data::map(parts.iter().filter_map(Data::as_map).flatten().cloned())
}
