//! The outputter for state runs: a report for each state, then a summary for each minion.

mod compress;
mod report;
mod state;
mod summary;

use brine_text::{lines, pprint};
use brine_value::{Dict, Result, Value};

use crate::palette::Color;
use crate::{Options, nested};
use report::{Report, TAG_SEPARATOR};
use summary::Summary;

/// The column where the values of a report start.
const VALUE_COLUMN: usize = 14;

pub(crate) fn format(data: &Value, options: &Options) -> Result<String> {
    all_hosts(data, options, 1)?.map_or_else(|| nested::format(data, options), Ok)
}

/// Gives nothing for data that no state run returns. `level` counts orchestrations within orchestrations.
fn all_hosts(data: &Value, options: &Options, level: usize) -> Result<Option<String>> {
    let hosts = match unwrap_job(data) {
        Value::Dict(hosts) => hosts,
        data @ (Value::None | Value::Bool(_) | Value::Int(_) | Value::Str(_)) => {
            return Ok(Some(data.to_string()));
        }
        _ => return Ok(None),
    };
    let is_orchestration = hosts.keys().iter().filter(|host| host.to_str().ends_with("_master")).count() == 1;
    let mut out = String::new();
    for (name, answer) in hosts.pairs() {
        if is_orchestration && name.as_str() == Some("retcode") {
            continue;
        }
        let Some(host) = Host::format(&name, &answer, options, level)? else { return Ok(None) };
        out += &host.text;
    }
    out.pop();
    Ok(Some(out))
}

/// The answers by minion, out of the envelope that a runner or the job cache puts around them.
fn unwrap_job(data: &Value) -> Value {
    // A minion may be called `return` or `data`, and then holds states and not minions.
    let holds_states = |inner: &Value| {
        inner
            .as_dict()
            .is_some_and(|inner| inner.entries().keys().any(|key| key.to_str().contains(TAG_SEPARATOR)))
    };
    let open = |outer: Value, key| outer.get(key).filter(|inner| !holds_states(inner)).unwrap_or(outer);
    let data = open(open(data.clone(), "return"), "data");
    match data.as_dict().map(Dict::values).as_deref() {
        Some([job]) if job.get("jid").is_some() && job.get("fun").is_some() => {
            job.get("return").and_then(|answer| answer.get("data")).unwrap_or(data)
        }
        _ => data,
    }
}

/// The text for one minion.
struct Host<'a> {
    options: &'a Options,
    level: usize,
    text: String,
    name_color: Color,
    has_changes: bool,
}

/// What a state changed, as the text that follows `Changes:`.
struct Changes {
    text: String,
    is_real: bool,
}

impl<'a> Host<'a> {
    fn format(name: &Value, answer: &Value, options: &'a Options, level: usize) -> Result<Option<Self>> {
        let name = options.harmless(&name.to_str()).into_owned();
        let mut host =
            Self { options, level, text: String::new(), name_color: Color::Green, has_changes: false };
        match answer {
            Value::Bool(_) | Value::Int(_) | Value::Str(_) => host.add_message(&answer.to_str()),
            Value::List(errors) => host.add_errors(&errors.to_vec()),
            Value::Dict(states) => {
                let Some(reports) = Report::all(states) else { return Ok(None) };
                host.add_unordered(states);
                host.add_reports(&name, reports)?;
            }
            _ => {}
        }
        host.text.insert_str(0, &(options.palette.paint(host.name_color, name + ":") + "\n"));
        Ok(Some(host))
    }

    fn add_line(&mut self, indent: usize, color: Color, text: &str) {
        self.options.palette.line(&mut self.text, indent, color, self.options.harmless(text));
    }

    fn add_message(&mut self, message: &str) {
        (self.name_color, self.has_changes) = (Color::Cyan, true);
        for line in lines::split(message, false) {
            self.add_line(0, Color::Green, &format!("    {line}"));
        }
    }

    fn add_errors(&mut self, errors: &[Value]) {
        self.name_color = Color::LightRed;
        self.add_line(4, Color::LightRed, "Data failed to compile:");
        for error in errors {
            self.add_line(0, Color::LightRed, &format!("----------\n    {error}"));
        }
    }

    fn add_unordered(&mut self, states: &Dict) {
        for (tag, fields) in states.entries().iter().rev() {
            let lacks_order =
                fields.as_dict().is_some_and(|fields| !fields.is_empty() && !fields.contains("__run_num__"));
            if lacks_order && tag.as_str() != Some("changes") {
                self.text += "The State execution failed to record the order in which all states were executed. \
                    The state return missing data is:\n";
                self.text += &(pprint::format(fields, 1) + "\n");
            }
        }
    }

    fn add_reports(&mut self, name: &str, mut reports: Vec<Report>) -> Result<()> {
        if self.options.states.compress_ids {
            reports = compress::by_id(reports);
        }
        reports.sort_by_key(|report| report.run_number);
        let mut summary = Summary::default();
        for report in &reports {
            let changes = self.changes(report)?;
            summary.count(report, changes.is_real);
            if self.options.states.hide_unchanged && report.result.is_true() && !changes.is_real {
                continue;
            }
            let color = match report.result {
                Value::Bool(false) => Color::Red,
                Value::None => Color::LightYellow,
                _ if changes.is_real => Color::Cyan,
                _ => Color::Green,
            };
            // One failure keeps the name red, whatever follows.
            if matches!((color, self.name_color), (Color::Red, _) | (Color::LightYellow, Color::Green)) {
                self.name_color = color;
            }
            let showed_warnings = state::add(&mut self.text, report, &changes, color, self.options)?;
            summary.warnings += usize::from(showed_warnings);
        }
        self.has_changes = summary.changed > 0;
        summary.add(&mut self.text, name, self.options);
        Ok(())
    }

    fn changes(&self, report: &Report) -> Result<Changes> {
        let changes = &report.changes;
        let real = |text| Ok(Changes { text, is_real: true });
        let name = report.fields.get("name").unwrap_or_default();
        if matches!(name.as_str(), Some("state.orch" | "state.orchestrate" | "state.sls"))
            && let Some(inner) = all_hosts(changes, self.options, self.level + 1)?
        {
            let margin = " ".repeat(VALUE_COLUMN * self.level);
            return real(format!("{margin}\n{margin}{}", inner.replace('\n', &format!("\n{margin}"))));
        }
        if !changes.is_true() {
            return Ok(Changes { text: String::new(), is_real: false });
        }
        if changes.as_dict().is_none() {
            return real(format!("Invalid Changes data: {}", self.options.harmless(&changes.to_str())));
        }
        if changes.get("out") == Some("highstate".into())
            && let Some(Value::Dict(hosts)) = changes.get("ret")
            && let Some(remote) = self.remote_changes(&hosts)?
        {
            return Ok(remote);
        }
        real(format!("\n{}", nested::indented(changes, VALUE_COLUMN, self.options)))
    }

    /// The state runs that one step of an orchestration started on minions.
    fn remote_changes(&self, hosts: &Dict) -> Result<Option<Changes>> {
        let mut changes = Changes { text: String::new(), is_real: false };
        for (name, answer) in hosts.pairs() {
            let Some(host) = Host::format(&name, &answer, self.options, 1)? else { return Ok(None) };
            for line in lines::split(&host.text, false) {
                changes.text += &format!("\n{:VALUE_COLUMN$}{line}", "");
            }
            changes.is_real |= host.has_changes;
        }
        Ok(Some(changes))
    }
}
