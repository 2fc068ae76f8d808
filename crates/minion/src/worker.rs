//! A job in a process of its own, which can be killed, can crash alone, and frees all its memory.

mod agentless;
mod child;
mod parent;

pub use agentless::serve_visit;
pub use child::serve;
pub use parent::Launcher;
pub(crate) use parent::{adopt, supervise};
