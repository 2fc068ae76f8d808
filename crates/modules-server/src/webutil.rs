//! Password files for web servers, through `htpasswd`.

use std::path::Path;

use brine_host::{Command, Output, read_regular};
use brine_runtime::prelude::*;
use brine_runtime::{Expected, Registry};
use brine_toolkit::tool;

static FUNCTIONS: Module = Module::new("webutil", &[&USERADD, &USERDEL, &VERIFY]).when(has_htpasswd);
static STATES: Module = Module::new("webutil", &[&USER_EXISTS, &USER_ABSENT]).when(has_htpasswd);

pub fn register(registry: &mut Registry) {
    registry.functions.add(&[&FUNCTIONS]);
    registry.states.add(&[&STATES]);
}

fn has_htpasswd(view: &View) -> Result<(), String> {
    tool::needs(view, "htpasswd", "Command not found: htpasswd")
}

#[derive(Params)]
struct Entry {
    pwfile: String,
    user: String,
}

impl Entry {
    fn of_state(user: String, htpasswd_file: Option<String>) -> Result<Self> {
        let Some(pwfile) = htpasswd_file else { bail!(Invocation, "'htpasswd_file' is required") };
        Ok(Self { pwfile, user })
    }

    fn file_exists(&self) -> bool {
        Path::new(&self.pwfile).exists()
    }

    fn exists(&self) -> Result<bool> {
        let start = format!("{}:", self.user);
        let has_line =
            |text: Vec<u8>| text.split(|byte| *byte == b'\n').any(|line| line.starts_with(start.as_bytes()));
        Ok(self.file_exists() && has_line(read_regular(&self.pwfile)?))
    }

    fn command(&self, view: &View, letters: &str, runas: Option<&str>) -> Result<Command> {
        if self.user.contains(['\n', '\r']) {
            bail!(Invocation, "A user's name cannot have a line break");
        }
        let command =
            tool::command(view, "htpasswd")?.args([&format!("-{letters}"), "--", &self.pwfile, &self.user]);
        Ok(runas.into_iter().fold(command, Command::user))
    }

    /// The password goes to standard input, where no process list shows it.
    fn with_password(
        &self,
        view: &View,
        letters: &str,
        password: &str,
        runas: Option<&str>,
    ) -> Result<Command> {
        if password.contains(['\n', '\r', '\0']) {
            bail!(Invocation, "A password cannot have a line break or a NUL character");
        }
        Ok(self
            .command(view, &format!("i{}", letters.replace(['b', 'i'], "")), runas)?
            .stdin(format!("{password}\n")))
    }

    fn add(&self, context: &Context, password: &str, options: &str, runas: Option<&str>) -> Result<Output> {
        let letters = format!("{}{options}", if self.file_exists() { "" } else { "c" });
        tool::run(context, &self.with_password(context, &letters, password, runas)?)
    }

    fn remove(&self, context: &Context, runas: Option<&str>) -> Result<Output> {
        tool::run(context, &self.command(context, "D", runas)?)
    }

    fn has_password(&self, view: &View, password: &str, runas: Option<&str>) -> Result<bool> {
        Ok(self.file_exists()
            && view.host().probe(&self.with_password(view, "v", password, runas)?)?.succeeded())
    }

    fn plan(self, pending: &str, change: impl FnOnce(&Context, &Self) -> Result<Output> + 'static) -> Plan {
        let changes = dict! { &self.user => true };
        let preview = Outcome::pending(format!("User '{}' is set to be {pending} htpasswd file", self.user));
        Plan::change(preview.with_changes(changes.copy()), move |context| {
            let output = change(context, &self)?;
            Ok(match output.succeeded() {
                true => Outcome::succeeded(output.stderr_text()).with_changes(changes),
                false => Outcome::failed(output.stderr_text()),
            })
        })
    }
}

/// Adds a user to a password file, or changes the password. `opts` are letters for `htpasswd`, such as `B`.
///
///     salt '*' webutil.useradd /etc/nginx/htpasswd ann secret opts=B
#[function]
fn useradd(
    context: &Context,
    #[group] entry: Entry,
    password: &str,
    #[default("")] opts: &str,
    runas: Option<&str>,
) -> Result<Dict> {
    Ok(tool::report(&entry.add(context, password, opts, runas)?))
}

/// Removes a user from a password file. Returns the lines that `htpasswd` printed or, with `all_results`,
/// its exit status too.
///
///     salt '*' webutil.userdel /etc/nginx/htpasswd ann
#[function]
fn userdel(
    context: &Context,
    #[group] entry: Entry,
    runas: Option<&str>,
    #[default(false)] all_results: bool,
) -> Result<Value> {
    if !entry.file_exists() {
        return Ok("Error: The specified htpasswd file does not exist".into());
    }
    let output = entry.remove(context, runas)?;
    Ok(if all_results {
        tool::report(&output).into()
    } else {
        tool::complaint(&output).lines().collect::<List>().into()
    })
}

/// Says whether a user has a password. The file says how it was hashed, so `opts` makes no difference.
///
///     salt '*' webutil.verify /etc/nginx/htpasswd ann secret
#[function]
fn verify(
    view: &View,
    #[group] entry: Entry,
    password: &str,
    #[default("")] _opts: &str,
    runas: Option<&str>,
) -> Result<bool> {
    entry.has_password(view, password, runas)
}

/// Makes sure that a password file has a user. `update` also corrects the password, and `force` sets it on
/// every run. `options` are letters for `htpasswd`.
///
///     ann:
///       webutil.user_exists:
///         - password: secret
///         - htpasswd_file: /etc/nginx/htpasswd
#[state]
fn user_exists(
    view: &View,
    name: String,
    password: Option<String>,
    htpasswd_file: Option<String>,
    #[default("")] options: String,
    #[default(false)] force: bool,
    runas: Option<String>,
    #[default(false)] update: bool,
) -> Result<Plan> {
    let entry = Entry::of_state(name, htpasswd_file)?;
    let is_outdated =
        |password: &str| Ok::<_, Error>(update && !entry.has_password(view, password, runas.as_deref())?);
    if !force && entry.exists()? && !password.as_deref().map_or(Ok(false), is_outdated)? {
        return Ok(Plan::satisfied("User already known"));
    }
    let Some(password) = password else { bail!(Invocation, "'password' is required to add a user") };
    let file = Expected::File(entry.pwfile.clone().into());
    let plan = entry
        .plan("added to", move |context, entry| entry.add(context, &password, &options, runas.as_deref()));
    Ok(plan.creating([file]))
}

/// Makes sure that a password file lacks a user.
///
///     ann:
///       webutil.user_absent:
///         - htpasswd_file: /etc/nginx/htpasswd
#[state]
fn user_absent(
    _view: &View,
    name: String,
    htpasswd_file: Option<String>,
    runas: Option<String>,
) -> Result<Plan> {
    let entry = Entry::of_state(name, htpasswd_file)?;
    if !entry.exists()? {
        return Ok(Plan::satisfied("User already not in file"));
    }
    Ok(entry.plan("removed from", move |context, entry| entry.remove(context, runas.as_deref())))
}
