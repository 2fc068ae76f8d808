//! `git.latest` on a clone that already exists.

use std::collections::BTreeSet;

use brine_http::redact;
use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_text::glob;

use super::checkout::{Progress, tracked};
use super::latest::{Kind, Latest, Reset, Revision, short};
use super::run::Git;

/// How the branch gets from where it is to the wanted revision.
#[derive(Clone, Copy, PartialEq)]
enum Route {
    FastForward,
    HardReset,
    /// The revision has not been fetched yet.
    Unknown,
}

/// A change of the local branch.
struct Switch {
    branch: String,
    is_new: bool,
}

struct Update {
    wanted: Latest,
    revision: Revision,
    head: Option<String>,
    branch: Option<String>,
    switch: Option<Switch>,
    /// The commit of the branch that will be moved.
    base: Option<String>,
    upstream: Option<String>,
    url: Option<String>,
    is_edited: bool,
    is_fetched: bool,
    new_tags: Vec<String>,
    stale_tags: Vec<String>,
}

pub fn plan(wanted: Latest, revision: Revision) -> Result<Plan> {
    let update = Update::survey(wanted, revision)?;
    let (target, is_current) = (&update.wanted.checkout.target, update.is_current());
    let force_reset = update.wanted.settings.force_reset;
    if update.is_edited && is_current && force_reset != Reset::Always {
        return Ok(Plan::satisfied(format!(
            "Repository {target} is up-to-date, but with uncommitted changes. Set 'force_reset' to True to purge \
             uncommitted changes."
        )));
    }
    if update.is_fetched && update.leaves_head() {
        return Ok(Plan::satisfied(update.head_left()));
    }
    let route = match force_reset {
        Reset::Never | Reset::Always if update.is_edited => Route::HardReset,
        _ if update.is_fetched => update.route()?,
        _ => Route::Unknown,
    };
    update.permit(route)?;
    let preview = update.preview(route);
    let expected = preview.result.is_none().then_some(Expected::Unknown);
    Ok(tracked(preview, move |context, progress| update.apply(context, route, progress)).creating(expected))
}

pub fn plan_bare(wanted: Latest) -> Result<Plan> {
    let (head, target) = (wanted.checkout.git.commit_of("HEAD")?, wanted.checkout.target.clone());
    let mut preview = Progress::default();
    preview.note(format!("Bare repository at {target} would be fetched"));
    if let Some(new) =
        wanted.references.get("HEAD").filter(|new| wanted.settings.mirror && head.as_ref() != Some(new))
    {
        preview.changes.insert("revision", dict! { "old" => head.clone(), "new" => new });
    }
    Ok(tracked(forecast(&wanted, preview), move |context, progress| {
        let effect = if wanted.fetch(context)? { ", resulting in updated refs" } else { "" };
        progress.note(format!("Bare repository at {target} was fetched{effect}"));
        conclusion(&wanted, head, progress)
    }))
}

fn forecast(wanted: &Latest, preview: Progress) -> Outcome {
    match &preview.steps[..] {
        _ if !preview.changes.is_empty() => preview.pending(),
        [] => Outcome::succeeded(wanted.up_to_date()),
        _ => Outcome::succeeded(format!(
            "{}\n\nChanges that would be made: {}",
            wanted.up_to_date(),
            preview.summary()
        )),
    }
}

fn conclusion(wanted: &Latest, old: Option<String>, progress: &Progress) -> Result<String> {
    let new = wanted.checkout.git.commit_of("HEAD")?;
    Ok(if new != old {
        progress.changes.insert("revision", dict! { "old" => old, "new" => new });
        progress.summary()
    } else if progress.steps.is_empty() {
        wanted.up_to_date()
    } else {
        format!("{}\n\nChanges made: {}", wanted.up_to_date(), progress.summary())
    })
}

