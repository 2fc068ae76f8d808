//! The `http` states, which check what a server answers.

use std::rc::Rc;
use std::time::{Duration, Instant};

use brine_runtime::prelude::*;
use brine_text::regex::{Flags, Regex};
use brine_value::FromValue;

use crate::http::USUAL_INTERVAL;
use crate::options::Options;

pub static MODULE: Module = Module::new("http", &[&QUERY, &WAIT_FOR_SUCCESSFUL_QUERY]);

/// What the answer must be like.
#[derive(Params)]
pub struct Wanted {
    r#match: Option<Str>,
    #[default("string")]
    match_type: Str,
    status: Option<Value>,
    #[default("string")]
    status_type: Str,
}

impl Wanted {
    /// Whether each thing that is wanted was found, with its sentence.
    fn findings(&self, answer: &Value) -> Result<Vec<(bool, String)>> {
        let part = |name| answer.get(name).map(|part| part.to_str()).unwrap_or_default();
        let search = |pattern: &str, name| Regex::new(pattern, Flags::default())?.is_match(&part(name));
        let said = |found: bool, what: String| {
            (found, format!("{what} was {}found.", if found { "" } else { "not " }))
        };
        let text = self.r#match.as_ref().map(|text| match &*self.match_type {
            "string" => Ok(said(part("text").contains(&**text), format!("Match text \"{text}\""))),
            "pcre" => Ok(said(search(text, "text")?, format!("Match pattern \"{text}\""))),
            other => bail!(Invocation, "match_type must be 'string' or 'pcre', not '{other}'"),
        });
        let status = self.status.as_ref().map(|status| match &*self.status_type {
            "string" => Ok(said(status.to_str() == part("status"), format!("Status {status}"))),
            "pcre" => Ok(said(search(&status.to_str(), "status")?, format!("Status pattern \"{status}\""))),
            "list" => Ok(match Vec::<Str>::from_value(status.clone())?.contains(&part("status")) {
                true => said(true, format!("Status {}", part("status"))),
                false => (false, format!("Statuses {status} were not found.")),
            }),
            other => bail!(Invocation, "status_type must be 'string', 'pcre' or 'list', not '{other}'"),
        });
        text.into_iter().chain(status).collect()
    }

    fn judge(&self, answer: Value) -> Result<Outcome> {
        let (found, sentences): (Vec<_>, Vec<_>) = self.findings(&answer)?.into_iter().unzip();
        let mut outcome = Outcome::new(Some(!found.contains(&false)), sentences.join(" "));
        if let Some(cause) = answer.get("error").filter(|_| found.contains(&false)) {
            outcome.comment += &format!("\n  hint: {cause}");
        }
        Ok(Outcome { extra: vec![("data", answer)], ..outcome })
    }
}

/// One request and what is wanted of it.
struct Check {
    url: Str,
    wanted: Wanted,
    options: Dict,
}

impl Check {
    fn run(&self, context: &Context, function: &str, more: Dict) -> Result<Outcome> {
        let options = self.options.copy();
        options.update(&dict! { "url" => &self.url, "text" => true, "status" => true });
        options.update(&more);
        self.wanted.judge(context.call(function, Args::from_dict(&options))?)
    }

    /// A dry run sends nothing, unless there is a `test_url` to send it to.
    fn plan(self, action: impl FnOnce(&Self, &Context) -> Result<Outcome> + 'static) -> Result<Plan> {
        if self.wanted.r#match.is_none() && self.wanted.status.is_none() {
            let outcome =
                Outcome::failed(" Either match text (match) or a status code (status) is required.");
            return Ok(Outcome { extra: vec![("data", Dict::new().into())], ..outcome }.into());
        }
        let pending = |outcome: Outcome, note: &str| Outcome {
            result: None,
            comment: format!("{} (TEST MODE{note})", outcome.comment),
            ..outcome
        };
        let preview = pending(self.wanted.judge(Dict::new().into())?, "");
        let check = Rc::new(self);
        let rehearsal = check.clone();
        let plan = Plan::change(preview, move |context| action(&check, context));
        let Some(test_url) = rehearsal.options.get("test_url") else { return Ok(plan) };
        Ok(plan.rehearsed_by(move |context| {
            let outcome = rehearsal.run(context, "http.query", dict! { "test" => true })?;
            Ok(pending(outcome, &format!(", TEST URL WAS: {test_url}")))
        }))
    }
}

/// Sends a request, and fails unless the body holds `match` and the status is `status`.
///
/// `match_type` is `string` or `pcre`, and `status_type` may also be `list`. With `wait_for`, a request that
/// gives an error is repeated for that many seconds. Other arguments go to the function `http.query`.
///
///     https://example.com/health:
///       http.query:
///         - status: 200
#[state]
fn query(name: Str, #[group] wanted: Wanted, wait_for: Option<f64>, kwargs: Keywords) -> Result<Plan> {
    let check = Check { url: name, wanted, options: kwargs.0 };
    check.plan(move |check, context| match wait_for.filter(|&seconds| seconds != 0.0) {
        Some(seconds) => {
            check.run(context, "http.wait_for_successful_query", dict! { "wait_for" => seconds })
        }
        None => check.run(context, "http.query", Dict::new()),
    })
}

/// Repeats `http.query` until it succeeds, for up to `wait_for` seconds and `request_interval` seconds apart.
///
///     http://localhost:8080/health:
///       http.wait_for_successful_query:
///         - match: ready
///         - wait_for: 60
#[state]
fn wait_for_successful_query(name: Str, #[default(300)] wait_for: f64, kwargs: Keywords) -> Result<Plan> {
    let options = Options(kwargs.0);
    let kind = |name| options.take(name).map(|kind: Option<Str>| kind.unwrap_or_else(|| "string".into()));
    let wanted = Wanted {
        r#match: options.take("match")?,
        match_type: kind("match_type")?,
        status: options.take("status")?,
        status_type: kind("status_type")?,
    };
    let interval = options.take("request_interval")?.unwrap_or(USUAL_INTERVAL);
    Check { url: name, wanted, options: options.0 }.plan(move |check, context| {
        let started = Instant::now();
        loop {
            let outcome = check.run(context, "http.query", Dict::new());
            let is_final = outcome
                .as_ref()
                .map_or_else(|error| error.kind() == ErrorKind::Invocation, |it| it.result == Some(true));
            if is_final || started.elapsed().as_secs_f64() > wait_for {
                return outcome;
            }
            context.job().cancel.sleep(Duration::try_from_secs_f64(interval).unwrap_or_default())?;
        }
    })
}
