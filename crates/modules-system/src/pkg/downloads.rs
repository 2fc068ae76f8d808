//! Package files that wait in the package manager's cache.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

use brine_runtime::prelude::*;
use brine_text::glob;

use super::contents::date;
use super::transaction::change;
use super::{Manager, dnf, manager, provider};
use crate::arguments::warn_of_unused;

/// zypper copies a repository's layout, which is never this deep.
const MAX_DEPTH: usize = 6;

/// The details of each file, by package and version.
pub struct Downloads(BTreeMap<String, BTreeMap<String, Dict>>);

impl Downloads {
    pub fn find(view: &View, root: Option<&str>) -> Result<Self> {
        let (folder, extension) = match manager(view)? {
            Manager::Apt => ("apt", "deb"),
            Manager::Dnf if dnf::program(view) == Some("yum") => ("yum", "rpm"),
            Manager::Dnf => ("*dnf*", "rpm"),
            Manager::Zypper => ("zypp/packages", "rpm"),
            Manager::Apk => bail!(Invocation, "apk does not support 'downloadonly'"),
        };
        let root = root.unwrap_or_default();
        let pattern = |depth| format!("{root}/var/cache/{folder}/{}*.{extension}", "*/".repeat(depth));
        let mut downloads = BTreeMap::<_, BTreeMap<_, _>>::new();
        for path in (0..MAX_DEPTH).flat_map(|depth| glob::expand(pattern(depth))) {
            // A file that is still arriving is not yet a package.
            let (Ok(file), Some(path)) = (path.metadata(), path.to_str()) else { continue };
            let Ok((name, version)) = provider(view)?.inspect(view, path) else { continue };
            let details = dict! {
                "path" => path,
                "size" => file.size(),
                "creation_date_time_t" => file.ctime(),
                "creation_date_time" => date(file.ctime()),
            };
            downloads.entry(name).or_default().insert(version, details);
        }
        Ok(Self(downloads))
    }

    pub fn versions(&self, name: &str) -> impl Iterator<Item = &String> + use<'_> {
        self.0.get(name).into_iter().flat_map(BTreeMap::keys)
    }

    fn shown(&self, name: &str) -> Value {
        self.0.get(name).map_or_else(|| "".into(), |versions| Dict::from_iter(versions).into())
    }

    pub fn since(&self, before: &Self) -> Dict {
        let names = self.0.keys().filter(|name| self.versions(name).ne(before.versions(name)));
        names.map(|name| (name, change(before.shown(name), self.shown(name)))).collect()
    }
}

/// Lists the package files in the package manager's cache, by name and version. `root` is another system's
/// root directory to look in.
///
///     salt '*' pkg.list_downloaded
#[function]
pub fn list_downloaded(view: &View, root: Option<&str>, kwargs: Keywords) -> Result<Dict> {
    warn_of_unused(view, &kwargs);
    let downloads = Downloads::find(view, root)?;
    Ok(downloads.0.keys().map(|name| (name, downloads.shown(name))).collect())
}