impl Update {
    fn survey(wanted: Latest, revision: Revision) -> Result<Self> {
        let (git, settings) = (&wanted.checkout.git, &wanted.settings);
        let tags = BTreeSet::from_iter(git.references("refs/tags/")?);
        let (head, branch) = (git.commit_of("HEAD")?, git.branch()?);
        let (mut base, mut switch) = (head.clone(), None);
        if let Some(name) = settings.branch.as_ref().filter(|name| branch.as_ref() != Some(&name.0)) {
            let existing = git.commit_of(&format!("refs/heads/{}", name.0))?;
            switch = Some(Switch { branch: name.0.clone(), is_new: existing.is_none() });
            base = existing.or(Some(revision.commit.clone()));
        }
        let upstream = wanted.upstream_of(switch.as_ref().map_or("", |switch| &switch.branch))?;
        let local_copy = git.commit_of(revision.start())?;
        if let Some(local) = local_copy.as_ref().filter(|local| **local != revision.commit)
            && (revision.kind, settings.force_reset) == (Kind::Tag, Reset::Never)
        {
            bail!(
                Execution,
                "'{}' is a tag, but the remote SHA1 for this tag ({}) doesn't match the local SHA1 ({}). Set \
                 'force_reset' to True to force this update.",
                revision.name,
                short(&revision.commit),
                short(local)
            );
        }
        let remote_tags = wanted.references.keys().filter_map(|name| name.strip_prefix("refs/tags/"));
        let remote_tags: BTreeSet<_> =
            remote_tags.filter(|name| !name.ends_with("^{}")).map(String::from).collect();
        let is_wanted =
            |tag: &&String| settings.fetch_tags && glob::matches(&wanted.refspecs.refspec_tag, tag);
        Ok(Self {
            new_tags: remote_tags.difference(&tags).filter(is_wanted).cloned().collect(),
            stale_tags: tags.difference(&remote_tags).filter(|_| settings.sync_tags).cloned().collect(),
            url: git.remote_url(&settings.remote.0)?,
            is_edited: head.is_some()
                && !git.ask(&["status", "--porcelain", "--untracked-files=no"])?.is_empty(),
            is_fetched: revision.is(local_copy.as_deref()),
            wanted,
            revision,
            head,
            branch,
            switch,
            base,
            upstream,
        })
    }

    fn git(&self) -> &Git {
        &self.wanted.checkout.git
    }

    fn is_current(&self) -> bool {
        self.revision.is(self.head.as_deref())
    }

    fn short_head(&self) -> &str {
        self.head.as_deref().map_or("None", short)
    }

    fn leaves_head(&self) -> bool {
        !self.wanted.settings.update_head && !self.is_current() && self.switch.is_none()
    }

    fn head_left(&self) -> String {
        format!(
            "{} is already present and local HEAD ({}) does not match, but update_head=False. HEAD has not been \
             updated locally.",
            self.revision.described().replace("remote HEAD", "Remote head"),
            self.short_head()
        )
    }

    fn route(&self) -> Result<Route> {
        let Some(base) = &self.base else { return Ok(Route::FastForward) };
        let ancestry = self.git().probe(&["merge-base", "--is-ancestor", base, &self.revision.commit])?;
        Ok(if ancestry.succeeded() { Route::FastForward } else { Route::HardReset })
    }

    /// Refuses to lose commits or edits unless the state allows it.
    fn permit(&self, route: Route) -> Result<()> {
        let settings = &self.wanted.settings;
        if route == Route::HardReset && settings.force_reset == Reset::Never {
            let (from, to) = (self.base.as_deref().map_or("None", short), short(&self.revision.commit));
            let from = if self.is_edited && from != to { format!("from {from} ") } else { String::new() };
            let after = self
                .switch
                .as_ref()
                .map(|switch| format!(" (after checking out local branch '{}')", switch.branch));
            let problem = if self.is_edited {
                "there are uncommitted changes. Set 'force_reset' to True (or 'remote-changes') to force this \
                 update and discard these changes."
            } else {
                "this is not a fast-forward merge. Set 'force_reset' to True to force this update."
            };
            let (after, advice) = (after.unwrap_or_default(), self.branch_advice().unwrap_or_default());
            bail!(Execution, "Repository would be updated {from}to {to}{after}, but {problem}{advice}");
        }
        if self.switch.is_some() && self.is_edited && !settings.force_checkout {
            bail!(
                Execution,
                "Local branch '{}' has uncommitted changes. Set 'force_checkout' to True to discard them and proceed.",
                self.branch.as_deref().unwrap_or_default()
            );
        }
        Ok(())
    }

