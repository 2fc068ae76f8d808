//! The `key` module: the fingerprints of the keys that a minion holds.

use brine_host::read_regular;
use brine_runtime::prelude::*;

pub static MODULE: Module = Module::new("key", &[&FINGER, &FINGER_MASTER]);

/// Returns the fingerprint of the minion's public key, as `salt-key -f` shows it, or nothing if it has none.
///
///     salt-call --local key.finger
#[function]
fn finger(view: &View, hash_type: Option<&str>) -> Result<String> {
    fingerprint_of(view, "minion.pub", hash_type)
}

/// Returns the fingerprint of the master's key that the minion has pinned, or nothing if it has met no master.
///
///     salt-call --local key.finger_master
#[function]
fn finger_master(view: &View, hash_type: Option<&str>) -> Result<String> {
    fingerprint_of(view, "minion_master.pub", hash_type)
}

fn fingerprint_of(view: &View, name: &str, hash_type: Option<&str>) -> Result<String> {
    let path = view.config().path("pki_dir").join(name);
    if !path.is_file() {
        return Ok(String::new());
    }
    let configured = view.config().text("hash_type").unwrap_or_default();
    brine_protocol::fingerprint(&read_regular(&path)?, hash_type.unwrap_or(&configured))
}
