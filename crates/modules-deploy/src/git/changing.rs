//! The `git` functions that change a repository.

use brine_host::Access;
use brine_runtime::prelude::*;
use brine_toolkit::arguments::CommaList;

use super::call::{Call, KeyedCall, Prepared};
use super::queries::{Caller, Options, Reading, one_remote, text};
use super::run::{Git, Login, Name, Runner};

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
    #[group] call: Call,
) -> Result<String> {
    let Prepared { git, options } = call.at(context, cwd);
    layout.initialize(context, &git, bare, &options.opts.0)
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
    #[group] call: KeyedCall,
    #[group] login: Login,
) -> Result<bool> {
    let Some(url) = url else { bail!(Invocation, "Missing 'url' argument") };
    let Prepared { git, options } = call.at(context, cwd);
    let git = git.with_login(url, login)?;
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
fn add(context: &Context, cwd: &str, filename: &str, #[group] call: Call) -> Result<String> {
    call.at(context, cwd).change(context, &["add", "--verbose"], &[Some("--"), Some(filename)])
}

/// Removes a path from the index and the working tree.
///
///     salt '*' git.rm /etc old.conf
#[function]
fn rm(context: &Context, cwd: &str, filename: &str, #[group] call: Call) -> Result<String> {
    call.at(context, cwd).change(context, &["rm"], &[Some("--"), Some(filename)])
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
fn branch(context: &Context, cwd: &str, name: Option<Name>, #[group] call: Call) -> Result<bool> {
    call.at(context, cwd).change(context, &["branch"], &[text(&name)]).map(|_| true)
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
    #[group] call: Call,
) -> Result<String> {
    if rev.is_none() && !call.options.has_any(["-b", "-B"]) {
        bail!(Invocation, "'rev' argument is required unless -b or -B in opts");
    }
    let verb: &[&str] = if force { &["checkout", "--force"] } else { &["checkout"] };
    call.at(context, cwd).merging_output().change(context, verb, &[text(&rev)])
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
    #[group] call: KeyedCall,
) -> Result<Dict> {
    let Prepared { git, options } = call.at(context, cwd);
    let mut arguments = options.between(&[], &[force.then_some("--force"), Some("--"), text(&remote)]);
    arguments.extend(refspecs.iter().flat_map(|refspecs| &refspecs.0).map(String::as_str));
    git.fetch(context, &arguments)
}

/// Merges `rev` into the current branch.
///
///     salt '*' git.merge /srv/app origin/stable opts=--ff-only
#[function(order = "cwd rev opts git_opts user password identity ignore_retcode output_encoding")]
fn merge(context: &Context, cwd: &str, rev: Option<Name>, #[group] call: KeyedCall) -> Result<String> {
    call.at(context, cwd).change(context, &["merge"], &[text(&rev)])
}

/// Fetches and merges the branch's upstream.
///
///     salt '*' git.pull /srv/app opts=--ff-only
#[function]
fn pull(context: &Context, cwd: &str, #[group] call: KeyedCall) -> Result<String> {
    call.at(context, cwd).change(context, &["pull"], &[])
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
    #[group] call: KeyedCall,
) -> Result<String> {
    call.at(context, cwd).change(context, &["push"], &[text(&remote), text(&ref_)])
}

/// Runs `git reset` with `opts`.
///
///     salt '*' git.reset /srv/app opts='--hard origin/stable'
#[function(order = "cwd opts git_opts user password identity ignore_retcode output_encoding")]
fn reset(context: &Context, cwd: &str, #[group] call: KeyedCall) -> Result<String> {
    call.at(context, cwd).change(context, &["reset"], &[])
}

/// Runs one `action` of `git stash`.
///
///     salt '*' git.stash /srv/app pop
#[function]
fn stash(
    context: &Context,
    cwd: &str,
    #[default("save")] action: Name,
    #[group] call: Call,
) -> Result<String> {
    call.at(context, cwd).change(context, &["stash", &action.0], &[])
}

/// Runs one `command` of `git submodule`.
///
///     salt '*' git.submodule /srv/app update opts='--init --recursive'
#[function]
fn submodule(context: &Context, cwd: &str, command: Name, #[group] call: KeyedCall) -> Result<String> {
    call.at(context, cwd).change(context, &["submodule", &command.0], &[])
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
    #[group] call: Call,
) -> Result<String> {
    let verb = message.map_or(vec!["tag"], |message| vec!["tag", "-a", "-m", message]);
    let deletes = call.options.has_any(["-d", "--delete"]);
    let operands = [Some(name.0.as_str()), Some(ref_.0.as_str()).filter(|_| !deletes)];
    call.at(context, cwd).merging_output().change(context, &verb, &operands)
}

/// Points `remote` at `url`, and at `push_url` for pushes. Returns both. A user and password are stored in the
/// repository's settings, as part of the address.
///
///     salt '*' git.remote_set /srv/app https://example.com/app.git
#[function(
    order = "cwd url remote user password https_user https_pass push_url push_https_user push_https_pass"
)]
fn remote_set(
    context: &Context,
    cwd: &str,
    url: Name,
    #[default("origin")] remote: Name,
    #[group] caller: Caller,
    #[group] login: Login,
    push_url: Option<Name>,
    push_https_user: Option<String>,
    push_https_pass: Option<String>,
) -> Result<Value> {
    let (git, address) = (caller.git(context, cwd), login.written_into(&url.0)?);
    let push_login = Login { https_user: push_https_user, https_pass: push_https_pass };
    let push_address = push_url.map(|url| push_login.written_into(&url.0)).transpose()?;
    git.set_remote(context, &remote.0, &url.0)?;
    if address != url.0 {
        git.change(context, &["config", "--local", "--unset", &format!("remote.{}.url", remote.0)])?;
        git.add_to_remote(context, &remote.0, "url", &address)?;
    }
    push_address.iter().try_for_each(|address| git.add_to_remote(context, &remote.0, "pushurl", address))?;
    one_remote(&git, &remote.0, true)
}
