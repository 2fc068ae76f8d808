//! Runs one command of the user's, as the options say.

use std::path::Path;
use std::sync::Arc;

use brine_host::{Command, Host, Output, User};
use brine_runtime::Source;
use brine_runtime::prelude::*;
use brine_text::{glob, shell};
use brine_value::FromValue;
use log::Level;

use super::environment;
use super::options::Options;

/// Runs inside namespaces of its own, so the mounts and any leftover processes end with it.
const ENTER_CHROOT: &str = r#"set -e; root=$1 user=$2 line=$3; shift 3
mount --rbind /dev "$root/dev"; mount -t proc proc "$root/proc"; mount --rbind /sys "$root/sys"
for bind; do mount --bind -- "$bind" "$root/$bind"; done
shell=/bin/sh; [ ! -f "$root/bin/bash" ] || shell=/bin/bash
exec chroot ${user:+"--userspec=$user"} -- "$root" $shell -c "$line""#;

/// A command as the user gave it.
#[derive(Clone)]
pub enum Line {
    Text(String),
    Words(Vec<String>),
}

impl FromValue for Line {
    fn from_value(value: Value) -> Result<Self> {
        match value.to_vec() {
            Some(words) => Ok(Self::Words(words.iter().map(Value::to_string).collect())),
            None => String::from_value(value).map(Self::Text),
        }
    }
}

impl Line {
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Words(words) => words.join(" "),
        }
    }

    /// All that the log shows of it, as the rest may hold secrets.
    fn program(&self) -> String {
        self.text().split_whitespace().next().unwrap_or_default().into()
    }

    fn to_value(&self) -> Value {
        match self {
            Self::Text(text) => text.into(),
            Self::Words(words) => words.clone().into(),
        }
    }
}

#[derive(Default)]
pub struct Report {
    pub pid: u32,
    /// `None` for a command in the background.
    pub retcode: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub timed_out: bool,
}

impl Report {
    pub fn failed(&self) -> bool {
        self.retcode.is_some_and(|code| code != 0)
    }

    pub fn to_dict(&self) -> Dict {
        dict! { "pid" => self.pid, "retcode" => self.retcode, "stdout" => &self.stdout, "stderr" => &self.stderr }
    }
}

pub struct Invocation {
    pub line: Line,
    pub cwd: Option<String>,
    pub stdin: Option<Value>,
    pub options: Options,
}

impl Invocation {
    /// Sets what this function does unless the caller says otherwise.
    pub fn merging_stderr(mut self) -> Self {
        self.options.redirect_stderr.get_or_insert(true);
        self
    }

    pub fn through_shell(mut self) -> Self {
        self.options.python_shell.get_or_insert(true);
        self
    }

    pub fn in_chroot(self, view: &View, root: &str, binds: &[String]) -> Result<Self> {
        let Self { line, mut options, cwd, stdin } = self.rendered(view)?;
        let group = options.group.take().unwrap_or_default();
        let user = options.runas.take().map(|user| format!("{user}:{group}")).unwrap_or_default();
        let enter = ["unshare", "--mount", "--pid", "--kill-child", "/bin/sh", "-c", ENTER_CHROOT, "chroot"];
        let line = line.text();
        let words = enter.into_iter().chain([root, &user, &line]).map(String::from).chain(binds.to_vec());
        options.python_shell = Some(false);
        // Only root can enter, even where the state names another user.
        options.runas = view.host().children.user.as_ref().map(|_| "root".into());
        Ok(Self { line: Line::Words(words.collect()), cwd, stdin, options })
    }

