//! What is to be watched at one path.

use std::path::{Path, PathBuf};

use brine_runtime::prelude::*;
use brine_text::glob;
use brine_text::regex::{Flags, Regex};
use rustix::fs::inotify::{ReadFlags, WatchFlags};

use crate::settings::{Settings, list_or, strict_flag};

/// As a `mask` names them. An event's name is that in capitals, after `IN_`.
const CHANGES: [(&str, ReadFlags); 15] = [
    ("access", ReadFlags::ACCESS),
    ("attrib", ReadFlags::ATTRIB),
    ("close_nowrite", ReadFlags::CLOSE_NOWRITE),
    ("close_write", ReadFlags::CLOSE_WRITE),
    ("create", ReadFlags::CREATE),
    ("delete", ReadFlags::DELETE),
    ("delete_self", ReadFlags::DELETE_SELF),
    ("ignored", ReadFlags::IGNORED),
    ("modify", ReadFlags::MODIFY),
    ("move_self", ReadFlags::MOVE_SELF),
    ("moved_from", ReadFlags::MOVED_FROM),
    ("moved_to", ReadFlags::MOVED_TO),
    ("open", ReadFlags::OPEN),
    ("q_overflow", ReadFlags::QUEUE_OVERFLOW),
    ("unmount", ReadFlags::UNMOUNT),
];
/// These are reported whatever the mask.
const UNASKED: ReadFlags = ReadFlags::IGNORED.union(ReadFlags::UNMOUNT).union(ReadFlags::QUEUE_OVERFLOW);

#[derive(Clone)]
pub struct Rule {
    pub path: PathBuf,
    changes: ReadFlags,
    /// The words of the mask that are options and not changes.
    options: WatchFlags,
    pub recurses: bool,
    pub adds_directories: bool,
    exclusions: Vec<Exclusion>,
}

#[derive(Clone)]
enum Exclusion {
    Prefix(Str),
    Glob(Str),
    Pattern(std::rc::Rc<Regex>),
}

impl Rule {
    pub fn read(settings: &Settings, path: &str, given: &Dict) -> Result<Self> {
        const START: &str = "Configuration for inotify beacon";
        if !["mask", "recurse", "auto_add"].iter().any(|key| given.contains(*key)) {
            log::warn!("Beacon {} needs an option for {path}, such as `mask: [modify]`", settings.name);
            bail!(Config, "{START} must contain mask, recurse or auto_add items.");
        }
        let flag = |key| strict_flag(given.get(key), &format!("{START} {key} must be boolean."));
        let (adds_directories, recurses) = (flag("auto_add")? == Some(true), flag("recurse")? == Some(true));
        let mask = given.get("mask").unwrap_or_else(|| list!["create", "delete", "modify"].into());
        let (mut changes, mut options) = (UNASKED, WatchFlags::empty());
        for word in list_or(&mask, &format!("{START} mask must be list."))? {
            match (&*word.to_str(), CHANGES.iter().find(|(name, _)| word == *name)) {
                (_, Some((_, change))) => changes |= *change,
                ("excl_unlink", _) => options |= WatchFlags::EXCL_UNLINK,
                ("onlydir", _) => options |= WatchFlags::ONLYDIR,
                ("oneshot", _) => {
                    log::warn!("Beacon {} goes on after 'oneshot'; see run_once", settings.name)
                }
                _ => bail!(Config, "{START} invalid mask option {word}."),
            }
        }
        let excluded = given.get("exclude").filter(Value::is_true).unwrap_or_else(|| list![].into());
        let excluded = list_or(&excluded, &format!("{START} exclude must be list."))?;
        let exclusions = excluded.iter().map(Exclusion::read).collect::<Result<_>>()?;
        settings.expect_in(given, &["mask", "recurse", "auto_add", "exclude"]);
        let path =
            std::path::absolute(path).map_err(|cause| Error::io(format_args!("watch '{path}'"), cause))?;
        Ok(Self {
            path: path.components().collect(),
            changes,
            options,
            recurses,
            adds_directories,
            exclusions,
        })
    }

    /// What to ask the kernel for: the user's changes, and those by which directories come and go.
    pub fn request(&self) -> WatchFlags {
        let mut request = WatchFlags::from_bits_truncate((self.changes - UNASKED).bits()) | self.options;
        if self.recurses || self.adds_directories {
            request |= WatchFlags::CREATE | WatchFlags::MOVE;
        }
        request | WatchFlags::DELETE_SELF | WatchFlags::MOVE_SELF
    }

    /// How to report a file that may have been written before its watch began.
    pub fn arrival(&self) -> ReadFlags {
        let arrivals = [ReadFlags::CREATE, ReadFlags::MODIFY, ReadFlags::CLOSE_WRITE, ReadFlags::MOVED_TO];
        arrivals.into_iter().find(|change| self.changes.contains(*change)).unwrap_or(ReadFlags::empty())
    }

    pub fn excludes(&self, path: &Path) -> bool {
        let path = path.to_string_lossy();
        self.exclusions.iter().any(|exclusion| match exclusion {
            Exclusion::Prefix(prefix) => path.starts_with(&**prefix),
            Exclusion::Glob(pattern) => glob::matches(pattern, &path),
            Exclusion::Pattern(pattern) => pattern.is_match(&path).unwrap_or(false),
        })
    }

    /// The event for a change at `path`, which the watch on `watched` saw, if the user wants it.
    pub fn event(&self, watched: &Path, path: &Path, change: ReadFlags) -> Option<Dict> {
        let (name, _) = CHANGES.iter().find(|(_, known)| (change & self.changes).contains(*known))?;
        let kind = if change.contains(ReadFlags::ISDIR) { "|IN_ISDIR" } else { "" };
        let change = format!("IN_{}{kind}", name.to_uppercase());
        (!self.excludes(path)).then(|| dict! { "tag" => watched, "path" => path, "change" => change })
    }
}

impl Exclusion {
    fn read(entry: &Value) -> Result<Self> {
        let with_options = entry.as_dict().and_then(|entry| entry.pairs().into_iter().next());
        let (text, options) = with_options.unwrap_or_else(|| (entry.clone(), Value::None));
        let text = text.to_str();
        Ok(match options.get("regex").is_some_and(|it| it.is_true()) {
            true => Self::Pattern(Regex::new(&text, Flags::NONE)?.into()),
            false if text.contains('*') => Self::Glob(text),
            false => Self::Prefix(text),
        })
    }
}
