//! The grains of a proxy minion, which describe its device and not the machine that hosts it.

use std::sync::Arc;

use brine_value::Data;

/// Gives the map that the device last supplied.
pub type DeviceGrains = Arc<dyn Fn() -> Data + Send + Sync>;

/// The detected grains that a proxy keeps.
pub(crate) const OF_THE_PROCESS: [&str; 12] = [
    "id",
    "master",
    "nodename",
    "saltversion",
    "saltversioninfo",
    "brineversion",
    "pythonversion",
    "pythonexecutable",
    "cwd",
    "path",
    "systempath",
    "shell",
];

const SIMPLY_PROXY: [&str; 7] =
    ["os", "os_family", "osfullname", "osrelease", "kernel", "kernelrelease", "kernelversion"];

/// The device's grains, over those that every proxy has.
pub(crate) fn grains(device: &DeviceGrains) -> Data {
    let others: [(&str, Data); 5] = [
        ("osfinger", "proxy-proxy".into()),
        ("osrelease_info", Data::list(["proxy"])),
        ("mem_total", Data::Int(0)),
        ("num_gpus", Data::Int(0)),
        ("gpus", Data::List(Arc::default())),
    ];
    let own = device();
    let usual = SIMPLY_PROXY.into_iter().map(|name| (name, "proxy".into())).chain(others);
    let usual =
        usual.filter(|(name, _)| own.get(name).is_none()).map(|(name, grain)| (Data::from(name), grain));
    Data::map(usual.chain(own.as_map().unwrap_or_default().iter().cloned()))
}
