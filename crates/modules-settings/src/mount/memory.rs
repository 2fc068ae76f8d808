//! The options that each mount was last given. The kernel cannot tell which of them have since been dropped.

use brine_runtime::prelude::*;
use brine_value::FromValue;

use super::options::Options;
use crate::line_file::{LineFile, joined};

fn load(view: &View) -> Result<(LineFile, Dict)> {
    let file = LineFile::read(view.config().path("cachedir").join("mounts"))?;
    let unreadable = |error: Error| {
        error.reword(ErrorKind::Execution, |cause| format!("Cannot read {}: {cause}", file.path.display()))
    };
    let mounts = brine_yaml::load(&joined(&file.lines)).map_err(unreadable)?.get("mounts");
    Ok((file, mounts.and_then(|mounts| mounts.as_dict().cloned()).unwrap_or_default()))
}

fn store(context: &Context, file: &LineFile, mounts: Dict) -> Result<bool> {
    let text = brine_yaml::dump(&dict! { "mounts" => mounts }.into(), &brine_yaml::Style::default())?;
    file.path
        .parent()
        .map(|folder| context.writer().create_directory(folder, brine_host::Access::KEEP))
        .transpose()?;
    // Options may hold a password.
    context.writer().replace_file(&file.path, text, brine_host::Access::PRIVATE_FILE).map(|()| true)
}

pub fn last_options(view: &View, point: &str) -> Result<Option<Options>> {
    read_mount_cache(view, point)?.get("opts").map(Options::from_value).transpose()
}

/// Returns what `mount.mounted` last asked for at a mount point.
///
///     salt '*' mount.read_mount_cache /srv/data
#[function]
pub fn read_mount_cache(view: &View, name: &str) -> Result<Value> {
    Ok(load(view)?.1.get(name).unwrap_or_else(|| Dict::new().into()))
}

/// Notes what is mounted at a mount point, and with which options.
///
///     salt '*' mount.write_mount_cache /srv/data /dev/sdb1 False ext4 defaults,noatime
#[function]
pub fn write_mount_cache(
    context: &Context,
    real_name: &str,
    device: &str,
    mkmnt: bool,
    fstype: &str,
    mount_opts: Value,
) -> Result<bool> {
    let (file, mounts) = load(context)?;
    mounts.insert(
        real_name,
        dict! { "device" => device, "fstype" => fstype, "mkmnt" => mkmnt, "opts" => mount_opts },
    );
    store(context, &file, mounts)
}

/// Forgets what was noted of a mount point.
///
///     salt '*' mount.delete_mount_cache /srv/data
#[function]
pub fn delete_mount_cache(context: &Context, real_name: &str) -> Result<bool> {
    let (file, mounts) = load(context)?;
    mounts.remove(real_name).map_or(Ok(true), |_| store(context, &file, mounts))
}
