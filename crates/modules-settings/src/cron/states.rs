//! The `cron` states.

use std::path::Path;

use brine_modules_file::{WholeSource, back_up_if_asked};
use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_text::diff;

use super::schedule::Schedule;
use super::tab::{self, Edit, Job, Tab};
use crate::line_file::decode;

pub static STATES: Module = Module::new("cron", &[&PRESENT, &ABSENT, &ENV_PRESENT, &ENV_ABSENT, &FILE])
    .when(|view| super::has_crontab(view).map_err(|_| "cron module could not be loaded".into()))
    .failing_plainly();

/// Where Debian, SUSE and Red Hat keep crontabs.
const SPOOLS: [&str; 3] = ["/var/spool/cron/crontabs", "/var/spool/cron/tabs", "/var/spool/cron"];

/// `kind` is how the comments start.
fn plan_edit(
    view: &View,
    kind: &str,
    name: &str,
    user: String,
    change: impl FnOnce(&mut Tab) -> Result<Edit>,
) -> Result<Plan> {
    let (mut tab, subject) = (Tab::read(view, &user)?, format!("{kind} {name}"));
    let name = Value::from(name);
    let named = |outcome| Outcome { name: Some(name.clone()), ..outcome };
    let settled = |finding| Plan::from(named(Outcome::succeeded(format!("{subject} already {finding}"))));
    let (verb, place, separator) = match change(&mut tab)? {
        Edit::Present => return Ok(settled("present")),
        Edit::Absent => return Ok(settled("absent").in_dry_run(format!("{subject} is absent"))),
        Edit::New => ("added", format!(" to {user}'s crontab"), "\n"),
        Edit::Updated => ("updated", String::new(), "\n"),
        Edit::Removed => ("removed", format!(" from {user}'s crontab"), ""),
    };
    let preview = named(Outcome::pending(format!("{subject} is set to be {verb}")));
    Ok(Plan::change(preview, move |context| {
        let output = tab::install(context, &user, tab.render())?;
        let outcome = if output.succeeded() {
            Outcome::succeeded(format!("{subject} {verb}{place}")).with_changes(dict! { user => &name })
        } else {
            let cause = output.stderr_text();
            Outcome::failed(format!(
                "{subject} for user {user} failed to commit with error {separator}{cause}"
            ))
        };
        Ok(Outcome { name: Some(name), ..outcome })
    }))
}

/// `False` stands for the command itself.
fn identifier_of(command: &str, identifier: &Value) -> Option<String> {
    match identifier {
        Value::Bool(false) => Some(command.into()),
        Value::None => None,
        given => Some(given.to_string()),
    }
}

/// Keeps the command `name` in a user's crontab.
///
/// A time field may be `random`, or a range to draw from such as `10:20`; the first draw is kept. `special`
/// is a keyword such as `@reboot`, in place of the time fields. Give an `identifier` to be able to change the
/// command later without leaving the old one behind. `commented` keeps the job but switches it off.
///
///     /usr/local/bin/backup:
///       cron.present:
///         - identifier: backup
///         - minute: random
///         - hour: 3
#[state]
fn present(
    view: &View,
    name: &str,
    #[default("root")] user: String,
    #[default("*")] minute: Value,
    #[default("*")] hour: Value,
    #[default("*")] daymonth: Value,
    #[default("*")] month: Value,
    #[default("*")] dayweek: Value,
    comment: Option<String>,
    #[default(false)] commented: bool,
    #[default(false)] identifier: Value,
    special: Option<String>,
) -> Result<Plan> {
    let command = name.trim();
    let schedule =
        special.map_or_else(|| Schedule::timed([minute, hour, daymonth, month, dayweek]), Schedule::Special);
    let identifier = identifier_of(command, &identifier);
    let job = Job { schedule, command: command.into(), identifier, comment, is_disabled: commented };
    plan_edit(view, "Cron", command, user, |tab| tab.set_job(job))
}

