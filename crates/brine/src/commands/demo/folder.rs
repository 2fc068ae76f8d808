//! The demo's temporary folder: the example tree, the commands, and a root for each node.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brine_config::{Config, Role};
use brine_value::{Dict, Error, Result, Value, dict, list};
use tempfile::TempDir;

use crate::commands::link::make_links;

/// Each id with its `role` grain.
pub const MINIONS: [(&str, &str); 3] = [("web1", "web"), ("web2", "web"), ("db1", "db")];

macro_rules! example_files {
    ($($path:literal),*) => {
        &[$(($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/demo/", $path)))),*]
    };
}

const TREE: &[(&str, &str)] = example_files![
    "pillar/common.sls",
    "pillar/db.sls",
    "pillar/top.sls",
    "pillar/web.sls",
    "salt/common/init.sls",
    "salt/db/init.sls",
    "salt/top.sls",
    "salt/web/init.sls",
    "salt/web/site.conf.jinja"
];

/// It is private, and is removed when it is dropped.
pub struct Folder(TempDir);

impl Folder {
    pub fn create() -> Result<Self> {
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let made = tempfile::Builder::new().prefix("brine-demo-").permissions(private).tempdir();
        let folder = Self(made.map_err(|cause| Error::io("make a temporary folder", cause))?);
        for (path, text) in TREE {
            write(&folder.path().join(path), text)?;
        }
        write(&folder.saltfile(), "{}\n")?;
        make_links(&folder.commands(), false)?;
        Ok(folder)
    }

    pub fn remove(self) -> Result<()> {
        self.0.close().map_err(|cause| Error::io("remove the demo's folder", cause))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn commands(&self) -> PathBuf {
        self.path().join("bin")
    }

    pub fn master(&self) -> PathBuf {
        self.path().join("master")
    }

    pub fn saltfile(&self) -> PathBuf {
        self.path().join("Saltfile")
    }

    /// Port 0 asks the system for a free one.
    pub fn master_config(&self) -> Result<Arc<Config>> {
        let roots = |name| dict! { "base" => list![text(&self.path().join(name))] };
        let settings = dict! {
            "id" => "demo",
            "interface" => "127.0.0.1",
            "ret_port" => 0,
            "publish_port" => 0,
            "file_roots" => roots("salt"),
            "pillar_roots" => roots("pillar"),
        };
        settings.update(&super::console::settings()?);
        configure(Role::Master, &self.master(), settings)
    }

    pub fn minion_config(&self, id: &str, role: &str, master: SocketAddr) -> Result<Arc<Config>> {
        let settings =
            dict! { "id" => id, "master" => master.to_string(), "grains" => dict! { "role" => role } };
        settings.insert("master_link", "native");
        configure(Role::Minion, &self.path().join(id), settings)
    }
}

/// Writes the settings as a file, for the commands and the reader, and loads them from it.
fn configure(role: Role, root: &Path, settings: Dict) -> Result<Arc<Config>> {
    settings.insert("root_dir", text(root));
    let style = brine_yaml::Style { flow: Some(false), ..Default::default() };
    write(&root.join(role.name()), &brine_yaml::dump(&Value::from(settings), &style)?)?;
    Config::load(role, root).map(Arc::new)
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn write(path: &Path, text: &str) -> Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.map_err(|cause| Error::io(format_args!("write {}", path.display()), cause))
}