    pub fn run(self, context: &Context) -> Result<Report> {
        let mut this = self.rendered(context)?;
        if context.answers_operator() {
            check_permitted(context, &this.line.text())?;
        }
        let through_shell = this.options.python_shell.unwrap_or_else(|| {
            context.answers_operator() || context.opts().get("cmd_safe").is_some_and(|safe| !safe.is_true())
        });
        let program = this.line.program();
        if let (Line::Text(text), false) = (&this.line, through_shell) {
            this.line = Line::Words(shell::split(text)?);
        }
        let command = this.prepare(context.host(), through_shell)?;
        let cannot_run = |error: Error| this.cannot_run(error);
        let mut report = match this.options.bg {
            true => Report {
                pid: context.writer().run_in_background(&command).map_err(cannot_run)?,
                ..Report::default()
            },
            false => {
                let successes = this.options.success.retcodes()?;
                this.report(context.writer().run(&command).map_err(cannot_run)?, &successes)?
            }
        };
        if this.options.hide_output {
            (report.stdout, report.stderr) = Default::default();
        }
        let failed = report.failed() && !this.options.ignore_retcode;
        let no_log = context.running_state().and_then(|state| state.low.get("no_log"));
        if let Some(level) = this.options.log_level().filter(|_| !no_log.is_some_and(|flag| flag.is_true())) {
            log_report(&program, &report, level, failed);
        }
        // Within a state, `onlyif` and `unless` read the status; the run sets its own at the end.
        if failed && (context.answers_operator() || context.running_state().is_some()) {
            context.set_retcode(report.retcode.unwrap_or_default());
        }
        if failed && this.options.raise_err {
            bail!(Execution, "{}", report.stdout);
        }
        Ok(report)
    }

    fn rendered(mut self, view: &View) -> Result<Self> {
        if self.options.template.as_ref().is_none_or(String::is_empty) {
            return Ok(self);
        }
        let render = |text: &String| {
            self.options.render(view, "", Source::Text(text), Dict::new()).map_err(|error| {
                error.reword(ErrorKind::Execution, |cause| {
                    format!("Failed to execute cmd with error: {cause}")
                })
            })
        };
        self.line = match &self.line {
            Line::Text(text) => Line::Text(render(text)?),
            Line::Words(words) => Line::Words(words.iter().map(render).collect::<Result<_>>()?),
        };
        self.cwd = self.cwd.as_ref().map(render).transpose()?;
        self.options.template = None;
        Ok(self)
    }

    fn prepare(&self, host: &Host, through_shell: bool) -> Result<Command> {
        let options = &self.options;
        let shell = options.shell.clone().filter(|shell| !shell.is_empty());
        let shell =
            shell.or_else(|| host.child_variable("SHELL")?.into_string().ok()).unwrap_or("/bin/sh".into());
        if !shell.contains('/') || host.which(&shell).is_none() {
            bail!(Execution, "The shell {shell} is not available");
        }
        if options.use_vt {
            log::warn!("use_vt is not supported; the command runs without a terminal");
        }
        options.codec()?;
        let mut command = match (&self.line, through_shell) {
            (Line::Words(words), false) => match words.split_first() {
                Some((program, arguments)) => Command::new(program).args(arguments),
                None => bail!(Invocation, "The command is empty"),
            },
            (Line::Words(words), true) => Command::new(&shell).arg("-c").args(words),
            (Line::Text(text), _) => Command::new(&shell).arg("-c").arg(text),
        };
        let user = user_to_run_as(host, options)?;
        command = command.cwd(self.directory(host, user.as_deref())?);
        for (name, value) in environment::variables(host, options, user.as_deref(), &shell)? {
            command = command.env(name, value);
        }
        let stdin = self.stdin.as_ref().map(|stdin| match options.stdin_raw_newlines {
            true => stdin.to_string(),
            false => stdin.to_str().replace("\\n", "\n"),
        });
        command = with(command, user.map(|user| user.name.clone()), Command::user);
        command = with(command, options.group.clone().filter(|group| !group.is_empty()), Command::group);
        command = with(command, options.umask()?, Command::umask);
        command = with(command, options.time_limit()?, Command::timeout);
        command = with(command, stdin, Command::stdin);
        command = if options.clean_env { command.clean_env() } else { command };
        Ok(if options.redirect_stderr == Some(true) { command.merge_stderr() } else { command })
    }

