//! What a minion says of a state run while someone is watching. None of it is stored.

use brine_value::Str;
use serde::{Deserialize, Serialize};

const MAX_CHARACTERS: usize = 200;
const MAX_RENDERS: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Activity {
    /// What it is doing now.
    Step { text: Str },
    /// Once, before the return: the milliseconds spent on each template, slowest first.
    Renders { times: Vec<(Str, f64)> },
}

impl Activity {
    pub fn bounded(self) -> Self {
        let cut = |text: &str| Str::from(text.chars().take(MAX_CHARACTERS).collect::<String>());
        match self {
            Self::Step { text } => Self::Step { text: cut(&text) },
            Self::Renders { times } => Self::Renders {
                times: times.iter().take(MAX_RENDERS).map(|(name, time)| (cut(name), *time)).collect(),
            },
        }
    }
}
