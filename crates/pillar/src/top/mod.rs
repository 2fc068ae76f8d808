//! Top files, which give each minion its SLS files. States and pillar share their form, but not
//! the way in which those of several environments combine.

mod entries;
mod file;
pub(crate) mod pillar;
mod rule;
mod states;

pub use entries::{Entry, entries};
pub use rule::is_targeted;
pub use states::{Assigned, MasterTops, state_matches};

use brine_value::Str;

/// Each environment with the SLS names, or globs of them, that apply in it.
pub type Matches = Vec<(Str, Vec<Str>)>;
