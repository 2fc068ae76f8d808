//! The Linux distribution, under the names that Salt gives it.

use std::collections::HashMap;

use brine_value::{Dict, Value, dict};

use crate::{Machine, exists, fields, output_of, read, read_value};

/// The `os` grain, by the first ten letters of the distribution's name without "Linux" and spaces.
/// Any other distribution keeps its own name.
#[rustfmt::skip]
const SHORT_NAMES: &[(&str, &[&str])] = &[
    ("Alinux", &["alibabaclo"]),
    ("AlmaLinux", &["almalinux", "almalinuxk"]),
    ("Amazon", &["amazonami"]),
    ("AstraLinuxCE", &["astra(orel"]),
    ("AstraLinuxSE", &["astra(smol"]),
    ("CloudLinux", &["cloudlinux", "cloudserve"]),
    ("Fedora", &["fedoraremi", "pidora"]),
    ("Gentoo", &["gentoobase"]),
    ("KDE neon", &["neon"]),
    ("Manjaro", &["manjarolin"]),
    ("Mint", &["linuxmint"]),
    ("OEL", &["enterprise", "oracleserv"]),
    ("Pop", &["pop", "pop!_os"]),
    ("RES", &["slesexpand"]),
    ("RedHat", &["redhatente"]),
    ("SUSE", &["sles"]),
    ("ScientificLinux", &["scientific"]),
    ("Univention", &["univention"]),
    ("VMware Photon OS", &["photon"]),
    ("Void", &["void"]),
];

/// The `os_family` grain, by the `os` grain. Any other is a family of its own.
#[rustfmt::skip]
const FAMILIES: &[(&str, &[&str])] = &[
    ("Arch", &["Antergos", "Arch ARM", "EndeavourOS", "Manjaro", "Manjaro ARM"]),
    ("Debian", &[
        "AstraLinuxCE", "AstraLinuxSE", "Cumulus", "Deepin", "Devuan", "GCEL", "IDMS", "KDE neon", "Kali", "Linaro",
        "Mendel", "Mint", "OSMC", "Parrot OS", "Pop", "Raspbian", "Trisquel", "TurnKey", "Ubuntu", "Univention",
        "antiX", "elementary", "elementary OS",
    ]),
    ("Gentoo", &["Funtoo"]),
    ("RedHat", &[
        "ALT", "Alinux", "AlmaLinux", "AlterOS", "Amazon", "CentOS", "CentOS Stream", "Chapeau", "CloudLinux",
        "FedBerry", "Fedora", "GoOSe", "Korora", "OEL", "OVS", "RED OS", "RES", "Rocky", "Sangoma", "ScientificLinux",
        "VMware Photon OS", "Virtuozzo", "XCP", "XCP-ng", "XenServer", "openEuler",
    ]),
    ("Suse", &[
        "SLED", "SLES_SAP", "SUSE", "SUSE Enterprise Server", "alfaLinux", "alfaLinux Rise", "openSUSE",
        "openSUSE Leap", "openSUSE Tumbleweed",
    ]),
];

/// Debian's name for an architecture and its library directory, by the kernel's name.
const DEBIAN_ARCHITECTURES: &[(&str, &str, &str)] =
    &[("x86_64", "amd64", "/lib/x86_64-linux-gnu"), ("aarch64", "arm64", "/lib/aarch64-linux-gnu")];

/// The variables of `os-release` or `lsb-release`.
struct Variables(HashMap<String, String>);

impl Variables {
    fn read(paths: &[&str]) -> Self {
        let text = paths.iter().find_map(read).unwrap_or_default();
        Self(
            fields(&text, '=')
                .map(|(name, value)| (name.into(), value.trim_matches(['"', '\'']).into()))
                .collect(),
        )
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The vendor and version in `CPE_NAME`, in either of its spellings.
    fn platform(&self) -> Option<(&str, &str)> {
        let name = self.get("CPE_NAME")?;
        let mut parts = name.split(':').skip(if name.starts_with("cpe:2.3") { 3 } else { 2 });
        Some((parts.next()?, parts.nth(1)?))
    }
}

/// What `/etc/lsb-release` says, or in its absence what `os-release` does.
struct Lsb<'a> {
    id: &'a str,
    release: Option<&'a str>,
    codename: Option<&'a str>,
    description: Option<&'a str>,
}

impl<'a> Lsb<'a> {
    fn new(lsb: &'a Variables, os: &'a Variables) -> Self {
        let plain = |name| {
            let is_special = |c: char| !c.is_alphanumeric() && !" .-_".contains(c);
            Some(lsb.get(name)?.split(is_special).next()?.trim_end()).filter(|value| !value.is_empty())
        };
        let description = plain("DISTRIB_DESCRIPTION");
        if let Some(id) = plain("DISTRIB_ID") {
            return Self {
                id,
                release: plain("DISTRIB_RELEASE"),
                codename: plain("DISTRIB_CODENAME"),
                description,
            };
        }
        let opensuse = os.platform().filter(|(vendor, _)| *vendor == "opensuse").map(|(_, version)| version);
        Self {
            id: os.get("NAME").unwrap_or("Linux").trim(),
            release: opensuse.or(os.get("VERSION_ID")),
            codename: os.get("VERSION_CODENAME").or(os.get("PRETTY_NAME")),
            description,
        }
    }
}

