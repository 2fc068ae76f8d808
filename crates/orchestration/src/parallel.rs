//! `salt.parallel_runners`.

use std::thread;

use brine_output::Options;
use brine_runtime::JOB_STACK_BYTES;
use brine_runtime::prelude::*;
use brine_toolkit::arguments::entries;
use brine_value::{Data, FromValue};

use crate::runner::{call_runner, has_succeeded};

/// Each has a thread.
const MAX_RUNNERS: usize = 256;
const SUCCESS: &str = "All runner functions executed successfully.";

struct Entry {
    id: Str,
    name: Str,
    keywords: Data,
}

struct Ended {
    id: Str,
    value: Value,
    has_failed: bool,
}

/// Runs several runners at once, and fails if any does. `runners` maps an ID for each to a list with its
/// `name`, which is the ID unless it is given, and its arguments under `kwarg`.
///
///     both sites:
///       salt.parallel_runners:
///         - runners:
///             east: [name: state.orchestrate, kwarg: {mods: east}]
///             west: [name: state.orchestrate, kwarg: {mods: west}]
#[state]
pub fn parallel_runners(_view: &View, _name: Value, runners: Value, _kwargs: Keywords) -> Result<Plan> {
    let listed = match runners {
        Value::Str(_) => vec![(runners, Value::None)],
        Value::Dict(runners) => runners.pairs(),
        _ => return Ok(Plan::failed("The runners parameter must be a string or dict.")),
    };
    if listed.len() > MAX_RUNNERS {
        bail!(Limit, "salt.parallel_runners takes at most {MAX_RUNNERS} runners");
    }
    let runners =
        listed.iter().map(|(id, settings)| Entry::read(id, settings)).collect::<Result<Vec<_>>>()?;
    let names = Vec::from_iter(runners.iter().map(|entry| &*entry.name)).join(", ");
    Ok(Plan::change(
        Outcome::pending(format!("Runner functions {names} would be executed.")),
        move |context| {
            let ended = run_all(context, &runners)?;
            let is_orchestration = |ended: &Ended| ended.value.get("outputter") == Some("highstate".into());
            if ended.iter().all(is_orchestration) {
                report_orchestrations(&ended)
            } else {
                Ok(report(&ended))
            }
        },
    ))
}

impl Entry {
    fn read(id: &Value, settings: &Value) -> Result<Self> {
        let Some(settings) = (if settings.is_none() { Some(Vec::new()) } else { entries(settings) }) else {
            bail!(Invocation, "The runner '{id}' needs a list with its 'name' and 'kwarg'");
        };
        let settings: Dict = settings.into_iter().collect();
        let name = settings.remove("name").unwrap_or_else(|| id.clone()).to_str();
        let keywords = Option::<Dict>::from_value(settings.remove("kwarg").unwrap_or_default())?;
        if let Some(key) = settings.keys().first() {
            bail!(Invocation, "The runner '{id}' has the key '{key}'; its arguments go under 'kwarg'");
        }
        Ok(Self { id: id.to_str(), name, keywords: Value::from(keywords.unwrap_or_default()).freeze()? })
    }
}

fn run_all(context: &Context, runners: &[Entry]) -> Result<Vec<Ended>> {
    let (node, job, depth, saltenv) =
        (context.node(), context.job(), context.call_depth(), context.saltenv());
    let run = |entry: &Entry| {
        let context = Context::within(node.clone(), job.clone(), depth).with_saltenv(saltenv.clone());
        call_runner(&context, &entry.name, &entry.keywords.thaw_dict())?.freeze()
    };
    let accounts: Vec<Result<Data>> = thread::scope(|scope| {
        let builder = || thread::Builder::new().name("runner".into()).stack_size(JOB_STACK_BYTES);
        let threads: Vec<_> =
            runners.iter().map(|entry| builder().spawn_scoped(scope, || run(entry))).collect();
        let ended = threads.into_iter().map(|thread| match thread {
            Ok(thread) => thread.join().unwrap_or_else(|_| bail!(Execution, "A runner crashed")),
            Err(cause) => Err(Error::io("start a thread for a runner", cause)),
        });
        ended.collect()
    });
    let conclude = |(entry, account): (&Entry, Result<Data>)| {
        let raised = |cause: &str| format!("One of the runners raised an exception: {cause}");
        let account = account.map_err(|error| error.reword(ErrorKind::Execution, raised))?.thaw();
        let value = account.get("return").unwrap_or_default();
        let has_failed =
            !has_succeeded(&account) || value.get("exit_code").is_some_and(|code| code.is_true());
        Ok(Ended { id: entry.id.clone(), value, has_failed })
    };
    runners.iter().zip(accounts).map(conclude).collect()
}

fn report(all: &[Ended]) -> Outcome {
    let failed = Vec::from_iter(all.iter().filter(|ended| ended.has_failed).map(|ended| &*ended.id));
    let outcome = match failed[..] {
        [] => Outcome::succeeded(SUCCESS),
        [only] => Outcome::failed(format!("Runner {only} failed.")),
        _ => Outcome::failed(format!("Runners {} failed.", failed.join(", "))),
    };
    outcome
        .with_changes(dict! { "ret" => all.iter().map(|ended| (&ended.id, &ended.value)).collect::<Dict>() })
}

fn report_orchestrations(all: &[Ended]) -> Result<Outcome> {
    let options = Options::from_opts(&dict! { "nested_indent" => 2, "color" => false });
    let mut comments = Vec::new();
    for Ended { id, value, .. } in all.iter().filter(|ended| ended.has_failed) {
        let shown = brine_output::format("nested", value, &options)?;
        comments.push(format!("Runner {id} failed with return value:\n{}", shown.trim_end()));
    }
    let outcome =
        if comments.is_empty() { Outcome::succeeded(SUCCESS) } else { Outcome::failed(comments.join("\n")) };
    let changes = all.iter().filter_map(|ended| Some((&ended.id, changes_in(&ended.value.get("data")?)?)));
    Ok(outcome.with_changes(changes.collect()))
}

/// Reports cut down to their changes, under the keys that lead to them.
fn changes_in(reports: &Value) -> Option<Value> {
    let found = match reports.get("changes") {
        Some(changes) if changes.get("out") == Some("highstate".into()) => {
            changes.get("ret").unwrap_or(changes)
        }
        Some(changes) => changes,
        None => {
            let inner = reports.as_dict()?.pairs().into_iter();
            inner.filter_map(|(key, value)| Some((key, changes_in(&value)?))).collect::<Dict>().into()
        }
    };
    Some(found).filter(Value::is_true)
}
