//! The `mount` functions and states: mounts, swap space and the fstab.

mod active;
mod devices;
mod fstab;
mod fstab_states;
mod memory;
mod mounted;
mod options;
mod swap;
mod tools;
mod unmounted;

use brine_runtime::prelude::*;

pub static FUNCTIONS: Module = Module::new(
    "mount",
    &[
        &active::ACTIVE,
        &active::IS_MOUNTED,
        &active::GET_MOUNT_FROM_PATH,
        &active::GET_DEVICE_FROM_PATH,
        &fstab::FSTAB,
        &fstab::SET_FSTAB,
        &fstab::RM_FSTAB,
        &memory::READ_MOUNT_CACHE,
        &memory::WRITE_MOUNT_CACHE,
        &memory::DELETE_MOUNT_CACHE,
        &swap::SWAPS,
        &swap::SWAPON,
        &swap::SWAPOFF,
        &tools::MOUNT,
        &tools::REMOUNT,
        &tools::UMOUNT,
        &tools::IS_FUSE_EXEC,
    ],
);

pub static STATES: Module = Module::new(
    "mount",
    &[
        &mounted::MOUNTED,
        &mounted::MOD_WATCH,
        &unmounted::UNMOUNTED,
        &swap::SWAP,
        &fstab_states::FSTAB_PRESENT,
        &fstab_states::FSTAB_ABSENT,
    ],
)
.failing_plainly();

/// A field as the kernel's tables and the fstab write it. What is escaped already stays so.
fn escape(field: &str) -> String {
    field.replace("\\ ", " ").replace(' ', "\\040").replace('\t', "\\011").replace('\n', "\\012")
}

fn without_last_slash(path: &str) -> &str {
    Some(path.trim_end_matches('/')).filter(|trimmed| !trimmed.is_empty()).unwrap_or(path)
}

fn real_path(path: &str) -> String {
    brine_host::resolve_links(path).map_or_else(|_| path.into(), |real| real.to_string_lossy().into_owned())
}
