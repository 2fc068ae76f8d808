//! The remotes of the `git` external pillar: which commit of each serves which environment.

use std::sync::Arc;

use brine_config::{Config, Role};
use brine_runtime::FileServer;
use brine_value::{Data, Error, ErrorKind, Result, Str};
use parking_lot::Mutex;

use crate::git::Mount;
use crate::{Layers, Purpose, Remote, update_all};

/// The branch, or the environment, that is whichever the minion asks for.
const ANY_ENVIRONMENT: &str = "__env__";

/// The remotes of each `git` entry in `ext_pillar`, with what has been read of them.
#[derive(Default)]
pub struct PillarRemotes(Mutex<Vec<(Data, Arc<[Remote]>)>>);

/// Files with a top file of their own.
pub struct PillarTree {
    pub environment: Str,
    pub files: Arc<dyn FileServer>,
}

impl PillarRemotes {
    /// The trees of one entry. `asked_for` is the minion's `pillarenv`, or else its `saltenv`.
    pub fn trees(&self, config: &Config, entry: &Data, asked_for: Option<&str>) -> Result<Vec<PillarTree>> {
        let remotes = self.remotes(config, entry)?;
        if config.role() == Role::Minion {
            update_all(remotes.iter());
        }
        let mut mounts: Vec<(&Remote, PillarTree)> = Vec::new();
        for remote in remotes.iter() {
            if let Some((environment, files)) = mount(remote, asked_for.unwrap_or("base"))? {
                mounts.push((remote, PillarTree { environment, files: Arc::new(files) }));
            }
        }
        // A remote with a mountpoint only lends its files to the others.
        let leading =
            mounts.iter().enumerate().filter(|(_, (remote, _))| remote.text("mountpoint").is_none());
        let with_includes = |(position, (_, own)): (usize, &(&Remote, PillarTree))| {
            let mut layers = vec![own.files.clone()];
            for (other, (_, tree)) in mounts.iter().enumerate().filter(|_| config.flag("git_pillar_includes"))
            {
                if other != position && tree.environment == own.environment {
                    layers.push(tree.files.clone());
                }
            }
            PillarTree { environment: own.environment.clone(), files: Arc::new(Layers(layers)) }
        };
        Ok(leading.map(with_includes).collect())
    }

    fn remotes(&self, config: &Config, entry: &Data) -> Result<Arc<[Remote]>> {
        let mut known = self.0.lock();
        if let Some((_, remotes)) = known.iter().find(|(written, _)| written == entry) {
            return Ok(remotes.clone());
        }
        let remotes: Arc<[Remote]> = Remote::listed(config, Purpose::Pillar, entry)?.into();
        known.push((entry.clone(), remotes.clone()));
        Ok(remotes)
    }
}

/// The environment that a remote serves, and its files.
pub(crate) fn mount(remote: &Remote, asked_for: &str) -> Result<Option<(Str, Mount)>> {
    let Some(refs) = remote.refs()? else {
        let error = Error::new(ErrorKind::Execution, "a remote has never been fetched");
        return Err(error.with_hint(format!("the log says why '{}' cannot be", remote.id)));
    };
    let (base, is_dynamic) = (remote.text("base").unwrap_or_default(), &*remote.branch == ANY_ENVIRONMENT);
    let for_all = remote.text("all_saltenvs").filter(|_| is_dynamic);
    let name: Str = match &for_all {
        Some(name) => name.clone(),
        None if !is_dynamic => remote.branch.clone(),
        None if asked_for == "base" => base.clone(),
        None => asked_for.into(),
    };
    let environment: Str = match remote.text("env") {
        _ if for_all.is_some() => asked_for.into(),
        Some(given) if &*given == ANY_ENVIRONMENT => asked_for.into(),
        Some(given) => given,
        None if name == base => "base".into(),
        None => name.clone(),
    };
    let Some(tree) = remote.tree(&refs, &name)? else {
        log::error!(
            "Failed to checkout {name} from git_pillar remote '{}': remote ref does not exist",
            remote.id
        );
        return Ok(None);
    };
    Ok(Some((environment.clone(), Mount::new(remote, tree, &environment))))
}
