//! The `git` functions that only look.

use std::collections::BTreeMap;

use brine_http::redact;
use brine_runtime::prelude::*;
use brine_toolkit::arguments::CommaList;
use brine_toolkit::tool::flags;

use super::run::{Git, Identities, Login, Name, Runner, Words};

pub static FUNCTIONS: Module = super::functions(&[
    &CURRENT_BRANCH,
    &DESCRIBE,
    &DIFF,
    &IS_WORKTREE,
    &LIST_BRANCHES,
    &LIST_TAGS,
    &LS_REMOTE,
    &REMOTE_GET,
    &REMOTE_REFS,
    &REMOTES,
    &REV_PARSE,
    &REVISION,
    &STATUS,
    &VERSION,
]);

/// Who runs git, and how its output is read.
#[derive(Params)]
pub struct Caller {
    #[group]
    runner: Runner,
    #[group]
    pub reading: Reading,
}

#[derive(Params)]
pub struct Reading {
    #[default(false)]
    _ignore_retcode: bool,
    pub output_encoding: Option<String>,
}

impl Caller {
    pub fn git(self, view: &View, cwd: &str) -> Git {
        Git::new(view, cwd, self.runner, self.reading.output_encoding)
    }
}

/// Further arguments: `opts` for the subcommand, and `git_opts` for git itself.
#[derive(Params)]
pub struct Options {
    #[default("")]
    pub opts: Words,
    #[default("")]
    pub git_opts: Words,
}

impl Options {
    /// `opts` between the subcommand and its operands.
    pub fn between<'a>(&'a self, before: &[&'a str], after: &[Option<&'a str>]) -> Vec<&'a str> {
        let given = self.opts.0.iter().map(String::as_str);
        before.iter().copied().chain(given).chain(after.iter().copied().flatten()).collect()
    }

    pub fn has_any(&self, flags: [&str; 2]) -> bool {
        self.opts.0.iter().any(|word| flags.contains(&word.as_str()))
    }

    pub fn on(&self, git: Git) -> Git {
        git.with_options(self.git_opts.clone())
    }
}

pub fn text(name: &Option<Name>) -> Option<&str> {
    name.as_ref().map(|name| name.0.as_str())
}

/// Returns git's version, as text or with `versioninfo` as a list.
///
///     salt '*' git.version
#[function]
fn version(view: &View, #[default(false)] versioninfo: bool) -> Result<Value> {
    let banner = Git::new(view, "/", Runner::default(), None).ask(&["--version"])?;
    let version = banner.split_whitespace().nth(2).unwrap_or("unknown");
    let parts =
        version.split('.').map(|part| part.parse::<i64>().map_or_else(|_| Value::from(part), Value::from));
    Ok(if versioninfo { Vec::from_iter(parts).into() } else { version.into() })
}

/// Returns the branch that is checked out in the directory `cwd`, or `HEAD` if none is.
/// `user` is who runs git.
///
///     salt '*' git.current_branch /srv/app
#[function]
fn current_branch(view: &View, cwd: &str, #[group] caller: Caller) -> Result<String> {
    caller.git(view, cwd).ask(&["rev-parse", "--abbrev-ref", "HEAD"])
}

/// Names `rev` after the nearest tag, or by its short hash.
///
///     salt '*' git.describe /srv/app
#[function]
fn describe(view: &View, cwd: &str, #[default("HEAD")] rev: Name, #[group] caller: Caller) -> Result<String> {
    caller.git(view, cwd).ask(&["describe", "--always", &rev.0])
}

/// Returns the hash of `rev`.
///
///     salt '*' git.revision /srv/app short=True
#[function]
fn revision(
    view: &View,
    cwd: &str,
    #[default("HEAD")] rev: Name,
    #[default(false)] short: bool,
    #[group] caller: Caller,
) -> Result<String> {
    let verb: &[&str] = if short { &["rev-parse", "--short"] } else { &["rev-parse"] };
    caller.git(view, cwd).ask(&[verb, &[&rev.0]].concat())
}

