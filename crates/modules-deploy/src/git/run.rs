//! Running git as some user, with credentials that no process list shows.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use brine_host::{Command, Output};
use brine_http::redact;
use brine_modules_file::paths;
use brine_modules_file::source::Source;
use brine_runtime::Expected::{Unknown, User};
use brine_runtime::prelude::*;
use brine_text::codec::Codec;
use brine_text::{shell, url};
use brine_toolkit::tool;
use brine_value::FromValue;

const SSH: &str = "ssh -oBatchMode=yes -oStrictHostKeyChecking=accept-new";

/// ssh reads a key only from a private file of the user's own.
const WITH_KEY: &str = r#"with_key() {
    key=$(mktemp) || exit; trap 'rm -f "$key"' EXIT; printf '%s\n' "$BRINE_GIT_KEY" >"$key"
    program=$1; shift; "$program" -i "$key" "$@"
}; with_key"#;

const CREDENTIAL_HELPER: &str =
    r#"!tell() { printf 'username=%s\npassword=%s\n' "$BRINE_GIT_USER" "$BRINE_GIT_PASSWORD"; }; tell"#;

/// A list of arguments, or one string of them as a shell would split it.
#[derive(Clone, Default)]
pub struct Words(pub Vec<String>);

impl FromValue for Words {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::None => Ok(Self::default()),
            _ if value.to_vec().is_some() => Vec::from_value(value).map(Self),
            _ => shell::split(&value.to_str()).map(Self),
        }
    }
}

/// A revision, remote or address, which git must not take for an option.
#[derive(Clone, PartialEq)]
pub struct Name(pub String);

impl FromValue for Name {
    fn from_value(value: Value) -> Result<Self> {
        match String::from_value(value)? {
            name if name.starts_with('-') => bail!(Value, "git would take '{name}' for an option"),
            name => Ok(Self(name)),
        }
    }
}

/// The key files to try, in order.
#[derive(Clone, Default)]
pub struct Identities(pub Vec<String>);

impl FromValue for Identities {
    fn from_value(value: Value) -> Result<Self> {
        Ok(Self(Option::<Vec<String>>::from_value(value)?.unwrap_or_default()))
    }
}

#[derive(Clone, Default, Params)]
pub struct Login {
    pub https_user: Option<String>,
    pub https_pass: Option<String>,
}

impl Login {
    /// What follows `https://`, unless there is no login.
    fn site<'a>(&self, url: &'a str) -> Result<Option<&'a str>> {
        match url.strip_prefix("https://") {
            _ if self.https_user.is_none() && self.https_pass.is_none() => Ok(None),
            None => bail!(Invocation, "Basic Auth only supported for HTTPS"),
            rest => Ok(rest),
        }
    }

    pub fn written_into(&self, url: &str) -> Result<String> {
        let quote = |text: &str| url::quote(text.as_bytes(), false).replace('/', "%2F");
        let user = quote(self.https_user.as_deref().unwrap_or_default());
        let password =
            self.https_pass.as_ref().map(|password| format!(":{}", quote(password))).unwrap_or_default();
        Ok(self.site(url)?.map_or_else(|| url.into(), |site| format!("https://{user}{password}@{site}")))
    }
}

#[derive(Clone, Default, Params)]
pub struct Runner {
    pub user: Option<String>,
    _password: Option<Value>,
}

impl Runner {
    pub fn named(user: Option<String>) -> Self {
        Self { user, _password: None }
    }
}

#[derive(Clone)]
pub struct Git {
    view: View,
    pub directory: PathBuf,
    user: Option<String>,
    /// Arguments that come before the subcommand.
    options: Vec<String>,
    identities: Vec<String>,
    saltenv: Str,
    /// The start of the addresses that the login is for.
    login: Option<(String, Login)>,
    encoding: Option<String>,
    merges_output: bool,
}

impl Git {
    /// A relative `directory` is in the user's home.
    pub fn new(view: &View, directory: &str, runner: Runner, encoding: Option<String>) -> Self {
        Self {
            view: view.clone(),
            directory: in_home(view, runner.user.as_deref(), directory),
            user: runner.user,
            options: Vec::new(),
            identities: Vec::new(),
            saltenv: view.saltenv(),
            login: None,
            encoding,
            merges_output: false,
        }
    }

    /// A path that, if it is relative, is in the user's home.
    pub fn in_home(&self, path: &str) -> PathBuf {
        in_home(&self.view, self.user.as_deref(), path)
    }

    pub fn with_options(self, Words(options): Words) -> Self {
        Self { options, ..self }
    }

    pub fn with_identities(self, Identities(identities): Identities, saltenv: Option<Str>) -> Self {
        let identities = identities.iter().map(|path| paths::expand(&self.view, path)).collect();
        Self { identities, saltenv: saltenv.unwrap_or(self.saltenv), ..self }
    }

