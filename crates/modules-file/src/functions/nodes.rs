//! Functions that make devices and FIFOs.

use brine_host::{Links, metadata};
use brine_runtime::prelude::*;

use super::is_dry_run;
use crate::node::{Arguments, Kind, Node, numbers_of};
use crate::paths;
use crate::permissions::{Mode, Owner};

pub static MODULE: Module =
    Module::new("file", &[&GET_DEVMM, &MKNOD, &MKNOD_BLKDEV, &MKNOD_CHRDEV, &MKNOD_FIFO]);

/// Answers as a state does.
fn create(context: &Context, node: &Node, makedirs: bool) -> Result<Dict> {
    let name = &node.name;
    let (result, changes, comment) = if metadata(name, Links::Keep)?.is_some() {
        (Some(false), Dict::new(), format!("File {name} exists and cannot be overwritten"))
    } else if is_dry_run(context) {
        (None, node.changes(), String::new())
    } else {
        node.create(context, makedirs)?;
        (Some(true), node.changes(), String::new())
    };
    Ok(dict! { "name" => name, "changes" => changes, "comment" => comment, "result" => result })
}

/// Makes a block device (`b`), a character device (`c`) or a FIFO (`p`), and any missing folders.
///
///     salt '*' file.mknod /srv/jail/dev/null c 1 3 mode=666
#[function]
pub fn mknod(context: &Context, #[group] arguments: Arguments) -> Result<Dict> {
    let kind = Kind::from_letter(&arguments.ntype, ".")?;
    create(context, &arguments.into_node(context, kind), true)
}

#[derive(Params)]
pub struct Device {
    name: String,
    major: u32,
    minor: u32,
    #[group]
    owner: Owner,
    #[default("0660")]
    mode: Option<Mode>,
}

impl Device {
    fn create(self, context: &Context, kind: Kind) -> Result<Dict> {
        create(
            context,
            &Node::new(context, &self.name, kind, (self.major, self.minor), self.owner, self.mode),
            false,
        )
    }
}

/// Makes a block device.
///
///     salt '*' file.mknod_blkdev /dev/loop8 7 8 group=disk
#[function]
pub fn mknod_blkdev(context: &Context, #[group] device: Device) -> Result<Dict> {
    device.create(context, Kind::BLOCK)
}

/// Makes a character device.
///
///     salt '*' file.mknod_chrdev /srv/jail/dev/zero 1 5
#[function]
pub fn mknod_chrdev(context: &Context, #[group] device: Device) -> Result<Dict> {
    device.create(context, Kind::CHARACTER)
}

/// Makes a FIFO.
///
///     salt '*' file.mknod_fifo /run/app/commands user=app
#[function]
pub fn mknod_fifo(
    context: &Context,
    name: &str,
    #[group] owner: Owner,
    #[default("0660")] mode: Option<Mode>,
) -> Result<Dict> {
    create(context, &Node::new(context, name, Kind::FIFO, (0, 0), owner, mode), false)
}

/// The major and minor number of a device, or two zeros for anything else.
///
///     salt '*' file.get_devmm /dev/null
#[function]
pub fn get_devmm(view: &View, name: &str) -> Result<Value> {
    let (major, minor) =
        metadata(paths::expand(view, name), Links::Follow)?.as_ref().map_or((0, 0), numbers_of);
    Ok(Value::tuple([major.into(), minor.into()]))
}
