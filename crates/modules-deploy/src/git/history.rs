//! The `git` functions that compare, rewrite and export commits.

use brine_runtime::prelude::*;
use brine_toolkit::arguments::CommaList;
use brine_toolkit::tool::flags;

use super::call::{Call, Prepared};
use super::queries::{Caller, text};
use super::run::{Name, Words};

pub static FUNCTIONS: Module =
    super::functions(&[&ARCHIVE, &MERGE_BASE, &MERGE_TREE, &REBASE, &SYMBOLIC_REF]);

/// The status with which `git merge-base --is-ancestor` says no.
const NOT_AN_ANCESTOR: i32 = 1;

/// Writes the files of `rev` to the archive `output`, whose name or `format` gives its kind. Its paths start
/// with `prefix`, by default the name of the repository's folder.
///
///     salt '*' git.archive /srv/app /tmp/app.tar.gz rev=v1.2
#[function]
fn archive(
    context: &Context,
    cwd: &str,
    output: &str,
    #[default("HEAD")] rev: Name,
    prefix: Option<String>,
    #[default("")] git_opts: Words,
    #[group] caller: Caller,
    format: Option<&str>,
) -> Result<bool> {
    let git = caller.git(context, cwd).with_options(git_opts);
    let prefix =
        prefix.unwrap_or_else(|| format!("{}/", git.directory.file_name().unwrap_or_default().display()));
    let output = git.in_home(output);
    let output = output.to_string_lossy();
    let mut arguments = vec!["archive", "--prefix", &prefix, "--output", &output];
    arguments.extend(format.into_iter().flat_map(|format| ["--format", format]).chain([rev.0.as_str()]));
    git.change(context, &arguments).map(|_| true)
}

#[derive(Params)]
struct Question {
    #[default(false)]
    octopus: bool,
    #[default(false)]
    is_ancestor: bool,
    #[default(false)]
    independent: bool,
    fork_point: Option<Name>,
}

impl Question {
    fn flag(&self, count: usize, all: bool) -> Result<Option<&'static str>> {
        let asked = Vec::from_iter(flags([
            ("--octopus", self.octopus),
            ("--is-ancestor", self.is_ancestor),
            ("--independent", self.independent),
            ("--fork-point", self.fork_point.is_some()),
        ]));
        let problem = match asked[..] {
            _ if all && asked.len() > usize::from(self.octopus) => {
                "The 'all' argument is not compatible with 'independent', 'is_ancestor', or 'fork_point'"
            }
            [_, _, ..] => {
                "Only one of 'octopus', 'independent', 'is_ancestor', and 'fork_point' is permitted"
            }
            _ if self.is_ancestor && count != 2 => "Two refs/commits are required if 'is_ancestor' is True",
            _ if self.fork_point.is_some() && count > 1 => {
                "At most one ref/commit can be passed if 'fork_point' is specified"
            }
            _ => return Ok(asked.first().copied()),
        };
        bail!(Invocation, "{problem}")
    }
}

/// Returns the best common ancestor of `refs`, or with `all` each of them. With `is_ancestor`, it says whether
/// the first of two is an ancestor of the second. The other arguments are options of `git merge-base`.
///
///     salt '*' git.merge_base /srv/app HEAD,origin/stable
#[function]
fn merge_base(
    view: &View,
    cwd: &str,
    refs: Option<CommaList>,
    #[group] question: Question,
    #[group] call: Call,
    #[default(false)] all: bool,
) -> Result<Value> {
    let (refs, Prepared { git, options }) = (refs.unwrap_or_default().0, call.at(view, cwd));
    let flags =
        [all.then_some("--all"), question.flag(refs.len(), all)?, Some("--"), text(&question.fork_point)];
    let mut arguments = options.between(&["merge-base"], &flags);
    arguments.extend(refs.iter().map(String::as_str));
    let output = git.probe(&arguments)?;
    if question.is_ancestor && output.code == NOT_AN_ANCESTOR {
        return Ok(false.into());
    }
    let bases = git.answer(&arguments, output)?;
    Ok(match (question.is_ancestor, all) {
        (true, _) => true.into(),
        (_, true) => List::from_iter(bases.lines()).into(),
        _ => bases.lines().next().into(),
    })
}

/// Shows what a merge of two revisions would change, from `base` or their best common ancestor.
///
///     salt '*' git.merge_tree /srv/app HEAD origin/stable
#[function]
fn merge_tree(
    view: &View,
    cwd: &str,
    ref1: Name,
    ref2: Name,
    base: Option<Name>,
    #[group] caller: Caller,
) -> Result<String> {
    let (git, Name(first), Name(second)) = (caller.git(view, cwd), ref1, ref2);
    let base = base.map_or_else(|| git.find(&["merge-base", &first, &second]), |base| Ok(Some(base.0)))?;
    let Some(base) = base else {
        bail!(Execution, "Unable to determine merge base for {first} and {second}")
    };
    git.ask(&["merge-tree", &base, &first, &second])
}

/// Replays the current branch on `rev`.
///
///     salt '*' git.rebase /srv/app origin/stable
#[function]
fn rebase(
    context: &Context,
    cwd: &str,
    #[default("master")] rev: Words,
    #[group] call: Call,
) -> Result<String> {
    if call.options.has_any(["-i", "--interactive"]) {
        bail!(Invocation, "Interactive rebases are not supported");
    }
    call.at(context, cwd).change(
        context,
        &["rebase"],
        &Vec::from_iter(rev.0.iter().map(|word| Some(word.as_str()))),
    )
}

/// Returns what the symbolic reference `ref` points to, or points it to `value`.
///
///     salt '*' git.symbolic_ref /srv/git/app.git HEAD refs/heads/main
#[function]
fn symbolic_ref(
    context: &Context,
    cwd: &str,
    ref_: Name,
    value: Option<Name>,
    #[group] call: Call,
) -> Result<String> {
    if value.is_some() && call.options.has_any(["-d", "--delete"]) {
        bail!(Invocation, "Value cannot be set for symbolic ref if -d/--delete is included in opts");
    }
    call.at(context, cwd).change(context, &["symbolic-ref"], &[Some(&ref_.0), text(&value)])
}
