//! Grains of the kernel, the init system and Brine's own process.

use std::env;

use brine_config::SALT_VERSION;
use brine_host::Host;
use brine_text::hash::Algorithm;
use brine_text::{glob, shell};
use brine_value::{Dict, Value, dict, list};

use crate::{Machine, exists, output_of, read, read_value, which};

pub(crate) fn identity(machine: &Machine) -> Dict {
    let digest = Algorithm::Sha256.hex(machine.id.as_bytes());
    let low_bits = digest.get(digest.len() - 8..).and_then(|tail| u32::from_str_radix(tail, 16).ok());
    let grains = dict! {
        "id" => &machine.id,
        "server_id" => low_bits.map(|bits| bits & 0x7fff_ffff),
        "master" => machine.config.get("master").map_or("".into(), |master| master.thaw()),
    };
    if let Some(domain) = machine.config.text("append_domain") {
        grains.insert("append_domain", domain);
    }
    grains
}

pub(crate) fn versions(_: &Machine) -> Dict {
    dict! {
        "saltversion" => SALT_VERSION,
        "saltversioninfo" => SALT_VERSION.split('.').filter_map(|part| part.parse().ok()).collect::<Vec<i64>>(),
        "brineversion" => env!("CARGO_PKG_VERSION"),
        // Trees branch on this one. It is the Python whose behaviour templates have.
        "pythonversion" => list![3, 11, 0, "final", 0],
        "package" => (),
    }
}

pub(crate) fn kernel(_: &Machine) -> Dict {
    let names = rustix::system::uname();
    let text = |name: &std::ffi::CStr| name.to_string_lossy().into_owned();
    dict! {
        "kernel" => text(names.sysname()),
        "nodename" => text(names.nodename()),
        "localhost" => text(names.nodename()),
        "kernelrelease" => text(names.release()),
        "kernelversion" => text(names.version()),
        "cpuarch" => text(names.machine()),
        "ps" => "ps -efHww",
    }
}

pub(crate) fn init(_: &Machine) -> Dict {
    let system = if exists("/run/systemd/system") { Some("systemd") } else { first_process() };
    dict! { "init" => system.unwrap_or("unknown") }
}

fn first_process() -> Option<&'static str> {
    let command_line = read("/proc/1/cmdline")?;
    let words: Vec<_> = command_line.split(['\0', ' ']).filter(|word| !word.is_empty()).collect();
    if let Some(init) = which(words.first()?).filter(|path| path.to_string_lossy().ends_with("bin/init")) {
        let program = read(init)?.to_ascii_lowercase();
        return ["upstart", "sysvinit", "systemd"].into_iter().find(|name| program.contains(name));
    }
    let is_running =
        |name: &&str| which(name).is_some_and(|path| words.iter().any(|word| path.as_os_str() == *word));
    let runit = (words == ["runit"] || words.contains(&"/sbin/my_init")).then_some("runit");
    ["supervisord", "dumb-init", "tini"].into_iter().find(is_running).or(runit)
}

pub(crate) fn systemd(_: &Machine) -> Dict {
    if which("systemctl").and(which("localectl")).is_none() {
        return Dict::new();
    }
    let output = output_of("systemctl", &["--version"]).unwrap_or_default();
    let version = output.strip_prefix("systemd ").and_then(|rest| rest.split_whitespace().next());
    let features = version.and(output.lines().nth(1)).unwrap_or_default();
    dict! { "systemd" => dict! { "version" => version.unwrap_or("UNDEFINED"), "features" => features } }
}

pub(crate) fn tools(_: &Machine) -> Dict {
    let grains = dict! { "transactional" => which("transactional-update").is_some() };
    if let Some(python) = which("python3") {
        grains.insert("pythonexecutable", python);
    }
    if which("selinuxenabled").is_some() {
        let enforced = match read_value("/sys/fs/selinux/enforce").as_deref() {
            Some("1") => "Enforcing",
            Some(_) => "Permissive",
            None => "Disabled",
        };
        grains.insert("selinux", dict! { "enabled" => enforced != "Disabled", "enforced" => enforced });
    }
    grains
}

pub(crate) fn boot(_: &Machine) -> Dict {
    let secure_boot = glob::expand("/sys/firmware/efi/efivars/SecureBoot-*");
    let grains = dict! {
        "efi" => exists("/sys/firmware/efi/efivars") || exists("/sys/firmware/efi/vars"),
        "efi-secure-boot" => secure_boot.first().and_then(read).is_some_and(|variable| variable.ends_with('\u{1}')),
    };
    if let Some(words) = read("/proc/cmdline").and_then(|line| shell::split(&line).ok()) {
        let parameter = |word: &String| match word.split_once('=') {
            Some((name, value)) => list![name, value],
            None => list![word, Value::None],
        };
        grains.insert("kernelparams", words.iter().map(parameter).collect::<Vec<_>>());
    }
    if let Some(id) = ["/etc/machine-id", "/var/lib/dbus/machine-id"].into_iter().find_map(read_value) {
        grains.insert("machine_id", id);
    }
    grains
}

pub(crate) fn environment(_: &Machine) -> Dict {
    let path = env::var("PATH").unwrap_or_default();
    dict! {
        "cwd" => env::current_dir().ok(),
        "path" => path.trim(),
        "systempath" => path.trim().split(':').collect::<Vec<_>>(),
        "shell" => env::var("SHELL").unwrap_or_else(|_| "/bin/sh".into()),
        "pid" => std::process::id(),
    }
}

pub(crate) fn account(_: &Machine) -> Dict {
    let host = Host::default();
    let (uid, gid) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    let user = host.accounts().user_by_id(uid);
    let group = user.as_ref().and_then(|user| host.accounts().group_by_id(user.gid));
    dict! {
        "username" => user.map(|user| user.name.to_string()).unwrap_or_default(),
        "groupname" => group.map(|group| group.name.to_string()).unwrap_or_default(),
        "uid" => uid,
        "gid" => gid,
    }
}

pub(crate) fn locale(_: &Machine) -> Dict {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable).unwrap_or_else(|| "C".into());
    let locale = locale.split('@').next().unwrap_or_default();
    let (language, encoding) = locale.split_once('.').unwrap_or((locale, "UTF-8"));
    let encoding = if encoding.eq_ignore_ascii_case("utf8") { "UTF-8" } else { encoding };
    let info = dict! {
        "defaultlanguage" => if matches!(language, "C" | "POSIX") { "en_US" } else { language },
        "defaultencoding" => encoding,
        "detectedencoding" => encoding.to_lowercase(),
        "timezone" => jiff::ZonedDateTime::now().strftime("%Z").to_string(),
    };
    dict! { "locale_info" => info }
}