    /// `cwd`, or else the user's home.
    fn directory(&self, host: &Host, user: Option<&User>) -> Result<String> {
        if let Some(cwd) = self.cwd.as_ref().filter(|cwd| !cwd.is_empty()) {
            if !cwd.starts_with('/') || !Path::new(cwd).is_dir() {
                bail!(Execution, "Specified cwd '{cwd}' either not absolute or does not exist");
            }
            return Ok(cwd.clone());
        }
        let home = (user.map(|user| user.home.clone()))
            .or_else(|| host.child_variable("HOME")?.into_string().ok())
            .or_else(|| Some(host.accounts().current_user()?.home.clone()));
        Ok(home.filter(|home| Path::new(home).join(".").is_dir() && !home.is_empty()).unwrap_or("/".into()))
    }

    fn cannot_run(&self, error: Error) -> Error {
        if error.kind() != ErrorKind::Os {
            return error;
        }
        let shown = self.options.log_level().map_or("REDACTED".into(), |_| self.line.to_value());
        error
            .reword(ErrorKind::Execution, |cause| format!("Unable to run command '{shown}', reason: {cause}"))
    }

    fn report(&self, output: Output, successes: &[i32]) -> Result<Report> {
        let Output { code, pid, timed_out, .. } = output;
        if timed_out {
            let seconds = Value::from(self.options.timeout.clone());
            let stdout = format!("{} : Timed out after {seconds} seconds", self.line.to_value());
            return Ok(Report { pid, retcode: Some(1), stdout, stderr: String::new(), timed_out });
        }
        let text = |bytes| {
            let mut text = self.options.codec()?.decode(bytes, "replace")?;
            if self.options.rstrip {
                text.truncate(text.trim_end().len());
            }
            Ok::<_, Error>(text)
        };
        let (stdout, stderr) = (text(&output.stdout)?, text(&output.stderr)?);
        let succeeded = successes.contains(&code) || self.options.success.shows_in(&stdout, &stderr);
        Ok(Report { pid, retcode: Some(if succeeded { 0 } else { code }), stdout, stderr, timed_out })
    }
}

fn with<T>(command: Command, setting: Option<T>, set: fn(Command, T) -> Command) -> Command {
    setting.into_iter().fold(command, set)
}

/// `runas`, or else the user that the running state names.
pub fn user_to_run_as(host: &Host, options: &Options) -> Result<Option<Arc<User>>> {
    let Some(name) = options.runas.as_ref().or(host.children.user.as_ref()).filter(|name| !name.is_empty())
    else {
        return Ok(None);
    };
    match host.accounts().user_by_name(name) {
        Some(user) => Ok(Some(user)),
        None => bail!(Execution, "User '{name}' is not available"),
    }
}

fn check_permitted(view: &View, line: &str) -> Result<()> {
    let matches = |setting: &str| {
        let patterns = view.query("config.get", args![setting])?;
        let patterns = patterns.is_true().then(|| Vec::<String>::from_value(patterns)).transpose()?;
        Ok::<_, Error>(patterns.map(|patterns| patterns.iter().any(|pattern| glob::matches(pattern, line))))
    };
    if matches("cmd_blacklist_glob")? == Some(true) || matches("cmd_whitelist_glob")? == Some(false) {
        bail!(Execution, "The shell command \"{line}\" is not permitted");
    }
    Ok(())
}

fn log_report(program: &str, report: &Report, level: Level, failed: bool) {
    match report.retcode {
        Some(code) if failed => log::error!("Command '{program}' failed with return code: {code}"),
        _ => log::info!("Executed command '{program}'"),
    }
    for (name, text) in [("stdout", &report.stdout), ("stderr", &report.stderr)] {
        if !text.is_empty() {
            log::log!(if failed { Level::Error } else { level }, "{name}: {text}");
        }
    }
}
