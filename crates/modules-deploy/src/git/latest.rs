//! The `git.latest` state: what it wants, and the first clone.

use std::collections::BTreeMap;

use brine_runtime::prelude::*;
use brine_toolkit::tool::flags;
use brine_value::FromValue;

use super::checkout::{Checkout, Credentials, Progress, is_hash, or_failure};
use super::run::{Name, Runner, saying};
use super::update;

#[derive(Clone, Copy, PartialEq)]
pub enum Reset {
    Never,
    Always,
    /// Local changes go only when the remote has moved.
    OnRemoteChanges,
}

impl FromValue for Reset {
    fn from_value(value: Value) -> Result<Self> {
        match &*value.to_str() {
            "False" | "0" => Ok(Self::Never),
            "True" | "1" => Ok(Self::Always),
            "remote-changes" => Ok(Self::OnRemoteChanges),
            _ => bail!(Value, "'force_reset' must be one of True, False, or 'remote-changes'"),
        }
    }
}

#[derive(Params)]
pub struct Settings {
    #[default("HEAD")]
    pub rev: Name,
    pub branch: Option<Name>,
    #[group]
    runner: Runner,
    #[default(true)]
    pub update_head: bool,
    #[default(false)]
    pub force_checkout: bool,
    #[default(false)]
    force_clone: bool,
    #[default(false)]
    pub force_fetch: bool,
    #[default(false)]
    pub force_reset: Reset,
    #[default(false)]
    pub submodules: bool,
    #[default(false)]
    bare: bool,
    #[default(false)]
    pub mirror: bool,
    #[default("origin")]
    pub remote: Name,
    #[default(true)]
    pub fetch_tags: bool,
    #[default(true)]
    pub sync_tags: bool,
    depth: Option<u32>,
}

#[derive(Params)]
pub struct Refspecs {
    #[default("*")]
    pub refspec_branch: String,
    #[default("*")]
    pub refspec_tag: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Head,
    Branch,
    Tag,
    Hash,
}

/// What `rev` stands for in the remote repository.
#[derive(Clone)]
pub struct Revision {
    pub kind: Kind,
    /// Perhaps abbreviated, if the user gave it.
    pub commit: String,
    /// `origin/main` for a branch, and otherwise as the user wrote it.
    pub name: String,
}

pub fn short(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}

impl Revision {
    pub fn is(&self, commit: Option<&str>) -> bool {
        commit.is_some_and(|commit| commit.starts_with(&self.commit))
    }

    pub fn described(&self) -> String {
        match self.kind {
            Kind::Head => format!("remote HEAD ({})", short(&self.commit)),
            Kind::Hash => short(&self.commit).into(),
            Kind::Branch | Kind::Tag => format!("{} ({})", self.name, short(&self.commit)),
        }
    }

    /// What a new branch starts from.
    pub fn start(&self) -> &str {
        if self.kind == Kind::Head { &self.commit } else { &self.name }
    }

    /// For a branch that now tracks `upstream`: the end of a sentence, and the arguments that make it so.
    pub fn tracking(&self, upstream: Option<&str>) -> Option<(String, Vec<&str>)> {
        let verb = match (self.kind, upstream) {
            (Kind::Branch, None) => "set",
            (Kind::Branch, Some(upstream)) if upstream != self.name => "updated",
            (Kind::Tag | Kind::Hash, Some(_)) => {
                return Some(("unset".into(), vec!["branch", "--unset-upstream"]));
            }
            _ => return None,
        };
        Some((format!("{verb} to {}", self.name), vec!["branch", "--set-upstream-to", &self.name]))
    }
}

pub struct Latest {
    pub checkout: Checkout,
    pub settings: Settings,
    pub refspecs: Refspecs,
    pub references: BTreeMap<String, String>,
}

