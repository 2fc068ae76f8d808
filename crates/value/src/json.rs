//! JSON as Python's `json` module reads and writes it, `NaN` and big integers included.

mod read;
mod write;

pub use read::load;
pub use write::{Style, dump};
