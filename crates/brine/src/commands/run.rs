//! `salt-run`: runs one runner, which reaches the master through its socket.

use std::process::ExitCode;
use std::sync::Arc;

use brine_protocol::client::{Answer, Command, Library};
use brine_protocol::{Call, Jid, JobOrder};
use brine_runners::{Family, account, events};
use brine_runtime::{Body, Context, Function};
use brine_text::glob;
use brine_value::{Args, ErrorKind, Result, Value, bail};
use clap::Parser;

use crate::cli::{self, ConfigFlags, Invocation, LogFlags, LoginFlags, OutputFlags, Printer};
use crate::{foreground, wiring};

const LACKING: &[&str] = &["--enable-profiling", "--jid", "--profiling-path"];

/// Runs a function on the master. `salt-run -d` describes them all.
#[derive(Parser)]
struct Flags {
    /// The runner, as module.function
    #[arg(required_unless_present = "doc")]
    function: Option<String>,
    /// Its arguments: YAML values, or name=value
    #[arg(conflicts_with = "doc")]
    arguments: Vec<String>,

    #[command(flatten)]
    config: ConfigFlags,
    /// Show the help of a runner, of a module's, or of all
    #[arg(short, long, alias = "documentation")]
    doc: bool,
    /// As `salt -t`, for the jobs that the runner starts
    #[arg(short, long, value_name = "SECONDS")]
    timeout: Option<u32>,
    /// Have the master run it, and store its return under a jid
    #[arg(long = "async", id = "async", conflicts_with_all = ["doc", "timeout"])]
    in_background: bool,
    /// Do not print the return
    #[arg(long)]
    quiet: bool,
    /// Named arguments to pass as text, and not as YAML
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    no_parse: Vec<String>,
    /// Read more flags and arguments from standard input, one a line
    #[arg(long)]
    args_stdin: bool,
    /// Grains are worked out only if they are read.
    #[arg(long, hide = true)]
    skip_grains: bool,

    #[command(flatten)]
    login: LoginFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    log: LogFlags,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse_refusing(LACKING)?;
    let mut config = flags.config.load_as_client()?;
    if let Some(seconds) = flags.timeout {
        config.set("timeout", i64::from(seconds));
    }
    flags.log.start_quietly(&config);
    let printer = Printer::new(&flags.output, &config)?;
    let caller = flags.login.log_in(&config)?;
    let is_restricted = caller.is_restricted;
    let node = brine_runners::attach(wiring::local_node(Arc::new(config))?, caller);
    let function = flags.function.clone().unwrap_or_default();
    foreground::run_job(node, &function, move |context| {
        if flags.doc {
            print_documentation(&context);
            return Ok(ExitCode::SUCCESS);
        }
        if flags.in_background {
            return start_on_master(&context, &flags, is_restricted).map(|()| ExitCode::SUCCESS);
        }
        let (value, outputter, status) =
            if is_restricted { call_restricted(&context, &flags)? } else { call(&context, &flags)? };
        if !flags.quiet {
            printer.print(&value, outputter.as_deref())?;
        }
        Ok(status.into())
    })
}

impl Flags {
    fn args(&self) -> Args {
        brine_yaml::argument::parse_all_except(&self.arguments, &self.no_parse)
    }
}

fn start_on_master(context: &Context, flags: &Flags, is_restricted: bool) -> Result<()> {
    let name = &context.job().function;
    // Another account cannot see the master's custom runners.
    if !is_restricted {
        context.registry().runners.find(context, name)?;
    }
    let command =
        Command::StartRunner { call: Call::new(name, &flags.args())?, user: super::exec::user_name() };
    if let Some(Answer::Published { jid, .. }) = brine_runners::ask(context, command)?.next().transpose()? {
        log::warn!(
            "Running in asynchronous mode. Once it has finished, `salt-run jobs.lookup_jid {jid}` has its return. \
             This execution is running under tag salt/run/{jid}"
        );
    }
    Ok(())
}

/// What to print, with which outputter, and the exit status.
fn call(context: &Context, flags: &Flags) -> Result<(Value, Option<String>, u8)> {
    let (name, runners, args) = (&context.job().function, &context.registry().runners, flags.args());
    let Function { outputter, body, .. } = runners.find(context, name)?;
    let order =
        JobOrder::new(Jid::new(&context.job().jid)?, Call::new(name, &args)?, super::exec::user_name());
    let unmasks = order.call.unmasks();
    order.mark_secrets(&context.node().secrets());
    let order = Family::Runner.named(order);
    // Many runners work with no master, and none depends on being noted by one.
    let is_noted = events::fire(context, account::begun(&order)).is_ok();
    let outcome = context.call_in(runners, name, args);
    let explained = outcome.clone().map_err(|error| brine_runners::explain(context, name, &error));
    let result = account::judge(context, explained.clone())?.hidden(&context.finder());
    let status = result.retcode as u8;
    if is_noted {
        // A question would bury the jobs that it asks about.
        let kept = match body {
            Body::Reads(_) => events::fire(context, account::ended(&order, &result)),
            _ => brine_runners::carry_out(
                context,
                Command::KeepRun { order: order.hidden(&context.finder()), result },
            ),
        };
        kept.unwrap_or_else(|error| log::info!("The return was not stored: {error}"));
    }
    let value = match (outcome, explained) {
        (Err(error), _) if matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::Cancelled) => {
            return Err(context.finder().error(error));
        }
        (_, Err(message)) => return Ok((context.finder().text(message).into(), None, status)),
        (_, Ok(value)) if unmasks => value,
        (_, Ok(value)) => context.finder().value(&value)?,
    };
    Ok(shown(value, *outputter, status))
}

/// As [`call`], for a user whose runner the master judges and runs.
fn call_restricted(context: &Context, flags: &Flags) -> Result<(Value, Option<String>, u8)> {
    let (name, runners) = (&context.job().function, &context.registry().runners);
    if flags.timeout.is_some() {
        bail!(
            Invocation,
            "--timeout cannot be used for a runner that the master runs; pass the runner's own timeout="
        );
    }
    // It prints as it listens, and the master chooses what the user hears.
    if &**name == "state.event" {
        return Ok((context.call_in(runners, name, flags.args())?, None, 0));
    }
    let (call, user) = (Call::new(name, &flags.args())?, super::exec::user_name());
    for answer in brine_runners::ask(
        context,
        Command::Invoke { library: Library::Runner, call, user, is_awaited: true },
    )? {
        if let Answer::Return { result, .. } = answer? {
            let usual = runners.get(context, name).and_then(|function| function.outputter);
            return Ok(shown(
                result.value.thaw(),
                result.outputter.as_deref().or(usual),
                result.retcode as u8,
            ));
        }
    }
    bail!(Execution, "The master gave no return for {name}")
}

fn shown(value: Value, outputter: Option<&str>, status: u8) -> (Value, Option<String>, u8) {
    match value.get("data").zip(value.get("outputter")) {
        // An orchestration is printed whole, for scripts to find its `data` and `retcode`.
        Some((_, chosen)) if value.get("retcode").is_some() => (value, Some(chosen.to_string()), status),
        Some((data, chosen)) => (data, Some(chosen.to_string()), status),
        None => (value, outputter.map(Into::into), status),
    }
}

fn print_documentation(context: &Context) {
    let wanted = context.job().function.trim_end_matches('.');
    for (name, function) in context.registry().runners.available(context) {
        if wanted.is_empty() || name.split('.').next() == Some(wanted) || glob::matches(wanted, &name) {
            cli::say(format_args!("{name}:\n\n{}\n", function.doc));
        }
    }
}
