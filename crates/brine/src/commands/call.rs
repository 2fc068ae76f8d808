//! `salt-call`: runs one function on this machine.

mod flags;

use std::process::ExitCode;
use std::sync::Arc;

use brine_config::Role;
use brine_protocol::{Activity, Call};
use brine_proxy_minion::settings;
use brine_runtime::{Answer, Context, Observer};
use brine_secrets::{Finder, MASK};
use brine_value::{Data, Dict, Error, ErrorKind, Result, Value, args, dict};

use self::flags::Flags;
use crate::cli::{self, Invocation, Overview, Printer};
use crate::{foreground, privileges, wiring};

/// Salt's exit status for a function that does not exist.
const NO_SUCH_FUNCTION: u8 = 255;

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse_refusing(flags::LACKING)?;
    if let Some(mistake) = flags.mistake() {
        invocation.refuse(mistake);
    }
    let mut config = match &flags.proxyid {
        Some(id) => settings::load(&flags.config.directory(), id)?,
        None => flags.config.load(Role::Minion)?,
    };
    flags.override_settings(&mut config)?;
    if let Some(user) = config.given("user").and_then(Data::as_str) {
        privileges::become_user(user)?;
    }
    flags.log.start(&config);
    let printer = Printer::new(&flags.output, &config)?;
    let function = flags.function.clone().unwrap_or_default();
    if flags.proxyid.is_some() {
        return super::proxy::run_job(config, &function, move |context| call(context, &flags, &printer));
    }
    let node = wiring::caller_node(wiring::local_node(Arc::new(config))?)?;
    foreground::run_job(node, &function, move |context| call(context, &flags, &printer))
}

fn call(context: Context, flags: &Flags, printer: &Printer) -> Result<ExitCode> {
    let function = flags.function.as_deref().unwrap_or_default();
    if flags.doc {
        print_documentation(&context, function);
        return Ok(ExitCode::SUCCESS);
    }
    if flags.grains_run {
        printer.print(&local(context.grains()), None)?;
        return Ok(ExitCode::SUCCESS);
    }
    if let Err(missing) = context.registry().functions.find(&context, function) {
        return report_missing(&context, printer, &missing);
    }

    if function.starts_with("state.") {
        brine_host::heap::grow_by_huge_pages();
    }
    let args = brine_yaml::argument::parse_all_except(&flags.arguments, &flags.no_parse);
    let publication = dict! { "pid" => std::process::id(), "tgt" => "salt-call" };
    if let Some(metadata) = &flags.metadata {
        publication.insert("metadata", brine_yaml::argument::parse(metadata));
    }
    let call = Call::new(function, &args);
    call.iter().for_each(|call| call.mark_secrets(&context.node().secrets()));
    let (context, observer) = observed(context, flags);
    let overview = Overview::new(flags.overview);
    let live = observer.clone().and_then(|observer| overview.show_own(observer));
    let outcome = context.run_job(args, &publication);
    drop(live);
    let answer = outcome.map_err(|error| context.finder().error(explain(&context, error)))?;
    let finder = if call.as_ref().is_ok_and(Call::unmasks) { Finder::default() } else { context.finder() };
    let shown = match flags.print_metadata {
        true => finder.value(&with_metadata(&context, flags, &answer).into())?,
        false => finder.value(&answer.value)?,
    };
    let is_masked =
        shown.as_str() == Some(MASK) && call.as_ref().is_ok_and(|it| it.takes_unmask() && !it.unmasks());
    printer.print(&local(shown), answer.outputter.filter(|_| !flags.print_metadata))?;
    if is_masked {
        cli::complain("The answer is masked; add unmask=True to see it.");
    }
    if let Some(observer) = observer.filter(|_| flags.overview.lists_slowest()) {
        overview.note("local", Activity::Renders { times: observer.render_times() });
        overview.note_end("local", &finder.data(&answer.value.freeze()?), answer.retcode != 0);
    }
    overview.list_slowest();
    // With its key gone, the minion would wait in vain for the master to let it back in.
    let has_left = function == "saltutil.revoke_auth" && answer.value.is_true();
    if wiring::uses_master(context.config()) && context.config().flag("pub_ret") && !has_left {
        let reported =
            call.and_then(|call| brine_minion::report(&context, call, super::exec::user_name(), &answer));
        reported.unwrap_or_else(|error| log::warn!("The result was not stored on the master: {error}"));
    }
    let asked = Vec::from_iter(flags.returners.as_deref().map(Into::into));
    let returners = brine_minion::returners::wanted(context.config(), &asked);
    if !returners.is_empty() {
        let report = with_metadata(&context, flags, &answer);
        report.insert("success", answer.retcode == 0);
        brine_minion::returners::pass_on(&context, &returners, &report);
    }
    let status = if flags.retcode_passthrough { answer.retcode as u8 } else { u8::from(answer.retcode != 0) };
    // The process is about to end, and freeing a large run takes time.
    std::mem::forget((context, answer));
    Ok(status.into())
}

