//! Carrying extended attributes, ACLs among them, over to the file that replaces another.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::{XattrFlags, fremovexattr, fsetxattr, lgetxattr, llistxattr};
use rustix::io::Errno;

/// The kernel's bound on one value, and on the list of names.
const MAX_SIZE: usize = 64 << 10;

const ACL: &[u8] = b"system.posix_acl_access";
const ACL_HEADER_SIZE: usize = 4;
const ACL_MASK: u16 = 0x10;
const ACL_OTHER: u16 = 0x20;

/// These sign the old contents, and would make the new ones look tampered with.
const SIGNATURES: [&[u8]; 2] = [b"security.ima", b"security.evm"];

/// Gives `new` the attributes of `old`. The caller sets the mode afterwards, which opens the ACL.
pub(super) fn carry_over(old: &Path, new: &File) -> io::Result<()> {
    // An ACL inherited from the folder could admit someone whom the old file kept out.
    match fremovexattr(new, ACL) {
        Ok(()) | Err(Errno::NODATA | Errno::NOTSUP) => {}
        Err(error) => return Err(error.into()),
    }
    let (mut names, mut buffer) = (vec![0; MAX_SIZE], vec![0; MAX_SIZE]);
    let length = match llistxattr(old, &mut names[..]) {
        Err(Errno::NOTSUP) => 0,
        length => length?,
    };
    for name in names[..length].split(|&byte| byte == 0) {
        if name.is_empty() || SIGNATURES.contains(&name) {
            continue;
        }
        let length = lgetxattr(old, name, &mut buffer[..])?;
        let value = &mut buffer[..length];
        if name == ACL {
            close_acl(value);
        }
        match fsetxattr(new, name, value, XattrFlags::empty()) {
            // Only root may set these, and some mounts fix the label of every file.
            Err(error @ (Errno::PERM | Errno::ACCESS | Errno::NOTSUP)) if name.starts_with(b"security.") => {
                log::warn!("Cannot keep {} of {}: {error}", name.escape_ascii(), old.display());
            }
            result => result?,
        }
    }
    Ok(())
}

/// Setting an ACL sets the mode too, and the old mode may be wider than the new one.
fn close_acl(acl: &mut [u8]) {
    let entries = acl.get_mut(ACL_HEADER_SIZE..).unwrap_or_default();
    for [tag_low, tag_high, permissions, ..] in entries.as_chunks_mut::<8>().0 {
        if matches!(u16::from_le_bytes([*tag_low, *tag_high]), ACL_MASK | ACL_OTHER) {
            *permissions = 0;
        }
    }
}
