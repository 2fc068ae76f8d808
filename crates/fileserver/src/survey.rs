//! A hash of each file that a master serves, so that masters can be compared.

use std::collections::BTreeMap;
use std::path::Path;

use brine_config::Config;
use brine_roots::Roots;
use brine_runtime::FileServer;
use brine_value::Result;

use crate::gitfs::GitFs;
use crate::{Backend, Purpose, Remote, pillar};

/// These differ between two checkouts of one commit.
const BOOKKEEPING: [&str; 4] = [".git", ".hg", ".svn", "__pycache__"];

pub struct Survey {
    /// Each with the setting that it comes from.
    folders: Vec<(&'static str, Roots)>,
    git: Option<GitFs>,
    pillar_remotes: Vec<Remote>,
}

pub struct SurveyedTree {
    /// The source and the environment, as in `file_roots:base`.
    pub name: String,
    /// By path.
    pub hashes: BTreeMap<String, String>,
}

impl Survey {
    pub fn new(config: &Config) -> Result<Self> {
        let backends = Backend::select(config, &[]);
        let mut folders = vec![("pillar_roots", Roots::pillar(config))];
        folders.extend(backends.contains(&Backend::Roots).then(|| ("file_roots", Roots::files(config))));
        let git = backends.contains(&Backend::Git).then(|| GitFs::new(config));
        Ok(Self { folders, git, pillar_remotes: Remote::all(config, Purpose::Pillar)? })
    }

    /// Gives `visit` each tree in turn. Files in git have their hashes already, and `hash` is asked for the others'.
    pub fn run(
        &self,
        hash: &dyn Fn(&Path) -> Result<String>,
        visit: &mut dyn FnMut(SurveyedTree),
    ) -> Result<()> {
        for (source, roots) in &self.folders {
            for environment in roots.environments()? {
                let (mut paths, mut hashes) = (roots.list(&environment, "")?.files, BTreeMap::new());
                paths.retain(|path| !path.split('/').any(|part| BOOKKEEPING.contains(&part)));
                for path in paths {
                    let Some(served) = roots.fetch(&environment, &path).transpose() else { continue };
                    // A file that only this master cannot read is a difference too.
                    hashes.insert(path, served.and_then(|it| hash(&it.local_path)).unwrap_or_default());
                }
                visit(SurveyedTree { name: format!("{source}:{environment}"), hashes });
            }
        }
        self.git_pillars()?.into_iter().for_each(|(name, hashes)| visit(SurveyedTree { name, hashes }));
        let Some(git) = &self.git else { return Ok(()) };
        for environment in git.environments()? {
            let mut hashes = BTreeMap::new();
            // The first remote that has a file serves it.
            for mount in git.mounts(&environment)?.iter().rev() {
                hashes.extend(mount.hashes()?);
            }
            visit(SurveyedTree { name: format!("gitfs:{environment}"), hashes });
        }
        Ok(())
    }

    fn git_pillars(&self) -> Result<BTreeMap<String, BTreeMap<String, String>>> {
        let mut trees = BTreeMap::<_, BTreeMap<_, _>>::new();
        for remote in &self.pillar_remotes {
            // One that has never been fetched serves nothing.
            let Ok(Some((environment, mount))) = pillar::mount(remote, "base") else { continue };
            let hashes =
                mount.hashes()?.into_iter().map(|(path, hash)| (format!("{path} in {}", remote.id), hash));
            trees.entry(format!("git_pillar:{environment}")).or_default().extend(hashes);
        }
        Ok(trees)
    }
}
