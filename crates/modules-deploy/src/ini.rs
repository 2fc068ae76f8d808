//! INI files: the `ini` states and functions.

mod document;
mod file;
mod functions;
mod states;

pub use self::functions::FUNCTIONS;
pub use self::states::STATES;
