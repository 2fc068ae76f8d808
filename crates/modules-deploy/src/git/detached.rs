//! The `git.detached` state.

use brine_http::redact;
use brine_runtime::prelude::*;

use super::checkout::{Checkout, Credentials, Progress, is_hash, or_failure, tracked};
use super::run::{Name, Runner, saying};

const IN_PLACE: &str = "Already checked out at correct revision";

#[derive(Params)]
pub struct Settings {
    #[default("origin")]
    remote: Name,
    #[group]
    runner: Runner,
    #[default(false)]
    force_clone: bool,
    #[default(false)]
    force_checkout: bool,
    #[default(true)]
    fetch_remote: bool,
    #[default(false)]
    hard_reset: bool,
    #[default(false)]
    submodules: bool,
}

struct Detached {
    checkout: Checkout,
    rev: String,
    settings: Settings,
}

/// Clones the repository `name` into `target`, and checks out `rev` on no branch. `hard_reset` first discards
/// local edits. With `fetch_remote: False`, a branch or tag means what it did at the last fetch.
///
///     https://example.com/app.git:
///       git.detached:
///         - rev: v1.2
///         - target: /srv/app
#[state]
pub fn detached(
    view: &View,
    name: Name,
    rev: Name,
    target: String,
    #[group] settings: Settings,
    #[group] credentials: Credentials,
    output_encoding: Option<String>,
) -> Result<Plan> {
    if !target.starts_with('/') {
        return Ok(Plan::failed(format!("Target '{target}' is not an absolute path")));
    }
    let rev = if is_hash(&rev.0) { rev.0.to_lowercase() } else { rev.0 };
    let checkout = Checkout::new(view, name.0, target, settings.runner.clone(), credentials, output_encoding);
    or_failure(checkout.and_then(|checkout| Detached { checkout, rev, settings }.plan()))
}

impl Detached {
    fn plan(self) -> Result<Plan> {
        let checkout = self.checkout.clone();
        if !checkout.exists(false) {
            return checkout.plan_clone(self.settings.force_clone, false, move |context, progress| {
                self.checkout.clone_with(context, &["--no-checkout", "--origin", &self.settings.remote.0])?;
                progress.note(format!("{} cloned to {}", self.checkout.shown, self.checkout.target));
                self.check_out(context, None, progress)
            });
        }
        let head = checkout.git.commit_of("HEAD")?;
        let preview = self.preview(head.as_deref())?;
        let expected = Vec::from_iter(checkout.expected().filter(|_| preview.result.is_none()));
        let action = move |context: &Context, progress: &mut Progress| {
            self.synchronize(context, progress)?;
            self.check_out(context, head, progress)
        };
        Ok(tracked(preview, action).creating(expected))
    }

    fn local_commit(&self) -> Result<Option<String>> {
        let (git, rev) = (&self.checkout.git, &self.rev);
        if is_hash(rev) {
            return git.commit_of(rev);
        }
        match git.commit_of(&format!("refs/remotes/{}/{rev}", self.settings.remote.0))? {
            None => git.commit_of(&format!("refs/tags/{rev}")),
            found => Ok(found),
        }
    }

    fn needs_fetch(&self) -> Result<bool> {
        Ok(self.settings.fetch_remote && !(is_hash(&self.rev) && self.local_commit()?.is_some()))
    }

    fn missing(&self) -> Error {
        Error::new(ErrorKind::Execution, format!("Revision '{}' does not exist", self.rev))
    }

    fn preview(&self, head: Option<&str>) -> Result<Outcome> {
        let (Checkout { git, url, shown, target }, remote, rev) =
            (&self.checkout, &self.settings.remote.0, &self.rev);
        if !is_hash(rev) && git.remote_url(remote)?.as_ref() != Some(url) {
            return Ok(Outcome::pending(format!("Remote {remote} would be set to {shown}")));
        }
        if self.needs_fetch()? {
            return Ok(Outcome::pending(format!("Repository remote {remote} would be fetched")));
        }
        let commit = self.local_commit()?.ok_or_else(|| self.missing())?;
        Ok(if self.settings.hard_reset {
            Outcome::pending(format!("Hard reset to HEAD would be performed on {target}"))
        } else if head == Some(commit.as_str()) {
            Outcome::succeeded(IN_PLACE)
        } else {
            Outcome::pending(format!("Commit ID {commit} would be checked out at {target}"))
                .with_changes(dict! { "HEAD" => dict! { "old" => head, "new" => commit } })
        })
    }

    fn synchronize(&self, context: &Context, progress: &mut Progress) -> Result<()> {
        let (Checkout { git, url, shown, .. }, remote) = (&self.checkout, &self.settings.remote.0);
        let old = git.remote_url(remote)?;
        if !is_hash(&self.rev) && old.as_ref() != Some(url) {
            git.set_remote(context, remote, url)?;
            let old = old.as_deref().map_or("None".into(), redact);
            progress.note(format!("Remote {remote} updated from '{old}' to '{shown}'"));
        }
        let branches = format!("refs/heads/*:refs/remotes/{remote}/*");
        let arguments = ["--force", remote, &branches, "+refs/tags/*:refs/tags/*"];
        if self.needs_fetch()?
            && !git.fetch(context, &arguments).map_err(saying("Fetch failed:\n\n"))?.is_empty()
        {
            progress.note(format!("Remote {remote} was fetched, resulting in updated refs"));
        }
        Ok(())
    }

    fn check_out(&self, context: &Context, head: Option<String>, progress: &mut Progress) -> Result<String> {
        let (git, commit) = (&self.checkout.git, self.local_commit()?.ok_or_else(|| self.missing())?);
        if self.settings.hard_reset {
            git.change(context, &["reset", "--hard", "HEAD", "--"])?;
            progress.note("Repository was reset to HEAD before checking out revision");
        }
        let is_in_place = head.as_ref() == Some(&commit);
        if !is_in_place {
            let manner = if self.settings.force_checkout { "--force" } else { "--no-force" };
            git.change(context, &["checkout", manner, &commit, "--"])?;
            let named = if is_hash(&self.rev) { &self.rev } else { &commit };
            progress.note(format!("Commit ID {named} was checked out at {}", self.checkout.target));
            progress.changes.insert("HEAD", dict! { "old" => head, "new" => commit });
        }
        if self.settings.submodules {
            self.checkout.update_submodules(context)?;
            progress.note("Submodules were updated");
        }
        if is_in_place {
            progress.note(IN_PLACE);
        }
        Ok(progress.summary())
    }
}
