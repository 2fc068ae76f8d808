//! `/proc/meminfo`.

use super::{counter, percent};

/// In bytes.
pub struct Memory {
    pub total: u64,
    pub available: u64,
    pub free: u64,
    pub active: u64,
    pub inactive: u64,
    pub buffers: u64,
    pub cached: u64,
    pub shared: u64,
    pub slab: u64,
    pub swap_total: u64,
    pub swap_free: u64,
}

/// The size on the line of that name, which the kernel gives in KiB.
pub fn bytes(text: &str, name: &str) -> u64 {
    counter(text, name).unwrap_or_default().saturating_mul(1024)
}

impl Memory {
    pub fn parse(meminfo: &str) -> Self {
        let size = |name| bytes(meminfo, name);
        let (total, free) = (size("MemTotal"), size("MemFree"));
        Self {
            total,
            // In a container it can be that of the host, and so more than the total.
            available: Some(size("MemAvailable")).filter(|size| (1..=total).contains(size)).unwrap_or(free),
            free,
            active: size("Active"),
            inactive: size("Inactive"),
            buffers: size("Buffers"),
            cached: size("Cached").saturating_add(size("SReclaimable")),
            shared: size("Shmem"),
            slab: size("Slab"),
            swap_total: size("SwapTotal"),
            swap_free: size("SwapFree"),
        }
    }

    pub fn used(&self) -> u64 {
        self.total.saturating_sub(self.available)
    }

    pub fn swap_used(&self) -> u64 {
        self.swap_total.saturating_sub(self.swap_free)
    }

    pub fn percent_used(&self) -> f64 {
        percent(self.used(), self.total)
    }

    pub fn percent_of_swap_used(&self) -> f64 {
        percent(self.swap_used(), self.swap_total)
    }
}
