//! `attrs`: the flags that `lsattr` shows.

use brine_host::open_regular;
use brine_runtime::prelude::*;

/// In the order in which `lsattr` prints them.
const LETTERS: [(char, u32); 15] = [
    ('s', 0x1),
    ('u', 0x2),
    ('S', 0x8),
    ('D', 0x1_0000),
    ('i', 0x10),
    ('a', 0x20),
    ('d', 0x40),
    ('A', 0x80),
    ('c', 0x4),
    ('j', 0x4000),
    ('t', 0x8000),
    ('T', 0x2_0000),
    ('e', EXTENTS),
    ('C', 0x80_0000),
    ('P', 0x2000_0000),
];

/// The file system's own business: it is neither set nor cleared.
const EXTENTS: u32 = 0x8_0000;

pub struct FlagChange {
    letters: Str,
    old: u32,
    added: u32,
    removed: u32,
}

impl FlagChange {
    /// `None` if the file has just the flags that `letters` name.
    pub fn find(path: &str, letters: &str) -> Result<Option<Self>> {
        let mut wanted = 0;
        for letter in letters.chars() {
            let Some((_, bit)) = LETTERS.iter().find(|(known, _)| *known == letter) else {
                bail!(
                    Invocation,
                    "Failed to change attributes to {letters}: '{letter}' is not a file attribute"
                );
            };
            wanted |= bit;
        }
        let managed = LETTERS.iter().fold(0, |all, (_, bit)| all | bit) & !EXTENTS;
        let old = read(path)?;
        let (added, removed) = (wanted & !old & managed, old & !wanted & managed);
        Ok((added | removed != 0).then(|| Self { letters: letters.into(), old, added, removed }))
    }

    pub fn report(&self) -> Dict {
        let old: String =
            LETTERS.iter().filter(|(_, bit)| self.old & bit != 0).map(|(letter, _)| letter).collect();
        dict! { "old" => old, "new" => &self.letters }
    }

    pub fn remove(&self, context: &Context, path: &str) -> Result<()> {
        context.writer().set_flags(path, self.old & !self.removed)
    }

    /// The file may have been replaced since it was looked at.
    pub fn add(&self, context: &Context, path: &str) -> Result<()> {
        let wanted =
            LETTERS.iter().fold(self.added, |all, (_, bit)| all | self.old & bit) & !self.removed & !EXTENTS;
        context.writer().set_flags(path, read(path)? | wanted)
    }
}

fn read(path: &str) -> Result<u32> {
    let flags = rustix::fs::ioctl_getflags(open_regular(path)?.0);
    flags
        .map(|flags| flags.bits())
        .map_err(|error| Error::io(format_args!("read the attributes of {path}"), error))
}
