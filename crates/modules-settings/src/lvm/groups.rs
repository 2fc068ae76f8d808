//! Changing volume groups.

use brine_runtime::prelude::*;
use brine_toolkit::arguments::CommaList;

use super::Call;
use super::display::{named, vgdisplay};

const CREATION_OPTIONS: [&str; 11] = [
    "addtag",
    "alloc",
    "autobackup",
    "clustered",
    "maxlogicalvolumes",
    "maxphysicalvolumes",
    "metadatacopies",
    "metadatatype",
    "physicalextentsize",
    "vgmetadatacopies",
    "zero",
];

const BOTH_REQUIRED: &str = "Error: vgname and device(s) are both required";

/// Makes a volume group of devices, and describes it. Other keywords are options of `vgcreate`.
///
///     salt '*' lvm.vgcreate data /dev/sdb,/dev/sdc
#[function]
pub fn vgcreate(
    context: &Context,
    vgname: &str,
    devices: CommaList,
    #[default(false)] force: bool,
    kwargs: Keywords,
) -> Result<Value> {
    if vgname.is_empty() || devices.0.is_empty() {
        return Ok(BOTH_REQUIRED.into());
    }
    let call = Call::new("vgcreate").operands([vgname])?.operands(devices.0)?.agreeing(force);
    let report = call
        .keywords(&kwargs, &CREATION_OPTIONS, &[])
        .report(context, format!("Volume group \"{vgname}\" successfully created"))?;
    let facts = vgdisplay(context, vgname, true)?;
    facts.update(&report);
    Ok(facts.into())
}

/// Adds devices to a volume group.
///
///     salt '*' lvm.vgextend data /dev/sdd
#[function]
pub fn vgextend(
    context: &Context,
    vgname: &str,
    devices: CommaList,
    #[default(false)] force: bool,
) -> Result<Value> {
    if vgname.is_empty() || devices.0.is_empty() {
        return Ok(BOTH_REQUIRED.into());
    }
    let call = Call::new("vgextend").operands([vgname])?.agreeing(force).operands(devices.0)?;
    call.report(context, format!("Volume group \"{vgname}\" successfully extended")).map(Into::into)
}

/// Removes a volume group, and unless `force=False` the logical volumes in it.
///
///     salt '*' lvm.vgremove data
#[function]
pub fn vgremove(context: &Context, vgname: &str, #[default(true)] force: bool) -> Result<String> {
    let complaint = Call::new("vgremove").operands([named(vgname)?])?.agreeing(force).run(context)?;
    Ok(complaint.unwrap_or_else(|| format!("Volume group \"{vgname}\" successfully removed")))
}