    pub fn with_login(self, url: &str, login: Login) -> Result<Self> {
        let Some(host) = login.site(url)?.and_then(|site| site.split('/').next()) else { return Ok(self) };
        Ok(Self { login: Some((format!("https://{host}"), login)), ..self })
    }

    /// For commands whose answer is partly on standard error.
    pub fn merging_output(&self) -> Self {
        Self { merges_output: true, ..self.clone() }
    }

    /// For commands that need no repository, or make one.
    pub fn outside(&self) -> Self {
        Self { directory: "/".into(), ..self.clone() }
    }

    /// Whether git cannot run yet, as its user or a key is still to be made by this dry run.
    pub fn awaits_earlier_states(&self) -> bool {
        let view = &self.view;
        let is_awaited = |user: &String| {
            view.host().accounts().user_by_name(user).is_none()
                && (view.expects(&User(user.clone())) || view.expects(&Unknown))
        };
        let mut keys = self.identities.iter().map(Path::new).filter(|key| key.is_absolute());
        self.user.iter().any(is_awaited) || keys.any(|key| !key.exists() && paths::is_expected(view, key))
    }

    fn command(&self, arguments: &[&str]) -> Result<Command> {
        let command = tool::command(&self.view, "git")?.cwd(&self.directory);
        // Without optional locks, looking leaves the index as it is.
        let mut command = command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_OPTIONAL_LOCKS", "0");
        if let Some(user) = &self.user {
            // Root's own setting would lead another user's git into root's files.
            command = command.user(user).env_remove("XDG_CONFIG_HOME");
        }
        if let Some((site, login)) = &self.login {
            let key = format!("credential.{site}.helper");
            command = command
                .args(["-c", &format!("{key}="), "-c", &format!("{key}={CREDENTIAL_HELPER}")])
                .env("BRINE_GIT_USER", login.https_user.as_deref().unwrap_or_default())
                .env("BRINE_GIT_PASSWORD", login.https_pass.as_deref().unwrap_or_default());
        }
        let command = command.args(&self.options).args(arguments);
        Ok(if self.merges_output { command.merge_stderr() } else { command })
    }