    fn branch_advice(&self) -> Option<String> {
        let local = self.branch.as_deref().filter(|_| self.wanted.settings.branch.is_none())?;
        let rev = &self.wanted.settings.rev.0;
        if self.revision.kind != Kind::Head {
            return (local != rev).then(|| {
                format!(
                    " The desired rev ({rev}) differs from the name of the local branch ({local}), if the desired \
                     rev is a branch name then a forced update could possibly be avoided by setting the 'branch' \
                     argument to '{rev}' instead."
                )
            });
        }
        let mut at_head =
            self.wanted.references.iter().filter(|(_, commit)| **commit == self.revision.commit);
        let default =
            at_head.find_map(|(name, _)| name.strip_prefix("refs/heads/")).filter(|name| *name != local)?;
        Some(format!(
            " The default remote branch ({default}) differs from the local branch ({local}). This could be caused \
             by changing the default remote branch, or if the local branch was manually changed. Rather than \
             forcing an update, it may be advisable to set the 'branch' argument to '{default}' instead. To ensure \
             that this state follows the '{default}' branch instead of the remote HEAD, set the 'rev' argument to \
             '{default}'."
        ))
    }

    fn moves_remote(&self) -> bool {
        self.url.as_ref() != Some(&self.wanted.checkout.url)
    }

    fn tracking(&self) -> Option<(String, Vec<&str>)> {
        self.revision.tracking(self.upstream.as_deref())
    }

    fn preview(&self, route: Route) -> Outcome {
        let (checkout, remote) = (&self.wanted.checkout, &self.wanted.settings.remote.0);
        if self.is_edited && self.is_current() {
            let comment = format!(
                "{} is up-to-date, but with uncommitted changes. Since 'force_reset' is set to True, these local \
                 changes would be reset. To only reset when there are changes in the remote repository, set \
                 'force_reset' to 'remote-changes'.",
                checkout.target
            );
            return Outcome::pending(comment).with_changes(dict! { "forced update" => true });
        }
        let mut preview = Progress::default();
        if self.moves_remote() {
            let old = self.url.as_deref().map_or("None".into(), redact);
            preview.note(format!("Remote '{remote}' would be changed from {old} to {}", checkout.shown));
        }
        if !self.is_fetched {
            preview.note(format!("Remote '{remote}' would be fetched"));
        }
        if !self.is_current() && !self.leaves_head() {
            preview
                .changes
                .insert("revision", dict! { "old" => self.head.clone(), "new" => &self.revision.commit });
        }
        preview.steps.extend(self.foreseen_move(route));
        preview.steps.extend(self.tracking().map(|(ending, _)| format!("Tracking branch would be {ending}")));
        if self.leaves_head() {
            return Outcome::succeeded(preview.summary());
        }
        if preview.changes.is_empty() && !(self.new_tags.is_empty() && self.stale_tags.is_empty()) {
            preview.note("Tags would be synchronized with the remote");
            self.report_tags(&preview.changes);
        }
        forecast(&self.wanted, preview)
    }

    fn foreseen_move(&self, route: Route) -> Option<String> {
        let (from, to, described) =
            (self.short_head(), short(&self.revision.commit), self.revision.described());
        let verb = match route {
            Route::FastForward => "fast-forwarded",
            Route::HardReset if self.is_fetched => "hard-reset",
            _ => "updated",
        };
        Some(match &self.switch {
            Some(Switch { branch, is_new: true }) => {
                format!("New branch '{branch}' would be checked out, with {described} as a starting point")
            }
            Some(Switch { branch, .. }) => {
                format!("Branch '{branch}' would be checked out and {verb} to {to}")
            }
            None if self.is_current() => return None,
            None if self.leaves_head() => format!(
                "Local HEAD ({from}) does not match {described} but update_head=False, HEAD would not be updated \
                 locally"
            ),
            None => format!("Repository would be {verb} from {from} to {to}"),
        })
    }

    fn report_tags(&self, changes: &Dict) {
        for (key, tags) in [("new_tags", &self.new_tags), ("deleted_tags", &self.stale_tags)] {
            if !tags.is_empty() {
                changes.insert(key, tags.clone());
            }
        }
    }

    fn apply(&self, context: &Context, mut route: Route, progress: &mut Progress) -> Result<String> {
        if self.synchronize(context, progress)? {
            if self.leaves_head() {
                return Ok(self.head_left());
            }
            route = self.route()?;
            self.permit(route)?;
        }
        self.switch_branch(context, progress)?;
        self.move_branch(context, route, progress)?;
        if self.wanted.settings.submodules {
            self.wanted.checkout.update_submodules(context)?;
        }
        let comment = conclusion(&self.wanted, self.head.clone(), progress)?;
        let head = progress.changes.get("revision").and_then(|revision| revision.get("new"));
        if !head.map_or(self.is_current(), |head| self.revision.is(head.as_str())) {
            bail!(Execution, "Failed to update repository");
        }
        Ok(comment)
    }

