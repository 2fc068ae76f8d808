//! Replacement, removal and reading, in a temporary folder.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use rustix::fs::{CWD, FileType, Mode, XattrFlags, getxattr, mknodat, setxattr};
use tempfile::tempdir;

use super::*;
use crate::{Host, Writer};

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().mode() & 0o7777
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn attribute(path: &Path, name: &str) -> Option<Vec<u8>> {
    let mut value = [0; 256];
    getxattr(path, name, &mut value[..]).ok().map(|length| value[..length].to_vec())
}

/// `user::rw- user:4242:r-- group::--- mask::r-- other::---`
fn acl() -> Vec<u8> {
    let entries: [(u16, u16, u32); 5] = [(1, 6, !0), (2, 4, 4242), (4, 0, !0), (0x10, 4, !0), (0x20, 0, !0)];
    let mut bytes = 2u32.to_le_bytes().to_vec();
    for (tag, permissions, id) in entries {
        bytes.extend([&tag.to_le_bytes()[..], &permissions.to_le_bytes(), &id.to_le_bytes()].concat());
    }
    bytes
}

#[test]
fn replacing_keeps_the_mode_the_acl_and_other_attributes() {
    let (folder, host) = (tempdir().unwrap(), Host::default());
    let path = folder.path().join("file");
    fs::write(&path, "old").unwrap();
    setxattr(&path, "user.note", b"kept", XattrFlags::empty()).unwrap();
    setxattr(&path, "system.posix_acl_access", &acl(), XattrFlags::empty()).unwrap();
    Writer::new(&host).replace_file(&path, "new", Access::KEEP).unwrap();
    assert_eq!(read_regular(&path).unwrap(), b"new");
    assert_eq!(mode(&path), 0o640);
    assert_eq!(attribute(&path, "user.note").unwrap(), b"kept");
    assert_eq!(attribute(&path, "system.posix_acl_access").unwrap(), acl());
    assert_eq!(names(folder.path()), ["file"]);
}

#[test]
fn replacing_does_not_pick_up_the_default_acl_of_the_folder() {
    let (folder, host) = (tempdir().unwrap(), Host::default());
    let path = folder.path().join("file");
    fs::write(&path, "old").unwrap();
    setxattr(folder.path(), "system.posix_acl_default", &acl(), XattrFlags::empty()).unwrap();
    Writer::new(&host).replace_file(&path, "new", Access::mode(0o4750)).unwrap();
    assert_eq!(attribute(&path, "system.posix_acl_access"), None);
    assert_eq!(mode(&path), 0o4750);
}

#[test]
fn an_unfinished_draft_has_no_name_and_changes_nothing() {
    let (folder, host) = (tempdir().unwrap(), Host::default());
    let path = folder.path().join("file");
    fs::write(&path, "old").unwrap();
    let mut draft = Writer::new(&host).draft(&path, Access::KEEP, Links::Follow).unwrap();
    draft.write_all(b"half").unwrap();
    // A killed process runs no destructor either.
    std::mem::forget(draft);
    assert_eq!(names(folder.path()), ["file"]);
    assert_eq!(fs::read(&path).unwrap(), b"old");
}

#[test]
fn new_files_and_folders_honour_the_umask_of_the_context() {
    let (folder, mut host) = (tempdir().unwrap(), Host::default());
    host.children.umask = Some(0o007);
    let inner = folder.path().join("outer/inner");
    Writer::new(&host).create_directory(&inner, Access::KEEP).unwrap();
    Writer::new(&host).replace_file(inner.join("file"), "", Access::KEEP).unwrap();
    assert_eq!([mode(&folder.path().join("outer")), mode(&inner)], [0o770; 2]);
    assert_eq!(mode(&inner.join("file")), 0o660);
}

#[test]
fn a_link_is_written_through_or_replaced_as_asked() {
    let (folder, host) = (tempdir().unwrap(), Host::default());
    let (link, target) = (folder.path().join("link"), folder.path().join("target"));
    symlink("./target", &link).unwrap();
    Writer::new(&host).replace_file(&link, "through", Access::KEEP).unwrap();
    assert!(link.is_symlink());
    Writer::new(&host).draft(&link, Access::KEEP, Links::Keep).unwrap().commit().unwrap();
    assert!(!link.is_symlink());
    assert_eq!(fs::read(target).unwrap(), b"through");
}

#[test]
fn a_fifo_is_neither_read_nor_replaced() {
    let (folder, host) = (tempdir().unwrap(), Host::default());
    let fifo = folder.path().join("fifo");
    mknodat(CWD, &fifo, FileType::Fifo, Mode::RWXU, 0).unwrap();
    assert!(read_regular(&fifo).unwrap_err().message().contains("it is a FIFO"));
    let error = Writer::new(&host).replace_file(&fifo, "text", Access::KEEP).unwrap_err();
    assert!(error.message().contains("it is a FIFO"));
}

#[test]
fn removal_follows_no_link() {
    let (folder, host) = (tempdir().unwrap(), Host::default());
    let at = |name| folder.path().join(name);
    fs::create_dir_all(at("kept/inner")).unwrap();
    fs::create_dir(at("tree")).unwrap();
    symlink("../kept", at("tree/link")).unwrap();
    symlink("kept", at("link")).unwrap();
    assert!(Writer::new(&host).remove(at("tree")).unwrap());
    assert!(Writer::new(&host).remove(at("link/")).unwrap());
    assert!(!Writer::new(&host).remove(at("link")).unwrap());
    assert_eq!(names(folder.path()), ["kept"]);
    assert_eq!(names(&at("kept")), ["inner"]);
}

#[test]
fn a_loop_of_links_is_an_error() {
    let folder = tempdir().unwrap();
    symlink("loop", folder.path().join("loop")).unwrap();
    assert!(resolve_links(folder.path().join("loop")).unwrap_err().message().contains("Too many levels"));
}
