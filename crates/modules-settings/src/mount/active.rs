//! What is mounted.

use std::collections::HashMap;
use std::path::Path;

use brine_runtime::prelude::*;
use brine_toolkit::tool;

use super::{devices, escape, real_path};

/// A line of `/proc/self/mountinfo`, still escaped.
pub struct Mount {
    id: String,
    parent: String,
    numbers: String,
    root: String,
    point: String,
    pub options: Vec<String>,
    kind: String,
    pub device: String,
    pub super_options: Vec<String>,
}

impl Mount {
    fn parse(line: &str) -> Option<Self> {
        let (own, shared) = line.split_once(" - ")?;
        let (mut own, mut shared) = (own.split(' ').map(String::from), shared.split(' ').map(String::from));
        let list = |options: String| options.split(',').map(Into::into).collect();
        Some(Self {
            id: own.next()?,
            parent: own.next()?,
            numbers: own.next()?,
            root: own.next()?,
            point: own.next()?,
            options: list(own.next()?),
            kind: shared.next()?,
            device: shared.next()?,
            super_options: list(shared.next()?),
        })
    }

    /// The topmost mount at a path without links.
    pub fn at(point: &str) -> Result<Option<Self>> {
        let point = escape(point);
        Ok(all()?.into_iter().rfind(|mount| mount.point == point))
    }

    /// The mount that a path lies in, with its mount point.
    pub fn holding(path: &str) -> Result<Option<(String, Self)>> {
        for point in Path::new(&real_path(path)).ancestors().map(Path::to_string_lossy) {
            if let Some(mount) = Self::at(&point)? {
                return Ok(Some((point.into(), mount)));
            }
        }
        Ok(None)
    }

    /// The device as `mount` shows it, which for a loop device is the file behind it.
    pub fn shown_device(&self, view: &View) -> Result<Option<String>> {
        Ok(shown_devices(view)?.remove(&self.point))
    }

    fn details(&self, tags: Option<&devices::Tags>) -> Dict {
        let (major, minor) = self.numbers.split_once(':').unwrap_or_default();
        let tag = |name: &str| tags?.get(name).cloned();
        dict! {
            "mountid" => &self.id,
            "parentid" => &self.parent,
            "major" => major,
            "minor" => minor,
            "root" => &self.root,
            "opts" => self.options.clone(),
            "fstype" => &self.kind,
            "device" => self.device.replace("\\040", "\\ "),
            "superopts" => self.super_options.clone(),
            "device_uuid" => tag("UUID").map(|uuid| uuid.to_lowercase()),
            "device_label" => tag("LABEL"),
        }
    }

    /// As `/proc/mounts` has it.
    fn summary(&self) -> Dict {
        let shared = self.super_options.iter().filter(|option| !matches!(option.as_str(), "ro" | "rw"));
        dict! { "device" => &self.device, "fstype" => &self.kind, "opts" => self.options.iter().chain(shared).collect::<List>() }
    }
}

fn all() -> Result<Vec<Mount>> {
    let table = brine_host::read_regular("/proc/self/mountinfo")?;
    Ok(String::from_utf8_lossy(&table).lines().filter_map(Mount::parse).collect())
}

/// By mount point.
fn shown_devices(view: &View) -> Result<HashMap<String, String>> {
    let listing = view.host().probe(&tool::command(view, "mount")?.arg("-l"))?.stdout_text();
    let entry = |line: &str| {
        let (device, point) = line.rsplit_once(" type ")?.0.split_once(" on ")?;
        Some((escape(point), device.to_owned()))
    };
    Ok(listing.lines().filter_map(entry).collect())
}

/// Returns what is mounted, by mount point. `extended` adds ids, labels and the file system's own options.
///
///     salt '*' mount.active
#[function]
pub fn active(view: &View, #[default(false)] extended: bool) -> Result<Dict> {
    let shown = shown_devices(view)?;
    let tags = if extended { devices::identify(view, &[])? } else { HashMap::new() };
    let describe = |mount: Mount| {
        let facts = if extended { mount.details(tags.get(&mount.device)) } else { mount.summary() };
        facts.insert("alt_device", shown.get(&mount.point));
        (mount.point, facts)
    };
    Ok(all()?.into_iter().map(describe).collect())
}

/// Says whether something is mounted at `name`.
///
///     salt '*' mount.is_mounted /srv/data
#[function]
pub fn is_mounted(name: &str) -> Result<bool> {
    Ok(Mount::at(name)?.is_some())
}

/// Returns the mount point that a path lies under.
///
///     salt '*' mount.get_mount_from_path /var/log/syslog
#[function]
pub fn get_mount_from_path(path: &str) -> Result<String> {
    Ok(Mount::holding(path)?.map_or_else(|| "/".into(), |(point, _)| point))
}

/// Returns the device that a path lies on.
///
///     salt '*' mount.get_device_from_path /var/log/syslog
#[function]
pub fn get_device_from_path(path: &str) -> Result<Option<String>> {
    Ok(Mount::holding(path)?.map(|(_, mount)| mount.device))
}
