//! The hypervisor or container that the machine runs in.

use std::os::unix::fs::MetadataExt;

use brine_value::{Dict, dict};

use crate::hardware::dmi;
use crate::{Machine, exists, output_of, read, read_value};

/// Text to look for, then the `virtual` and `virtual_subtype` that it implies. Empty leaves one as it is.
type Clue = (&'static str, &'static str, &'static str);

/// In the output of `virt-what` or `systemd-detect-virt`.
const TOOL_CLUES: &[Clue] = &[
    ("lxc", "container", "LXC"),
    ("podman", "container", "Podman"),
    ("docker", "container", "Docker"),
    ("systemd-nspawn", "systemd-nspawn", ""),
    ("nutanix", "kvm", "Nutanix AHV"),
    ("amazon", "Nitro", "Amazon EC2"),
    ("vmware", "VMware", ""),
    ("parallels", "Parallels", ""),
    ("hyperv", "HyperV", ""),
    ("microsoft", "VirtualPC", ""),
    ("lpar_shared", "LPAR", "shared"),
    ("lpar_dedicated", "LPAR", "dedicated"),
    ("kvm", "kvm", ""),
    ("qemu", "qemu", ""),
    ("xen", "xen", ""),
    ("oracle", "oracle", ""),
    ("bochs", "bochs", ""),
    ("uml", "uml", ""),
];

/// In the firmware's vendors, when no tool knows.
const VENDOR_CLUES: &[Clue] = &[
    ("VMware", "VMware", ""),
    ("Microsoft Corporation Virtual Machine", "VirtualPC", ""),
    ("Parallels", "Parallels", ""),
    ("Nutanix", "kvm", ""),
    ("Amazon EC2", "kvm", ""),
    ("QEMU", "kvm", ""),
    ("Bochs", "kvm", ""),
    ("SeaBIOS", "kvm", ""),
];

/// In the firmware's product name, whatever the tools say.
const PRODUCT_CLUES: &[Clue] = &[
    ("VirtualBox", "VirtualBox", ""),
    ("RHEV Hypervisor", "kvm", "rhev"),
    ("oVirt Node", "kvm", "ovirt"),
    ("AHV", "kvm", "Nutanix AHV"),
    ("Google", "gce", ""),
    ("BHYVE", "bhyve", ""),
];

/// In the control groups and environment of the first process.
const CONTAINER_CLUES: &[Clue] = &[
    ("container=lxc", "container", "LXC"),
    (":/lxc/", "container", "LXC"),
    (":/kubepods/", "", "kubernetes"),
    (":/libpod_parent/", "", "libpod"),
    (":/system.slice/docker", "container", "Docker"),
    (":/docker/", "container", "Docker"),
    (":/docker-ce/", "container", "Docker"),
];

#[derive(Default)]
struct Verdict {
    kind: Option<&'static str>,
    subtype: Option<String>,
}

impl Verdict {
    fn note(&mut self, kind: &'static str, subtype: &str) {
        self.kind = Some(kind).filter(|kind| !kind.is_empty()).or(self.kind);
        if !subtype.is_empty() {
            self.subtype = Some(subtype.into());
        }
    }

    fn weigh(&mut self, clues: &[Clue], evidence: &str) {
        if let Some((_, kind, subtype)) = clues.iter().find(|(text, ..)| evidence.contains(text)) {
            self.note(kind, subtype);
        }
    }
}

/// Later evidence overrides earlier.
pub(crate) fn platform(_: &Machine) -> Dict {
    let mut verdict = Verdict::default();
    let [maker, product, bios] =
        ["sys_vendor", "product_name", "bios_vendor"].map(|file| dmi(file).unwrap_or_default());
    let reported = output_of("virt-what", &[]).or_else(|| output_of("systemd-detect-virt", &[]));
    verdict.weigh(TOOL_CLUES, &reported.unwrap_or_default());
    if verdict.kind.is_none() {
        verdict.weigh(VENDOR_CLUES, &format!("{maker} {product} {bios}"));
    }
    if is_chrooted() {
        verdict.note("", "chroot");
    }
    if exists("/proc/vz") {
        verdict.note(if exists("/proc/vz/version") { "openvzhn" } else { "openvzve" }, "");
    }
    if let Some(domain) = xen_domain(&product) {
        verdict.note("xen", domain);
    }
    verdict.weigh(&[("QEMU Virtual CPU", "kvm", "")], &read("/proc/cpuinfo").unwrap_or_default());
    verdict.weigh(PRODUCT_CLUES, &product);
    verdict.weigh(
        CONTAINER_CLUES,
        &["/proc/1/cgroup", "/proc/1/environ"].into_iter().filter_map(read).collect::<String>(),
    );
    if maker == "Amazon EC2" && matches!(verdict.kind, Some("kvm" | "qemu")) {
        verdict.note("Nitro", &format!("Amazon EC2 ({product})"));
    }

    let unnamed = if verdict.subtype.is_some() { "virtual" } else { "physical" };
    let grains = dict! { "virtual" => verdict.kind.unwrap_or(unnamed) };
    verdict.subtype.inspect(|subtype| grains.insert("virtual_subtype", subtype));
    grains
}

fn is_chrooted() -> bool {
    let identity = |path| std::fs::metadata(path).ok().map(|root| (root.dev(), root.ino()));
    identity("/proc/1/root/.").is_some_and(|first| identity("/") != Some(first))
}

fn xen_domain(product: &str) -> Option<&'static str> {
    let capabilities = read("/proc/xen/capabilities");
    if exists("/proc/xen/xsd_kva") || capabilities.as_ref().is_some_and(|text| text.contains("control_d")) {
        Some("Xen Dom0")
    } else if product == "HVM domU" {
        Some("Xen HVM DomU")
    } else {
        (capabilities.is_some() || exists("/sys/bus/xen/drivers/xenconsole")).then_some("Xen PV DomU")
    }
}

pub(crate) fn xen_version(_: &Machine) -> Dict {
    let part = |name| read_value(format!("/sys/hypervisor/version/{name}"));
    let [Some(major), Some(minor), Some(extra)] = ["major", "minor", "extra"].map(part) else {
        return Dict::new();
    };
    dict! {
        "virtual_hv_version" => format!("{major}.{minor}{extra}"),
        "virtual_hv_version_info" => vec![major, minor, extra],
    }
}
