//! Brine's own keys, caches and sockets, which no other account may read, whatever the umask.

use std::path::Path;

use brine_value::Result;

use crate::{Access, Host, Writer};

/// Makes a private folder, unless it exists. Missing parents, such as `/etc/salt`, are made readable.
pub fn create_directory(path: &Path) -> Result<()> {
    let host = Host::default();
    if let Some(parent) = path.parent() {
        Writer::new(&host).create_directory(parent, Access::mode(0o755))?;
    }
    Writer::new(&host).create_directory(path, Access::PRIVATE_DIRECTORY)
}
