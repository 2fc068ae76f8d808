//! Keeps a summary of each minion's last highstate, and of its last dry run of one. It outlasts the job's history.

use std::collections::HashSet;

use brine_protocol::client::Answer;
use brine_protocol::{Call, Jid, JobOrigin, JobRecord, JobReturn, MinionId, TargetSpec};
use brine_value::{Data, Result};

use crate::commands::Answers;
use crate::{Master, now};

const SEPARATOR: &str = "_|-";
/// Of one run. The rest are only counted.
const MAX_FAILURES: usize = 20;
const MAX_CHARACTERS: usize = 200;
const STDERR_LINES: usize = 3;

type State = (Data, Data);

impl Master {
    /// For a return that has just been stored.
    pub(crate) async fn note_highstate(&self, id: &MinionId, jid: &Jid, result: &JobReturn) -> Result<()> {
        let states = states_of(&result.value);
        if states.is_empty() && result.retcode == 0 && result.outputter.as_deref() != Some("highstate") {
            return Ok(());
        }
        if was_turned_away(&result.value) {
            return Ok(());
        }
        let job = self.recent_job(jid).await?;
        let Some(job) = job.filter(|job| is_highstate(&job.order.call)) else { return Ok(()) };
        // A minion's own settings can make a run dry, and then only its results tell.
        let is_dry = asks_for_dry_run(&job.order.call) || states.iter().any(is_pending);
        self.store.save_highstate(id.clone(), is_dry, summary(&job, result)).await
    }

    pub(crate) async fn list_highstates(
        &self,
        target: TargetSpec,
        is_dry: bool,
        answers: &Answers,
    ) -> Result<()> {
        let wanted: HashSet<_> =
            self.find_targets(target).await?.into_iter().map(|it| it.record.id).collect();
        for (id, data) in self.store.highstates(is_dry).await? {
            if wanted.contains(&id) {
                answers.give(Answer::Cached { id, data, secrets: Data::None }).await?;
            }
        }
        Ok(())
    }
}

fn has_argument(call: &Call, name: &str) -> bool {
    call.named.iter().any(|(given, value)| given.eq_ignore_ascii_case(name) && value.is_true())
}

fn has_first_argument(call: &Call) -> bool {
    call.positional.first().is_some_and(Data::is_true)
}

fn is_highstate(call: &Call) -> bool {
    let is_whole = match &*call.function {
        "state.highstate" => true,
        "state.apply" | "state.test" => !has_first_argument(call) && !has_argument(call, "mods"),
        _ => false,
    };
    is_whole && !has_argument(call, "mock")
}

/// The first parameter of `state.highstate` is `test`.
fn asks_for_dry_run(call: &Call) -> bool {
    &*call.function == "state.test" || has_argument(call, "test") || has_first_argument(call)
}

/// Another run had the lock, so this one says nothing of the minion's state. Salt's minions give no sign of
/// that but the sentence.
fn was_turned_away(value: &Data) -> bool {
    let text = value.as_list().and_then(<[Data]>::first).unwrap_or(value).as_str().unwrap_or_default();
    let is_named = text.starts_with("The function \"") && text.contains("\" is running as PID ");
    is_named || text.starts_with("Another state run holds ")
}

/// Empty for a run that did not compile.
fn states_of(value: &Data) -> &[State] {
    let is_state = |(key, _): &State| key.as_str().is_some_and(|key| key.contains(SEPARATOR));
    value.as_map().filter(|entries| entries.first().is_some_and(is_state)).unwrap_or_default()
}

fn is_pending((_, state): &State) -> bool {
    state.get("result") == Some(&Data::None)
}

fn summary(job: &JobRecord, result: &JobReturn) -> Data {
    let states = states_of(&result.value);
    let (mut failed, others): (Vec<_>, Vec<_>) =
        states.iter().partition(|(_, state)| state.get("result") == Some(&Data::Bool(false)));
    failed.sort_by_key(|(_, state)| state.get("__run_num__").and_then(Data::as_int));
    let has_changed = |it: &State| is_pending(it) || it.1.get("changes").is_some_and(Data::is_true);
    let started_by = match (&job.order.handling.schedule, job.origin) {
        (Some(_), _) => "schedule",
        (None, JobOrigin::Reported) => "minion",
        (None, _) => "master",
    };
    let has_error = states.is_empty() && (result.retcode != 0 || result.value.is_true());
    Data::map([
        ("jid", job.order.jid.to_str().into()),
        ("time", now().into()),
        ("started_by", started_by.into()),
        ("states", Data::Int(states.len() as i64)),
        ("changed", Data::Int(others.into_iter().filter(|it| has_changed(it)).count() as i64)),
        ("failed", Data::Int(failed.len() as i64)),
        ("error", if has_error { cause(&result.value) } else { Data::None }),
        ("failures", Data::list(failed.into_iter().take(MAX_FAILURES).map(failure))),
    ])
}

fn failure((key, state): &State) -> Data {
    let key = key.to_string();
    let parts: Vec<_> = key.split(SEPARATOR).collect();
    let field = |name| state.get(name).filter(|it| it.is_true()).map(brief).unwrap_or_default();
    Data::map([
        ("id", brief(&parts.get(1).copied().unwrap_or_default().into())),
        ("function", brief(&format!("{}.{}", parts[0], parts[parts.len() - 1]).into())),
        ("sls", field("__sls__")),
        ("comment", field("comment")),
        ("stderr", state.get("changes").and_then(|it| it.get("stderr")).map(ending).unwrap_or_default()),
    ])
}

/// Those that are not blank, of a text or a list of texts.
fn lines(text: &Data) -> Vec<String> {
    let parts = text.one_or_many();
    let whole = Vec::from_iter(parts.iter().map(Data::to_string)).join("\n");
    whole.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

fn clipped(text: &str) -> Data {
    text.chars().take(MAX_CHARACTERS).collect::<String>().into()
}

fn brief(text: &Data) -> Data {
    clipped(lines(text).first().map_or("", String::as_str))
}

/// An error's first line, and the second if the first only announces it.
fn cause(error: &Data) -> Data {
    match lines(error).as_slice() {
        [first, second, ..] if first.ends_with(':') => clipped(&format!("{first} {second}")),
        _ => brief(error),
    }
}

/// A command says last why it gave up.
fn ending(stderr: &Data) -> Data {
    let lines = lines(stderr);
    let last = lines[lines.len().saturating_sub(STDERR_LINES)..].join("\n");
    last.chars().skip(last.chars().count().saturating_sub(MAX_CHARACTERS)).collect::<String>().into()
}