/// Clones the repository `name` into `target`, and keeps it at `rev`: a branch, a tag or a commit. `branch`
/// names the local branch. Nothing local is lost unless `force_reset`, `force_checkout` or `force_clone` says
/// so; `force_reset: remote-changes` keeps local edits until the remote moves. `identity` is an SSH key or a
/// list of them, and `https_user` and `https_pass` are a login that is not stored in the clone.
///
///     https://example.com/app.git:
///       git.latest:
///         - target: /srv/app
///         - rev: stable
///         - user: app
#[state]
pub fn latest(
    view: &View,
    name: Name,
    target: String,
    #[group] settings: Settings,
    #[group] credentials: Credentials,
    #[group] refspecs: Refspecs,
    output_encoding: Option<String>,
) -> Result<Plan> {
    if !target.starts_with('/') {
        return Ok(Plan::failed(format!("target '{target}' is not an absolute path")));
    }
    let checkout = Checkout::new(view, name.0, target, settings.runner.clone(), credentials, output_encoding);
    or_failure(
        checkout.and_then(|checkout| {
            Latest { checkout, settings, refspecs, references: BTreeMap::new() }.plan(view)
        }),
    )
}

impl Latest {
    fn plan(mut self, view: &View) -> Result<Plan> {
        let is_bare = self.settings.bare || self.settings.mirror;
        if is_bare && self.settings.rev.0 != "HEAD" {
            bail!(Invocation, "'rev' is not compatible with the 'mirror' and 'bare' arguments");
        }
        let (checkout, force_clone) = (self.checkout.clone(), self.settings.force_clone);
        if checkout.awaits_earlier_states(view) {
            let mut preview = Progress::default();
            if checkout.exists(is_bare) {
                preview.note(format!(
                    "Repository {} would be checked against {}",
                    checkout.target, checkout.shown
                ));
            } else {
                preview.note(format!("Repository {} would be cloned to {}", checkout.shown, checkout.target));
                preview.changes.insert("new", checkout.arrow());
            }
            let action = |context: &Context| self.plan(context)?.apply(context);
            return Ok(Plan::change(preview.pending(), action).creating(checkout.expected()));
        }
        let references = checkout.git.outside().remote_references(&[&checkout.url]);
        self.references = references.map_err(saying("Failed to check remote refs: "))?;
        let revision = self.revision().filter(|_| !is_bare);
        let is_named =
            revision.as_ref().is_some_and(|revision| matches!(revision.kind, Kind::Branch | Kind::Tag));
        if self.settings.depth.is_some() && !is_named {
            bail!(
                Invocation,
                "When 'depth' is used, 'rev' must be set to the name of a branch or tag on the remote repository"
            );
        }
        match revision {
            None if self.settings.rev.0 != "HEAD" => {
                bail!(
                    Execution,
                    "No revision matching '{}' exists in the remote repository",
                    self.settings.rev.0
                )
            }
            _ if !checkout.exists(is_bare) => {
                checkout.plan_clone(force_clone, true, move |context, progress| {
                    self.clone_afresh(context, revision, progress)
                })
            }
            Some(revision) => update::plan(self, revision),
            None if is_bare => update::plan_bare(self),
            None if checkout.git.commit_of("HEAD")?.is_none() => Ok(Plan::satisfied(self.up_to_date())),
            None => bail!(
                Execution,
                "Remote repository is empty, cannot update from a non-empty to an empty repository"
            ),
        }
    }

    pub fn up_to_date(&self) -> String {
        format!("Repository {} is up-to-date", self.checkout.target)
    }

    fn revision(&self) -> Option<Revision> {
        let (rev, remote) = (&self.settings.rev.0, &self.settings.remote.0);
        let find = |reference: String, kind, name: &str| {
            Some(Revision { kind, commit: self.references.get(&reference)?.clone(), name: name.into() })
        };
        if rev == "HEAD" {
            return find(rev.clone(), Kind::Head, rev);
        }
        let hash = rev.to_lowercase();
        find(format!("refs/heads/{rev}"), Kind::Branch, &format!("{remote}/{rev}"))
            .or_else(|| find(format!("refs/tags/{rev}^{{}}"), Kind::Tag, rev))
            .or_else(|| find(format!("refs/tags/{rev}"), Kind::Tag, rev))
            .or_else(|| is_hash(rev).then(|| Revision { kind: Kind::Hash, commit: hash.clone(), name: hash }))
    }

