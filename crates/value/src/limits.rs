//! Bounds on any one value, set far above real use. `docs/limits.md` lists them for operators.

/// Levels of containers within containers.
pub const MAX_DEPTH: usize = 200;

/// Items in a value once every alias is expanded.
pub const MAX_ITEMS: usize = 10_000_000;

/// Bytes in one string or rendered text.
pub const MAX_TEXT: usize = 256 << 20;

/// Digits in a whole number written as text. Python has the same bound, as the cost is quadratic.
pub const MAX_DIGITS: usize = 4300;