    /// Brings the remote's address, the tags and the commits up to date, and says whether it fetched.
    fn synchronize(&self, context: &Context, progress: &mut Progress) -> Result<bool> {
        let (checkout, remote) = (&self.wanted.checkout, &self.wanted.settings.remote.0);
        let shown = &checkout.shown;
        if let Some(old) = self.url.as_ref().filter(|_| self.moves_remote()) {
            self.git().change(context, &["remote", "set-url", remote, &checkout.url])?;
            progress.note(format!("Remote '{remote}' changed from {} to {shown}", redact(old)));
        } else if self.moves_remote() {
            self.git().set_remote(context, remote, &checkout.url)?;
            progress.note(format!("Remote '{remote}' set to {shown}"));
            progress.changes.insert("new", format!("{shown} => {remote}"));
        }
        if !self.stale_tags.is_empty() {
            let tags = self.stale_tags.iter().map(String::as_str);
            self.git().change(context, &Vec::from_iter(["tag", "-d", "--"].into_iter().chain(tags)))?;
            let tags = self.stale_tags.join(", ");
            progress.note(format!("The following tags were removed from the local checkout: {tags}"));
        }
        let fetches = !self.is_fetched || !self.new_tags.is_empty();
        if fetches && self.wanted.fetch(context)? {
            progress.note(format!("{shown} was fetched, resulting in updated refs"));
        }
        self.report_tags(&progress.changes);
        if fetches && self.git().commit_of(&self.revision.commit)?.is_none() {
            bail!(
                Execution,
                "Fetch did not successfully retrieve rev '{}' from {shown}",
                self.wanted.settings.rev.0
            );
        }
        Ok(fetches)
    }

    fn switch_branch(&self, context: &Context, progress: &mut Progress) -> Result<()> {
        let Some(Switch { branch, is_new }) = &self.switch else { return Ok(()) };
        let checkout: &[&str] =
            if self.wanted.settings.force_checkout { &["checkout", "--force"] } else { &["checkout"] };
        if *is_new {
            self.git().change(context, &[checkout, &["-b", branch, self.revision.start(), "--"]].concat())?;
            let described = self.revision.described();
            progress
                .note(format!("New branch '{branch}' was checked out, with {described} as a starting point"));
        } else {
            self.git().change(context, &[checkout, &[branch, "--"]].concat())?;
            progress.note(format!("'{branch}' was checked out"));
        }
        Ok(())
    }

    fn move_branch(&self, context: &Context, route: Route, progress: &mut Progress) -> Result<()> {
        let (git, revision) = (self.git(), &self.revision);
        let reset = |commit: &str| git.change(context, &["reset", "--hard", commit, "--"]);
        if self.is_edited {
            reset("HEAD")?;
            progress.note("Uncommitted changes were discarded");
        }
        if route == Route::HardReset {
            reset(&revision.commit)?;
            progress.note(format!("Repository was hard-reset to {}", revision.described()));
        }
        if route == Route::HardReset || self.is_edited && self.is_current() {
            progress.changes.insert("forced update", true);
        }
        let is_new = self.switch.as_ref().is_some_and(|switch| switch.is_new);
        if let Some((ending, arguments)) = self.tracking().filter(|_| !is_new) {
            git.change(context, &arguments)?;
            progress.note(format!("Tracking branch was {ending}"));
        }
        match revision.kind {
            _ if route == Route::HardReset || revision.is(self.base.as_deref()) => {}
            Kind::Head | Kind::Branch if self.switch.is_none() && self.branch.as_deref() == Some("HEAD") => {
                bail!(Execution, "Unable to fast-forward, HEAD is detached")
            }
            Kind::Head | Kind::Branch => {
                git.change(context, &["merge", "--ff-only", &revision.commit])?;
                progress.note(format!("Repository was fast-forwarded to {}", revision.described()));
            }
            Kind::Tag | Kind::Hash => {
                reset(&revision.commit)?;
                progress.note(format!("Repository was reset to {} (fast-forward)", revision.name));
            }
        }
        Ok(())
    }
}