pub(crate) fn release(_: &Machine) -> Dict {
    let variables = Variables::read(&["/etc/os-release", "/usr/lib/os-release"]);
    let lsb_variables = Variables::read(&["/etc/lsb-release"]);
    let mut lsb = Lsb::new(&lsb_variables, &variables);
    let mut full_name = variables.get("NAME").unwrap_or(lsb.id).trim();
    let mut os = short_name(full_name);
    if variables.platform().is_some_and(|(vendor, _)| matches!(vendor, "suse" | "opensuse")) {
        os = "SUSE".into();
        full_name = if full_name == "openSUSE Leap" { "Leap" } else { full_name };
    }
    if matches!(&*os, "Rocky" | "AlmaLinux") {
        lsb.codename = lsb.codename.and_then(parenthesised).or(lsb.codename);
    }
    // CentOS Linux keeps its minor version out of `os-release`.
    lsb.release = lsb.release.filter(|_| full_name != "CentOS Linux");
    let release = (variables.get("SUSE_SUPPORT_PRODUCT_VERSION").or(lsb.release).map(str::to_owned))
        .or_else(release_from_vendor_file)
        .unwrap_or_else(|| variables.get("VERSION_ID").unwrap_or_default().into());
    let codename = (variables.get("SUSE_PRETTY_NAME").or(lsb.codename))
        .filter(|codename| !codename.is_empty() && !codename.contains("Red Hat"))
        .or_else(|| variables.get("VERSION_CODENAME").or_else(|| parenthesised(variables.get("VERSION")?)));

    let grains = dict! {
        "os" => &os,
        "os_family" => lookup(FAMILIES, &os).unwrap_or(&os),
        "osfullname" => full_name,
        "oscodename" => codename.unwrap_or_default(),
        "osrelease" => &release,
        "lsb_distrib_id" => lsb.id,
    };
    for (name, value) in
        [("release", lsb.release), ("codename", lsb.codename), ("description", lsb.description)]
    {
        value.inspect(|&value| grains.insert(format!("lsb_distrib_{name}"), value));
    }
    if !release.is_empty() {
        grains.update(&release_parts(&os, full_name, &release));
    }
    grains
}

fn release_parts(os: &str, full_name: &str, release: &str) -> Dict {
    let parts: Vec<Value> =
        release.split('.').map(|part| part.parse::<u64>().map_or(part.into(), Value::from)).collect();
    let major = parts.first().cloned().unwrap_or_default();
    let name = if matches!(os, "Debian" | "Raspbian" | "AlmaLinux") { os } else { full_name };
    let version = if matches!(os, "Ubuntu" | "Pop" | "NixOS") { release.into() } else { major.to_string() };
    let grains = dict! { "osrelease_info" => parts, "osfinger" => format!("{name}-{version}") };
    if major.as_int().is_some() {
        grains.insert("osmajorrelease", major);
    }
    grains
}

fn release_from_vendor_file() -> Option<String> {
    let centos = read("/etc/centos-release").and_then(|line| {
        line.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit())).map(str::to_owned)
    });
    centos.or_else(|| read_value("/etc/debian_version"))
}

fn short_name(full_name: &str) -> String {
    let name = [" GNU/Linux", " Linux", "/Linux", "-Linux", " linux"]
        .into_iter()
        .fold(full_name.to_owned(), |name, suffix| name.replace(suffix, ""));
    let key: String = name.to_lowercase().chars().filter(|c| *c != ' ').take(10).collect();
    lookup(SHORT_NAMES, &key).unwrap_or(name.trim()).to_owned()
}

fn lookup(table: &[(&'static str, &[&str])], key: &str) -> Option<&'static str> {
    table.iter().find(|(_, keys)| keys.contains(&key)).map(|(name, _)| *name)
}

fn parenthesised(text: &str) -> Option<&str> {
    Some(text.split_once('(')?.1.split_once(')')?.0)
}

/// The package manager is asked only where the kernel's architecture does not settle it.
pub(crate) fn architecture(machine: &Machine) -> Dict {
    let kernel = machine.detected_text("cpuarch");
    let common = DEBIAN_ARCHITECTURES.iter().find(|(name, ..)| *name == kernel);
    let packages = match machine.detected_text("os_family") {
        "Debian" => match common {
            Some((_, name, libraries)) if exists(libraries) && !exists("/var/lib/dpkg/arch") => {
                Some((*name).into())
            }
            _ => output_of("dpkg", &["--print-architecture"]),
        },
        "RedHat" | "Suse" if common.is_none() => output_of("rpm", &["--eval", "%{_host_cpu}"]),
        _ => None,
    };
    dict! { "osarch" => packages.as_deref().unwrap_or(kernel) }
}
