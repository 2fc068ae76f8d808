//! What is mounted, and how full it is.

use brine_value::{Error, Result};

pub struct Mount {
    pub device: String,
    pub path: String,
    pub kind: String,
    pub options: String,
}

pub fn all() -> Result<Vec<Mount>> {
    Ok(parse(&super::read("/proc/self/mounts")?))
}

pub fn parse(mounts: &str) -> Vec<Mount> {
    const ESCAPES: [(&str, &str); 4] = [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\")];
    let plain =
        |field: &str| ESCAPES.iter().fold(field.to_owned(), |text, (from, to)| text.replace(from, to));
    let mount = |line: &str| {
        let mut fields = line.split(' ').map(plain);
        Some(Mount {
            device: fields.next()?,
            path: fields.next()?,
            kind: fields.next()?,
            options: fields.next()?,
        })
    };
    mounts.lines().filter_map(mount).collect()
}

/// In bytes. What is kept for root is neither used nor available.
pub struct Space {
    pub total: u64,
    pub used: u64,
    pub available: u64,
}

impl Space {
    pub fn at(path: &str) -> Result<Self> {
        let found =
            rustix::fs::statvfs(path).map_err(|cause| Error::io(format_args!("measure {path}"), cause))?;
        let bytes = |blocks: u64| blocks.saturating_mul(found.f_frsize);
        let used = bytes(found.f_blocks.saturating_sub(found.f_bfree));
        Ok(Self { total: bytes(found.f_blocks), used, available: bytes(found.f_bavail) })
    }

    pub fn percent_used(&self) -> f64 {
        super::percent(self.used, self.used.saturating_add(self.available))
    }
}
