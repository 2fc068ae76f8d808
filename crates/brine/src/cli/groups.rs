//! `--group`: each distinct return once, under the ids of all the minions that gave it.

use std::collections::HashMap;

use brine_master::comparable;
use brine_protocol::JobReturn;
use brine_value::Str;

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
        let likeness = (result.retcode, format!("{:?}", comparable(&result.value)));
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