/// Returns what `git rev-parse` prints.
///
///     salt '*' git.rev_parse /srv/app opts=--show-toplevel
#[function]
fn rev_parse(
    view: &View,
    cwd: &str,
    rev: Option<Name>,
    #[group] options: Options,
    #[group] caller: Caller,
) -> Result<String> {
    options.on(caller.git(view, cwd)).ask(&options.between(&["rev-parse"], &[text(&rev)]))
}

#[derive(Params)]
struct Comparison {
    #[default(false)]
    no_index: bool,
    #[default(false)]
    cached: bool,
    paths: Option<CommaList>,
    output_encoding: Option<String>,
}

/// Returns the differences between two revisions, or between one and the working tree, within `paths`.
///
///     salt '*' git.diff /srv/app v1.1 v1.2
#[function]
fn diff(
    view: &View,
    cwd: &str,
    item1: Option<Name>,
    item2: Option<Name>,
    #[group] options: Options,
    #[group] runner: Runner,
    #[group] comparison: Comparison,
) -> Result<String> {
    let Comparison { no_index, cached, paths, output_encoding } = comparison;
    let (items, paths) = match (no_index, cached) {
        (true, true) => bail!(Execution, "The 'no_index' and 'cached' options cannot be used together"),
        (true, _) => ([Some("--no-index"), None], paths.unwrap_or_default().0),
        (_, true) => ([Some("--cached"), text(&item1)], paths.unwrap_or_default().0),
        _ => ([text(&item1), text(&item2)], paths.unwrap_or_default().0),
    };
    let mut arguments = options.between(&["diff"], &items);
    arguments.extend(paths.first().map(|_| "--").into_iter().chain(paths.iter().map(String::as_str)));
    let git = options.on(Git::new(view, cwd, runner, output_encoding)).merging_output();
    let mut output = git.probe(&arguments)?;
    // Outside a repository, 1 only says that the files differ.
    if no_index && output.code == 1 {
        output.code = 0;
    }
    git.answer(&arguments, output)
}

/// Says whether `cwd` is in a linked working tree, as `git worktree add` makes.
///
///     salt '*' git.is_worktree /srv/app
#[function]
pub fn is_worktree(
    view: &View,
    cwd: &str,
    #[group] runner: Runner,
    output_encoding: Option<String>,
) -> Result<bool> {
    let git = Git::new(view, cwd, runner, output_encoding);
    let top = if git.directory.is_dir() { git.find(&["rev-parse", "--show-toplevel"])? } else { None };
    let pointer = top.and_then(|top| brine_host::read_regular(format!("{top}/.git")).ok());
    Ok(pointer.is_some_and(|pointer| pointer.starts_with(b"gitdir: /")))
}

/// Lists the local branches, or with `remote` those of the remotes.
///
///     salt '*' git.list_branches /srv/app
#[function]
fn list_branches(
    view: &View,
    cwd: &str,
    #[default(false)] remote: bool,
    #[group] caller: Caller,
) -> Result<Vec<String>> {
    let names = caller.git(view, cwd).references(if remote { "refs/remotes/" } else { "refs/heads/" })?;
    Ok(names.iter().map(|name| name.strip_suffix("/HEAD").unwrap_or(name).into()).collect())
}

/// Lists the tags.
///
///     salt '*' git.list_tags /srv/app
#[function]
fn list_tags(view: &View, cwd: &str, #[group] caller: Caller) -> Result<Vec<String>> {
    caller.git(view, cwd).references("refs/tags/")
}

/// Returns the paths that are modified, new, deleted or untracked.
///
///     salt '*' git.status /srv/app
#[function]
fn status(view: &View, cwd: &str, #[group] caller: Caller) -> Result<Dict> {
    let report = caller.git(view, cwd).ask(&["status", "-z", "--porcelain"])?;
    let (mut groups, mut records) = (BTreeMap::<&str, Vec<&str>>::new(), report.split('\0'));
    while let Some((code, path)) = records.next().and_then(|record| record.get(..2).zip(record.get(3..))) {
        let group = match code.trim() {
            "M" => "modified",
            "A" => "new",
            "D" => "deleted",
            "??" => "untracked",
            other => other,
        };
        groups.entry(group).or_default().push(path);
        if code.contains(['R', 'C']) {
            // The former name.
            records.next();
        }
    }
    Ok(Dict::from_iter(groups))
}

