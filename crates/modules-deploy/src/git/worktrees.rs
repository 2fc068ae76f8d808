//! The `git` functions for a repository's further working trees.

use std::path::Path;

use brine_runtime::prelude::*;
use brine_text::path;
use brine_toolkit::tool::flags;

use super::call::Call;
use super::queries::{is_worktree, text};
use super::run::{Git, Name, Runner};

pub static FUNCTIONS: Module =
    super::functions(&[&LIST_WORKTREES, &WORKTREE_ADD, &WORKTREE_PRUNE, &WORKTREE_RM]);

/// Describes the working trees by path: those whose folders exist, with `stale` the others, or `all`.
///
///     salt '*' git.list_worktrees /srv/app all=True
#[function]
fn list_worktrees(
    view: &View,
    cwd: &str,
    #[default(false)] stale: bool,
    #[group] runner: Runner,
    output_encoding: Option<String>,
    #[default(false)] all: bool,
) -> Result<Dict> {
    if all && stale {
        bail!(Execution, "'all' and 'stale' cannot both be set to True");
    }
    let (git, trees) = (Git::new(view, cwd, runner, output_encoding), Dict::new());
    for record in git.ask(&["worktree", "list", "--porcelain"])?.split("\n\n") {
        let field = |name: &str| record.lines().find_map(|line| line.strip_prefix(name));
        // A bare repository has no commit checked out.
        let Some((folder, commit)) = field("worktree ").zip(field("HEAD ")) else { continue };
        let (is_stale, branch) = (!Path::new(folder).is_dir(), field("branch refs/heads/"));
        if !all && is_stale != stale {
            continue;
        }
        let tree = dict! { "stale" => is_stale, "HEAD" => commit, "detached" => branch.is_none(), "branch" => branch };
        let tags = if branch.is_none() { git.ask(&["tag", "--points-at", commit])? } else { String::new() };
        if !tags.is_empty() {
            tree.insert("tags", List::from_iter(tags.lines()));
        }
        trees.insert(folder, tree);
    }
    Ok(trees)
}

/// Checks out `ref` in a further folder: on a new `branch`, by default named after the folder, or with
/// `detach` on none. `reset_branch` moves a branch that exists.
///
///     salt '*' git.worktree_add /srv/app /srv/hotfix ref=v1.2
#[function]
fn worktree_add(
    context: &Context,
    cwd: &str,
    worktree_path: Name,
    ref_: Option<Name>,
    #[default(None)] reset_branch: bool,
    #[default(None)] force: bool,
    #[default(false)] detach: bool,
    #[group] call: Call,
    branch: Option<Name>,
) -> Result<String> {
    let mut verb = vec!["worktree", "add"];
    match (detach, text(&branch)) {
        (true, Some(_)) => bail!(Invocation, "Only one of 'branch' and 'detach' is allowed"),
        (true, None) => verb.push("--detach"),
        (false, branch) => {
            let branch = branch.unwrap_or(path::basename(worktree_path.0.trim_end_matches('/')));
            verb.extend([if reset_branch { "-B" } else { "-b" }, branch]);
        }
    }
    verb.extend(force.then_some("--force"));
    call.at(context, cwd).merging_output().change(context, &verb, &[Some(&worktree_path.0), text(&ref_)])
}

/// Forgets the working trees whose folders are gone, or only those older than `expire`.
///
///     salt '*' git.worktree_prune /srv/app dry_run=True
#[function]
fn worktree_prune(
    context: &Context,
    cwd: &str,
    #[default(false)] dry_run: bool,
    #[default(true)] verbose: bool,
    expire: Option<&str>,
    #[group] call: Call,
) -> Result<String> {
    let verb =
        ["worktree", "prune"].into_iter().chain(flags([("--dry-run", dry_run), ("--verbose", verbose)]));
    let expiry = [expire.and(Some("--expire")), expire];
    call.at(context, cwd).merging_output().change(context, &Vec::from_iter(verb), &expiry)
}

/// Removes the folder of a further working tree, with any edits in it.
///
///     salt '*' git.worktree_rm /srv/hotfix
#[function]
fn worktree_rm(
    context: &Context,
    cwd: &str,
    user: Option<String>,
    output_encoding: Option<String>,
) -> Result<bool> {
    let runner = Runner::named(user);
    let folder = Git::new(context, cwd, runner.clone(), None).directory;
    if !folder.exists() {
        bail!(Execution, "{} does not exist", folder.display());
    } else if !is_worktree(context, cwd, runner, output_encoding)? {
        bail!(Execution, "{} is not a git worktree", folder.display());
    }
    context.writer().remove(folder)
}
