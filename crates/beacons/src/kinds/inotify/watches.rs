//! The kernel's watches for one beacon.
//!
//! The kernel watches inodes, and users name paths. So each directory on the way to a path is watched too,
//! and the path is looked up again whenever a name on that way comes or goes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::mem::MaybeUninit;
use std::ops::Bound;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use brine_host::resolve_links;
use brine_value::{Dict, Error, Result, Str};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::rule::Rule;

const ON_THE_WAY: WatchFlags =
    WatchFlags::CREATE.union(WatchFlags::DELETE).union(WatchFlags::MOVE).union(WatchFlags::ONLYDIR);
const NAMING: ReadFlags =
    ReadFlags::CREATE.union(ReadFlags::DELETE).union(ReadFlags::MOVED_FROM).union(ReadFlags::MOVED_TO);
const PARTING: ReadFlags = ReadFlags::DELETE_SELF.union(ReadFlags::MOVE_SELF).union(ReadFlags::IGNORED);

/// The kernel's number for a watch.
type Handle = i32;

/// Why an inode is watched, for the rule with this index.
#[derive(Clone, PartialEq)]
enum Purpose {
    /// The rule's path, or a directory below it.
    Content(usize, PathBuf),
    /// A directory that holds this name, which is on the way to the rule's path.
    Way(usize, OsString),
}

struct Notice {
    handle: Handle,
    change: ReadFlags,
    /// The same for both halves of a rename.
    cookie: u32,
    name: Option<OsString>,
}

pub struct Watches {
    beacon: Str,
    rules: Vec<Rule>,
    roots: HashSet<PathBuf>,
    queue: OwnedFd,
    purposes: HashMap<Handle, Vec<Purpose>>,
    /// By rule. A directory's descendants follow it directly.
    contents: Vec<BTreeMap<PathBuf, Handle>>,
    /// By rule.
    ways: Vec<Vec<(Handle, OsString)>>,
    /// The rename that last took a watched directory away.
    moving: Option<u32>,
    has_complained: bool,
    events: Vec<Dict>,
}