    /// `None` if there is no such key.
    fn using_key(&self, command: Command, identity: &str) -> Result<Option<Command>> {
        let command = command.env("GIT_SSH_VARIANT", "ssh");
        if !identity.starts_with("salt://") {
            let ssh = format!(r#"{SSH} -i "$GIT_IDENTITY""#);
            return Ok(Path::new(identity)
                .is_file()
                .then(|| command.env("GIT_IDENTITY", identity).env("GIT_SSH_COMMAND", ssh)));
        }
        let Some(key) = Source::parse(&identity.into(), &self.saltenv)?.content(&self.view)? else {
            return Ok(None);
        };
        let command = command.env("BRINE_GIT_KEY", &*String::from_utf8_lossy(&key.bytes()?));
        Ok(Some(command.env("GIT_SSH_COMMAND", format!("{WITH_KEY} {SSH}"))))
    }

    fn execute(&self, arguments: &[&str], start: &dyn Fn(&Command) -> Result<Output>) -> Result<String> {
        let command = self.command(arguments)?;
        let talks = ["clone", "fetch", "ls-remote", "pull", "push", "submodule"];
        if self.identities.is_empty() || !arguments.first().is_some_and(|verb| talks.contains(verb)) {
            return self.answer(arguments, start(&command)?);
        }
        let (mut complaints, mut missing) = (Vec::new(), Vec::new());
        for identity in &self.identities {
            match self.using_key(command.clone(), identity)?.map(|command| start(&command)).transpose()? {
                Some(output) if output.succeeded() => return self.answer(arguments, output),
                Some(output) => complaints.push(redact_all(&tool::complaint(&output))),
                None => missing.push(identity.as_str()),
            }
        }
        let missing = Some(missing.join(", ")).filter(|names| !names.is_empty());
        complaints
            .extend(missing.map(|names| format!("The following identity file(s) were not found: {names}")));
        bail!(Execution, "Unable to authenticate using identity file:\n\n{}", complaints.join("\n"))
    }

    pub fn answer(&self, arguments: &[&str], output: Output) -> Result<String> {
        if !output.succeeded() {
            let words = self.options.iter().map(String::as_str).chain(arguments.iter().copied());
            let (line, complaint) = (Vec::from_iter(words).join(" "), tool::complaint(&output));
            let separator = if complaint.is_empty() { "" } else { ": " };
            bail!(Execution, "{}", redact_all(&format!("Command 'git {line}' failed{separator}{complaint}")));
        }
        match &self.encoding {
            Some(encoding) => Codec::from_name(encoding)?.decode(output.stdout.trim_ascii_end(), "strict"),
            None => Ok(output.stdout_text()),
        }
    }

    /// Runs a command that only looks, and whose status is part of its answer.
    pub fn probe(&self, arguments: &[&str]) -> Result<Output> {
        self.view.host().probe(&self.command(arguments)?)
    }

    /// Runs a command that only looks.
    pub fn ask(&self, arguments: &[&str]) -> Result<String> {
        self.execute(arguments, &|command| self.view.host().probe(command))
    }

    /// As [`Self::ask`], where failure means that there is no such thing.
    pub fn find(&self, arguments: &[&str]) -> Result<Option<String>> {
        let output = self.probe(arguments)?;
        output.succeeded().then(|| self.answer(arguments, output)).transpose()
    }

    pub fn change(&self, context: &Context, arguments: &[&str]) -> Result<String> {
        self.execute(arguments, &|command| context.writer().run(command))
    }

    pub fn commit_of(&self, revision: &str) -> Result<Option<String>> {
        self.find(&["rev-parse", "--verify", "--quiet", &format!("{revision}^{{commit}}")])
    }

    /// `HEAD` if none is checked out, and `None` before the first commit.
    pub fn branch(&self) -> Result<Option<String>> {
        self.find(&["rev-parse", "--abbrev-ref", "HEAD"])
    }

    /// The names below `prefix`, such as `refs/tags/`.
    pub fn references(&self, prefix: &str) -> Result<Vec<String>> {
        let names = self.ask(&["for-each-ref", "--format", "%(refname)", prefix])?;
        Ok(names.lines().filter_map(|name| name.strip_prefix(prefix)).map(Into::into).collect())
    }

    /// The commit of each name that `ls-remote` lists.
    pub fn remote_references(&self, arguments: &[&str]) -> Result<BTreeMap<String, String>> {
        let listing = self.ask(&[&["ls-remote"], arguments].concat())?;
        let pairs = listing.lines().filter_map(|line| line.split_once('\t'));
        Ok(pairs.map(|(commit, name)| (name.into(), commit.into())).collect())
    }

    pub fn remote_url(&self, remote: &str) -> Result<Option<String>> {
        self.find(&["config", "--get", &format!("remote.{remote}.url")])
    }

    pub fn set_remote(&self, context: &Context, remote: &str, url: &str) -> Result<()> {
        if self.remote_url(remote)?.is_some() {
            self.change(context, &["remote", "rm", remote])?;
        }
        self.change(context, &["remote", "add", remote, url]).map(drop)
    }

    /// Adds a setting that may hold a password. `git config` takes values only as arguments, so a shell stands
    /// in for the editor and appends it.
    pub fn add_to_remote(&self, context: &Context, remote: &str, key: &str, value: &str) -> Result<()> {
        let escape = |text: &str| text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
        let section = format!("[remote \"{}\"]\n\t{key} = \"{}\"", escape(remote), escape(value));
        let arguments = ["config", "--local", "--edit"];
        let command = self.command(&arguments)?.env("GIT_EDITOR", r#"printf '%s\n' "$BRINE_GIT_SECTION" >>"#);
        self.answer(&arguments, context.writer().run(&command.env("BRINE_GIT_SECTION", section))?).map(drop)
    }

    /// Fetches, and says what came of it.
    pub fn fetch(&self, context: &Context, arguments: &[&str]) -> Result<Dict> {
        Ok(fetched(&self.merging_output().change(context, &[&["fetch"], arguments].concat())?))
    }
}

fn in_home(view: &View, user: Option<&str>, path: &str) -> PathBuf {
    Path::new(&paths::expand(view, &format!("~{}", user.unwrap_or_default()))).join(path)
}

/// Reads the lines in which a fetch reports each reference.
fn fetched(report: &str) -> Dict {
    let (mut named, updated) = (BTreeMap::<&str, Vec<&str>>::new(), Dict::new());
    for line in report.lines().filter_map(|line| line.split_once("->")) {
        let Some((summary, name)) = line.0.trim_matches([' ', '*']).rsplit_once(' ') else { continue };
        match (summary.trim(), summary.trim().split_once("..")) {
            ("[new tag]", _) => named.entry("new tags").or_default().push(name),
            ("[new branch]", _) => named.entry("new branches").or_default().push(name),
            ("[tag update]" | "t [tag update]", _) => named.entry("updated tags").or_default().push(name),
            (_, Some((old, new))) if !old.starts_with('+') => {
                updated.insert(name, dict! { "old" => old, "new" => new })
            }
            _ => {}
        }
    }
    let changes = Dict::from_iter(named);
    if !updated.is_empty() {
        changes.insert("updated branches", updated);
    }
    changes
}

/// Hides the passwords of all addresses in a text.
fn redact_all(text: &str) -> String {
    text.split_inclusive(char::is_whitespace).map(redact).collect()
}

/// What git said, without the command line.
pub fn cause(error: &Error) -> String {
    let text = error.to_string();
    let said = text.strip_prefix("Command '").and_then(|rest| rest.split_once("' failed: "));
    said.map_or(text.as_str(), |(_, said)| said).into()
}

/// Puts `sentence` in place of the command line.
pub fn saying(sentence: &str) -> impl Fn(Error) -> Error {
    move |error| Error::new(ErrorKind::Execution, format!("{sentence}{}", cause(&error)))
}
