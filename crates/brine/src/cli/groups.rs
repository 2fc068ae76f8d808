//! `--group`: each distinct return once, under the ids of all the minions that gave it.

use std::collections::HashMap;

use brine_protocol::JobReturn;
use brine_value::{Data, Str};

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct GroupFlag {
    /// Print identical returns once, at the end; states are compared without their times
    #[arg(long)]
    group: bool,
}

impl GroupFlag {
    pub fn groups(&self) -> Option<Groups> {
        self.group.then(Groups::default)
    }
}

/// By retcode and by the text of what is compared.
#[derive(Default)]
pub struct Groups(HashMap<(i32, String), (Vec<Str>, JobReturn)>);

impl Groups {
    pub fn add(&mut self, id: Str, result: &JobReturn) {
        let likeness = (result.retcode, format!("{:?}", comparable(&result.value, &[])));
        self.0.entry(likeness).or_insert_with(|| (Vec::new(), result.clone())).0.push(id);
    }

    /// The largest first, so that the odd ones stay on the screen. Each name suits `salt -L`.
    pub fn into_returns(self) -> Vec<(Str, JobReturn)> {
        let mut groups: Vec<_> = self.0.into_values().collect();
        groups.iter_mut().for_each(|(ids, _)| ids.sort());
        groups.sort_by(|(first, _), (second, _)| second.len().cmp(&first.len()).then(first.cmp(second)));
        groups.into_iter().map(|(ids, result)| (ids.join(",").into(), result)).collect()
    }
}

/// With keys in order, and without those that are `left_out` or that differ in every run of a state.
fn comparable(data: &Data, left_out: &[&str]) -> Data {
    let Data::Map(entries) = data else {
        return data
            .as_list()
            .map_or_else(|| data.clone(), |all| Data::list(all.iter().map(|it| comparable(it, &[]))));
    };
    let is_report = data.get("__run_num__").is_some();
    let left_out = if is_report { &["duration", "start_time"] } else { left_out };
    let within = |key: &Data| if is_report && key.as_str() == Some("changes") { &["pid"][..] } else { &[] };
    let kept = entries.iter().filter(|(key, _)| !key.as_str().is_some_and(|key| left_out.contains(&key)));
    let mut kept: Vec<_> = kept.map(|(key, value)| (key.clone(), comparable(value, within(key)))).collect();
    kept.sort_by_cached_key(|(key, _)| key.to_string());
    Data::Map(kept.into())
}
