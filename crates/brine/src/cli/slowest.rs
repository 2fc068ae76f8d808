//! `--slowest`: each state and template, by its time on the minion where it took longest.

use std::collections::HashMap;

use brine_value::{Data, Str};

use super::live::printable;

#[derive(Default)]
pub struct Slowest {
    states: Times,
    templates: Times,
}

/// By name: the most milliseconds, and the minion that took them.
#[derive(Default)]
struct Times(HashMap<String, (f64, Str)>);

impl Slowest {
    /// A compound answer has each function's under its name, or in a list.
    pub fn add_states(&mut self, id: &str, answer: &Data) {
        let by_name = answer.as_map().unwrap_or_default().iter().map(|(_, part)| part);
        let parts = by_name.chain(answer.as_list().unwrap_or_default());
        parts.chain([answer]).for_each(|run| self.add_run(id, run));
    }

    fn add_run(&mut self, id: &str, answer: &Data) {
        for (tag, report) in answer.as_map().unwrap_or_default() {
            let parts: Vec<_> = tag.as_str().unwrap_or_default().split("_|-").collect();
            let time = report.get("duration").and_then(|time| time.thaw().as_float());
            if let ([module, state, .., function], Some(time)) = (&parts[..], time) {
                let sls = report.get("__sls__").and_then(Data::as_str).map(|sls| format!(" (in {sls})"));
                self.states.add(format!("{module}.{function} {state}{}", sls.unwrap_or_default()), time, id);
            }
        }
    }

    pub fn add_renders(&mut self, id: &str, times: Vec<(Str, f64)>) {
        times.into_iter().for_each(|(name, time)| self.templates.add(name.to_string(), time, id));
    }

    pub fn describe(&self, count: usize) -> String {
        let (states, templates) = (self.states.describe(count), self.templates.describe(count));
        format!("\nSlowest states:{states}\n\nSlowest templates:{templates}")
    }
}

impl Times {
    fn add(&mut self, name: String, time: f64, id: &str) {
        if self.0.get(&name).is_none_or(|(longest, _)| time > *longest) {
            self.0.insert(name, (time, id.into()));
        }
    }

    fn describe(&self, count: usize) -> String {
        let mut rows: Vec<_> = self.0.iter().map(|(name, (time, id))| (time, id, name)).collect();
        rows.sort_by(|first, second| second.0.total_cmp(first.0).then(first.2.cmp(second.2)));
        rows.truncate(count);
        let Some(width) = rows.iter().map(|(_, id, _)| id.chars().count()).max() else {
            return " none were reported".into();
        };
        let line = |(time, id, name): &(&f64, &Str, &String)| {
            printable(&format!("{time:10.1} ms  {id:width$}  {name}"))
        };
        rows.iter().map(|row| format!("\n{}", line(row))).collect()
    }
}
