//! Devices and FIFOs.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use brine_host::Access;
use brine_runtime::prelude::*;
use rustix::fs::{FileType, major, makedev, minor};

use crate::paths;
use crate::permissions::{Mode, Owner, Permissions};

#[derive(Clone, Copy)]
pub struct Kind {
    file_type: FileType,
    /// As it starts a sentence.
    pub title: &'static str,
}

impl Kind {
    pub const BLOCK: Self = Self { file_type: FileType::BlockDevice, title: "Block device" };
    pub const CHARACTER: Self = Self { file_type: FileType::CharacterDevice, title: "Character device" };
    pub const FIFO: Self = Self { file_type: FileType::Fifo, title: "Fifo pipe" };

    /// `stop` ends the complaint, which Salt's function and state punctuate differently.
    pub fn from_letter(letter: &str, stop: &str) -> Result<Self> {
        match letter {
            "b" => Ok(Self::BLOCK),
            "c" => Ok(Self::CHARACTER),
            "p" => Ok(Self::FIFO),
            _ => bail!(
                Invocation,
                "Node type unavailable: '{letter}'. Available node types are character ('c'), block ('b'), and \
                 pipe ('p'){stop}"
            ),
        }
    }

    pub fn describes(self, found: &Metadata) -> bool {
        FileType::from_raw_mode(found.mode()) == self.file_type
    }
}

/// The major and minor number of a device. Other files have zeros.
pub fn numbers_of(found: &Metadata) -> (u32, u32) {
    (major(found.rdev()), minor(found.rdev()))
}

pub struct Node {
    pub name: String,
    pub kind: Kind,
    pub numbers: (u32, u32),
    pub permissions: Permissions,
}

impl Node {
    pub fn new(
        view: &View,
        name: &str,
        kind: Kind,
        numbers: (u32, u32),
        owner: Owner,
        mode: Option<Mode>,
    ) -> Self {
        let numbers = if kind.file_type == FileType::Fifo { (0, 0) } else { numbers };
        Self {
            name: paths::expand(view, name),
            kind,
            numbers,
            permissions: Permissions::new(view, owner, mode),
        }
    }

    pub fn changes(&self) -> Dict {
        dict! { "new" => format!("{} {} created.", self.kind.title, self.name) }
    }

    pub fn create(&self, context: &Context, makedirs: bool) -> Result<()> {
        let (access, device) = (self.permissions.access()?, makedev(self.numbers.0, self.numbers.1));
        if makedirs {
            context.writer().create_directory(paths::parent(&self.name), Access { mode: None, ..access })?;
        }
        context.writer().create_node(Path::new(&self.name), self.kind.file_type, device, access)
    }
}

/// The arguments of the function and the state `file.mknod`.
#[derive(Params)]
pub struct Arguments {
    pub name: String,
    pub ntype: String,
    #[default(0)]
    major: u32,
    #[default(0)]
    minor: u32,
    #[group]
    owner: Owner,
    #[default("0600")]
    mode: Option<Mode>,
}

impl Arguments {
    pub fn into_node(self, view: &View, kind: Kind) -> Node {
        Node::new(view, &self.name, kind, (self.major, self.minor), self.owner, self.mode)
    }
}
