//! Every built-in grain, by the piece of work that gives it.

use brine_value::Dict;

use crate::{Machine, distribution, hardware, network, system, virtualization};

pub(crate) struct Group {
    /// Every name that `gather` can give. It may leave some out.
    pub names: &'static [&'static str],
    pub gather: fn(&Machine) -> Dict,
}

const fn group(gather: fn(&Machine) -> Dict, names: &'static [&'static str]) -> Group {
    Group { names, gather }
}

#[rustfmt::skip]
pub(crate) static GROUPS: &[Group] = &[
    group(system::identity, &["id", "server_id", "master", "append_domain"]),
    group(system::versions, &["saltversion", "saltversioninfo", "brineversion", "pythonversion", "package"]),
    group(system::kernel, &["kernel", "nodename", "localhost", "kernelrelease", "kernelversion", "cpuarch", "ps"]),
    group(distribution::release, &[
        "os", "os_family", "osfullname", "oscodename", "osrelease", "osrelease_info", "osmajorrelease", "osfinger",
        "lsb_distrib_id", "lsb_distrib_release", "lsb_distrib_codename", "lsb_distrib_description",
    ]),
    group(distribution::architecture, &["osarch"]),
    group(system::init, &["init"]),
    group(system::systemd, &["systemd"]),
    group(system::tools, &["selinux", "transactional", "pythonexecutable"]),
    group(system::boot, &["kernelparams", "efi", "efi-secure-boot", "machine_id"]),
    group(system::environment, &["cwd", "path", "systempath", "shell", "pid"]),
    group(system::account, &["username", "groupname", "uid", "gid"]),
    group(system::locale, &["locale_info"]),
    group(hardware::processors, &["num_cpus", "cpu_model", "cpu_flags"]),
    group(hardware::memory, &["mem_total", "swap_total"]),
    group(hardware::firmware, &[
        "biosversion", "biosvendor", "biosreleasedate", "boardname", "productname", "manufacturer", "uuid",
        "serialnumber",
    ]),
    group(hardware::graphics, &["num_gpus", "gpus"]),
    group(hardware::storage, &["disks", "ssds", "mdadm", "fibre_channel_host"]),
    group(hardware::logical_volumes, &["lvm"]),
    group(virtualization::platform, &["virtual", "virtual_subtype"]),
    group(virtualization::xen_version, &["virtual_hv_version", "virtual_hv_version_info"]),
    group(network::addresses, &[
        "ipv4", "ipv6", "ip_interfaces", "ip4_interfaces", "ip6_interfaces", "hwaddr_interfaces",
    ]),
    group(network::gateways, &["ip_gw", "ip4_gw", "ip6_gw"]),
    group(network::resolver, &["dns"]),
    group(network::full_name, &["fqdn", "host", "domain"]),
    group(network::full_name_addresses, &["fqdn_ip4", "fqdn_ip6"]),
    group(network::reverse_names, &["fqdns"]),
];
