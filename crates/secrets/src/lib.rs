//! Finding secrets in text, and hiding them. [`Secrets`] collects the values, and its [`Finder`] searches for them.
//!
//! Only outputs pass through a finder. What a template or a state consumes never does.

mod diff;
mod finder;
mod forms;
mod marks;

pub use finder::Finder;
pub use marks::{Secrets, hide_in_log};

pub const MASK: &str = "**********";

/// In bytes. Anything shorter is in too many other words, and masking those would give it away.
pub const MIN_LENGTH: usize = 6;
