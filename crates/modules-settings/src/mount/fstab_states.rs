//! The states that keep only the fstab.

use brine_runtime::Expected;
use brine_runtime::prelude::*;

use super::fstab::{Edit, Entry, Fstab};
use super::options::Options;
use super::{devices, tools, without_last_slash};

/// Keeps an entry in the fstab for the device `name` at `fs_file`. A new entry is mounted, unless `mount: False`.
///
/// `mount_by` has the device written as its `uuid`, `label`, `partuuid`, `partlabel` or `device` path.
///
///     /dev/sdb1:
///       mount.fstab_present:
///         - fs_file: /srv/data
///         - fs_vfstype: ext4
///         - mount_by: uuid
#[state]
pub fn fstab_present(
    view: &View,
    name: String,
    fs_file: &str,
    fs_vfstype: &str,
    #[default("defaults")] fs_mntops: Options,
    #[default(0)] fs_freq: &str,
    #[default(0)] fs_passno: &str,
    mount_by: Option<&str>,
    #[default("/etc/fstab")] config: String,
    #[default(true)] mount: bool,
    #[default("auto")] match_on: Vec<String>,
    #[default(false)] not_change: bool,
    #[default(true)] _fs_mount: bool,
) -> Result<Plan> {
    let point = without_last_slash(fs_file).to_owned();
    let Some(device) = devices::rename(view, &name, mount_by)? else {
        return Ok(unknown_device(view, &name, mount_by));
    };
    let mut fstab = Fstab::read(&config)?;
    let entry = Entry::new([&device, &point, fs_vfstype, &fs_mntops.joined(), fs_freq, fs_passno])?;
    let edit = fstab.set(&entry, &match_on, not_change)?;
    let (foreseen, done) = match edit {
        Edit::New => ("written", "added"),
        Edit::Change => ("updated", "updated"),
        Edit::Present => {
            let plan = Plan::satisfied(format!("{point} entry was already in {config}."));
            return Ok(plan.in_dry_run(format!("{point} entry is already in {config}.")));
        }
    };
    let mounts = mount && edit == Edit::New;
    let also = if mounts { format!("\nWill mount {name} on {point}") } else { String::new() };
    Ok(Plan::change(
        Outcome::pending(format!("{point} entry will be {foreseen} in {config}.{also}")),
        move |context| {
            fstab.save(context)?;
            let (result, also) =
                match mounts.then(|| tools::mount_listed(context, &point, &config, None)).transpose()? {
                    None => (true, String::new()),
                    Some(Ok(())) => (true, format!("\nMounted {name} on {point}")),
                    Some(Err(cause)) => (
                        false,
                        format!("\nError while mounting {}", cause.strip_prefix("mount:").unwrap_or(&cause)),
                    ),
                };
            let outcome = Outcome::new(Some(result), format!("{point} entry {done} in {config}.{also}"));
            Ok(outcome.with_changes(dict! { "persist" => edit.word() }))
        },
    ))
}

/// Keeps the entry of the device `name` at `fs_file` out of the fstab.
///
///     /dev/sdb1:
///       mount.fstab_absent:
///         - fs_file: /srv/data
#[state]
pub fn fstab_absent(
    view: &View,
    name: &str,
    fs_file: &str,
    mount_by: Option<&str>,
    #[default("/etc/fstab")] config: String,
) -> Result<Plan> {
    let point = without_last_slash(fs_file).to_owned();
    // A device that is gone cannot be looked up, so its entry is known by the mount point alone.
    let (device, mut fstab) = (devices::rename(view, name, mount_by)?, Fstab::read(&config)?);
    if !fstab.has(&point, device.as_deref()) {
        return Ok(Plan::satisfied(format!("{point} entry is already missing in {config}.")));
    }
    fstab.remove(&point, device.as_deref());
    Ok(Plan::change(
        Outcome::pending(format!("{point} entry will be removed from {config}.")),
        move |context| {
            fstab.save(context)?;
            Ok(Outcome::succeeded(format!("{point} entry removed from {config}."))
                .with_changes(dict! { "persist" => "removed" }))
        },
    ))
}

fn unknown_device(view: &View, name: &str, style: Option<&str>) -> Plan {
    let sentence = format!("Device {name} cannot be converted to {}", style.unwrap_or_default());
    match view.expects(&Expected::Unknown) {
        true => Outcome::pending(format!("{sentence} yet, but an earlier state may make it")).into(),
        false => Plan::failed(sentence),
    }
}
