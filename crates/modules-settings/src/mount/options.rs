//! Mount options, and which of them a mount lacks.

use brine_runtime::prelude::*;
use brine_toolkit::arguments::CommaList;
use brine_value::FromValue;

use super::active::Mount;

/// The kernel never shows these.
const INVISIBLE: [&str; 26] = [
    "_netdev",
    "auto",
    "backup-volfile-servers",
    "bg",
    "bind",
    "defaults",
    "delay_connect",
    "group",
    "intr",
    "loop",
    "noauto",
    "nobootwait",
    "nofail",
    "nointr",
    "nonempty",
    "nouser",
    "owner",
    "rbind",
    "reconnect",
    "remount",
    "soft",
    "strictatime",
    "transform_symlinks",
    "user",
    "users",
    "",
];

/// Nor these, with any value.
const INVISIBLE_KEYS: [&str; 8] =
    ["actimeo", "comment", "credentials", "direct-io-mode", "password", "port", "retry", "secretfile"];

/// These show only by the absence of their opposites.
const OPPOSITES: [(&str, &str); 6] = [
    ("async", "sync"),
    ("atime", "noatime"),
    ("dev", "nodev"),
    ("diratime", "nodiratime"),
    ("exec", "noexec"),
    ("suid", "nosuid"),
];

/// The kernel rounds sizes up to whole pages, which are at most this large.
const LARGEST_PAGE: u64 = 64 << 10;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options(pub Vec<String>);

impl FromValue for Options {
    fn from_value(value: Value) -> Result<Self> {
        let items = Option::<CommaList>::from_value(value)?.unwrap_or_default().0;
        Ok(Self(items.iter().flat_map(|item| item.split(',')).map(Into::into).collect()))
    }
}

impl Options {
    pub fn joined(&self) -> String {
        if self.0.is_empty() { "defaults".into() } else { self.0.join(",") }
    }

    pub fn has(&self, option: &str) -> bool {
        self.0.iter().any(|own| own == option)
    }
}

/// What the user knows about options that the kernel shows otherwise, or not at all.
#[derive(Params)]
pub struct Visibility {
    extra_mount_invisible_options: Option<Options>,
    extra_mount_invisible_keys: Option<Options>,
    extra_mount_ignore_fs_keys: Option<Dict>,
    extra_mount_translate_options: Option<Dict>,
    hidden_opts: Option<Options>,
}

impl Visibility {
    /// The wanted options that the mount does not show, sorted.
    pub fn lacking(&self, view: &View, wanted: &Options, kind: &str, mount: &Mount) -> Vec<String> {
        let shown = Options([&mount.options[..], &mount.super_options].concat());
        let mut lacking: Vec<_> = wanted.0.iter().map(|option| self.as_shown(view, option, kind)).collect();
        lacking.retain(|option| {
            !self.is_invisible(option, kind) && !is_in_force(option, &mount.options, &shown)
        });
        lacking.sort();
        lacking
    }

    fn as_shown(&self, view: &View, option: &str, kind: &str) -> String {
        if let Some(translated) =
            self.extra_mount_translate_options.as_ref().and_then(|table| table.get(option))
        {
            return translated.to_string();
        }
        let accounts = view.host().accounts();
        let translated = match option.split_once('=') {
            None if matches!(option, "tcp" | "udp") => Some(format!("proto={option}")),
            Some(("user", name)) if kind == "cifs" => Some(format!("username={name}")),
            Some(("uid", name)) => accounts.user_by_name(name).map(|user| format!("uid={}", user.uid)),
            Some(("gid", name)) => accounts.group_by_name(name).map(|group| format!("gid={}", group.gid)),
            _ => None,
        };
        translated.unwrap_or_else(|| option.into())
    }

    fn is_invisible(&self, option: &str, kind: &str) -> bool {
        let key = option.split('=').next().unwrap_or(option);
        let lists = |list: &Option<Options>, item| list.as_ref().is_some_and(|list| list.has(item));
        let ignored = self
            .extra_mount_ignore_fs_keys
            .as_ref()
            .and_then(|table| Options::from_value(table.get(kind)?).ok());
        let is_fixed = match kind {
            "ramfs" => key == "size",
            // A remount changes none of its other values, and a share of memory is shown as a size.
            "tmpfs" => key != option && (key != "size" || option.ends_with('%')),
            _ => false,
        };
        is_fixed
            || INVISIBLE.contains(&option)
            || INVISIBLE_KEYS.contains(&key)
            || key.to_lowercase().starts_with("x-")
            || lists(&self.extra_mount_invisible_options, option)
            || lists(&self.hidden_opts, option)
            || lists(&self.extra_mount_invisible_keys, key)
            || lists(&ignored, key)
    }
}

fn is_in_force(option: &str, own: &[String], shown: &Options) -> bool {
    if let Some((_, opposite)) = OPPOSITES.iter().find(|(plain, _)| *plain == option) {
        return !shown.has(opposite);
    }
    if let Some(wanted) = size(option) {
        let is_near = |actual: u64| actual.checked_sub(wanted).is_some_and(|excess| excess < LARGEST_PAGE);
        return shown.0.iter().filter_map(|option| size(option)).any(is_near);
    }
    // A read-only mount may lie on a file system that is not.
    if option == "rw" { own.iter().any(|own| own == "rw") } else { shown.has(option) }
}

/// In bytes.
fn size(option: &str) -> Option<u64> {
    let text = option.strip_prefix("size=")?.to_lowercase();
    let power =
        ['k', 'm', 'g', 't'].iter().position(|unit| text.ends_with(*unit)).map_or(0, |index| index + 1);
    text.trim_end_matches(char::is_alphabetic).parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}
