//! Bounds on one template and one render, set far above real use. `docs/limits.md` lists them.

/// Tags within tags, and brackets within brackets.
pub const MAX_NESTING: usize = 100;

/// Operators, filters and lookups applied one upon another in one expression.
pub const MAX_CHAIN: u16 = 500;

/// Macros, includes, imports and recursive loops calling each other.
pub const MAX_CALL_DEPTH: usize = 200;

/// Stack for those calls, should each of them also be deeply nested.
pub const MAX_STACK_BYTES: usize = 32 << 20;

/// Passes of loops, and calls, in one render.
pub const MAX_STEPS: u64 = 100_000_000;

/// Items in a `range`, as in Jinja's sandbox.
pub const MAX_RANGE: usize = 100_000;

pub const MAX_INTEGER_BITS: u64 = 65_536;

/// Lines of output whose origin is remembered.
pub const MAX_MAPPED_LINES: usize = 4_000_000;
