//! Checks that a user's text stays one item in a file or a command.

use brine_runtime::prelude::*;
use brine_toolkit::tool;

/// Text that stays on its line.
pub fn one_line(text: &str) -> Result<&str> {
    if text.contains(['\n', '\r']) {
        bail!(Invocation, "{:?} cannot hold a line break", Value::from(text));
    }
    Ok(text)
}

/// Text that stays in its column, and starts no comment.
pub fn one_word(text: &str) -> Result<&str> {
    if text.is_empty() || text.starts_with('#') || text.contains(char::is_whitespace) {
        bail!(Invocation, "{:?} must be one word", Value::from(text));
    }
    Ok(text)
}

/// One line that a tool will not take for an option.
pub fn operand(text: &str) -> Result<&str> {
    one_line(tool::operand(text)?)
}
