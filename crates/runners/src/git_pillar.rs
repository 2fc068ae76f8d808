//! The `git_pillar` runner.

use brine_fileserver::{Purpose, Remote};
use brine_runtime::prelude::*;

pub static MODULE: Module = Module::new("git_pillar", &[&UPDATE]);

/// Fetches the pillar's git remotes, or those with this `branch` and this URL or name as `repo`.
/// Each answers `True` if it has moved, `None` if it has not, and `False` if it could not be fetched.
///
///     salt-run git_pillar.update branch=main
#[function]
fn update(context: &Context, branch: Option<Value>, repo: Option<&str>) -> Result<Dict> {
    let mut remotes = Remote::all(context.config(), Purpose::Pillar)?;
    remotes.retain(|remote| {
        branch.as_ref().is_none_or(|branch| branch.to_str() == remote.branch)
            && repo.is_none_or(|repo| repo == remote.url || Some(repo) == remote.text("name").as_deref())
    });
    match (remotes.is_empty(), branch.is_some() || repo.is_some()) {
        (true, true) => bail!(Execution, "Specified git branch/repo not found in ext_pillar config"),
        (true, false) => bail!(Execution, "No git_pillar remotes are configured"),
        _ => {}
    }
    let outcome =
        |remote: &Remote| remote.update().map_or(Some(false), |has_moved| has_moved.then_some(true));
    Ok(remotes.iter().map(|remote| (remote.id.as_str(), outcome(remote))).collect())
}
