//! The `git` functions that change a repository.

use brine_host::Access;
use brine_runtime::prelude::*;
use brine_toolkit::arguments::CommaList;

use super::queries::{Caller, Options, Reading, one_remote, text};
use super::run::{Git, Identities, Login, Name, Runner};

pub static FUNCTIONS: Module = super::functions(&[
    &ADD,
    &BRANCH,
    &CHECKOUT,
    &CLONE,
    &COMMIT,
    &DISCARD_LOCAL_CHANGES,
    &FETCH,
    &INIT,
    &MERGE,
    &PULL,
    &PUSH,
    &REMOTE_SET,
    &RESET,
    &RM,
    &STASH,
    &SUBMODULE,
    &TAG,
]);

/// As [`Caller`], with SSH keys.
#[derive(Params)]
struct KeyHolder {
    #[group]
    runner: Runner,
    #[default(None)]
    identity: Identities,
    #[default(false)]
    _ignore_retcode: bool,
    #[default("base")]
    saltenv: Str,
    output_encoding: Option<String>,
}

impl KeyHolder {
    fn git(self, view: &View, cwd: &str) -> Git {
        Git::new(view, cwd, self.runner, self.output_encoding)
            .with_identities(self.identity, Some(self.saltenv))
    }
}

#[derive(Params)]
pub struct Layout {
    pub template: Option<String>,
    pub separate_git_dir: Option<String>,
    #[default(None)]
    shared: Value,
}

impl Layout {
    pub fn initialize(&self, context: &Context, git: &Git, is_bare: bool, more: &[String]) -> Result<String> {
        let shared = match &self.shared {
            Value::None => None,
            Value::Int(mode) => Some(format!("0{mode}")),
            other => Some(other.to_str().to_lowercase()),
        };
        let settings =
            [("template", &self.template), ("separate-git-dir", &self.separate_git_dir), ("shared", &shared)];
        let mut words = vec!["init".to_owned()];
        words.extend(is_bare.then(|| "--bare".into()));
        words.extend(
            settings.iter().filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?))),
        );
        words.extend(more.iter().cloned().chain([git.directory.to_string_lossy().into()]));
        git.outside().change(context, &Vec::from_iter(words.iter().map(String::as_str)))
    }
}

/// Makes an empty repository in `cwd`.
///
///     salt '*' git.init /srv/git/app.git bare=True
#[function]
fn init(
    context: &Context,
    cwd: &str,
    #[default(false)] bare: bool,
    #[group] layout: Layout,
    #[group] options: Options,
    #[group] caller: Caller,
) -> Result<String> {
    layout.initialize(context, &options.on(caller.git(context, cwd)), bare, &options.opts.0)
}

/// Clones `url` into `cwd`, or into the folder `name` within it.
///
///     salt '*' git.clone /srv/app https://example.com/app.git
#[function(order = "cwd url name opts git_opts user password identity https_user https_pass")]
fn clone(
    context: &Context,
    cwd: &str,
    url: Option<&str>,
    name: Option<&str>,
    #[group] options: Options,
    #[group] holder: KeyHolder,
    #[group] login: Login,
) -> Result<bool> {
    let Some(url) = url else { bail!(Invocation, "Missing 'url' argument") };
    let git = options.on(holder.git(context, cwd)).with_login(url, login)?;
    if name.is_some() {
        context.writer().create_directory(&git.directory, Access::KEEP)?;
    }
    let target = name.map_or_else(|| git.directory.clone(), |name| git.directory.join(name));
    let target = target.to_string_lossy();
    git.outside()
        .change(context, &options.between(&["clone"], &[Some("--"), Some(url), Some(&target)]))
        .map(|_| true)
}

/// Stages a path.
///
///     salt '*' git.add /etc nginx/nginx.conf
#[function]
fn add(
    context: &Context,
    cwd: &str,
    filename: &str,
    #[group] options: Options,
    #[group] caller: Caller,
) -> Result<String> {
    options
        .on(caller.git(context, cwd))
        .change(context, &options.between(&["add", "--verbose"], &[Some("--"), Some(filename)]))
}

/// Removes a path from the index and the working tree.
///
///     salt '*' git.rm /etc old.conf
#[function]
fn rm(
    context: &Context,
    cwd: &str,
    filename: &str,
    #[group] options: Options,
    #[group] caller: Caller,
) -> Result<String> {
    options
        .on(caller.git(context, cwd))
        .change(context, &options.between(&["rm"], &[Some("--"), Some(filename)]))
}

/// Commits what is staged, or only `filename`.
///
///     salt '*' git.commit /etc 'Tune nginx'
#[function]
fn commit(
    context: &Context,
    cwd: &str,
    message: &str,
    #[group] options: Options,
    #[group] runner: Runner,
    filename: Option<&str>,
    #[group] reading: Reading,
) -> Result<String> {
    let git = options.on(Git::new(context, cwd, runner, reading.output_encoding));
    git.change(context, &options.between(&["commit", "-m", message], &[filename.and(Some("--")), filename]))
}

/// Creates the branch `name`, or does to it what `opts` say.
///
///     salt '*' git.branch /srv/app old opts=-d
#[function]
fn branch(
    context: &Context,
    cwd: &str,
    name: Option<Name>,
    #[group] options: Options,
    #[group] caller: Caller,
) -> Result<bool> {
    options
        .on(caller.git(context, cwd))
        .change(context, &options.between(&["branch"], &[text(&name)]))
        .map(|_| true)
}

