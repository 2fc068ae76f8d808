//! What LVM says of itself and of its volumes.

use brine_host::resolve_links;
use brine_runtime::prelude::*;
use brine_toolkit::tool;

use crate::words::operand;

pub const GROUP_NAME: &str = "Volume Group Name";
pub const SECTORS: &str = "Logical Volume Size";
pub const EXTENTS: &str = "Current Logical Extents Associated";

const PHYSICAL_COLUMNS: [&str; 11] = [
    "Physical Volume Device",
    GROUP_NAME,
    "Physical Volume Size (kB)",
    "Internal Physical Volume Number",
    "Physical Volume Status",
    "Physical Volume (not) Allocatable",
    "Current Logical Volumes Here",
    "Physical Extent Size (kB)",
    "Total Physical Extents",
    "Free Physical Extents",
    "Allocated Physical Extents",
];

const GROUP_COLUMNS: [&str; 17] = [
    GROUP_NAME,
    "Volume Group Access",
    "Volume Group Status",
    "Internal Volume Group Number",
    "Maximum Logical Volumes",
    "Current Logical Volumes",
    "Open Logical Volumes",
    "Maximum Logical Volume Size",
    "Maximum Physical Volumes",
    "Current Physical Volumes",
    "Actual Physical Volumes",
    "Volume Group Size (kB)",
    "Physical Extent Size (kB)",
    "Total Physical Extents",
    "Allocated Physical Extents",
    "Free Physical Extents",
    "UUID",
];

const LOGICAL_COLUMNS: [&str; 13] = [
    "Logical Volume Name",
    GROUP_NAME,
    "Logical Volume Access",
    "Logical Volume Status",
    "Internal Logical Volume Number",
    "Open Logical Volumes",
    SECTORS,
    EXTENTS,
    "Allocated Logical Extents",
    "Allocation Policy",
    "Read Ahead Sectors",
    "Major Device Number",
    "Minor Device Number",
];

/// The rows of a display tool, by their first column. A volume that does not exist has none.
fn table(view: &View, program: &str, name: &str, columns: &[&str], quiet: bool) -> Result<Dict> {
    let command =
        tool::command(view, program)?.arg("-c").args(Some(operand(name)?).filter(|name| !name.is_empty()));
    let output = view.host().probe(&command)?;
    if !output.succeeded() {
        log::log!(
            if quiet { log::Level::Debug } else { log::Level::Error },
            "{program}: {}",
            tool::complaint(&output)
        );
        return Ok(Dict::new());
    }
    let row = |line: &str| {
        let cells: Vec<_> = line.trim().split(':').collect();
        let key = cells.first().filter(|_| cells.len() >= columns.len())?.to_string();
        Some((key, columns.iter().copied().zip(cells).collect::<Dict>()))
    };
    Ok(output.stdout_text().lines().filter_map(row).collect())
}

/// The only row of a table.
fn only(table: &Dict) -> Option<Value> {
    table.values().into_iter().next()
}

pub fn physical_volume(view: &View, device: &str) -> Result<Option<Value>> {
    Ok(only(&pvdisplay(view, named(device)?, false, true)?))
}

pub fn group(view: &View, name: &str) -> Result<Option<Value>> {
    Ok(only(&vgdisplay(view, named(name)?, true)?))
}

pub fn logical_volume(view: &View, path: &str) -> Result<Option<Value>> {
    Ok(only(&lvdisplay(view, path, true)?))
}

/// To the tools, no name means every volume.
pub fn named(name: &str) -> Result<&str> {
    if name.is_empty() {
        bail!(Invocation, "The name of a volume or a group cannot be empty");
    }
    Ok(name)
}

/// Returns the version of LVM.
///
///     salt '*' lvm.version
#[function]
pub fn version(view: &View) -> Result<Option<Value>> {
    Ok(only(&fullversion(view)?))
}

/// Returns the versions of LVM, its library and the kernel's driver.
///
///     salt '*' lvm.fullversion
#[function]
pub fn fullversion(view: &View) -> Result<Dict> {
    let listing = view.host().probe(&tool::command(view, "lvm")?.arg("version"))?.stdout_text();
    Ok(listing
        .lines()
        .filter_map(|line| line.split_once(':'))
        .map(|(part, version)| (part.trim(), version.trim()))
        .collect())
}

/// Describes one physical volume, or all. `real` keys them by their paths without links.
///
///     salt '*' lvm.pvdisplay /dev/sdb
#[function]
pub fn pvdisplay(
    view: &View,
    #[default("")] pvname: &str,
    #[default(false)] real: bool,
    #[default(false)] quiet: bool,
) -> Result<Dict> {
    let volumes = table(view, "pvdisplay", pvname, &PHYSICAL_COLUMNS, quiet)?;
    let resolved = |(device, facts): (Value, Value)| {
        let device = resolve_links(&*device.to_str())?;
        facts
            .as_dict()
            .into_iter()
            .for_each(|facts| facts.insert("Real Physical Volume Device", device.as_path()));
        Ok((device, facts))
    };
    if real { volumes.pairs().into_iter().map(resolved).collect() } else { Ok(volumes) }
}

/// Describes one volume group, or all. `quiet` logs no error if it does not exist.
///
///     salt '*' lvm.vgdisplay data
#[function]
pub fn vgdisplay(view: &View, #[default("")] vgname: &str, #[default(false)] quiet: bool) -> Result<Dict> {
    table(view, "vgdisplay", vgname, &GROUP_COLUMNS, quiet)
}

/// Describes one logical volume, or all. `quiet` logs no error if it does not exist.
///
///     salt '*' lvm.lvdisplay /dev/data/logs
#[function]
pub fn lvdisplay(view: &View, #[default("")] lvname: &str, #[default(false)] quiet: bool) -> Result<Dict> {
    table(view, "lvdisplay", lvname, &LOGICAL_COLUMNS, quiet)
}
