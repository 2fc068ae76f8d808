//! The `lvm` states.

use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_toolkit::arguments::CommaList;
use brine_value::FromValue;

use super::display::{EXTENTS, GROUP_NAME, SECTORS, group, logical_volume, physical_volume};
use super::groups::{vgcreate, vgextend, vgremove};
use super::logical::{Amount, Layout, Resizing, lvcreate, lvremove, lvresize, path_of};
use super::physical::{Devices, pvcreate, pvremove};

/// A volume or a group, and how to look for it.
struct Thing {
    /// Such as `Volume Group data`.
    title: String,
    key: String,
    find: fn(&View, &str) -> Result<Option<Value>>,
}

impl Thing {
    fn physical(device: &str) -> Self {
        Self { title: format!("Physical Volume {device}"), key: device.into(), find: physical_volume }
    }

    fn group(name: &str) -> Self {
        Self { title: format!("Volume Group {name}"), key: name.into(), find: group }
    }

    fn logical(group: &str, name: &str) -> Result<Self> {
        Ok(Self { title: format!("Logical Volume {name}"), key: path_of(group, name)?, find: logical_volume })
    }

    fn facts(&self, view: &View) -> Result<Option<Value>> {
        (self.find)(view, &self.key)
    }

    /// Runs `change`, and then looks whether it has brought the thing about, or done away with it.
    fn plan(self, is_wanted: bool, change: impl FnOnce(&Context) -> Result<Value> + 'static) -> Plan {
        let (verb, done) = if is_wanted { ("create", "Created") } else { ("remove", "Removed") };
        Plan::change(Outcome::pending(format!("{} is set to be {verb}d", self.title)), move |context| {
            let answer = change(context)?;
            if self.facts(context)?.is_some() != is_wanted {
                let sentence = format!("Failed to {verb} {}", self.title);
                return Ok(Outcome::failed(format!("{sentence}. Error: {}", said(&answer))));
            }
            Ok(Outcome::succeeded(format!("{done} {}", self.title))
                .with_changes(dict! { done.to_lowercase() => answer }))
        })
    }

    fn plan_removal(
        self,
        view: &View,
        finding: &str,
        remove: impl FnOnce(&Context) -> Result<Value> + 'static,
    ) -> Result<Plan> {
        Ok(match self.facts(view)? {
            Some(_) => self.plan(false, remove),
            None => Plan::satisfied(format!("{} {finding}", self.title)),
        })
    }
}

/// The tool's words in a function's answer.
fn said(answer: &Value) -> Value {
    answer.as_dict().and_then(|answer| answer.values().pop()).unwrap_or_else(|| answer.clone())
}

fn take_force(kwargs: &Keywords) -> Option<bool> {
    kwargs.0.remove("force").map(|force| force.is_true())
}

/// Keeps the device `name` a physical volume. Other arguments are those of `lvm.pvcreate`.
///
///     /dev/sdb:
///       lvm.pv_present
#[state]
pub fn pv_present(view: &View, name: String, kwargs: Keywords) -> Result<Plan> {
    let volume = Thing::physical(&name);
    if volume.facts(view)?.is_some() {
        return Ok(Plan::satisfied(format!("{} already present", volume.title)));
    }
    let expected = Expected::File((&name).into());
    kwargs.0.remove("override");
    let devices = Devices {
        devices: CommaList(vec![name]),
        override_: true,
        force: take_force(&kwargs).unwrap_or(true),
    };
    Ok(volume.plan(true, |context| pvcreate(context, devices, kwargs)).creating([expected]))
}

/// Keeps the device `name` from being a physical volume.
///
///     /dev/sdb:
///       lvm.pv_absent
#[state]
pub fn pv_absent(view: &View, name: String) -> Result<Plan> {
    let volume = Thing::physical(&name);
    let devices = Devices { devices: CommaList(vec![name]), override_: true, force: true };
    volume.plan_removal(view, "does not exist", |context| pvremove(context, devices))
}

/// Keeps the volume group `name`, with `devices` in it. Other arguments are those of `lvm.vgcreate`.
///
///     data:
///       lvm.vg_present:
///         - devices: /dev/sdb
#[state]
pub fn vg_present(view: &View, name: String, devices: Option<CommaList>, kwargs: Keywords) -> Result<Plan> {
    let (group, devices) = (Thing::group(&name), devices.unwrap_or_default());
    if group.facts(view)?.is_none() {
        let force = take_force(&kwargs).unwrap_or(false);
        return Ok(group.plan(true, move |context| vgcreate(context, &name, devices, force, kwargs)));
    }
    let (mut outcome, mut spare) =
        (Outcome::succeeded(format!("{} already present", group.title)), Vec::new());
    for device in devices.0 {
        let is_coming = view.expects(&Expected::File((&device).into())) || view.expects(&Expected::Unknown);
        let fault = match group_of(view, &device)?.or_else(|| is_coming.then(String::new)).as_deref() {
            Some(own) if own == name => {
                outcome.comment += &format!("\n{device} is part of Volume Group");
                continue;
            }
            Some("" | "#orphans_lvm2") => {
                spare.push(device);
                continue;
            }
            Some(other) => format!("\n{device} is part of {other}"),
            None => format!("\npv {device} is not present"),
        };
        outcome = Outcome::failed(outcome.comment + &fault);
    }
    Ok(if spare.is_empty() { outcome.into() } else { plan_extension(name, spare, outcome) })
}

fn group_of(view: &View, device: &str) -> Result<Option<String>> {
    Ok(physical_volume(view, device)?.and_then(|facts| facts.get(GROUP_NAME)).map(|name| name.to_string()))
}