/// Checks out `rev`. `force` discards local edits.
///
///     salt '*' git.checkout /srv/app stable
#[function]
fn checkout(
    context: &Context,
    cwd: &str,
    rev: Option<Name>,
    #[default(false)] force: bool,
    #[group] options: Options,
    #[group] caller: Caller,
) -> Result<String> {
    if rev.is_none() && !options.opts.0.iter().any(|word| word == "-b" || word == "-B") {
        bail!(Invocation, "'rev' argument is required unless -b or -B in opts");
    }
    let verb: &[&str] = if force { &["checkout", "--force"] } else { &["checkout"] };
    options
        .on(caller.git(context, cwd))
        .merging_output()
        .change(context, &options.between(verb, &[text(&rev)]))
}

/// Undoes the unstaged edits below `path`.
///
///     salt '*' git.discard_local_changes /srv/app
#[function]
fn discard_local_changes(
    context: &Context,
    cwd: &str,
    #[default(".")] path: &str,
    #[group] caller: Caller,
) -> Result<String> {
    caller.git(context, cwd).merging_output().change(context, &["checkout", "--", path])
}

/// Fetches from `remote`, and returns the new and updated branches and tags.
///
///     salt '*' git.fetch /srv/app origin
#[function]
fn fetch(
    context: &Context,
    cwd: &str,
    remote: Option<Name>,
    #[default(false)] force: bool,
    refspecs: Option<CommaList>,
    #[group] options: Options,
    #[group] holder: KeyHolder,
) -> Result<Dict> {
    let mut arguments = options.between(&[], &[force.then_some("--force"), Some("--"), text(&remote)]);
    arguments.extend(refspecs.iter().flat_map(|refspecs| &refspecs.0).map(String::as_str));
    options.on(holder.git(context, cwd)).fetch(context, &arguments)
}

/// Merges `rev` into the current branch.
///
///     salt '*' git.merge /srv/app origin/stable opts=--ff-only
#[function(order = "cwd rev opts git_opts user password identity ignore_retcode output_encoding")]
fn merge(
    context: &Context,
    cwd: &str,
    rev: Option<Name>,
    #[group] options: Options,
    #[group] holder: KeyHolder,
) -> Result<String> {
    options.on(holder.git(context, cwd)).change(context, &options.between(&["merge"], &[text(&rev)]))
}

/// Fetches and merges the branch's upstream.
///
///     salt '*' git.pull /srv/app opts=--ff-only
#[function]
fn pull(
    context: &Context,
    cwd: &str,
    #[group] options: Options,
    #[group] holder: KeyHolder,
) -> Result<String> {
    options.on(holder.git(context, cwd)).change(context, &options.between(&["pull"], &[]))
}

/// Pushes `ref` to `remote`.
///
///     salt '*' git.push /etc origin main
#[function]
fn push(
    context: &Context,
    cwd: &str,
    remote: Option<Name>,
    ref_: Option<Name>,
    #[group] options: Options,
    #[group] holder: KeyHolder,
) -> Result<String> {
    options
        .on(holder.git(context, cwd))
        .change(context, &options.between(&["push"], &[text(&remote), text(&ref_)]))
}

/// Runs `git reset` with `opts`.
///
///     salt '*' git.reset /srv/app opts='--hard origin/stable'
#[function(order = "cwd opts git_opts user password identity ignore_retcode output_encoding")]
fn reset(
    context: &Context,
    cwd: &str,
    #[group] options: Options,
    #[group] holder: KeyHolder,
) -> Result<String> {
    options.on(holder.git(context, cwd)).change(context, &options.between(&["reset"], &[]))
}

/// Runs one `action` of `git stash`.
///
///     salt '*' git.stash /srv/app pop
#[function]
fn stash(
    context: &Context,
    cwd: &str,
    #[default("save")] action: Name,
    #[group] options: Options,
    #[group] caller: Caller,
) -> Result<String> {
    options.on(caller.git(context, cwd)).change(context, &options.between(&["stash", &action.0], &[]))
}

/// Runs one `command` of `git submodule`.
///
///     salt '*' git.submodule /srv/app update opts='--init --recursive'
#[function]
fn submodule(
    context: &Context,
    cwd: &str,
    command: Name,
    #[group] options: Options,
    #[group] holder: KeyHolder,
) -> Result<String> {
    options.on(holder.git(context, cwd)).change(context, &options.between(&["submodule", &command.0], &[]))
}

/// Tags `ref` as `name`, with an annotation if there is a `message`.
///
///     salt '*' git.tag /srv/app v1.2 message='Second release'
#[function]
fn tag(
    context: &Context,
    cwd: &str,
    name: Name,
    #[default("HEAD")] ref_: Name,
    message: Option<&str>,
    #[group] options: Options,
    #[group] caller: Caller,
) -> Result<String> {
    let verb = message.map_or(vec!["tag"], |message| vec!["tag", "-a", "-m", message]);
    let deletes = options.opts.0.iter().any(|word| word == "-d" || word == "--delete");
    let arguments = options.between(&verb, &[Some(&name.0), Some(ref_.0.as_str()).filter(|_| !deletes)]);
    options.on(caller.git(context, cwd)).merging_output().change(context, &arguments)
}

/// Points `remote` at `url`, and at `push_url` for pushes. Returns both.
///
///     salt '*' git.remote_set /srv/app https://example.com/app.git
#[function]
fn remote_set(
    context: &Context,
    cwd: &str,
    url: Name,
    #[default("origin")] remote: Name,
    #[group] caller: Caller,
    push_url: Option<Name>,
) -> Result<Value> {
    let git = caller.git(context, cwd);
    git.set_remote(context, &remote.0, &url.0)?;
    if let Some(Name(url)) = &push_url {
        git.change(context, &["remote", "set-url", "--push", &remote.0, url])?;
    }
    one_remote(&git, &remote.0, true)
}