#[derive(Params)]
struct RemoteQuery {
    #[group]
    runner: Runner,
    #[default(true)]
    redact_auth: bool,
    #[group]
    reading: Reading,
}

impl RemoteQuery {
    fn git(self, view: &View, cwd: &str) -> (Git, bool) {
        (Git::new(view, cwd, self.runner, self.reading.output_encoding), self.redact_auth)
    }
}

fn all_remotes(git: &Git, redacts: bool) -> Result<Dict> {
    let (listing, mut remotes) = (git.ask(&["remote", "--verbose"])?, BTreeMap::<String, Dict>::new());
    for (name, rest) in listing.lines().filter_map(|line| line.split_once('\t')) {
        if let Some((url, direction)) = rest.rsplit_once(" (") {
            let url = if redacts { redact(url) } else { url.into() };
            remotes.entry(name.into()).or_default().insert(direction.split(')').next(), url);
        }
    }
    Ok(Dict::from_iter(remotes))
}

pub fn one_remote(git: &Git, remote: &str, redacts: bool) -> Result<Value> {
    let message =
        format!("Remote '{remote}' not present in git checkout located at {}", git.directory.display());
    all_remotes(git, redacts)?.get(remote).ok_or_else(|| Error::new(ErrorKind::Execution, message))
}

/// Returns the addresses that each remote fetches from and pushes to.
///
///     salt '*' git.remotes /srv/app
#[function]
fn remotes(view: &View, cwd: &str, #[group] query: RemoteQuery) -> Result<Dict> {
    let (git, redacts) = query.git(view, cwd);
    all_remotes(&git, redacts)
}

/// Returns the addresses that one remote fetches from and pushes to.
///
///     salt '*' git.remote_get /srv/app upstream
#[function]
fn remote_get(
    view: &View,
    cwd: &str,
    #[default("origin")] remote: &str,
    #[group] query: RemoteQuery,
) -> Result<Value> {
    let (git, redacts) = query.git(view, cwd);
    one_remote(&git, remote, redacts)
}

#[derive(Params)]
struct Visitor {
    #[group]
    runner: Runner,
    #[default(None)]
    identity: Identities,
    #[group]
    login: Login,
    #[group]
    reading: Reading,
    #[default("base")]
    saltenv: Str,
}

impl Visitor {
    fn git(self, view: &View, cwd: &str, url: &str) -> Result<Git> {
        let git = Git::new(view, cwd, self.runner, self.reading.output_encoding);
        git.with_identities(self.identity, Some(self.saltenv)).with_login(url, self.login)
    }
}

/// Returns the hash of each reference of `remote`, which is an address or, with `cwd`, a name.
///
///     salt '*' git.ls_remote /srv/app origin main
#[function]
fn ls_remote(
    view: &View,
    cwd: Option<&str>,
    #[default("origin")] remote: Name,
    ref_: Option<Name>,
    #[group] options: Options,
    #[group] visitor: Visitor,
) -> Result<Dict> {
    let git = options.on(visitor.git(view, cwd.unwrap_or("/"), &remote.0)?);
    git.remote_references(&options.between(&[], &[Some(&remote.0), text(&ref_)])).map(Dict::from_iter)
}

/// Returns the hash of each reference at `url`, or of only its `heads`, its `tags` or what `filter` matches.
///
///     salt '*' git.remote_refs https://example.com/app.git tags=True
#[function]
fn remote_refs(
    view: &View,
    url: Name,
    #[default(false)] heads: bool,
    #[default(false)] tags: bool,
    #[group] visitor: Visitor,
    filter: Option<Name>,
) -> Result<Dict> {
    let mut arguments: Vec<&str> = flags([("--heads", heads), ("--tags", tags)]).collect();
    arguments.extend([url.0.as_str()].into_iter().chain(text(&filter)));
    visitor.git(view, "/", &url.0)?.remote_references(&arguments).map(Dict::from_iter)
}
