//! Facts about the machine, worked out on first use.
