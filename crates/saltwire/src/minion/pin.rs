//! A minion's record that a master has accepted it on the native link. Whoever answers at that address in
//! Salt's protocol afterwards is not listened to.

use std::fs;
use std::path::PathBuf;

use brine_config::Config;
use brine_host::{Access, Host, Writer, private, read_regular};
use brine_link::Address;
use brine_runtime::prelude::*;
use brine_value::json;

pub static MODULE: Module = Module::new("saltutil", &[&ALLOW_SALT_LINK]);

/// In `pki_dir`. It has a file for each master, named by its address.
const FOLDER: &str = "native_masters";
const FORMAT: i64 = 1;

pub(super) struct Pin {
    folder: PathBuf,
    path: PathBuf,
}

impl Pin {
    pub fn new(config: &Config, master: &Address) -> Self {
        let folder = config.path("pki_dir").join(FOLDER);
        Self { path: folder.join(master.to_string()), folder }
    }

    /// A damaged record still counts.
    pub fn is_set(&self) -> Result<bool> {
        if self.path.symlink_metadata().is_err() {
            return Ok(false);
        }
        let record = json::load(&String::from_utf8_lossy(&read_regular(&self.path)?)).ok();
        if let Some(format) =
            record.and_then(|record| record.get("format")?.as_int()).filter(|&it| it > FORMAT)
        {
            bail!(Config, "{} has format {format}, which is newer than this Brine", self.path.display());
        }
        Ok(true)
    }

    pub fn set(&self) -> Result<()> {
        private::create_directory(&self.folder)?;
        let record = format!("{{\"format\": {FORMAT}}}\n");
        Writer::new(&Host::default()).replace_file(&self.path, record, Access::PRIVATE_FILE)
    }
}

/// Lets the minion join a Salt master at an address where it has met a Brine master, and returns those addresses.
/// `master` names one, as the setting does; the default is all of them. A running minion follows at its next
/// attempt to connect, and insists on the native link again once a Brine master accepts it.
///
///     salt-call --local saltutil.allow_salt_link
#[function]
fn allow_salt_link(context: &Context, master: Option<&str>) -> Result<List> {
    let folder = context.config().path("pki_dir").join(FOLDER);
    if !folder.exists() {
        return Ok(List::default());
    }
    let names = fs::read_dir(&folder).and_then(|files| files.map(|file| Ok(file?.file_name())).collect());
    let names: Vec<_> = names.map_err(|cause| Error::io(format_args!("read {}", folder.display()), cause))?;
    let wanted = master.map(|master| Address::parse(master, context.config())).transpose()?;
    let mut names: Vec<_> = names.iter().map(|name| name.to_string_lossy().into_owned()).collect();
    names.retain(|name| wanted.as_ref().is_none_or(|wanted| wanted.to_string() == *name));
    names.sort();
    names.iter().try_for_each(|name| context.writer().remove(folder.join(name)).map(drop))?;
    Ok(names.into_iter().collect())
}