/// Keeps a managed job out of a user's crontab. One that runs at a keyword needs that as `special`.
///
/// The other arguments of `cron.present` may stay in place, and play no part.
///
///     /usr/local/bin/backup:
///       cron.absent:
///         - identifier: backup
#[state]
fn absent(
    view: &View,
    name: &str,
    #[default("root")] user: String,
    #[default(false)] identifier: Value,
    special: Option<String>,
    _kwargs: Keywords,
) -> Result<Plan> {
    let command = name.trim();
    let (identifier, special) = (identifier_of(command, &identifier), special.map(Schedule::Special));
    let fits = |job: &Job| {
        let is_on_time =
            special.as_ref().map_or(!job.schedule.is_special(), |special| *special == job.schedule);
        is_on_time && job.is(command, identifier.as_deref())
    };
    plan_edit(view, "Cron", command, user, |tab| Ok(tab.remove_job(fits)))
}

/// Keeps a variable set in a user's crontab.
///
///     MAILTO:
///       cron.env_present:
///         - value: ops@example.com
#[state]
fn env_present(
    view: &View,
    name: &str,
    value: Option<&str>,
    #[default("root")] user: String,
) -> Result<Plan> {
    plan_edit(view, "Cron env", name, user, |tab| tab.set_variable(name, value))
}

/// Keeps a managed variable out of a user's crontab.
///
///     MAILTO:
///       cron.env_absent
#[state]
fn env_absent(view: &View, name: &str, #[default("root")] user: String) -> Result<Plan> {
    plan_edit(view, "Cron env", name.trim(), user, |tab| Ok(tab.remove_variable(name.trim())))
}

/// Keeps a user's whole crontab the same as the source `name`. The arguments are those of `file.managed`.
///
///     salt://backup/crontab:
///       cron.file:
///         - user: backup
#[state]
fn file(
    view: &View,
    name: Value,
    #[default("")] source_hash: Value,
    source_hash_name: Option<Str>,
    #[default("root")] user: String,
    template: Option<Str>,
    #[default(None)] context: Value,
    #[default(true)] replace: bool,
    #[default(None)] defaults: Value,
    #[default("")] backup: Value,
    kwargs: Keywords,
) -> Result<Plan> {
    let is_expected = view.expects(&Expected::User(user.clone())) || view.expects(&Expected::Unknown);
    if view.host().accounts().user_by_name(&user).is_none() && !is_expected {
        bail!(Execution, "Could not identify group for user {user}");
    }
    let old = tab::read_text(view, &user)?;
    if !replace && !old.trim().is_empty() {
        return Ok(Plan::satisfied(format!("User {user} already has a crontab. No changes made")));
    }
    kwargs.0.update(&dict! { "source" => &name, "user" => &user });
    let source = WholeSource { source: name, source_hash, source_hash_name, template, context, defaults };
    // cron would take a carriage return for part of the command.
    let new = decode(source.read(view, kwargs.0)?, "the source")?.replace("\r\n", "\n");
    let (old, new) = (ended(old), ended(new));
    if old == new {
        return Ok(Plan::satisfied(format!("Crontab for user {user} is in the correct state")));
    }
    let diff = diff::unified(&old, &new, "", "", 3);
    let preview = Outcome::pending(format!("The following values are set to be changed:\ndiff: {diff}\n"));
    Ok(Plan::change(preview, move |context| {
        let spooled = SPOOLS.iter().map(|spool| Path::new(spool).join(&user)).find(|path| path.is_file());
        spooled.map(|path| back_up_if_asked(context, &path, &backup)).transpose()?;
        let output = tab::install(context, &user, new)?;
        if !output.succeeded() {
            bail!(Execution, "Unable to update user {user} crontab. Error: {}", output.stderr_text());
        }
        Ok(Outcome::succeeded(format!("Crontab for user {user} was updated"))
            .with_changes(dict! { "diff" => diff }))
    }))
}

/// `crontab` refuses a last line without its end.
fn ended(text: String) -> String {
    if text.ends_with('\n') { text } else { text + "\n" }
}