fn plan_extension(group: String, devices: Vec<String>, mut outcome: Outcome) -> Plan {
    let additions: String = devices.iter().flat_map(|device| ["\n", device, " is set to be added"]).collect();
    let preview =
        Outcome::new(outcome.result.filter(|result| !result), format!("{}{additions}", outcome.comment));
    Plan::change(preview, move |context| {
        for device in devices {
            let answer = vgextend(context, &group, CommaList(vec![device.clone()]), false)?;
            if group_of(context, &device)?.as_ref() == Some(&group) {
                outcome.changes.insert(device, format!("added to {group}"));
            } else {
                outcome.comment += &format!("\n{device} could not be added: {}", said(&answer));
                outcome.result = Some(false);
            }
        }
        Ok(outcome)
    })
}

/// Removes the volume group `name`, with the logical volumes in it.
///
///     data:
///       lvm.vg_absent
#[state]
pub fn vg_absent(view: &View, name: String) -> Result<Plan> {
    Thing::group(&name)
        .plan_removal(view, "already absent", move |context| vgremove(context, &name, true).map(Into::into))
}

/// Keeps the logical volume `name` in the group `vgname`, at `size` or `extents`. Shrinking needs `force`.
///
/// With `snapshot`, it keeps a snapshot of `name` that is called so. Other arguments are those of `lvm.lvcreate`.
///
///     logs:
///       lvm.lv_present:
///         - vgname: data
///         - size: 10G
#[state]
pub fn lv_present(
    view: &View,
    name: String,
    vgname: Option<String>,
    #[group] amount: Amount,
    snapshot: Option<String>,
    #[default("")] pv: Option<String>,
    #[group] layout: Layout,
    #[default(false)] resizefs: bool,
    kwargs: Keywords,
) -> Result<Plan> {
    if amount.size.is_some() && amount.extents.is_some() {
        bail!(Invocation, "Only one of extents or size can be specified.");
    }
    let sectors = amount.size.as_deref().map(sectors_in).transpose()?;
    let (name, origin) = match snapshot.filter(|snapshot| !snapshot.is_empty()) {
        Some(snapshot) => (snapshot, Some(name)),
        None => (name, None),
    };
    let group = vgname.unwrap_or_default();
    let volume = Thing::logical(&group, &name)?;
    let Some(facts) = volume.facts(view)? else {
        let device = Expected::File((&volume.key).into());
        let create = move |context: &Context| {
            lvcreate(context, &name, &group, amount, origin.as_deref(), pv.as_deref(), layout, kwargs)
        };
        return Ok(volume.plan(true, create).creating([device]));
    };
    let number = |column: &str| u64::from_value(facts.get(column).unwrap_or_default());
    let (old_sectors, old_extents) = (number(SECTORS)?, number(EXTENTS)?);
    let extents = match (sectors, &amount.extents) {
        // LVM rounds a size up to whole extents.
        (Some(sectors), _) => sectors.div_ceil((old_sectors / old_extents.max(1)).max(1)),
        (_, Some(share)) if share.contains('%') => {
            return Ok(Plan::satisfied(format!(
                "{} already present, {share} won't be resized.",
                volume.title
            )));
        }
        (_, Some(count)) => u64::from_value(count.into())?,
        (None, None) => old_extents,
    };
    if extents == old_extents {
        return Ok(Plan::satisfied(format!("{} already present", volume.title)));
    } else if extents < old_extents && !layout.force {
        bail!(Invocation, "To reduce a Logical Volume option 'force' must be True.");
    }
    let Amount { size, extents } = amount;
    let resizing =
        Resizing { size, lvpath: Some(volume.key.clone()), extents, force: layout.force, resizefs };
    Ok(plan_resizing(volume, resizing, facts.get(SECTORS)))
}

fn plan_resizing(volume: Thing, resizing: Resizing, old_size: Option<Value>) -> Plan {
    Plan::change(Outcome::pending(format!("{} is set to be resized", volume.title)), move |context| {
        let answer = Value::from(lvresize(context, resizing)?);
        if volume.facts(context)?.and_then(|facts| facts.get(SECTORS)) == old_size {
            return Ok(Outcome::failed(format!(
                "Failed to resize {}.\nError: {}",
                volume.title,
                said(&answer)
            )));
        }
        Ok(Outcome::succeeded(format!("Resized {}", volume.title))
            .with_changes(dict! { "resized" => answer }))
    })
}

/// A size such as `1.5G`, in sectors of 512 bytes. Without a unit it is in MiB.
fn sectors_in(size: &str) -> Result<u64> {
    let lower = size.to_lowercase();
    let number = lower.trim_end_matches(char::is_alphabetic);
    let unit = lower.strip_prefix(number).unwrap_or_default();
    let power = match unit
        .strip_suffix("ib")
        .or_else(|| unit.strip_suffix('b'))
        .filter(|unit| !unit.is_empty())
        .unwrap_or(unit)
    {
        "s" => 0,
        "k" => 1,
        "m" | "" => 11,
        "g" => 21,
        "t" => 31,
        "p" => 41,
        other => bail!(Invocation, "Unit {other} is invalid."),
    };
    // With a sign, it would change on every run.
    match number.parse::<f64>().ok().filter(|_| !number.starts_with(['+', '-'])) {
        Some(number) => Ok((number * 2_f64.powi(power)).ceil() as u64),
        None => bail!(Invocation, "Size {size} is invalid."),
    }
}

/// Removes the logical volume `name` from the group `vgname`, with all that it holds.
///
///     logs:
///       lvm.lv_absent:
///         - vgname: data
#[state]
pub fn lv_absent(view: &View, name: String, vgname: Option<String>) -> Result<Plan> {
    let group = vgname.unwrap_or_default();
    Thing::logical(&group, &name)?.plan_removal(view, "already absent", move |context| {
        lvremove(context, &name, &group, true).map(Into::into)
    })
}
