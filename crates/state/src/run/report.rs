//! One state's entry in the results.

use std::time::Instant;

use brine_pillar::mask::{MASK, masked};
use brine_runtime::Outcome;
use brine_value::{Dict, List, Value};
use jiff::Timestamp;
use jiff::tz::TimeZone;

pub struct Report {
    pub data: Dict,
    /// How often a function was called for it: retries and `mod_watch` count.
    pub calls: usize,
}

/// What requisites need to know about a state that has ended.
#[derive(Clone, Copy, Debug)]
pub struct Summary {
    pub result: Option<bool>,
    pub has_changes: bool,
    pub has_run: bool,
    pub skips_dependants: bool,
}

pub struct Stopwatch {
    start_time: String,
    started: Instant,
}

/// As [`TimeZone::system`], which lists every zone on disk only to learn this one's name.
pub fn local_zone() -> TimeZone {
    let file = std::env::var_os("TZ").is_none().then(|| brine_host::read_regular("/etc/localtime").ok());
    file.flatten().and_then(|rules| TimeZone::tzif("local", &rules).ok()).unwrap_or_else(TimeZone::system)
}

impl Stopwatch {
    pub fn start(zone: &TimeZone) -> Self {
        let time = zone.to_datetime(Timestamp::now()).time();
        Self { start_time: format!("{time:.6}"), started: Instant::now() }
    }
}

impl Report {
    /// A report with no times or IDs, as Salt gives for a call that cannot be made.
    pub fn bare(low: &Dict, outcome: Outcome) -> Self {
        let Outcome { result, comment, changes, name, warnings, extra } = outcome;
        let data = Dict::with_capacity(9);
        data.insert("name", name.or_else(|| low.get("name")));
        data.insert("changes", changes);
        data.insert("result", result);
        data.insert("comment", comment);
        extra.into_iter().for_each(|(key, value)| data.insert(key, value));
        let mut report = Self { data, calls: 1 };
        report.add_warnings(warnings);
        report
    }

    pub fn new(low: &Dict, outcome: Outcome, stopwatch: Stopwatch) -> Self {
        let report = Self::bare(low, outcome);
        report.data.insert("__sls__", low.get("__sls__"));
        report.data.insert("__run_num__", 0);
        report.data.insert("start_time", stopwatch.start_time);
        report.data.insert("duration", stopwatch.started.elapsed().as_micros() as f64 / 1000.0);
        report.data.insert("__id__", low.get("__id__"));
        report
    }

    pub fn not_run(low: &Dict, mut outcome: Outcome, zone: &TimeZone) -> Self {
        outcome.extra.push(("__state_ran__", false.into()));
        Self::new(low, outcome, Stopwatch::start(zone))
    }

    /// Takes out `sub_state_run`: the states that this one ran, which are shown as reports of their own.
    pub fn take_parts(&mut self, low: &Dict, zone: &TimeZone) -> Vec<(String, Self)> {
        let as_report = |part: Value| {
            let field = |key: &str| part.get(key).unwrap_or_default();
            let [state, id, name, function] =
                ["state", "__id__", "name", "fun"].map(|key| field("low").get(key).unwrap_or_default());
            let mut outcome = Outcome::new(
                field("result").as_bool(),
                part.get("comment").as_ref().map(Value::to_string).unwrap_or_default(),
            );
            outcome.changes = field("changes").as_dict().cloned().unwrap_or_default();
            outcome.extra.push(("__state_ran__", true.into()));
            (format!("{state}_|-{id}_|-{name}_|-{function}"), Self::new(low, outcome, Stopwatch::start(zone)))
        };
        self.data
            .remove("sub_state_run")
            .and_then(|parts| parts.to_vec())
            .into_iter()
            .flatten()
            .map(as_report)
            .collect()
    }

    pub fn summary(&self) -> Summary {
        Summary {
            result: self.data.get("result").and_then(|result| result.as_bool()),
            has_changes: self.is_set("changes"),
            has_run: !self.data.contains("__state_ran__"),
            skips_dependants: self.is_set("skip_req"),
        }
    }

    pub fn is_set(&self, key: &str) -> bool {
        self.data.get(key).is_some_and(|value| value.is_true())
    }

    /// A state that a guard stopped does not count as started.
    pub fn mark_parallel(&mut self) {
        if !self.is_set("skip_watch") {
            self.data.insert("__parallel__", true);
        }
    }

    pub fn append_comment(&mut self, more: &str) {
        self.data.insert("comment", format!("{}{more}", self.data.get("comment").unwrap_or_default()));
    }

    pub fn add_warnings(&mut self, warnings: Vec<String>) {
        if !warnings.is_empty() {
            let earlier = self.data.get("warnings").and_then(|list| list.to_vec()).unwrap_or_default();
            self.data.insert(
                "warnings",
                earlier.into_iter().chain(warnings.into_iter().map(Value::from)).collect::<List>(),
            );
        }
    }

    /// Numbers the report, hides what `no_log` asks to be hidden, and logs it.
    pub fn conclude(self, number: usize, is_secret: bool) -> Dict {
        let field = |key: &str| self.data.get(key).unwrap_or_default();
        self.data.insert("__run_num__", number);
        if is_secret {
            for key in ["name", "comment", "changes"] {
                self.data.insert(key, masked(&field(key)).unwrap_or_else(|_| MASK.into()));
            }
        }
        let level =
            if matches!(field("result"), Value::Bool(false)) { log::Level::Error } else { log::Level::Info };
        if log::log_enabled!(level) && !self.data.contains("__state_ran__") {
            log::log!(level, "State [{}]: {}", field("name"), field("comment"));
        }
        self.data
    }
}

/// Masks the name in the tag of each report that `no_log` has masked it in, unless the name is only the ID again.
pub fn without_unlogged_names(reports: Dict) -> Dict {
    let is_unlogged = |report: &Value| report.get("name").is_some_and(|name| name.as_str() == Some(MASK));
    if !reports.values().iter().any(is_unlogged) {
        return reports;
    }
    let renamed = Dict::new();
    for (tag, report) in reports.pairs() {
        let mut tag = tag.to_string();
        let parts: Vec<String> = tag.split("_|-").map(String::from).collect();
        if let [module, id, name @ .., function] = &parts[..]
            && is_unlogged(&report)
            && name.join("_|-") != *id
        {
            // The states of one `names` list must still differ.
            let marks = (1..).map(|count: u32| if count == 1 { String::new() } else { format!("({count})") });
            let mut tags = marks.map(|mark| format!("{module}_|-{id}_|-{MASK}{mark}_|-{function}"));
            tag = tags.find(|tag| !renamed.contains(tag.as_str())).unwrap_or_default();
        }
        renamed.insert(tag, report);
    }
    renamed
}
