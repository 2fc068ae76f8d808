//! The `x509` execution functions.

pub mod creating;
pub mod encoding;
pub mod reading;

use std::path::Path;

use brine_host::{Access, Links, metadata};
use brine_runtime::prelude::*;

/// A new file is private. One that exists keeps its mode, but for what lets everybody read a secret.
pub fn save(context: &Context, path: &Path, contents: &[u8], is_secret: bool) -> Result<()> {
    let access = match metadata(path, Links::Follow)?.as_ref().map(Access::of) {
        Some(access) if is_secret => Access { mode: access.mode.map(|mode| mode & !0o007), ..access },
        Some(_) => Access::KEEP,
        None => Access::PRIVATE_FILE,
    };
    context.writer().replace_file(path, contents, access)
}

/// The arguments for PKCS #12, which is refused where `encoding` asks for it, and which Salt ignores elsewhere.
#[derive(Params)]
pub struct Pkcs12 {
    _pkcs12_passphrase: Option<Value>,
    #[default(false)]
    _pkcs12_encryption_compat: bool,
    _pkcs12_friendlyname: Option<Value>,
}
