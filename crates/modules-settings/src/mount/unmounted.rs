//! The `mount.unmounted` state.

use brine_runtime::prelude::*;

use super::active::Mount;
use super::fstab::Fstab;
use super::tools::unmount;
use super::{memory, real_path, without_last_slash};

/// Keeps `name` unmounted. `persist` also removes its entry from the fstab: any, or that of `device`.
///
///     /srv/data:
///       mount.unmounted:
///         - persist: True
#[state]
pub fn unmounted(
    name: &str,
    device: Option<String>,
    #[default("/etc/fstab")] config: &str,
    #[default(false)] persist: bool,
    user: Option<String>,
    _kwargs: Keywords,
) -> Result<Plan> {
    if name.is_empty() {
        bail!(Invocation, "Must provide name to mount.unmounted");
    }
    let (point, real_point) = (without_last_slash(name), real_path(name));
    let (mut purged, mut finding) = (None, String::new());
    if persist {
        let mut fstab = Fstab::read(config)?;
        if fstab.has(point, device.as_deref()) {
            fstab.remove(point, device.as_deref());
            (purged, finding) = (Some(fstab), ". Removed target from fstab".into());
        } else {
            let whose =
                device.filter(|_| fstab.has(point, None)).map(|device| format!("for device {device} "));
            finding = format!(". fstab entry {}not found", whose.unwrap_or_default());
        }
    }
    let is_mounted = Mount::at(&real_point)?.is_some();
    let comment =
        format!("Target was {} unmounted{finding}", if is_mounted { "successfully" } else { "already" });
    let forecast = match (is_mounted, &purged) {
        (true, _) => format!("Mount point {name} is mounted but should not be"),
        (false, Some(_)) => format!(
            "Mount point {name} is unmounted but needs to be purged from {config} to be made persistent"
        ),
        (false, None) => return Ok(Plan::satisfied(comment)),
    };
    Ok(Plan::change(Outcome::pending(forecast), move |context| {
        let outcome = Outcome::succeeded(comment);
        if is_mounted {
            if let Err(complaint) = unmount(context, &real_point, user.as_deref(), false)? {
                return Ok(Outcome::failed(complaint));
            }
            memory::delete_mount_cache(context, &real_point)?;
            outcome.changes.insert("umount", true);
        }
        if let Some(fstab) = purged {
            fstab.save(context)?;
            outcome.changes.insert("persist", "purged");
        }
        Ok(outcome)
    }))
}
