//! YAML as Salt reads and writes it: YAML 1.1 through libyaml, with Salt's own rules on top.
//!
//! Loading builds plain data only. A key may appear once in a mapping, `0644` is 644, and dates are text.

mod ahead;
pub mod argument;
mod dump;
mod event;
mod libyaml;
mod load;
mod marks;
mod scalar;
mod syntax_error;

pub use dump::{Style, dump};
pub use load::{load, load_marked, load_standard};
pub use marks::Marks;