/// The same job with an observer, if it runs states and something is to be shown of that.
fn observed(context: Context, flags: &Flags) -> (Context, Option<Observer>) {
    let function = &*context.job().function;
    // That one prints as it goes.
    let runs_states = function.starts_with("state.") && function != "state.event";
    let observer = flags.overview.observer().filter(|_| runs_states);
    match &observer {
        Some(it) => (Context::new(it.attach(context.node().clone()), context.job().clone()), observer),
        None => (context, None),
    }
}

fn local(answer: impl Into<Value>) -> Value {
    dict! { "local" => answer }.into()
}

fn with_metadata(context: &Context, flags: &Flags, answer: &Answer) -> Dict {
    let report =
        dict! { "jid" => &context.job().jid, "return" => &answer.value, "retcode" => answer.retcode };
    if let Some(outputter) = answer.outputter {
        report.insert("out", outputter);
    }
    report.insert("id", &context.node().id);
    report.insert("fun", &context.job().function);
    report.insert("fun_args", flags.arguments.clone());
    if let Some(metadata) = &flags.metadata {
        report.insert("metadata", brine_yaml::argument::parse(metadata));
    }
    report
}

fn print_documentation(context: &Context, prefix: &str) {
    for (name, function) in context.registry().functions.starting_with(context, prefix) {
        cli::say(format_args!("{name}:\n\n{}\n", function.doc));
    }
}

/// As Salt does, shows the help of the functions whose names start the same way.
fn report_missing(context: &Context, printer: &Printer, missing: &Error) -> Result<ExitCode> {
    let function = &context.job().function;
    let similar = context.call("sys.doc", args![format!("{function}*")])?;
    let Some(similar) = similar.as_dict().filter(|similar| !similar.is_empty()) else {
        cli::complain(missing);
        return Ok(NO_SUCH_FUNCTION.into());
    };
    similar.insert(function, missing.message());
    printer.print(&local(similar), None)?;
    Ok(ExitCode::FAILURE)
}

/// Words a function's failure as `salt-call` does.
pub fn explain(context: &Context, error: Error) -> Error {
    let name = &context.job().function;
    match error.kind() {
        // Salt checks keywords before the call, and words any later refusal as it does a bad signature.
        ErrorKind::UnknownKeyword => error,
        kind @ (ErrorKind::Invocation | ErrorKind::Signature) => {
            let function = context.registry().functions.get(context, name);
            let params = function.iter().flat_map(|function| function.params()).map(ToString::to_string);
            let (params, doc) = (params.collect::<Vec<_>>().join(", "), function.map_or("", |it| it.doc));
            error.reword(kind, |cause| {
                format!("\nPassed invalid arguments: {cause}.\n\nUsage:\n{name}({params})\n\n{doc}")
            })
        }
        kind => error.reword(kind, |cause| format!("Error running '{name}': {cause}")),
    }
}
