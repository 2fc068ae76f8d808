//! The `cron` execution functions.

use brine_runtime::prelude::*;
use brine_toolkit::tool;

use super::schedule::Schedule;
use super::tab::{self, Edit, Job, Tab};
use crate::words::operand;

pub static FUNCTIONS: Module = Module::new(
    "cron",
    &[
        &RAW_CRON,
        &LIST_TAB,
        &GET_ENTRY,
        &SET_JOB,
        &SET_SPECIAL,
        &RM_JOB,
        &RM_SPECIAL,
        &SET_ENV,
        &RM_ENV,
        &WRITE_CRON_FILE,
        &WRITE_CRON_FILE_VERBOSE,
    ],
)
.aliases(&[("ls", &LIST_TAB), ("rm", &RM_JOB)])
.when(super::has_crontab);

#[derive(Params)]
struct Entry {
    cmd: String,
    #[default(false)]
    commented: bool,
    comment: Option<String>,
    identifier: Option<String>,
}

impl Entry {
    fn at(self, schedule: Schedule) -> Job {
        let Self { cmd, commented, comment, identifier } = self;
        Job { schedule, command: cmd, identifier, comment, is_disabled: commented }
    }
}

/// Answers with what happened, or with the complaint of `crontab`.
fn edit(context: &Context, user: &str, change: impl FnOnce(&mut Tab) -> Result<Edit>) -> Result<String> {
    let mut tab = Tab::read(context, user)?;
    let edit = change(&mut tab)?;
    let output = edit.is_change().then(|| tab::install(context, user, tab.render())).transpose()?;
    let failure = output.filter(|output| !output.succeeded());
    Ok(failure.map_or_else(|| edit.word().into(), |output| output.stderr_text()))
}

/// Returns a user's crontab as text.
///
///     salt '*' cron.raw_cron root
#[function]
fn raw_cron(view: &View, user: &str) -> Result<String> {
    tab::read_text(view, user)
}

/// Returns a user's crontab in parts: the unmanaged lines (`pre`), `env`, `crons` and `special`.
///
///     salt '*' cron.list_tab root
#[function]
fn list_tab(view: &View, user: &str) -> Result<Dict> {
    Ok(Tab::read(view, user)?.to_dict())
}

/// Returns the managed job with this `identifier`, or else this `cmd`, or `False`.
///
///     salt '*' cron.get_entry root identifier=backup
#[function]
fn get_entry(view: &View, user: &str, identifier: Option<String>, cmd: Option<String>) -> Result<Value> {
    let fits = |job: &&Job| match identifier {
        Some(_) => job.identifier == identifier,
        None => cmd.as_ref() == Some(&job.command),
    };
    Ok(Tab::read(view, user)?.jobs.iter().find(fits).map_or(false.into(), |job| job.to_dict().into()))
}

/// Adds or updates a job, and answers `new`, `updated` or `present`. See `cron.present` for the arguments.
///
///     salt '*' cron.set_job root 0 3 '*' '*' '*' /usr/local/bin/backup
#[function]
fn set_job(
    context: &Context,
    user: &str,
    minute: Value,
    hour: Value,
    daymonth: Value,
    month: Value,
    dayweek: Value,
    #[group] entry: Entry,
) -> Result<String> {
    edit(context, user, |tab| {
        tab.set_job(entry.at(Schedule::timed([minute, hour, daymonth, month, dayweek])))
    })
}

/// Adds or updates a job that runs at a keyword such as `@reboot`.
///
///     salt '*' cron.set_special root @hourly /usr/local/bin/poll
#[function]
fn set_special(context: &Context, user: &str, special: String, #[group] entry: Entry) -> Result<String> {
    edit(context, user, |tab| tab.set_job(entry.at(Schedule::Special(special))))
}

/// Removes a job, if it runs at the times given, and answers `removed` or `absent`.
///
///     salt '*' cron.rm_job root /usr/local/bin/backup
#[function]
fn rm_job(
    context: &Context,
    user: &str,
    cmd: &str,
    minute: Option<&str>,
    hour: Option<&str>,
    daymonth: Option<&str>,
    month: Option<&str>,
    dayweek: Option<&str>,
    identifier: Option<&str>,
) -> Result<String> {
    let agrees = |(wanted, field): (Option<&str>, &String)| {
        wanted.is_none_or(|wanted| wanted == field || (wanted.eq_ignore_ascii_case("random") && field != "*"))
    };
    let fits = |job: &Job| {
        let mut fields = [minute, hour, daymonth, month, dayweek].into_iter().zip(job.schedule.words());
        job.is(cmd, identifier) && !job.schedule.is_special() && fields.all(agrees)
    };
    edit(context, user, |tab| Ok(tab.remove_job(fits)))
}

/// Removes a job that runs at a keyword: at any, or at `special`.
///
///     salt '*' cron.rm_special root /usr/local/bin/poll
#[function]
fn rm_special(
    context: &Context,
    user: &str,
    cmd: &str,
    special: Option<&str>,
    identifier: Option<&str>,
) -> Result<String> {
    let fits = |job: &Job| match &job.schedule {
        Schedule::Special(own) => job.is(cmd, identifier) && special.is_none_or(|special| special == own),
        Schedule::Timed(_) => false,
    };
    edit(context, user, |tab| Ok(tab.remove_job(fits)))
}

/// Sets a variable in a user's crontab.
///
///     salt '*' cron.set_env root MAILTO ops@example.com
#[function]
fn set_env(context: &Context, user: &str, name: &str, value: Option<&str>) -> Result<String> {
    edit(context, user, |tab| tab.set_variable(name, value))
}

/// Removes a variable from a user's crontab.
///
///     salt '*' cron.rm_env root MAILTO
#[function]
fn rm_env(context: &Context, user: &str, name: &str) -> Result<String> {
    edit(context, user, |tab| Ok(tab.remove_variable(name)))
}

/// Replaces a user's crontab with a file on the minion, and says whether that worked.
///
///     salt '*' cron.write_cron_file root /etc/backup/crontab
#[function]
fn write_cron_file(context: &Context, user: &str, path: &str) -> Result<bool> {
    Ok(tool::run(context, &tab::crontab(context, user)?.arg(operand(path)?))?.succeeded())
}

/// As `cron.write_cron_file`, returning what `cmd.run_all` does.
///
///     salt '*' cron.write_cron_file_verbose root /etc/backup/crontab
#[function]
fn write_cron_file_verbose(context: &Context, user: &str, path: &str) -> Result<Value> {
    let words = [vec!["crontab"], tab::user_options(context, user), vec![operand(path)?]].concat();
    context.call("cmd.run_all", args![words; "python_shell" => false])
}