    pub fn upstream_of(&self, branch: &str) -> Result<Option<String>> {
        self.checkout.git.find(&["rev-parse", "--abbrev-ref", &format!("{branch}@{{upstream}}")])
    }

    fn clone_afresh(
        &self,
        context: &Context,
        revision: Option<Revision>,
        progress: &mut Progress,
    ) -> Result<String> {
        let (checkout, settings) = (&self.checkout, &self.settings);
        let mut options = Vec::from_iter(flags([("--mirror", settings.mirror), ("--bare", settings.bare)]));
        let depth = settings.depth.map(|depth| depth.to_string());
        if settings.remote.0 != "origin" {
            options.extend(["--origin", &settings.remote.0]);
        }
        if let Some(depth) = &depth {
            options.extend(["--depth", depth, "--branch", &settings.rev.0]);
        }
        checkout.clone_with(context, &options)?;
        progress.changes.insert("new", checkout.arrow());
        let form = flags([(" as mirror", settings.mirror), (" as bare repository", settings.bare)]).next();
        progress.note(format!(
            "{} cloned to {}{}",
            checkout.shown,
            checkout.target,
            form.unwrap_or_default()
        ));
        if let Some(revision) = revision {
            self.position_clone(context, &revision, progress)?;
        }
        if let Some(head) = checkout.git.commit_of("HEAD")? {
            progress.changes.insert("revision", dict! { "old" => Value::None, "new" => head });
        }
        Ok(progress.summary())
    }

    fn position_clone(&self, context: &Context, revision: &Revision, progress: &mut Progress) -> Result<()> {
        let (git, described) = (&self.checkout.git, revision.described());
        if let Some(Name(branch)) = &self.settings.branch
            && !git.references("refs/heads/")?.contains(branch)
        {
            git.change(context, &["checkout", "-b", branch, revision.start(), "--"])?;
            progress.note(format!("Branch '{branch}' checked out, with {described} as a starting point"));
        }
        if !revision.is(git.commit_of("HEAD")?.as_deref()) {
            git.change(context, &["reset", "--hard", &revision.commit, "--"])?;
            progress.note(format!("Repository was reset to {described}"));
        }
        if let Some((ending, arguments)) = revision.tracking(self.upstream_of("")?.as_deref()) {
            git.change(context, &arguments)?;
            progress.note(format!("Tracking branch was {ending}"));
        }
        if self.settings.submodules {
            self.checkout.update_submodules(context)?;
        }
        Ok(())
    }

    /// Says whether any reference changed.
    pub fn fetch(&self, context: &Context) -> Result<bool> {
        let (settings, Refspecs { refspec_branch: branch, refspec_tag: tag }) =
            (&self.settings, &self.refspecs);
        let remote = settings.remote.0.as_str();
        let branches = format!("refs/heads/{branch}:refs/remotes/{remote}/{branch}");
        let tags = format!("+refs/tags/{tag}:refs/tags/{tag}");
        let refspecs = [branches.as_str(), &tags].into_iter().filter(|_| settings.fetch_tags);
        let arguments = Vec::from_iter(
            settings.force_fetch.then_some("--force").into_iter().chain([remote]).chain(refspecs),
        );
        let fetched = self.checkout.git.fetch(context, &arguments).map_err(saying(
            "Fetch failed. Set 'force_fetch' to True to force the fetch if the failure was due to not being able \
             to fast-forward. Output of the fetch command follows:\n\n",
        ))?;
        Ok(!fetched.is_empty())
    }
}
