//! The `file` states.

mod absent;
mod accumulated;
mod append;
mod cached;
mod clean;
mod copy;
mod decode;
mod directory;
mod editing;
mod hardlink;
mod keyvalue;
mod managed;
mod mknod;
mod patch;
mod presence;
mod recurse;
mod retention;
mod serialize;
mod symlink;
mod tidied;

use std::path::Path;

use brine_host::Access;
use brine_runtime::prelude::*;

use crate::paths;
use crate::permissions::Permissions;

pub static MODULE: Module = Module::new(
    "file",
    &[
        &absent::ABSENT,
        &absent::PRUNED,
        &accumulated::ACCUMULATED,
        &append::APPEND,
        &append::PREPEND,
        &cached::CACHED,
        &cached::NOT_CACHED,
        &copy::COPY,
        &copy::RENAME,
        &decode::DECODE,
        &directory::DIRECTORY,
        &editing::BLOCKREPLACE,
        &editing::COMMENT,
        &editing::LINE,
        &editing::REPLACE,
        &editing::UNCOMMENT,
        &hardlink::HARDLINK,
        &keyvalue::KEYVALUE,
        &managed::MANAGED,
        &mknod::MKNOD,
        &patch::PATCH,
        &presence::EXISTS,
        &presence::MISSING,
        &presence::TOUCH,
        &recurse::RECURSE,
        &retention::RETENTION_SCHEDULE,
        &serialize::SERIALIZE,
        &symlink::SYMLINK,
        &tidied::TIDIED,
    ],
)
.failing_plainly();

/// Accepted and ignored, as Salt does on Linux.
#[derive(Params)]
pub struct WindowsOnly {
    _win_owner: Option<Value>,
    _win_perms: Option<Value>,
    _win_deny_perms: Option<Value>,
    #[default(true)]
    _win_inheritance: Value,
}

/// The folder that something new goes in.
struct Parent {
    path: Box<Path>,
    /// Whether it may be made.
    makedirs: bool,
    /// The sentence for when it is missing.
    complaint: String,
}

impl Parent {
    fn of(name: &str, makedirs: bool, complaint: impl Into<String>) -> Self {
        Self { path: paths::parent(name).into(), makedirs, complaint: complaint.into() }
    }

    fn obstacle(&self, view: &View) -> Option<String> {
        let is_clear = self.makedirs || self.path.is_dir() || paths::is_expected(view, &self.path);
        (!is_clear).then(|| self.complaint.clone())
    }

    fn ensure(&self, context: &Context, access: Access) -> Result<()> {
        if !self.makedirs && !self.path.is_dir() {
            let hint = format!("add 'makedirs: True', or a state that makes {}", self.path.display());
            return Err(Error::new(ErrorKind::Execution, &self.complaint).with_hint(hint));
        }
        context.writer().create_directory(&self.path, access)
    }
}

/// A preview. As in Salt, a missing account or folder does not fail a dry run, since something that
/// the run cannot see may yet supply it; but unless an earlier state would, the comment says so.
fn preview(view: &View, comment: String, permissions: &Permissions, parent: Option<&Parent>) -> Outcome {
    let unknown_account = permissions.access().err().filter(|_| !permissions.are_expected(view));
    match unknown_account.map(|error| error.message().to_owned()).or_else(|| parent?.obstacle(view)) {
        Some(obstacle) => {
            Outcome::pending(format!("{comment}\n  hint: as things stand, a real run fails: {obstacle}"))
        }
        None => Outcome::pending(comment),
    }
}

/// The plan of a state that needs a missing file. In a dry run, an earlier state may account for it.
fn await_file(view: &View, path: impl AsRef<Path>, complaint: String) -> Plan {
    if !paths::is_expected(view, &path) {
        return Plan::failed(complaint);
    }
    let comment =
        format!("{} does not exist yet, but an earlier state may create it", path.as_ref().display());
    Plan::change(Outcome::pending(comment), |_| Ok(Outcome::failed(complaint)))
}

fn with_warning(plan: Plan, warning: &'static str) -> Plan {
    plan.amended(|mut outcome| {
        outcome.warnings.push(warning.into());
        outcome
    })
}