impl Watches {
    pub fn start(beacon: Str, rules: Vec<Rule>) -> Result<Self> {
        let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).map_err(|cause| {
            Error::io("watch files", cause).with_hint("see the sysctl fs.inotify.max_user_instances")
        })?;
        let mut watches = Self {
            beacon,
            queue,
            roots: rules.iter().map(|rule| rule.path.clone()).collect(),
            purposes: HashMap::new(),
            contents: vec![BTreeMap::new(); rules.len()],
            ways: vec![Vec::new(); rules.len()],
            rules,
            moving: None,
            has_complained: false,
            events: Vec::new(),
        };
        (0..watches.rules.len()).for_each(|rule| watches.look_up(rule, ReadFlags::empty()));
        watches.events.clear();
        Ok(watches)
    }

    pub fn descriptor(&self) -> BorrowedFd<'_> {
        self.queue.as_fd()
    }

    /// The events from one read of the kernel's queue.
    pub fn read(&mut self) -> Result<Vec<Dict>> {
        let (mut buffer, mut notices) = ([MaybeUninit::uninit(); 64 << 10], Vec::new());
        let mut reader = inotify::Reader::new(&self.queue, &mut buffer);
        while notices.is_empty() || !reader.is_buffer_empty() {
            let event = match reader.next() {
                Err(Errno::AGAIN | Errno::INTR) => break,
                event => event.map_err(|cause| Error::io("read the changes to files", cause))?,
            };
            let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()).into());
            notices.push(Notice { handle: event.wd(), change: event.events(), cookie: event.cookie(), name });
        }
        notices.iter().for_each(|notice| self.handle(notice));
        Ok(std::mem::take(&mut self.events))
    }

    fn handle(&mut self, notice: &Notice) {
        if notice.change.contains(ReadFlags::QUEUE_OVERFLOW) {
            return self.recover();
        }
        let is_concerned = |purpose: &&Purpose| match purpose {
            Purpose::Content(..) => true,
            Purpose::Way(_, name) => notice.change.intersects(NAMING) && notice.name.as_ref() == Some(name),
        };
        let concerned = self.purposes.get(&notice.handle).into_iter().flatten().filter(is_concerned);
        for purpose in concerned.cloned().collect::<Vec<_>>() {
            match purpose {
                Purpose::Content(rule, watched) => self.handle_content(rule, &watched, notice),
                Purpose::Way(rule, _) => self.look_up(rule, notice.change),
            }
        }
    }

    fn handle_content(&mut self, rule: usize, watched: &Path, notice: &Notice) {
        let change = notice.change;
        if change.intersects(PARTING) && watched == self.rules[rule].path {
            return self.look_up(rule, change);
        }
        let path = notice.name.as_ref().map_or_else(|| watched.into(), |name| watched.join(name));
        self.report(rule, watched, &path, change);
        let adds_directories = self.rules[rule].adds_directories;
        match (change - ReadFlags::ISDIR, change.contains(ReadFlags::ISDIR)) {
            (ReadFlags::IGNORED, _) if self.contents[rule].get(&path) == Some(&notice.handle) => {
                self.forget(rule, &path)
            }
            (ReadFlags::MOVED_FROM, true) if self.contents[rule].contains_key(&path) => {
                self.moving = Some(notice.cookie);
                self.forget(rule, &path);
            }
            (ReadFlags::MOVED_TO, true) if adds_directories || self.moving == Some(notice.cookie) => {
                self.watch_below(rule, vec![path], false);
            }
            (ReadFlags::CREATE, true) if adds_directories => self.watch_below(rule, vec![path], true),
            _ => {}
        }
    }

    fn report(&mut self, rule: usize, watched: &Path, path: &Path, change: ReadFlags) {
        self.events.extend(self.rules[rule].event(watched, path, change));
    }

    /// Changes were lost, so every path is reported and watched anew.
    fn recover(&mut self) {
        log::warn!("Beacon {} missed changes, as more came than fs.inotify.max_queued_events", self.beacon);
        for rule in 0..self.rules.len() {
            let Rule { path, recurses, adds_directories, .. } = self.rules[rule].clone();
            self.report(rule, &path, &path, ReadFlags::QUEUE_OVERFLOW);
            self.look_up(rule, ReadFlags::empty());
            if recurses || adds_directories {
                self.watch_below(rule, subdirectories(&path), false);
            }
        }
    }

    /// Watches whatever is at a rule's path, and reports it if that is not what was there before.
    fn look_up(&mut self, rule: usize, cause: ReadFlags) {
        self.watch_way(rule);
        let Rule { path, recurses, .. } = self.rules[rule].clone();
        let (old, new) =
            (self.contents[rule].get(&path).copied(), self.add(&path, self.rules[rule].request()));
        if old == new {
            return;
        }
        let purpose = Purpose::Content(rule, path.clone());
        // Held first, as the new inode may be among those that are about to be forgotten.
        new.into_iter().for_each(|handle| self.hold(handle, purpose.clone()));
        self.forget(rule, &path);
        if old.is_some() {
            let has_moved = cause.intersects(ReadFlags::MOVED_FROM | ReadFlags::MOVE_SELF);
            self.report(
                rule,
                &path,
                &path,
                if has_moved { ReadFlags::MOVE_SELF } else { ReadFlags::DELETE_SELF },
            );
            self.report(rule, &path, &path, ReadFlags::IGNORED);
        } else {
            self.report(rule, &path, &path, self.rules[rule].arrival());
        }
        self.contents[rule].extend(new.map(|handle| (path.clone(), handle)));
        if recurses && new.is_some() {
            self.watch_below(rule, subdirectories(&path), false);
        }
    }

    /// From the top down, so that a directory that appears meanwhile is either found or announced.
    fn watch_way(&mut self, rule: usize) {
        let path = self.rules[rule].path.clone();
        let resolved = resolve_links(&path).ok().filter(|resolved| *resolved != path);
        let steps: Vec<_> =
            [Some(&path), resolved.as_ref()].into_iter().flatten().flat_map(|it| it.ancestors()).collect();
        let mut way = Vec::new();
        for (directory, name) in steps.iter().rev().filter_map(|step| step.parent().zip(step.file_name())) {
            if let Some(handle) = self.add(directory, ON_THE_WAY) {
                self.hold(handle, Purpose::Way(rule, name.into()));
                way.push((handle, name.into()));
            }
        }
        for (handle, name) in std::mem::replace(&mut self.ways[rule], way) {
            self.release(handle, &Purpose::Way(rule, name));
        }
    }

    /// Watches these directories and all below them. What a new one holds was made before its watch began,
    /// so it is reported.
    fn watch_below(&mut self, rule: usize, mut directories: Vec<PathBuf>, are_new: bool) {
        let request = self.rules[rule].request() | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW;
        while let Some(directory) = directories.pop() {
            if self.roots.contains(&directory) || self.rules[rule].excludes(&directory) {
                continue;
            }
            let Some(handle) = self.add(&directory, request) else { continue };
            let purpose = Purpose::Content(rule, directory.clone());
            self.hold(handle, purpose.clone());
            let former = self.contents[rule].insert(directory.clone(), handle);
            former.into_iter().for_each(|former| self.release(former, &purpose));
            for (path, is_directory) in entries(&directory) {
                if are_new {
                    let change = if is_directory {
                        ReadFlags::CREATE | ReadFlags::ISDIR
                    } else {
                        self.rules[rule].arrival()
                    };
                    self.report(rule, &directory, &path, change);
                }
                directories.extend(is_directory.then_some(path));
            }
        }
    }

    /// Stops watching a path and all below it.
    fn forget(&mut self, rule: usize, top: &Path) {
        let after = self.contents[rule].range::<Path, _>((Bound::Included(top), Bound::Unbounded));
        let below = after.take_while(|(path, _)| path.starts_with(top));
        for (path, handle) in below.map(|(path, handle)| (path.clone(), *handle)).collect::<Vec<_>>() {
            self.contents[rule].remove(&path);
            self.release(handle, &Purpose::Content(rule, path));
        }
    }

    fn add(&mut self, path: &Path, request: WatchFlags) -> Option<Handle> {
        let hint = match inotify::add_watch(&self.queue, path, request | WatchFlags::MASK_ADD) {
            Ok(handle) => return Some(handle),
            Err(Errno::NOENT | Errno::NOTDIR) => return None,
            Err(Errno::NOSPC) => "the sysctl fs.inotify.max_user_watches is too low".into(),
            Err(cause) => cause.to_string(),
        };
        // One cause may fail a million directories.
        let level = if self.has_complained { log::Level::Debug } else { log::Level::Error };
        log::log!(level, "Beacon {} cannot watch {}: {hint}", self.beacon, path.display());
        self.has_complained = true;
        None
    }

    fn hold(&mut self, handle: Handle, purpose: Purpose) {
        self.purposes.entry(handle).or_default().push(purpose);
    }

    /// Undoes one [`Self::hold`].
    fn release(&mut self, handle: Handle, purpose: &Purpose) {
        let Some(purposes) = self.purposes.get_mut(&handle) else { return };
        purposes.iter().position(|held| held == purpose).map(|position| purposes.swap_remove(position));
        if purposes.is_empty() {
            self.purposes.remove(&handle);
            // It fails only if the kernel has dropped the watch already.
            _ = inotify::remove_watch(&self.queue, handle);
        }
    }
}

/// Each path in a directory, and whether it is a directory itself and not a link to one.
fn entries(directory: &Path) -> impl Iterator<Item = (PathBuf, bool)> + use<> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.map(|entry| (entry.path(), entry.file_type().is_ok_and(|kind| kind.is_dir())))
}

fn subdirectories(directory: &Path) -> Vec<PathBuf> {
    entries(directory).filter_map(|(path, is_directory)| is_directory.then_some(path)).collect()
}
