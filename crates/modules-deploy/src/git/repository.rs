//! The states that only see to it that a repository exists.

use std::path::Path;

use brine_modules_file::paths;
use brine_runtime::prelude::*;

use super::changing::Layout;
use super::checkout::{Checkout, Credentials, Progress, contents, or_failure, tracked};
use super::run::{Git, Name, Runner, saying};

/// Clones the repository `name` into `target` once, and never fetches. `branch` is kept checked out.
///
///     https://example.com/app.git:
///       git.cloned:
///         - target: /srv/app
#[state]
pub fn cloned(
    view: &View,
    name: Name,
    target: String,
    branch: Option<Name>,
    #[group] runner: Runner,
    #[group] credentials: Credentials,
    output_encoding: Option<String>,
) -> Result<Plan> {
    if !target.starts_with('/') {
        return Ok(Plan::failed("'target' path must be absolute"));
    }
    let branch = branch.map(|branch| branch.0);
    or_failure(Checkout::new(view, name.0, target, runner, credentials, output_encoding).and_then(
        |checkout| {
            if contents(&checkout.git.directory)?.is_empty() {
                Ok(plan_clone(checkout, branch))
            } else {
                plan_branch(checkout, branch)
            }
        },
    ))
}

fn plan_clone(checkout: Checkout, branch: Option<String>) -> Plan {
    let with_branch = branch.as_ref().map(|branch| format!(" with branch '{branch}'")).unwrap_or_default();
    let preview =
        Outcome::pending(format!("{} would be cloned to {}{with_branch}", checkout.shown, checkout.target));
    let expected = Vec::from_iter(checkout.expected());
    let plan =
        tracked(preview.with_changes(dict! { "new" => checkout.arrow() }), move |context, progress| {
            checkout.clone_with(
                context,
                &Vec::from_iter(branch.iter().flat_map(|branch| ["--branch", branch])),
            )?;
            progress.changes.insert("new", checkout.arrow());
            Ok(format!("{} cloned to {}{with_branch}", checkout.shown, checkout.target))
        });
    plan.creating(expected)
}

fn plan_branch(Checkout { git, target, .. }: Checkout, branch: Option<String>) -> Result<Plan> {
    git.ask(&["rev-parse", "--git-dir"])?;
    let (exists, current) = (format!("Repository already exists at {target}"), git.branch()?);
    let Some(branch) = branch else { return Ok(Plan::satisfied(exists)) };
    if current.as_ref() == Some(&branch) {
        return Ok(Plan::satisfied(format!("{exists} and is checked out to branch '{branch}'")));
    }
    let changes = dict! { "branch" => dict! { "old" => current, "new" => &branch } };
    let preview =
        Outcome::pending(format!("Branch would be changed to '{branch}'")).with_changes(changes.clone());
    Ok(tracked(preview, move |context, progress| {
        let start = format!("origin/{branch}");
        let arguments: &[&str] = match git.commit_of(&branch)? {
            Some(_) => &["checkout", &branch, "--"],
            None => &["checkout", "-b", &branch, &start, "--"],
        };
        git.change(context, arguments)
            .map_err(saying(&format!("Failed to change branch to '{branch}': ")))?;
        progress.changes = changes;
        Ok(format!("Branch changed to '{branch}'"))
    }))
}

/// Makes an empty repository at `name`, bare unless `bare` is false. `force` replaces a folder that holds
/// something else.
///
///     /srv/git/app.git:
///       git.present:
///         - shared: group
#[state]
pub fn present(
    view: &View,
    name: String,
    #[default(false)] force: bool,
    #[default(true)] bare: bool,
    #[group] layout: Layout,
    #[group] runner: Runner,
    output_encoding: Option<String>,
) -> Result<Plan> {
    let (git, kind) = (Git::new(view, &name, runner, output_encoding), if bare { "bare " } else { "" });
    if git.directory.join(if bare { "HEAD" } else { ".git" }).exists() {
        return Ok(Plan::satisfied(""));
    }
    let replaces = force && git.directory.is_dir();
    let (mut comment, changes) = (format!("New {kind}repository would be created"), dict! { "new" => &name });
    if replaces {
        changes.insert("forced init", true);
        comment = format!(
            "Target directory {name} exists. Since force=True, the contents of {name} would be deleted, and a \
             {kind}repository would be initialized in its place."
        );
    } else if !contents(&git.directory)?.is_empty() {
        return Ok(Plan::failed(format!(
            "Target '{name}' exists, is non-empty, and is not a git repository. Set the 'force' option to True to \
             remove this directory's contents and proceed with initializing a repository"
        )));
    }
    let expected = Vec::from_iter(paths::missing_directories(Path::new(&git.directory)));
    let preview = Outcome::pending(comment).with_changes(changes.clone());
    let action = move |context: &Context, progress: &mut Progress| {
        for path in contents(&git.directory)?.iter().filter(|_| replaces) {
            context.writer().remove(path)?;
        }
        layout.initialize(context, &git, bare, &[])?;
        progress.changes = changes;
        progress.note(format!("Initialized {kind}repository in {name}"));
        progress.steps.extend(layout.template.map(|path| format!("Template directory set to {path}")));
        progress.steps.extend(layout.separate_git_dir.map(|path| format!("Gitdir set to {path}")));
        Ok(progress.summary())
    };
    Ok(tracked(preview, action).creating(expected))
}
