//! Changing physical volumes.

use std::path::Path;

use brine_runtime::prelude::*;
use brine_toolkit::arguments::CommaList;

use super::Call;
use super::display::physical_volume;

const CREATION_OPTIONS: [&str; 9] = [
    "dataalignment",
    "dataalignmentoffset",
    "labelsector",
    "metadatacopies",
    "metadataignore",
    "metadatasize",
    "pvmetadatacopies",
    "restorefile",
    "setphysicalvolumesize",
];

#[derive(Params)]
pub struct Devices {
    pub devices: CommaList,
    #[default(true)]
    pub override_: bool,
    #[default(true)]
    pub force: bool,
}

impl Devices {
    /// Those that are physical volumes, and the rest.
    fn sorted_out(&self, view: &View) -> Result<(Vec<&String>, Vec<&String>)> {
        let (mut volumes, mut others) = (Vec::new(), Vec::new());
        for device in &self.devices.0 {
            if physical_volume(view, device)?.is_some() { volumes.push(device) } else { others.push(device) }
        }
        Ok((volumes, others))
    }

    /// Runs a tool on those that are physical volumes.
    fn change_volumes(&self, context: &Context, program: &'static str) -> Result<Value> {
        let (volumes, others) = self.sorted_out(context)?;
        match others.first() {
            Some(other) if !self.override_ => Ok(format!("{other} is not a physical volume").into()),
            _ if volumes.is_empty() => Ok(true.into()),
            _ => Call::new(program).agreeing(self.force).operands(volumes)?.run(context).map(answer),
        }
    }
}

fn answer(complaint: Option<String>) -> Value {
    complaint.map_or(true.into(), Into::into)
}

/// Makes physical volumes of devices, and returns `True` or the complaint.
///
/// With `override=False`, a device that is one already is an error. Other keywords are options of `pvcreate`.
///
///     salt '*' lvm.pvcreate /dev/sdb,/dev/sdc
#[function]
pub fn pvcreate(context: &Context, #[group] devices: Devices, kwargs: Keywords) -> Result<Value> {
    if devices.devices.0.is_empty() {
        return Ok("Error: at least one device is required".into());
    }
    if let Some(missing) = devices.devices.0.iter().find(|device| !Path::new(device).exists()) {
        return Ok(format!("{missing} does not exist").into());
    }
    let (volumes, others) = devices.sorted_out(context)?;
    match volumes.first() {
        Some(volume) if !devices.override_ => {
            Ok(format!("Device \"{volume}\" is already an LVM physical volume.").into())
        }
        _ if others.is_empty() => Ok(true.into()),
        _ => {
            let call = Call::new("pvcreate").agreeing(devices.force).operands(others)?;
            call.keywords(&kwargs, &CREATION_OPTIONS, &["norestorefile"]).run(context).map(answer)
        }
    }
}

/// Wipes LVM's label from devices, and returns `True` or the complaint.
///
///     salt '*' lvm.pvremove /dev/sdb
#[function]
pub fn pvremove(context: &Context, #[group] devices: Devices) -> Result<Value> {
    devices.change_volumes(context, "pvremove")
}

/// Fits physical volumes to the size of their devices, and returns `True` or the complaint.
///
///     salt '*' lvm.pvresize /dev/sdb
#[function]
pub fn pvresize(context: &Context, #[group] devices: Devices) -> Result<Value> {
    devices.change_volumes(context, "pvresize")
}
