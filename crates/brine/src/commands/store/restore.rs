//! `brine store restore`. All is unpacked and checked beside its place, and only then renamed into it.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use brine_config::Config;
use brine_host::{Access, Host, Links, Writer, private};
use brine_store::Snapshot;
use brine_value::{Error, ErrorKind, Result, bail};

use super::archive;
use super::places::{self, OWN_PREFIX, STORE, Standstill};
use crate::cli::say;

pub fn run(config: &Config, file: &Path, replaces: bool) -> Result<()> {
    let _standstill = Standstill::require(config)?;
    let (cache, pki, owner) = (config.path("cachedir"), config.path("pki_dir"), owner(config)?);
    // SQLite would apply a log that was left behind to the restored store.
    let mut old_store =
        Vec::from(["", "-wal", "-shm", "-journal"].map(|end| cache.join(format!("{STORE}{end}"))));
    old_store.push(places::moved_mark(config));
    old_store.retain(|path| path.symlink_metadata().is_ok());
    let old_keys = entries(&pki)?;
    let is_empty_folder = |path: &Path| path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    if let Some(found) = old_store.iter().chain(&old_keys).find(|path| !replaces && !is_empty_folder(path)) {
        let message = format!("This master already has a store or keys, such as {}", found.display());
        return Err(Error::new(ErrorKind::Invocation, message).with_hint("pass --force to set them aside"));
    }

    let scratch = (places::scratch_folder(&cache, "new")?, places::scratch_folder(&pki, "new")?);
    let (store, keys) = (scratch.0.path().join(STORE), scratch.1.path().join("pki"));
    archive::unpack(file, &store, &keys)?;
    let lost = Snapshot::open(&store, file)?.drop_unfinished_work()?;
    [&store, &keys].into_iter().try_for_each(|path| hand_over(path, owner))?;
    sync(&[&store, &keys])?;

    let mode = keys.metadata().ok().map(|folder| folder.mode() & 0o777);
    replace(&pki, Access { mode, ..owner }, &old_keys, &entries(&keys)?)?;
    replace(&cache, owner, &old_store, &[store])?;
    sync(&[&pki, &cache])?;
    say(format_args!(
        "Restored {} to {} and {}.\nUnfinished targets, which are now reported as lost: {lost}.\n\
         Every login has ended. Keys are as they were at the backup, so before you start the master, use salt-key\n\
         to delete or reject again any that you have withdrawn since.",
        file.display(),
        cache.display(),
        pki.display()
    ));
    Ok(())
}

/// The master's `user`, or else whoever has its `pki_dir`.
fn owner(config: &Config) -> Result<Access> {
    let ids = match config.given("user").and_then(|user| user.as_str()) {
        Some(name) => match Host::default().accounts().user_by_name(name) {
            Some(user) => Some((user.uid, user.gid)),
            None => bail!(Config, "User not found: \"{name}\""),
        },
        None => config.path("pki_dir").metadata().ok().map(|folder| (folder.uid(), folder.gid())),
    };
    let (user, group) = ids.filter(|_| rustix::process::geteuid().is_root()).unzip();
    Ok(Access { user, group, mode: None })
}

/// What a folder holds, but for the folders of this command. One that is missing holds nothing.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let read = || fs::read_dir(folder)?.collect::<std::io::Result<Vec<_>>>();
    let all = read().map_err(|cause| Error::io(format_args!("read {}", folder.display()), cause))?;
    let others = all.iter().filter(|entry| !entry.file_name().to_string_lossy().starts_with(OWN_PREFIX));
    Ok(others.map(fs::DirEntry::path).collect())
}

fn hand_over(path: &Path, owner: Access) -> Result<()> {
    entries(path)?.iter().try_for_each(|inner| hand_over(inner, owner))?;
    Writer::new(&Host::default()).set_access(path, owner, Links::Keep)
}

/// The folder itself stays, since it may be a link or a mount point.
fn replace(folder: &Path, access: Access, old: &[PathBuf], new: &[PathBuf]) -> Result<()> {
    let host = Host::default();
    let writer = Writer::new(&host);
    let move_to = |paths: &[PathBuf], to: &Path| {
        paths.iter().try_for_each(|path| writer.rename(path, to.join(path.file_name().unwrap_or_default())))
    };
    if !folder.is_dir() {
        private::create_directory(folder)?;
    }
    writer.set_access(folder, access, Links::Follow)?;
    if !old.is_empty() {
        let aside = places::scratch_folder(folder, "replaced")?.keep();
        say(format_args!("What is replaced goes to {}", aside.display()));
        move_to(old, &aside)?;
    }
    move_to(new, folder)
}

/// One wait for each file system costs less than one for each key.
fn sync(places: &[&Path]) -> Result<()> {
    places.iter().try_for_each(|place| {
        let synced = File::open(place).and_then(|file| Ok(rustix::fs::syncfs(file)?));
        synced.map_err(|cause| Error::io(format_args!("write {}", place.display()), cause))
    })
}
