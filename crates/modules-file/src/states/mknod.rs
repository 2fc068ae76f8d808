//! `file.mknod`.

use std::fs::Metadata;

use brine_host::{Links, metadata};
use brine_runtime::prelude::*;

use super::preview;
use crate::node::{Arguments, Kind, Node, numbers_of};
use crate::{paths, permissions};

/// Makes sure that there is a block device (`ntype: b`), a character device (`c`) or a FIFO (`p`), with this
/// owner and mode. Anything else of that name is left alone, and fails the state.
///
///     /srv/jail/dev/null:
///       file.mknod:
///         - ntype: c
///         - major: 1
///         - minor: 3
///         - mode: '0666'
#[state]
pub fn mknod(view: &View, #[group] mut arguments: Arguments) -> Result<Plan> {
    arguments.name = paths::target(view, &arguments.name, "mknod")?;
    let kind = Kind::from_letter(&arguments.ntype, "")?;
    let node = arguments.into_node(view, kind);
    if let Some(found) = metadata(&node.name, Links::Follow)? {
        return plan_update(view, node, &found);
    }
    let comment = format!("{} {} is set to be created", kind.title, node.name);
    let (preview, expected) = (preview(view, comment, &node.permissions, None), paths::new_file(&node.name));
    let action = move |context: &Context| {
        node.create(context, true)?;
        Ok(Outcome::succeeded("").with_changes(node.changes()))
    };
    Ok(Plan::change(preview, action).creating(expected))
}

fn plan_update(view: &View, node: Node, found: &Metadata) -> Result<Plan> {
    let Node { name, kind, numbers, permissions } = node;
    let (title, (major, minor)) = (kind.title, numbers_of(found));
    if !kind.describes(found) {
        bail!(Execution, "File {name} exists and is not a {}. Refusing to continue", title.to_lowercase());
    } else if (major, minor) != numbers {
        bail!(
            Execution,
            "{title} {name} exists and has a different major/minor {major}/{minor}. Refusing to continue"
        );
    }
    let changes = permissions.drift(permissions::current(found));
    if changes.is_empty() {
        return Ok(Plan::satisfied(format!("{title} {name} is in the correct state")));
    }
    let preview = preview(view, String::new(), &permissions, None).with_changes(changes.copy());
    Ok(Plan::change(preview, move |context| {
        context.writer().set_access(name, permissions.access()?, Links::Follow)?;
        Ok(Outcome::succeeded("").with_changes(changes))
    }))
}
