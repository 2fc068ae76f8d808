//! The state modules that need nothing but the runtime.

pub mod module;
pub mod test;
