//! Grains of processors, memory, firmware and disks.

use brine_text::glob;
use brine_value::{Dict, List, Value, dict};

use crate::{Machine, exists, fields, output_of, read, read_value};

/// Each grain with its file in `/sys/class/dmi/id`.
const FIRMWARE_FILES: &[(&str, &str)] = &[
    ("biosversion", "bios_version"),
    ("biosvendor", "bios_vendor"),
    ("biosreleasedate", "bios_date"),
    ("boardname", "board_name"),
    ("productname", "product_name"),
    ("manufacturer", "sys_vendor"),
    ("uuid", "product_uuid"),
    ("serialnumber", "product_serial"),
];

const GPU_CLASSES: &[&str] =
    &["3d controller", "display controller", "processing accelerators", "vga compatible controller"];
const GPU_VENDORS: &[&str] = &["nvidia", "amd", "ati", "intel", "vmware", "matrox", "aspeed"];

pub(crate) fn processors(_: &Machine) -> Dict {
    parse_cpuinfo(&read("/proc/cpuinfo").unwrap_or_default())
}

fn parse_cpuinfo(text: &str) -> Dict {
    let (mut count, mut model, mut flags) = (0_u32, "Unknown", "");
    for (name, value) in fields(text, ':') {
        match name {
            "processor" => count += 1,
            "# processors" => count = value.parse().unwrap_or(count),
            "vendor_id" | "model name" | "cpu" => model = value,
            "Processor" => model = value.split('-').next().unwrap_or(value),
            "flags" | "Features" => flags = value,
            _ => {}
        }
    }
    dict! { "num_cpus" => count, "cpu_model" => model, "cpu_flags" => flags.split_whitespace().collect::<List>() }
}

pub(crate) fn memory(_: &Machine) -> Dict {
    let text = read("/proc/meminfo").unwrap_or_default();
    let mebibytes = |wanted| {
        let (_, amount) = fields(&text, ':').find(|(name, _)| *name == wanted)?;
        Some(amount.split_whitespace().next()?.parse::<u64>().ok()? / 1024)
    };
    dict! { "mem_total" => mebibytes("MemTotal").unwrap_or(0), "swap_total" => mebibytes("SwapTotal").unwrap_or(0) }
}

/// A value from the firmware's DMI tables. Some are for root only.
pub(crate) fn dmi(file: &str) -> Option<String> {
    read_value(format!("/sys/class/dmi/id/{file}"))
}

pub(crate) fn firmware(_: &Machine) -> Dict {
    let grains = Dict::new();
    let device_tree =
        |file| read_value(format!("/proc/device-tree/{file}")).filter(|value| !value.is_empty());
    if let Some(model) = device_tree("model") {
        grains.update(&match model.split_once(',') {
            Some((maker, product)) => dict! { "manufacturer" => maker, "productname" => product },
            None => dict! { "productname" => &model },
        });
    }
    if let Some(serial) = ["serial-number", "system-id"].into_iter().find_map(device_tree) {
        grains.insert("serialnumber", serial);
    }
    for &(grain, file) in FIRMWARE_FILES {
        if let Some(value) = dmi(file) {
            grains.insert(grain, if grain == "uuid" { value.to_lowercase() } else { value });
        }
    }
    grains
}

pub(crate) fn graphics(machine: &Machine) -> Dict {
    let is_enabled = |name| machine.config.get(name).is_none_or(|enabled| enabled.is_true());
    let is_wanted = is_enabled("enable_gpu_grains") && is_enabled("enable_lspci");
    let gpus = parse_gpus(&is_wanted.then(|| output_of("lspci", &["-vmm"])).flatten().unwrap_or_default());
    dict! { "num_gpus" => gpus.len(), "gpus" => gpus }
}

fn parse_gpus(lspci: &str) -> List {
    let gpu = |device: &str| {
        let field = |wanted| fields(device, ':').find(|(name, _)| *name == wanted).map(|(_, value)| value);
        GPU_CLASSES.contains(&&*field("Class")?.to_lowercase()).then_some(())?;
        let maker = field("Vendor")?.to_lowercase();
        let is_named =
            |vendor: &&&str| maker.split(|c: char| !c.is_alphanumeric()).any(|word| word == **vendor);
        Some(
            dict! { "vendor" => *GPU_VENDORS.iter().find(is_named).unwrap_or(&"unknown"), "model" => field("Device")? },
        )
    };
    lspci.split("\n\n").filter_map(gpu).collect()
}

pub(crate) fn storage(_: &Machine) -> Dict {
    let (disks, ssds) = (List::new(), List::new());
    for device in glob::expand("/sys/block/*") {
        let is_virtual = device.read_link().is_ok_and(|target| target.starts_with("../devices/virtual"));
        let name = device.file_name().unwrap_or_default().to_string_lossy();
        match read_value(device.join("queue/rotational")).filter(|_| !is_virtual).as_deref() {
            Some("0") => ssds.push(&*name),
            Some("1") => disks.push(&*name),
            _ => {}
        }
    }
    let grains =
        dict! { "disks" => disks, "ssds" => ssds, "fibre_channel_host" => exists("/sys/class/fc_host") };
    if let Some(status) = read("/proc/mdstat") {
        let mut arrays: Vec<_> =
            fields(&status, ':').map(|(name, _)| name).filter(|name| name.starts_with("md")).collect();
        arrays.sort_unstable();
        grains.insert("mdadm", arrays);
    }
    grains
}

pub(crate) fn logical_volumes(_: &Machine) -> Dict {
    let report = ["vgs", "--noheadings", "--options", "vg_name,lv_name"];
    output_of("lvm", &report).map(|report| dict! { "lvm" => parse_volumes(&report) }).unwrap_or_default()
}

fn parse_volumes(report: &str) -> Dict {
    let groups = Dict::new();
    for mut names in report.lines().map(str::split_whitespace) {
        let Some(group) = names.next() else { continue };
        let volumes = groups.get(group).as_ref().and_then(Value::as_list).cloned().unwrap_or_default();
        names.for_each(|volume| volumes.push(volume));
        groups.insert(group, volumes);
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_processors_on_arm_and_on_s390() {
        let arm =
            parse_cpuinfo("processor\t: 0\nFeatures\t: fp asimd\n\nprocessor\t: 1\nFeatures\t: fp asimd\n");
        assert_eq!(
            format!("{arm:?}"),
            "{'num_cpus': 2, 'cpu_model': 'Unknown', 'cpu_flags': ['fp', 'asimd']}"
        );
        let s390 =
            parse_cpuinfo("vendor_id       : IBM/S390\n# processors    : 4\nprocessor 0: version = FF\n");
        assert_eq!(format!("{s390:?}"), "{'num_cpus': 4, 'cpu_model': 'IBM/S390', 'cpu_flags': []}");
    }

    #[test]
    fn finds_graphics_among_other_devices() {
        let devices = "Slot:\t00:01.0\nClass:\tISA bridge\nVendor:\tIntel Corporation\nDevice:\t82371SB\n\n\
                       Slot:\t00:02.0\nClass:\t3D controller\nVendor:\tNVIDIA Corporation\nDevice:\tTU104GL\n";
        assert_eq!(format!("{:?}", parse_gpus(devices)), "[{'vendor': 'nvidia', 'model': 'TU104GL'}]");
    }

    #[test]
    fn groups_logical_volumes() {
        let groups = parse_volumes("main root\n  main swap\n  spare\n");
        assert_eq!(format!("{groups:?}"), "{'main': ['root', 'swap'], 'spare': []}");
    }
}
